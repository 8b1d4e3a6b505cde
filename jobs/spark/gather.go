package spark

import (
	"cmp"
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/model"
	"dossier/storage/sparkconnect"
	"dossier/storage/table"
)

// Request asks for the rest of a build's rows, once the node has chosen the root rows.
type Request struct {
	Document *model.Document
	Tables   map[int]catalog.Current
	// Roots are files in table.RootsLayout, in Folder. Spark writes its own there too.
	Roots  []catalog.File
	Folder string
	// The ranges are shared among up to MostTasks.
	Ranges, MostTasks int
	CountOrphans      bool
}

// Gather collects the rows below the root, and returns the tasks that assemble them. Orphans are by Place.Number.
func (e *Engine) Gather(w *table.Workspace, r Request) (tasks []catalog.AssembleTask, orphans []int64, err error) {
	statements := &script{work: w, lake: e.Lake}
	places := r.define(statements)
	if err := w.Err(); err != nil {
		return nil, nil, err
	}
	orphans = make([]int64, len(r.Document.Places))
	var queries []string
	var counted []*model.Place
	for _, p := range r.Document.Places {
		switch {
		case !r.CountOrphans || !p.Many:
		case r.hasRows(p) && r.hasRows(p.Parent):
			counted = append(counted, p)
			queries = append(queries, orphansAt(p))
		default:
			orphans[p.Number] = r.Tables[p.Table.ID].Rows
		}
	}

	s := e.connect(w.Context())
	for _, view := range statements.views {
		s.Run(view)
	}
	var files []writtenFile
	if len(places) > 0 {
		s.Run(statements.output(places, r.Folder+"/rows", min(r.Ranges, r.MostTasks)))
		s.Collect(statements.written(r.Folder+"/rows", "min(r) first", "max(r) last"), &files)
	}
	for i, count := range statements.count(s, queries) {
		orphans[counted[i].Number] = count
	}
	return r.tasksFor(files), orphans, s.Close()
}

// count runs the counting queries in more, and returns their results.
// It also checks how many rows each set of files has, because Spark silently skips a missing file that a pattern names.
func (s *script) count(on *sparkconnect.Session, more []string) []int64 {
	queries, results := slices.Concat(s.counts, more), make([]int64, len(more))
	var counts []struct{ I, N int64 }
	if len(queries) > 0 {
		numbered := func(i int, query string) string { return fmt.Sprintf("SELECT %d i, n FROM (%s) counted(n)", i, query) }
		on.Collect(joinEach(queries, " UNION ALL ", numbered), &counts)
	}
	for _, count := range counts {
		if i := int(count.I); i >= len(s.wantRows) {
			results[i-len(s.wantRows)] = count.N
		} else if count.N != s.wantRows[i] {
			const mismatch = "it found %d rows in files that have %d; check that it reads the same HDFS, and that no file is missing"
			on.Err = fmt.Errorf(mismatch, count.N, s.wantRows[i])
		}
	}
	return results
}

func (r Request) hasRows(p *model.Place) bool {
	return len(r.Tables[p.Table.ID].Indexes[model.KeyIndex]) > 0
}

// define adds a view for each table and place. It returns the places below the root that can have rows.
func (r Request) define(s *script) (places []*model.Place) {
	reached, viewed := map[*model.Place]bool{r.Document.Root: len(r.Roots) > 0}, map[int]bool{}
	if len(r.Roots) > 0 {
		s.addFiles("p0", "r, "+firstColumns(r.Document.Root.Table, len(r.Document.Root.Table.Stored)), r.Roots)
	}
	for _, p := range r.Document.Places {
		if r.hasRows(p) && !viewed[p.Table.ID] {
			s.addTable(p.Table, r.Tables[p.Table.ID].Indexes[model.KeyIndex])
			viewed[p.Table.ID] = true
		}
		if r.hasRows(p) && reached[p.Parent] {
			s.addPlace(p)
			reached[p] = true
			places = append(places, p)
		}
	}
	return places
}

type writtenFile struct {
	Name        string
	Bytes, Rows int64
	First, Last int
}

func (f writtenFile) in(folder string) catalog.File {
	return catalog.File{Name: folder + "/" + f.Name, Bytes: f.Bytes, Rows: f.Rows}
}

// tasksFor makes an assemble task for each file, or one for several files that share a range. Together the tasks cover all ranges.
func (r Request) tasksFor(files []writtenFile) []catalog.AssembleTask {
	slices.SortFunc(files, func(a, b writtenFile) int { return cmp.Compare(a.First, b.First) })
	tasks := []catalog.AssembleTask{{To: r.Ranges}}
	for i, f := range files {
		if i > 0 && f.First > files[i-1].Last {
			tasks[len(tasks)-1].To = f.First
			tasks = append(tasks, catalog.AssembleTask{From: f.First, To: r.Ranges})
		}
		task := &tasks[len(tasks)-1]
		task.Files = append(task.Files, f.in(r.Folder+"/rows"))
	}
	return tasks
}

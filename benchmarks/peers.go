package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"time"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/parse"
)

// inPython runs a peer's script on a job, and gives the times that it took and a value to check its work by.
func inPython(python string, job any, arguments ...string) (took []time.Duration, value int) {
	c := command(python, arguments...)
	c.Env = append(c.Env, fmt.Sprint("PATHWAY_THREADS=", runtime.NumCPU()))
	c.Stdin = bytes.NewReader(must(json.Marshal(job)))
	var result struct {
		Nanoseconds []time.Duration
		Value       int
	}
	check(json.Unmarshal(output(c), &result))
	return result.Nanoseconds, result.Value
}

// inPeer times each step, and gives the first value of a last query.
func inPeer(python string, d dialect, folder string, steps [][]string, last string) (took []time.Duration, value int) {
	return inPython(python, append(steps, []string{last}), "benchmarks/batch.py", d.name, folder)
}

// objects counts the JSON objects in all policies. A peer must have as many, which shows that it has nested the same rows.
func (l *loaded) objects() int { return bytes.Count(l.output("export", "policy"), []byte("{")) }

const countObjects = "SELECT sum(length(document) - length(replace(document, '{', ''))) FROM documents_policy"

func (r *run) peer(python string, d dialect, want int) (history, all time.Duration) {
	folder := must(os.MkdirTemp(r.folder, d.name))
	defer os.RemoveAll(folder)
	took, objects := inPeer(python, d, folder, d.steps(r.book(r.policies), folder), countObjects)
	expect(objects == want, "%s has nested %d rows, and Dossier %d", d.name, objects, want)
	return took[0], took[0] + took[1] + took[2]
}

// peers takes Dossier, ClickHouse and DuckDB in turn, so that a slow spell of the machine falls on all of them.
func (r *run) peers() {
	var first, convert, click, duck, duckConvert []time.Duration
	var objects int
	for range 3 {
		l := r.load(r.policies)
		first, convert = append(first, l.first), append(convert, l.took(catalog.ConvertJob))
		objects = l.objects()
		l.close()
		_, all := r.peer(r.peersPython, clickHouse, objects)
		click = append(click, all)
		history, all := r.peer(r.python, duckDB, objects)
		duck, duckConvert = append(duck, all), append(duckConvert, history)
	}
	_, spark := r.peer(r.python, sparkSQL, objects)
	r.times("Files to documents, ClickHouse over Dossier", median(click), median(first), atLeast(2))
	r.times("Files to documents, DuckDB over Dossier", median(duck), median(first), atLeast(2))
	r.times("Files to documents, Spark over Dossier", spark, median(first), atLeast(5))
	r.times("CSV to history, DuckDB over Dossier", median(duckConvert), median(convert), atLeast(1))
	r.bars = append(r.bars, bar{"Spark SQL, everything", spark, true}, bar{"DuckDB, everything", median(duck), true},
		bar{"ClickHouse, everything", median(click), true}, bar{label: "Dossier, first load", took: median(first)})
	r.besidePathway()
}

// besidePathway gives both the same book and the same days.
func (r *run) besidePathway() {
	l := r.load(r.policies)
	day := repeat(daysWritten, l.day)
	want := l.objects()
	l.close()

	folders := []string{l.book}
	for i := range daysWritten {
		folders = append(folders, dayFolder(l.book, i+1))
	}
	m := must(parse.Model(documentsOnly(), nil))
	job := map[string]any{"folders": folders, "tables": pathwayTables(m), "documents": m.Documents}
	took, objects := inPython(r.peersPython, job, "benchmarks/incremental.py")
	expect(objects == want, "Pathway has nested %d rows, and Dossier %d", objects, want)
	r.times("Files to documents, Pathway over Dossier", took[0], l.first, target{})
	r.times("A day's changes, Pathway over Dossier", median(took[1:]), day, atLeast(2))
	r.bars = append(r.bars, bar{"Pathway, a day's changes", median(took[1:]), true})
}

func pathwayTables(m *model.Model) map[string]any {
	tables := map[string]any{}
	for _, t := range m.Tables {
		var columns [][2]string
		for _, c := range t.Columns {
			columns = append(columns, [2]string{c.Name, fmt.Sprint(c.Type)})
		}
		tables[t.Name] = map[string]any{"columns": columns, "key": t.Key, "version": t.Version, "deleted": t.Deleted}
	}
	return tables
}

package iceberg

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"

	"dossier/catalog"
	"dossier/model/tuple"
	"dossier/storage/codec"
	"dossier/storage/table"
)

// edit is a change to the rows of all snapshots.
type edit struct {
	// touches says whether a data file needs to be written again.
	touches func(r *run, file catalog.File) bool
	// change may set fields of the row at a position. It reports whether the row stays.
	change func(r *run, file string, position int64, key []byte, row tuple.Fields) bool
}

// blank makes some fields of a run's row null, and reports whether any had a value.
func blank(r *run, row tuple.Fields, fields map[int]bool) (changed bool) {
	for slot, c := range r.Columns {
		if fields[c.ID] && !row[slot].IsNull() {
			row[slot] = tuple.Null
			changed = true
		}
	}
	return changed
}

// withdrawColumns takes the columns that may no longer be in the replica out of every snapshot.
func (w *writer) withdrawColumns(ctx context.Context) error {
	held, wanted, fields := &w.meta.contents, w.wanted(), map[int]bool{}
	for _, c := range slices.Concat(held.Columns, held.Retyped) {
		if !w.mayKeep(c, wanted) {
			fields[c.Field] = true
		}
	}
	if len(fields) == 0 || !w.mayKeepSnapshots(wanted) {
		return nil
	}
	goes := func(c column) bool { return fields[c.Field] }
	held.Columns, held.Retyped = slices.DeleteFunc(held.Columns, goes), slices.DeleteFunc(held.Retyped, goes)
	for i, schema := range w.meta.Schemas {
		w.meta.Schemas[i] = iceberg.NewSchema(schema.ID, slices.DeleteFunc(schema.Fields(), func(f iceberg.NestedField) bool { return fields[f.ID] })...)
	}
	w.rewrite(edit{
		touches: func(r *run, _ catalog.File) bool {
			return slices.ContainsFunc(r.Columns, func(c codec.Column) bool { return fields[c.ID] })
		},
		change: func(r *run, _ string, _ int64, _ []byte, row tuple.Fields) bool { blank(r, row, fields); return true },
	})
	if w.meta.snapshot(w.meta.Current) == nil {
		return w.work.Settle() // an adopted table that has lost it is committed with its new copy
	}
	return w.commit(ctx, catalog.Progress{})
}

// rewriter applies an edit. Snapshots share runs, and versions of a run share files, so it remembers what has become of each.
type rewriter struct {
	*writer
	edit
	byRecord map[string]*run
	// byManifest has the first version of a run that was met, by the name of its old data manifest.
	byManifest map[string]*run
	files      map[string]*rewritten
	deletes    map[string]map[string]deleteFile
}

// rewritten is what has become of a data file. Dropped are the positions of the rows that it has lost.
type rewritten struct {
	*run
	dropped []int64
}

// rewrite edits all snapshots. The files that they had are removed by the sweep at the end of the run.
func (w *writer) rewrite(e edit) {
	rw := &rewriter{w, e, map[string]*run{}, map[string]*run{}, map[string]*rewritten{}, map[string]map[string]deleteFile{}}
	var before []*run
	for i, s := range w.meta.Snapshots {
		if i == 0 || s.Parent == nil || *s.Parent != w.meta.Snapshots[i-1].ID {
			before = nil
		}
		var runs []*run
		for _, record := range s.records() {
			if r := rw.rewriteRun(s, record); r != nil {
				runs = append(runs, r)
			}
		}
		w.writeSnapshot(s, runs, before)
		before = runs
		if s.ID == w.meta.Current {
			w.runs = runs
		}
	}
	w.sweepSoon()
}

// rewriteRun gives nil for a run that is left without rows.
func (rw *rewriter) rewriteRun(s *snapshot, record string) *run {
	if r, known := rw.byRecord[record]; known {
		return r
	}
	old, err := rw.readRecord(record)
	if rw.work.Failed(err) {
		return nil
	}
	r := &run{layout: old.layout, Added: old.Added, Deletes: map[string]deleteFile{}, statistics: map[string]statistics{}}
	touched := false
	for _, file := range old.Files {
		became := rw.rewriteFile(old, file)
		deletes, hasDeletes := old.Deletes[file.Name]
		if became == nil {
			r.Files = append(r.Files, file)
			if hasDeletes {
				r.Deletes[file.Name] = deletes
			}
			continue
		}
		touched = true
		r.Files = append(r.Files, became.Files...)
		maps.Copy(r.statistics, became.statistics)
		if hasDeletes {
			maps.Copy(r.Deletes, rw.moveDeletes(old, file.Name, became))
		}
	}
	switch first := rw.byManifest[old.DataManifest.Name]; {
	case !touched:
		r = old
	case liveRows(r) == 0:
		r = nil
	case first != nil:
		r.DataManifest = first.DataManifest
	default:
		maps.Copy(r.statistics, rw.readStatistics(old))
		rw.complete(s, r)
		rw.byManifest[old.DataManifest.Name] = r
	}
	rw.byRecord[record] = r
	return r
}

// rewriteFile gives nil for a file that stays as it is.
func (rw *rewriter) rewriteFile(r *run, file catalog.File) *rewritten {
	if became, known := rw.files[file.Name]; known || !rw.touches(r, file) {
		rw.files[file.Name] = became
		return became
	}
	in, out, became := rw.work.NewCursor(catalog.Runs{{file}}, table.Everything), rw.newRunWriter(r.layout), &rewritten{}
	defer in.Close()
	var fields tuple.Fields
	var row []byte
	for more := in.Seek(nil); more; more = in.Next() {
		fields = fields.Split(in.Row())
		if rw.work.Failed(nil) {
			break
		}
		if _, position := in.Position(); rw.change(r, file.Name, position, in.Key(), fields) {
			row = fields.Append(row[:0])
			out.add(in.Key(), row)
		} else {
			became.dropped = append(became.dropped, position)
		}
	}
	became.run = out.close()
	rw.files[file.Name] = became
	return became
}

// moveDeletes gives a data file's deletes for the files that it has become.
func (rw *rewriter) moveDeletes(old *run, dataFile string, became *rewritten) map[string]deleteFile {
	source := old.Deletes[dataFile]
	if moved, known := rw.deletes[source.Name]; known {
		return moved
	}
	var positions []int64
	for _, position := range rw.readDeletes(old, dataFile) {
		if droppedBefore, isDropped := slices.BinarySearch(became.dropped, position); !isDropped {
			positions = append(positions, position-int64(droppedBefore))
		}
	}
	moved, start := map[string]deleteFile{}, int64(0)
	for _, file := range became.Files {
		var own []int64
		for ; len(positions) > 0 && positions[0] < start+file.Rows; positions = positions[1:] {
			own = append(own, positions[0]-start)
		}
		if own != nil {
			moved[file.Name] = deleteFile{rw.writeDeletes(file.Name, own).File, source.Added}
		}
		start += file.Rows
	}
	rw.deletes[source.Name] = moved
	return moved
}

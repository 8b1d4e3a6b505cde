package compaction_test

import (
	"slices"
	"testing"

	"dossier/catalog"
	"dossier/jobs/compaction"
	"dossier/jobs/jobstest"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/lake/local"
	"dossier/storage/table"
)

// newTable has a second index, by owner, because a document has that key.
func newTable(t *testing.T) (*jobstest.Fixture, *model.Table) {
	m := jobstest.Model(t, `
tables: {item: {key: [id], deleted: gone, columns: {id: bigint, owner: text, gone: boolean}}}
documents: {owner: {table: item, key: [owner]}}`)
	return jobstest.New(t, local.Open, m), m.Tables[0]
}

func compact(f *jobstest.Fixture, item *model.Table, task catalog.CompactTask) (result *catalog.Result) {
	f.Run(func(w *table.Workspace) { result = compaction.Run(w, item, &task) })
	return result
}

func TestMergedRunsGiveTheSameRows(t *testing.T) {
	three := tuple.AppendInt(nil, 3)
	all, halves := []catalog.KeyRange{{}}, []catalog.KeyRange{{To: three}, {From: three}}
	for _, c := range []struct {
		name    string
		byOwner bool
		// The runs from this one on are merged.
		from   int
		ranges []catalog.KeyRange
		want   string
	}{
		{"deletes stay above an older run", false, 1, all, "1,c, 2,a,true 4,b,"},
		{"deletes stay at the bottom", false, 0, all, "1,c, 2,a,true 3,a, 4,b,"},
		{"each key is in one range", false, 0, halves, "1,c, 2,a,true 3,a, 4,b,"},
		{"tombstones stay above an older run", true, 1, all, "- - - 4,b, 1,c,"},
		{"tombstones go at the bottom", true, 0, all, "3,a, 4,b, 1,c,"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f, item := newTable(t)
			for _, rows := range []string{"1,a, 2,a, 3,a,", "1,b, 2,a,true", "1,c, 4,b,"} {
				f.Deliver("item", rows)
			}
			index := model.KeyIndex
			if c.byOwner {
				index = item.Indexes[0].ID
			}
			before, runs := f.Live(item, index), f.Tables[item.ID].Indexes[index]
			var merged catalog.Run
			for _, keys := range c.ranges {
				result := compact(f, item, catalog.CompactTask{Index: index, Runs: runs[c.from:], Range: keys, Bottom: c.from == 0})
				merged = append(merged, result.Runs[index]...)
			}
			jobstest.Equal(t, "the merged run", f.Scan(item, merged), c.want)
			f.Tables[item.ID].Indexes[index] = append(runs[:c.from], merged)
			jobstest.Equal(t, "the live rows", f.Live(item, index), before)
		})
	}
}

func TestHistoryBecomesOneFileWithEveryRow(t *testing.T) {
	for name, manifest := range map[string]bool{"joined": false, "listed in a manifest": true} {
		t.Run(name, func(t *testing.T) {
			f, item := newTable(t)
			history := slices.Concat(
				f.History(item, jobstest.Delivery{ID: 2, Rows: "2,b, 3,b,true"}),
				f.History(item, jobstest.Delivery{ID: 1, Rows: "1,a, 2,a,"}),
			)
			files := compact(f, item, catalog.CompactTask{History: history, Manifest: manifest}).History
			if len(files) != 1 || files[0].Rows != 4 || (files[0].Lists > 0) != manifest {
				t.Fatalf("got %+v", files)
			}
			jobstest.Equal(t, "the history", f.Scan(item, files), "2,b, 3,b,true 1,a, 2,a,")
			// A replay relies on each row's rank, and on the file's bounds to find the rows of its range.
			two := tuple.AppendInt(nil, 2)
			f.Dedupe(item, catalog.DedupeTask{History: files, Whole: true, Replay: true}, catalog.KeyRange{To: two}, catalog.KeyRange{From: two})
			jobstest.Equal(t, "its replay", f.Live(item, model.KeyIndex), "1,a, 2,b,")
		})
	}
}

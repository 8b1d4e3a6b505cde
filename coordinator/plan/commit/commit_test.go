package commit

import (
	"testing"

	"dossier/catalog"
	"dossier/model"
)

func TestWhenHistoryIsReplayed(t *testing.T) {
	upsert, replace := &model.Table{Mode: model.Upsert}, &model.Table{Mode: model.Replace}
	for name, test := range map[string]struct {
		table           *model.Table
		latest, barrier uint64
		delivery        uint64
		corrects        []uint64
		want            bool
	}{
		"the next delivery":                       {table: replace, latest: 5, barrier: 5, delivery: 6},
		"a late one, where order does not matter": {table: upsert, latest: 5, delivery: 3},
		"a late one, below a whole table":         {table: replace, latest: 5, barrier: 5, delivery: 3, want: true},
		"a late one, below a change of columns":   {table: upsert, latest: 5, barrier: 4, delivery: 3, want: true},
		"a correction":                            {table: upsert, latest: 5, delivery: 6, corrects: []uint64{2}},
		"a correction of rows below the barrier":  {table: upsert, latest: 5, barrier: 2, delivery: 6, corrects: []uint64{4, 2}, want: true},
		"a late correction":                       {table: upsert, latest: 5, delivery: 4, corrects: []uint64{2}, want: true},
	} {
		if got := ranksTooLow(test.table, &catalog.Table{Latest: test.latest, Barrier: test.barrier}, test.delivery, test.corrects); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestHowMuchAReplaceMayRemove(t *testing.T) {
	for name, test := range map[string]struct {
		before, removed, added int64
		held                   bool
	}{
		"churn in a tiny table":          {before: 8, removed: 6, added: 1},
		"one row for 900":                {before: 900, removed: 899, held: true},
		"a small table's rows exchanged": {before: 900, removed: 900, added: 900},
		"a tenth of a large table":       {before: 100_000, removed: 10_000},
		"a quarter of a large table":     {before: 100_000, removed: 25_000, added: 25_000, held: true},
	} {
		if got := isTooMany(test.removed, test.removed-test.added, test.before); got != test.held {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestWhatADeliveryWaitsForBeforeItIsServed(t *testing.T) {
	for name, test := range map[string]struct {
		unwritten catalog.Change
		counts    catalog.Counts
		want      bool
	}{
		"its own change":                    {unwritten: catalog.Change{Table: 1, Commit: 5}, want: true},
		"another table's":                   {unwritten: catalog.Change{Table: 2, Commit: 5}},
		"an earlier change":                 {unwritten: catalog.Change{Table: 1, Commit: 4}},
		"an earlier one that has its rows":  {unwritten: catalog.Change{Table: 1, Commit: 4}, counts: catalog.Counts{Unchanged: 1}, want: true},
		"a later one, whatever its rows do": {unwritten: catalog.Change{Table: 1, Commit: 6}, counts: catalog.Counts{Unchanged: 1}},
	} {
		d := &catalog.Delivery{Commit: 5, Counts: map[string]catalog.Counts{"t": test.counts}}
		if got := waitsForChange(d, catalog.Part{Table: 1, TableName: "t"}, []catalog.Change{test.unwritten}); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

package dedupe_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/jobs/jobstest"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/lake/local"
)

type (
	deliveries = []jobstest.Delivery
	counts     = catalog.Counts
)

// The settings of the table, whose rows are "id,owner,seen,gone".
const (
	plain     = "key: [id], deleted: gone"
	versioned = "key: [id], deleted: gone, version: seen"
	replace   = "key: [id], mode: replace, version: seen"
	replaceBy = "key: [id], mode: replace, replace_by: [owner]"
	appended  = "mode: append"
)

// newTable has a second index, by owner, because a document has that key.
func newTable(t *testing.T, settings string) (*jobstest.Fixture, *model.Table) {
	m := jobstest.Model(t, `
tables: {item: {`+settings+`, columns: {id: bigint, owner: {type: text, optional: `+fmt.Sprint(settings == plain)+`}, seen: bigint, gone: boolean}}}
documents: {owner: {table: item, key: [owner]}}`)
	return jobstest.New(t, local.Open, m), m.Tables[0]
}

var rules = []struct {
	name, settings string
	// A delivery without an ID has its position, from 1.
	deliveries deliveries
	want       string
	// last is what the last delivery counts.
	last counts
}{
	{"each kind of row is counted", plain, deliveries{{Rows: "1,a,, 2,a,, 3,a,,"}, {Rows: "1,a,, 2,b,, 3,a,,true 4,a,, 4,b,,"}},
		"1,a,, 2,b,, 4,b,,", counts{New: 1, Changed: 1, Unchanged: 1, Deleted: 1, Superseded: 1}},
	{"the later line wins", plain, deliveries{{Rows: "2,z,, 1,b,, 2,a,,"}}, "1,b,, 2,a,,", counts{New: 2, Superseded: 1}},
	{"the higher version wins", versioned, deliveries{{Rows: "1,a,5, 2,a,5,"}, {Rows: "1,b,4, 2,b,10, 2,c,6,"}},
		"1,a,5, 2,b,10,", counts{Changed: 1, Superseded: 2}},
	{"of equal versions the later wins", versioned, deliveries{{Rows: "1,b,5,"}, {Rows: "1,a,5,"}}, "1,a,5,", counts{Changed: 1}},
	{"a null version is the lowest", versioned, deliveries{{Rows: "1,a,-1, 2,a,,"}, {Rows: "1,b,, 2,b,-1,"}},
		"1,a,-1, 2,b,-1,", counts{Changed: 1, Superseded: 1}},
	{"a delivery that comes late loses a tie", plain, deliveries{{ID: 1, Rows: "1,a,,"}, {ID: 3, Rows: "1,a,,"}, {ID: 2, Rows: "1,b,,"}},
		"1,a,,", counts{Superseded: 1}},
	{"an older row does not undo a delete", versioned, deliveries{{Rows: "1,a,5,true"}, {Rows: "1,a,4,"}}, "", counts{Superseded: 1}},
	{"a newer row does", versioned, deliveries{{Rows: "1,a,4,"}, {Rows: "1,a,5,true"}, {Rows: "1,b,6,false"}}, "1,b,6,false", counts{New: 1}},
	{"a second delete changes nothing", plain, deliveries{{Rows: "1,a,,true"}, {Rows: "1,a,,true"}}, "", counts{Unchanged: 1}},
	{"append keeps equal rows", appended, deliveries{{Rows: "2,a,, 1,a,,"}, {Rows: "1,a,,"}}, "2,a,, 1,a,, 1,a,,", counts{New: 1}},

	{"replace removes what it lacks", replace, deliveries{{Rows: "1,a,, 2,a,, 4,a,,"}, {Rows: "2,a,, 3,a,,"}},
		"2,a,, 3,a,,", counts{New: 1, Unchanged: 1, Deleted: 2}},
	{"replace wins over a higher version", replace, deliveries{{Rows: "1,a,9,"}, {Rows: "1,b,2, 1,c,1,"}}, "1,b,2,", counts{Changed: 1, Superseded: 1}},
	{"a replaced key comes back as new", replace, deliveries{{Rows: "1,a,, 2,a,,"}, {Rows: "2,a,,"}, {Rows: "1,a,,"}}, "1,a,,", counts{New: 1, Deleted: 1}},
	{"an empty file replaces everything", replace, deliveries{{Rows: "1,a,,"}, {}}, "", counts{Deleted: 1}},
	{"replace_by leaves other scopes alone", replaceBy, deliveries{{Rows: "1,a,, 2,a,, 3,b,, 4,b,,"}, {Rows: "2,a,1, 4,a,,"}},
		"2,a,1, 3,b,, 4,a,,", counts{Changed: 2, Deleted: 1}},

	{"an absent column keeps its value", plain, deliveries{{Rows: "1,a,1,"}, {Rows: "1,,2, 2,,2,", Lacks: "owner"}},
		"1,a,2, 2,,2,", counts{New: 1, Changed: 1}},
	{"a null that is sent clears it", plain, deliveries{{Rows: "1,a,1,"}, {Rows: "1,,1,"}}, "1,,1,", counts{Changed: 1}},
	{"a deleted row passes no value on", plain, deliveries{{Rows: "1,a,1,true"}, {Rows: "1,,2,", Lacks: "owner"}}, "1,,2,", counts{New: 1}},

	{"a correction wins over earlier lines", plain, deliveries{{Rows: "1,a,,"}, {Rows: "1,b,,", Mends: [3]int64{1, 0, 2}}}, "1,b,,", counts{Changed: 1}},
	{"a correction loses to later deliveries", plain, deliveries{{}, {Rows: "1,a,,"}, {Rows: "1,b,,", Mends: [3]int64{1, 0, 1}}},
		"1,a,,", counts{Superseded: 1}},
	{"the later of two corrections wins", plain, deliveries{{}, {Rows: "1,b,,", Mends: [3]int64{1, 0, 1}}, {Rows: "1,a,,", Mends: [3]int64{1, 0, 1}}},
		"1,a,,", counts{Changed: 1}},
}

// Every rule must hold however the planner groups the deliveries and splits the keys.
func TestTheRulesForRows(t *testing.T) {
	two := tuple.AppendInt(nil, 2)
	for _, c := range rules {
		t.Run(c.name, func(t *testing.T) {
			f, item := newTable(t, c.settings)
			var tasks []catalog.DedupeTask
			for i, d := range c.deliveries {
				d.ID = cmp.Or(d.ID, uint64(i+1))
				tasks = append(tasks, taskFor(f, item, d))
			}
			var last counts
			for _, task := range tasks {
				last = apply(t, f, item, task)[task.Count[0]]
			}
			jobstest.Equal(t, "one at a time", f.Live(item, model.KeyIndex), c.want)
			jobstest.Equal(t, "the counts", fmt.Sprintf("%+v", last), fmt.Sprintf("%+v", c.last))

			replay := batchOf(tasks)
			replay.Whole, replay.Replay = true, true
			apply(t, f, item, replay)
			jobstest.Equal(t, "replayed", f.Live(item, model.KeyIndex), c.want)

			f.Tables[item.ID].Current = catalog.Current{Indexes: map[string]catalog.Runs{}}
			apply(t, f, item, tasks[0])
			apply(t, f, item, batchOf(tasks[1:]), catalog.KeyRange{To: two}, catalog.KeyRange{From: two})
			jobstest.Equal(t, "as a batch in two ranges", f.Live(item, model.KeyIndex), c.want)
		})
	}
}

func taskFor(f *jobstest.Fixture, item *model.Table, d jobstest.Delivery) catalog.DedupeTask {
	task := catalog.DedupeTask{History: f.History(item, d), Count: []uint64{d.ID}, Whole: item.Mode == model.Replace}
	if !task.Whole {
		return task
	}
	replacement := catalog.Replacement{Delivery: d.ID}
	if len(item.ReplaceBy) > 0 {
		replacement.By = []int{item.Column("owner").ID}
		var owners []string
		for row := range strings.FieldsSeq(d.Rows) {
			owners = append(owners, strings.Split(row, ",")[1])
		}
		slices.Sort(owners)
		for _, owner := range slices.Compact(owners) {
			replacement.Scopes = append(replacement.Scopes, catalog.Scope{Values: []string{owner}})
		}
	}
	task.Replaces = []catalog.Replacement{replacement}
	return task
}

func batchOf(tasks []catalog.DedupeTask) (batch catalog.DedupeTask) {
	for _, task := range tasks {
		batch.History = append(batch.History, task.History...)
		batch.Replaces = append(batch.Replaces, task.Replaces...)
		batch.Count = append(batch.Count, task.Count...)
		batch.Whole = task.Whole
	}
	return batch
}

// apply runs a task, and checks that the other index, the number of rows and the change all agree with the key index.
func apply(t *testing.T, f *jobstest.Fixture, item *model.Table, task catalog.DedupeTask, ranges ...catalog.KeyRange) map[uint64]counts {
	t.Helper()
	before := f.Live(item, model.KeyIndex)
	var added, removed []catalog.File
	counted := map[uint64]counts{}
	for _, result := range f.Dedupe(item, task, ranges...) {
		added = append(added, result.Added...)
		removed = append(removed, result.Removed...)
		for delivery, c := range result.Counts {
			counted[delivery] = counted[delivery].Plus(c)
		}
	}
	after := f.Live(item, model.KeyIndex)
	jobstest.Equal(t, "the index by owner", jobstest.Sorted(f.Live(item, item.Indexes[0].ID)), jobstest.Sorted(after))
	jobstest.Equal(t, "the number of rows", fmt.Sprint(f.Tables[item.ID].Rows), fmt.Sprint(len(strings.Fields(after))))
	// A first run doubles as the list of added rows, so that list may have deletes, which its readers skip.
	live := slices.DeleteFunc(strings.Fields(f.Scan(item, added)), func(row string) bool { return strings.HasSuffix(row, ",true") })
	jobstest.Equal(t, "the added rows", strings.Join(live, " "), without(after, before))
	jobstest.Equal(t, "the removed rows", f.Scan(item, removed), without(before, after))
	return counted
}

// without takes each of the others out of the rows once.
func without(rows, others string) string {
	left := strings.Fields(rows)
	for other := range strings.FieldsSeq(others) {
		if i := slices.Index(left, other); i >= 0 {
			left = slices.Delete(left, i, i+1)
		}
	}
	return strings.Join(left, " ")
}

func TestAReplayLeavesOutRevertedDeliveries(t *testing.T) {
	f, item := newTable(t, plain)
	var tasks []catalog.DedupeTask
	for _, d := range (deliveries{
		{ID: 1, Rows: "1,a,, 2,a,,"}, {ID: 2, Rows: "1,b,, 2,a,,true 3,b,,"}, {ID: 3, Rows: "4,c,,", Mends: [3]int64{2, 0, 4}},
	}) {
		tasks = append(tasks, taskFor(f, item, d))
	}
	for _, c := range []struct {
		name     string
		reverted []uint64
		want     string
	}{
		{"none", nil, "1,b,, 3,b,, 4,c,,"},
		{"the correction", []uint64{3}, "1,b,, 3,b,,"},
		{"a delivery, and so its correction", []uint64{2}, "1,a,, 2,a,,"},
		{"all", []uint64{1, 2}, ""},
	} {
		apply(t, f, item, catalog.DedupeTask{History: batchOf(tasks).History, Whole: true, Replay: true, Reverted: c.reverted})
		jobstest.Equal(t, "reverting "+c.name, f.Live(item, model.KeyIndex), c.want)
	}
}

func TestARowLeavesATombstoneOnlyWhereItHasLeft(t *testing.T) {
	for _, c := range []struct{ name, row, want string }{
		{"moved", "1,c,,", "- 1,c,,"},
		{"deleted", "1,b,,true", "-"},
		{"changed in place", "1,b,7,", "1,b,7,"},
		{"unchanged", "1,b,,", ""},
	} {
		f, item := newTable(t, plain)
		f.Deliver("item", "1,b,, 2,b,,")
		result := f.Dedupe(item, taskFor(f, item, jobstest.Delivery{ID: 2, Rows: c.row}))[0]
		jobstest.Equal(t, c.name, f.Scan(item, result.Runs[item.Indexes[0].ID]), c.want)
	}
}

func TestATaskWritesOnlyItsKeyRange(t *testing.T) {
	for settings, want := range map[string]string{plain: "2,b,,", replaceBy: "2,b,, 3,a,,"} {
		f, item := newTable(t, settings)
		f.Deliver("item", "1,a,, 2,a,, 3,a,, 4,a,, 5,a,,")
		task := taskFor(f, item, jobstest.Delivery{ID: 2, Rows: "1,b,, 2,b,, 4,b,,"})
		result := f.Dedupe(item, task, catalog.KeyRange{From: tuple.AppendInt(nil, 2), To: tuple.AppendInt(nil, 4)})[0]
		jobstest.Equal(t, settings, f.Scan(item, result.Runs[model.KeyIndex]), want)
	}
}

func TestAReplaceDeliveryCountsEachScopeForItsGuard(t *testing.T) {
	f, item := newTable(t, replaceBy)
	f.Deliver("item", "1,a,, 2,a,, 3,a,, 4,b,, 5,c,,")
	result := f.Dedupe(item, taskFor(f, item, jobstest.Delivery{ID: 2, Rows: "1,a,, 4,b,, 6,b,,"}))[0]
	want := []catalog.Turnover{{Before: 3, After: 1}, {Before: 1, After: 2}}
	if result.InScope != 4 || !slices.Equal(result.Turnover, want) {
		t.Errorf("got %d rows in scope and %v, want 4 and %v", result.InScope, result.Turnover, want)
	}
}

func TestASenderCannotTakeOverAnothersRow(t *testing.T) {
	for _, c := range []struct {
		name, rows  string
		fromSenders []uint64
		refused     bool
	}{
		{"its own row", "1,a,1,", []uint64{2}, false},
		{"another's row", "2,b,, 1,b,,", []uint64{2}, true},
		{"a delivery from no sender", "1,b,,", nil, false},
	} {
		f, item := newTable(t, plain)
		item.OwnerSlots = []int{item.Column("owner").Slot}
		f.Deliver("item", "1,a,,")
		task := taskFor(f, item, jobstest.Delivery{ID: 2, Rows: c.rows})
		task.FromSenders = c.fromSenders
		if problem := f.Dedupe(item, task)[0].Problem; (problem != nil) != c.refused || (c.refused && problem.Line != 2) {
			t.Errorf("%s: got %+v", c.name, problem)
		}
	}
}

// Package jobstest lets a test run tasks on a lake without a cluster. It stands in for the converter, the worker and the planner.
//
// Rows are written and read back as text: values are separated by commas and rows by spaces, and an empty value is null.
// So "1,a 2," is two rows, and no value can hold a comma or a space.
package jobstest

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/jobs/dedupe"
	"dossier/model"
	"dossier/model/parse"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/lake"
	"dossier/storage/table"
)

// Fixture is a lake, and what the state would record about its tables.
type Fixture struct {
	Model  *model.Model
	Files  *table.Files
	Tables map[int]*catalog.Table

	t               *testing.T
	fence, delivery uint64
}

// Check ends the test if there is an error.
func Check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test if two texts differ.
func Equal(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

// Model parses a model that has no SQL, and numbers its tables and columns.
func Model(t *testing.T, yaml string) *model.Model {
	t.Helper()
	m, err := parse.Model([]model.File{{Name: "model.yaml", Text: yaml}}, nil)
	Check(t, err)
	m.Identify(model.Names{})
	return m
}

// New starts with empty tables. It calls open, which is usually local.Open, with a new folder.
func New[L lake.Lake](t *testing.T, open func(folder string) (L, error), m *model.Model) *Fixture {
	t.Helper()
	opened, err := open(t.TempDir())
	Check(t, err)
	t.Cleanup(func() { Check(t, opened.Close()) })
	sizes := catalog.DefaultSizes()
	sizes.PageBytes = 16 // so that a few rows span pages
	f := &Fixture{Model: m, Files: table.NewFiles(opened, t.TempDir(), sizes), Tables: map[int]*catalog.Table{}, t: t}
	for _, declared := range m.Tables {
		f.Tables[declared.ID] = &catalog.Table{ID: declared.ID, Current: catalog.Current{Indexes: map[string]catalog.Runs{}}}
	}
	return f
}

// Run runs one attempt, which must succeed, and waits until its files are in the lake.
func (f *Fixture) Run(task func(*table.Workspace)) {
	f.t.Helper()
	f.fence++
	w := f.Files.NewWorkspace(f.t.Context(), f.fence)
	defer w.Close()
	task(w)
	Check(f.t, w.Settle())
}

// Delivery is one file for one table.
type Delivery struct {
	ID   uint64
	Rows string
	// Lacks names an optional column that the file does not have. Its values in Rows must be null.
	Lacks string
	// Mends makes it a correction of the quarantined row with this delivery, file and line.
	Mends [3]int64
	// Groups has a row for each group that it replaces, in the table's first way of doing so. Only the group's values count.
	Groups string
}

// Encode reads one row's declared columns.
func (f *Fixture) Encode(t *model.Table, text string) (row []byte) {
	f.t.Helper()
	values := strings.Split(text, ",")
	if len(values) != len(t.Stored) {
		f.t.Fatalf("row %q does not have the %d columns of %s", text, len(t.Stored), t.Name)
	}
	for slot, c := range t.Stored {
		var err error
		row, err = new(value.Parser).Append(row, c.Type, []byte(values[slot]))
		Check(f.t, err)
	}
	return row
}

// Decode spells a row's declared columns.
func Decode(t *model.Table, row []byte) string {
	fields, values := tuple.Fields(nil).Split(row), make([]string, len(t.Stored))
	for slot, c := range t.Stored {
		values[slot] = string(value.AppendText(nil, c.Type, fields[slot]))
	}
	return strings.Join(values, ",")
}

// AppendSystemColumns makes declared columns into a current row, from that line of a delivery's first file.
func AppendSystemColumns(row []byte, delivery uint64, line int) []byte {
	for _, number := range []int64{int64(delivery), 0, int64(line)} {
		row = tuple.AppendInt(row, number)
	}
	return tuple.AppendNull(row) // no undeclared values
}

// History writes a delivery's rows as the converter would. Its lines count from 1.
func (f *Fixture) History(t *model.Table, d Delivery) (files []catalog.File) {
	f.t.Helper()
	var absent []byte
	if d.Lacks != "" {
		absent, _ = json.Marshal([]int{t.Column(d.Lacks).ID})
	}
	if d.Mends[0] != 0 {
		absent, _ = json.Marshal(table.Correction{Mends: d.Mends, Absent: absent})
	}
	files = f.write(t, table.HistoryLayout(t), d.ID, d.Rows, absent)
	if d.Groups != "" {
		var group table.Group
		for _, slot := range t.Groups[0].Slots {
			group.Named = append(group.Named, t.Stored[slot].ID)
		}
		note, _ := json.Marshal(group)
		files = append(files, f.write(t, table.GroupsLayout(t), d.ID, d.Groups, note)...)
	}
	return files
}

func (f *Fixture) write(t *model.Table, layout *table.Layout, delivery uint64, rows string, absent []byte) (files []catalog.File) {
	f.t.Helper()
	f.Run(func(w *table.Workspace) {
		out := w.NewWriter(layout)
		for i, text := range strings.Fields(rows) {
			row := tuple.AppendInt(AppendSystemColumns(f.Encode(t, text), delivery, i+1), 0) // loaded in 1970
			if absent == nil {
				row = tuple.AppendNull(row)
			} else {
				row = tuple.AppendText(row, absent)
			}
			out.Add(table.AppendKey(nil, t, tuple.Fields(nil).Split(row)), row)
		}
		files = out.Close()
	})
	return files
}

// Dedupe runs the task on the table as it stands, once for each key range or else once for all keys. It commits the runs, and returns the results.
func (f *Fixture) Dedupe(t *model.Table, task catalog.DedupeTask, ranges ...catalog.KeyRange) (results []*catalog.Result) {
	f.t.Helper()
	stored := f.Tables[t.ID]
	task.Table, task.Stored, task.ByGroup = t.ID, stored.Indexes[model.KeyIndex], maps.Clone(stored.Indexes)
	if task.Whole {
		stored.Indexes = map[string]catalog.Runs{}
	}
	if len(ranges) == 0 {
		ranges = []catalog.KeyRange{task.Range}
	}
	for _, keys := range ranges {
		task.Range = keys
		var result *catalog.Result
		f.Run(func(w *table.Workspace) { result = dedupe.Run(w, t, &task) })
		for index, run := range result.Runs {
			if len(run) > 0 {
				stored.Indexes[index] = append(stored.Indexes[index], run)
			}
		}
		stored.Rows += result.Growth
		results = append(results, result)
	}
	return results
}

// Deliver commits some rows as the next delivery, and returns the change.
func (f *Fixture) Deliver(name, rows string) catalog.Change {
	f.t.Helper()
	t := f.Model.Table(name)
	f.delivery++
	result := f.Dedupe(t, catalog.DedupeTask{History: f.History(t, Delivery{ID: f.delivery, Rows: rows})})[0]
	return catalog.Change{Commit: f.delivery, Table: t.ID, Added: result.Added, Removed: result.Removed, Deliveries: []uint64{f.delivery}}
}

// Live reads a table's live rows through one of its indexes, in that index's order.
func (f *Fixture) Live(t *model.Table, index string) string {
	f.t.Helper()
	var slots []int
	for slot := range t.Stored {
		slots = append(slots, slot)
	}
	var texts []string
	f.Run(func(w *table.Workspace) {
		rows := w.NewRows(t, f.Tables[t.ID].Current, model.Index{ID: index}, table.Everything, slots)
		defer rows.Close()
		for row := range rows.With(nil) {
			texts = append(texts, Decode(t, row))
		}
	})
	return strings.Join(texts, " ")
}

// Scan reads all that some files have, in order. A tombstone is "-".
func (f *Fixture) Scan(t *model.Table, files []catalog.File) string {
	f.t.Helper()
	var texts []string
	f.Run(func(w *table.Workspace) {
		for row := range w.Scan(w.Expand(files)...) {
			if len(row) == 0 {
				texts = append(texts, "-")
			} else {
				texts = append(texts, Decode(t, row))
			}
		}
	})
	return strings.Join(texts, " ")
}

// Sorted puts rows in the order of their texts, for comparing those whose order is not promised.
func Sorted(rows string) string {
	return strings.Join(slices.Sorted(strings.FieldsSeq(rows)), " ")
}

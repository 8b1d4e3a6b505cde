package convert

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/ingest/quarantine"
	"dossier/model"
	"dossier/model/parse"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/lake/local"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

// fixture converts files for the first table of a model, on a lake of its own.
type fixture struct {
	*testing.T
	work       *table.Workspace
	models     []*model.Model // version n is at n-1
	deliveries uint64
}

func newFixture(t *testing.T, yaml string) *fixture {
	f := &fixture{T: t}
	lake, err := local.Open(t.TempDir())
	f.check(err)
	f.work = table.NewFiles(lake, t.TempDir(), catalog.DefaultSizes()).NewWorkspace(t.Context(), 1)
	t.Cleanup(f.work.Close)
	f.apply(yaml)
	return f
}

// tableWith is a model of one table, t.
func tableWith(settings string) string { return "tables: {t: {" + settings + "}}\n" }

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) apply(yaml string) {
	f.Helper()
	m, err := parse.Model([]model.File{{Name: "m.yaml", Text: yaml}}, nil)
	f.check(err)
	var names model.Names
	for _, before := range f.models {
		names.Learn(before)
	}
	m.Identify(names)
	f.models = append(f.models, m)
}

func (f *fixture) job() Job {
	earlier := func(version uint64) []*model.Model { return append([]*model.Model{}, f.models[version-1:]...) }
	return Job{Model: f.models[len(f.models)-1], Earlier: earlier, Limits: catalog.DefaultLimits()}
}

func (f *fixture) table() *model.Table { return f.job().Model.Tables[0] }

func (f *fixture) archive() ledger.Reader { return ledger.Reader{Work: f.work} }

// land stores a file as the next delivery. Its name is t.csv unless one is given.
func (f *fixture) land(name, content string) catalog.Input {
	f.Helper()
	file, err := f.work.TempFile()
	f.check(err)
	_, err = file.WriteString(content)
	f.check(err)
	raw, err := f.work.Save(file)
	f.check(cmp.Or(err, f.work.Settle()))
	f.deliveries++
	return catalog.Input{Delivery: f.deliveries, Name: cmp.Or(name, "t.csv"), Raw: raw, Format: 2}
}

func (f *fixture) convert(inputs ...catalog.Input) *catalog.Result {
	f.Helper()
	return f.run(catalog.ConvertTask{Inputs: inputs})
}

// convertForAll reads a file for all the tables that share it.
func (f *fixture) convertForAll(input catalog.Input) *catalog.Result {
	f.Helper()
	m, task := f.job().Model, catalog.ConvertTask{}
	for _, t := range m.TablesFor(input.Sender, m.MappingsFor(input.Sender, f.table(), input.Name)[0], false, input.Name)[1:] {
		task.With, input.Shared = append(task.With, t.ID), true
	}
	task.Inputs = []catalog.Input{input}
	return f.run(task)
}

func (f *fixture) run(task catalog.ConvertTask) *catalog.Result {
	f.Helper()
	task.Table = f.table().ID
	result, err := f.job().Run(f.work, &task)
	f.check(cmp.Or(err, f.work.Settle()))
	return result
}

func (f *fixture) scan(files []catalog.File) (rows []tuple.Fields) {
	f.Helper()
	for row := range f.work.Scan(files...) {
		rows = append(rows, tuple.Fields(nil).Split(bytes.Clone(row)))
	}
	f.check(f.work.Err())
	return rows
}

func textAt(c *model.Column, row tuple.Fields) string {
	if row[c.Slot].IsNull() {
		return ""
	}
	return string(value.AppendText(nil, c.Type, row[c.Slot]))
}

// describe gives a result's problem as "!file:line:column=value: reason". Otherwise it gives the rows of history, between semicolons.
// Each has its columns between commas, then "+" and its undeclared fields, and "~" and its absent columns' IDs.
// The groups that are replaced follow in brackets, and the rows of tables that share the file after a bar.
func (f *fixture) describe(result *catalog.Result) string {
	if p := result.Problem; p != nil {
		return fmt.Sprintf("!%s:%d:%s=%s: %s", p.File, p.Line, p.Column, p.Value, p.Reason)
	}
	var tables []string
	for i, own := range append([]catalog.Result{*result}, result.With...) {
		tables = append(tables, f.describeRows(f.job().Model.Tables[i], own.History))
	}
	return strings.Join(tables, " | ")
}

func (f *fixture) describeRows(t *model.Table, history []catalog.File) string {
	var rows []string
	history, groups := catalog.SplitGroups(history)
	for _, row := range f.scan(history) {
		var texts []string
		for _, c := range t.Stored {
			texts = append(texts, textAt(c, row))
		}
		text := strings.Join(texts, ",")
		if extra := row[len(t.Stored)+table.Extra]; !extra.IsNull() {
			text += "+" + string(extra.Text())
		}
		if absent := row[len(t.Stored)+table.Absent]; !absent.IsNull() {
			text += "~" + string(absent.Text())
		}
		rows = append(rows, text)
	}
	for _, row := range f.scan(groups) {
		var texts []string
		for _, c := range t.Stored {
			texts = append(texts, textAt(c, row))
		}
		rows = append(rows, "("+strings.Trim(strings.Join(texts, ","), ",")+")")
	}
	return strings.Join(rows, ";")
}

// expect compares a result as describe gives it. Of a problem, want need only be the start.
func (f *fixture) expect(result *catalog.Result, want string) {
	f.Helper()
	if got := f.describe(result); got != want && (!strings.HasPrefix(want, "!") || !strings.HasPrefix(got, want)) {
		f.Errorf("got  %s\nwant %s", got, want)
	}
}

func (f *fixture) equal(what string, got any, want string) {
	f.Helper()
	if fmt.Sprint(got) != want {
		f.Errorf("%s: got %v, want %s", what, got, want)
	}
}

// quarantined lists a result's bad rows as "line:column values".
func (f *fixture) quarantined(result *catalog.Result) (rows []string) {
	f.Helper()
	if result.Quarantine.Name != "" {
		f.check(quarantine.Read(f.archive(), result.Quarantine, func(e *quarantine.Entry) bool {
			rows = append(rows, fmt.Sprintf("%d:%s %s%s", e.Line, e.Column, bytes.Join(e.Values, []byte("|")), e.Row))
			return true
		}))
	}
	return rows
}

// fileCase is one file for a fresh table.
type fileCase struct{ name, model, sender, file, content, want string }

func runCases(t *testing.T, cases []fileCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, c.model)
			input := f.land(c.file, c.content)
			input.Sender = c.sender
			f.expect(f.convertForAll(input), c.want)
		})
	}
}

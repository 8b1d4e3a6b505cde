package diff_test

import (
	"strings"
	"testing"

	"dossier/model"
	"dossier/model/check"
	"dossier/model/diff"
	"dossier/model/parse"
)

const base = `
tables:
  policy: {key: [id], columns: {id: bigint, number: text, carrier: text}}
  claim: {key: [id, part], files: "CL_*.csv", columns: {id: bigint, part: bigint, policy: bigint}}
views:
  totals: {layer: unified, materialize: true, key: [id], sql: id}
documents:
  d: {table: policy, key: [number]}
  e: {table: totals, key: [id]}
`

// fromPolicy stands in for DuckDB: every view gives the id and carrier of policy, and picks its rows by the column that its SQL names.
type fromPolicy struct{}

func (fromPolicy) Reads(string) ([]string, error) { return []string{"policy"}, nil }

func (fromPolicy) Plan(*model.Model, *model.Table) (*model.ViewPlan, error) { return nil, nil }

func (fromPolicy) Shape(m *model.Model, sql string) (shape check.Shape, _ error) {
	for _, name := range []string{"id", "carrier"} {
		origins := []model.Origin{{Relation: "policy", Column: name}}
		shape.Columns = append(shape.Columns, &model.Column{Name: name, Type: m.Table("policy").Column(name).Type, Origins: origins})
	}
	shape.Conditions = []model.Origin{{Relation: "policy", Column: sql}}
	return shape, nil
}

// version parses base with one text replaced, as the model that follows the earlier ones.
func version(t *testing.T, from, to string, earlier ...*model.Model) *model.Model {
	t.Helper()
	m, err := parse.Model([]model.File{{Name: "model.yaml", Text: strings.Replace(base, from, to, 1)}}, fromPolicy{})
	if err != nil {
		t.Fatal(err)
	}
	var names model.Names
	for _, before := range earlier {
		names.Learn(before)
	}
	m.Identify(names)
	return m
}

func TestOnlyWhatAChangeNeedsIsRedone(t *testing.T) {
	for _, c := range []struct{ from, to, change, work string }{
		{"", "", "", ""},
		{"number: text", "number: {type: text, pii: true}", "pii false → true", ""},
		{"id: bigint, number: text", "number: text, id: bigint", "~ document d", "rebuild d"},
		{"files:", "description: Losses, files:", "descriptions", ""},
		{"CL_*", "CLAIMS_*", "files CL_*.csv → CLAIMS_*.csv", ""},
		{"claim: {", "loss: {was: claim, ", "claim is now loss", ""},
		{"documents:", "roles: {clerk: {read: [d]}}\ndocuments:", "+ role clerk", ""},
		{"key: [number]", "key: [id]", "~ document d", "rebuild d"},
		{"key: [number]", "key: [carrier]", "~ document d", "reindex policy, rebuild d"},
		{"key: [id, part]", "key: [id]", "key id, part → id", "derive claim"},
		{", policy: bigint", "", "- column claim.policy", "derive claim"},
		{"sql: id", "sql: number", "~ view totals", "refresh totals, rebuild e"},
		{"number: text", "number: bigint", "type text → bigint", "derive policy, refresh totals, rebuild d, rebuild e"},
	} {
		before := version(t, "", "")
		after := version(t, c.from, c.to, before)
		d := diff.Compare(before, after)
		var work []string
		note := func(verb string, ids []int) {
			for _, id := range ids {
				work = append(work, verb+" "+after.TableByID(id).Name)
			}
		}
		note("derive", d.Derive)
		note("reindex", d.Reindex)
		note("refresh", d.Refresh)
		for _, name := range d.Rebuild {
			work = append(work, "rebuild "+name)
		}
		changes := strings.Join(d.Changes, "\n")
		if got := strings.Join(work, ", "); got != c.work || !strings.Contains(changes, c.change) || (changes == "") != (c.change == "") {
			t.Errorf("%q to %q says %q and takes %q; want %q and %q", c.from, c.to, changes, got, c.change, c.work)
		}
	}
}

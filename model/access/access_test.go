package access_test

import (
	"slices"
	"strings"
	"testing"

	"dossier/model"
	"dossier/model/access"
	"dossier/model/check"
	"dossier/model/parse"
)

const base = `
tables:
  policy: {key: [id], columns: {id: bigint, carrier: text, holder: text}}
  claim: {key: [id], columns: {id: bigint, policy: bigint}}
  product: {key: [id], columns: {id: bigint}}
views:
  mixed: {layer: unified, materialize: true, sql: holder}
  apart: {layer: unified, per: [carrier], sql: id}
documents:
  d: {table: policy, key: [id], nest: {claims: {many: claim, join: {id: policy}}}}
roles:
  acme: {read: [d], rows: {carrier: ACME}, shared: [product], groups: [a, both]}
  clerk: {read: [d], groups: [both, c]}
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

func TestTodaysMarksDecideWhatEarlierDataShows(t *testing.T) {
	earlier := version(t, "", "")
	with := func(from, to string) *model.Model { return version(t, from, to, earlier) }
	marked := with("holder: text", "holder: {type: text, pii: true}")
	const holder = "policy.holder, the rows of mixed, mixed.id, bad values"
	for _, c := range []struct {
		name             string
		active, proposed *model.Model
		hidden           string
	}{
		{"no marks", earlier, nil, ""},
		{"marked", marked, nil, holder},
		{"a mark is proposed", earlier, marked, holder},
		{"its removal is proposed", marked, earlier, holder},
		{"dropped", with("holder: text", "holder: {drop: true}"), nil, holder},
		{"no longer declared", with(", holder: text", ""), nil, "policy.holder, the rows of mixed, mixed.id"},
	} {
		v := access.Visibility{Active: c.active, Proposed: c.proposed}
		policy, mixed := earlier.Table("policy"), earlier.Relation("mixed")
		var hidden []string
		note := func(what string, shown bool) {
			if !shown {
				hidden = append(hidden, what)
			}
		}
		note("policy.id", v.Shows(policy, policy.Column("id")))
		note("policy.holder", v.Shows(policy, policy.Column("holder")))
		note("the rows of mixed", v.ShowsRows(mixed))
		note("mixed.id", v.Shows(mixed, mixed.Column("id")))
		note("bad values", v.ShowsFaults(policy.ID))
		if got := strings.Join(hidden, ", "); got != c.hidden {
			t.Errorf("%s: hides %q, want %q", c.name, got, c.hidden)
		}
	}
}

func TestAViewsColumnStaysHiddenIfItWasMadeFromPII(t *testing.T) {
	earlier := version(t, "holder: text", "holder: {type: text, pii: true}")
	// Today the view no longer reads holder, so its own columns are not PII.
	text := strings.NewReplacer("holder: text", "holder: {type: text, pii: true}", "sql: holder", "sql: id").Replace(base)
	v := access.Visibility{Active: version(t, base, text, earlier)}
	then, now := earlier.Relation("mixed"), v.Active.Relation("mixed")
	if v.Shows(then, then.Column("id")) || !v.Shows(now, now.Column("id")) {
		t.Error("only today's column should show")
	}
}

func TestAJoinLeaksIfOnlyOneSideIsMasked(t *testing.T) {
	claims := version(t, "", "").Document("d").Places[1]
	for masked, want := range map[string]bool{"": false, "policy": true, "claim": true, "policy claim": false} {
		shown := func(t *model.Table, _ *model.Column) bool { return !strings.Contains(masked, t.Name) }
		if got := access.RevealsPII(claims, shown); got != want {
			t.Errorf("with %q masked: %t", masked, got)
		}
	}
}

func TestHowARowFilterReachesEachRelation(t *testing.T) {
	m := version(t, "", "")
	acme := m.Access("acme")
	type reach struct {
		places         int
		mixes, asTable bool
	}
	for name, want := range map[string]reach{
		"policy": {asTable: true}, "claim": {places: 1, asTable: true}, "product": {asTable: true},
		"mixed": {mixes: true}, "apart": {},
	} {
		r, f := m.Relation(name), acme.Rows[0]
		got := reach{len(access.FilteredPlaces(m, f, r)), access.MixesOwners(m, acme, f, r), access.FiltersAsTable(m, acme, r)}
		if got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestASharedTableIsFoundUnderItsFormerName(t *testing.T) {
	earlier := version(t, "", "")
	text := strings.NewReplacer("product: {", "plan: {was: product, ", "[product]", "[plan]").Replace(base)
	active := version(t, base, text, earlier)
	if got := access.Under(active.Access("acme"), earlier, active).Shared; !slices.Equal(got, []string{"product"}) {
		t.Errorf("it shares %v", got)
	}
}

func TestTheFirstRoleWithOneOfTheGroupsWins(t *testing.T) {
	m := version(t, "", "")
	for groups, want := range map[string]model.Role{"": "", "x": "", "x c": "clerk", "both": "acme", "c a": "acme"} {
		if got := access.RoleOf(m, strings.Fields(groups)); got != want {
			t.Errorf("groups %q give %q, want %q", groups, got, want)
		}
	}
}

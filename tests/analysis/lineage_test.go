package analysis

import (
	"fmt"
	"strings"
	"testing"

	"dossier/model"
	"dossier/model/access"
	"dossier/node"
	"dossier/tests/harness"
)

// Each query goes with its columns that are PII, or "rows" if which rows it has is.
var marks = map[string]string{
	`select "upper(surname)" u, m from (select upper(surname) from party), range(1) g(m)`:        "u",
	"select town_1 t, m from (select town, surname town from party), range(1) g(m)":              "t",
	"select list_transform([1], lambda x: town_1) l from (select town, surname town from party)": "l",
	"select town, min(surname) s from party group by all":                                        "s",
	"select surname, min(id) i from party group by all":                                          "rows",
	"select * from party":                                                                             "surname",
	"select * exclude (surname) from party":                                                           "",
	"select p.* replace (surname as town) from party p":                                               "surname town",
	"select id, length(surname) n, n + 1 m from party":                                                "n m",
	"select surname.lower() s, town.lower() t from party":                                             "s",
	"select to_json(p) j, id from party p":                                                            "j",
	"select c, a from party p(a, c, d)":                                                               "c",
	"select id, rank() over (order by surname) r from party":                                          "r",
	"select id, sum(id) over w r from party window w as (order by surname)":                           "r",
	"select town, count(*) n, count(*) filter (surname > 'Sil') f from party group by town":           "f",
	"select town, list(id order by surname) l from party group by 1":                                  "l",
	"select id, (select max(surname) from party) s, (select count(*) from party) n from policy":       "s",
	"select id, exists (from party where party.id = holder and surname < 'Sk') e from policy":         "e",
	"select id, (select count(*) from range(9) r(n) where n < length(surname) - 6) k from party":      "k",
	"select id, list_transform([1], lambda x: x + length(surname)) l, current_date d from party":      "l",
	"with party as (select id, surname as town from party) select id, town from party":                "town",
	"select id, town from party union all select id, surname from people":                             "town",
	"select * from policy join party using (id)":                                                      "surname",
	"select id, _extra from history.policy":                                                           "_extra",
	"select id, x from party, lateral (select surname x) l":                                           "x",
	"select id from party where surname like 'Sil%'":                                                  "rows",
	"select id from party order by surname":                                                           "rows",
	"select id, surname from party order by 2 limit 1":                                                "rows",
	"select count(*) n from party group by surname":                                                   "rows",
	"select distinct town, surname from party":                                                        "rows",
	"select a.id from party a join party b on a.surname < b.surname":                                  "rows",
	"select count(*) n from party natural join people":                                                "rows",
	"select count(*) n from (select surname from party intersect select 'Silva SECRET')":              "rows",
	"select id, unnest(split(surname, ' ')) w from party":                                             "rows",
	"select id from party, unnest(split(surname, ' '))":                                               "rows",
	"select id from party qualify row_number() over (order by surname) = 1":                           "rows",
	"select count(*) n from silvas":                                                                   "rows",
	"select #2 x from party":                                                                          "rows",
	"select columns('name') from party":                                                               "rows",
	"with recursive r(s) as (select surname from party union select s[2:] from r) select s from r":    "rows",
	"select b from (select unnest({'a': id, 'b': surname}) from party)":                               "rows",
	"select * from (select id, town from party union all by name select surname town, id from party)": "rows",
}

func TestPIIMarksFlowAlongTheLineage(t *testing.T) {
	s := start(t)
	var views strings.Builder
	var queries []string
	for query := range marks {
		fmt.Fprintf(&views, "  v%d: {layer: reporting, sql: %q}\n", len(queries), query)
		queries = append(queries, query)
	}
	m, err := node.ParseModel(t.Context(), []model.File{{Name: "model.yaml", Text: withViews(views.String())}})
	harness.Check(t, err)
	for i, query := range queries {
		view, got := m.Relation(fmt.Sprint("v", i)), []string{}
		for _, c := range view.Columns {
			if c.PII {
				got = append(got, c.Name)
			}
		}
		if !(access.Visibility{Active: m}).ShowsRows(view) {
			got = []string{"rows"}
		}
		if strings.Join(got, " ") != marks[query] {
			t.Errorf("%s: PII is %v, want %q", query, got, marks[query])
		}
	}

	// Whatever the marks say: if only PII changes, no view may look different to a reader.
	s.UseModel(withViews(views.String()))
	reader := s.as(model.Reader)
	seen := func() (all []string) {
		for i := range queries {
			all = append(all, reader.query(fmt.Sprintf("from v%d order by all", i)).Body)
		}
		return all
	}
	before := seen()
	s.Load("party.csv", "id,surname,town\n1,Zed,Leeds\n2,Zed,FOREIGN\n3,A very long Silva name,Łódź\n")
	for i, after := range seen() {
		if after != before[i] || (marks[queries[i]] != "rows" && !strings.HasPrefix(after, `{"columns"`)) {
			t.Errorf("%s gave %s, and then %s", queries[i], before[i], after)
		}
	}
}

func TestAMarkReachesOldVersionsAndCanBeLiftedOnPurpose(t *testing.T) {
	s := start(t)
	reader := s.as(model.Reader)
	expect(t, reader.get("documents/policy/P-1"), 200, `"payee":"garage"`)
	s.UseModel(strings.Replace(book, "payee: text", "payee: {type: text, pii: true}", 1) + `---
views:
  initials: {layer: reporting, pii: false, columns: {initial: {pii: false}}, sql: "select surname[1] as initial, count(*) n from party group by 1"}`)
	expect(t, reader.get("documents/policy/P-1"), 200, `"paid":10.75,"payee":null`)
	reader.gives("from totals order by 1", "[1,10.75,null] [2,7.00,null]")
	reader.gives("from initials", `["S",3]`)
}

func TestLineageRunsFromSenderToDocument(t *testing.T) {
	s := start(t)
	s.UseModel(book + "senders: {bank: {tables: [payment]}}")
	for _, name := range []string{"policy.totals.paid", "payment.amount"} {
		edges, err := s.Lineage(harness.Context(t), name)
		harness.Check(t, err)
		if got := fmt.Sprint(edges); !strings.Contains(got, "{bank payment.amount}") || !strings.Contains(got, "{payment.amount totals.paid}") ||
			!strings.Contains(got, "{totals.paid policy.totals.paid}") || strings.Contains(got, "payee") {
			t.Errorf("%s: %s", name, got)
		}
	}
	expect(t, s.get("dictionary"), 200, `{"name":"holder.surname","type":"text","pii":true,"description":"The family name."}`, `"layer":"source"`)
	expect(t, s.as("finance").get("dictionary"), 200, "totals", "!party")
	expect(t, s.as("finance").get("lineage"), 200, "[]")
}

package incremental_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"dossier/model"
	"dossier/query/sql"
	"dossier/query/sql/duck"
	"dossier/query/sql/engine"
)

func TestMain(m *testing.M) {
	duck.ServeIfChild()
	os.Exit(m.Run())
}

const book = `
tables:
  policy: {key: [id], columns: {id: bigint, carrier: text, number: text, product: text, age: bigint}}
  legacy: {key: [ref], columns: {ref: bigint, number: text}}
  product: {key: [code], columns: {code: text, line: text}}
  band: {key: [low], columns: {low: bigint, high: bigint, name: text}}
  claim: {key: [claim_id], columns: {claim_id: bigint, id: bigint, code: text, day: date}}
  pay: {key: [pay_id], columns: {pay_id: bigint, claim_id: bigint, id: bigint, amount: "decimal(10,2)"}}
  log: {mode: append, columns: {id: bigint, note: text}}
views:
  clean: {layer: source, sql: "select claim_id, id as policy, lower(code) as code from claim"}
  dated: {layer: source, sql: "select id, current_date as today from policy"}
  owed: {layer: source, materialize: true, key: [id], sql: "select id, sum(amount) as total from pay group by id"}
`

// describe spells a plan as "slice: step, step<link".
func describe(p *model.ViewPlan) string {
	if !p.IsIncremental() {
		return p.Obstacle
	}
	lookup := func(l model.Lookup) string { return l.Relation + "(" + strings.Join(l.Columns, " ") + ")" }
	slice := "inner"
	if p.Slice != nil {
		slice = strings.Join(p.Slice.Columns, " ")
	}
	var steps []string
	for _, step := range p.Steps {
		text := lookup(step.Lookup) + strings.Repeat("'", step.Branch)
		for _, link := range step.From {
			text += "<" + lookup(link.Lookup)
		}
		steps = append(steps, text)
	}
	for _, name := range p.Whole {
		steps = append(steps, "all "+name)
	}
	return slice + ": " + strings.Join(steps, ", ")
}

func planner(t *testing.T) func(key, query string) *model.ViewPlan {
	e := &engine.Engine{Folder: t.TempDir(), MemoryBytes: 256 << 20, Timeout: time.Minute}
	t.Cleanup(func() { _ = e.Close() })
	return func(key, query string) *model.ViewPlan {
		t.Helper()
		text := fmt.Sprintf("%s  v: {layer: unified, materialize: true, key: [%s], sql: %q}", book, key, query)
		m, err := sql.ParseModel(t.Context(), e, []model.File{{Name: "model.yaml", Text: text}})
		if err != nil {
			t.Fatalf("%s: %v", query, err)
		}
		return m.Relation("v").View.Plan
	}
}

func TestViewsThatFallIntoSlices(t *testing.T) {
	plan := planner(t)
	for _, c := range []struct{ key, query, want string }{
		{"id", "select * from policy where age > 30 order by number", "id: policy(id)"},
		{"ref", "select * exclude (age) replace (upper(number) as number) rename (id as ref) from policy", "ref: policy(id)"},
		{"id", "select id, sum(amount) s from pay group by all having s > 0", "id: pay(id)"},
		{"k", "select id as k, count(*) n from pay group by k", "k: pay(id)"},
		{"id, y", "select id, year(day) y, count(*) n from claim group by 1, 2", "id: claim(id)"},
		{"id, code", "select id, code, count(*) n from claim group by id, rollup(code)", "id: claim(id)"},
		{"id, code", "select distinct id, code from claim", "id code: claim(id code)"},
		{"id", "select distinct on (id) id, day from claim order by id, day desc, claim_id", "id: claim(id)"},
		{"claim_id", "select *, rank() over (partition by id order by day) r from claim", "id: claim(id)"},
		{"id", "select * from claim qualify row_number() over (partition by id order by claim_id) = 1", "id: claim(id)"},

		{"id", "select c.id, sum(amount) s from claim c join pay using (claim_id) group by 1", "id: claim(id), pay(claim_id)<claim(claim_id)"},
		{"id", "select c.id, sum(amount) s from pay p, claim c where c.claim_id = p.claim_id group by 1", "id: claim(id), pay(claim_id)<claim(claim_id)"},
		{"id", "select p.id, line from product right join policy p on code = product", "id: policy(id), product(code)<policy(product)"},
		{"carrier, claim_id", "select carrier, claim_id from policy join claim using (id)", "claim_id: claim(claim_id), policy(id)<claim(id)"},
		{"id", "select id, number, total from policy full join owed using (id)", "id: policy(id), owed(id)"},
		{"k", "select coalesce(p.id, ref) k from policy p full join legacy on p.id = ref", "k: policy(id), legacy(ref)"},
		{"id", "select id from policy anti join claim using (id)", "id: policy(id), claim(id)<policy(id)"},
		{"id", "select id, name from policy left join band on age between low and high", "id: policy(id), all band"},
		{"id", "select p.id from policy p join product on product.code = p.id", "id: policy(id), all product"},
		{"claim_id", "select a.claim_id, count(*) n from claim a join claim b using (id) group by 1", "claim_id: claim(claim_id), claim(id)<claim(id)"},
		{"pay_id", "select pay_id, day from pay asof join claim on pay.id = claim.id and pay_id >= claim.claim_id", "pay_id: pay(pay_id), claim(id)<pay(id)"},

		{"id", "select id from policy p where not exists (from claim c where c.id = p.id)", "id: policy(id), claim(id)<policy(id)"},
		{"id", "select id from policy where id in (select id from pay)", "id: policy(id), pay(id)<policy(id)"},
		{"id", "select id from policy where id not in (select id from pay)", "id: policy(id), all pay"},
		{"id", "select id, (select max(day) from claim where claim.id = policy.id) d from policy", "id: policy(id), claim(id)<policy(id)"},
		{"id", "select id from policy where exists (from claim where id = claim_id)", "id: policy(id), all claim"},
		{
			"id", "select p.id, day from policy p left join lateral (select day from claim c where c.id = p.id order by day limit 1) on true",
			"id: policy(id), claim(id)<policy(id)",
		},

		{"id", "select id, number from policy union all select ref, number from legacy", "id: policy(id), legacy(ref)"},
		{"src, id", "select 'new' src, id from policy union all by name select ref id, 'old' src from legacy", "id: policy(id), legacy(ref)"},
		{"id", "select id from policy except select id from claim", "id: policy(id), claim(id)"},
		{
			"id", "with everyone(id) as (select id from policy union select ref from legacy) select id, total from everyone left join owed using (id)",
			"id: policy(id), legacy(ref), owed(id)<policy(id)<legacy(ref)",
		},
		{
			"policy", "select policy, sum(s) s from clean left join (select claim_id, sum(amount) s from pay group by 1) using (claim_id) group by 1",
			"policy: claim(id), pay(claim_id)<claim(claim_id)",
		},

		{"n", "select upper(number) n, id from policy", "id: policy(id)"},
		{"n", "select upper(number) n, carrier from policy", "inner: policy(id)"},
		{"k", "select 'P' || id k, sum(amount) s from pay group by id", "inner: pay(id)"},
		{"k", "select 'new' || id k from policy union all select 'old' || ref from legacy", "inner: policy(id), legacy(ref)'"},
	} {
		if got := describe(plan(c.key, c.query)); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.query, got, c.want)
		}
	}
}

func TestAnyOtherViewNamesItsObstacle(t *testing.T) {
	plan := planner(t)
	for _, c := range []struct{ key, query, want string }{
		{"", "select id from policy", "no `key`"},
		{"n", "select count(*) n from policy", "no GROUP BY"},
		{"n", "select geomean(age) n from policy", "no GROUP BY"},
		{"y", "select year(day) y, count(*) n from claim group by 1", "its GROUP BY"},
		{"code", "select code, count(*) n from clean group by code", "its GROUP BY"},
		{"id", "select id, count(*) n from claim group by rollup(id)", "ROLLUP"},
		{"id", "select id, rank() over (order by age) r from policy", "window for rank"},
		{"claim_id", "select claim_id, rank() over (partition by id order by day) r from claim", "PARTITION BY"},
		{"id", "select id from policy order by age limit 5", "LIMIT"},
		{"id", "select distinct on (id) id % 2 as id from policy order by 1", "DISTINCT ON"},
		{"line", "select line, count(*) n from policy left join product on code = product group by line", "outer join"},
		{"id", "select id, age / (select avg(age) from policy) share from policy", "all of policy"},
		{"id", "select id, count(*) n from history.policy group by 1", "history.policy"},
		{"id", "select id from policy union select code from product", "UNION"},
		{"id", "select id, name from policy full join band on age > low", "FULL JOIN"},
		{"id", "with recursive r(id) as (select id from policy union select id + 1 from r where id < 5) from r", "recursive"},
		{"id", "select columns('i.') from policy", "pattern"},
		{"k", "select (select sum(age) from product limit 1) k from policy", "LIMIT"},
		{"k", "select (select sum(age)) k from policy", "around it"},
		{"k", "select 'all' k, (select count(*) filter (where amount > 0)) n from pay", "around it"},
		{"k", "select 'all' k, (select sum(c)) n from (select amount * 2 c from pay)", "around it"},
		{"id", "select id, count(*) n from (select unnest({'id': claim_id}), * from claim) group by id", "its GROUP BY"},
		{"k", "select upper(note) k from log", "selects no column"},
	} {
		if p := plan(c.key, c.query); p.IsIncremental() || !strings.Contains(p.Obstacle, c.want) {
			t.Errorf("%s\n got %s\nwant %s", c.query, describe(p), c.want)
		}
	}
}

func TestTheClockAndChanceAreNeverIncremental(t *testing.T) {
	plan := planner(t)
	for query, want := range map[string]string{
		"select id, current_date d from policy":                                           "clock",
		"select id from claim where day > now() - interval 1 day":                         "clock",
		"select claim_id id, age(day::timestamp)::text a from claim":                      "clock",
		"select id from policy where exists (from claim where ago(interval 1 day) > day)": "clock",
		"select id from dated":                                                              "reads dated, which calls current_date",
		"select id, random() r from policy":                                                 "chance",
		"select id, uuid()::text u from policy":                                             "chance",
		"select id from policy using sample 10%":                                            "chance",
		"select id from policy tablesample 10%":                                             "chance",
		"select id, string_agg(code) c from claim group by id":                              "without ORDER BY",
		"select id, row_number() over (partition by id) r from policy":                      "without ORDER BY",
		"select id, sum(age) over (partition by id rows unbounded preceding) s from policy": "without ORDER BY",
		"select distinct on (id) id, day from claim":                                        "without ORDER BY",
	} {
		if p := plan("id", query); !p.Unstable || !strings.Contains(p.Obstacle, want) {
			t.Errorf("%s\n got %s\nwant %s", query, describe(p), want)
		}
	}
	if p := plan("id", "select id, string_agg(code order by code) c, max(age(day::timestamp, day::timestamp))::text a from claim group by id"); p.Unstable {
		t.Error(p.Obstacle)
	}
}

package property

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/node"
	"dossier/tests/harness"
	"dossier/tests/oracle"
)

// viewGame holds a node's views against a DuckDB of its own, which has the oracle's rows in plain tables.
type viewGame struct {
	dice
	t      *testing.T
	node   *harness.Node
	plain  *sql.DB
	ledger oracle.Ledger
	ids    []uint64
	views  []drawnView
	// seen has what the views were after each step.
	seen []seenViews
}

func TestViewsEqualPlainDuckDBAfterEveryStep(t *testing.T) {
	var materialised, incremental, held atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d of %d views were incremental, and %d deliveries broke one", incremental.Load(), materialised.Load(), held.Load())
		if *runs >= 20 && !t.Failed() && (2*incremental.Load() < materialised.Load() || held.Load() == 0) {
			t.Error("the draws no longer test what they should")
		}
	})
	for seed := *firstSeed; seed < *firstSeed+*runs; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			g := newViewGame(t, seed)
			for range 20 {
				switch roll := g.IntN(100); {
				case roll < 80:
					held.Add(g.deliver())
				case roll < 96:
					g.revert()
				default:
					g.node.Restart()
				}
				g.compare()
			}
			g.comparePast()
			views, err := g.node.Views(harness.Context(t))
			harness.Check(t, err)
			for _, v := range slices.DeleteFunc(views, func(v client.View) bool { return !v.Materialized }) {
				g.verify(v)
				materialised.Add(1)
				if v.Incremental {
					incremental.Add(1)
				}
			}
		})
	}
}

func newViewGame(t *testing.T, seed uint64) *viewGame {
	g := &viewGame{dice: dice{Rand: rand.New(rand.NewPCG(seed, 1))}, t: t}
	g.linkType, g.ledger.Model = pick(g.dice, "bigint", "text"), &oracle.Model{}
	drawer := &viewDrawer{dice: g.dice}
	for _, name := range []string{"ta", "tb", "tc", "td"} {
		table := &oracle.Table{Name: name, Mode: pick(g.dice, "upsert", "upsert", "upsert", "append", "replace"), Columns: []oracle.Column{
			{Name: "id", Type: g.linkType}, {Name: "a", Type: g.linkType}, {Name: "b", Type: g.linkType},
			{Name: "n", Type: "decimal(6,2)"}, {Name: "ver", Type: "bigint"}, {Name: "gone", Type: "boolean"},
		}}
		if table.Mode != "append" {
			table.Key, table.Version, table.Deleted = pick(g.dice, []string{"id"}, []string{"id"}, []string{"a", "id"}), pick(g.dice, "", "ver"), "gone"
		}
		g.ledger.Model.Tables = append(g.ledger.Model.Tables, table)
		drawer.inputs = append(drawer.inputs, name+"_rows")
		g.views = append(g.views, drawnView{name: name + "_rows", sql: "select id, a, b, n from " + name})
	}
	for i := range 4 {
		g.views = append(g.views, drawer.view(fmt.Sprint("v", i)))
	}
	text := g.modelText()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the model:\n%s\nreplay with: go test ./tests/property -run TestViews -seed %d -runs 1", text, seed)
		}
	})
	var err error
	g.plain, err = sql.Open("duckdb", "?threads=1")
	harness.Check(t, err)
	t.Cleanup(func() { _ = g.plain.Close() })
	g.node = harness.Start(t, func(c *node.Config) {
		c.Sizes, c.SweepEvery = g.sizes(), 50*time.Millisecond
		c.Sizes.BulkRows = pick[int64](g.dice, 32, 100_000, 100_000, 100_000) // which decides between slices and the whole
	})
	g.node.UseModel(text)
	return g
}

func (g *viewGame) modelText() string {
	var documents, views strings.Builder
	for _, v := range g.views {
		fmt.Fprintf(&views, "  %s: {layer: unified, materialize: %t, key: [%s], sql: %q}\n", v.name, v.key != nil, strings.Join(v.key, ", "), v.sql)
		if v.key != nil {
			fmt.Fprintf(&documents, "  %s: {table: %[1]s, key: [%s], nest: {like: {many: %[1]s, join: {a: b}}}}\n", v.name, strings.Join(v.key, ", "))
		}
	}
	return g.ledger.Model.YAML() + documents.String() + "views:\n" + views.String()
}

func (g *viewGame) cell(name string) string {
	switch {
	case name != "id" && g.chance(15):
		return ""
	case name == "n":
		return g.value("amount")
	case name == "ver" || name == "gone":
		return g.value(name)
	}
	return fmt.Sprint(g.IntN(7))
}

// deliver returns 1 if the delivery breaks a view.
func (g *viewGame) deliver() (broke int64) {
	header := []string{"id", "a", "b", "n", "ver", "gone"}
	var files []oracle.File
	var namesAndContents []string
	for i := range pick(g.dice, 1, 1, 1, 3) {
		f := oracle.File{Table: pick(g.dice, g.ledger.Model.Tables...).Name}
		for range pick(g.dice, 1, 1, 2, 6) {
			row := oracle.Row{}
			for _, name := range header {
				row[name] = g.cell(name)
			}
			f.Rows = append(f.Rows, row)
		}
		f.Name, f.Bytes = fmt.Sprintf("%s-%d-%d.csv", f.Table, len(g.ids), i), encodeCSV(header, f.Rows)
		files, namesAndContents = append(files, f), append(namesAndContents, f.Name, f.Bytes)
	}
	want := g.ledger.Deliver(files)
	if want.Status == "served" && g.load() != nil {
		want.Status, broke = "held", 1
	}
	got := g.node.Send(namesAndContents...)
	g.ids = append(g.ids, got.ID)
	g.agree(want, got)
	return broke
}

func (g *viewGame) agree(want *oracle.Delivery, got client.Delivery) {
	if string(got.Status) != want.Status {
		g.t.Fatalf("delivery %d is %s, want %s: %+v; plain DuckDB: %v", got.ID, got.Status, want.Status, got.Error, g.load())
	}
}

func (g *viewGame) revert() {
	if len(g.ids) == 0 {
		return
	}
	i := g.IntN(len(g.ids))
	want := g.ledger.Deliveries[i]
	if want.Status != "served" {
		return
	}
	harness.Eventually(g.t, "the revert is taken", func() bool {
		_, err := g.node.Revert(harness.Context(g.t), g.ids[i])
		return err == nil
	})
	want.Status = "reverted"
	if g.load() != nil {
		want.Status = "served"
	}
	g.agree(want, g.node.Settled(g.ids[i]))
}

// load gives plain DuckDB the oracle's rows, and makes the views. It fails if one of those does, or has two rows with one key.
func (g *viewGame) load() error {
	var script strings.Builder
	for _, table := range g.ledger.Model.Tables {
		fmt.Fprintf(&script, "create or replace table %s (id %s, a %[2]s, b %[2]s, n decimal(6,2));", table.Name, g.linkType)
		for _, row := range g.ledger.Current(table.Name) {
			values := fmt.Sprintf("('%s', '%s', '%s', '%s')", row["id"], row["a"], row["b"], row["n"])
			fmt.Fprintf(&script, "insert into %s values %s;", table.Name, strings.ReplaceAll(values, "''", "null"))
		}
	}
	for _, v := range g.views {
		if v.key == nil {
			fmt.Fprintf(&script, "create or replace view %s as %s;", v.name, v.sql)
		} else {
			fmt.Fprintf(&script, "create or replace table %s as %s;", v.name, v.sql)
			fmt.Fprintf(&script, "select if(count(*) > count(distinct row(%s)), error('%s repeats a key'), 0) from %[2]s;", strings.Join(v.key, ", "), v.name)
		}
	}
	_, err := g.plain.ExecContext(g.t.Context(), script.String())
	return err
}

func (g *viewGame) compare() {
	harness.Check(g.t, g.load())
	var texts []string
	for _, v := range g.views {
		if v.key != nil {
			texts = append(texts, fmt.Sprintf("'%s:' || (select coalesce(string_agg(row(id, a, b, n)::text, '' order by id, a, b, n), '') from %[1]s)", v.name))
		}
	}
	query, want := "select "+strings.Join(append(texts, "''"), " || ' ' || "), ""
	harness.Check(g.t, g.plain.QueryRowContext(g.t.Context(), query).Scan(&want))
	if got := strings.Trim(g.node.Rows(query), `"`); got != want {
		g.t.Fatalf("after %d deliveries, a view differs from plain DuckDB:\n got %s\nwant %s", len(g.ids), got, want)
	}
	g.seen = append(g.seen, seenViews{time.Now(), query, want})
}

type seenViews struct {
	at          time.Time
	query, rows string
}

func (g *viewGame) comparePast() {
	for range 2 {
		then := pick(g.dice, g.seen...)
		if got := strings.Trim(g.node.RowsAsOf(then.at, then.query), `"`); got != then.rows {
			g.t.Fatalf("as of an earlier step, a view differs from what it was:\n got %s\nwant %s", got, then.rows)
		}
	}
}

func (g *viewGame) verify(v client.View) {
	g.node.Verified(v.Name)
	job, err := g.node.Run(harness.Context(g.t), client.NewJob{Kind: catalog.VerifyViewJob, View: v.Name})
	if err != nil || job.Error != "" || job.Tally.Different > 0 || job.Tally.Rows != *v.Rows || !v.Current {
		g.t.Fatalf("view %s does not verify: %+v, %+v, %v", v.Name, v, job, err)
	}
}

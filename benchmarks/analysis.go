package main

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"time"

	"dossier/client"
	"dossier/model"
	"dossier/model/parse"
)

// Tables are in braces, since the peer has other names for them.
var aggregates = []struct{ name, text string }{
	{"Payments by product and month", `SELECT product_code, date_trunc('month', paid_on) AS month, count(*), sum(payment.amount), count(DISTINCT policy_id)
		FROM {payment} payment JOIN {invoice} USING (invoice_id) JOIN {policy} USING (policy_id) GROUP BY ALL`},
	{"Invoices by month", `SELECT date_trunc('month', due_on) AS month, count(*), sum(amount) FROM {invoice} GROUP BY ALL`},
}

var inBraces = regexp.MustCompile(`\{(\w+)\}`)

const queryRuns = 15

func ask(c *client.Client, query client.Query) (took time.Duration, rows int) {
	took = timed(func() {
		check(c.SQL(ctx, query, func([]client.ResultColumn) {}, func([]json.RawMessage) { rows++ }))
	})
	return took, rows
}

// analysis measures SQL beside DuckDB, and then a search.
func (r *run) analysis() {
	l := r.load(r.policies)
	defer l.close()
	l.awaitIdle()
	folder := must(os.MkdirTemp(r.folder, duckDB.name))
	tables := slices.Concat(duckDB.steps(l.book, folder)[:2]...)
	reader := &client.Client{Address: l.Address, Token: must(l.CreateToken(ctx, client.NewToken{Role: model.Reader})).Secret}
	for _, query := range aggregates {
		own, plain := inBraces.ReplaceAllString(query.text, "$1"), inBraces.ReplaceAllString(query.text, "current_$1")
		steps := append([][]string{tables}, slices.Repeat([][]string{{plain}}, queryRuns)...)
		took, want := inPeer(r.python, duckDB, folder, steps, "SELECT count(*) FROM ("+plain+")")
		as := func(c *client.Client) func() time.Duration {
			return func() time.Duration {
				took, rows := ask(c, client.Query{Query: own})
				expect(rows == want, "%s gives %d rows, and DuckDB %d", query.name, rows, want)
				return took
			}
		}
		duck := median(took[1:])
		r.times(query.name+", Dossier over DuckDB", repeat(queryRuns, as(l.Client)), duck, atMost(1.5))
		r.times(query.name+", as a reader, the first time", as(reader)(), duck, target{})
		r.times(query.name+", as a reader, after that", repeat(queryRuns, as(reader)), duck, target{})
	}
	r.afterChanges(l, reader)

	l.apply(must(parse.ReadFiles(exampleModel)))
	l.awaitIdle()
	find := func() { must(l.Find(ctx, "policy", url.Values{"surname": {"mac"}, "limit": {"20"}})) }
	lookup := func() {
		_, _ = l.Get(ctx, "policy", []string{policyNumber(1 + l.random.IntN(l.policies))}, time.Time{})
	}
	typical := func(action func()) time.Duration { return repeat(21, func() time.Duration { return timed(action) }) }
	r.times("A search for 20 policies over one lookup", typical(find), typical(lookup), target{})
}

// afterChanges measures the queries that a change makes slower, and exact division, each beside an admin's plain query.
func (r *run) afterChanges(l *loaded, reader *client.Client) {
	const total = "SELECT sum(amount) FROM invoice"
	took := func(c *client.Client, text string, asOf time.Time) func() time.Duration {
		return func() time.Duration {
			took, _ := ask(c, client.Query{Query: text, AsOf: asOf})
			return took
		}
	}
	var latest time.Time
	before := time.Now()
	changed := repeat(queryRuns, func() time.Duration {
		l.send("invoice", fmt.Sprintf("invoice_id,policy_id,due_on,amount\n%d,1,2026-07-01,1.00\n", 1+l.random.IntN(l.policies)))
		return took(reader, total, latest)()
	})
	plain := repeat(queryRuns, took(l.Client, total, latest))
	r.times("The invoices' total as a reader after one row, over an admin's", changed, plain, target{})
	r.times("That total as of an earlier time, the first time", took(l.Client, total, before)(), plain, target{})
	r.times("That total as of an earlier time, after that", repeat(queryRuns, took(l.Client, total, before)), plain, target{})
	exact, float := "SELECT sum(round(amount / 12, 2)) FROM invoice", "SELECT sum(round(amount::double / 12, 2)) FROM invoice"
	r.times("A twelfth of each invoice, exact over floats",
		repeat(queryRuns, took(l.Client, exact, latest)), repeat(queryRuns, took(l.Client, float, latest)), target{})
}

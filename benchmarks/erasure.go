package main

import (
	"fmt"
	"strings"
	"time"

	"dossier/client"
	"dossier/model"
)

const nightlyParties = `
tables:
  party: {key: [id], mode: replace, columns: {id: bigint, name: {type: text, pii: true}, email: {type: text, pii: true}, score: bigint}}
  policy: {key: [id], columns: {id: bigint, holder: bigint, premium: "decimal(10,2)"}}
documents:
  policy: {table: policy, key: [id], find: {holder: party.name}, nest: {party: {one: party, join: {holder: id}}}}
subjects: {person: {table: party}}
`

// erasure has a whole table of parties come on each of 30 nights, with a change to one in fifty. Each erasure gets a node of its own.
func (r *run) erasure() {
	many := min(1000, r.policies/2)
	one := r.eraseAfterAMonth(1)
	r.times(fmt.Sprintf("Erasing %s people after 30 nightly files, over one", digits(float64(many))), r.eraseAfterAMonth(many), one, atMost(2))
}

func (r *run) eraseAfterAMonth(count int) time.Duration {
	l := &loaded{node: r.newNode([]model.File{{Name: "model.yaml", Text: nightlyParties}})}
	defer l.close()
	rows := func(header string, row func(id int) string) string {
		lines := []string{header}
		for id := range r.policies {
			lines = append(lines, row(id))
		}
		return strings.Join(lines, "\n") + "\n"
	}
	l.send("policy", rows("id,holder,premium", func(id int) string { return fmt.Sprintf("%d,%[1]d,%d.50", id, 200+id%800) }))
	for night := range 30 {
		l.send("party", rows("id,name,email,score", func(id int) string {
			return fmt.Sprintf("%d,Party %x,p%[2]x@example.com,%d", id, id*2654435761, (id+night)/50)
		}))
	}
	l.awaitIdle()
	people := client.People{Reason: "a benchmark"}
	for i := range count {
		people.Keys = append(people.Keys, []string{fmt.Sprint(i * (r.policies / count))})
	}
	took := timed(func() {
		receipt := must(l.AwaitReceipt(ctx, must(l.Erase(ctx, "person", people)).ID))
		expect(receipt.Status == client.ErasureDone, "the receipt is %+v", receipt)
	})
	erased := strings.TrimSpace(string(l.output("sql", "--format", "csv", "select count(*) from history.party where name is null")))
	expect(strings.HasSuffix(erased, fmt.Sprint("\n", 30*count)), "history has %s erased rows", erased)
	return took
}

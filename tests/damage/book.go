// Package damage harms each kind of stored file in turn. Every answer must then be right or an error, and a scrub must mend what can be derived.
package damage

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/node"
	"dossier/tests/harness"
)

// Model has one of each thing that is stored in its own way.
const Model = `
tables:
  policy: {key: [id], columns: {id: bigint, holder: text}}
  pay: {key: [id], bad_rows: quarantine, columns: {id: bigint, policy: bigint, amount: bigint, ref: text}}
views:
  paid: {layer: unified, sql: "select policy, sum(amount)::bigint total from pay group by 1", key: [policy], materialize: true}
documents:
  policy:
    table: policy
    key: [id]
    find: [holder]
    nest:
      pays: {many: pay, join: {id: policy}}
      paid: {one: paid, join: {id: policy}}
`

const policies = 40

// Small makes a few rows fill several pages, files, bundles and a ledger.
func Small(c *node.Config) {
	harness.Quiet(c)
	c.Sizes.PageBytes, c.Sizes.FileBytes, c.Sizes.CompactAfter, c.Sizes.LedgerFiles, c.Sizes.PackBytes = 256, 16<<10, 2, 3, 600
	c.Sizes.TidyDelay = 0
}

// Book is a node with some of everything, and the answers that it gave while it was whole.
type Book struct {
	*harness.Node
	*rand.Rand
	T *testing.T

	// Lasting are the questions whose answers can be derived again. The others ask for old versions.
	Lasting, Historic []string
	right             map[string]string
	first             [2]string
}

// Fill loads the book.
func Fill(t *testing.T, n *harness.Node, seed uint64) *Book {
	b := &Book{Node: n, Rand: rand.New(rand.NewPCG(seed, 0)), T: t, right: map[string]string{}}
	n.UseModel(Model)
	holders := "id,holder\n"
	for id := range policies {
		holders += fmt.Sprintf("%d,holder %x\n", id, b.Uint32())
	}
	b.first = [2]string{"policy.csv", holders}
	ids := []uint64{n.Load(b.first[:]...).ID}
	var before time.Time
	for number := range 20 {
		name, rows := fmt.Sprintf("pay_%d.csv", number), b.payments([]int{2, 30}[number%2])
		switch number {
		case 18:
			name, rows = name+".zip", harness.Zip(name, rows)
		case 19:
			rows += "1,1,no number,\n"
		}
		ids = append(ids, n.Load(name, rows).ID)
		if number == 10 {
			before = time.UnixMilli(int64(n.AwaitIdle().Cluster.Stamp))
		}
	}
	b.Lasting = []string{
		"/v1/exports/policy", "/v1/documents/policy?holder=holder&limit=100", "/v1/deliveries?limit=1000&before=22",
		fmt.Sprintf("/v1/deliveries/%d/bad-rows", ids[len(ids)-1]),
		"select sum(id), sum(amount), sum(hash(ref)) from pay", "select sum(id), sum(amount), sum(hash(ref)) from history.pay", "select sum(total) from paid",
	}
	for id := range policies {
		b.Lasting = append(b.Lasting, fmt.Sprint("/v1/documents/policy/", id))
		b.Historic = append(b.Historic, fmt.Sprintf("/v1/documents/policy/%d?as_of=%s", id, url.QueryEscape(before.Format(time.RFC3339Nano))))
	}
	for _, id := range ids {
		b.Lasting = append(b.Lasting, fmt.Sprintf("/v1/deliveries/%d/files/1", id))
	}
	b.Learn()
	return b
}

func (b *Book) payments(count int) string {
	rows := "id,policy,amount,ref\n"
	for range count {
		rows += fmt.Sprintf("%d,%d,%d,%x\n", b.IntN(200), b.IntN(policies), b.Uint32(), b.Uint64())
	}
	return rows
}

// Learn takes today's answers for the right ones.
func (b *Book) Learn() {
	b.AwaitIdle()
	for _, question := range slices.Concat(b.Lasting, b.Historic) {
		answer, ok := b.ask(question)
		if !ok {
			b.T.Fatalf("%s: %s", question, answer)
		}
		b.right[question] = answer
	}
}

// ask takes a path or a query. A 404 counts as an answer, since a caller would believe it.
func (b *Book) ask(question string) (answer string, answered bool) {
	if strings.HasPrefix(question, "/") {
		r := b.Request("GET", question, "")
		return r.Body, r.StatusCode == http.StatusOK || r.StatusCode == http.StatusNotFound
	}
	err := b.SQL(harness.Context(b.T), client.Query{Query: question}, func([]client.ResultColumn) {}, func(values []json.RawMessage) {
		answer += fmt.Sprintf("%s", values)
	})
	if err != nil {
		return err.Error(), false
	}
	return answer, true
}

// IsNeverWrong asks every question, and counts those that got an error.
func (b *Book) IsNeverWrong() (refused int) {
	b.T.Helper()
	for _, question := range slices.Concat(b.Lasting, b.Historic) {
		if answer, ok := b.ask(question); !ok {
			refused++
		} else if answer != b.right[question] {
			b.T.Fatalf("a wrong answer to %s:\n%s", question, firstDifference(answer, b.right[question]))
		}
	}
	return refused
}

func firstDifference(got, want string) string {
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	from := max(0, at-100)
	return fmt.Sprintf("from byte %d:\n got %.600s\nwant %.600s", from, got[from:], want[from:])
}

// Answers requires the right answer to each of the questions.
func (b *Book) Answers(questions []string) {
	b.T.Helper()
	for _, question := range questions {
		if answer, _ := b.ask(question); answer != b.right[question] {
			b.T.Fatalf("%s:\n%s", question, firstDifference(answer, b.right[question]))
		}
	}
}

// Scrubbed runs a scrub to its end.
func (b *Book) Scrubbed() client.Job {
	b.T.Helper()
	job, err := b.Scrub(harness.Context(b.T), false)
	harness.Check(b.T, err)
	return job
}

// IsMended requires a scrub to leave nothing damaged, and all that can be derived to be as it was.
func (b *Book) IsMended() {
	b.T.Helper()
	if job := b.Scrubbed(); job.Status != client.JobDone {
		b.T.Fatalf("the scrub failed: %s", job.Error)
	}
	b.Answers(b.Lasting)
	b.IsNeverWrong()
	b.Verified("policy")
	if health, err := b.Health(harness.Context(b.T)); err != nil || !health.Healthy {
		b.T.Fatalf("not healthy: %v, %v", health.Attention, err)
	}
}

// KnowsRepeats sends the first file again, which only the ledger remembers.
func (b *Book) KnowsRepeats() {
	b.T.Helper()
	if d := b.Send(b.first[:]...); d.Status != catalog.Duplicate {
		b.T.Fatalf("a repeat is %s", d.Status)
	}
}

// Harm changes a file's content. Nil removes the file.
type Harm struct {
	Name string
	Do   func(dice *rand.Rand, content []byte) []byte
}

// Harms are the ways in which disks and people lose bytes.
var Harms = []Harm{
	{"flipped", func(dice *rand.Rand, content []byte) []byte {
		if len(content) > 0 {
			content[dice.IntN(len(content))] ^= 1 << dice.IntN(8)
		}
		return content
	}},
	{"cut short", func(dice *rand.Rand, content []byte) []byte { return content[:dice.IntN(max(1, len(content)))] }},
	{"removed", func(*rand.Rand, []byte) []byte { return nil }},
}

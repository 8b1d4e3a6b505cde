// Package carriers tests whole nodes that take one book in many layouts.
package carriers

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/query/sql/duck"
	"dossier/tests/harness"
)

func TestMain(m *testing.M) {
	duck.ServeIfChild()
	os.Exit(m.Run())
}

const tables = `
tables:
  policy: {key: [carrier, number], columns: {carrier: text, number: text, status: text, starts_on: date, premium: "decimal(12,2)"}}
  party: {key: [carrier, number, role], columns: {carrier: text, number: text, role: text, surname: {type: text, pii: true}}}
  cover: {key: [carrier, number, code], columns: {carrier: text, number: text, code: text, sum_insured: "decimal(12,2)"}}
views:
  exposure:
    layer: reporting
    materialize: true
    key: [carrier, number]
    sql: select carrier, number, sum(sum_insured) as total from cover group by all
documents:
  policy:
    table: policy
    key: [carrier, number]
    nest:
      parties: {many: party, join: {carrier: carrier, number: number}, columns: [role, surname]}
      covers: {many: cover, join: {carrier: carrier, number: number}, columns: [code, sum_insured]}
      exposure: {one: exposure, join: {carrier: carrier, number: number}, columns: [total]}
`

func modelFor(layouts ...layout) string {
	text := tables + "senders:"
	for _, l := range layouts {
		text += fmt.Sprintf("\n  %s:\n    set: {carrier: %[1]s}%s", l.sender, l.settings)
	}
	return text + "\n"
}

func layoutOf(sender string) layout {
	return layouts[slices.IndexFunc(layouts, func(l layout) bool { return l.sender == sender })]
}

type cents int64

func (c cents) String() string {
	return strings.Repeat("-", int(min(1, max(0, -c)))) + fmt.Sprintf("%d.%02d", max(c, -c)/100, max(c, -c)%100)
}

type cover struct {
	code  string
	limit cents
}

type policy struct {
	number, status, surname string
	starts                  time.Time
	premium                 cents
	covers                  []cover
}

var surnames = []string{"Chen", "O'Neill", "Müller-Groß", `Ng, "Cy"`, "<A & B>", "[x];{y}|@!", "Total"}

// draw gives some of so many policies, in any order.
func draw(dice *rand.Rand, policies, count int) (book []policy) {
	for _, number := range dice.Perm(policies)[:count] {
		p := policy{
			number: fmt.Sprintf("P%03d", number), status: []string{"active", "lapsed"}[dice.IntN(2)], surname: surnames[dice.IntN(len(surnames))],
			starts: time.Date(1990, 1, 1+dice.IntN(15_000), 0, 0, 0, 0, time.UTC), premium: cents(dice.IntN(1e7) - 1e5),
		}
		for _, code := range dice.Perm(4)[:dice.IntN(5)] {
			p.covers = append(p.covers, cover{[]string{"FIRE", "FLOOD", "GLASS", "THEFT"}[code], cents(dice.IntN(1e9))})
		}
		book = append(book, p)
	}
	return book
}

// documents is what a carrier's nights must give, each policy being as it last came.
func documents(carrier string, nights [][]policy) (lines string) {
	latest := map[string]policy{}
	for _, p := range slices.Concat(nights...) {
		latest[p.number] = p
	}
	for _, number := range slices.Sorted(maps.Keys(latest)) {
		p, exposure, total := latest[number], "null", cents(0)
		var covers []string
		for _, c := range slices.SortedFunc(slices.Values(p.covers), func(a, b cover) int { return strings.Compare(a.code, b.code) }) {
			covers, total = append(covers, fmt.Sprintf(`{"code":%q,"sum_insured":%s}`, c.code, c.limit)), total+c.limit
			exposure = fmt.Sprintf(`{"total":%s}`, total)
		}
		lines += fmt.Sprintf(`{"carrier":%q,"number":%q,"status":%q,"starts_on":"%s","premium":%s,"parties":[{"role":"holder","surname":%s}],`+
			`"covers":[%s],"exposure":%s}`+"\n",
			carrier, number, p.status, p.starts.Format(time.DateOnly), p.premium, strconv.Quote(p.surname), strings.Join(covers, ","), exposure)
	}
	return lines
}

// office is a node with some carriers.
type office struct {
	*harness.Node
	t *testing.T
}

func (o office) send(sender string, namesAndContents ...string) client.Delivery {
	o.t.Helper()
	d, err := o.Deliver(harness.Context(o.t), harness.Uploads(namesAndContents...), client.DeliverOptions{Sender: sender})
	harness.Check(o.t, err)
	return o.Settled(d.ID)
}

func (o office) load(sender string, namesAndContents ...string) {
	o.t.Helper()
	if d := o.send(sender, namesAndContents...); d.Status != catalog.Served {
		o.t.Fatalf("a delivery of %s is %s: %+v", sender, d.Status, d.Error)
	}
}

func (o office) has(carrier string, nights ...[]policy) {
	o.t.Helper()
	all, _ := o.Exported("policy")
	var own string
	for line := range strings.Lines(all) {
		if strings.HasPrefix(line, fmt.Sprintf(`{"carrier":%q`, carrier)) {
			own += line
		}
	}
	if want := documents(carrier, nights); own != want {
		o.t.Fatalf("%s has\n%s\nand should have\n%s", carrier, own, want)
	}
}

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"dossier/catalog"
	"dossier/client"
	"dossier/model"
)

// Three days are timed on a new book, three after many small deliveries, and one from a cold start.
const daysWritten = 7

// book returns the folder of a generated book, which it has read, so that every program finds it in the page cache.
func (r *run) book(policies int) string {
	folder := filepath.Join(r.folder, fmt.Sprint("book-", policies))
	if _, err := os.Stat(folder); err != nil {
		output(command("go", "run", "./examples/generate", "-policies", fmt.Sprint(policies), "-years", "5", "-days", fmt.Sprint(daysWritten), folder))
		unix.Sync()
	}
	eachFile(folder, func(file *os.File) { must(io.Copy(io.Discard, file)) })
	return folder
}

// loaded is a node that has a book.
type loaded struct {
	*node
	book           string
	policies       int
	first          time.Duration
	days, requests int
	random         *rand.Rand
}

func (r *run) load(policies int, flags ...string) *loaded {
	return r.loadUnder(documentsOnly(), policies, flags...)
}

func (r *run) loadUnder(files []model.File, policies int, flags ...string) *loaded {
	return r.loadInto(r.newNode(files, flags...), policies)
}

func (r *run) loadInto(n *node, policies int) *loaded {
	l := &loaded{node: n, book: r.book(policies), policies: policies, random: rand.New(rand.NewPCG(1, 0))}
	l.first = l.command("load", l.book)
	built := must(l.Health(ctx)).Documents
	expect(len(built) >= 2 && built[0].Built && built[1].Built, "the documents are not built")
	return l
}

func repeat(times int, measure func() time.Duration) time.Duration {
	var all []time.Duration
	for range times {
		all = append(all, measure())
	}
	return median(all)
}

func (l *loaded) day() time.Duration {
	l.days++
	return l.command("load", dayFolder(l.book, l.days))
}

func dayFolder(book string, day int) string { return fmt.Sprint(book, "-day-", day) }

func (l *loaded) send(table, rows string) {
	l.requests++
	d := must(l.Deliver(ctx, []client.Upload{client.Bytes(fmt.Sprintf("%s-%d.csv", table, l.requests), []byte(rows))}, client.DeliverOptions{}))
	d = must(l.AwaitDelivery(ctx, d.ID))
	expect(d.Status == catalog.Served, "delivery %d is %s", d.ID, d.Status)
}

func policyNumber(id int) string { return fmt.Sprintf("P-%08d", id) }

// row is the time from sending one row until a lookup has shown it.
func (l *loaded) row() time.Duration {
	id, wording := 1+l.random.IntN(l.policies), fmt.Sprint("mark ", l.requests)
	var document []byte
	var err error
	took := timed(func() {
		l.send("endorsement", fmt.Sprintf("endorsement_id,policy_id,effective_on,wording\n%d,%d,2026-07-01,%s\n", int(1e12)+l.requests, id, wording))
		document, err = l.Get(ctx, "policy", []string{policyNumber(id)}, time.Time{})
	})
	if problem, ok := errors.AsType[*client.Problem](err); ok && problem.Status == http.StatusNotFound { // a day has deleted it
		return l.row()
	}
	expect(bytes.Contains(document, []byte(wording)), "the row is not served: %v", err)
	return took
}

func (l *loaded) dayAndRow() (day, row time.Duration) { return repeat(3, l.day), repeat(21, l.row) }

// smallDelivery changes a few rows of a table that the days change too.
func (l *loaded) smallDelivery() {
	tables := [][3]string{
		{"contact", "party_id,channel,value,marketing_consent", "%d,email,changed%d@example.org,true"},
		{"payment", "invoice_id,paid_on,amount,method,card_number", "%d,2026-07-01,%d.00,transfer,"},
		{"policy_event", "policy_id,happened_at,kind,detail", "%d,2026-07-01T10:00:00Z,called,%d"},
		{"endorsement", "endorsement_id,policy_id,effective_on,wording", "9%[2]d%[1]d,%[1]d,2026-07-01,Changed"},
	}
	table := tables[l.requests%len(tables)]
	rows := table[1]
	for range 3 {
		rows += "\n" + fmt.Sprintf(table[2], 1+l.random.IntN(l.policies), l.requests)
	}
	l.send(table[0], rows)
}

func (r *run) changes() {
	l := r.load(r.policies)
	defer l.close()
	day, row := l.dayAndRow()
	r.times("The first load over a day's changes", l.first, day, atLeast(15))
	r.times("The first load over one row, from upload to lookup", l.first, row, atLeast(100))
	r.bars = append(r.bars, bar{label: "Dossier, a day's changes", took: day}, bar{label: "Dossier, one row", took: row})

	for range 1000 {
		l.smallDelivery()
	}
	laterDay, laterRow := l.dayAndRow()
	r.times("A day after 1,000 small deliveries, over before", laterDay, day, atMost(2))
	r.times("One row after 1,000 small deliveries, over before", laterRow, row, atMost(2))

	shared := make(chan time.Duration, 1)
	go func() {
		shared <- timed(func() { l.send("coverage_type", renamedCovers) })
	}()
	// In a tiny book it is done before it can be seen.
	await("the slow job runs", func() bool { return len(shared) > 0 || l.inSlowLane() })
	overtaking := repeat(9, l.row)
	r.times("One row while a shared row rebuilds most documents, over before", overtaking, row, target{})
	r.times("That shared row over the first load", <-shared, l.first, target{})
}

const renamedCovers = "coverage_code,name,compulsory\nTPL,a,y\nOWN,b,n\nGLS,c,n\nBLD,d,y\nCON,e,n\nEMG,f,n\n"

func (l *loaded) inSlowLane() bool {
	return slices.ContainsFunc(must(l.Jobs(ctx, 20)), func(job client.Job) bool { return strings.HasSuffix(job.Subject, "slow lane") })
}

// cold is the first row, day and lookup after a start.
func (l *loaded) cold() (row, day, lookup time.Duration) {
	l.awaitIdle()
	l.restartCold()
	lookup = timed(func() { must(l.Get(ctx, "policy", []string{policyNumber(l.policies / 2)}, time.Time{})) })
	row = l.row()
	l.restartCold()
	return row, l.day(), lookup
}

func (r *run) growth() {
	type figures struct{ first, day, row time.Duration }
	measure := func(policies int) (f figures) {
		l, of := r.load(policies), fmt.Sprintf(", %s policies", humanize.Comma(int64(policies)))
		defer l.close()
		f.first = l.first
		f.day, f.row = l.dayAndRow()
		r.sizes("Peak memory over 4 GiB"+of, l.peakMemory(), 4<<30, atMost(1))
		warmLookup := repeat(9, func() time.Duration {
			return timed(func() { must(l.Get(ctx, "policy", []string{policyNumber(policies / 2)}, time.Time{})) })
		})
		row, day, lookup := l.cold()
		r.times("A day, cold over warm"+of, day, f.day, target{})
		r.times("One row, cold over warm"+of, row, f.row, target{})
		r.times("A lookup, cold over warm"+of, lookup, warmLookup, target{})
		if policies > r.policies {
			l.stop()
			for _, part := range []string{"lake/raw", "lake/history", "lake/current", "store"} {
				r.sizes("Disk for "+part+" over the CSV files"+of, bytesIn(filepath.Join(l.data, part)), bytesIn(l.book), target{})
			}
			l.start()
		}
		return f
	}
	small, large := measure(r.policies), measure(10*r.policies)
	r.times("The first load, at ten times the size over before", large.first, small.first, atMost(12))
	r.times("A day, at ten times the size over before", large.day, small.day, atMost(2.5))
	r.times("One row, at ten times the size over before", large.row, small.row, atMost(1.5))
	r.bars = append(r.bars, bar{label: "Ten times the book: first load", took: large.first}, bar{label: "Ten times the book: a day's changes", took: large.day},
		bar{label: "Ten times the book: one row", took: large.row})
}

func (r *run) memory() {
	l := r.load(10*r.policies, "--memory", fmt.Sprint(catalog.LeastMemory))
	defer l.close()
	l.dayAndRow()
	l.command("verify")
	r.sizes("Peak memory over the least budget, at ten times the size", l.peakMemory(), catalog.LeastMemory, atMost(1))
}

package main

import (
	"log/slog"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsuna/gohbase"
	"github.com/tsuna/gohbase/hrpc"

	"dossier/catalog"
	"dossier/storage/backend"
	"dossier/storage/store"
	"dossier/storage/store/hbase"
	"dossier/tests/hadoop"
)

const prefix = "bench"

func (r *run) hadoop() {
	servers := must(hadoop.Open(hadoop.Options{Optimised: true}))
	defer servers.Close()
	l := r.load(r.policies, "--lake", servers.Lake(prefix), "--store", servers.Store(prefix))
	defer l.close()
	_, tenKB := l.documents()
	quorum := must(url.Parse(servers.Store(prefix))).Host

	// With its default, gohbase holds every get back for 20 ms.
	bare := gohbase.NewClient(quorum, gohbase.FlushInterval(0))
	defer bare.Close()
	gets := func() float64 {
		deadline := time.Now().Add(roundDuration)
		return concurrently(connections, func(n int) bool {
			found := must(bare.Get(must(hrpc.NewGetStr(ctx, prefix+".policy", tenKB[n%len(tenKB)].key))))
			expect(len(found.Cells) > 0, "a document is missing")
			return time.Now().Before(deadline)
		})
	}
	r.hbaseLookups(gets, r.rateOf(l.Address, l.Token, tenKB))

	rebuilt := make(chan time.Duration)
	go func() { rebuilt <- l.command("rebuild", "policy") }()
	var worst time.Duration
	for building := true; building; {
		_, p99 := r.wrk(l.Address, l.Token, tenKB, roundDuration)
		select {
		case <-rebuilt:
			building = false
		default:
		}
		worst = max(worst, p99)
	}
	r.times("The worst p99 of lookups on HBase during a rebuild, over a second", worst, time.Second, atMost(0.25))

	r.writes(servers.Store(prefix), quorum, must(l.Get(ctx, "policy", []string{tenKB[0].key}, time.Time{})))
	day, row := l.dayAndRow()
	r.times("On HDFS and HBase, the first load over a day's changes", l.first, day, target{})
	r.times("On HDFS and HBase, the first load over one row", l.first, row, target{})
}

// hbaseLookups also loads the book into a second HBase, with Kerberos and privacy, so that all three rates are taken in turn.
func (r *run) hbaseLookups(gets, lookups func() float64) {
	secured := must(hadoop.Open(hadoop.Options{Optimised: true, Host: "localhost", Kerberos: true, Protection: "privacy"}))
	defer secured.Close()
	site := secured.HBase()
	l := r.load(r.policies, "--store", secured.Store(hadoop.Namespace+":"+prefix),
		"--hbase-conf", site.Conf, "--keytab", site.Login.Keytab, "--krb5-conf", site.Login.Krb5Conf)
	defer l.close()
	_, tenKB := l.documents()
	measures := []func() float64{gets, lookups, r.rateOf(l.Address, l.Token, tenKB)}
	inTurn(measures...) // Java compiles what is hot meanwhile
	rates := inTurn(measures...)
	r.rates("Lookups on HBase over bare gohbase gets", rates[1], rates[0], atLeast(0.9))
	r.rates("Lookups on HBase with privacy, over those without Kerberos", rates[2], rates[1], atLeast(0.7))
}

// concurrently makes numbered calls until each caller is told to stop, and gives their rate.
func concurrently(callers int, call func(n int) (more bool)) float64 {
	var made atomic.Int64
	var group sync.WaitGroup
	took := timed(func() {
		for range callers {
			group.Go(func() {
				for more := true; more; {
					more = call(int(made.Add(1)))
				}
			})
		}
		group.Wait()
	})
	return float64(made.Load()) / took.Seconds()
}

// writes compares writing batches through the store, as two assemble tasks would, with bare puts.
func (r *run) writes(location, quorum string, body []byte) {
	const collection, documents = "writes", 10_000
	own := must(backend.OpenStore(location, 0, hbase.Site{}, slog.Default()))
	defer own.Close()
	check(own.Prepare(ctx, collection))
	bare := gohbase.NewClient(quorum)
	defer bare.Close()
	var serial atomic.Int64
	key := func() string { return policyNumber(int(serial.Add(1))) }
	puts := func() float64 {
		return concurrently(256, func(n int) bool {
			must(bare.Put(must(hrpc.NewPutStr(ctx, prefix+"."+collection, key(), map[string]map[string][]byte{"d": {"json": body}}))))
			return n < documents
		})
	}
	batch := int(catalog.DefaultSizes().RangeBytes) / len(body)
	batches := func() float64 {
		return float64(batch) * concurrently(2, func(n int) bool {
			var records []store.Record
			for range batch {
				records = append(records, store.NewRecord(key(), 1, store.Live, 1, body))
			}
			check(own.Put(ctx, collection, records))
			return (n+1)*batch < documents
		})
	}
	rates := inTurn(puts, batches)
	r.rates("Writing documents of 10 KB to HBase over bare concurrent puts", rates[1], rates[0], atLeast(0.8))
}

package main

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"dossier/model"
)

// replicas measures what a webhook costs ingest, while it is down and while it is up.
func (r *run) replicas() {
	const deliveries = 1000
	var down atomic.Bool
	var calls atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			calls.Add(1)
		}
	}))
	defer receiver.Close()
	l := r.load(r.policies)
	defer l.close()
	l.awaitIdle()
	rows := func() time.Duration { return repeat(deliveries, l.row) }
	rows() // the first are quicker, with little to compact
	without := rows()
	declare := func(copies string) {
		text := "replicas: {crm: {document: policy, copy: " + copies + ", webhook: {url: " + receiver.URL + "}}}"
		l.apply(append(documentsOnly(), model.File{Name: "replicas.yaml", Text: text}))
	}
	caughtUp := func(want int64) time.Duration {
		return timed(func() { await("the replica has all", func() bool { return calls.Load() >= want }) })
	}
	declare("false")
	down.Store(true)
	var whileDown time.Duration
	outage := timed(func() { whileDown = rows() })
	r.times("One row while a replica is down, over without one", whileDown, without, atMost(1.2))
	down.Store(false)
	must(l.SteerReplica(ctx, "crm", "", "resume"))
	r.times("Catching up on 1,000 deliveries, over making them", caughtUp(deliveries), outage, target{})
	r.times("One row while a replica follows, over without one", rows(), without, atMost(1.2))
	caughtUp(2 * deliveries)
	declare("true")
	var whileCopying time.Duration
	copying := timed(func() { whileCopying = repeat(51, l.row); caughtUp(int64(2*deliveries + r.policies)) })
	r.times("One row while a replica gets its first copy, over without one", whileCopying, without, target{})
	r.times("That copy over the first load", copying, l.first, target{})
}

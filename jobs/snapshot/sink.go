package snapshot

import (
	"slices"
	"sync"
	"sync/atomic"

	"dossier/catalog"
	"dossier/query/search"
	"dossier/storage/store"
	"dossier/storage/table"
)

const (
	leastSinkBytes = 1 << 20
	sinkRecords    = 8192
)

// sink takes finished documents in batches: to the store, or for a verify job or a trial, to be compared with it.
type sink struct {
	job   Job
	work  *table.Workspace
	tally catalog.Tally
	// One batch is filled while the one before is written.
	filling *batch
	written chan catalog.Tally
}

type batch struct {
	records []store.Record
	bodies  []byte
	bytes   int
}

var batches = sync.Pool{New: func() any { return &batch{} }}

// add counts a document and copies it into the batch. One whose key is too long to be looked up is only counted.
func (s *sink) add(key string, state store.State, body []byte) {
	reachable := len(key) <= s.job.Limits.KeyBytes
	switch {
	case state == store.Removed:
		s.tally.Removed++
	case state == store.Live && reachable:
		s.tally.Documents++
	default:
		s.tally.Unservable++
	}
	if !reachable {
		return
	}
	if s.filling == nil {
		s.filling = batches.Get().(*batch)
	}
	b := s.filling
	start, full := len(b.bodies), max(leastSinkBytes, int(s.work.Sizes.RangeBytes))
	if start+len(body) > cap(b.bodies) {
		// Earlier records keep the buffer that they point into, so nothing is copied.
		b.bodies = make([]byte, 0, max(len(body), min(full+full/8, 8*cap(b.bodies))))
		start = 0
	}
	b.bodies = append(b.bodies, body...)
	b.bytes += len(body)
	record := store.NewRecord(key, s.job.Build.Stamp, state, s.job.Model, slices.Clip(b.bodies[start:]))
	record.Format = catalog.DocumentFormat.Under(s.work.StateVersion)
	b.records = append(b.records, record)
	if b.bytes >= full || len(b.records) >= sinkRecords {
		s.flush()
	}
}

func (s *sink) close() catalog.Tally {
	s.flush()
	s.await()
	return s.tally
}

func (s *sink) await() {
	if s.written != nil {
		s.tally = s.tally.Plus(<-s.written)
		s.written = nil
	}
}

func (s *sink) flush() {
	b := s.filling
	s.filling = nil
	s.await()
	// After a failure, cursors end early and documents lack rows, so the batch must not be written.
	if b == nil || s.work.Failed(nil) {
		return
	}
	written := make(chan catalog.Tally, 1)
	s.written = written
	go func() {
		var tally catalog.Tally
		s.work.Run(func() {
			if s.job.WritesDocuments() {
				s.work.Failed(s.job.write(s.work.Context(), b.records))
			} else {
				tally = s.compare(b.records)
			}
		})
		// A store may still hold on to the bodies of a write that it gave up.
		if !s.work.Failed(nil) {
			*b = batch{records: b.records[:0], bodies: b.bodies[:0]}
			batches.Put(b)
		}
		written <- tally
	}()
}

// compare reads as of the job's stamp: every earlier job has finished, and later ones write above it.
func (s *sink) compare(fresh []store.Record) (tally catalog.Tally) {
	differs, descriptions := make([]atomic.Bool, len(fresh)), make([]string, len(fresh))
	var described atomic.Int64
	err := s.job.readEach(s.work.Context(), fresh, s.job.Build.Stamp, func(i int, served store.Record) {
		differs[i].Store(!isServed(fresh[i], served))
		if s.job.Served != nil && differs[i].Load() && described.Add(1) <= catalog.MostExamples {
			descriptions[i] = s.job.describe(served, fresh[i])
		}
	})
	if err == nil && s.job.Served == nil {
		err = s.findUnlisted(fresh, differs)
	}
	if s.isUnreadable(err) {
		return catalog.Tally{Different: 1}
	}
	for i := range differs {
		switch {
		case !differs[i].Load():
		case s.job.Served == nil:
			tally = tally.Plus(catalog.Tally{Different: 1, Examples: []string{fresh[i].Key}})
		case descriptions[i] != "":
			tally = tally.Plus(catalog.Tally{Different: 1, Examples: descriptions[i : i+1]})
		default:
			tally.Different++
		}
	}
	return tally
}

// findUnlisted also counts a document as different if a search would miss it.
func (s *sink) findUnlisted(fresh []store.Record, differs []atomic.Bool) error {
	var entries []string
	var documents []int
	for i, record := range fresh {
		for _, entry := range s.job.entries(record) {
			entries, documents = append(entries, entry), append(documents, i)
		}
	}
	return store.GetEach(s.work.Context(), s.job.Store, search.Terms(s.job.Document.Name), entries, s.job.Build.Stamp, func(i int, entry store.Record) {
		if entry.State != store.Live {
			differs[documents[i]].Store(true)
		}
	})
}

// isUnreadable fails a verify job at an error. To a trial it is a difference, since writing again may be just what the rebuild is for.
func (s *sink) isUnreadable(err error) bool {
	return err != nil && (s.job.Build.Trial || s.work.Failed(err))
}

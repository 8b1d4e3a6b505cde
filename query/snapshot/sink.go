package snapshot

import (
	"bytes"
	"errors"

	"golang.org/x/sync/errgroup"

	"dossier/catalog"
	"dossier/storage/store"
	"dossier/storage/table"
)

const (
	sinkBytes   = 8 << 20
	sinkRecords = 4096
	getsAtOnce  = 16
)

// sink takes finished documents in batches: to the store, or for a verify job, to be compared with it.
type sink struct {
	job   Job
	work  *table.Workspace
	batch []store.Record
	bytes int
	tally catalog.Tally
}

// add copies the body.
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
	s.batch = append(s.batch, store.NewRecord(key, s.job.Build.Stamp, state, s.job.Model, bytes.Clone(body)))
	if s.bytes += len(body); s.bytes >= sinkBytes || len(s.batch) >= sinkRecords {
		s.flush()
	}
}

func (s *sink) close() catalog.Tally {
	s.flush()
	return s.tally
}

func (s *sink) flush() {
	batch := s.batch
	s.batch, s.bytes = nil, 0
	switch {
	case len(batch) == 0 || s.work.Failed(nil): // after a failure, cursors end early and documents lack rows
	case s.job.Kind == catalog.VerifyJob:
		s.work.Failed(s.compare(batch))
	default:
		s.work.Failed(s.job.Store.Put(s.work.Context(), s.job.Document.Name, batch))
	}
}

// compare reads as of the job's stamp: every earlier job has finished, and later ones write above it.
func (s *sink) compare(fresh []store.Record) error {
	differs := make([]bool, len(fresh))
	gets, ctx := errgroup.WithContext(s.work.Context())
	gets.SetLimit(getsAtOnce)
	for i, want := range fresh {
		gets.Go(func() error {
			served, err := s.job.Store.Get(ctx, s.job.Document.Name, want.Key, want.Stamp)
			if errors.Is(err, store.ErrNotFound) {
				served.State, err = store.Removed, nil
			}
			differs[i] = served.State != want.State || !bytes.Equal(served.Body, want.Body)
			return err
		})
	}
	err := gets.Wait()
	for i, different := range differs {
		if different {
			s.tally = s.tally.Plus(catalog.Tally{Different: 1, Examples: []string{fresh[i].Key}})
		}
	}
	return err
}

// Package source is what the readers of databases and streams share. A reader
// only makes deliveries, and its position commits in the same entry as each.
package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"dossier/catalog"
	"dossier/ingest/convert"
	"dossier/model"
	"dossier/storage/secret"
	"dossier/storage/table"
)

// Port is a shift's way to its cluster.
type Port interface {
	// Begin gives a workspace whose files are spared until it is released.
	Begin(ctx context.Context) (work *table.Workspace, release func())
	// Commit makes the parts, if there are any, one delivery. After an error the shift must end, since that may yet happen.
	Commit(ctx context.Context, parts []catalog.Part, progress []catalog.Progress) error
	// Await returns once no more than so many of the deliveries to each of its tables wait to be applied.
	Await(ctx context.Context, waiting int) error
	// Stored is what the cluster has under a table's ID now.
	Stored(table int) *catalog.Table
}

// Reader reads a shift's tables: once if they are pulled, or else until it fails. What it has added is landed unless it fails.
type Reader func(ctx context.Context, s *Assignment) error

// Assignment is one turn at some tables of a source. It is for one goroutine.
type Assignment struct {
	Port
	secret.Reader
	Source  *model.Source
	Tables  []*Table
	Convert convert.Job
	Sizes   catalog.Sizes

	work     *table.Workspace
	release  func()
	saving   errgroup.Group
	held     int64
	landedAt time.Time
}

// Table is one of a shift's.
type Table struct {
	*model.Table
	// Connector is how it stood when the shift began.
	Connector *catalog.Connector

	progress *catalog.Progress
	parts    []*catalog.Part
	frames   []byte
	whole    bool
}

// Position reads the position that the shift began at, and reports whether there is one.
func (t *Table) Position(into any) bool { return json.Unmarshal(t.Connector.Position, into) == nil }

// Report notes how the table stands, for the next landing. A nil position leaves that as it is.
func (t *Table) Report(position any, standing catalog.ConnectorStatus) *catalog.Progress {
	if t.progress == nil {
		t.progress = &catalog.Progress{Connector: model.ConnectorOf(t.ID)}
	}
	t.progress.ConnectorStatus = standing
	if position != nil {
		t.progress.Position, _ = json.Marshal(position)
	}
	return t.progress
}

// Discard forgets what has been added to the table since the last landing.
func (t *Table) Discard() { t.parts, t.frames, t.whole = nil, nil, false }

// SetWhole says that what the table gets until the next landing is all of it.
func (t *Table) SetWhole() { t.whole = true }

// Work is the workspace of the next landing.
func (s *Assignment) Work(ctx context.Context) *table.Workspace {
	if s.work == nil {
		s.work, s.release = s.Begin(ctx)
		s.saving.SetLimit(keptAtOnce)
	}
	return s.work
}

const (
	keptAtOnce = 4
	// A stream waits, and so makes larger deliveries, while this many of its last are not yet applied.
	mostWaiting = 4
	// Pace is the least time between a stream's small deliveries.
	Pace = 250 * time.Millisecond
	// ReportEvery is how often a quiet stream says that it is current.
	ReportEvery = time.Minute
)

// DueAt is when a stream should land what it has.
func (s *Assignment) DueAt() time.Time {
	if s.Full() {
		return s.landedAt
	}
	return s.landedAt.Add(Pace)
}

// Land commits all that has been added and reported.
func (s *Assignment) Land(ctx context.Context) error {
	defer s.Close()
	s.Spill(ctx)
	_ = s.saving.Wait()
	if s.work != nil && s.work.Err() != nil {
		return fmt.Errorf("store a file in the lake: %w", s.work.Err())
	}
	var parts []catalog.Part
	var progress []catalog.Progress
	for _, t := range s.Tables {
		for _, part := range t.parts {
			part.Whole = t.whole
			parts = append(parts, *part)
		}
		t.Discard()
		if t.progress != nil {
			t.progress.Error = s.CleanError(t.progress.Error)
			progress, t.progress = append(progress, *t.progress), nil
		}
	}
	if parts == nil && progress == nil {
		return nil
	} else if parts != nil {
		if err := s.Await(ctx, mostWaiting); err != nil {
			return err
		}
		s.landedAt = time.Now()
	}
	return s.Commit(ctx, parts, progress)
}

// Close gives up what has not been landed.
func (s *Assignment) Close() {
	if s.work != nil {
		s.work.Failed(errors.New("the landing is over"))
		_ = s.saving.Wait() // a failure is the workspace's
		s.release()
		s.work = nil
	}
}

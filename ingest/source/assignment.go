// Package source is what the readers of databases and streams share. Each kind of source has a package below it.
//
// A [Reader] gets an [Assignment]. It adds rows with [Assignment.Pull] or [Assignment.NewFiles], or events with
// [Assignment.AddEvent], says how far it has come with [Table.Report], and calls [Assignment.Land].
//
// Invariants:
//
//  1. A reader only makes deliveries. It writes no table, and what it lands is decoded later, by convert.
//  2. A position commits in the same entry as the data before it, once those files are durable.
//  3. After a failed commit the assignment ends, and the next starts from the position in the state.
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
	"dossier/storage/sparkconnect"
	"dossier/storage/table"
)

// Port is what an assignment needs of its cluster.
type Port interface {
	// Begin gives a workspace whose files the sweeper spares until it is released.
	Begin(ctx context.Context) (work *table.Workspace, release func())
	// Commit makes the parts, if there are any, one delivery.
	// After an error the assignment must end, since the commit may still take effect.
	Commit(ctx context.Context, parts []catalog.Part, progress []catalog.Progress) error
	// Await returns once each of the assignment's tables has at most that many deliveries waiting to be applied.
	Await(ctx context.Context, waiting int) error
	// Stored is what the cluster has under a table's ID now.
	Stored(table int) *catalog.Table
}

// Reader reads an assignment's tables: once if they are pulled, or else until it fails. What it has added is landed unless it fails.
type Reader func(ctx context.Context, a *Assignment) error

// Assignment is one turn at some tables of a source. It is for one goroutine.
type Assignment struct {
	Port
	secret.Reader
	Source  *model.Source
	Tables  []*Table
	Convert convert.Job
	Sizes   catalog.Sizes
	// Fence names a work folder, which the sweeper then spares for as long as the assignment lasts.
	Fence uint64
	// Spark is nil if the node has none.
	Spark *sparkconnect.Server

	work     *table.Workspace
	release  func()
	saving   errgroup.Group
	held     int64
	landedAt time.Time
}

// Table is one table of an assignment, with what has been added to it since the last landing.
type Table struct {
	*model.Table
	// Connector is the table's record in the state when the assignment began.
	Connector *catalog.Connector

	progress *catalog.Progress
	parts    []*catalog.Part
	frames   []byte
	whole    bool
}

// Position reads the position that the assignment began at, and reports whether there is one.
func (t *Table) Position(into any) bool { return json.Unmarshal(t.Connector.Position, into) == nil }

// Report sets the position and status that the next landing commits. With a nil position, the last one stays.
func (t *Table) Report(position any, status catalog.ConnectorStatus) *catalog.Progress {
	if t.progress == nil {
		t.progress = &catalog.Progress{Connector: model.ConnectorOf(t.ID)}
	}
	t.progress.ConnectorStatus = status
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
func (a *Assignment) Work(ctx context.Context) *table.Workspace {
	if a.work == nil {
		a.work, a.release = a.Begin(ctx)
		a.saving.SetLimit(savesAtOnce)
	}
	return a.work
}

const (
	savesAtOnce = 4
	// A stream waits, and so makes larger deliveries, while this many of its last are not yet applied.
	maxWaiting = 4
	// Pace is the least time between a stream's small deliveries.
	Pace = 250 * time.Millisecond
	// ReportEvery is how often a quiet stream says that it is current.
	ReportEvery = time.Minute
)

// DueAt is when a stream should land what it has.
func (a *Assignment) DueAt() time.Time {
	if a.Full() {
		return a.landedAt
	}
	return a.landedAt.Add(Pace)
}

// SetCompared says among how many rows the table's Gone rows were found.
func (t *Table) SetCompared(rows int64) {
	for _, part := range t.parts {
		part.Compared = rows
	}
}

// Land commits all that has been added and reported.
func (a *Assignment) Land(ctx context.Context) error {
	defer a.Close()
	a.Spill(ctx)
	_ = a.saving.Wait()
	if a.work != nil && a.work.Err() != nil {
		return fmt.Errorf("store a file in the lake: %w", a.work.Err())
	}
	var parts []catalog.Part
	var progress []catalog.Progress
	for _, t := range a.Tables {
		for _, part := range t.parts {
			part.Whole = t.whole
			parts = append(parts, *part)
		}
		t.Discard()
		if t.progress != nil {
			t.progress.Error = a.CleanError(t.progress.Error)
			progress = append(progress, *t.progress)
			t.progress = nil
		}
	}
	if parts == nil && progress == nil {
		return nil
	}
	if parts != nil {
		if err := a.Await(ctx, maxWaiting); err != nil {
			return err
		}
		a.landedAt = time.Now()
	}
	return a.Commit(ctx, parts, progress)
}

// Close gives up what has not been landed.
func (a *Assignment) Close() {
	if a.work != nil {
		a.work.Failed(errors.New("the landing is over"))
		_ = a.saving.Wait() // a failure is the workspace's
		a.release()
		a.work = nil
	}
}

// Package intake takes a spooled upload to the point where it may be acknowledged, and says what became of it. Every way in goes through it.
package intake

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"dossier/catalog"
	"dossier/coordinator"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/delivery"
	"dossier/coordinator/state"
	"dossier/ingest"
	"dossier/node/health"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

const (
	// An election, and then some.
	landingTimeout = 15 * time.Second
	// A write to HDFS may have to get past a dead DataNode.
	keepingTimeout = time.Minute
)

// Intake lands a node's uploads.
type Intake struct {
	Coordinator *coordinator.Coordinator
	Files       *table.Files
	Health      *health.Monitor
	Limits      catalog.Limits

	mu        sync.Mutex
	underWay  map[any]uint64 // fences
	journaled atomic.Bool
}

// OldestUpload is a fence that no upload of this node's, under way or to come, is below.
func (in *Intake) OldestUpload() uint64 {
	in.mu.Lock()
	defer in.mu.Unlock()
	oldest := in.Coordinator.State().Cluster.Fence
	for _, fence := range in.underWay {
		oldest = min(oldest, fence)
	}
	return oldest
}

func (in *Intake) begin(upload any) (fence uint64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.underWay == nil {
		in.underWay = map[any]uint64{}
	}
	in.underWay[upload] = in.Coordinator.State().Cluster.Fence
	return in.underWay[upload]
}

func (in *Intake) end(upload any) {
	in.mu.Lock()
	defer in.mu.Unlock()
	delete(in.underWay, upload)
}

// NewUpload starts a delivery's files, by a sender or by none.
func (in *Intake) NewUpload(sender string) *ingest.Upload {
	return &ingest.Upload{Spool: in.Health.Spool, FileBytes: in.Limits.FileBytes, Model: in.Coordinator.State().Model(), Sender: sender}
}

// store puts the files in the lake, and keeps them from the sweeper while they are committed.
func (in *Intake) store(ctx context.Context, upload *ingest.Upload, commit func([]catalog.Part) error) error {
	defer in.end(upload)
	parts, err := upload.Land(ctx, in.Files.Lake, in.begin(upload))
	if err != nil {
		in.Health.DoubtLake()
		return err
	}
	for _, part := range parts {
		in.Files.Trust(ctx, part.Raw)
	}
	return commit(parts)
}

// Land returns the delivery's ID once its bytes are in the lake and its entry is in the log and the journal. The command has all but its files and sender.
func (in *Intake) Land(ctx context.Context, upload *ingest.Upload, command plan.Land) (id uint64, err error) {
	err = in.store(ctx, upload, func(parts []catalog.Part) error {
		command.Parts, command.Sender = parts, upload.Sender
		id, err = in.land(ctx, command)
		return err
	})
	return id, err
}

func (in *Intake) land(ctx context.Context, command plan.Land) (uint64, error) {
	command.Node = in.Coordinator.Node
	return in.doWithLookup(ctx, plan.Command{Land: &command}, &command.FingerprintLookup, func(ledger.Reader) (*catalog.Delivery, error) { return delivery.New(&command), nil })
}

// doWithLookup fills in what the archive knows of a delivery's marks, and carries out the command.
func (in *Intake) doWithLookup(ctx context.Context, command plan.Command, recall *plan.FingerprintLookup, subject func(ledger.Reader) (*catalog.Delivery, error)) (id uint64, err error) {
	err = in.ReadLedger(ctx, func(s *state.State, archive ledger.Reader) error {
		d, err := subject(archive)
		if err != nil {
			return err
		}
		*recall = (plan.FingerprintLookup{Archived: s.Cluster.Archived, Found: archive.Fingerprints(delivery.FingerprintNames(s.Model(), d))})
		if archive.Work.Err() == nil {
			id, err = in.do(ctx, command)
		}
		return err
	})
	return id, err
}

func (in *Intake) syncJournal(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, keepingTimeout)
	defer cancel()
	err := in.Coordinator.SyncJournal(ctx)
	in.journaled.CompareAndSwap(false, err == nil)
	return err
}

func (in *Intake) do(ctx context.Context, command plan.Command) (id uint64, err error) {
	// A state that is an old copy must take nothing, and the journal is what finds that out.
	if !in.journaled.Load() {
		err = in.syncJournal(ctx)
	}
	if err == nil {
		commitCtx, cancel := context.WithTimeout(ctx, landingTimeout)
		defer cancel()
		id, err = in.Coordinator.Do(commitCtx, command)
	}
	if err == nil {
		err = in.syncJournal(ctx)
	}
	if err != nil && !errors.As(err, new(*plan.Refusal)) {
		err = fmt.Errorf("the cluster did not confirm the delivery: %w; send it again, and it will count once", err)
	}
	return id, err
}

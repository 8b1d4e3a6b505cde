// Package intake lands deliveries, and reads their records. Every way in goes through it: HTTP, SFTP, webhooks and sources.
//
// A delivery lands in four steps:
//
//  1. Its files go to the lake, under a fence that protects them from the sweeper.
//  2. Its fingerprints are looked up in the archive, since the planner does no I/O.
//  3. A Land command gives it an ID.
//  4. The journal is brought up to date. Only then may the delivery be acknowledged.
//
// After an error in step 3 or 4 it may have landed even so. If it is sent again, its fingerprints make it count once.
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
	"dossier/model/erased"
	"dossier/node/health"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

const (
	// This is longer than an election takes.
	landingTimeout = 15 * time.Second
	// A write to HDFS may have to get past a dead DataNode.
	journalTimeout = time.Minute
)

// Intake lands a node's uploads.
type Intake struct {
	// Erased lists the people whom a pull must not take for changed.
	Erased func(*state.State) *erased.List

	Coordinator *coordinator.Coordinator
	Files       *table.Files
	Health      *health.Monitor
	Limits      catalog.Limits

	mu       sync.Mutex
	underWay map[any]uint64 // the fence of each upload
	// journaled says that the journal has accepted the state at least once since this node started.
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

// Land returns the delivery's ID once its bytes are in the lake and its entry is in the log and the journal.
// It fills in the command's files and sender.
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
	if command.Source == "" {
		command.Parts = ingest.Share(in.Coordinator.State().Model(), command.Sender, command.Parts)
	}
	subject := func(ledger.Reader) (*catalog.Delivery, error) { return delivery.New(&command), nil }
	return in.doWithLookup(ctx, plan.Command{Land: &command}, &command.FingerprintLookup, subject)
}

// deliveryFinder gives the delivery that a command is about.
type deliveryFinder func(archive ledger.Reader) (*catalog.Delivery, error)

// doWithLookup looks a delivery's fingerprints up in the archive, and carries out the command. The lookup must point into the command.
func (in *Intake) doWithLookup(ctx context.Context, command plan.Command, lookup *plan.FingerprintLookup, subject deliveryFinder) (id uint64, err error) {
	err = in.ReadLedger(ctx, func(s *state.State, archive ledger.Reader) error {
		d, err := subject(archive)
		if err != nil {
			return err
		}
		*lookup = plan.FingerprintLookup{Archived: s.Cluster.Archived, Found: archive.Fingerprints(delivery.FingerprintNames(s.Model(), d))}
		if archive.Work.Err() == nil {
			id, err = in.do(ctx, command)
		}
		return err
	})
	return id, err
}

func (in *Intake) syncJournal(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, journalTimeout)
	defer cancel()
	err := in.Coordinator.SyncJournal(ctx)
	in.journaled.CompareAndSwap(false, err == nil)
	return err
}

func (in *Intake) do(ctx context.Context, command plan.Command) (id uint64, err error) {
	// A node that was started from an old copy of its folder must accept nothing, and only a comparison with the journal shows that.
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

// Begin gives a workspace whose files are an upload, which keeps them from the sweeper until it is released.
func (in *Intake) Begin(ctx context.Context) (*table.Workspace, func()) {
	token := new(byte)
	work := in.Files.NewWorkspace(ctx, in.begin(token))
	return work, func() { work.Close(); in.end(token) }
}

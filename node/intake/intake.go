// Package intake takes a spooled upload to the point where it may be acknowledged. Every way in goes through it.
package intake

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"dossier/catalog"
	"dossier/coordinator"
	"dossier/coordinator/plan"
	"dossier/ingest"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

// An election, and then some.
const landingTimeout = 15 * time.Second

// Intake lands a node's uploads.
type Intake struct {
	Coordinator *coordinator.Coordinator
	Files       *table.Files
	// LakeFailed is told when the lake refuses a file.
	LakeFailed func()

	mu       sync.Mutex
	underWay map[*ingest.Upload]uint64 // fences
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

func (in *Intake) begin(upload *ingest.Upload) (fence uint64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.underWay == nil {
		in.underWay = map[*ingest.Upload]uint64{}
	}
	in.underWay[upload] = in.Coordinator.State().Cluster.Fence
	return in.underWay[upload]
}

func (in *Intake) end(upload *ingest.Upload) {
	in.mu.Lock()
	defer in.mu.Unlock()
	delete(in.underWay, upload)
}

// Land returns the delivery's ID once its bytes are in the lake and its entry is in the log. The command has all but its files.
func (in *Intake) Land(ctx context.Context, upload *ingest.Upload, command plan.Land) (id uint64, err error) {
	defer in.end(upload)
	if command.Parts, err = upload.Land(ctx, in.Files.Lake, in.begin(upload)); err != nil {
		in.LakeFailed()
		return 0, err
	}
	for command.Node = in.Coordinator.Node; ; {
		s := in.Coordinator.State()
		err = in.Files.Read(ctx, func(w *table.Workspace) {
			command.Archived, command.Seen = s.Cluster.Archived, ledger.Reader{Work: w, Archive: s.Archive()}.Sightings(command.Marks(s.Model()))
		})
		if err == nil {
			id, err = in.commit(ctx, &command)
		}
		// The archive may have grown meanwhile, or been compacted and swept.
		if now := in.Coordinator.State(); err == nil || ctx.Err() != nil || now.Tables.Get(catalog.LedgerTable) == s.Tables.Get(catalog.LedgerTable) {
			return id, err
		}
	}
}

func (in *Intake) commit(ctx context.Context, command *plan.Land) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, landingTimeout)
	defer cancel()
	id, err := in.Coordinator.Do(ctx, plan.Command{Land: command})
	if err != nil && !errors.As(err, new(*plan.Refusal)) {
		err = fmt.Errorf("the cluster did not confirm the delivery: %w; send it again, and it will count once", err)
	}
	return id, err
}

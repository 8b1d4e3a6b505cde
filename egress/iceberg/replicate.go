// Package iceberg replicates tables and documents as Iceberg tables of format 2, in a folder or in HDFS.
//
// Each snapshot has the live rows of one moment. A change adds one sorted run of data files, and marks the rows that it replaces with
// position deletes. Runs of a like size are merged, as a table's own are.
//
// Invariants:
//
//  1. The connector's position is the catalog. A metadata file counts once a save names it, and only the node that has the assignment can save.
//  2. Files are immutable, and their names carry the assignment's fence. So a killed or deposed writer leaves only files that nothing lists.
//  3. A metadata file is written after all that it lists.
//  4. A file is removed only after a commit that no longer lists it is in the journal and the metastore, and never if its fence is above the remover's.
//  5. No snapshot keeps what the model no longer lets out; see contents.go.
//
// iceberg-go gives the schemas and writes the manifests. Its package for tables is not used, since it would bring a query engine into the binary.
package iceberg

import (
	"context"
	"errors"
	"fmt"
	"time"

	"dossier/catalog"
	"dossier/egress"
	"dossier/query/lookup"
	"dossier/storage/lake"
)

type position struct {
	// Metadata is the name of the current metadata file, below the replica's path.
	Metadata string `json:"metadata,omitempty"`
	// Copied says that the current snapshot has the connector's Sent, or the feed up to Feed. Otherwise a full copy is due.
	Copied bool                `json:"copied,omitempty"`
	Feed   lookup.FeedPosition `json:"feed,omitzero"`
	// Unannounced says that rows have been committed which hooks have not been told of. They are told once the metastore has them too.
	Unannounced bool `json:"unannounced,omitempty"`
	// SweepAt is when to remove the files that commits have left behind. It is zero if there has been no commit since the last sweep.
	SweepAt time.Time `json:"sweep_at,omitzero"`
}

// writer is one assignment's work on one Iceberg table.
type writer struct {
	*egress.Replication
	*warehouse
	at   position
	meta *metadata
	// runs are those of the current snapshot.
	runs []*run
	// committed says that this assignment has written a metadata file.
	committed bool
}

// Replicate brings one table or document up to date, and then purges it if that is due.
func Replicate(ctx context.Context, r *egress.Replication) error {
	files, err := r.OpenWarehouse(r.Replica.Iceberg.Path)
	if err != nil {
		return fmt.Errorf("open %s: %w", r.Replica.Iceberg.Path, err)
	}
	defer files.Close()
	w := &writer{Replication: r, warehouse: newWarehouse(ctx, r, files)}
	defer w.close()
	err = w.update(ctx, time.Now())
	if damage, isDamage := errors.AsType[*lake.DamageError](err); isDamage && w.isOwn(damage.Name) {
		return &egress.StopError{Why: fmt.Sprintf("%s cannot be used, since %s; if all nodes do see the same folder there", w.uri(damage.Name), damage.Reason)}
	}
	return err
}

// update goes through the steps of a run. Each commits by itself, so that a later one which fails does not undo it.
func (w *writer) update(ctx context.Context, now time.Time) error {
	if err := w.open(ctx); err != nil {
		return err
	}
	if err := w.withdrawColumns(ctx); err != nil {
		return err
	}
	if err := w.sendChanges(ctx); errors.Is(err, errNotBuilt) && w.Erasure == nil {
		return w.Report(ctx, nil, catalog.Progress{ConnectorStatus: catalog.ConnectorStatus{Shown: "waiting for a build", Behind: 1}})
	} else if err != nil {
		return err
	}
	if err := w.compact(ctx); err != nil {
		return err
	}
	if err := w.erase(ctx); err != nil {
		return err
	}
	isSweepDue := !w.at.SweepAt.IsZero() && !w.at.SweepAt.After(time.Now())
	// A sweep follows a commit of its own assignment, so that the newest metadata file never lists what it removes.
	if w.meta.retain(now, w.Replica.Iceberg, w.lateFrom) || (isSweepDue && !w.committed) {
		if err := w.commit(ctx, catalog.Progress{}); err != nil {
			return err
		}
	}
	if err := w.register(ctx); err != nil {
		return err
	}
	if isSweepDue {
		if err := w.sweep(ctx); err != nil {
			return err
		}
		w.at.SweepAt = time.Time{}
	}
	shown := fmt.Sprintf("snapshot %d, %d rows", w.meta.Current, liveRows(w.runs...))
	progress := catalog.Progress{ConnectorStatus: catalog.ConnectorStatus{Shown: shown, CurrentAt: now}, Moved: w.at.Unannounced}
	w.at.Unannounced = false
	if w.Erasure != nil {
		progress.Purged = w.Erasure.IDs
	}
	return w.Report(ctx, w.at, progress)
}

// lateFrom is when the replica began to lag, if its last run before this one wrote a snapshot at that time, or found nothing to write later.
func (w *writer) lateFrom(written time.Time) time.Time {
	if w.State.CurrentAt.After(written) {
		written = w.State.CurrentAt
	}
	return w.Schedule.Next(written).Add(w.Replica.MaxLag)
}

// open reads the table as it was last committed.
func (w *writer) open(ctx context.Context) (err error) {
	if !w.Position(&w.at) || w.at.Metadata == "" {
		return w.adopt(ctx)
	}
	w.folder = folderOf(w.at.Metadata)
	if w.meta, err = w.readMetadata(w.at.Metadata); err != nil {
		return err
	}
	w.runs = w.runsOf(w.meta.snapshot(w.meta.Current))
	return w.work.Err()
}

// commit writes the metadata, and makes it the table's by saving the position.
func (w *writer) commit(ctx context.Context, progress catalog.Progress) error {
	if err := w.work.Settle(); err != nil {
		return err
	}
	now := time.Now()
	w.meta.UpdatedAt = max(w.meta.UpdatedAt+1, now.UnixMilli())
	w.at.Metadata = w.writeMetadata(w.meta)
	if err := w.work.Settle(); err != nil {
		return err
	}
	if w.at.SweepAt.IsZero() {
		w.at.SweepAt = now.Add(min(sweepEvery, w.Replica.Iceberg.Keep)).UTC()
	}
	w.committed = true
	progress.Interim = true
	return w.Report(ctx, w.at, progress)
}

// sweepSoon has the files that the next commit leaves behind removed in the same run, or after a failure in the next.
func (w *writer) sweepSoon() { w.at.SweepAt = time.Unix(0, 0).UTC() }

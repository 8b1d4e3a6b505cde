// Package egress has what replicas, hooks and alerts share: a connector's saved position, its changes, Parquet files, and calls to other systems.
//
// Invariants:
//   - A position moves past a change only after the change has arrived. So a change may be sent twice, but is never skipped by a failure.
//   - Documents come from package lookup, already masked and filtered for the replica.
//   - A call follows no redirect, and its errors quote neither the URL's path nor the answer's body.
package egress

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"dossier/catalog"
	"dossier/egress/metastore"
	"dossier/model"
	"dossier/query/lookup"
	"dossier/storage/lake"
	"dossier/storage/secret"
	"dossier/storage/table"
)

// Port is what a connector needs from its cluster.
type Port interface {
	// Save commits the progress, and gives the connector's new state. After an error the run must end.
	Save(ctx context.Context, progress catalog.Progress) (*catalog.Connector, error)
	// SyncJournal returns once what is saved would also outlast a restore.
	SyncJournal(ctx context.Context) error
	// Model gives nil if that version is in the archive, which cannot be read now.
	Model(version uint64) *model.Model
	Stored(table int) *catalog.Table
	FullRebuilds(document string) []catalog.FullRebuild
	// Feed says how far a document's changes go, with a channel that closes when that may be further.
	Feed(document string) (lookup.Feed, <-chan struct{})
	Changes(ctx context.Context, c *model.Connector, feed lookup.Feed, at lookup.FeedPosition, limit int) ([]lookup.Changed, lookup.FeedPosition, error)
}

// Replication is one connector's run within an assignment.
type Replication struct {
	Port
	secret.Reader
	*model.Connector
	// State is the connector's state as of its last save.
	State *catalog.Connector
	// Declared is the model that has the connector, and Fence is the assignment's.
	Declared *model.Model
	Fence    uint64
	Files    *table.Files
	Cluster  string
	// Erasure, if set, is what the run must purge once it has caught up.
	Erasure *Erasure
	// Derive gives a key that all nodes have, and nobody else.
	Derive func(purpose string) []byte
	// OpenWarehouse opens a folder, or one in HDFS, whose files other programs read.
	OpenWarehouse func(location string) (lake.Lake, error)
	// OpenMetastore gives a client of a Hive metastore, with the node's login.
	OpenMetastore func(uris string) (*metastore.Client, error)
}

// Position reads the saved position, and reports whether there is one.
func (r *Replication) Position(into any) bool { return json.Unmarshal(r.State.Position, into) == nil }

// Report saves a position, along with the rest of the connector's progress.
func (r *Replication) Report(ctx context.Context, position any, progress catalog.Progress) error {
	progress.Connector = r.Name
	if position != nil {
		progress.Position, _ = json.Marshal(position)
	}
	state, err := r.Save(ctx, progress)
	if err == nil {
		r.State = state
	}
	return err
}

// StopError says that a replica cannot be brought up to date from where it is.
type StopError struct{ Why string }

func (e *StopError) Error() string { return e.Why }

// Failure gives the connector's status after an error. It is stopped if only a resync can help.
func (r *Replication) Failure(err error) catalog.ConnectorStatus {
	unservable, ok := errors.AsType[*lookup.UnservableError](err)
	if (ok && unservable.Reason == lookup.Expired) || errors.As(err, new(*StopError)) {
		return catalog.ConnectorStatus{Stopped: true, Error: r.CleanError(fmt.Sprintf("%v; run `dossier replicas resync %s`", err, r.Replica.Name))}
	}
	return catalog.ConnectorStatus{Error: r.CleanError(err.Error())}
}

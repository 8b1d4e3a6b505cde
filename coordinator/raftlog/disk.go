package raftlog

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"dossier/coordinator/state"
)

const logFile = "log.db"

// disk is a node's Raft folder.
type disk struct {
	config    *raft.Config
	store     *checkedStore
	snapshots checkedSnapshots
}

// newDisk sets up the configuration and the snapshots. The log itself is left for openLog, so that it can be checked first.
func newDisk(folder, node string, log *slog.Logger) (d disk, err error) {
	d.config = raft.DefaultConfig()
	d.config.LocalID = raft.ServerID(node)
	// Raft logs every failed call to a node that is down; the coordinator says so once.
	d.config.Logger = hclog.New(&hclog.LoggerOptions{
		Name: "raft", Level: hclog.Warn, DisableTime: true, Output: slog.NewLogLogger(log.Handler(), slog.LevelDebug).Writer(),
	})
	d.snapshots.folder = folder
	d.snapshots.FileSnapshotStore, err = raft.NewFileSnapshotStoreWithLogger(folder, 2, d.config.Logger)
	return d, err
}

func (d *disk) openLog(folder string) error {
	opened, err := openBolt(filepath.Join(folder, logFile))
	if err != nil {
		return fmt.Errorf("open the Raft log: %w", err)
	}
	d.store = &checkedStore{boltFile: &boltFile{store: opened}, damaged: func() {}}
	return nil
}

func openDisk(folder, node string, log *slog.Logger) (disk, error) {
	d, err := newDisk(folder, node, log)
	if err == nil {
		err = d.openLog(folder)
	}
	return d, err
}

// openExisting never starts afresh: a voter that has forgotten its log and its votes could undo what was committed.
func openExisting(folder, node string, log *slog.Logger) (disk, error) {
	if _, err := os.Stat(filepath.Join(folder, logFile)); err != nil {
		return disk{}, fmt.Errorf("the Raft log is lost: %w; empty the data folder and join the cluster as a new node, "+
			"or if there is no other, see `dossier restore --help`", err)
	}
	d, err := newDisk(folder, node, log)
	if err != nil {
		return d, err
	}
	unsummed, err := d.check(folder)
	if err == nil {
		err = d.openLog(folder)
	}
	if err == nil && unsummed != nil {
		_ = d.store.StoreLogs(unsummed) // if the disk is full, the next start gives them their checksums
	}
	return d, err
}

// alone gives the transport and the membership of a cluster that has only this node.
func alone(node string) (raft.Transport, raft.Configuration) {
	address, transport := raft.NewInmemTransport(raft.ServerAddress(node))
	return transport, raft.Configuration{Servers: []raft.Server{{ID: raft.ServerID(node), Address: address}}}
}

// Create makes an empty log. A founder's has it as the only voter; any other node waits to hear from a leader.
func Create(folder, node string, founder bool) error {
	if err := errors.Join(os.RemoveAll(folder), os.MkdirAll(folder, 0o700)); err != nil {
		return err
	}
	d, err := openDisk(folder, node, slog.Default())
	if err != nil {
		return err
	}
	if transport, members := alone(node); founder {
		err = raft.BootstrapCluster(d.config, d.store, d.store, d.snapshots, transport, members)
	}
	return errors.Join(err, d.store.Close())
}

// Restore makes a founder's log that starts from the state.
func Restore(folder, node string, s *state.State) error {
	if err := Create(folder, node, true); err != nil {
		return err
	}
	d, err := openDisk(folder, node, slog.Default())
	if err != nil {
		return err
	}
	transport, members := alone(node)
	sink, err := d.snapshots.Create(raft.SnapshotVersionMax, 1, 1, members, 1, transport)
	if err == nil {
		err = snapshot{s}.Persist(sink)
	}
	// With the first entry still there, a node that joins would be sent the log and not the snapshot.
	return errors.Join(err, d.store.DeleteRange(1, 1), d.store.Close())
}

// Position says how far a stopped node's log goes. The later term is the further, and then the higher index.
func Position(folder, node string) (term, index uint64, err error) {
	d, err := openExisting(folder, node, slog.Default())
	if err != nil {
		return 0, 0, err
	}
	defer d.store.Close()
	var last raft.Log
	if index, err := d.store.LastIndex(); err != nil || (index > 0 && d.store.GetLog(index, &last) != nil) {
		return 0, 0, errors.Join(errors.New("the end of the Raft log cannot be read"), err)
	}
	snapshots, err := d.snapshots.List()
	if len(snapshots) > 0 && snapshots[0].Index > last.Index {
		return snapshots[0].Term, snapshots[0].Index, err
	}
	return last.Term, last.Index, err
}

// Recover makes a stopped node the only voter. Every entry that it has then counts as committed.
func Recover(folder, node string) error {
	d, err := openExisting(folder, node, slog.Default())
	if err != nil {
		return err
	}
	transport, members := alone(node)
	return errors.Join(raft.RecoverCluster(d.config, newMachine(nil), d.store, d.store, d.snapshots, transport, members), d.store.Close())
}

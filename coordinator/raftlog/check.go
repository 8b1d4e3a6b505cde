package raftlog

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// A voter that has forgotten entries or votes could undo what was committed. So a folder that is damaged is never mended at a start.
func damagedFolder(folder string, cause error) error {
	return fmt.Errorf("the Raft log in %s is damaged: %w; in a cluster, empty the data folder and join as a new node; "+
		"on a single host, run `dossier restore`, which takes the state from the lake", folder, cause)
}

// check reads all of a stopped node's folder. It returns the entries that have no checksum yet.
func (d disk) check(folder string) (unsummed []*raft.Log, err error) {
	path := filepath.Join(folder, logFile)
	err = surviveFaults(func() error {
		if err := checkSize(path); err != nil {
			return err
		}
		opened, err := raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: &bbolt.Options{Timeout: time.Second, ReadOnly: true}})
		if err != nil {
			return err
		}
		defer opened.Close()
		d.store = &checkedStore{boltFile: &boltFile{store: opened}}
		unsummed, err = d.checkContent(readApplied(folder))
		return err
	})
	if err != nil && !errors.Is(err, bolterrors.ErrTimeout) && !errors.Is(err, os.ErrPermission) {
		err = damagedFolder(folder, err)
	}
	return unsummed, err
}

// surviveFaults turns a panic or a memory fault into an error. A damaged file causes both in bbolt, which maps it and does not check its pages.
func surviveFaults(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%s cannot be read (%.100v)", logFile, value)
		}
	}()
	return read()
}

func checkSize(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, ReadOnly: true})
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error {
		if tx.Size() > info.Size() {
			return fmt.Errorf("%s is cut short", logFile)
		}
		return nil
	})
}

// checkContent makes sure that a snapshot and the entries after it give a state, and one that is no older than the last that the node had.
func (d disk) checkContent(applied progress) (unsummed []*raft.Log, _ error) {
	snapshot, err := d.usableSnapshot()
	first, firstErr := d.store.FirstIndex()
	last, lastErr := d.store.LastIndex()
	if err := errors.Join(err, firstErr, lastErr); err != nil {
		return nil, err
	}
	if first > snapshot.Index+1 {
		return nil, fmt.Errorf("it starts at entry %d, and no snapshot that can be read has those before", first)
	}
	if applied.sure && applied.index > max(last, snapshot.Index) {
		return nil, fmt.Errorf("it ends before entry %d, which the node had applied", applied.index)
	}
	var entry raft.Log
	for index := first; index <= last && last > 0; index++ {
		switch summed, err := d.store.read(index, &entry); {
		case errors.Is(err, raft.ErrLogNotFound) && index <= snapshot.Index && index != first:
			// After a snapshot from the leader, Raft leaves a gap before it.
		case err != nil:
			return nil, fmt.Errorf("entry %d: %w", index, err)
		case !summed:
			unsummed = append(unsummed, new(entry))
		}
	}
	for _, key := range []string{"LastVoteTerm", "CurrentTerm"} {
		term, err := d.store.GetUint64([]byte(key))
		if err != nil && !errors.Is(err, raftboltdb.ErrKeyNotFound) {
			return nil, err
		} else if key == "CurrentTerm" && term < entry.Term {
			return nil, errors.New("its term is lost")
		}
	}
	return unsummed, nil
}

// usableSnapshot is the one that Raft would start from: the newest that passes its checksum. It is zero if there is none.
func (d disk) usableSnapshot() (raft.SnapshotMeta, error) {
	listed, err := d.snapshots.List()
	for _, candidate := range listed {
		meta, content, err := d.snapshots.Open(candidate.ID)
		if err != nil {
			continue
		}
		_ = content.Close() // opening it has checked it
		if !strings.HasPrefix(meta.ID, fmt.Sprintf("%d-%d-", meta.Term, meta.Index)) || len(meta.Configuration.Servers) == 0 {
			return *meta, fmt.Errorf("the meta.json of snapshot %s does not fit it", candidate.ID)
		}
		return *meta, nil
	}
	return raft.SnapshotMeta{}, err
}

// Repair checks a running node's folder. If that is damaged, a snapshot of the state in memory replaces its entries.
func (l *Log) Repair() (mended bool, err error) {
	l.mending.Lock()
	defer l.mending.Unlock()
	if l.checkRunning() == nil {
		return false, nil
	}
	err = checkFile(l.folder)
	if err == nil {
		err = errors.Join(l.replaceEntries(), l.checkRunning())
	}
	if err != nil {
		return false, damagedFolder(l.folder, err)
	}
	return true, nil
}

// replaceEntries takes a snapshot, and keeps none of the entries before it.
func (l *Log) replaceEntries() error {
	usual := l.raft.ReloadableConfig()
	keepNone := usual
	keepNone.TrailingLogs = 0
	return errors.Join(l.raft.ReloadConfig(keepNone), l.raft.Snapshot().Error(), l.raft.ReloadConfig(usual))
}

func checkFile(folder string) error {
	_, err := os.Stat(filepath.Join(folder, logFile))
	return err
}

// checkRunning tries twice, since Raft may drop old entries while they are read.
func (l *Log) checkRunning() (err error) {
	for range 2 {
		err = cmp.Or(checkFile(l.folder), surviveFaults(func() error {
			_, err := l.checkContent(readApplied(l.folder))
			return err
		}))
		if err == nil {
			break
		}
	}
	return err
}

const appliedFile = "applied"

// progress is the content of appliedFile: the index last applied. The file is never synced, since it is used only as a lower bound.
type progress struct {
	index uint64
	// sure is false for a file of the first release, which has no checksum.
	sure bool
}

func writeApplied(file io.WriterAt, index uint64) {
	text := fmt.Appendf(nil, "%20d\n", index)
	_, _ = file.WriteAt(fmt.Appendf(text, "%10d\n", crc32.ChecksumIEEE(text)), 0) // a node that has none waits for the leader
}

func readApplied(folder string) (p progress) {
	text, _ := os.ReadFile(filepath.Join(folder, appliedFile)) // without the file, nothing is known to have been applied
	var sum uint32
	fields, _ := fmt.Sscan(string(text), &p.index, &sum)
	p.sure = fields == 2 && sum == crc32.ChecksumIEEE(fmt.Appendf(nil, "%20d\n", p.index))
	if fields == 2 && !p.sure {
		return progress{}
	}
	return p
}

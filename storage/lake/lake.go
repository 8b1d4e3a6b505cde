// Package lake is the interface to Dossier's immutable files, and the errors that say when one is damaged.
// The back ends are local and hdfs, and laketest has the contract that both must meet.
//
// Invariants:
//   - A name is written once. A file is never changed or renamed, so a copy of it is never stale.
//   - A file that exists may still be incomplete. Only one whose Put has returned nil may be listed in the state.
//   - A file counts as damaged only if it is missing, unreadable or not as written. A timeout or a refusal is not damage.
package lake

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"
)

// Lake holds files under slash-separated names. Its methods are safe for concurrent use.
type Lake interface {
	// Put stores the local file under a name that has not been used, and takes
	// the local file over. When it returns nil the bytes are on disk. After an
	// error the name may hold anything, so it must not be committed.
	Put(ctx context.Context, name, local string) error
	// Open returns the file as a local one, which stays readable until closed,
	// even if removed. A missing file is fs.ErrNotExist.
	Open(ctx context.Context, name string) (*os.File, error)
	// HasLocal reports whether Open would need to fetch nothing.
	HasLocal(name string) bool
	// ReadAt reads a part of the file as io.ReaderAt does, and makes no local copy.
	ReadAt(ctx context.Context, name string, into []byte, offset int64) (int, error)
	// Evict drops what this host has cached of the file, so that the next Open reads what is stored.
	Evict(name string)
	// EvictAllBut removes this host's copies of all files but those to keep.
	EvictAllBut(keep func(name string) bool)

	// Remove deletes the file, or the folder and all in it. A missing one is no error.
	Remove(ctx context.Context, name string) error
	// List calls visit for each file below the folder, in no set order. A missing folder is empty.
	List(ctx context.Context, folder string, visit func(Entry)) error
	Close() error
}

// Entry is a file that List found.
type Entry struct {
	Name     string
	Bytes    int64
	Modified time.Time
}

// UnlessMissing returns the error, or nil if it says only that a file does not exist.
func UnlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

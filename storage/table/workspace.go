// Package table reads and writes tables in the lake: history files, runs and manifests. Rows are tuples throughout.
//
// Files is a node's access to them, and a Workspace is one attempt's. A Writer makes files in a Layout, and a Cursor
// reads an index's runs as one sorted list. Parquet itself is in codec, and sorting in extsort.
//
// Invariants:
//   - A workspace's first error ends it. Cursors and writers return none, so nothing that they give counts until Err or Settle is nil.
//   - A file's name has its attempt's fence. It may be read or committed only after Settle.
//   - No stored byte counts before it has been checked; see checksum.go.
//   - Within a run, keys ascend and files do not overlap. Among runs, the newest wins each key; see cursor.go.
package table

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"dossier/catalog"
	"dossier/storage/attempt"
	"dossier/storage/codec"
	"dossier/storage/extsort"
	"dossier/storage/lake"
	"dossier/storage/memory"
)

const putsAtOnce = 4

// Files is a node's access to the tables in a lake.
type Files struct {
	Lake  lake.Lake
	Sizes catalog.Sizes

	// Suspect is told the name of each file that a reader has found damaged. It must not block.
	Suspect func(name string)

	scratch   string
	indexes   *cache[*codec.PageIndex]
	manifests *cache[*manifest]
	// remoteReads counts, by name, the reads of files that have no local copy.
	remoteReads *lru.Cache[string, *atomic.Int64]
	trusted     *lru.Cache[string, verification]
	memory      *memory.Budget
}

// NewFiles uses the scratch folder for spills and for files not yet in the lake.
func NewFiles(l lake.Lake, scratch string, sizes catalog.Sizes) *Files {
	trusted, _ := lru.New[string, verification](mostTrusted) // it fails only on a size below one
	remoteReads, _ := lru.New[string, *atomic.Int64](mostCached)
	return &Files{
		Lake: l, Sizes: sizes, Suspect: func(string) {},
		indexes: newCache[*codec.PageIndex](sizes.PageIndexBytes), manifests: newCache[*manifest](sizes.PageIndexBytes / 2), remoteReads: remoteReads,
		scratch: scratch, trusted: trusted, memory: memory.NewBudget(sizes.HeldBytes),
	}
}

// In is the same access to another lake, with the same caches and memory.
func (f *Files) In(l lake.Lake) *Files {
	other := *f
	other.Lake = l
	return &other
}

// Remove deletes a file from the lake and lets go of it here.
func (f *Files) Remove(ctx context.Context, name string) error {
	f.forget(name)
	return f.Lake.Remove(ctx, name)
}

func (f *Files) forget(name string) {
	f.trusted.Remove(name)
	f.indexes.remove(name)
	f.manifests.remove(name)
}

// Workspace is an attempt with access to the lake's tables. Its cursors, sorters and writers do not return errors, but fail the attempt.
type Workspace struct {
	*Files
	*attempt.Attempt
	// StateVersion is the cluster's, which decides the formats that are written. Zero is the oldest.
	StateVersion int
	// Node is noted in the files that it writes; see catalog.File.Near.
	Node string
	// HistoryFiles counts those that a table has, by which its folder is chosen. It may be nil.
	HistoryFiles func(table int) int

	fence uint64
	puts  errgroup.Group
}

// NewWorkspace starts an attempt. Its files are named after the fence.
func (f *Files) NewWorkspace(ctx context.Context, fence uint64) *Workspace {
	w := &Workspace{Files: f, Attempt: attempt.New(ctx, f.scratch, f.memory), fence: fence}
	w.puts.SetLimit(putsAtOnce)
	return w
}

// Read runs a reader that is not a task, and so writes nothing to the lake.
func (f *Files) Read(ctx context.Context, read func(*Workspace)) error {
	w := f.NewWorkspace(ctx, 0)
	defer w.Close()
	read(w)
	return w.Err()
}

// NewSorter starts an empty sort.
func (w *Workspace) NewSorter() *extsort.Sorter {
	return extsort.New(w.Attempt, w.Sizes.SortBytes)
}

// NewFolder names a folder of the lake for another program to write in. It is swept once none of its files is listed.
func (w *Workspace) NewFolder() string { return catalog.NewFileName(catalog.WorkZone, w.fence, "") }

// put stores a local file in the lake while the task goes on.
func (w *Workspace) put(name, local string) {
	w.puts.Go(func() error {
		if err := w.Lake.Put(w.Context(), name, local); err != nil {
			w.Failed(fmt.Errorf("write %s: %w", name, err))
		}
		return nil
	})
}

// Settle waits until the files of all closed writers are in the lake, and then is Err. Only then may they be read or committed.
func (w *Workspace) Settle() error {
	_ = w.puts.Wait() // a failure is the workspace's
	return w.Err()
}

// Store puts a small file in the lake while the task goes on, as a Writer does.
func (w *Workspace) Store(name string, content []byte) catalog.File {
	local, err := w.TempFile()
	if err == nil {
		_, err = local.Write(content)
		err = errors.Join(err, local.Close())
	}
	if !w.Failed(err) {
		w.put(name, local.Name())
	}
	return catalog.File{Name: name, Bytes: int64(len(content)), Checksum: fmt.Sprintf("%08x", crc32.Checksum(content, codec.Castagnoli))}
}

// Save stores a file from TempFile beside those that were delivered, and closes it.
func (w *Workspace) Save(local *os.File) (catalog.File, error) {
	size, checksum, err := Measure(local)
	if err := errors.Join(err, local.Close()); err != nil {
		return catalog.File{}, err
	}
	file := catalog.File{Name: catalog.NewRawName(w.fence), Bytes: size, Checksum: checksum}
	return file, w.Lake.Put(w.Context(), file.Name, local.Name())
}

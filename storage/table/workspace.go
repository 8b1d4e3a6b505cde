// Package table reads and writes rows in the lake: Parquet files, sorted runs,
// stacks of runs, and sorts that outgrow memory. Rows are tuples throughout.
package table

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"dossier/catalog"
	"dossier/storage/lake"
)

const putsAtOnce = 4

// Files is a node's access to the tables in a lake.
type Files struct {
	Lake  lake.Lake
	Sizes catalog.Sizes

	// Suspect is told the name of each file that a reader has found damaged. It must not block.
	Suspect func(name string)

	scratch string
	indexes *pageIndexCache
	trusted *lru.Cache[string, passed]
	memory  *memory
}

// NewFiles uses the scratch folder for spills and for files not yet in the lake.
func NewFiles(l lake.Lake, scratch string, sizes catalog.Sizes) *Files {
	trusted, _ := lru.New[string, passed](mostTrusted) // it fails only on a size below one
	return &Files{
		Lake: l, Sizes: sizes, Suspect: func(string) {},
		scratch: scratch, indexes: newPageIndexCache(sizes.PageIndexBytes), trusted: trusted, memory: &memory{limit: sizes.HeldBytes, shares: map[*share]int64{}},
	}
}

// Remove deletes a file from the lake and lets go of it here.
func (f *Files) Remove(ctx context.Context, name string) error {
	f.indexes.remove(name)
	return f.Lake.Remove(ctx, name)
}

// Workspace is one attempt at a task.
//
// Its cursors, sorters and writers do not return errors. The first failure
// cancels the workspace, after which cursors end early and writers do nothing.
// So whatever a job has computed is valid only if Err is nil afterwards, and a
// job must check Err before it writes to the store.
type Workspace struct {
	*Files
	// StateVersion is the cluster's, which decides the formats that are written. Zero is the oldest.
	StateVersion int

	ctx    context.Context
	cancel context.CancelCauseFunc
	fence  uint64
	puts   errgroup.Group
}

// NewWorkspace starts an attempt. Its files are named after the fence.
func (f *Files) NewWorkspace(ctx context.Context, fence uint64) *Workspace {
	w := &Workspace{Files: f, fence: fence}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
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

// Context ends when the workspace fails or is closed.
func (w *Workspace) Context() context.Context { return w.ctx }

// Failed records err, if there is one, and reports whether the workspace has failed.
func (w *Workspace) Failed(err error) bool {
	if err != nil {
		w.cancel(err)
	}
	return w.ctx.Err() != nil
}

// Err is the first failure.
func (w *Workspace) Err() error { return context.Cause(w.ctx) }

// TempFile makes a local file that lasts no longer than the workspace.
func (w *Workspace) TempFile() (*os.File, error) {
	if err := w.Err(); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(w.scratch, "task-")
	if err == nil {
		context.AfterFunc(w.ctx, func() {
			_ = errors.Join(file.Close(), os.Remove(file.Name())) // either may be done already
		})
	}
	return file, err
}

// NewFolder names a folder of the lake for another program to write in. It is swept once none of its files is listed.
func (w *Workspace) NewFolder() string { return catalog.NewFileName(catalog.WorkZone, w.fence, "") }

// put stores a local file in the lake while the task goes on.
func (w *Workspace) put(name, local string) {
	w.puts.Go(func() error {
		if err := w.Lake.Put(w.ctx, name, local); err != nil {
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

// Save stores a file from TempFile beside those that were delivered, and closes it.
func (w *Workspace) Save(local *os.File) (catalog.File, error) {
	size, checksum, err := Measure(local)
	if err := errors.Join(err, local.Close()); err != nil {
		return catalog.File{}, err
	}
	file := catalog.File{Name: catalog.NewRawName(w.fence), Bytes: size, Checksum: checksum}
	return file, w.Lake.Put(w.ctx, file.Name, local.Name())
}

// Close removes the attempt's local files, and gives back its memory.
func (w *Workspace) Close() {
	w.cancel(errors.New("the task has ended"))
	w.memory.reclaim(func(s *share) bool { return s.work == w })
}

// Crash is a panic in a task.
type Crash struct {
	Value any
	Stack []byte
}

func (c *Crash) Error() string { return fmt.Sprintf("the task crashed: %v", c.Value) }

// Guard turns a panic into a *Crash.
func Guard(step func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &Crash{value, debug.Stack()}
		}
	}()
	return step()
}

// Run runs the steps side by side and waits for them. A panic in one fails the workspace with a *Crash.
func (w *Workspace) Run(steps ...func()) {
	var running sync.WaitGroup
	for _, step := range steps {
		running.Go(func() { w.Failed(Guard(func() error { step(); return nil })) })
	}
	running.Wait()
}

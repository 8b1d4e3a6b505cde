package embedded

import (
	"context"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/semaphore"
)

// A read from a file is large from this size on.
const largeReadBytes = 1 << 20

// limitLargeReads lets only about so many bytes of large blocks load at once. A body's size is stored with it, so Pebble loads
// its block before a Claim can be asked. A block takes up memory only once it is read into, and is dropped if the claim has no room.
// Pebble's own LoadBlockSema counts blocks and not bytes, so small ones would queue behind large ones.
func limitLargeReads(options *pebble.Options, bytes int64) {
	if options.FS == nil {
		options.WithFSDefaults()
	}
	options.FS = &limitedFS{options.FS, semaphore.NewWeighted(bytes), bytes}
}

type limitedFS struct {
	vfs.FS
	loading *semaphore.Weighted
	bytes   int64
}

func (fs *limitedFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := fs.FS.Open(name, options...)
	if err != nil {
		return nil, err
	}
	return limitedFile{file, fs}, nil
}

type limitedFile struct {
	vfs.File
	fs *limitedFS
}

func (f limitedFile) ReadAt(p []byte, offset int64) (int, error) {
	if len(p) >= largeReadBytes {
		weight := min(int64(len(p)), f.fs.bytes)
		_ = f.fs.loading.Acquire(context.Background(), weight) // it fails only when its context ends
		defer f.fs.loading.Release(weight)
	}
	return f.File.ReadAt(p, offset)
}

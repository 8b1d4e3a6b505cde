package node

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"dossier/storage/lake"
	"dossier/storage/store/embedded"
)

// A start writes to Raft's log and to the embedded store, so it needs some room even to serve lookups. A running node therefore
// keeps a file of no content, which each start removes. A node that runs never frees it, or whatever fills the disk would take that too.
const (
	reserveFile  = "disk.reserve"
	reserveEvery = 10 * time.Second
	// A start that is still under way checks this often whether probeBytes can be written.
	probeEvery = time.Second
	probeBytes = 1 << 20
)

// reserveBytes is well under --min-free-disk, so a node that lives on its reserve accepts no delivery.
func (c Config) reserveBytes() int64 { return c.MinFreeBytes / 4 }

func (f *folder) freeReserve() error {
	if err := os.Remove(f.path(reserveFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// makeReserve makes the reserve as soon as the disk can spare it.
func (n *Node) makeReserve(ctx context.Context) {
	bytes := n.config.reserveBytes()
	for bytes > 0 {
		if free, _, err := lake.Space(n.folder.root); err == nil && free-bytes >= n.config.MinFreeBytes {
			if err := allocate(n.folder.path(reserveFile), bytes); err != nil {
				n.config.Log.Warn("no space is reserved for a start on a full disk", "error", errors.Join(err, n.folder.freeReserve()))
			}
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(reserveEvery):
		}
	}
}

func allocate(path string, bytes int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	err = unix.Fallocate(int(file.Fd()), 0, 0, bytes)
	if errors.Is(err, errors.ErrUnsupported) {
		err = fill(file, bytes)
	}
	return errors.Join(err, file.Close())
}

// fill writes random bytes, which a file system cannot compress away.
func fill(file *os.File, bytes int64) error {
	if _, err := io.CopyN(file, rand.Reader, bytes); err != nil {
		return err
	}
	return file.Sync()
}

// probeDisk writes to the folder, since its free space tells nothing of quotas or inodes.
func probeDisk(folder string) error {
	file, err := os.CreateTemp(folder, "probe")
	if err != nil {
		return err
	}
	return errors.Join(os.Remove(file.Name()), fill(file, probeBytes), file.Close())
}

// openUnlessFull ends a start that the disk holds up. Raft tries a failed write again without end, and tells nobody.
func (n *Node) openUnlessFull(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel(nil)
	watching.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(probeEvery):
				if err := probeDisk(n.config.Data); embedded.IsDiskFull(err) {
					cancel(err)
				}
			}
		}
	})
	err := n.open(ctx)
	if err != nil && embedded.IsDiskFull(context.Cause(ctx)) {
		err = context.Cause(ctx)
	}
	if embedded.IsDiskFull(err) {
		return fmt.Errorf("the disk of %s is too full for the node to start (%w); free some space there, or enlarge it, and start the node again; "+
			"remove nothing from the data folder", n.config.Data, err)
	}
	return err
}

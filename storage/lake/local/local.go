// Package local is the lake in a folder of the host's file system.
//
// Put makes a hard link, or across file systems a copy, and so never replaces a file.
// It returns once the file, and the name of every folder from the root down to it, are synced.
package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"dossier/storage/lake"
)

// Lake is a lake in a folder.
type Lake struct {
	root    string
	shared  bool
	folders sync.Map // those known to be on disk
}

// Open opens the lake in the folder, making it if need be.
func Open(root string) (*Lake, error) { return open(root, false) }

// OpenShared is Open for files that other users read. As in HDFS, their group may read what it makes, whatever the umask.
func OpenShared(root string) (*Lake, error) { return open(root, true) }

func open(root string, shared bool) (*Lake, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	l := &Lake{root: root, shared: shared}
	return l, l.makeFolder(root)
}

// makeFolder also syncs the folder's name into its parent, without which a
// power cut could lose a synced file along with the folder that held it.
func (l *Lake) makeFolder(folder string) error {
	if _, known := l.folders.Load(folder); known {
		return nil
	}
	parent := filepath.Dir(folder)
	if folder != l.root {
		if err := l.makeFolder(parent); err != nil {
			return err
		}
	}
	if err := l.createFolder(folder); err != nil {
		return err
	}
	if err := syncPath(parent); err != nil {
		return err
	}
	l.folders.Store(folder, true)
	return nil
}

func (l *Lake) createFolder(folder string) error {
	if _, err := os.Stat(folder); !l.shared || err == nil {
		return os.MkdirAll(folder, 0o700)
	}
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	// A folder may have inherited the bit by which its files get its group.
	made, err := os.Stat(folder)
	if err != nil || made.Mode()&0o750 == 0o750 {
		return err
	}
	return os.Chmod(folder, made.Mode()|0o750)
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func (l *Lake) path(name string) string { return filepath.Join(l.root, filepath.FromSlash(name)) }

// Put implements lake.Lake.
func (l *Lake) Put(_ context.Context, name, local string) error {
	target := l.path(name)
	if err := l.makeFolder(filepath.Dir(target)); err != nil {
		return err
	}
	if err := l.place(local, target); err != nil {
		return err
	}
	return errors.Join(syncPath(target), syncPath(filepath.Dir(target)), os.Remove(local))
}

func (l *Lake) place(local, target string) error {
	// A link would keep the local file's group, and miss the folder's default ACL.
	if l.shared {
		return errors.Join(copyFile(local, target), os.Chmod(target, 0o640))
	}
	err := os.Link(local, target)
	if errors.Is(err, syscall.EXDEV) {
		return copyFile(local, target)
	}
	return err
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// Open implements lake.Lake.
func (l *Lake) Open(_ context.Context, name string) (*os.File, error) { return os.Open(l.path(name)) }

// HasLocal implements lake.Lake.
func (l *Lake) HasLocal(string) bool { return true }

// ReadAt implements lake.Lake.
func (l *Lake) ReadAt(_ context.Context, name string, into []byte, offset int64) (int, error) {
	file, err := os.Open(l.path(name))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.ReadAt(into, offset)
}

// EvictAllBut implements lake.Lake. A folder has no copies.
func (l *Lake) EvictAllBut(func(string) bool) {}

// Evict implements lake.Lake.
func (l *Lake) Evict(name string) {
	if file, err := os.Open(l.path(name)); err == nil {
		_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) // only a hint
		_ = file.Close()
	}
}

// Remove implements lake.Lake.
func (l *Lake) Remove(_ context.Context, name string) error {
	return os.RemoveAll(l.path(name))
}

// List implements lake.Lake.
func (l *Lake) List(ctx context.Context, folder string, visit func(lake.Entry)) error {
	return fs.WalkDir(os.DirFS(l.root), folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return errors.Join(lake.UnlessMissing(err), ctx.Err())
		}
		info, err := entry.Info()
		if err == nil {
			visit(lake.Entry{Name: name, Bytes: info.Size(), Modified: info.ModTime()})
		}
		return lake.UnlessMissing(err)
	})
}

// Close implements lake.Lake.
func (l *Lake) Close() error { return nil }

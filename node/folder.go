package node

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"dossier/catalog"
	"dossier/node/auth"
)

// folder is a node's data folder, which one process has at a time.
type folder struct {
	root     string
	lock     *flock.Flock
	identity identity
}

func (f *folder) path(name string) string { return filepath.Join(f.root, name) }

// scratch holds uploads on their way to the lake and tasks' temporary files. Nothing in it outlives the process.
func (f *folder) scratch() string { return f.path("scratch") }

func (f *folder) raft() string { return f.path("raft") }

func (f *folder) tokenFile() string { return f.path("admin.token") }

func openFolder(root string) (_ *folder, err error) {
	f := &folder{}
	if f.root, err = filepath.Abs(root); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(f.root, 0o700); err != nil {
		return nil, fmt.Errorf("make the data folder: %w", err)
	}
	f.lock = flock.New(f.path("lock"))
	if locked, err := f.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another node is using %s; stop it, or give --data another folder", f.root)
	}
	if err := f.prepare(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *folder) prepare() (err error) {
	f.identity, err = readIdentity(f.root)
	if errors.Is(err, fs.ErrNotExist) {
		f.identity = identity{Format: catalog.FolderFormat.Latest(), Node: auth.NewID()}
		if err = f.checkUnused(); err == nil {
			err = f.saveIdentity()
		}
	}
	if err != nil {
		return err
	}
	err = errors.Join(f.freeReserve(), os.RemoveAll(f.scratch()), os.Mkdir(f.scratch(), 0o700))
	if err == nil {
		// Pebble ends the process if it cannot write its manifest, so a full disk must be found before it opens.
		err = probeDisk(f.scratch())
	}
	if err == nil {
		_, _ = f.repairIdentity() // it only adds a checksum to an old file, and a scrub tries again
	}
	return err
}

// checkUnused keeps a first start from clearing a folder that was somebody else's.
func (f *folder) checkUnused() error {
	for _, name := range []string{"scratch", "cache", "raft", "sftp"} {
		if _, err := os.Stat(f.path(name)); err == nil {
			return fmt.Errorf("%s has a folder named %s but is not a node's data folder; "+
				"give --data an empty one, or if it has lost its node.json, see `dossier restore --help`", f.root, name)
		}
	}
	return nil
}

func (f *folder) Close() error { return f.lock.Close() }

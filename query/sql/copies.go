package sql

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"dossier/catalog"
	"dossier/storage/table"
)

const copyLifetime = 15 * time.Minute

// copies keeps, for each role and relation, the latest file of what the role may see.
type copies struct {
	mu   sync.Mutex
	kept map[string]*keptCopy
}

type keptCopy struct {
	// recipe is the SQL that made it, which names every file that was read.
	recipe [sha256.Size]byte
	// file has the local path as its name.
	file   catalog.File
	expiry *time.Timer
}

// open returns nil unless the slot's copy was made by that SQL, and is sound.
func (c *copies) open(files *table.Files, slot, recipe string) *os.File {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := c.kept[slot]
	if kept == nil || kept.recipe != sha256.Sum256([]byte(recipe)) {
		return nil
	}
	kept.expiry.Reset(copyLifetime)
	file, err := os.Open(kept.file.Name)
	if err != nil {
		return nil // it has expired
	}
	if err := files.VerifyLocal(file, kept.file); err != nil {
		_ = file.Close()
		return nil
	}
	return file
}

// keep moves a file into the folder, in the place of the slot's last, and opens it.
func (c *copies) keep(folder, slot, recipe, made string) (*os.File, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	path := filepath.Join(folder, fmt.Sprintf("shown-%.12x", sha256.Sum256([]byte(slot))))
	if before := c.kept[slot]; before != nil {
		before.expiry.Stop()
	} else if c.kept == nil {
		c.kept = map[string]*keptCopy{}
	}
	delete(c.kept, slot)
	described := catalog.File{Name: path}
	file, err := os.Open(made)
	if err == nil {
		described.Bytes, described.Checksum, err = table.Measure(file)
	}
	if err = errors.Join(err, os.Rename(made, path)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	c.kept[slot] = &keptCopy{sha256.Sum256([]byte(recipe)), described, time.AfterFunc(copyLifetime, func() { _ = os.Remove(path) })}
	return file, nil
}

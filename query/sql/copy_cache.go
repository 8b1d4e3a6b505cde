package sql

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"dossier/catalog"
	"dossier/storage/table"
)

const copyLifetime = 15 * time.Minute

// copyCache has, for each role and relation, the pieces of the latest copy. A piece is removed once it has been unused for copyLifetime.
// Queries hold their pieces open, so any may be removed at any time.
type copyCache struct {
	mu     sync.Mutex
	copies map[string]map[string]*cachedPiece // by role and relation, and then by name
}

type cachedPiece struct {
	// file has the local path as its name.
	file   catalog.File
	expiry *time.Timer
}

// open returns nil unless the copy has that piece, and it passes its checksum.
func (c *copyCache) open(files *table.Files, key, name string) *os.File {
	c.mu.Lock()
	piece := c.copies[key][name]
	c.mu.Unlock()
	if piece == nil {
		return nil
	}
	file, err := os.Open(piece.file.Name)
	if err != nil {
		return nil // it has just been removed
	}
	if err := files.VerifyLocal(file, piece.file); err != nil {
		_ = file.Close()
		return nil
	}
	piece.expiry.Reset(copyLifetime)
	return file
}

// put moves a new piece into the folder, and opens it.
func (c *copyCache) put(folder, key, name, made string) (*os.File, error) {
	file, err := os.Open(made)
	if err != nil {
		return nil, err
	}
	piece := &cachedPiece{file: catalog.File{Name: filepath.Join(folder, name)}}
	piece.file.Bytes, piece.file.Checksum, err = table.Measure(file)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(key, name)
	if err = errors.Join(err, os.Rename(made, piece.file.Name)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	piece.expiry = time.AfterFunc(copyLifetime, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.copies[key][name] == piece {
			c.remove(key, name)
		}
	})
	if c.copies == nil {
		c.copies = map[string]map[string]*cachedPiece{}
	}
	if c.copies[key] == nil {
		c.copies[key] = map[string]*cachedPiece{}
	}
	c.copies[key][name] = piece
	return file, nil
}

// keepOnly removes the pieces that a copy no longer has.
func (c *copyCache) keepOnly(key string, names []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name := range c.copies[key] {
		if !slices.Contains(names, name) {
			c.remove(key, name)
		}
	}
}

// remove needs the lock.
func (c *copyCache) remove(key, name string) {
	if piece := c.copies[key][name]; piece != nil {
		piece.expiry.Stop()
		_ = os.Remove(piece.file.Name) // the node's next start removes what is left
		delete(c.copies[key], name)
	}
}

// DropCopies removes all the pieces that are kept for restricted roles, since they may have rows that have been erased.
func (svc *Service) DropCopies() {
	c := &svc.copies
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, pieces := range c.copies {
		for name := range pieces {
			c.remove(key, name)
		}
	}
}

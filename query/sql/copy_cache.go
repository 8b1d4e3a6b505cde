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

// copyCache has, for each role and relation, the latest file of what the role may see. A file is removed once it has been unused for copyLifetime.
type copyCache struct {
	mu      sync.Mutex
	entries map[string]*cachedCopy // by role and relation
}

type cachedCopy struct {
	// scriptHash is of the SQL that made it. That names every file that was read and every mask and filter, so the same SQL gives the same rows.
	scriptHash [sha256.Size]byte
	// file has the local path as its name.
	file   catalog.File
	expiry *time.Timer
}

// open returns nil unless the key's copy was made by that script, and passes its checksum.
func (c *copyCache) open(files *table.Files, key, script string) *os.File {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.entries[key]
	if entry == nil || entry.scriptHash != sha256.Sum256([]byte(script)) {
		return nil
	}
	entry.expiry.Reset(copyLifetime)
	file, err := os.Open(entry.file.Name)
	if err != nil {
		return nil // it has expired
	}
	if err := files.VerifyLocal(file, entry.file); err != nil {
		_ = file.Close()
		return nil
	}
	return file
}

// put moves a new copy into the folder, where it replaces the key's last one, and opens it.
func (c *copyCache) put(folder, key, script, made string) (*os.File, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	path := filepath.Join(folder, fmt.Sprintf("shown-%.12x", sha256.Sum256([]byte(key))))
	if before := c.entries[key]; before != nil {
		before.expiry.Stop()
	} else if c.entries == nil {
		c.entries = map[string]*cachedCopy{}
	}
	delete(c.entries, key)
	described := catalog.File{Name: path}
	file, err := os.Open(made)
	if err == nil {
		described.Bytes, described.Checksum, err = table.Measure(file)
	}
	if err = errors.Join(err, os.Rename(made, path)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	c.entries[key] = &cachedCopy{sha256.Sum256([]byte(script)), described, time.AfterFunc(copyLifetime, func() { _ = os.Remove(path) })}
	return file, nil
}

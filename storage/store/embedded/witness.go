package embedded

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"dossier/storage/store"
)

// Pebble takes a log or a manifest that ends early for a write that a crash cut off, and opens
// without it. It would then serve old versions as the latest. So a key of the last batch, which is
// in the log, and one of the last table, which is in the manifest, are noted beside it. A store that lacks one has lost writes.

var errLostWrites = errors.New("it lacks writes that were synced")

const (
	lastBatch = iota
	lastTable
)

var witnessFiles = [...]string{lastBatch: "last-batch", lastTable: "last-table"}

// A witness's file has the key's CRC-32, its length and the key.
const witnessHeader = 8

type witnesses struct {
	mu    sync.Mutex
	files [len(witnessFiles)]*os.File
	keys  [len(witnessFiles)][]byte
}

func (w *witnesses) open(folder string, db *pebble.DB) (err error) {
	for i, name := range witnessFiles {
		if w.files[i], err = os.OpenFile(filepath.Join(folder, name), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
			return err
		}
		content, _ := io.ReadAll(w.files[i]) // one that cannot be read shows nothing
		if len(content) < witnessHeader {
			continue
		}
		key := content[witnessHeader:min(len(content), witnessHeader+int(binary.BigEndian.Uint32(content[4:])))]
		if len(key) == 0 || crc32.ChecksumIEEE(key) != binary.BigEndian.Uint32(content) {
			continue
		}
		// A damaged table is no reason to give up the others.
		if _, closer, err := db.Get(key); errors.Is(err, pebble.ErrNotFound) {
			return errLostWrites
		} else if err == nil {
			_ = closer.Close()
		}
		w.keys[i] = key
	}
	return nil
}

// note needs no sync and may fail, since an earlier witness is as true.
func (w *witnesses) note(which int, collection string, r store.Record) {
	key := versionKey(documentPrefix(collection, r.Key), r.Stamp)
	content := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(key)), uint32(len(key)))
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, err := w.files[which].WriteAt(append(content, key...), 0); err == nil {
		w.keys[which] = key
	}
}

// dismiss must come before keys are removed from a range.
func (w *witnesses) dismiss(from, to []byte) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, key := range w.keys {
		if bytes.Compare(key, from) >= 0 && bytes.Compare(key, to) < 0 {
			w.keys[i], err = nil, errors.Join(err, w.files[i].Truncate(0))
		}
	}
	return err
}

// sync must come between dismiss and the removal, or a power cut could bring back a witness that is no longer true.
func (w *witnesses) sync() error {
	return errors.Join(w.files[lastBatch].Sync(), w.files[lastTable].Sync())
}

func (w *witnesses) close() error {
	return errors.Join(w.files[lastBatch].Close(), w.files[lastTable].Close())
}

const asideFolder = "damaged"

// setAside keeps the files of a store that cannot be opened, in the place of any that were set aside before.
func setAside(folder string) error {
	aside := filepath.Join(folder, asideFolder)
	if err := os.RemoveAll(aside); err != nil {
		return err
	}
	entries, err := os.ReadDir(folder)
	err = errors.Join(err, os.Mkdir(aside, 0o700))
	for _, entry := range entries {
		err = errors.Join(err, os.Rename(filepath.Join(folder, entry.Name()), filepath.Join(aside, entry.Name())))
	}
	return err
}

// removeOptionsFiles reports whether there were any. They have no checksum, and Pebble writes one at each start.
func removeOptionsFiles(folder string) (removed bool) {
	entries, _ := os.ReadDir(folder) // opening the store says what is wrong with the folder
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "OPTIONS-") && os.Remove(filepath.Join(folder, entry.Name())) == nil {
			removed = true
		}
	}
	return removed
}

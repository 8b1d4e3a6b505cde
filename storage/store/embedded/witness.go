package embedded

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"dossier/storage/store"
)

// If Pebble's log or manifest is truncated, Pebble assumes that a crash interrupted a write, and opens without what is missing.
// It would then serve old versions as the latest. So two keys are noted in files beside it, as witnesses: one of the last batch,
// which is in the log, and one of the last table, which is in the manifest. A store that lacks either key has lost writes.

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
	// noted has the turn of each witness.
	noted [len(witnessFiles)]uint64

	queues [len(witnessFiles)]struct {
		sync.Mutex
		turns uint64
	}
}

// inTurn makes one write at a time to the log or the manifest, and returns its place there.
// Writes may finish in another order, and only the last in the file is a witness for all the others.
func (w *witnesses) inTurn(which int, write func() error) (turn uint64, err error) {
	queue := &w.queues[which]
	queue.Lock()
	defer queue.Unlock()
	queue.turns++
	return queue.turns, write()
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

// note makes a synced record the witness, unless a later one is. It needs no sync and may fail, since the store must also still have the earlier witness.
func (w *witnesses) note(which int, turn uint64, collection string, r store.Record) {
	key := versionKey(documentPrefix(collection, r.Key), r.Stamp)
	content := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(key)), uint32(len(key)))
	w.mu.Lock()
	defer w.mu.Unlock()
	if turn < w.noted[which] {
		return
	}
	if _, err := w.files[which].WriteAt(append(content, key...), 0); err == nil {
		w.keys[which], w.noted[which] = key, turn
	}
}

// dismiss forgets the witnesses in a range. Call it before removing keys there, or the removal would look like lost writes.
func (w *witnesses) dismiss(from, to []byte) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, key := range w.keys {
		if bytes.Compare(key, from) >= 0 && bytes.Compare(key, to) < 0 {
			w.keys[i] = nil
			err = errors.Join(err, w.files[i].Truncate(0))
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

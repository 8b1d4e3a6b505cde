package embedded

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/klauspost/compress/s2"

	"dossier/storage/store"
)

// From this many bytes of documents, a Put is a table of its own. That is written
// once, where a batch goes to the log, then to a table, and then down the levels.
const ingestBytes = 2 << 20

// Put implements store.Store.
func (s *Store) Put(ctx context.Context, collection string, records []store.Record) error {
	s.inUse.RLock()
	defer s.inUse.RUnlock()
	if len(records) == 0 {
		return ctx.Err()
	}
	s.writing.RLock()
	defer s.writing.RUnlock()
	size := 0
	for _, r := range records {
		size += len(r.Body)
	}
	if size >= ingestBytes {
		return s.ingest(ctx, collection, records)
	}
	batch := s.db.NewBatch()
	defer batch.Close()
	if err := encode(collection, records, func(key, value []byte) error { return batch.Set(key, value, nil) }); err != nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	// The wait for the sync is outside the turn, so that batches can share one.
	turn, err := s.witnesses.inTurn(lastBatch, func() error { return s.db.ApplyNoSyncWait(batch, pebble.Sync) })
	if err != nil {
		return err
	}
	if err := batch.SyncWait(); err != nil {
		// Pebble's own Commit does the same, since a log that has failed can take nothing more.
		s.options.Logger.Fatalf("the store's log cannot be written: %v", err)
	}
	s.witnesses.note(lastBatch, turn, collection, records[0])
	return nil
}

func encode(collection string, records []store.Record, set func(key, value []byte) error) error {
	var value, packed []byte
	for _, r := range records {
		packed = s2.Encode(packed[:cap(packed)], r.Body)
		value = append(append(r.AppendMeta(value[:0]), '\n'), packed...)
		if err := set(versionKey(documentPrefix(collection, r.Key), r.Stamp), value); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) staging() string { return filepath.Join(s.folder, "staging") }

// ingest returns once the table and its entry in the manifest are synced.
func (s *Store) ingest(ctx context.Context, collection string, records []store.Record) error {
	order := func(a, b store.Record) int {
		return cmp.Or(strings.Compare(a.Key, b.Key), cmp.Compare(b.Stamp, a.Stamp))
	}
	records = slices.CompactFunc(slices.SortedFunc(slices.Values(records), order), func(a, b store.Record) bool { return order(a, b) == 0 })
	path, out, err := s.newTable()
	if err != nil {
		return err
	}
	defer os.Remove(path) // gone already if it was taken in
	if err := errors.Join(encode(collection, records, out.Set), out.Close(), ctx.Err()); err != nil {
		return err
	}
	turn, err := s.witnesses.inTurn(lastTable, func() error { return s.db.Ingest(ctx, []string{path}) })
	if err != nil {
		return s.failure(err)
	}
	s.witnesses.note(lastTable, turn, collection, records[0])
	return nil
}

// newTable starts a table for Pebble to take in.
func (s *Store) newTable() (path string, _ *sstable.Writer, _ error) {
	path = filepath.Join(s.staging(), rand.Text())
	file, err := vfs.Default.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return "", nil, err
	}
	buffered := objstorageprovider.NewFileWritable(bufferedFile{file, bufio.NewWriterSize(file, 256<<10)})
	return path, sstable.NewWriter(buffered, s.options.MakeWriterOptions(0, s.db.TableFormat())), nil
}

// bufferedFile spares a system call for each document.
type bufferedFile struct {
	vfs.File
	buffer *bufio.Writer
}

func (f bufferedFile) Write(p []byte) (int, error) { return f.buffer.Write(p) }

func (f bufferedFile) Sync() error { return errors.Join(f.buffer.Flush(), f.File.Sync()) }

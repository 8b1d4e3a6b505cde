package embedded

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"dossier/model/tuple"
)

// Old versions cannot be derived again, so a damaged table costs only the documents that it cannot give:
//
//  1. The table's span is read forward and backward, each way until a read fails. What lies between is the hole.
//  2. The hole grows to whole documents, so that no old version is left to pass for the latest.
//  3. Its collection loses its label, which has the cluster build the documents again.
//  4. The rest of the span is copied to new tables, and those replace the span in one step.
//
// For example, a table has versions 2 and 1 of documents A to E, and the block with C2 is damaged. Reading forward ends at B1, and
// reading backward at C1. So the hole is B and C with all their versions, and A, D and E are copied.

// salvagedBytes is the size of those new tables.
const salvagedBytes = 64 << 20

const mendingRounds = 8

// span is the keys from start up to but not including end.
type span struct{ start, end []byte }

// documentsFrom spans all versions of the documents of two keys, and all between them.
func documentsFrom(first, last []byte) span {
	return span{documentOf(first), past(documentOf(last))}
}

// documentOf returns a key without its stamp. A table's bound may have none.
func documentOf(key []byte) []byte {
	end := 0
	for range 2 {
		zero := bytes.IndexByte(key[end:], 0)
		if zero < 0 {
			return append(bytes.Clone(key), 0)
		}
		end += zero + 1
	}
	return bytes.Clone(key[:end])
}

// damageList has the spans of the tables that are known to be damaged. None overlaps another.
type damageList struct {
	mu    sync.Mutex
	spans []span
	// suspected says that a read has failed without naming a table.
	suspected bool
}

func (d *damageList) add(first, last []byte) { d.addSpan(documentsFrom(first, last)) }

func (d *damageList) addSpan(keys span) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.spans = slices.DeleteFunc(d.spans, func(other span) bool {
		overlaps := bytes.Compare(other.start, keys.end) < 0 && bytes.Compare(keys.start, other.end) < 0
		if overlaps {
			keys = span{slices.MinFunc([][]byte{keys.start, other.start}, bytes.Compare), slices.MaxFunc([][]byte{keys.end, other.end}, bytes.Compare)}
		}
		return overlaps
	})
	d.spans = append(d.spans, keys)
}

func (d *damageList) take() (spans []span, suspected bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	spans, suspected = d.spans, d.suspected
	d.spans, d.suspected = nil, false
	return spans, suspected
}

// failure replaces the text of a corruption error, which may quote keys. After any other error, the next Repair checks all tables.
func (s *Store) failure(err error) error {
	if pebble.IsCorruptionError(err) {
		return errors.New("a file of the store is damaged, and is being repaired; try again shortly")
	} else if err != nil {
		s.damage.mu.Lock()
		defer s.damage.mu.Unlock()
		s.damage.suspected = true
	}
	return err
}

// Repair implements store.Store.
func (s *Store) Repair(ctx context.Context, thorough bool) (mended int, err error) {
	s.inUse.RLock()
	defer s.inUse.RUnlock()
	known, suspected := s.damage.take()
	if known == nil && !suspected && !thorough {
		return 0, nil
	}
	// Removing one table may meet another that is damaged, and the next round then takes both.
	for range mendingRounds {
		// Reads go on reporting a table until it is gone. So a report only says where to look, and what is removed is what the check finds.
		if err := s.checkTables(ctx, known, thorough || suspected); err != nil {
			return mended, err
		}
		known, _ = s.damage.take()
		if known == nil {
			return mended, nil
		}
		for _, keys := range known {
			err = s.excise(ctx, keys)
			if err == nil {
				mended++
			} else {
				s.damage.addSpan(keys)
			}
		}
	}
	return mended, fmt.Errorf("repair the store: %w", cmp.Or(s.failure(err), errors.New("more of it is damaged")))
}

// checkTables reads the tables in the spans, or all, past Pebble's caches. It notes those that are damaged.
func (s *Store) checkTables(ctx context.Context, spans []span, all bool) error {
	// An iterator keeps the tables on disk, although a compaction may replace them.
	pin, err := s.db.NewIter(nil)
	if err != nil {
		return err
	}
	defer pin.Close()
	levels, err := s.db.SSTables()
	if errors.Is(err, fs.ErrNotExist) {
		// Pebble lists no tables while one is missing. A read that reaches it reports its span.
		for more := pin.First(); more && ctx.Err() == nil; {
			more = pin.Next()
		}
		return ctx.Err()
	}
	for _, info := range slices.Concat(levels...) {
		first, last := info.Smallest.UserKey, info.Largest.UserKey
		inSpan := func(keys span) bool {
			return bytes.Compare(first, keys.end) < 0 && bytes.Compare(keys.start, last) <= 0
		}
		if ctx.Err() == nil && (all || slices.ContainsFunc(spans, inSpan)) && !s.isSound(ctx, info) {
			s.damage.add(first, last)
		}
	}
	return errors.Join(err, ctx.Err())
}

func (s *Store) isSound(ctx context.Context, info pebble.SSTableInfo) bool {
	file, err := vfs.Default.Open(filepath.Join(s.folder, info.BackingSSTNum.String()+".sst"))
	if err != nil {
		return false
	}
	readable, err := sstable.NewSimpleReadable(file)
	if err != nil {
		_ = file.Close()
		return false
	}
	reader, err := sstable.NewReader(ctx, readable, s.options.MakeReaderOptions())
	if err != nil {
		_ = readable.Close()
		return false
	}
	defer reader.Close()
	return reader.ValidateBlockChecksums() == nil
}

// excise carries out steps 1 to 4 on one span.
func (s *Store) excise(ctx context.Context, keys span) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	kept := []span{keys}
	if hole, found := s.findHole(keys); found {
		s.log.Error("a file of the store is damaged; the documents in its damaged part are built again, without their old versions")
		// The label of any later collection that the hole reaches lies inside it.
		collection, _ := tuple.Next(hole.start)
		label := labelKey(string(collection.Text()))
		if err := errors.Join(s.witnesses.dismiss(hole.start, hole.end), s.witnesses.sync(), s.db.Delete(label, pebble.Sync)); err != nil {
			return err
		}
		kept = []span{{keys.start, hole.start}, {hole.end, keys.end}}
	}
	paths, err := s.copyOut(kept)
	defer func() {
		for _, path := range paths {
			_ = os.Remove(path) // gone already if it was taken in
		}
	}()
	switch whole := (pebble.KeyRange{Start: keys.start, End: keys.end}); {
	case err != nil:
	case paths == nil:
		err = s.db.Excise(ctx, whole)
	default:
		_, err = s.db.IngestAndExcise(ctx, paths, nil, nil, whole)
	}
	return err
}

// findHole finds none if Pebble's cache still has what the file has lost.
func (s *Store) findHole(keys span) (hole span, found bool) {
	before, failed := s.lastReadable(keys, (*pebble.Iterator).First, (*pebble.Iterator).Next)
	if !failed {
		return keys, false
	}
	after, _ := s.lastReadable(keys, (*pebble.Iterator).Last, (*pebble.Iterator).Prev)
	hole = keys
	if before != nil {
		hole.start = documentOf(before)
	}
	if after != nil && bytes.Compare(after, hole.start) >= 0 {
		hole.end = past(documentOf(after))
	}
	return hole, true
}

func (s *Store) lastReadable(keys span, start, step func(*pebble.Iterator) bool) (key []byte, failed bool) {
	records, err := s.db.NewIter(&pebble.IterOptions{LowerBound: keys.start, UpperBound: keys.end})
	if err != nil {
		return nil, true
	}
	for more := start(records); more; more = step(records) {
		if _, err := records.ValueAndErr(); err != nil {
			break
		}
		key = append(key[:0], records.Key()...)
	}
	return key, records.Close() != nil
}

// copyOut writes the records of the spans to new tables.
func (s *Store) copyOut(spans []span) (paths []string, err error) {
	var out *sstable.Writer
	size := 0
	finish := func() {
		if out != nil {
			err = errors.Join(err, out.Close())
			out, size = nil, 0
		}
	}
	defer finish()
	for _, keys := range spans {
		if bytes.Compare(keys.start, keys.end) >= 0 {
			continue
		}
		records, openErr := s.db.NewIter(&pebble.IterOptions{LowerBound: keys.start, UpperBound: keys.end})
		if openErr != nil {
			return paths, openErr
		}
		for more := records.First(); more && err == nil; more = records.Next() {
			if out == nil {
				var path string
				if path, out, err = s.newTable(); err != nil {
					break
				}
				paths = append(paths, path)
			}
			err = out.Set(records.Key(), records.Value())
			size += len(records.Value())
			if size >= salvagedBytes {
				finish()
			}
		}
		err = errors.Join(err, records.Close())
	}
	return paths, err
}

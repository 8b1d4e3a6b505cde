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
//  3. Its collection loses its mark, which has the cluster build the documents again.
//  4. The rest of the span is copied to new tables, and those take the span's place in one step.

// salvagedBytes is the size of those new tables.
const salvagedBytes = 64 << 20

const mendingRounds = 8

// span is the keys from start up to but not including end.
type span struct{ start, end []byte }

// documentsFrom spans all versions of the documents of two keys, and all between them.
func documentsFrom(first, last []byte) span {
	return span{documentOf(first), past(documentOf(last))}
}

// documentOf cuts the stamp off a key. A table's bound may have none.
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
	// doubted says that a read has failed without naming a table.
	doubted bool
}

func (d *damageList) add(first, last []byte) { d.addSpan(documentsFrom(first, last)) }

func (d *damageList) addSpan(s span) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.spans = slices.DeleteFunc(d.spans, func(other span) bool {
		overlaps := bytes.Compare(other.start, s.end) < 0 && bytes.Compare(s.start, other.end) < 0
		if overlaps {
			s = span{slices.MinFunc([][]byte{s.start, other.start}, bytes.Compare), slices.MaxFunc([][]byte{s.end, other.end}, bytes.Compare)}
		}
		return overlaps
	})
	d.spans = append(d.spans, s)
}

func (d *damageList) take() (spans []span, doubted bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	spans, doubted, d.spans, d.doubted = d.spans, d.doubted, nil, false
	return spans, doubted
}

// failure words the error of a read, whose own text may quote keys.
func (p *Store) failure(err error) error {
	if pebble.IsCorruptionError(err) {
		return errors.New("a file of the store is damaged, and is being repaired; try again shortly")
	} else if err != nil {
		p.damage.mu.Lock()
		defer p.damage.mu.Unlock()
		p.damage.doubted = true
	}
	return err
}

// Mend implements Store.
func (p *Store) Mend(ctx context.Context, thorough bool) (mended int, err error) {
	known, doubted := p.damage.take()
	if known == nil && !doubted && !thorough {
		return 0, nil
	}
	// Cutting one table out may meet another that is damaged, and the next round then takes both.
	for range mendingRounds {
		// Reads go on reporting a table until it is gone. So what is cut out is what a check finds.
		if err := p.checkTables(ctx, known, thorough || doubted); err != nil {
			return mended, err
		}
		known, _ = p.damage.take()
		if known == nil {
			return mended, nil
		}
		for _, s := range known {
			if err = p.cutOut(ctx, s); err == nil {
				mended++
			} else {
				p.damage.addSpan(s)
			}
		}
	}
	return mended, fmt.Errorf("repair the store: %w", cmp.Or(p.failure(err), errors.New("more of it is damaged")))
}

// checkTables reads the tables in the spans, or all, past Pebble's caches. It notes those that are damaged.
func (p *Store) checkTables(ctx context.Context, spans []span, all bool) error {
	// An iterator keeps the tables on disk, although a compaction may replace them.
	pin, err := p.db.NewIter(nil)
	if err != nil {
		return err
	}
	defer pin.Close()
	levels, err := p.db.SSTables()
	if errors.Is(err, fs.ErrNotExist) {
		// Pebble lists no tables while one is missing. A read that reaches it reports its span.
		for more := pin.First(); more && ctx.Err() == nil; {
			more = pin.Next()
		}
		return ctx.Err()
	}
	for _, info := range slices.Concat(levels...) {
		first, last := info.Smallest.UserKey, info.Largest.UserKey
		inSpan := func(s span) bool { return bytes.Compare(first, s.end) < 0 && bytes.Compare(s.start, last) <= 0 }
		if ctx.Err() == nil && (all || slices.ContainsFunc(spans, inSpan)) && !p.isSound(ctx, info) {
			p.damage.add(first, last)
		}
	}
	return errors.Join(err, ctx.Err())
}

func (p *Store) isSound(ctx context.Context, info pebble.SSTableInfo) bool {
	file, err := vfs.Default.Open(filepath.Join(p.folder, info.BackingSSTNum.String()+".sst"))
	if err != nil {
		return false
	}
	readable, err := sstable.NewSimpleReadable(file)
	if err != nil {
		_ = file.Close()
		return false
	}
	reader, err := sstable.NewReader(ctx, readable, p.options.MakeReaderOptions())
	if err != nil {
		_ = readable.Close()
		return false
	}
	defer reader.Close()
	return reader.ValidateBlockChecksums() == nil
}

func (p *Store) cutOut(ctx context.Context, s span) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	kept := []span{s}
	if hole, found := p.findHole(s); found {
		p.log.Error("a file of the store is damaged; the documents in its damaged part are built again, without their old versions")
		// The mark of any later collection that the hole reaches lies inside it.
		collection, _ := tuple.Next(hole.start)
		if err := errors.Join(p.witnesses.dismiss(hole.start, hole.end), p.witnesses.sync(), p.db.Delete(labelKey(string(collection.Text())), pebble.Sync)); err != nil {
			return err
		}
		kept = []span{{s.start, hole.start}, {hole.end, s.end}}
	}
	paths, err := p.copyOut(kept)
	defer func() {
		for _, path := range paths {
			_ = os.Remove(path) // gone already if it was taken in
		}
	}()
	switch whole := (pebble.KeyRange{Start: s.start, End: s.end}); {
	case err != nil:
	case paths == nil:
		err = p.db.Excise(ctx, whole)
	default:
		_, err = p.db.IngestAndExcise(ctx, paths, nil, nil, whole)
	}
	return err
}

// findHole finds none if Pebble's cache still has what the file has lost.
func (p *Store) findHole(s span) (hole span, found bool) {
	before, failed := p.lastReadable(s, (*pebble.Iterator).First, (*pebble.Iterator).Next)
	if !failed {
		return s, false
	}
	after, _ := p.lastReadable(s, (*pebble.Iterator).Last, (*pebble.Iterator).Prev)
	hole = s
	if before != nil {
		hole.start = documentOf(before)
	}
	if after != nil && bytes.Compare(after, hole.start) >= 0 {
		hole.end = past(documentOf(after))
	}
	return hole, true
}

func (p *Store) lastReadable(s span, start, step func(*pebble.Iterator) bool) (key []byte, failed bool) {
	records, err := p.db.NewIter(&pebble.IterOptions{LowerBound: s.start, UpperBound: s.end})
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
func (p *Store) copyOut(spans []span) (paths []string, err error) {
	var out *sstable.Writer
	size := 0
	finish := func() {
		if out != nil {
			out, size, err = nil, 0, errors.Join(err, out.Close())
		}
	}
	defer finish()
	for _, s := range spans {
		if bytes.Compare(s.start, s.end) >= 0 {
			continue
		}
		records, openErr := p.db.NewIter(&pebble.IterOptions{LowerBound: s.start, UpperBound: s.end})
		if openErr != nil {
			return paths, openErr
		}
		for more := records.First(); more && err == nil; more = records.Next() {
			if out == nil {
				var path string
				if path, out, err = p.newTable(); err != nil {
					break
				}
				paths = append(paths, path)
			}
			err, size = out.Set(records.Key(), records.Value()), size+len(records.Value())
			if size >= salvagedBytes {
				finish()
			}
		}
		err = errors.Join(err, records.Close())
	}
	return paths, err
}

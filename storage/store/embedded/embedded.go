package embedded

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/klauspost/compress/s2"

	"dossier/model/tuple"
	"dossier/storage/store"
)

// Store is the embedded store. A key is collection, document key and the
// stamp's complement, so a document's newest version comes first. A value is
// the meta line, a line feed and the body in S2.
type Store struct {
	db      *pebble.DB
	options *pebble.Options
	folder  string
	log     *slog.Logger

	// writing is shared by writers, and held alone while damage is cut out.
	writing   sync.RWMutex
	damage    damageList
	witnesses witnesses
}

// Open opens the store in the folder, making it if need be. If Pebble's own
// log or manifest is damaged, the files are set aside, and the store starts empty.
func Open(folder string, memoryBytes int64, log *slog.Logger) (*Store, error) {
	p, err := openPebble(folder, memoryBytes, log)
	if err != nil && removeOptionsFiles(folder) {
		p, err = openPebble(folder, memoryBytes, log)
	}
	if pebble.IsCorruptionError(err) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, errLostWrites) {
		log.Error("the store is damaged, so all documents are built again, without their old versions", "error", err, "kept_in", filepath.Join(folder, asideFolder))
		if err = setAside(folder); err == nil {
			p, err = openPebble(folder, memoryBytes, log)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open the store in %s: %w; if it is damaged, move that folder away, and all documents are built again", folder, err)
	}
	return p, nil
}

func openPebble(folder string, memoryBytes int64, log *slog.Logger) (_ *Store, err error) {
	p := &Store{folder: folder, log: log}
	options := &pebble.Options{
		// By default, a damaged table ends the process, and a missing one keeps the store from opening.
		EventListener:           &pebble.EventListener{DataCorruption: func(info pebble.DataCorruptionInfo) { p.damage.add(info.Bounds.Start, info.Bounds.End.Key) }},
		DisableConsistencyCheck: true,
		FormatMajorVersion:      pebble.FormatTableFormatV6,
		Logger:                  pebbleLog{log},
		CacheSize:               memoryBytes, // which memory tables count against
		MemTableSize:            uint64(min(32<<20, memoryBytes/8)),
		// A first load comes as one burst; stalling it helps nobody.
		MemTableStopWritesThreshold: 4,
		L0StopWritesThreshold:       100,
	}
	for level := range options.Levels {
		// A block is about one document, so an index in one level spares each lookup a read.
		options.Levels[level].IndexBlockSize = 128 << 10
		// Bodies are compressed once, before the log, and not again at every level.
		options.Levels[level].Compression = func() *sstable.CompressionProfile { return sstable.NoCompression }
	}
	limitLargeReads(options, memoryBytes)
	if p.db, err = openUnlessFull(folder, options); err != nil {
		return nil, err
	}
	options.EnsureDefaults()
	p.options = options
	if err := errors.Join(p.witnesses.open(folder, p.db), os.RemoveAll(p.staging()), os.Mkdir(p.staging(), 0o700)); err != nil {
		_ = p.Close() // the first error says more
		return nil, err
	}
	return p, nil
}

const stampBytes = 8

func collectionPrefix(collection string) []byte { return tuple.AppendText(nil, []byte(collection)) }

func documentPrefix(collection, key string) []byte {
	return tuple.AppendText(collectionPrefix(collection), []byte(key))
}

func versionKey(prefix []byte, stamp uint64) []byte {
	return binary.BigEndian.AppendUint64(bytes.Clone(prefix), ^stamp)
}

// past is the least key after all that start with the prefix, which ends in text's zero byte.
func past(prefix []byte) []byte { return append(bytes.Clone(prefix[:len(prefix)-1]), 1) }

// Prepare implements Store.
func (p *Store) Prepare(context.Context, string) error { return nil }

// Get implements Store.
func (p *Store) Get(ctx context.Context, collection, key string, asOf uint64) (store.Record, error) {
	prefix := documentPrefix(collection, key)
	versions, err := p.db.NewIter(&pebble.IterOptions{LowerBound: versionKey(prefix, asOf), UpperBound: past(prefix)})
	if err != nil {
		return store.Record{}, err
	}
	defer versions.Close()
	if !versions.First() {
		return store.Record{}, cmp.Or(p.failure(versions.Error()), store.ErrNotFound)
	}
	return readVersion(ctx, versions, true)
}

func stampOf(key []byte) uint64 { return ^binary.BigEndian.Uint64(key[len(key)-stampBytes:]) }

func readVersion(ctx context.Context, at *pebble.Iterator, withBody bool) (store.Record, error) {
	_, rest := tuple.Next(at.Key())
	key, _ := tuple.Next(rest)
	r := store.Record{Key: string(key.Text()), Stamp: stampOf(at.Key())}
	value, err := at.ValueAndErr()
	if err != nil {
		return r, err
	}
	meta, packed, _ := bytes.Cut(value, []byte("\n"))
	err = r.ReadMeta(meta)
	if err == nil && withBody {
		if err := store.Admit(ctx, r.Size); err != nil {
			return store.Record{}, err
		}
		r.Buffer = store.BodyBuffers.Get().(*[]byte)
		r.Body, err = s2.Decode((*r.Buffer)[:cap(*r.Buffer)], packed)
	}
	return r, err
}

// Scan implements Store.
func (p *Store) Scan(ctx context.Context, collection string, scan store.Scan) ([]store.Record, error) {
	versions, err := p.db.NewIter(&pebble.IterOptions{
		LowerBound: past(documentPrefix(collection, scan.After)), UpperBound: past(collectionPrefix(collection)),
	})
	if err != nil {
		return nil, err
	}
	defer versions.Close()
	var page []store.Record
	size := 0
	for versions.First(); versions.Valid() && len(page) < scan.Most() && size < store.PageBytes; {
		prefix := versions.Key()[:len(versions.Key())-stampBytes]
		if stampOf(versions.Key()) > scan.AsOf {
			versions.SeekGE(versionKey(prefix, scan.AsOf))
			continue
		}
		r, err := readVersion(ctx, versions, !scan.NoBodies)
		if store.EndsPage(err, page) {
			break
		} else if err != nil {
			return nil, err
		}
		page, size = append(page, r), size+len(r.Body)
		versions.SeekGE(past(prefix))
	}
	return page, errors.Join(p.failure(versions.Error()), ctx.Err())
}

// Forget implements Store. It deletes version by version, since many range tombstones slow reads down.
func (p *Store) Forget(ctx context.Context, collection string, kept []store.Record) error {
	p.writing.RLock()
	defer p.writing.RUnlock()
	versions, err := p.db.NewIter(nil)
	if err != nil {
		return err
	}
	defer versions.Close()
	batch := p.db.NewBatch()
	defer batch.Close()
	for _, r := range kept {
		prefix := documentPrefix(collection, r.Key)
		for versions.SeekGE(versionKey(prefix, r.Stamp-1)); versions.Valid() && bytes.HasPrefix(versions.Key(), prefix); versions.Next() {
			err = errors.Join(err, p.witnesses.dismiss(versions.Key(), append(bytes.Clone(versions.Key()), 0)), batch.Delete(versions.Key(), nil))
		}
		err = cmp.Or(err, p.failure(versions.Error())) // the next seek clears it
	}
	if err := errors.Join(err, p.witnesses.sync(), ctx.Err()); err != nil {
		return err
	}
	return batch.Commit(pebble.Sync)
}

// A collection's mark lies before all its documents, whose keys are never empty.
func labelKey(collection string) []byte { return versionKey(documentPrefix(collection, ""), 0) }

// SetLabel implements Store.
func (p *Store) SetLabel(_ context.Context, collection string, mark uint64) error {
	p.writing.RLock()
	defer p.writing.RUnlock()
	return p.db.Set(labelKey(collection), binary.BigEndian.AppendUint64(nil, mark), pebble.Sync)
}

// Label implements Store.
func (p *Store) Label(_ context.Context, collection string) (uint64, error) {
	value, closer, err := p.db.Get(labelKey(collection))
	if errors.Is(err, pebble.ErrNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, p.failure(err)
	}
	defer closer.Close()
	return binary.BigEndian.Uint64(value), nil
}

// Diagnose implements Store. Pebble's errors speak for themselves.
func (p *Store) Diagnose(context.Context) error { return nil }

// Close implements Store.
func (p *Store) Close() error { return errors.Join(p.db.Close(), p.witnesses.close()) }

type pebbleLog struct{ log *slog.Logger }

func (l pebbleLog) Infof(format string, args ...any)  { l.log.Debug(fmt.Sprintf(format, args...)) }
func (l pebbleLog) Errorf(format string, args ...any) { l.log.Error(fmt.Sprintf(format, args...)) }

// Fatalf must not return, and must not be recovered from: Pebble calls it when its log cannot be written.
func (l pebbleLog) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	os.Exit(1)
}

// Package embedded is the store in a local folder, on Pebble. Here a table and a manifest are Pebble's own files of those names.
//
// Invariants:
//   - Put returns once its records are synced.
//   - A damaged table costs only the documents that cannot be read from it. Each of those loses
//     all its versions, so that an old one cannot pass for the latest, and its collection loses its label. See mend.go.
//   - A store that has lost its latest synced writes is set aside when it is opened, and starts empty. See witness.go.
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
	"strings"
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
	db *pebble.DB
	// unopened are the options without the defaults that Pebble fills in.
	options, unopened *pebble.Options
	folder            string
	log               *slog.Logger

	// inUse is shared by all that use db, and held alone while Purge opens that anew.
	inUse sync.RWMutex
	// writing is shared by writers, and held alone while damage is removed.
	writing   sync.RWMutex
	damage    damageList
	witnesses witnesses
}

// Open opens the store in the folder, making it if need be. If Pebble's own
// log or manifest is damaged, the files are set aside, and the store starts empty.
func Open(folder string, memoryBytes int64, log *slog.Logger) (*Store, error) {
	s, err := openPebble(folder, memoryBytes, log)
	if err != nil && removeOptionsFiles(folder) {
		s, err = openPebble(folder, memoryBytes, log)
	}
	if pebble.IsCorruptionError(err) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, errLostWrites) {
		log.Error("the store is damaged, so all documents are built again, without their old versions",
			"error", err, "kept_in", filepath.Join(folder, asideFolder))
		err = setAside(folder)
		if err == nil {
			s, err = openPebble(folder, memoryBytes, log)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open the store in %s: %w; if it is damaged, move that folder away, and all documents are built again", folder, err)
	}
	return s, nil
}

func openPebble(folder string, memoryBytes int64, log *slog.Logger) (_ *Store, err error) {
	s := &Store{folder: folder, log: log}
	noteDamage := func(info pebble.DataCorruptionInfo) { s.damage.add(info.Bounds.Start, info.Bounds.End.Key) }
	options := &pebble.Options{
		// By default, a damaged table ends the process, and a missing one keeps the store from opening.
		EventListener:           &pebble.EventListener{DataCorruption: noteDamage},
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
	s.unopened = options.Clone()
	if s.db, err = openUnlessFull(folder, options); err != nil {
		return nil, err
	}
	options.EnsureDefaults()
	s.options = options
	if err := errors.Join(s.witnesses.open(folder, s.db), os.RemoveAll(s.staging()), os.Mkdir(s.staging(), 0o700)); err != nil {
		_ = s.Close() // the first error says more
		return nil, err
	}
	return s, nil
}

const asideFolder = "damaged"

// setAside moves the files of a store that cannot be opened to asideFolder, replacing any that were set aside before.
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

// removeOptionsFiles reports whether there were any. They may be damaged unnoticed, having no checksum, and Pebble writes a new one at each start.
func removeOptionsFiles(folder string) (removed bool) {
	entries, _ := os.ReadDir(folder) // opening the store says what is wrong with the folder
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "OPTIONS-") && os.Remove(filepath.Join(folder, entry.Name())) == nil {
			removed = true
		}
	}
	return removed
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

// Prepare implements store.Store.
func (s *Store) Prepare(context.Context, string) error { return nil }

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, collection, key string, asOf uint64) (store.Record, error) {
	s.inUse.RLock()
	defer s.inUse.RUnlock()
	prefix := documentPrefix(collection, key)
	versions, err := s.db.NewIter(&pebble.IterOptions{LowerBound: versionKey(prefix, asOf), UpperBound: past(prefix)})
	if err != nil {
		return store.Record{}, err
	}
	defer versions.Close()
	if !versions.First() {
		return store.Record{}, cmp.Or(s.failure(versions.Error()), store.ErrNotFound)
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

// Scan implements store.Store.
func (s *Store) Scan(ctx context.Context, collection string, scan store.Scan) ([]store.Record, error) {
	s.inUse.RLock()
	defer s.inUse.RUnlock()
	versions, err := s.db.NewIter(&pebble.IterOptions{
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
		page = append(page, r)
		size += len(r.Body)
		versions.SeekGE(past(prefix))
	}
	return page, errors.Join(s.failure(versions.Error()), ctx.Err())
}

// Forget implements store.Store. It deletes version by version, since many range tombstones slow reads down.
func (s *Store) Forget(ctx context.Context, collection string, oldestKept []store.Record) error {
	s.inUse.RLock()
	defer s.inUse.RUnlock()
	s.writing.RLock()
	defer s.writing.RUnlock()
	versions, err := s.db.NewIter(nil)
	if err != nil {
		return err
	}
	defer versions.Close()
	batch := s.db.NewBatch()
	defer batch.Close()
	for _, r := range oldestKept {
		prefix := documentPrefix(collection, r.Key)
		for versions.SeekGE(versionKey(prefix, r.Stamp-1)); versions.Valid() && bytes.HasPrefix(versions.Key(), prefix); versions.Next() {
			err = errors.Join(err, s.witnesses.dismiss(versions.Key(), append(bytes.Clone(versions.Key()), 0)), batch.Delete(versions.Key(), nil))
		}
		err = cmp.Or(err, s.failure(versions.Error())) // the next seek clears it
	}
	if err := errors.Join(err, s.witnesses.sync(), ctx.Err()); err != nil {
		return err
	}
	return batch.Commit(pebble.Sync)
}

// A collection's label lies before all its documents, whose keys are never empty.
func labelKey(collection string) []byte { return versionKey(documentPrefix(collection, ""), 0) }

// SetLabel implements store.Store.
func (s *Store) SetLabel(_ context.Context, collection string, label uint64) error {
	s.inUse.RLock()
	defer s.inUse.RUnlock()
	s.writing.RLock()
	defer s.writing.RUnlock()
	return s.db.Set(labelKey(collection), binary.BigEndian.AppendUint64(nil, label), pebble.Sync)
}

// Label implements store.Store.
func (s *Store) Label(_ context.Context, collection string) (uint64, error) {
	s.inUse.RLock()
	defer s.inUse.RUnlock()
	value, closer, err := s.db.Get(labelKey(collection))
	if errors.Is(err, pebble.ErrNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, s.failure(err)
	}
	defer closer.Close()
	return binary.BigEndian.Uint64(value), nil
}

// Split implements store.Store. There is only one server.
func (s *Store) Split(context.Context, string, []string) error { return nil }

// Diagnose implements store.Store. Pebble's errors speak for themselves.
func (s *Store) Diagnose(context.Context) error { return nil }

// Close implements store.Store.
func (s *Store) Close() error { return errors.Join(s.db.Close(), s.witnesses.close()) }

type pebbleLog struct{ log *slog.Logger }

func (l pebbleLog) Infof(format string, args ...any)  { l.log.Debug(fmt.Sprintf(format, args...)) }
func (l pebbleLog) Errorf(format string, args ...any) { l.log.Error(fmt.Sprintf(format, args...)) }

// Fatalf must not return, and must not be recovered from: Pebble calls it when its log cannot be written.
func (l pebbleLog) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	os.Exit(1)
}

package embedded

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// Pebble keeps what was overwritten or deleted in four places, and Purge clears each:
//
//  1. Older tables have the old values until a compaction merges them with the new.
//  2. A deletion has its key, and stays if its table is only moved down. Such a table gets a write on top, so that it must be merged.
//  3. Logs are reused without being emptied, and the manifest has the first and last key of every table that there has been.
//     Opening the database starts both anew. Reads and writes wait for that moment.
//  4. A witness's file may end in a part of a longer key, and a damaged store was set aside whole.

const mergeRounds = 4

// Purge implements store.Store.
func (s *Store) Purge(ctx context.Context, collections []string) (left string, _ error) {
	return "", s.purge(ctx, collections)
}

func (s *Store) purge(ctx context.Context, collections []string) error {
	for _, collection := range collections {
		if err := s.merge(ctx, collectionPrefix(collection)); err != nil {
			return fmt.Errorf("compact %s in the store: %w", collection, err)
		}
	}
	s.inUse.Lock()
	defer s.inUse.Unlock()
	return errors.Join(s.reopen(), s.witnesses.trim(), os.RemoveAll(filepath.Join(s.folder, asideFolder)))
}

// merge is steps 1 and 2.
func (s *Store) merge(ctx context.Context, prefix []byte) error {
	s.inUse.RLock()
	defer s.inUse.RUnlock()
	for range mergeRounds {
		if err := cmp.Or(s.db.Flush(), s.db.Compact(ctx, prefix, past(prefix), false)); err != nil {
			return s.failure(err)
		}
		levels, err := s.db.SSTables(pebble.WithProperties(), pebble.WithKeyRangeFilter(prefix, past(prefix)))
		if err != nil {
			return err
		}
		withDeletions := slices.DeleteFunc(slices.Concat(levels...), func(t pebble.SSTableInfo) bool { return t.Properties.NumDeletions == 0 })
		if len(withDeletions) == 0 {
			return nil
		}
		for _, info := range withDeletions {
			if err := s.touch(slices.MaxFunc([][]byte{info.Smallest.UserKey, prefix}, bytes.Compare)); err != nil {
				return err
			}
		}
	}
	return errors.New("versions are still being removed from it")
}

// touch writes a key again as it is.
func (s *Store) touch(key []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	value, closer, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return s.db.Delete(key, pebble.Sync)
	} else if err != nil {
		return s.failure(err)
	}
	defer closer.Close()
	return s.db.Set(key, value, pebble.Sync)
}

// reopen is step 3. Pebble removes old logs and tables in its own time, and only closing it waits for that. So it is closed twice.
func (s *Store) reopen() error {
	old, err := filepath.Glob(filepath.Join(s.folder, "MANIFEST-*"))
	if err := errors.Join(err, s.db.Flush()); err != nil {
		return err
	}
	for range 2 {
		err = errors.Join(err, s.db.Close())
		db, openErr := openUnlessFull(s.folder, s.unopened.Clone())
		if openErr != nil {
			s.options.Logger.Fatalf("the store cannot be opened again after a purge: %v", errors.Join(err, openErr))
		}
		s.db = db
	}
	all, _ := filepath.Glob(filepath.Join(s.folder, "MANIFEST-*"))
	if !slices.ContainsFunc(all, func(path string) bool { return !slices.Contains(old, path) }) {
		return errors.Join(err, errors.New("the store has started no new manifest"))
	}
	for _, path := range old {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}

// trim cuts each witness's file after its key.
func (w *witnesses) trim() (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, key := range w.keys {
		size := int64(0)
		if key != nil {
			size = int64(witnessHeader + len(key))
		}
		err = errors.Join(err, w.files[i].Truncate(size))
	}
	return err
}

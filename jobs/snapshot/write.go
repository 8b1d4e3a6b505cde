package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"dossier/model/tuple"
	"dossier/query/search"
	"dossier/storage/store"
)

// write stores documents, and beside them their keys for the change feed.
func (j Job) write(ctx context.Context, all []store.Record) error {
	records := j.withoutUnchanged(ctx, all)
	var keys []byte
	for _, record := range records {
		keys = tuple.AppendText(keys, []byte(record.Key))
	}
	list, changes := store.NewRecord("", j.Build.Stamp, store.Live, j.Model, keys), search.Changes(j.Document.Name)
	list.Key = fmt.Sprintf("%s-%016x", search.ChangesFrom(list.Stamp), list.Hash)
	var both errgroup.Group
	if len(records) > 0 {
		both.Go(func() error {
			return cmp.Or(j.Store.Prepare(ctx, changes), j.Store.Put(ctx, changes, []store.Record{list}))
		})
	}
	return errors.Join(j.writeWithEntries(ctx, all, records), both.Wait())
}

// withoutUnchanged spares the store a new version of each document, when a person asks for a rebuild. All earlier builds have
// ended by then, and have shaped the documents as this one does. Any other build has a change behind it, so most of its documents differ.
func (j Job) withoutUnchanged(ctx context.Context, records []store.Record) (changed []store.Record) {
	if !j.Asked || j.Build.First {
		return records
	}
	isSame := make([]bool, len(records))
	// What cannot be read is written again, which may be just what the rebuild is for.
	_ = j.readEach(ctx, records, j.Build.Stamp-1, func(i int, stored store.Record) { isSame[i] = isServed(records[i], stored) })
	for i, record := range records {
		if !isSame[i] {
			changed = append(changed, record)
		}
	}
	return changed
}

func isServed(fresh, stored store.Record) bool {
	return stored.State == fresh.State && bytes.Equal(stored.Body, fresh.Body) && (stored.State == store.Removed || stored.Intact())
}

// writeWithEntries stores the new search entries, then the documents, and then removes the old entries. In that order no entry
// is ever missing, and one too many does no harm, because a search checks each entry against the document.
// The documents that have not changed get their entries too, since a prune keeps only those that the latest full build has written.
func (j Job) writeWithEntries(ctx context.Context, records, changed []store.Record) error {
	if len(j.Document.Find) == 0 {
		return j.putIfAny(ctx, j.Document.Name, changed)
	}
	before := make([][]string, len(records))
	if !j.Build.First {
		err := j.readEach(ctx, records, j.Build.Stamp-1, func(i int, old store.Record) { before[i] = j.entries(old) })
		if err != nil {
			return err
		}
	}
	var added, removed []store.Record
	for i, record := range records {
		entries := j.entries(record)
		for _, entry := range entries {
			added = append(added, store.NewRecord(entry, j.Build.Stamp, store.Live, j.Model, nil))
		}
		for _, entry := range before[i] {
			if !slices.Contains(entries, entry) {
				removed = append(removed, store.NewRecord(entry, j.Build.Stamp, store.Removed, j.Model, nil))
			}
		}
	}
	terms := search.Terms(j.Document.Name)
	if err := errors.Join(j.Store.Prepare(ctx, terms), j.putIfAny(ctx, terms, added)); err != nil {
		return err
	}
	if err := j.putIfAny(ctx, j.Document.Name, changed); err != nil {
		return err
	}
	return j.putIfAny(ctx, terms, removed)
}

func (j Job) putIfAny(ctx context.Context, collection string, records []store.Record) error {
	if len(records) == 0 {
		return nil
	}
	return j.Store.Put(ctx, collection, records)
}

func (j Job) entries(r store.Record) []string {
	if r.State != store.Live || !r.Intact() {
		return nil
	}
	return search.Entries(search.ListsOf(j.Document, j.Build.SearchFormats), r.Key, r.Body)
}

// readEach visits, side by side, what the store has for the records' keys. A key that it lacks is a removed one.
func (j Job) readEach(ctx context.Context, records []store.Record, asOf uint64, visit func(int, store.Record)) error {
	keys := make([]string, len(records))
	for i, record := range records {
		keys[i] = record.Key
	}
	return store.GetEach(ctx, j.Store, j.Document.Name, keys, asOf, visit)
}

// recordDeliveries records, by table, which deliveries the job's stamp stands for.
func (j Job) recordDeliveries(ctx context.Context) error {
	byTable := map[int][]uint64{}
	for _, change := range j.Build.Changes {
		byTable[change.Table] = append(byTable[change.Table], change.Deliveries...)
	}
	if len(byTable) == 0 || j.Build.Wide {
		return nil
	}
	text, _ := json.Marshal(byTable)
	builds := search.Builds(j.Document.Name)
	if err := j.Store.Prepare(ctx, builds); err != nil {
		return err
	}
	return j.Store.Put(ctx, builds, []store.Record{store.NewRecord(search.BuildKey(j.Build.Stamp), j.Build.Stamp, store.Live, j.Model, text)})
}

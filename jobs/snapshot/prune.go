package snapshot

import (
	"context"
	"errors"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/model"
	"dossier/query/search"
	"dossier/storage/store"
)

// Prune removes each document's versions before the one that was served at the horizon.
// It also removes the search entries, lists of keys and lists of deliveries from up to the horizon that are no longer needed.
func Prune(ctx context.Context, s store.Store, task *catalog.PruneTask) (catalog.Tally, error) {
	_, termsErr := prune(ctx, s, search.Terms(task.Document), task, func(r store.Record) bool { return r.State == store.Removed })
	_, buildsErr := prune(ctx, s, search.Builds(task.Document), task, func(store.Record) bool { return true })
	_, changesErr := prune(ctx, s, search.Changes(task.Document), task, func(store.Record) bool { return true })
	tally, err := prune(ctx, s, task.Document, task, func(store.Record) bool { return false })
	return tally, errors.Join(termsErr, buildsErr, changesErr, err)
}

// TrimEntries removes the search entries that the document's last full build did not write. The task's horizon is that build's stamp.
// The first release did not record the stamp. Without it, only the entries of fields that are no longer declared are removed.
// So are all entries in a format that is no longer written.
func TrimEntries(ctx context.Context, s store.Store, d *model.Document, task *catalog.PruneTask, modelVersion uint64) error {
	lists := search.ListsOf(d, task.SearchFormats)
	for scan := (store.Scan{AsOf: store.Latest, NoBodies: true}); ; {
		page, err := s.Scan(ctx, search.Terms(d.Name), scan)
		if err != nil || len(page) == 0 {
			return err
		}
		scan.After = page[len(page)-1].Key
		page = slices.DeleteFunc(page, func(entry store.Record) bool {
			declared := slices.ContainsFunc(lists, func(l search.List) bool { return strings.HasPrefix(entry.Key, l.Bound("")) })
			return entry.Model > modelVersion || (declared && entry.Stamp >= task.Horizon)
		})
		for i := range page {
			page[i].Stamp++
		}
		if err := s.Forget(ctx, search.Terms(d.Name), page); err != nil {
			return err
		}
	}
}

// prune removes each key's versions before the one at the horizon, and that one too where forgetsAll says so.
func prune(ctx context.Context, s store.Store, collection string, task *catalog.PruneTask, forgetsAll func(store.Record) bool) (tally catalog.Tally, _ error) {
	for scan := (store.Scan{AsOf: task.Horizon, NoBodies: true}); ; {
		page, err := s.Scan(ctx, collection, scan)
		if err != nil || len(page) == 0 {
			return tally, err
		}
		scan.After = page[len(page)-1].Key
		page = slices.DeleteFunc(page, func(r store.Record) bool { return r.Stamp <= task.Done })
		for i := range page {
			if forgetsAll(page[i]) {
				page[i].Stamp++
			}
		}
		if err := s.Forget(ctx, collection, page); err != nil {
			return tally, err
		}
		tally.Documents += int64(len(page))
	}
}

// Purge removes all that the store has of a document.
func Purge(ctx context.Context, s store.Store, document string, horizon uint64) (tally catalog.Tally, err error) {
	for _, collection := range search.Collections(document) {
		removed, err := prune(ctx, s, collection, &catalog.PruneTask{Horizon: horizon}, func(store.Record) bool { return true })
		if err != nil {
			return tally, err
		} else if collection == document {
			tally = removed
		}
	}
	_, err = s.Purge(ctx, search.Collections(document))
	return tally, err
}

package snapshot

import (
	"context"
	"slices"

	"dossier/catalog"
	"dossier/storage/store"
)

// Prune keeps, of each document, the version that was served at the horizon and all later ones.
func Prune(ctx context.Context, s store.Store, task *catalog.PruneTask) (catalog.Tally, error) {
	var tally catalog.Tally
	for scan := (store.Scan{AsOf: task.Horizon, NoBodies: true}); ; {
		page, err := s.Scan(ctx, task.Document, scan)
		if err != nil || len(page) == 0 {
			return tally, err
		}
		scan.After = page[len(page)-1].Key
		page = slices.DeleteFunc(page, func(r store.Record) bool { return r.Stamp <= task.Done })
		if err := s.Forget(ctx, task.Document, page); err != nil {
			return tally, err
		}
		tally.Documents += int64(len(page))
	}
}

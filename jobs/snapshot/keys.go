package snapshot

import (
	"bytes"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/extsort"
	"dossier/storage/store"
	"dossier/storage/table"
)

func (a *attempt) findKeys(result *catalog.Result) *extsort.Sorter {
	if a.Kind == catalog.SnapshotJob {
		return a.affectedKeys(result)
	}
	return a.allKeys()
}

// joins reports whether the row can be reached at its place. Null joins
// nothing, but a document's key may have null parts as long as one is not.
func joins(p *model.Place, row tuple.Fields) bool {
	nulls := row.Nulls(p.Own.Slots)
	return nulls == 0 || (p.Parent == nil && nulls < len(p.Own.Slots))
}

// allKeys returns the keys of all root rows, and those in the store, since a document whose root row is gone must be removed.
func (a *attempt) allKeys() *extsort.Sorter {
	keys, root := a.work.NewSorter(), a.Document.Root
	roots := a.rows(root, root.Own, table.Everything, root.Own.Slots)
	defer roots.Close()
	var key []byte
	var sample []string
	stride := 1 + a.Build.Tables[root.Table.ID].Rows/sampledKeys
	for _, row := range roots.With(nil) {
		if joins(root, row) {
			key = row.Pick(key[:0], root.Own.Slots)
			keys.Add(key, nil)
			if keys.Len()%stride == 0 {
				sample = append(sample, value.DocumentKey(a.Document.KeyColumns, key))
			}
		}
	}
	for scan := (store.Scan{AsOf: a.Build.Stamp, NoBodies: true}); ; {
		page, err := a.Store.Scan(a.work.Context(), a.Document.Name, scan)
		if err == nil && len(page) == 0 && scan.After == "" && a.Kind == catalog.RebuildJob {
			a.splitStore(sample, keys.Len())
		}
		if a.work.Failed(err) || len(page) == 0 {
			return keys
		}
		for _, record := range page {
			scan.After = record.Key
			if record.State != store.Removed {
				a.addStoredKey(keys, record.Key)
			}
		}
	}
}

// So many keys stand for all when the store is split.
const sampledKeys = 8192

// splitStore spreads an empty collection over servers before its first documents come. One region would take all their writes, and split again and again.
func (a *attempt) splitStore(sample []string, documents int64) {
	size := documents * a.work.Sizes.RangeBytes / int64(a.documentsPerRange())
	_ = a.Store.Split(a.work.Context(), a.Document.Name, store.SplitKeys(sample, size, a.work.Sizes.RegionBytes)) // without it the build is only slower
}

// addStoredKey adds a key from the store, if a row could have it under this model. If none could, it removes the document at once.
func (a *attempt) addStoredKey(keys *extsort.Sorter, stored string) {
	columns := a.Document.KeyColumns
	key, err := value.ParseDocumentKey(columns, value.DocumentKeyParts(columns, stored))
	if err == nil && value.DocumentKey(columns, key) == stored && !bytes.Equal(key, bytes.Repeat(tuple.Null, len(columns))) {
		keys.Add(key, nil)
	} else {
		a.out.add(stored, store.Removed, nil)
	}
}

package erase

import (
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// Runs takes out of one index the entries of the people's rows that no reader gets: those that a newer run hides, and tombstones.
// Their keys have just been replayed, so the entries that readers do get have nothing left to erase.
//
// For example, row 7 has been erased, and row 9, whose key is PII, removed:
//
//	run 0, oldest   7=Ann  8=Bob  9=Cy        8=Bob
//	run 1, newest   7=null        9=          7=null
func Runs(w *table.Workspace, m *model.Model, found map[int][]catalog.File, task *catalog.EraseTask) *catalog.EraseResult {
	t, result := m.TableByID(task.Table), &catalog.EraseResult{}
	theirs := Keys(w, t, found)
	keys, leading := slices.Sorted(maps.Keys(theirs)), 0
	for _, index := range t.Indexes {
		if index.ID == task.Index {
			leading = len(index.Slots)
		}
	}
	dead, seen := map[string][]string{}, map[string]bool{}
	for _, run := range slices.Backward(w.ExpandRuns(task.Runs)) {
		for _, file := range run {
			visit := func(c *table.Cursor) {
				key, row := string(c.Key()), c.Row()
				if seen[key] || len(row) == 0 || (leading == 0 && table.IsTombstone(t, tuple.Fields(nil).Split(row))) {
					dead[file.Name] = append(dead[file.Name], key)
				}
				seen[key] = true
			}
			if leading == 0 {
				seekEach(w, t, file, keys, visit)
			} else {
				scanFor(w, file, leading, theirs, visit)
			}
		}
	}
	swapEach(w, result, t.ID, slices.Concat(task.Runs...), func(file catalog.File) ([]catalog.File, bool) {
		if dead[file.Name] == nil {
			return nil, false
		}
		result.Count(catalog.InTables, 1)
		return without(w, t, task.Index, file, dead[file.Name]), true
	})
	return result
}

func seekEach(w *table.Workspace, t *model.Table, file catalog.File, keys []string, visit func(*table.Cursor)) {
	from, _ := slices.BinarySearch(keys, string(file.Low))
	to, _ := slices.BinarySearch(keys, string(file.High)+"\x00")
	c := w.NewKeyCursor(t, catalog.Runs{{file}}, int64(to-from))
	defer c.Close()
	for _, key := range keys[from:to] {
		if c.Seek([]byte(key)) && string(c.Key()) == key {
			visit(c)
		}
	}
}

// scanFor reads all keys of another index, since an old entry may lie under any value that its row has had.
func scanFor(w *table.Workspace, file catalog.File, leading int, theirs map[string]bool, visit func(*table.Cursor)) {
	c := w.NewCursor(catalog.Runs{{file}}, table.Everything)
	defer c.Close()
	for more := c.Seek(nil); more; more = c.Next() {
		key := c.Key()
		for range leading {
			_, key = tuple.Next(key)
		}
		if theirs[string(key)] {
			visit(c)
		}
	}
}

// without copies a file of a run but for some keys, which are in order. A nil table is the archive.
func without(w *table.Workspace, t *model.Table, index string, file catalog.File, keys []string) []catalog.File {
	return editRun(w, t, index, file, func(key, row []byte) ([]byte, bool) {
		if len(keys) > 0 && keys[0] == string(key) {
			keys = keys[1:]
			return nil, false
		}
		return row, true
	})
}

func editRun(w *table.Workspace, t *model.Table, index string, file catalog.File, edit func(key, row []byte) (_ []byte, keep bool)) []catalog.File {
	out, c := w.NewBackgroundWriter(table.IndexLayout(t, index)), w.NewCursor(catalog.Runs{{file}}, table.Everything)
	defer out.Wait()
	if index == model.KeyIndex {
		c = w.NewKeyCursor(t, catalog.Runs{{file}}, table.Everything)
	}
	defer c.Close()
	for more := c.Seek(nil); more; more = c.Next() {
		// After a failed read the row is empty, and a typed file cannot take that.
		if row, keep := edit(c.Key(), c.Row()); keep && (len(row) > 0 || !w.Failed(nil)) {
			out.Add(c.Key(), row)
		}
	}
	return out.Close()
}

// EditArchive rewrites the files of one of the archive's indexes in which edit changes or drops an entry. It sees older entries of a key too.
func EditArchive(w *table.Workspace, result *catalog.EraseResult, index string, runs catalog.Runs, edit func(key, row []byte) (_ []byte, changed bool)) {
	swapEach(w, result, catalog.LedgerTable, slices.Concat(runs...), func(file catalog.File) ([]catalog.File, bool) {
		c, changes := w.NewCursor(catalog.Runs{{file}}, table.Everything), false
		defer c.Close()
		for more := c.Seek(nil); more && !changes; more = c.Next() {
			_, changes = edit(c.Key(), c.Row())
		}
		if !changes {
			return nil, false
		}
		return editRun(w, nil, index, file, func(key, row []byte) ([]byte, bool) {
			if edited, changed := edit(key, row); changed {
				return edited, edited != nil
			}
			return row, true
		}), true
	})
}

// Package erase has the tasks that take people out of tables, documents and the audit log. coordinator/plan/erasure has their order,
// model/erased says whose a row is, and ingest/erase deals with delivered files.
//
// Invariants:
//
//  1. A file is written again only if it has something of theirs. Its other rows stay as they are, in their order.
//  2. A task that runs again, or on what it has already erased, changes nothing more.
package erase

import (
	"crypto/cipher"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/erased"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/table"
)

// SealPurpose derives the key of catalog.ErasureRequest.SealedKeys.
const SealPurpose = "keys of people to erase"

// Seal encrypts the keys of some people. Each has a text for each column.
func Seal(sealer cipher.AEAD, keys [][]string) []byte {
	text, _ := json.Marshal(keys)
	return sealer.Seal(nil, nil, text, nil)
}

// Rows yields the history rows that erasing the people on the list takes, each table's after those that they belong to. A row lasts until the next.
// It first adds to the list what leads from one row to another, and gives those hashes to learnt.
// With ownOnly, it leaves out the rows of other people that go with theirs.
func Rows(
	w *table.Workspace, m *model.Model, list *erased.List, stored func(table int) *catalog.Table, learnt *[]byte, ownOnly bool,
) iter.Seq2[*model.Table, tuple.Fields] {
	return func(yield func(*model.Table, tuple.Fields) bool) {
		*learnt = append(*learnt, trace(w, m, list, stored)...)
		var fields tuple.Fields
		for _, t := range m.SubjectTables() {
			judge := list.Judge(m, t.ID)
			files, _ := catalog.SplitGroups(w.Expand(stored(t.ID).History))
			for row := range (table.History{Work: w, Table: t}).Where(files, judge.Slots(), judge.Takes) {
				fields = fields.Split(row)
				if (!ownOnly || judge.Owns(fields)) && !yield(t, ownPart(t, judge, fields)) {
					return
				}
			}
		}
	}
}

// ownPart gives a row that erasing takes. Of someone else's it gives only the key and the arrival, since the other values are not theirs.
func ownPart(t *model.Table, judge *erased.Judge, row tuple.Fields) tuple.Fields {
	if judge.Owns(row) {
		return row
	}
	row = slices.Clone(row)
	row[len(t.Stored)+table.Extra] = tuple.Null
	for slot := range t.Stored {
		if !slices.Contains(t.KeySlots, slot) {
			row[slot] = tuple.Null
		}
	}
	return row
}

// Find copies the people's rows out of history, and adds to the list what their rows are known by.
func Find(w *table.Workspace, m *model.Model, list *erased.List, stored func(table int) *catalog.Table) *catalog.EraseResult {
	result, copies := &catalog.EraseResult{}, newCopies(w)
	rewritten := slices.DeleteFunc(slices.Clone(m.Documents), func(d *model.Document) bool { return !m.RewritesReplicasOf(d.Name) })
	walk := Walk{Work: w, Rows: map[*model.Table][]tuple.Fields{}, Stored: stored}
	for t, row := range Rows(w, m, list, stored, &result.Hashes, false) {
		copies.add(t, row)
		if len(rewritten) > 0 {
			walk.Rows[t] = append(walk.Rows[t], tuple.Fields(nil).Split(row.Append(nil)))
		}
	}
	result.Found, result.Documents = copies.close(), map[string][]catalog.File{}
	// A replica may have versions that the store has let go of.
	for _, d := range rewritten {
		keys, eraser := map[string]bool{}, &erased.Documents{List: list, Model: m}
		for _, key := range walk.Keys(d) {
			keys[key] = eraser.EraseRecord(d, key, false, nil).HasTheirKey
		}
		result.Documents[d.Name] = WriteKeys(w, keys)
	}
	return result
}

// copies writes the rows of catalog.Erasure.Found.
type copies struct {
	work *table.Workspace
	out  map[int]*table.Writer
}

func newCopies(w *table.Workspace) copies { return copies{w, map[int]*table.Writer{}} }

func (c copies) add(t *model.Table, row tuple.Fields) {
	if c.out[t.ID] == nil {
		c.out[t.ID] = c.work.NewWriter(table.ExcerptLayout(t))
	}
	c.out[t.ID].Add(table.AppendKey(nil, t, row), row.Append(nil))
}

func (c copies) close() map[int][]catalog.File {
	found := map[int][]catalog.File{}
	for id, out := range c.out {
		found[id] = c.work.Shorten(out.Close())
	}
	return found
}

// rowsIn yields the rows of some files in the layout of history.
func rowsIn(w *table.Workspace, t *model.Table, files []catalog.File) iter.Seq[tuple.Fields] {
	return func(yield func(tuple.Fields) bool) {
		var fields tuple.Fields
		for row := range (table.History{Work: w, Table: t}).All(w.Expand(files)) {
			fields = fields.Split(row)
			if !yield(fields) {
				return
			}
		}
	}
}

// Origins lists where the rows which were found have come from.
func Origins(w *table.Workspace, m *model.Model, found map[int][]catalog.File) catalog.Origins {
	origins := catalog.Origins{}
	for _, t := range m.SubjectTables() {
		for row := range rowsIn(w, t, found[t.ID]) {
			NoteOrigin(origins, t, row)
		}
	}
	return origins
}

// NoteOrigin adds where a row has come from.
func NoteOrigin(origins catalog.Origins, t *model.Table, row tuple.Fields) {
	file := table.OriginOf(t, row)
	origins[file] = append(origins[file], row[len(t.Stored)+table.Line].Int())
}

// Keys gives those of the rows that were found in a table.
func Keys(w *table.Workspace, t *model.Table, found map[int][]catalog.File) map[string]bool {
	keys := map[string]bool{}
	for row := range rowsIn(w, t, found[t.ID]) {
		keys[string(table.AppendKey(nil, t, row))] = true
	}
	return keys
}

// Shared gives a test of whether someone else's row has one of the people's values too, as with a town. Its first call reads the PII in history.
func Shared(w *table.Workspace, m *model.Model, list *erased.List, words *erased.Words, stored func(table int) *catalog.Table) func(word string) bool {
	read := sync.OnceValue(func() map[string]bool {
		shared := map[string]bool{}
		var text []byte
		for _, t := range m.SubjectTables() {
			judge, columns := list.Judge(m, t.ID), slices.DeleteFunc(slices.Clone(t.Stored), func(c *model.Column) bool { return !c.PII })
			files, _ := catalog.SplitGroups(w.Expand(stored(t.ID).History))
			table.History{Work: w, Table: t}.Scan(files, append(judge.Slots(), model.SlotsOf(columns)...), func(row tuple.Fields) bool {
				for _, c := range columns {
					text = value.AppendText(text[:0], c.Type, row[c.Slot])
					if word, found := words.Match(text); found && !shared[word] && !judge.Owns(row) {
						shared[word] = true
					}
				}
				return true
			})
		}
		return shared
	})
	return func(word string) bool { return read()[word] }
}

// ErrOtherKeys says that the keys of a request cannot be read.
var ErrOtherKeys = errors.New("the cluster was restored with new keys while they were being erased; erase them again")

// AddWords adds the keys that were asked for, and the values of the rows that were found. The model is the one that the erasure began under.
func AddWords(w *table.Workspace, words *erased.Words, m *model.Model, sealer cipher.AEAD, e *catalog.Erasure) error {
	for _, t := range m.SubjectTables() {
		for row := range rowsIn(w, t, e.Found[t.ID]) {
			words.AddRow(m, t, row, row[len(t.Stored)+table.Extra])
		}
	}
	for _, request := range e.Requests {
		if request.SealedKeys == nil {
			continue
		}
		var keys [][]string
		if text, err := sealer.Open(nil, nil, request.SealedKeys, nil); err != nil || json.Unmarshal(text, &keys) != nil {
			return ErrOtherKeys
		}
		s := m.Subject(request.Subject)
		for _, parts := range keys {
			key, err := value.ParseDocumentKey(s.KeyColumns(), parts)
			if err != nil {
				return fmt.Errorf("the key of subject %s has changed its type meanwhile; erase them again: %w", s.Name, err)
			}
			words.AddRow(m, s.Holdings[0].Table, erased.RootRow(s, key), tuple.Null)
		}
	}
	return nil
}

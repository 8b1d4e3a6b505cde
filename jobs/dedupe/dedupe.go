// Package dedupe applies a table's history to its current rows. A task makes a new run in each index, and the change.
//
// Invariants:
//
//  1. A task decides the keys of its range, and no others.
//  2. Deliveries give the same rows whether they are applied one at a time in order, as one batch, or in a replay.
//  3. A row that deletes its key stays in the key index with its rank, so that an older row that comes late loses to it.
//     The other indexes have only live rows, and a tombstone where a row has left.
//  4. The change has exactly the live rows whose declared columns differ from before: as they were, and as they are.
package dedupe

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"dossier/catalog"
	"dossier/model"
	"dossier/storage/table"
)

// Run applies the task's history to its key range of the table.
//
// It sorts the incoming rows by key and arrival and walks them beside the
// stored rows. An incremental task seeks to each incoming key, so its cost
// follows the change; a whole-table task visits every stored key too.
func Run(w *table.Workspace, t *model.Table, task *catalog.DedupeTask) *catalog.Result {
	overlapping := slices.DeleteFunc(w.Expand(task.History), func(f catalog.File) bool { return !task.Range.Overlaps(f) })
	history, groups := catalog.SplitGroups(overlapping)
	seeks, _ := catalog.Totals(overlapping)
	asked := askedKeys(table.History{Work: w, Table: t}, task)
	if task.Reach > 0 {
		history = excerpt(table.History{Work: w, Table: t}, task, asked, history, groups)
		seeks, _ = catalog.Totals(history)
	}
	removals, found := findRemovals(w, t, task, history, groups)
	if task.Whole {
		seeks = table.Everything
	}
	m := &merge{
		table: t, task: task, stored: w.NewKeyCursor(t, task.Stored, seeks),
		resolver: newResolver(t, task), out: newOutput(w, t, task),
	}
	defer m.stored.Close()
	defer m.out.keyIndex.Wait()
	if task.Whole {
		m.moreStored = m.stored.Seek(task.Range.From)
	}
	m.stored.Expect(func(yield func([]byte) bool) {
		for row := range unsortedRows(w, t, task, history) {
			if !yield(row.key) {
				return
			}
		}
	})
	m.resolve(sortedRows(w, t, task, history), alsoAt(asked, removals))

	if m.resolver.problem != nil {
		return &catalog.Result{Problem: m.resolver.problem}
	}
	result := m.out.close()
	result.Counts = m.resolver.counted()
	result.InScope, result.Turnover, result.Outdated = m.resolver.inScope, m.resolver.turnover, m.resolver.outdated
	result.SendersRows, result.SplitGroups = found.sendersRows, found.split
	return result
}

// merge pairs each key with its stored row, and passes the resolver's decision to the output.
type merge struct {
	table      *model.Table
	task       *catalog.DedupeTask
	stored     *table.Cursor
	moreStored bool
	before     currentRow // the stored row of the key being resolved
	resolver   *resolver
	out        *output
}

// resolve takes the rows and removals together by key, with each removal before the rows of its delivery.
func (m *merge) resolve(rows iter.Seq[*incoming], removals iter.Seq[*removal]) {
	var key []byte
	moveTo := func(next []byte) {
		if !bytes.Equal(next, key) {
			m.finish(key)
			key = append(key[:0], next...)
			m.start(key)
		}
	}
	nextRemoval, stop := iter.Pull(removals)
	defer stop()
	r, more := nextRemoval()
	removeBefore := func(row *incoming) {
		for ; more && (row == nil || cmp.Or(bytes.Compare(r.key, row.key), cmp.Compare(r.delivery, row.delivery)) <= 0); r, more = nextRemoval() {
			moveTo(r.key)
			m.resolver.remove(r)
		}
	}
	for row := range rows {
		removeBefore(row)
		moveTo(row.key)
		if !row.isReverted {
			m.resolver.apply(row)
		}
	}
	removeBefore(nil)
	m.finish(key)
	m.carryStored(nil)
}

func (m *merge) start(key []byte) {
	if m.task.Whole {
		m.carryStored(key)
		m.takeStored(m.moreStored && bytes.Equal(m.stored.Key(), key))
		return
	}
	m.before.clear()
	for _, row := range m.stored.Prefix(key) {
		m.before.set(m.table, row)
		break
	}
	m.resolver.start(&m.before)
}

// takeStored starts a key of a whole-table task, and consumes the row under the cursor if that has the key.
func (m *merge) takeStored(found bool) {
	m.before.clear()
	if found {
		m.before.set(m.table, m.stored.Row())
		m.moreStored = m.stored.Next()
	}
	m.resolver.start(&m.before)
}

// carryStored resolves the stored keys below the limit that got no new row, since a whole-table task must copy or remove those too.
// A nil limit is the end of the task's range.
func (m *merge) carryStored(limit []byte) {
	var key []byte
	for m.moreStored && m.task.Range.Before(m.stored.Key()) && (catalog.KeyRange{To: limit}).Before(m.stored.Key()) {
		key = append(key[:0], m.stored.Key()...)
		m.takeStored(true)
		m.finish(key)
	}
}

func (m *merge) finish(key []byte) {
	if key != nil {
		m.out.add(key, &m.before, m.resolver.finish())
	}
}

package snapshot

import (
	"bytes"
	"iter"
	"math"
	"slices"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/extsort"
	"dossier/storage/table"
)

// The walk finds the documents that some changes affect. It goes through the document's places from the leaves up, and at each one:
//
//  1. It takes the changed rows of the place's table, both as they were and as they are.
//     An old and a new row cancel out if they agree in every column that the place uses.
//  2. For each join value that a child place has passed up, it adds the rows here that have that value.
//  3. It passes up the values by which all those rows join their parent. At the root, those are document keys.
//
// For example, payments nest in claims, and claims in policies. Payment 5 moves from claim 10 to claim 20:
//
//	place     changed rows         rows found from below   passes up
//	payments  (5, 10), (5, 20)                             claims 10, 20
//	claims                         (10, P1), (20, P2)      policies P1, P2
//	policy                         P1, P2                  the keys P1, P2
//
// Step 2 reads only the tables as they are now, and that is enough. Had claim 10 also moved, to P3, step 2 would miss P1.
// But then the old row (10, P1) would be among the changes, and step 1 would find it. In general, follow a row's old path to the root. Up to
// the first changed row on it, step 2 follows the same path. From there on, that row's old values are among the changes, and lead further.

// affectedKeys returns the keys of the documents that the job's changes affect.
//
// A change may fan out, as a product's new name reaches all its policies. In the quick lane, such changes
// are left out and listed in result.Wide, for a bulk job to take.
func (a *attempt) affectedKeys(result *catalog.Result) *extsort.Sorter {
	walkUp := func(changes []catalog.Change, bounded bool) (_ *extsort.Sorter, fits bool) {
		w := &walk{attempt: a, changes: changes, maxRows: math.MaxInt64, cancelledOut: &result.SkippedRows}
		if bounded {
			w.maxRows = 2*catalog.RowsOf(changes) + a.work.Sizes.BulkRows/8
		}
		return w.affected(a.Document.Root), !w.overLimit
	}
	keys, fits := walkUp(a.Build.Changes, a.Quick)
	if fits {
		return keys
	}
	var narrow []catalog.Change
	for i, change := range a.Build.Changes {
		keys.Discard()
		keys, fits = walkUp(a.Build.Changes[i:i+1], true)
		if fits {
			narrow = append(narrow, change)
		} else {
			result.Wide = append(result.Wide, i)
		}
	}
	keys.Discard()
	keys, _ = walkUp(narrow, false)
	return keys
}

// walk is one pass up the tree. It gives up once step 2 takes a place beyond maxRows.
type walk struct {
	*attempt
	changes      []catalog.Change
	maxRows      int64
	overLimit    bool
	cancelledOut *bool
}

// affected returns the join values of the rows at this place that changed or have a change below them: at the root, document keys.
func (w *walk) affected(p *model.Place) *extsort.Sorter {
	values := w.work.NewSorter()
	var joinValue []byte
	add := func(row tuple.Fields) {
		if joins(p, row) {
			joinValue = row.Pick(joinValue[:0], p.Own.Slots)
			values.Add(joinValue, nil)
		}
	}
	for _, change := range w.changes {
		if change.Table == p.Table.ID {
			w.addNetRows(p, change, add)
		}
	}
	for _, child := range p.Nest {
		below := w.affected(child)
		parents := w.rows(p, child.Above, below.Len(), p.Own.Slots)
		parents.Expect(below, 0)
		for value := range below.DrainKeys() {
			for _, row := range parents.With(value) {
				w.overLimit = w.overLimit || values.Len() >= w.maxRows
				if w.overLimit {
					break
				}
				add(row)
			}
		}
		parents.Close()
	}
	return values
}

// addNetRows is step 1. Only rows of one commit cancel out, because a document may have been written between two commits.
func (w *walk) addNetRows(p *model.Place, change catalog.Change, add func(tuple.Fields)) {
	rows := w.changedRows(p.Table, []catalog.Change{change})
	// Nothing cancels if the place uses every column, or if the change only adds or only removes.
	// Nor in an append table: an array lists its rows in order of arrival, which a change does not record.
	// A removed row and an added one with equal values may therefore have different positions in that array.
	if len(p.Used) == len(p.Table.Stored) || len(change.Added) == 0 || len(change.Removed) == 0 || p.Table.Mode == model.Append {
		for row := range rows {
			add(row)
		}
		return
	}
	images := w.work.NewSorter()
	var image []byte
	for row, sign := range rows {
		image = row.Pick(image[:0], p.Used)
		images.Add(image, []byte{byte(sign)})
	}
	row, net := slices.Repeat(tuple.Fields{tuple.Null}, len(p.Table.Stored)), 0
	finish := func() {
		*w.cancelledOut = *w.cancelledOut || (net == 0 && len(image) > 0)
		if net != 0 {
			rest := image
			for _, slot := range p.Used {
				row[slot], rest = tuple.Next(rest)
			}
			add(row)
		}
	}
	image = image[:0]
	for next, sign := range images.Drain() {
		if !bytes.Equal(next, image) {
			finish()
			image = append(image[:0], next...)
			net = 0
		}
		net += int(int8(sign[0]))
	}
	finish()
}

// changedRows yields the table's rows that the changes added, with 1, and removed, with -1.
func (a *attempt) changedRows(t *model.Table, changes []catalog.Change) iter.Seq2[tuple.Fields, int64] {
	return func(yield func(tuple.Fields, int64) bool) {
		var fields tuple.Fields
		for _, change := range changes {
			if change.Table != t.ID {
				continue
			}
			for i, files := range [][]catalog.File{change.Added, change.Removed} {
				for row := range a.work.Scan(files...) {
					fields = fields.Split(row)
					if !table.IsDeleted(t, fields) && !yield(fields, int64(1-2*i)) {
						return
					}
				}
			}
		}
	}
}

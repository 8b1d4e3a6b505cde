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

// touchedKeys returns the keys of the documents that the job's changes touch. In the
// quick lane it leaves out the changes that fan out, as that of a product's name does.
func (a *attempt) touchedKeys(result *catalog.Result) *extsort.Sorter {
	walkUp := func(changes []catalog.Change, bounded bool) (_ *extsort.Sorter, fitted bool) {
		w := &walk{attempt: a, changes: changes, most: math.MaxInt64, passed: &result.Passed}
		if bounded {
			w.most = 2*catalog.RowsOf(changes) + a.work.Sizes.BulkRows/8
		}
		return w.touched(a.Document.Root), !w.outgrown
	}
	keys, fitted := walkUp(a.Build.Changes, a.Quick)
	if fitted {
		return keys
	}
	var narrow []catalog.Change
	for i, change := range a.Build.Changes {
		keys.Discard()
		keys, fitted = walkUp(a.Build.Changes[i:i+1], true)
		if fitted {
			narrow = append(narrow, change)
		} else {
			result.Wide = append(result.Wide, i)
		}
	}
	keys.Discard()
	keys, _ = walkUp(narrow, false)
	return keys
}

// walk takes changes up the tree. It gives up once a place has more than the most rows.
type walk struct {
	*attempt
	changes  []catalog.Change
	most     int64
	outgrown bool
	passed   *bool
}

// touched returns the join values of the rows at this place that changed or have a change below them: at the root, document keys.
//
// It needs only today's tables. On any path that a changed row had to its
// document, the changed row nearest the root has unchanged rows above it, and
// its old image is among the changes.
func (w *walk) touched(p *model.Place) *extsort.Sorter {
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
			w.visible(p, change, add)
		}
	}
	for _, child := range p.Nest {
		below := w.touched(child)
		parents := w.rows(p, child.Above, below.Len(), p.Own.Slots)
		parents.Expect(below, 0)
		for value := range below.DrainKeys() {
			for _, row := range parents.With(value) {
				w.outgrown = w.outgrown || values.Len() >= w.most
				if w.outgrown {
					break
				}
				add(row)
			}
		}
		parents.Close()
	}
	return values
}

// visible passes on a change's rows, but for those that the place sees the same before and after.
// Only one cut's rows cancel out: a document may have been written between two cuts.
func (w *walk) visible(p *model.Place, change catalog.Change, add func(tuple.Fields)) {
	rows := w.changedRows(p.Table, []catalog.Change{change})
	// Rows of an append table also differ by their arrival, which a change does not have.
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
		*w.passed = *w.passed || (net == 0 && len(image) > 0)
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
			image, net = append(image[:0], next...), 0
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

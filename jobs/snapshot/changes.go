package snapshot

import (
	"bytes"
	"encoding/binary"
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
	tracesCauses := !a.Build.First && !a.Build.Wide && len(deliveriesOf(a.Build.Changes)) > 1
	var wide []catalog.Change
	withRecord := func(keys *extsort.Sorter) *extsort.Sorter {
		if tracesCauses {
			return a.recordCauses(keys, wide)
		}
		return keys
	}
	walkUp := func(changes []catalog.Change, bounded bool) (_ *extsort.Sorter, fits bool) {
		w := &walk{attempt: a, changes: changes, tracesCauses: tracesCauses, maxRows: math.MaxInt64, cancelledOut: &result.SkippedRows}
		if bounded {
			w.maxRows = 2*catalog.RowsOf(changes) + a.work.Sizes.BulkRows/8
		}
		return w.affected(a.Document.Root), !w.overLimit
	}
	keys, fits := walkUp(a.Build.Changes, a.Quick)
	if fits {
		return withRecord(keys)
	}
	var narrow []catalog.Change
	for i, change := range a.Build.Changes {
		keys.Discard()
		keys, fits = walkUp(a.Build.Changes[i:i+1], true)
		if fits {
			narrow = append(narrow, change)
		} else {
			wide, result.Wide = append(wide, change), append(result.Wide, i)
		}
	}
	keys.Discard()
	keys, _ = walkUp(narrow, false)
	return withRecord(keys)
}

// walk is one pass up the tree. It gives up once step 2 takes a place beyond maxRows.
type walk struct {
	*attempt
	changes      []catalog.Change
	tracesCauses bool
	maxRows      int64
	overLimit    bool
	cancelledOut *bool
}

// affected returns the join values of the rows at this place that changed or have a change below them: at the root, document keys.
func (w *walk) affected(p *model.Place) *extsort.Sorter {
	values := w.work.NewSorter()
	var joinValue, encoded []byte
	add := func(row tuple.Fields, causes ...cause) {
		if joins(p, row) {
			joinValue, encoded = row.Pick(joinValue[:0], p.Own.Slots), encoded[:0]
			for i := 0; w.tracesCauses && i < len(causes); i++ {
				encoded = causes[i].appendTo(encoded)
			}
			values.Add(joinValue, encoded)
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
		for value, causes := range withCauses(below) {
			for _, row := range parents.With(value) {
				w.overLimit = w.overLimit || values.Len() >= w.maxRows
				if w.overLimit {
					break
				}
				add(row, causes...)
			}
		}
		parents.Close()
	}
	return values
}

// addNetRows is step 1. Only rows of one commit cancel out, because a document may have been written between two commits.
func (w *walk) addNetRows(p *model.Place, change catalog.Change, add func(tuple.Fields, ...cause)) {
	rows, causes := w.rowsOf(p.Table, change), make([]cause, 1)
	// Nothing cancels if the place uses every column, or if the change only adds or only removes.
	// Nor in an append table: an array lists its rows in order of arrival, which a change does not record.
	// A removed row and an added one with equal values may therefore have different positions in that array.
	if len(p.Used) == len(p.Table.Stored) || len(change.Added) == 0 || len(change.Removed) == 0 || p.Table.Mode == model.Append {
		for row := range rows {
			causes[0] = row.cause
			add(row.fields, causes...)
		}
		return
	}
	images := w.work.NewSorter()
	var image, note []byte
	for row := range rows {
		image, note = row.fields.Pick(image[:0], p.Used), row.cause.appendTo(append(note[:0], byte(row.sign)))
		images.Add(image, note)
	}
	row, net := slices.Repeat(tuple.Fields{tuple.Null}, len(p.Table.Stored)), 0
	finish := func() {
		*w.cancelledOut = *w.cancelledOut || (net == 0 && len(image) > 0)
		if net != 0 {
			rest := image
			for _, slot := range p.Used {
				row[slot], rest = tuple.Next(rest)
			}
			add(row, causes...)
		}
	}
	image = image[:0]
	for next, note := range images.Drain() {
		if !bytes.Equal(next, image) {
			finish()
			image, causes, net = append(image[:0], next...), causes[:0], 0
		}
		c, _ := binary.Varint(note[1:])
		causes, net = append(causes, cause(c)), net+int(int8(note[0]))
	}
	finish()
}

// changedRows yields the table's rows that the changes added, with 1, and removed, with -1.
func (a *attempt) changedRows(t *model.Table, changes []catalog.Change) iter.Seq2[tuple.Fields, int64] {
	return func(yield func(tuple.Fields, int64) bool) {
		for _, change := range changes {
			if change.Table != t.ID {
				continue
			}
			for row := range a.rowsOf(t, change) {
				if !yield(row.fields, row.sign) {
					return
				}
			}
		}
	}
}

type changedRow struct {
	fields tuple.Fields
	sign   int64
	cause  cause
}

func (a *attempt) rowsOf(t *model.Table, change catalog.Change) iter.Seq[changedRow] {
	return func(yield func(changedRow) bool) {
		var fields tuple.Fields
		for i, files := range [][]catalog.File{change.Added, change.Removed} {
			for delivery, row := range a.work.ScanWithKeys(files...) {
				fields = fields.Split(row)
				// A table's first run stands for its own added rows. Its keys are the table's, and its rows say where they came from.
				if t.View != nil {
					delivery = nil
				} else if len(fields) > len(t.Stored) {
					delivery = fields[len(t.Stored)+table.Delivery]
				}
				if !table.IsDeleted(t, fields) && !yield(changedRow{fields, int64(1 - 2*i), causeOf(change, delivery)}) {
					return
				}
			}
		}
	}
}

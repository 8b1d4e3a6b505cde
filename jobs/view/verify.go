package view

import (
	"bytes"
	"math"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// Verify works a view out whole, and counts the keys at which its stored rows differ.
func (j Job) Verify(w *table.Workspace, task *catalog.QueryTask) *catalog.Result {
	view, result := j.Model.TableByID(task.Table), &catalog.Result{}
	// A view without a key is compared by all its columns, and may have a row several times.
	slots := view.KeySlots
	if len(slots) == 0 {
		for _, c := range view.Stored {
			if c.Type.Kind != model.Double {
				slots = append(slots, c.Slot)
			}
		}
	}
	const fresh, stored = 0, 1
	sorter := w.NewSorter()
	var fields tuple.Fields
	var key []byte
	add := func(side byte, row []byte) {
		fields = fields.Split(row)
		key = append(fields.Pick(key[:0], slots), row...)
		sorter.Add(key, []byte{side})
	}
	if err := j.evaluate(w, view, task.Tables, nil, func(row []byte) { add(fresh, row) }); err != nil {
		return &catalog.Result{Problem: viewProblem(w, view, err)}
	}
	rows := w.NewRows(view, task.Tables[view.ID].Current, model.Index{ID: model.KeyIndex}, table.Everything, view.AllSlots())
	defer rows.Close()
	for row := range rows.With(nil) {
		result.Tally.Rows++
		add(stored, row)
	}

	// unpaired has the rows of the key in hand that only one side has had so far.
	var unpaired [2][]tuple.Fields
	finish := func() {
		if len(unpaired[fresh])+len(unpaired[stored]) > 0 {
			result.Tally = result.Tally.Plus(catalog.Tally{Different: 1, Examples: examplesOf(view, key)})
		}
		unpaired = [2][]tuple.Fields{}
	}
	key = nil
	for entry, side := range sorter.Drain() {
		row := tuple.Fields(nil).Split(bytes.Clone(entry))[len(slots):]
		if own := row.Pick(nil, slots); !bytes.Equal(own, key) {
			finish()
			key = own
		}
		if others := unpaired[1-side[0]]; len(others) > 0 && areAlike(view, row, others[0]) {
			unpaired[1-side[0]] = others[1:]
		} else {
			unpaired[side[0]] = append(unpaired[side[0]], row)
		}
	}
	finish()
	return result
}

// examplesOf names a key, unless that is PII: a job's summary is shown to every admin, and is not audited.
func examplesOf(view *model.Table, key []byte) []string {
	if len(view.Key) == 0 || view.HasPII() {
		return nil
	}
	return []string{describeValues(view, view.Key, key)}
}

// A sum of doubles depends on the order of its terms, in about so many of its last digits.
const doubleTolerance = 1e-9

func areAlike(view *model.Table, a, b tuple.Fields) bool {
	for slot, c := range view.Stored {
		if bytes.Equal(a[slot], b[slot]) {
			continue
		}
		if c.Type.Kind != model.Double || a[slot].IsNull() || b[slot].IsNull() {
			return false
		}
		x, y := a[slot].Double(), b[slot].Double()
		if isClose := math.Abs(x-y) <= doubleTolerance*max(1, min(math.Abs(x), math.Abs(y))); !isClose {
			return false
		}
	}
	return true
}

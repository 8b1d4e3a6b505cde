package convert

import (
	"regexp"
	"slices"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/model"
	"dossier/model/tuple"
)

var totalLabel = regexp.MustCompile(`(?i)^\s*((grand )?totals?|sum|summe|gesamt|totaal)\s*:?\s*$`)

// runningSums finds the row of totals that people leave under a table. A label alone is no proof: "Total" is also a kind of loss.
type runningSums struct {
	// sums are of the numbers at the slots, and may wrap around.
	slots []int
	sums  []int64
	rows  int64
}

// startsWithLabel looks only at the first value, so that no real row with a key before the word is taken for a total.
func startsWithLabel(cells []format.Cell) bool {
	first := slices.IndexFunc(cells, func(cell format.Cell) bool { return len(cell.Text) > 0 })
	return first >= 0 && totalLabel.Match(cells[first].Text)
}

func (r *runningSums) add(t *model.Table, cells []format.Cell, fields tuple.Fields, line int64) *catalog.Problem {
	if r.rows == 0 {
		for slot, c := range t.Stored {
			if c.Type.Kind == model.Decimal || c.Type.Kind == model.Bigint {
				r.slots, r.sums = append(r.slots, slot), append(r.sums, 0)
			}
		}
	}
	addsUp := false
	for i, slot := range r.slots {
		if !fields[slot].IsNull() {
			n := fields[slot].Int()
			addsUp = addsUp || (n != 0 && n == r.sums[i])
			r.sums[i] += n
		}
	}
	r.rows++
	if r.rows < 3 || !addsUp || !startsWithLabel(cells) {
		return nil
	}
	return &catalog.Problem{Line: line, Reason: "this row is the total of those above it; remove it, or declare it as the table's format.trailer_record"}
}

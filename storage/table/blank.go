package table

import (
	"encoding/json"
	"slices"

	"dossier/model"
	"dossier/model/tuple"
)

// Blank makes null the PII and the undeclared values in a history row of an erased person. It reports whether the row had any.
// If the table has a PII key, the caller must drop the row instead.
//
// Those columns also leave the row's list of absent ones, or a replay would fill them from an earlier owner's version.
func Blank(t *model.Table, row tuple.Fields) (hadValues, changed bool) {
	for slot := range row {
		if !row[slot].IsNull() && (slot == len(t.Stored)+Extra || (slot < len(t.Stored) && t.Stored[slot].IsErased())) {
			row[slot], hadValues = tuple.Null, true
		}
	}
	return hadValues, stopInheriting(t, row) || hadValues
}

func stopInheriting(t *model.Table, row tuple.Fields) (changed bool) {
	absent := &row[len(t.Stored)+Absent]
	if absent.IsNull() {
		return false
	}
	list := absent.Text()
	note, corrects := CorrectionOf(t, row)
	if corrects {
		list = note.Absent
	}
	var ids []int
	_ = json.Unmarshal(list, &ids) // no list is no IDs
	kept := slices.DeleteFunc(slices.Clone(ids), func(id int) bool {
		return slices.ContainsFunc(t.Stored, func(c *model.Column) bool { return c.IsErased() && (c.ID == id || c.ID == -id) })
	})
	if len(kept) == len(ids) {
		return false
	}
	list, *absent = nil, tuple.Null
	if len(kept) > 0 {
		list, _ = json.Marshal(kept)
	}
	if corrects {
		list, _ = json.Marshal(Correction{Mends: note.Mends, Absent: list})
	}
	if list != nil {
		*absent = tuple.AppendText(nil, list)
	}
	return true
}

package dedupe

import (
	"bytes"
	"slices"

	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// version is a current row in memory of its own, or the lack of one.
type version struct {
	row    []byte
	fields tuple.Fields
	live   bool
	// The row is its declared columns, its arrival and its undeclared values.
	declared, extra []byte
	delivery        uint64
}

func (v *version) clear() { v.row, v.live = v.row[:0], false }

func (v *version) exists() bool { return len(v.row) > 0 }

// set copies a current row.
func (v *version) set(t *model.Table, row []byte) {
	v.clear()
	if len(row) > 0 {
		v.fields = v.fields.Split(row)
		v.adopt(t, row, v.fields)
	}
}

// adopt copies a row that is taken apart already: a current one, or the part of a history row that makes one.
func (v *version) adopt(t *model.Table, row []byte, fields tuple.Fields) {
	stored := len(t.Stored)
	v.row = append(v.row[:0], row...)
	v.fields = slices.Grow(v.fields[:0], stored+table.Extra+1)[:stored+table.Extra+1]
	end := 0
	for slot := range v.fields {
		if slot == stored {
			v.declared = v.row[:end]
		}
		start := end
		end += len(fields[slot])
		v.fields[slot] = v.row[start:end]
	}
	v.row, v.extra = v.row[:end], v.fields[stored+table.Extra]
	v.live, v.delivery = !table.IsDeleted(t, v.fields), uint64(v.fields[stored+table.Delivery].Int())
}

// outranks applies "latest wins": the higher version, with null lowest; then the later delivery, file and line.
// Only corrections of one row can tie, and the one that is applied later wins.
func (v *version) outranks(t *model.Table, other *version) bool {
	if slot := t.VersionSlot; slot != model.NoSlot {
		if mine, theirs := v.fields[slot], other.fields[slot]; !bytes.Equal(mine, theirs) {
			return theirs.IsNull() || (!mine.IsNull() && bytes.Compare(mine, theirs) > 0)
		}
	}
	return bytes.Compare(v.arrival(), other.arrival()) >= 0
}

func (v *version) arrival() []byte { return v.row[len(v.declared) : len(v.row)-len(v.extra)] }

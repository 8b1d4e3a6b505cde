package table

import (
	"dossier/model"
	"dossier/model/tuple"
)

// AppendKey appends what identifies a history or current row: its table's key,
// and in an append table, where no row replaces another, its arrival too.
func AppendKey(dst []byte, t *model.Table, row tuple.Fields) []byte {
	dst = row.Pick(dst, t.KeySlots)
	if t.Mode == model.Append {
		dst = AppendArrival(dst, t, row)
	}
	return dst
}

// AppendArrival appends the row's delivery, file and line.
func AppendArrival(dst []byte, t *model.Table, row tuple.Fields) []byte {
	return row[len(t.Stored)+Delivery : len(t.Stored)+Line+1].Append(dst)
}

// IsDeleted reports whether the row is one that removes its key.
func IsDeleted(t *model.Table, row tuple.Fields) bool {
	if t.DeletedSlot == model.NoSlot {
		return false
	}
	flag := row[t.DeletedSlot]
	return !flag.IsNull() && flag.Int() != 0
}

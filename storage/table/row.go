package table

import (
	"encoding/json"

	"dossier/catalog"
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

// AppendArrival appends the delivery, file and line by which the row ranks. A correction has those of the row that it mends.
func AppendArrival(dst []byte, t *model.Table, row tuple.Fields) []byte {
	if note, corrects := CorrectionOf(t, row); corrects {
		return note.AppendArrival(dst)
	}
	return row[len(t.Stored)+Delivery : len(t.Stored)+Line+1].Append(dst)
}

// Correction is what the history row of a correction has instead of its list of absent columns.
type Correction struct {
	// Mends is the delivery, file and line of the row in quarantine.
	Mends  [3]int64        `json:"mends"`
	Absent json.RawMessage `json:"absent,omitempty"`
}

// CorrectionOf reads that note, if the row has one.
func CorrectionOf(t *model.Table, row tuple.Fields) (*Correction, bool) {
	slot := len(t.Stored) + Absent
	if slot >= len(row) || row[slot].IsNull() || row[slot].Text()[0] != '{' {
		return nil, false
	}
	var note Correction
	_ = json.Unmarshal(row[slot].Text(), &note) // convert wrote it, and the page has a checksum
	return &note, true
}

// AppendArrival appends the three fields of Mends.
func (c *Correction) AppendArrival(dst []byte) []byte {
	for _, number := range c.Mends {
		dst = tuple.AppendInt(dst, number)
	}
	return dst
}

// IsTombstone reports whether a row of the key index is there only to hide an older one. Unlike a row that is marked as deleted, it has no rank.
func IsTombstone(t *model.Table, row tuple.Fields) bool {
	return len(row) > len(t.Stored) && row[len(t.Stored)+Delivery].Int() == catalog.Tombstone
}

// IsDeleted reports whether the row is one that removes its key.
func IsDeleted(t *model.Table, row tuple.Fields) bool {
	if IsTombstone(t, row) {
		return true
	}
	if t.DeletedSlot == model.NoSlot {
		return false
	}
	flag := row[t.DeletedSlot]
	return !flag.IsNull() && flag.Int() != 0
}

// OriginOf gives the file that has brought a row.
func OriginOf(t *model.Table, row tuple.Fields) catalog.Origin {
	return catalog.Origin{Delivery: uint64(row[len(t.Stored)+Delivery].Int()), Part: int(row[len(t.Stored)+FileIndex].Int())}
}

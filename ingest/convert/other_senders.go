package convert

import (
	"bytes"
	"strings"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
)

// senderValues is what one sender's `set` gives to its rows. No other sender may deliver a row with those values.
type senderValues struct {
	names  []string
	slots  []int
	fields []byte
}

func (b *rowBuilder) senderValuesOf(others []model.Mapping) (all []senderValues) {
	for _, other := range others {
		var own senderValues
		for _, c := range b.table.Stored {
			if text, set := other.Set(c); set {
				own.names, own.slots = append(own.names, c.Name), append(own.slots, c.Slot)
				own.fields, _ = b.exact.Append(own.fields, c.Type, []byte(text)) // a sender whose value does not fit has no rows
			}
		}
		all = append(all, own)
	}
	return all
}

func (s senderValues) match(row tuple.Fields) bool {
	var picked [64]byte
	return bytes.Equal(row.Pick(picked[:0], s.slots), s.fields)
}

func (b *rowBuilder) checkSender(line int64) *catalog.Problem {
	for _, other := range b.otherSenders {
		if other.match(b.fields) {
			return &catalog.Problem{Line: line, Column: strings.Join(other.names, ", "),
				Reason: "this marks the row as another sender's; correct it, or if both speak for one company, give them the same `set`"}
		}
	}
	return nil
}

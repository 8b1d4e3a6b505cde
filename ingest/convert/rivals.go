package convert

import (
	"bytes"
	"strings"

	"dossier/catalog"
	"dossier/model"
)

// brand is the values that mark a row as another sender's.
type brand struct {
	names  []string
	slots  []int
	fields []byte
}

func (b *rowBuilder) brandsOf(rivals []model.Mapping) (brands []brand) {
	for _, rival := range rivals {
		var own brand
		for _, c := range b.table.Stored {
			if text, set := rival.Set(c); set {
				own.names, own.slots = append(own.names, c.Name), append(own.slots, c.Slot)
				own.fields, _ = b.exact.Append(own.fields, c.Type, []byte(text)) // a sender whose value does not fit has no rows
			}
		}
		brands = append(brands, own)
	}
	return brands
}

func (b *rowBuilder) checkBrands(line int64) *catalog.Problem {
	for _, other := range b.brands {
		var picked [64]byte
		if bytes.Equal(b.fields.Pick(picked[:0], other.slots), other.fields) {
			return &catalog.Problem{Line: line, Column: strings.Join(other.names, ", "),
				Reason: "this marks the row as another sender's; correct it, or if both speak for one company, give them the same `set`"}
		}
	}
	return nil
}

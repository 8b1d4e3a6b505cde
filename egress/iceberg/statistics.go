package iceberg

import (
	"bytes"
	"encoding/binary"

	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/codec"
)

// A column with a longer value gets no bounds, which keeps manifests small.
const longestBound = 64

// statistics let a reader pass over a data file. All are by field ID, and bounds are in Iceberg's encoding of single values.
type statistics struct {
	values, nulls map[int]int64
	lower, upper  map[int][]byte
}

// gauge takes the statistics of one file. Fields compare as bytes in the order of their values, so it needs their types only at the end.
type gauge struct {
	columns []codec.Column
	rows    int64
	ranges  []valueRange
}

type valueRange struct {
	low, high tuple.Field
	nulls     int64
	unbounded bool
}

func newGauge(columns []codec.Column) *gauge {
	return &gauge{columns: columns, ranges: make([]valueRange, len(columns))}
}

func (g *gauge) add(row tuple.Fields) {
	g.rows++
	for i, field := range row {
		switch r := &g.ranges[i]; {
		case field.IsNull():
			r.nulls++
		case r.unbounded || len(field) > longestBound:
			r.unbounded = true
		case r.low == nil:
			r.low, r.high = bytes.Clone(field), bytes.Clone(field)
		case bytes.Compare(field, r.high) > 0:
			r.high = append(r.high[:0], field...)
		case bytes.Compare(field, r.low) < 0:
			r.low = append(r.low[:0], field...)
		}
	}
}

func (g *gauge) statistics() statistics {
	s := statistics{map[int]int64{}, map[int]int64{}, map[int][]byte{}, map[int][]byte{}}
	for i, c := range g.columns {
		r := g.ranges[i]
		s.values[c.ID], s.nulls[c.ID] = g.rows, r.nulls
		// A double's bounds would have to leave NaN out.
		if r.low != nil && !r.unbounded && c.Type.Kind != model.Double && c.Type.Kind != model.JSON {
			s.lower[c.ID], s.upper[c.ID] = boundOf(c.Type, r.low), boundOf(c.Type, r.high)
		}
	}
	return s
}

func boundOf(t model.Type, field tuple.Field) []byte {
	switch t.Kind {
	case model.Text:
		return field.Text()
	case model.Boolean:
		return []byte{byte(field.Int())}
	case model.Date:
		return binary.LittleEndian.AppendUint32(nil, uint32(field.Int()))
	case model.Decimal:
		// It takes the fewest bytes that keep the sign.
		wide := field.Wide()
		digits := wide[:]
		for len(digits) > 1 && digits[0] == byte(int8(digits[1])>>7) {
			digits = digits[1:]
		}
		return digits
	}
	return binary.LittleEndian.AppendUint64(nil, uint64(field.Int()))
}

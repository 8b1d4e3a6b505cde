package convert

import (
	"math/big"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
)

// Every number of this many digits fits an int64.
const smallDigits = 18

// sum adds up one decimal column for a delivery's receipt, exactly. It works in small until that would overflow.
type sum struct {
	column *model.Column
	small  int64
	large  big.Int
}

// newSums leaves PII out, since the sum of one row is its value.
func newSums(t *model.Table) (sums []*sum) {
	for _, c := range t.Columns {
		if c.Type.Kind == model.Decimal && !c.PII && !c.Drop {
			sums = append(sums, &sum{column: c})
		}
	}
	return sums
}

var twoTo128 = new(big.Int).Lsh(big.NewInt(1), 128)

func (s *sum) add(row tuple.Fields) {
	switch field := row[s.column.Slot]; {
	case field.IsNull():
	case s.column.Type.Precision > smallDigits:
		wide := field.Wide()
		s.large.Add(&s.large, new(big.Int).SetBytes(wide[:]))
		if int8(wide[0]) < 0 {
			s.large.Sub(&s.large, twoTo128)
		}
	default:
		s.small += field.Int()
		if s.small > 1<<62 || s.small < -1<<62 {
			s.large.Add(&s.large, big.NewInt(s.small))
			s.small = 0
		}
	}
}

func (s *sum) total() catalog.Sum {
	scale := s.column.Type.Scale
	unscaled, unit := new(big.Int).Add(&s.large, big.NewInt(s.small)), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return catalog.Sum{ColumnID: s.column.ID, Column: s.column.Name, Total: new(big.Rat).SetFrac(unscaled, unit).FloatString(scale)}
}

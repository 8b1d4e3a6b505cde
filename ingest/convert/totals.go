package convert

import (
	"fmt"
	"math/big"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/model"
	"dossier/model/value"
)

// totals adds up what a file's header or trailer record vouches for. Bad rows count too, since the sender counted them.
type totals struct {
	rows *rowBuilder
	// count is of the records that the table has taken.
	count int64
	sums  map[*model.Column]*big.Rat
	// unsummed is the first bad row that lacks a number for a sum.
	unsummed *catalog.Problem
}

func newTotals(rows *rowBuilder) *totals {
	t := &totals{rows: rows, sums: map[*model.Column]*big.Rat{}}
	for _, control := range rows.binding.format.Controls() {
		for _, total := range control.Totals {
			if !rows.binding.lenient {
				t.sums[rows.table.Column(total.Name)] = new(big.Rat)
			}
		}
	}
	return t
}

// number is nil for null, and for what is no number.
func (t *totals) number(c *model.Column, cell *format.Cell) *big.Rat {
	wide := model.Column{Slot: c.Slot, Type: model.Type{Kind: model.Decimal, Precision: 38, Scale: c.Type.Scale}}
	field, err := t.rows.appendValue(nil, &wide, cell)
	if err != nil {
		return nil
	}
	n, _ := new(big.Rat).SetString(string(value.AppendText(nil, wide.Type, field)))
	return n
}

// add reports whether the row had a number for every sum.
func (t *totals) add(cells []format.Cell) (summed bool) {

	summed = true
	if len(t.sums) == 0 {
		return true // starting on even an empty map costs as much as reading a value
	}
	for c, sum := range t.sums {
		cell, _ := t.rows.cellOf(c, cells)
		cell, err := t.rows.mapped(c, cell)
		if n := t.number(c, cell); n != nil && err == nil {
			sum.Add(sum, n)
		} else {
			summed = false
		}
	}
	return summed
}

func (t *totals) check(stated []format.Statement) *catalog.Problem {
	const remedy = "the file is incomplete or was edited, so export it and send it again"
	for _, s := range stated {
		c, what, actual := &model.Column{}, "count of rows", big.NewRat(t.count+s.Uncounted, 1)
		if s.Column != "" {
			c = t.rows.table.Column(s.Column)
			what, actual = "total of "+c.Name, t.sums[c]
		}
		// Among records of several types, a count is usually of all of them, and may be of this table's.
		said := t.number(c, &s.Value)
		if s.Column == "" && said != nil && said.Cmp(actual) != 0 {
			actual = big.NewRat(t.rows.binding.header.Records+s.Uncounted, 1)
		}
		switch {
		case said == nil:
			return &catalog.Problem{Line: s.Line, Reason: fmt.Sprintf(
				"the %s record has no number for the %s; check its place in the table's format.%[1]s_record", s.Record, what)}
		case said.Cmp(actual) != 0 && s.Column != "" && t.unsummed != nil:
			t.unsummed.Reason += fmt.Sprintf(" (the row cannot be set aside, since the %s record's %s does not add up without it)", s.Record, what)
			return t.unsummed
		case said.Cmp(actual) != 0 && c.PII:
			return &catalog.Problem{Line: s.Line, Reason: fmt.Sprintf("the %s record's %s is not that of the rows; %s", s.Record, what, remedy)}
		case said.Cmp(actual) != 0:
			return &catalog.Problem{Line: s.Line, Reason: fmt.Sprintf("the %s record gives the %s as %s, and the file has %s; %s",
				s.Record, what, said.FloatString(c.Type.Scale), actual.FloatString(c.Type.Scale), remedy)}
		}
	}
	return nil
}

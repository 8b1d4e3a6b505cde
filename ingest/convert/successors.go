package convert

import (
	"bytes"
	"slices"

	"dossier/ingest/format"
	"dossier/model"
)

// Senders rename a JSON field by sending both names for a while, or from one row of a file to the next. By the
// time that a file lacks the old name, the new one has been seen. So it is noted as that column's successor.

const (
	// Each row is checked against this many pairs at most.
	mostSuccessors = 64
	// A field that first comes where a column is absent counts only after this many rows, or sparse JSON would be full of them.
	rowsBeforeSuccessor = 3
)

type successor struct {
	undeclaredField
	column *model.Column
}

// successors keeps the pairs of which every row so far has lacked the column, or given both one value.
type successors struct {
	pairs []successor
	// rows have been seen, and names are how many undeclared fields they had.
	rows, names int
}

func textOf(cells []format.Cell, field int) []byte {
	if field < len(cells) {
		return cells[field].Text
	}
	return nil
}

func (s *successors) add(rows *rowBuilder, cells []format.Cell) {
	undeclared := rows.binding.undeclared
	for _, field := range undeclared[min(s.names, len(undeclared)):min(len(undeclared), mostSuccessors)] {
		for _, c := range rows.table.Stored {
			cell, _ := rows.cellOf(c, cells) // the row has been built, so it has no fault
			if len(rows.binding.fields[c.Slot]) > 0 && (cell.Text != nil || s.rows >= rowsBeforeSuccessor) && len(s.pairs) < mostSuccessors && s.fits(rows, cells, successor{field, c}) {
				s.pairs = append(s.pairs, successor{field, c})
			}
		}
	}
	s.rows, s.names = s.rows+1, min(len(undeclared), mostSuccessors)
	s.pairs = slices.DeleteFunc(s.pairs, func(pair successor) bool { return !s.fits(rows, cells, pair) })
}

func (s *successors) fits(rows *rowBuilder, cells []format.Cell, pair successor) bool {
	cell, _ := rows.cellOf(pair.column, cells)
	return cell.Text == nil || bytes.Equal(cell.Text, textOf(cells, pair.index))
}

// noteSuccessors ends a file.
func (p *part) noteSuccessors() {
	for _, pair := range p.successors.pairs {
		if p.result.Contents.Successors == nil {
			p.result.Contents.Successors = map[string][]int{}
		}
		if columns := p.result.Contents.Successors[pair.name]; !slices.Contains(columns, pair.column.ID) {
			p.result.Contents.Successors[pair.name] = append(columns, pair.column.ID)
		}
	}
	p.successors = successors{}
}

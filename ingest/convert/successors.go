package convert

import (
	"bytes"
	"maps"
	"slices"

	"dossier/ingest/format"
	"dossier/model"
)

// Senders rename a JSON field by sending both names for a while, or from one row of a file to the next. By the
// time that a file lacks the old name, the new one has been seen. So it is noted as that column's successor.

const (
	// Each row is checked against this many pairs at most.
	maxSuccessors = 64
	// A field that first comes where a column is absent counts only after this many rows, or sparse JSON would be full of them.
	rowsBeforeSuccessor = 3
)

type successor struct {
	undeclaredField
	column *model.Column
}

// successors tracks pairs of an undeclared field and a column. A pair lasts while every row lacks the column, or gives both the same value.
type successors struct {
	pairs []successor
	// waiting are the fields that have only been null so far.
	waiting []undeclaredField
	// rows counts the rows so far, and names their undeclared fields.
	rows, names int
}

func (s *successors) add(rows *rowBuilder, cells []format.Cell) {
	undeclared := rows.binding.undeclared
	s.waiting = append(s.waiting, undeclared[min(s.names, len(undeclared)):min(len(undeclared), maxSuccessors)]...)
	s.waiting = slices.DeleteFunc(s.waiting, func(field undeclaredField) bool {
		if len(textOf(cells, field.index)) == 0 {
			return false
		}
		for _, c := range rows.table.Stored {
			cell, _ := rows.cellOf(c, cells) // the row has been built, so it has no fault
			hasEvidence := len(rows.binding.fields[c.Slot]) > 0 && (cell.Text != nil || s.rows >= rowsBeforeSuccessor)
			if pair := (successor{field, c}); hasEvidence && len(s.pairs) < maxSuccessors && s.fits(rows, cells, pair) {
				s.pairs = append(s.pairs, pair)
			}
		}
		return true
	})
	s.rows++
	s.names = min(len(undeclared), maxSuccessors)
	s.pairs = slices.DeleteFunc(s.pairs, func(pair successor) bool { return !s.fits(rows, cells, pair) })
}

func (s *successors) fits(rows *rowBuilder, cells []format.Cell, pair successor) bool {
	cell, _ := rows.cellOf(pair.column, cells)
	return cell.Text == nil || bytes.Equal(cell.Text, textOf(cells, pair.index))
}

// reportSuccessors ends a file. A field without a value is listed with no column, so that a later file decides.
func (p *part) reportSuccessors() {
	found := map[string][]int{}
	for _, field := range p.successors.waiting {
		found[field.name] = []int{}
	}
	for _, pair := range p.successors.pairs {
		found[pair.name] = append(found[pair.name], pair.column.ID)
	}
	maps.Copy(found, p.result.Contents.Successors)
	if len(found) > 0 {
		p.result.Contents.Successors = found
	}
	p.successors = successors{}
}

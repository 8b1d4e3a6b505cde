package format

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"dossier/model"
)

// Statement is a count or a total that a header or trailer record gives.
type Statement struct {
	Record string // "header" or "trailer"
	Line   int64
	// Column is "" for the count of rows. Uncounted is how many records it includes that are not rows.
	Column    string
	Uncounted int64
	// From is where in the record it stands.
	From  int
	Value Cell
}

// fieldReader takes a field out of a record.
type fieldReader func(record []Cell, field model.FixedField) (Cell, error)

func delimitedField(record []Cell, field model.FixedField) (Cell, error) {
	if field.From > len(record) {
		return Cell{}, nil
	}
	if field.Decimals != nil {
		return zoned(record[field.From-1].Text, *field.Decimals)
	}
	return record[field.From-1], nil
}

func cloneCells(cells []Cell) []Cell {
	cells = slices.Clone(cells)
	for i := range cells {
		cells[i].Text = bytes.Clone(cells[i].Text)
	}
	return cells
}

// withoutControls takes a file's first and last record out, if its format has
// them, and notes what they state. Only the last is the trailer, since a row may start with the same text.
func withoutControls(next recordSource, f model.Format, header *Header, read fieldReader) recordSource {
	if len(f.Controls()) == 0 {
		return next
	}
	take := func(kind string, control *model.Control, record []Cell, line int64) error {
		start, _ := read(record, model.FixedField{From: 1, To: len(control.Starts)})
		if !bytes.HasPrefix(start.Text, []byte(control.Starts)) {
			return problem(line, "the %s record, which starts with %q, is missing; "+
				"send the whole file, or correct the table's format.%[1]s_record", kind, control.Starts)
		}
		for _, field := range control.Fields() {
			value, err := read(record, field)
			if err != nil {
				return problem(line, "the %s record's value at %d %v", kind, field.From, err)
			}
			s := Statement{Record: kind, Line: line, Column: field.Name, From: field.From, Value: cloneCells([]Cell{value})[0]}
			if control.CountsAll {
				s.Uncounted = int64(len(f.Controls()))
			}
			if control.CountsAll && !f.NoHeader && f.Fields == nil {
				s.Uncounted++
			}
			header.Stated = append(header.Stated, s)
		}
		return nil
	}
	var ahead []Cell
	var aheadLine int64
	var aheadErr error
	started, ended := false, false
	advance := func() (cells []Cell, line int64, err error) {
		cells, line, err = ahead, aheadLine, aheadErr
		if err == nil || errors.As(err, new(*BadRecord)) {
			ahead, aheadLine, aheadErr = next()
			ahead = cloneCells(ahead)
		}
		return cells, line, err
	}
	return func() ([]Cell, int64, error) {
		if !started {
			started = true
			_, _, _ = advance() // there is nothing ahead yet
			if f.HeaderRecord != nil {
				cells, line, err := advance()
				if err == nil || errors.Is(err, io.EOF) {
					err = take("header", f.HeaderRecord, cells, line)
				}
				if err != nil {
					return nil, line, err
				}
			}
		}
		cells, line, err := advance()
		if f.TrailerRecord != nil && !ended && errors.Is(aheadErr, io.EOF) {
			ended = true
			if err = take("trailer", f.TrailerRecord, cells, line); err == nil {
				err = io.EOF
			}
		}
		return cells, line, err
	}
}

package format

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"dossier/catalog"
	"dossier/model"
)

// fixed reads fixed-width records, which its source gives as one cell each.
type fixed struct {
	next   recordSource
	fields []model.FixedField
	header Header
	// decoder is set where positions count bytes, and each field is decoded by itself.
	decoder *encoding.Decoder
	cells   []Cell
	// offsets has where each character of the record in hand starts, unless all are one byte.
	offsets []int
}

func openFixed(records recordSource, decoder *encoding.Decoder, o Options) *fixed {
	f := &fixed{fields: o.Format.Fields, decoder: decoder}
	for _, field := range f.fields {
		f.header.Names = append(f.header.Names, field.Name)
	}
	f.next = withoutControls(records, o.Format, &f.header, func(record []Cell, field model.FixedField) (Cell, error) {
		if record == nil {
			return Cell{}, nil
		}
		f.index(record[0].Text)
		return f.read(record[0].Text, field)
	})
	return f
}

func linesOf(text io.Reader, o Options) recordSource {
	lines, in := newScanner(text, o.Limits)
	record := make([]Cell, 1)
	lines.Split(scanAnyLines)
	width := slices.MaxFunc(o.Format.Fields, func(a, b model.FixedField) int { return cmp.Compare(a.To, b.To) }).To
	var line, filled int64
	runsOn := false
	return func() ([]Cell, int64, error) {
		for lines.Scan() && in.err == nil {
			line++
			record[0].Text = bytes.TrimSuffix(lines.Bytes(), []byte{0x1A})
			if record[0].filled() {
				// Text past the last field is filler, unless the whole file is that one line.
				filled++
				runsOn = filled == 1 && len(record[0].Text) >= 2*width && utf8.RuneCount(bytes.TrimRight(record[0].Text, " ")) > width
				return record, line, nil
			}
		}
		switch {
		case errors.Is(lines.Err(), bufio.ErrTooLong):
			return nil, line + 1, lineTooLong(line+1, o.Limits)
		case runsOn && in.err == nil:
			return nil, line, problem(line, "the file is one line, with room for several records; "+
				"if it has several, set the table's format.record_length, or else add a field that reaches the line's end")
		}
		return nil, line, cmp.Or(in.err, io.EOF)
	}
}

// scanAnyLines is bufio.ScanLines for which a carriage return alone ends a line too.
func scanAnyLines(text []byte, atEnd bool) (advance int, line []byte, err error) {
	if end := bytes.IndexAny(text, "\r\n"); end >= 0 && end+1 < len(text) && text[end] == '\r' && text[end+1] != '\n' {
		return end + 1, text[:end], nil
	}
	return bufio.ScanLines(text, atEnd)
}

func blocksOf(content io.Reader, length int) recordSource {
	block, number := make([]byte, length), int64(0)
	return func() ([]Cell, int64, error) {
		number++
		n, err := io.ReadFull(content, block)
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = io.EOF
			if len(bytes.Trim(block[:n], "\r\n\x1A")) > 0 {
				err = problem(number, "the last record has %d of its %d bytes; "+
					"send the whole file, in binary mode, or correct the table's format.record_length", n, length)
			}
		}
		return []Cell{{Text: block}}, number, err
	}
}

func (f *fixed) Header() *Header { return &f.header }

func (f *fixed) index(record []byte) {
	f.offsets = f.offsets[:0]
	if f.decoder == nil && utf8.RuneCount(record) != len(record) {
		for at := range string(record) {
			f.offsets = append(f.offsets, at)
		}
	}
}

func (f *fixed) offset(record []byte, position int) int {
	if len(f.offsets) == 0 {
		return min(position, len(record))
	} else if position < len(f.offsets) {
		return f.offsets[position]
	}
	return len(record)
}

func (f *fixed) Next() ([]Cell, int64, error) {
	record, line, err := f.next()
	if err != nil {
		return nil, line, err
	}
	text := record[0].Text
	f.index(text)
	f.cells = f.cells[:0]
	for _, field := range f.fields {
		cell, err := f.read(text, field)
		if err != nil {
			return nil, line, &BadRecord{&catalog.Problem{Line: line, Column: field.Name, Reason: "the value " + err.Error()}, text}
		}
		f.cells = append(f.cells, cell)
	}
	return f.cells, line, nil
}

// read takes a short line as one whose spaces at the end were trimmed, unless it ends inside a number.
func (f *fixed) read(record []byte, field model.FixedField) (_ Cell, err error) {
	text, decimals := record[f.offset(record, field.From-1):f.offset(record, field.To)], *cmp.Or(field.Decimals, new(int))
	if field.Packed {
		return packed(text, decimals)
	}
	if f.decoder != nil {
		if text, err = f.decoder.Bytes(text); err != nil {
			return Cell{}, err
		}
	}
	if field.Decimals == nil {
		return Cell{Text: bytes.Trim(text, " \x00")}, nil
	}
	if len(text) <= field.To-field.From && len(bytes.TrimSpace(text)) > 0 {
		return Cell{}, errors.New("is cut short by the line's end; send whole lines, with their spaces")
	}
	return zoned(text, decimals)
}

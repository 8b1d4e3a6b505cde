package format

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"dossier/model"
)

// fixed cuts fixed-width records, which its source gives as one cell each.
type fixed struct {
	fields []model.FixedField
	header Header
	// decoder is set where records have no line ends, and each field is decoded by itself.
	decoder *encoding.Decoder
	// widths is the format's setting. Without one, positions count characters, and fullWidth is the length that lines are taken to have.
	widths    string
	fullWidth int
	cells     []Cell
	// offsets has where each character of the record in hand starts, unless all are one byte.
	offsets []int
}

// openFixed takes the start of a file of lines, whose lengths show how long those with accents should be.
func (f *File) openFixed(records recordSource, decoder *encoding.Decoder, layouts []Options, start []byte) {
	plainWidth := 0
	for line := range bytes.Lines(start) {
		if text := bytes.TrimRight(line, "\r\n"); utf8.RuneCount(text) == len(text) {
			plainWidth = max(plainWidth, len(text))
		}
	}
	all := &group{}
	var first *fixed
	for number, o := range layouts {
		own := &fixed{fields: o.Format.Fields, decoder: decoder, widths: o.Format.Widths, fullWidth: max(widthOf(o.Format), plainWidth)}
		if charset, _ := o.Format.Charset(); own.widths == "" && (o.AsReleased || charset != encoding.Nop) {
			own.widths = model.InCharacters
		}
		for _, field := range own.fields {
			own.header.Names = append(own.header.Names, field.Name)
		}
		b := f.add(all, number, o, &own.header)
		b.cut, b.field = own.cut, own.field
		first = cmp.Or(first, own)
	}
	format := joined(layouts).Format
	records = withoutControls(records, format, f.statesFor(layouts), func(record []Cell, field model.FixedField) (Cell, error) {
		if record == nil {
			return Cell{}, nil
		}
		first.index(record[0].Text)
		return first.read(record[0].Text, field)
	})
	f.follow(all, withoutFooter(records, format.FooterRows))
}

func widthOf(f model.Format) int {
	return slices.MaxFunc(f.Fields, func(a, b model.FixedField) int { return cmp.Compare(a.To, b.To) }).To
}

func linesOf(text io.Reader, layouts []Options) recordSource {
	o, width := layouts[0], 0
	for _, own := range layouts {
		width = max(width, widthOf(own.Format))
	}
	lines, in := newScanner(text, o.Limits)
	record := make([]Cell, 1)
	lines.Split(scanAnyLines)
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

func (f *fixed) index(record []byte) {
	f.offsets = f.offsets[:0]
	if f.decoder == nil && f.widths != model.InBytes && utf8.RuneCount(record) != len(record) {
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

// field reads one value, or nothing if the record does not have it in that form.
func (f *fixed) field(record []Cell, name string) []byte {
	for _, field := range f.fields {
		if record != nil && strings.EqualFold(field.Name, name) {
			f.index(record[0].Text)
			cell, _ := f.read(record[0].Text, field)
			return cell.Text
		}
	}
	return nil
}

func (f *fixed) cut(record []Cell, line int64) ([]Cell, error) {
	text := record[0].Text
	f.index(text)
	if f.decoder == nil && f.widths == "" && f.seemsPaddedByBytes(text) {
		return nil, problem(line, "this line seems to be padded by bytes and not by characters, so its later fields may be shifted; "+
			"set the table's format.widths to bytes, or to characters")
	}
	f.cells = f.cells[:0]
	for _, field := range f.fields {
		cell, err := f.read(text, field)
		if err != nil {
			cell = Cell{Text: []byte(err.Error()), Unreadable: true}
		}
		f.cells = append(f.cells, cell)
	}
	return f.cells, nil
}

// seemsPaddedByBytes is for a line with accents. Its length is that of a full line only in bytes, or a field
// that is cut by characters takes the start of the next one after its padding. That matters only if a field starts after an accent.
func (f *fixed) seemsPaddedByBytes(record []byte) bool {
	if len(f.offsets) == 0 {
		f.fullWidth = max(f.fullWidth, len(record))
		return false
	}
	shifts := func(field model.FixedField) bool {
		return field.From <= len(record) && f.offset(record, field.From-1) != field.From-1 && len(bytes.TrimSpace(record[field.From-1:])) > 0
	}
	followsPadding := func(field model.FixedField) bool {
		return shifts(field) && record[field.From-2] == ' ' && !bytes.Contains(record[field.From-1:f.offset(record, field.From-1)], []byte(" "))
	}
	if len(f.offsets) != f.fullWidth && slices.ContainsFunc(f.fields, followsPadding) {
		return true
	}
	return len(record) == f.fullWidth && slices.ContainsFunc(f.fields, shifts)
}

// read takes a short line as one whose spaces at the end were trimmed, unless it ends inside a number.
func (f *fixed) read(record []byte, field model.FixedField) (_ Cell, err error) {
	text, decimals := record[f.offset(record, field.From-1):f.offset(record, field.To)], *cmp.Or(field.Decimals, new(int))
	switch isCut := len(text) <= field.To-field.From; {
	case (field.Packed || field.Binary) && len(text) == 0:
		return Cell{}, nil
	case (field.Packed || field.Binary) && isCut:
		return Cell{}, errors.New("is cut short by the record's end; check the field's place")
	case field.Packed:
		return packed(text, decimals, field.Unsigned)
	case field.Binary:
		return binaryNumber(text, decimals, field), nil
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

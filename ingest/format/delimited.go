package format

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"dossier/model"
	"dossier/model/value"
)

const (
	// The header is looked for in this many bytes and rows.
	headerBytes = 512 << 10
	headerRows  = 30

	usualDelimiters = ",;\t|"
)

// delimited reads CSV and its relatives.
type delimited struct {
	records *recordScanner
	header  Header
	// width is the number of fields in every row. The first row settles it,
	// because a spare delimiter is harmless on all rows and a shifted value on one.
	width int
}

func openDelimited(text io.Reader, o Options) (Reader, error) {
	start := make([]byte, headerBytes)
	n, err := io.ReadFull(text, start)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		start, text = start[:n], nil
	} else if err != nil {
		return nil, err
	}
	found, headerLine := findHeader(start, o)
	d := &delimited{records: newRecordScanner(start, text, found, o.Limits)}
	d.header.CommaLocale = found.delimiter == ';'
	if o.Format.NoHeader {
		return d, nil
	}
	return d, d.readHeader(headerLine)
}

// findHeader picks the dialect and line that show the most of the names that
// the table expects. Among equals the first line wins, split into the most fields.
func findHeader(start []byte, o Options) (found dialect, line int64) {
	delimiters := []byte(cmp.Or(o.Format.Delimiter, usualDelimiters))
	found.delimiter = delimiters[0]
	var best []int64
	for i := range 2 * len(delimiters) {
		records := newRecordScanner(start, nil, dialect{delimiters[i/2], i%2 == 0}, o.Limits)
		for range headerRows {
			_, at, err := records.next()
			// A row that cannot be read may still be the header, whose fault must then be the one reported.
			cells := records.cells
			fits := !records.padded || (records.padding > 0 && records.padding == len(cells)-1)
			score := []int64{countExpected(cells, o.Expected), -at, int64(len(cells))}
			if fits && !errors.Is(err, io.EOF) && (best == nil || slices.Compare(score, best) > 0) {
				best, found, line = score, records.dialect, at
			}
			if err != nil {
				break
			}
		}
	}
	return found, line
}

func countExpected(cells []Cell, expected map[string]bool) int64 {
	found := map[string]bool{}
	for _, cell := range cells {
		if name := model.Fold(string(cell.Text)); expected[name] {
			found[name] = true
		}
	}
	return int64(len(found))
}

func (d *delimited) readHeader(headerLine int64) error {
	var fullest int
	var fullestLine int64
	for {
		cells, line, err := d.records.next()
		if errors.Is(err, io.EOF) {
			return problem(0, "the file is empty; a file without rows still needs its header")
		} else if err != nil {
			return err
		}
		if line < headerLine {
			if n := countFilled(cells); n > fullest {
				fullest, fullestLine = n, line
			}
			continue
		}
		// A title has a cell or two. Anything as full as the header may be data, which must not be skipped.
		if fullest > 1 && fullest*4 > countFilled(cells)*3 {
			return problem(fullestLine, "this looks like a row of data, and the header is below it, on line %d; move the header to the top", line)
		}
		d.header.Line = line
		for _, cell := range cells {
			if !utf8.Valid(cell.Text) || bytes.IndexByte(cell.Text, 0) >= 0 {
				return problem(line, "the header %v", value.ErrEncoding)
			}
			d.header.Names = append(d.header.Names, string(bytes.TrimSpace(cell.Text)))
		}
		return nil
	}
}

func countFilled(cells []Cell) (n int) {
	for _, cell := range cells {
		if cell.filled() {
			n++
		}
	}
	return n
}

func (d *delimited) Header() *Header { return &d.header }

func (d *delimited) Next() ([]Cell, int64, error) {
	cells, line, err := d.records.next()
	for err == nil && d.repeatsHeader(cells) {
		cells, line, err = d.records.next()
	}
	if err != nil {
		return nil, line, err
	}
	if d.width == 0 {
		d.settleWidth(cells)
	}
	names := len(d.header.Names)
	if len(cells) != d.width || (len(cells) > names && countFilled(cells[names:]) > 0) {
		return nil, line, problem(line, "the row has %d fields where %d are expected; put quotes around a value that holds %q or a line end, and give every row all its fields",
			len(cells), min(d.width, names), d.records.delimiter)
	}
	return cells[:min(len(cells), names)], line, nil
}

// repeatsHeader spots where two exports were joined end to end.
func (d *delimited) repeatsHeader(cells []Cell) bool {
	return d.header.Line > 0 && len(cells) > 1 && slices.EqualFunc(cells, d.header.Names, func(c Cell, name string) bool {
		return string(bytes.TrimSpace(bytes.TrimPrefix(c.Text, []byte("\uFEFF")))) == name
	})
}

func (d *delimited) settleWidth(first []Cell) {
	if d.header.Line == 0 {
		d.header.Names = make([]string, len(first))
	}
	named := len(d.header.Names)
	for d.header.Line > 0 && named > 0 && d.header.Names[named-1] == "" {
		named--
	}
	if d.width = len(first); d.width < named {
		d.width = named
	}
}

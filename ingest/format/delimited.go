package format

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
)

const (
	// The header is looked for in this many bytes.
	headerBytes     = 512 << 10
	usualDelimiters = ",;\t|"
)

// openDelimited reads CSV and its relatives.
func openDelimited(text io.Reader, o Options) (Reader, error) {
	var head bytes.Buffer
	if _, err := io.CopyN(&head, text, headerBytes); errors.Is(err, io.EOF) {
		text = nil
	} else if err != nil {
		return nil, err
	}
	found, headerLine := findDialect(head.Bytes(), o)
	g := &grid{delimiter: found.delimiter, header: Header{CommaLocale: found.delimiter == ';'}}
	g.next = withoutControls(newRecordScanner(head.Bytes(), text, found, o.Limits).next, o.Format, &g.header, delimitedField)
	return g, g.start(o, headerLine)
}

// findDialect picks the one that gives the best header.
func findDialect(start []byte, o Options) (found dialect, line int64) {
	delimiters := []byte(cmp.Or(o.Format.Delimiter, usualDelimiters))
	found = dialect{delimiter: delimiters[0], noQuotes: o.Format.NoQuotes}
	var best []int64
	for i := range 2 * len(delimiters) {
		records := newRecordScanner(start, nil, dialect{delimiters[i/2], i%2 == 0, o.Format.NoQuotes}, o.Limits)
		var candidates []headerCandidate
		for n := range headerRows {
			_, at, err := records.next()
			// A row that cannot be read may still be the header, whose fault must then be the one reported.
			fits := !records.padded || (records.padding > 0 && records.padding == len(records.cells)-1)
			if fits && !errors.Is(err, io.EOF) && (n > 0 || o.Format.HeaderRecord == nil) {
				candidates = append(candidates, candidateOf(records.cells, at, o.Expected))
			}
			if err != nil {
				break
			}
		}
		if at, score := pickHeader(candidates, o); score != nil && (best == nil || slices.Compare(score, best) > 0) {
			best, found, line = score, records.dialect, at
		}
	}
	return found, line
}

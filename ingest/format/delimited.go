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
	usualDelimiters = ",;\t|\x01"
)

// openDelimited reads CSV and its relatives.
func (f *File) openDelimited(text io.Reader, layouts []Options) error {
	o := joined(layouts)
	var head bytes.Buffer
	if _, err := io.CopyN(&head, text, headerBytes); errors.Is(err, io.EOF) {
		text = nil
	} else if err != nil {
		return err
	}
	found, headerLine := findDialect(head.Bytes(), o)
	records := newRecordScanner(head.Bytes(), text, found, o.Limits)
	records.doubtsQuotes = !o.Format.Quotes && !o.AsReleased
	newGrid := func() *grid {
		return &grid{delimiter: found.delimiter, header: Header{CommaLocale: found.delimiter == ';', Commas: found.delimiter == ',', Typed: true}}
	}
	if !o.Format.NoHeader {
		g := newGrid()
		return f.share(layouts)(g, g.start(records.next, o, headerLine))
	}
	// Without a header, each type of record may have its own number of fields.
	all := &group{}
	for number, own := range layouts {
		g := newGrid()
		f.add(all, number, own, &g.header).cut = g.shape
	}
	f.follow(all, withoutFooter(withoutControls(records.next, o.Format, f.statesFor(layouts), delimitedField), o.Format.FooterRows))
	return nil
}

// statesFor finds the header that gets what the file's control records state: that of the first layout which has any.
func (f *File) statesFor(layouts []Options) *Header {
	return f.Header(max(0, slices.IndexFunc(layouts, func(o Options) bool { return len(o.Format.Controls()) > 0 })))
}

// findDialect picks the one that gives the best header.
func findDialect(start []byte, o Options) (found dialect, line int64) {
	delimiters := []byte(cmp.Or(o.Format.Delimiter, usualDelimiters))
	if o.AsReleased && o.Format.Delimiter == "" {
		delimiters = bytes.TrimSuffix(delimiters, []byte{1})
	}
	found = dialect{delimiter: delimiters[0], noQuotes: o.Format.NoQuotes, backslashes: o.Format.Backslashes}
	var best []int64
	for i := range 2 * len(delimiters) {
		records := newRecordScanner(start, nil, dialect{delimiters[i/2], i%2 == 0, o.Format.NoQuotes, o.Format.Backslashes}, o.Limits)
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

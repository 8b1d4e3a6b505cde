package format

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"unicode/utf8"

	"dossier/model"
	"dossier/model/value"
)

// The header is looked for in this many rows.
const headerRows = 30

// recordSource yields the records that have anything in them, and then io.EOF. A record lasts until the next.
type recordSource func() (cells []Cell, line int64, err error)

// grid reads rows under a header, which may have a title above it: delimited text, or a sheet.
type grid struct {
	next   recordSource
	header Header
	// delimiter is 0 in a sheet, whose rows end at their last value.
	delimiter byte
	// width is the number of fields in every row. The first row settles it,
	// because a spare delimiter is harmless on all rows and a shifted value on one.
	width int
}

type headerCandidate struct {
	line, expected, cells, filled int64
	hasNumber                     bool
}

// IsNumberLike reports whether the text is more likely a value than a column's name.
func IsNumberLike(text string) bool { return numberLike.MatchString(text) }

var numberLike = regexp.MustCompile(`^\s*[-+]?\d[-\d.,/:T ]*$`)

func candidateOf(cells []Cell, line int64, expected map[string]bool) headerCandidate {
	found := map[string]bool{}
	for _, cell := range cells {
		if name := model.Fold(string(cell.Text)); expected[name] {
			found[name] = true
		}
	}
	return headerCandidate{line, int64(len(found)), int64(len(cells)), int64(countFilled(cells)),
		slices.ContainsFunc(cells, func(c Cell) bool { return IsNumberLike(string(c.Text)) })}
}

func isWords(c headerCandidate) bool { return !c.hasNumber }

// pickHeader takes the first row that shows the most of the expected names, or
// with none to expect, the first that is not much emptier than the rest. A higher score is a better header.
func pickHeader(candidates []headerCandidate, o Options) (line int64, score []int64) {
	var fullest int64
	for _, c := range candidates {
		fullest = max(fullest, c.filled)
	}
	for _, c := range candidates {
		// In a file of one column, a value may hold any delimiter; a title stands above several full rows.
		isTitle := func(title headerCandidate) bool {
			full := slices.DeleteFunc(slices.Clone(candidates), func(c headerCandidate) bool { return c.filled <= title.filled })
			// Several words above a row of numbers are a header that leaves some columns unnamed.
			return title.filled*2 <= fullest && len(full) >= 2 && len(full)*2 >= len(candidates) &&
				(title.filled == 1 || title.hasNumber || slices.ContainsFunc(full, isWords))
		}
		own := []int64{c.expected, -c.line, c.cells}
		if o.Expected == nil && !isTitle(c) {
			return c.line, []int64{c.filled, -c.line}
		} else if o.Expected != nil && (score == nil || slices.Compare(own, score) > 0) {
			line, score = c.line, own
		}
	}
	return line, score
}

func (g *grid) start(records recordSource, o Options, headerLine int64) error {
	g.next = withoutFooter(withoutControls(records, o.Format, &g.header, delimitedField), o.Format.FooterRows)
	if o.Format.NoHeader {
		return nil
	}
	err := g.readHeader(headerLine)
	if !o.AsReleased {
		g.next = withoutTrimmings(g.next, &g.header, o.Format)
	}
	return err
}

func (g *grid) readHeader(headerLine int64) error {
	var fullest int
	var fullestLine int64
	for {
		cells, line, err := g.next()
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
		g.header.Line = line
		for _, cell := range cells {
			if !utf8.Valid(cell.Text) || bytes.IndexByte(cell.Text, 0) >= 0 {
				return problem(line, "the header %v", value.ErrEncoding)
			}
			g.header.Names = append(g.header.Names, string(bytes.TrimSpace(cell.Text)))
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

func (g *grid) Header() *Header { return &g.header }

func (g *grid) Next() ([]Cell, int64, error) {
	cells, line, err := g.next()
	for err == nil && g.repeatsHeader(cells) {
		cells, line, err = g.next()
	}
	if err != nil {
		return nil, line, err
	}
	cells, err = g.shape(cells, line)
	return cells, line, err
}

// shape checks that a record has the fields of the others.
func (g *grid) shape(cells []Cell, line int64) ([]Cell, error) {
	if g.delimiter == 0 {
		// A value beside the table is kept, as an undeclared column without a name.
		g.header.Names = append(g.header.Names, make([]string, max(0, len(cells)-len(g.header.Names)))...)
		return cells, nil
	}
	if g.width == 0 {
		g.settleWidth(cells)
	}
	names := len(g.header.Names)
	if len(cells) != g.width || (len(cells) > names && countFilled(cells[names:]) > 0) {
		fault := problem(line, "the row has %d fields where %d are expected; "+
			"put quotes around a value that holds %q or a line end, and give every row all its fields", len(cells), min(g.width, names), g.delimiter)
		if slices.ContainsFunc(cells, func(c Cell) bool { return bytes.HasSuffix(c.Text, []byte(`\`)) }) {
			fault.Reason += "; if a backslash escapes the next character, set the table's format.escape to backslash"
		}
		return nil, &BadRecord{fault, joinCells(cells, g.delimiter)}
	}
	return cells[:min(len(cells), names)], nil
}

func joinCells(cells []Cell, delimiter byte) (text []byte) {
	for _, cell := range cells {
		text = append(append(text, cell.Text...), delimiter)
	}
	return bytes.TrimSuffix(text, []byte{delimiter})
}

// repeatsHeader spots where two exports were joined end to end.
func (g *grid) repeatsHeader(cells []Cell) bool {
	return g.header.Line > 0 && len(cells) > 1 && slices.EqualFunc(cells, g.header.Names, func(c Cell, name string) bool {
		return len(c.Text) >= len(name) && string(bytes.TrimSpace(bytes.TrimPrefix(c.Text, []byte("\uFEFF")))) == name
	})
}

func (g *grid) settleWidth(first []Cell) {
	if g.header.Line == 0 {
		g.header.Names = make([]string, len(first))
	}
	named := len(g.header.Names)
	for g.header.Line > 0 && named > 0 && g.header.Names[named-1] == "" {
		named--
	}
	g.width = max(len(first), named)
	if countFilled(first[min(len(first), len(g.header.Names)):]) > 0 {
		g.width = len(g.header.Names) // the first row is itself a bad one
	}
}

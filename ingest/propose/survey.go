package propose

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/ingest/unwrap"
)

// errMended ends a reading that must start over, since the table has a new setting.
var errMended = errors.New("the format has changed")

// scan calls visit for each record of the table's files, with the columns that its cells belong to. A file's end is a record without cells.
// A field that no column reads has nil. Broken records are left for the proof to report.
func (t *table) scan(visit func(*format.Header, []*column, []format.Cell)) error {
	options := format.Options{Format: t.format, Records: t.records, Expected: t.index.declared, Limits: catalog.DefaultLimits()}
	options.Records.SkipOthers = true
	return t.eachMember(func(m *unwrap.Member) error {
		records, err := format.Open(m, options)
		var columns []*column
		for err == nil {
			var cells []format.Cell
			cells, _, err = records.Next()
			columns = t.columnsFor(records.Header(), columns)
			switch {
			case errors.Is(err, io.EOF):
				visit(records.Header(), columns, nil)
				return nil
			case err == nil && cells != nil:
				visit(records.Header(), columns, cells)
			case err != nil && t.mendFormat(err):
				return errMended
			case errors.As(err, new(*format.BadRecord)):
				err = nil
			}
		}
		if t.mendFormat(err) {
			return errMended
		}
		return err
	})
}

// survey reads all rows, and again whenever a reading shows that a setting is needed.
func (t *table) survey() error {
	t.reset()
	var header format.Header
	var named []*column
	err := t.scan(func(h *format.Header, columns []*column, cells []format.Cell) {
		if cells != nil {
			t.observe(h, columns, cells)
			return
		}
		header, named = *h, columns
		// Later files may have the same rows again, which would hide a key.
		t.sampleIsFull = t.rows >= enoughRows
		for _, c := range columns {
			if c != nil {
				c.files++
			}
		}
		for _, c := range t.columns {
			c.endFile()
			if h.Grows || t.index.declared != nil {
				c.files = len(t.members)
			}
		}
	})
	isGarbled := slices.ContainsFunc(t.columns, func(c *column) bool { return c.garbled })
	switch {
	case errors.Is(err, errMended), isGarbled && t.guessEncoding():
		return t.survey()
	case err != nil:
		return err
	case header.Line > 0 && !header.Grows && isRowOfValues(header.Names, named):
		t.format.NoHeader = true
		t.note("the first row looks like the others, so the files are taken to have no header; give the columns their names")
		return t.survey()
	case slices.ContainsFunc(header.Names, format.IsNumberLike):
		t.note("the header holds what look like values; if the files have none, set `header: false`, and give each column its position in `from`")
	case header.Line > 1 && !header.Grows:
		t.note("line %d is taken for the header, and what stands above it for a title", header.Line)
	}
	t.columns = slices.DeleteFunc(t.columns, func(c *column) bool { return c.unnamed && c.filled == 0 })
	if len(t.columns) == 0 {
		return fmt.Errorf("%s names no columns", t.members[0])
	}
	return nil
}

func (t *table) reset() {
	t.rows, t.sampled, t.sampleIsFull = 0, 0, false
	if t.index.declared == nil {
		t.columns, t.index = nil, newColumnIndex()
	}
	for _, c := range t.columns {
		c.reset()
	}
}

func (t *table) observe(header *format.Header, columns []*column, cells []format.Cell) {
	if t.rows == t.sampled && !t.sampleIsFull && t.rows < sampleRows && t.rows*int64(len(t.columns)) < sampleCells {
		t.sampled++
	} else if t.rows == t.sampled {
		for _, c := range t.columns {
			c.dropIfRepeated()
		}
	}
	t.rows++
	for field, cell := range header.Values(cells) {
		if c := columns[field]; c != nil && !cell.Unreadable {
			c.observe(cell, header.CommaLocale)
		}
	}
}

// isRowOfValues reports whether some of a header's names are like the values below them, and none is unlike them.
func isRowOfValues(names []string, columns []*column) (alike bool) {
	for i, name := range names {
		c := columns[i]
		year, _ := strconv.Atoi(name)
		switch shape := c.commonShape(); {
		case name == "" || c.filled == 0 || slices.Contains(nullWords, name):
		case year > 1900 && year < 2100 && slices.Contains(names, strconv.Itoa(year+1)):
			return false // a column for each year
		case len(c.fitting) > 0:
			if !slices.ContainsFunc(slices.Clone(c.fitting), func(g guess) bool { return c.fits(&g, format.Cell{Text: []byte(name)}, []byte(name), false) }) &&
				!format.IsNumberLike(name) {
				return false
			}
			alike = true
		case bytes.ContainsRune(shape, '9'):
			if !bytes.Equal(shape, shapeOf(name)) {
				return false
			}
			alike = true
		}
	}
	return alike
}

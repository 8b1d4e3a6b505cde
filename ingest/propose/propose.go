// Package propose reads a set of files, or a database's catalog, and proposes the whole model for them, with a comment wherever it is unsure.
//
// For files, [Model] takes these steps. [Database] gets the types, keys and links from the catalog instead.
//
//  1. Group the files into tables by their names.
//  2. Read every row, and rule out each type that a value does not fit. The parser that loads files decides that.
//  3. Choose a key for each table, and find the links between tables, from names that the values bear out.
//  4. Choose a root table, and nest the others below it as a document.
package propose

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/ingest/unwrap"
	"dossier/model"
)

// File is one to read, and the name that `load` would give it.
type File struct{ Path, Name string }

// table is what the files of one name show.
type table struct {
	name, description string
	// A table of a database has its source and its name there, and no files.
	source, object string
	files          []File
	// members are the names of its plain files, which may be in archives.
	members []string
	format  model.Format
	columns []*column
	index   columnIndex
	rows    int64
	// notes are what a person should check.
	notes []string

	key   []*column
	links []*link
}

func (t *table) note(text string, args ...any) { t.notes = append(t.notes, fmt.Sprintf(text, args...)) }

// Model returns YAML that passes the model's check, and what could not be read.
func Model(files []File) (yaml string, unread error) {
	tables, unread := group(files)
	tables = slices.DeleteFunc(tables, func(t *table) bool {
		err := t.survey()
		unread = errors.Join(unread, err)
		return err != nil
	})
	if len(tables) == 0 {
		return "", errors.Join(unread, errors.New("no file could be read as a table"))
	}
	for _, t := range tables {
		t.settleTypes()
		unread = errors.Join(unread, t.chooseKey())
	}
	findLinks(tables)
	return write(tables, chooseDocument(tables)), unread
}

func walk(file File, visit func(*unwrap.Member) error) error {
	local, err := os.Open(file.Path)
	if err != nil {
		return err
	}
	defer local.Close()
	tempFile := func() (*os.File, error) { return os.CreateTemp("", "dossier-") }
	return unwrap.Walk(local, file.Name, unwrap.Options{Limits: catalog.DefaultLimits(), TempFile: tempFile}, visit)
}

// What follows a table's name in a file's: an extension, and before it perhaps a date or a number.
var afterStem = regexp.MustCompile(`([-_. ]\d[\d_.t: -]*z?)?(\.[a-z0-9]+)?$`)

func stemOf(name string) string {
	if stem := afterStem.ReplaceAllString(model.Unpacked(name), ""); stem != "" {
		return stem
	}
	return strings.TrimSuffix(model.Unpacked(name), path.Ext(model.Unpacked(name)))
}

func group(files []File) (tables []*table, unread error) {
	byStem := map[string]*table{}
	for _, file := range files {
		unread = errors.Join(unread, walk(file, func(m *unwrap.Member) error {
			stem := stemOf(m.Name)
			if byStem[stem] == nil {
				byStem[stem] = &table{name: unusedTable(identifier(stem, "table"), tables)}
				tables = append(tables, byStem[stem])
			}
			t := byStem[stem]
			t.files, t.members = slices.Compact(append(t.files, file)), append(t.members, m.Name)
			return nil
		}))
	}
	return tables, unread
}

// scan calls visit for each record of the table's files, with the columns that its cells belong to. A file's end is a record without cells.
func (t *table) scan(visit func(*format.Header, []*column, []format.Cell)) error {
	for _, file := range t.files {
		err := walk(file, func(m *unwrap.Member) error {
			if stemOf(m.Name) != stemOf(t.members[0]) {
				return nil
			}
			records, err := format.Open(m, format.Options{Format: t.format, Limits: catalog.DefaultLimits()})
			var columns []*column
			for err == nil {
				var cells []format.Cell
				cells, _, err = records.Next()
				if errors.Is(err, io.EOF) {
					cells = nil
				} else if err != nil {
					break
				}
				if err == nil && cells == nil {
					continue
				}
				columns = t.columnsFor(records.Header(), columns)
				visit(records.Header(), columns, cells)
			}
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// survey reads all rows, and again with a setting if the first reading shows that one is needed.
func (t *table) survey() error {
	t.columns, t.index, t.rows = nil, newColumnIndex(), 0
	var last format.Header
	err := t.scan(func(header *format.Header, columns []*column, cells []format.Cell) {
		if cells != nil {
			t.rows++
			for field, cell := range header.Values(cells) {
				columns[field].observe(cell, header.CommaLocale)
			}
			return
		}
		last = *header
		for _, c := range columns {
			c.endFile()
			c.files++
			if header.Grows {
				c.files = len(t.members)
			}
		}
	})
	garbled := slices.ContainsFunc(t.columns, func(c *column) bool { return c.garbled }) || (err != nil && strings.Contains(err.Error(), "format.encoding"))
	if sheets, ok := errors.AsType[*format.SheetsError](err); ok && t.format.Sheet == "" {
		t.format.Sheet = sheets.Sheets[0]
		t.note("the workbook also has the sheets %s, which are not read", strings.Join(sheets.Sheets[1:], ", "))
		return t.survey()
	} else if garbled && t.format.Encoding == "" {
		t.format.Encoding = "windows-1252"
		t.note("the files are not UTF-8, and the encoding is a guess; check names with accents")
		return t.survey()
	}
	if slices.ContainsFunc(last.Names, format.IsNumberLike) {
		t.note("the header holds what look like values; if the files have none, set `header: false`, and give each column its position in `from`")
	} else if last.Line > 1 && !last.Grows {
		t.note("line %d is taken for the header, and what stands above it for a title", last.Line)
	}
	t.columns = slices.DeleteFunc(t.columns, func(c *column) bool { return c.unnamed && c.filled == 0 })
	if err == nil && len(t.columns) == 0 {
		err = fmt.Errorf("%s names no columns", t.members[0])
	}
	return err
}

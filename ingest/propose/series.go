package propose

import (
	"bytes"
	"errors"
	"fmt"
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

// series is the files whose names differ only in a date or a number. They are taken to have one layout.
type series struct {
	stem  string
	files []File
	// members are the names of its plain files, which may be in archives.
	members     []string
	tables      []*table
	hasCopybook bool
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

func group(files []File) (all []*series, unread error) {
	byStem := map[string]*series{}
	for _, file := range files {
		unread = errors.Join(unread, walk(file, func(m *unwrap.Member) error {
			stem := stemOf(m.Name)
			if byStem[stem] == nil {
				byStem[stem] = &series{stem: stem}
				all = append(all, byStem[stem])
			}
			s := byStem[stem]
			s.files, s.members = slices.Compact(append(s.files, file)), append(s.members, m.Name)
			return nil
		}))
	}
	return all, unread
}

func (s *series) eachMember(visit func(*unwrap.Member) error) error {
	for _, file := range s.files {
		err := walk(file, func(m *unwrap.Member) error {
			if stemOf(m.Name) != s.stem {
				return nil
			}
			return visit(m)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *series) firstMember(visit func(*unwrap.Member) error) error {
	first, visited := &series{stem: s.stem, files: s.files[:min(1, len(s.files))]}, false
	return first.eachMember(func(m *unwrap.Member) error {
		if visited {
			return nil
		}
		visited = true
		return visit(m)
	})
}

func (s *series) newTable(name string) *table {
	return &table{series: s, name: identifier(name, "table"), index: newColumnIndex()}
}

// add reads a table's rows, and makes it one of the series' unless that fails.
func (s *series) add(t *table) error {
	if err := t.survey(); err != nil {
		return err
	}
	t.settleTypes()
	s.tables = append(s.tables, t)
	return t.chooseKey()
}

// findTables goes by the start of the first file.
func (s *series) findTables(book *copybookLayout) error {
	var start []byte
	var sheets []string
	err := s.firstMember(func(m *unwrap.Member) (err error) {
		start, _ = m.Peek(m.Size()) // a read error comes back at the next read
		start = bytes.Clone(start)
		sheets, err = format.Sheets(m, catalog.DefaultLimits())
		return err
	})
	if err != nil {
		return err
	}
	if sheets != nil {
		return s.addSheets(sheets)
	}
	if book != nil {
		if found, err := s.addRecordTypes(book, start); found || err != nil {
			return err
		}
	}
	if found, err := s.addElements(); found || err != nil {
		return err
	}
	t := s.newTable(s.stem)
	switch lines := linesOf(start); {
	case bytes.HasPrefix(start, []byte("PAR1")) || bytes.HasPrefix(start, []byte("Obj\x01")):
	case isFromMainframe(start):
		return fmt.Errorf("%s seems to be a mainframe's file, which does not say where its fields are; give its copybook with --copybook", s.members[0])
	case isFixedWidth(lines):
		if err := t.guessFields(lines); err != nil {
			return err
		}
	}
	return s.add(t)
}

// addSheets passes over a sheet that holds no table, such as a cover page, and says so.
func (s *series) addSheets(sheets []string) (first error) {
	if len(sheets) == 1 {
		return s.add(s.newTable(s.stem))
	}
	var left []string
	for _, sheet := range sheets {
		t := s.newTable(sheet)
		t.format.Sheet = sheet
		if err := s.add(t); err != nil || (t.rows < 2 && len(t.columns) < 2) {
			s.tables = slices.DeleteFunc(s.tables, func(other *table) bool { return other == t })
			left, first = append(left, sheet), errors.Join(first, err)
		}
	}
	switch {
	case len(s.tables) == 0:
		return errors.Join(first, fmt.Errorf("no sheet of %s holds a table", s.members[0]))
	case left == nil && !slices.ContainsFunc(s.tables, func(t *table) bool { return !slices.Equal(namesOf(t.columns), namesOf(s.tables[0].columns)) }):
		t := s.newTable(s.stem)
		t.format.Sheet, s.tables = "*", nil
		t.note("all sheets have the same columns, so they are read as one table")
		return s.add(t)
	case len(s.tables) == 1:
		s.tables[0].name = identifier(s.stem, "table")
	}
	if left != nil {
		s.tables[0].note("no table was found on the sheets %s, so they are not read", strings.Join(left, ", "))
	}
	return nil
}

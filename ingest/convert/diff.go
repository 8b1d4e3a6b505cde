package convert

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/cespare/xxhash/v2"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/extsort"
	"dossier/storage/table"
)

// Differ compares pulled rows with a table, so that history gets only what has changed.
type Differ struct {
	work   *table.Workspace
	table  *model.Table
	rows   *rowBuilder
	sorter *extsort.Sorter
	// bad has the rows that cannot be read, by their fingerprints.
	bad   *extsort.Sorter
	entry []byte
	cells []format.Cell
}

// NewDiffer takes the names of the fields in the lines to come.
func (j Job) NewDiffer(w *table.Workspace, t *model.Table, names []string) *Differ {
	return &Differ{work: w, table: t, rows: j.newCopyBuilder(t, catalog.Input{}, names), sorter: w.NewSorter(), bad: w.NewSorter()}
}

// Add takes a line of COPY, with its end.
func (s *Differ) Add(line []byte) {
	key, _, problem := s.rows.buildCopy(line[:len(line)-1], 0)
	if problem == nil {
		s.entry = append(binary.BigEndian.AppendUint64(s.entry[:0], s.digest(s.rows.fields, s.rows.row)), line...)
		s.sorter.Add(key, s.entry)
		return
	}
	s.bad.Add([]byte(fingerprint(line[:len(line)-1])), line)
	s.cells = s.cells[:0]
	for _, c := range s.table.KeyColumns() {
		cell, _ := s.rows.cellOf(c, s.rows.cells)
		s.cells = append(s.cells, *cell)
	}
	s.addKey()
}

func (s *Differ) addKey() {
	s.entry = s.entry[:0]
	for i, slot := range s.table.KeySlots {
		var err error
		if s.entry, err = s.rows.appendValue(s.entry, s.table.Stored[slot], &s.cells[i]); err != nil {
			return
		}
	}
	s.sorter.Add(s.entry, nil)
}

func (s *Differ) digest(fields tuple.Fields, row []byte) uint64 {
	end := 0
	for _, field := range fields[:len(s.table.Stored)] {
		end += len(field)
	}
	return xxhash.Sum64(row[:end])
}

// Difference says where a sifter's findings go.
type Difference struct {
	Stored catalog.Runs
	Dead   []catalog.File
	// Complete says that every key of the source was added, so that any other is Gone.
	Complete      bool
	Changed, Gone func(line []byte)
}

// ErrRepeatedKey says that a table's key is not one.
var ErrRepeatedKey = errors.New("two of its rows have the same key; declare a `key` that tells them apart")

// Drain passes on what differs.
func (s *Differ) Drain(to Difference) error {
	s.drainBad(to)
	seeks := s.sorter.Len()
	if to.Complete {
		seeks = table.Everything
	}
	stored := s.work.NewKeyCursor(s.table, to.Stored, seeks)
	defer stored.Close()
	var fields tuple.Fields
	more := to.Complete && stored.Seek(nil)
	passTo := func(key []byte) {
		for ; more && (key == nil || bytes.Compare(stored.Key(), key) < 0); more = stored.Next() {
			fields = fields.Split(stored.Row())
			if !s.work.Failed(nil) && !table.IsDeleted(s.table, fields) {
				to.Gone(s.keyLine(fields))
			}
		}
	}
	var last, row []byte
	var hadRow bool
	for key, entry := range s.sorter.Drain() {
		if !bytes.Equal(key, last) {
			last, hadRow = append(last[:0], key...), false
			if to.Complete {
				passTo(key)
			} else {
				more = stored.Seek(key)
			}
			row = row[:0]
			if more && bytes.Equal(stored.Key(), key) {
				row = append(row, stored.Row()...)
				fields, more = fields.Split(row), stored.Next()
			}
		}
		if len(entry) == 0 {
			continue
		} else if hadRow {
			return ErrRepeatedKey
		}
		hadRow = true
		if len(row) == 0 || s.digest(fields, row) != binary.BigEndian.Uint64(entry) {
			to.Changed(entry[8:])
		}
	}
	if to.Complete {
		passTo(nil)
	}
	return s.work.Err()
}

// drainBad passes each bad row on once, however often it is pulled.
func (s *Differ) drainBad(to Difference) {
	if s.bad.Len() == 0 {
		return
	}
	known := map[string]bool{}
	for fields := range lettersIn(s.work, to.Dead) {
		known[string(fields[model.DeadLetters.Column("fingerprint").Slot].Text())] = true
	}
	for mark, line := range s.bad.Drain() {
		if !known[string(mark)] {
			to.Changed(line)
		}
	}
}

// Close frees what it holds.
func (s *Differ) Close() {
	s.sorter.Discard()
	s.bad.Discard()
}

func (s *Differ) keyLine(fields tuple.Fields) []byte {
	var texts []string
	for _, c := range s.table.KeyColumns() {
		texts = append(texts, string(value.AppendText(nil, c.Type, fields[c.Slot])))
	}
	return format.CopyLine(texts)
}

// Package quarantine keeps the rows that were set aside, and gives them back as a file to correct and send again.
package quarantine

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"dossier/catalog"
	"dossier/model/value"
	"dossier/storage/ledger"
)

// RowColumn has the text of a row that could not be cut into fields.
const RowColumn = "_row"

// NoteColumns end a corrections file, and are not data.
var NoteColumns = []string{"_from_file", "_from_line", "_error", RowColumn}

// Entry is one bad row: a line of JSON in its part's file. Values are bytes, since being no text may be their fault.
type Entry struct {
	Format int   `json:"format"`
	Place  int64 `json:"place"`
	*catalog.Problem
	Names  []string `json:"names"`
	Values [][]byte `json:"values"`
	Row    []byte   `json:"row,omitempty"`
}

// Add notes a column's value.
func (e *Entry) Add(name string, value []byte) {
	e.Names, e.Values = append(e.Names, name), append(e.Values, value)
}

func (e *Entry) Write(out io.Writer, stateVersion int) error {
	e.Format = catalog.QuarantineFormat.Under(stateVersion)
	return json.NewEncoder(out).Encode(e)
}

// Read calls visit with each entry, for as long as it returns true.
func Read(archive ledger.Reader, file catalog.File, visit func(*Entry) bool) error {
	local, err := archive.Open(file)
	if err != nil {
		return err
	}
	defer local.Close()
	for entries := json.NewDecoder(bufio.NewReader(local)); entries.More(); {
		var e Entry
		if err := cmp.Or(entries.Decode(&e), catalog.QuarantineFormat.Check("it", e.Format)); err != nil {
			return fmt.Errorf("read %s: %w", file.Name, err)
		}
		if !visit(&e) {
			break
		}
	}
	return nil
}

// Page lists a delivery's entries, after skipping some.
func Page(archive ledger.Reader, d *catalog.Delivery, skip, limit int) (entries []*Entry, err error) {
	for _, part := range d.Parts {
		if part.Quarantine.Name != "" && len(entries) < limit && err == nil {
			err = Read(archive, part.Quarantine, func(e *Entry) bool {
				if skip--; skip < 0 {
					entries = append(entries, e)
				}
				return len(entries) < limit
			})
		}
	}
	return entries, err
}

// WriteCorrections writes the entries of the files as CSV that a spreadsheet opens as it is.
func WriteCorrections(archive ledger.Reader, files []catalog.File, out io.Writer) (err error) {
	var names []string
	places := map[string]int{}
	each := func(visit func(*Entry) bool) {
		for _, file := range files {
			err = errors.Join(err, Read(archive, file, visit))
		}
	}
	each(func(e *Entry) bool {
		for _, name := range e.Names {
			if _, found := places[name]; !found {
				places[name], names = len(names), append(names, name)
			}
		}
		return true
	})
	_, _ = io.WriteString(out, "\uFEFF") // Excel reads UTF-8 only after this; an error comes back below
	rows := csv.NewWriter(out)
	write := func(row []string) bool {
		for i, text := range row {
			row[i] = value.Guard(text)
		}
		return rows.Write(row) == nil
	}
	write(slices.Concat(names, NoteColumns))
	each(func(e *Entry) bool {
		row := make([]string, len(names))
		for i, name := range e.Names {
			row[places[name]] = string(e.Values[i])
		}
		fault := *e.Problem
		fault.File, fault.Line = "", 0
		return write(append(row, e.File, strconv.FormatInt(e.Line, 10), fault.Describe(true), string(e.Row)))
	})
	rows.Flush()
	return errors.Join(err, rows.Error())
}

// Package quarantine stores the bad rows that were set aside, and gives them back as a file to correct and send again.
//
// Invariants:
//
//  1. A part's bad rows are one file in the lake, which never changes. What became of each row is recorded apart, in a catalog.Quarantine.
//  2. A row has one [RowID] for good: a correction that is bad again has the ID of the row that it was to correct.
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
	"dossier/model"
	"dossier/model/value"
	"dossier/storage/ledger"
)

const (
	// RowColumn has the text of a row that could not be split into fields.
	RowColumn = "_row"
	// IDColumn has a RowID.
	IDColumn = "_mends"
)

// Signature is the columns by which a corrections file is known, whatever it is called.
var Signature = []string{"_from_file", "_from_line", "_error"}

// NoteColumns end a corrections file, and are not data.
var NoteColumns = append(slices.Clip(Signature), RowColumn, IDColumn)

// Entry is one bad row: a line of JSON in its part's file. Values are bytes, since being no text may be their fault.
type Entry struct {
	Format   int   `json:"format"`
	Location int64 `json:"place"`
	*catalog.Problem
	Names  []string `json:"names"`
	Values [][]byte `json:"values"`
	Row    []byte   `json:"row,omitempty"`
	// Mends is the RowID of the row that this one was meant to correct.
	Mends string `json:"mends,omitempty"`

	// ID is Mends, or else the row's own ID. Status is "" for a row of the first release, which did not track corrections.
	ID          RowID             `json:"-"`
	Status      catalog.RowStatus `json:"-"`
	CorrectedBy uint64            `json:"-"`
}

// Add notes a column's value.
func (e *Entry) Add(name string, value []byte) {
	e.Names, e.Values = append(e.Names, name), append(e.Values, value)
}

// Erased is why the row of an erased person is empty.
const Erased = "it was that of someone who has been erased"

// Empty leaves only where the row was. In a bad row any column may hold another's value, so all of them go.
func (e *Entry) Empty(why string) {
	e.Names, e.Values, e.Row = nil, nil, nil
	e.Problem = &catalog.Problem{File: e.File, Line: e.Line, Table: e.Table, Reason: "the row was bad, and is no longer kept, since " + why}
}

// Write appends the entry to a quarantine file, in the format that the cluster's state version allows.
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

// Rows are the rows that a delivery has set aside, as they stand now.
type Rows struct {
	Archive  ledger.Reader
	Delivery *catalog.Delivery
	// Record finds the record of which rows of a delivery's part have been corrected, or nil.
	Record func(delivery uint64, file int) *catalog.Quarantine
}

// each visits the rows of the parts that are wanted, for as long as visit returns true.
func (r Rows) each(wanted func(catalog.Part) bool, visit func(*Entry) bool) error {
	more := true
	for file, part := range r.Delivery.Parts {
		if part.Quarantine.Name == "" || !more || !wanted(part) {
			continue
		}
		number := 0
		err := Read(r.Archive, part.Quarantine, func(e *Entry) bool {
			r.identify(e, RowID{r.Delivery.ID, file, e.Location, number})
			number++
			more = visit(e)
			return more
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r Rows) identify(e *Entry, own RowID) {
	var restates bool
	e.ID, restates = ParseRowID(e.Mends)
	if !restates {
		e.ID = own
	}
	if life := r.Record(e.ID.Delivery, e.ID.File); life != nil {
		e.Status, e.CorrectedBy = life.Status(e.ID.Number)
	} else if r.Delivery.Format >= 2 && !r.Delivery.DryRun {
		e.Status = catalog.RowClosed
	}
}

// Page returns up to limit rows, after the first skip.
func (r Rows) Page(skip, limit int) (entries []*Entry, err error) {
	err = r.each(func(catalog.Part) bool { return true }, func(e *Entry) bool {
		if skip > 0 {
			skip--
		} else {
			entries = append(entries, e)
		}
		return len(entries) < limit
	})
	return entries, err
}

// WriteCorrections writes a table's open rows as CSV that a spreadsheet opens as it is, and counts them.
func (r Rows) WriteCorrections(table string, out io.Writer) (count int, err error) {
	var names []string
	positions := map[string]int{}
	each := func(visit func(*Entry) bool) {
		err = errors.Join(err, r.each(func(part catalog.Part) bool { return model.SameName(part.TableName, table) }, func(e *Entry) bool {
			return (e.Status != "" && e.Status != catalog.RowOpen) || visit(e)
		}))
	}
	each(func(e *Entry) bool {
		for _, name := range e.Names {
			if _, found := positions[name]; !found {
				positions[name] = len(names)
				names = append(names, name)
			}
		}
		return true
	})
	_, _ = io.WriteString(out, "\uFEFF") // Excel reads UTF-8 only after this; an error comes back below
	rows := csv.NewWriter(out)
	write := func(row []string) bool {
		for i, text := range row {
			row[i] = value.EscapeFormula(text)
		}
		return rows.Write(row) == nil
	}
	write(slices.Concat(names, NoteColumns))
	each(func(e *Entry) bool {
		row := make([]string, len(names))
		for i, name := range e.Names {
			row[positions[name]] = string(e.Values[i])
		}
		fault := *e.Problem
		fault.File, fault.Line = "", 0
		var id string
		if e.Status != "" {
			id = e.ID.String()
		}
		count++
		return write(append(row, e.File, strconv.FormatInt(e.Line, 10), fault.Describe(true), string(e.Row), id))
	})
	rows.Flush()
	return count, errors.Join(err, rows.Error())
}

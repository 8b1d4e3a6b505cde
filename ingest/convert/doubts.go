package convert

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/model"
)

// Exports have values that fit their column's type and are still not what they seem. Where one reads only one way, it is read so.
// Otherwise it is refused, with the setting that decides.

var (
	errPadded = errors.New("has spaces around it, so it would not match the same key without them; " +
		"set the table's format.trim to true, or to false if they are part of it")
	errCut = errors.New("is a number whose last digits a spreadsheet has cut off; " +
		"export it again from where it is whole, with the column formatted as text")
	errExcel  = errors.New("is a spreadsheet's error, such as #N/A; mend its formula, or list it under the column's null_if or the table's format.nulls")
	errMerged = errors.New("is in a cell that is merged over several rows; " +
		"set the table's format.merged to once if it is their total, or to repeat if each row has it")

	excelErrors = []string{"#N/A", "#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#NV", "#WERT!", "#BEZUG!"}
	// Excel shows a number of twelve digits or more like this, and saves what it shows.
	cutNumber = regexp.MustCompile(`^\d([.,]\d+)?E\+(1[1-9]|[2-9]\d)$`)
)

// doubts is what one file has left open so far. The zero value doubts nothing.
type doubts struct {
	// active is false for what the first release has accepted. isExport is false too where values come with their types, or as they are stored.
	active, isExport bool
	format           model.Format
	// By slot, joined says that rows were matched by a column when the file came, and currencies has the sign that its amounts have had.
	joined     []bool
	currencies []string
	// nullAsNumber says that NULL has come in a column where it can be nothing else. nullAsText is a text column that has had it.
	nullAsNumber bool
	nullAsText   *model.Column
}

func newDoubts(how reading, input catalog.Input) doubts {
	d := doubts{
		active: !how.asReleased, isExport: !how.asReleased && !how.holdsStored && input.Captured == "", format: how.format,
		joined: make([]bool, len(how.table.Stored)), currencies: make([]string, len(how.table.Stored)),
	}
	for c, then := range how.earliest {
		if !c.Drop {
			d.joined[c.Slot] = then.Type.Kind == model.Text && how.first.Table.IsJoined(then) && input.Captured != catalog.Gone
		}
	}
	return d
}

// isExportedNull knows bcp's NUL, the \N of MySQL and Hive, and where they can be no value, sqlcmd's NULL and SAS's point.
func (d *doubts) isExportedNull(c *model.Column, cell *format.Cell) bool {
	text := cell.Text
	if !d.isExport || len(text) == 0 || (text[0] > '.' && text[0] != 'N' && text[0] != '\\') || cell.JSON != nil || cell.Exact {
		return false
	}
	isText := c.Type.Kind == model.Text
	switch string(bytes.TrimSpace(text)) {
	case "\x00":
		return true
	case `\N`:
		return !d.format.Backslashes // which has read that already
	case ".":
		return !isText
	case "NULL":
		if isText {
			d.nullAsText = c
		} else {
			d.nullAsNumber = true
		}
		return !isText
	}
	return false
}

func (d *doubts) checkCell(c *model.Column, cell *format.Cell, text []byte) error {
	switch {
	case !d.active || len(text) == 0:
	case cell.Merged && d.format.Merged == "" && isAmount(c):
		return errMerged
	case cell.Cut && !isAmount(c):
		return errCut
	case text[0] == '#' && cell.JSON == nil && slices.Contains(excelErrors, string(text)):
		return errExcel
	case !d.joined[c.Slot]:
	case d.format.Trim == nil && (text[0] == ' ' || text[len(text)-1] == ' '):
		return errPadded
	case len(text) > 4 && text[len(text)-3] == '+' && cutNumber.Match(text):
		return errCut
	}
	return nil
}

func (d *doubts) checkCurrency(c *model.Column, sign string) error {
	if d.currencies[c.Slot] == "" {
		d.currencies[c.Slot] = sign
	}
	if d.currencies[c.Slot] != sign {
		return fmt.Errorf(
			"is in %s, and an earlier one in %s; split the field into an amount and a currency, each with a `pattern`",
			sign,
			d.currencies[c.Slot],
		)
	}
	return nil
}

// checkEnd asks about what only a whole file shows.
func (b *rowBuilder) checkEnd() *catalog.Problem {
	d, header := &b.doubts, b.binding.header
	switch {
	case d.nullAsNumber && d.nullAsText != nil:
		return &catalog.Problem{Column: d.nullAsText.Name, Reason: "the file writes NULL for no value, and this text column has it too; " +
			"set the table's format.nulls to [NULL], or if it is a word here, list NULL under the null_if of the other columns"}
	case d.isExport && header.Typed && !header.Commas && b.typed.DoubtsPoint():
		return &catalog.Problem{Reason: "the file has numbers like 1.200, whose point may mark thousands or a fraction; " +
			`set the table's format.decimal to "," or "."`}
	}
	return nil
}

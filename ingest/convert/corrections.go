package convert

import (
	"bytes"
	"encoding/json"
	"slices"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/ingest/quarantine"
	"dossier/storage/table"
)

// note returns a record's value in one of quarantine.NoteColumns. It is nil outside a corrections file.
func (b *binding) note(cells []format.Cell, column string) []byte {
	if fields := b.byName[column]; b.corrections && fields != nil && fields[0] < len(cells) {
		return cells[fields[0]].Text
	}
	return nil
}

// A correction without a row ID ranks after all the files of the delivery that it corrects.
// To that end its file number is made from its own delivery's ID, times this.
const filesPerDelivery = 1 << 20

// correction returns the table.Correction that such a row stores instead of its list of absent columns. A row that was added stores only that list.
func (b *rowBuilder) correction(cells []format.Cell, line, location int64) ([]byte, *catalog.Problem) {
	refuse := func(column, reason string) ([]byte, *catalog.Problem) {
		return nil, &catalog.Problem{Line: line, Column: column, Reason: reason}
	}
	text := bytes.TrimSpace(b.binding.note(cells, quarantine.IDColumn))
	id, valid := quarantine.ParseRowID(string(text))
	note := table.Correction{Mends: [3]int64{int64(id.Delivery), int64(id.File), id.Location}, Absent: b.binding.absent}
	hasValue := func(field int) bool { return len(textOf(cells, field)) > 0 }
	b.corrects = nil
	switch {
	case len(b.binding.note(cells, quarantine.RowColumn)) > 0:
		return refuse(quarantine.RowColumn, "the row has yet to be put into its columns; do that, and empty this one")
	case !b.binding.lenient && !slices.ContainsFunc(slices.Concat(b.binding.fields...), hasValue):
		return refuse("", "the row has no values; fill its columns in, or remove the row")
	case len(text) > 0 && !valid:
		return refuse(quarantine.IDColumn, "this names no row in quarantine; leave it as it was downloaded, or empty it for a row that you have added")
	case valid:
		b.corrects = &id
	case b.input.Corrects != 0:
		note.Mends = [3]int64{int64(b.input.Corrects), int64(b.input.Delivery)*filesPerDelivery + int64(b.input.Part), location}
	default:
		return b.binding.absent, nil
	}
	encoded, _ := json.Marshal(note)
	return encoded, nil
}

// reportCorrection lists the row in hand among those that the part corrects.
func (p *part) reportCorrection(rows *rowBuilder, line int64) *catalog.Problem {
	which := catalog.Correction{Delivery: p.input.Corrects, Vague: true}
	if rows.corrects != nil {
		which = catalog.Correction{Delivery: rows.corrects.Delivery, File: rows.corrects.File}
	}
	if which.Delivery == 0 || rows.binding.lenient {
		return nil
	}
	all := &p.result.Contents.Corrects
	i := slices.IndexFunc(*all, func(c catalog.Correction) bool {
		return c.Delivery == which.Delivery && c.File == which.File && c.Vague == which.Vague
	})
	if i < 0 {
		i = len(*all)
		*all = append(*all, which)
	}
	if which.Vague {
		return nil
	}
	if (*all)[i].Rows.Has(rows.corrects.Number) {
		return &catalog.Problem{Line: line, Column: quarantine.IDColumn,
			Reason: "an earlier row corrects the same one; empty this for a row that you have added"}
	}
	(*all)[i].Rows.Add(rows.corrects.Number)
	return nil
}

package convert

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/ingest/quarantine"
	"dossier/ingest/unwrap"
	"dossier/model"
	"dossier/storage/table"
)

// open knows a corrections file by its name or its header. What the first release accepted is read as it was then, by its name alone.
func (p *part) open(m *unwrap.Member) (reading, format.Reader, error) {
	corrections := strings.HasSuffix(model.Unpacked(m.Name), model.CorrectionsSuffix)
	byContent := p.input.Format >= 2
	if byContent && !corrections {
		start, _ := m.Peek(m.Size()) // a read error comes back at the next read
		header, _, _ := bytes.Cut(start, []byte("\n"))
		corrections = model.IsCorrections(m.Name) || hasSignature(func(name string) bool { return bytes.Contains(header, []byte(name)) })
	}
	how := p.readingOf(p.table, p.input, m.Name, corrections)
	records, err := format.Open(m, format.Options{Format: how.format, Expected: how.expected(), Limits: p.Limits})
	// A workbook or another encoding shows its header only now.
	if err == nil && byContent && !corrections && hasSignature(func(name string) bool { return slices.Contains(records.Header().Names, name) }) {
		how = p.readingOf(p.table, p.input, m.Name, true)
	}
	return how, records, err
}

func hasSignature(has func(name string) bool) bool {
	return !slices.ContainsFunc(quarantine.Signature, func(name string) bool { return !has(name) })
}

// note gives a cell of a corrections file that is not data, or nil.
func (b *binding) note(cells []format.Cell, column string) []byte {
	if fields := b.byName[column]; b.corrections && fields != nil && fields[0] < len(cells) {
		return cells[fields[0]].Text
	}
	return nil
}

// A row that does not say which it mends ranks after all the files of the delivery that its file's name gives.
const filesPerDelivery = 1 << 20

// correction gives the note that a correction's history row has in the place of its absent columns.
func (b *rowBuilder) correction(cells []format.Cell, line, place int64) ([]byte, *catalog.Problem) {
	refuse := func(column, reason string) ([]byte, *catalog.Problem) {
		return nil, &catalog.Problem{Line: line, Column: column, Reason: reason}
	}
	text := bytes.TrimSpace(b.binding.note(cells, quarantine.IDColumn))
	id, valid := quarantine.ParseRowID(string(text))
	note := table.Correction{Mends: [3]int64{int64(id.Delivery), int64(id.File), id.Location}, Absent: b.binding.absent}
	b.mends = nil
	switch {
	case len(b.binding.note(cells, quarantine.RowColumn)) > 0:
		return refuse(quarantine.RowColumn, "the row has yet to be put into its columns; do that, and empty this one")
	case !b.binding.again && !slices.ContainsFunc(slices.Concat(b.binding.fields...), func(field int) bool { return field < len(cells) && len(cells[field].Text) > 0 }):
		return refuse("", "the row has no values; fill its columns in, or remove the row")
	case len(text) > 0 && !valid:
		return refuse(quarantine.IDColumn, "this names no row in quarantine; leave it as it was downloaded, or empty it for a row that you have added")
	case valid:
		b.mends = &id
	case b.input.Corrects != 0:
		note.Mends = [3]int64{int64(b.input.Corrects), int64(b.input.Delivery)*filesPerDelivery + int64(b.input.Part), place}
	default:
		return b.binding.absent, nil
	}
	encoded, _ := json.Marshal(note)
	return encoded, nil
}

// noteCorrection lists the row in hand among those that the part corrects.
func (p *part) noteCorrection(rows *rowBuilder, line int64) *catalog.Problem {
	which := catalog.Correction{Delivery: p.input.Corrects, Vague: true}
	if rows.mends != nil {
		which = catalog.Correction{Delivery: rows.mends.Delivery, File: rows.mends.File}
	}
	if which.Delivery == 0 || rows.binding.again {
		return nil
	}
	all := &p.result.Contents.Corrects
	i := slices.IndexFunc(*all, func(c catalog.Correction) bool {
		return c.Delivery == which.Delivery && c.File == which.File && c.Vague == which.Vague
	})
	if i < 0 {
		i, *all = len(*all), append(*all, which)
	}
	if which.Vague {
		return nil
	}
	if (*all)[i].Rows.Has(rows.mends.Number) {
		return &catalog.Problem{Line: line, Column: quarantine.IDColumn, Reason: "an earlier row corrects the same one; empty this for a row that you have added"}
	}
	(*all)[i].Rows.Add(rows.mends.Number)
	return nil
}

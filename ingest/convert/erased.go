package convert

import (
	"dossier/ingest/format"
	"dossier/model"
	"dossier/model/erased"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/table"
)

// People who have been erased stay so. Their rows lose their PII as they are built, or go if their key is PII, and so no file, pull or replay brings them back.

// erase takes an erased person out of the row in hand, which is nil afterwards if it must go.
func (b *rowBuilder) erase() {
	if !b.judge.Takes(b.fields) {
		return
	}
	if b.table.HasPIIKey() {
		b.row, b.metErased = nil, true
		return
	}
	// A row without PII may still come with values that no row keeps.
	blanked, _ := table.Blank(b.table, b.fields)
	b.metErased = b.metErased || blanked || !b.keepsExtra || len(b.table.Columns) > len(b.table.Stored)
	b.declared = b.fields[:len(b.table.Stored)].Append(nil)
	b.row = b.fields.Append(nil)
	b.fields = b.fields.Split(b.row)
}

// isErased reports whether a record that gives no row is an erased person's, as far as its columns can be read.
func (b *rowBuilder) isErased(cells []format.Cell) bool {
	if b.judge == nil || cells == nil {
		return false
	}
	isTheirs := erased.Theirs == b.judge.Verdict(func(dst []byte, c *model.Column) ([]byte, erased.Presence) {
		switch field, _, err := b.appendColumn(nil, c, cells); {
		case err != nil:
			return dst, erased.Unknown
		case tuple.Field(field).IsNull():
			return dst, erased.Null
		default:
			return value.AppendText(dst, c.Type, field), erased.Present
		}
	})
	b.metErased = b.metErased || isTheirs
	return isTheirs
}

// addRow writes a row that build has given, unless it has gone.
func (p *part) addRow(rows *rowBuilder, cells []format.Cell, key, row []byte) {
	if row != nil {
		p.observeRow(rows, cells)
		p.out.Add(key, row)
	}
}

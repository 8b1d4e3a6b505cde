package convert

import (
	"slices"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/ingest/redact"
	"dossier/model"
	"dossier/model/erased"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

// People who have been erased stay so. Their rows lose their PII as they are built, or go if their key is PII, and so no file, pull or replay brings them back.

func (j Job) judgeOf(table int) *erased.Judge {
	if judge, isShared := j.judges[table]; isShared {
		return judge
	}
	return j.Erased.Judge(j.Model, table)
}

// reportErased follows the first reading of an input. It says what has changed hands, and makes a copy of the file without the erased.
func (all parts) reportErased() {
	for _, p := range all {
		p.result.Handover.Gained, p.result.Handover.Lost = p.handover()
		if p.result.HoldsErased && redact.Suits(p.Model, p.table.ID, p.input) {
			p.result.Redacted = redact.Lines(ledger.Reader{Work: p.work, Archive: p.Archive}, p.input.Raw, p.erasedLines)
		}
	}
}

// handover leaves out what later deliveries have decided already, as they may have while this one was held.
func (p *part) handover() (gained, lost []byte) {
	judge := p.judgeOf(p.table.ID)
	gained, lost = judge.Handover()
	if len(gained)+len(lost) == 0 || p.Stored == nil {
		return gained, lost
	}
	isEarlier := func(f catalog.File) bool { return f.Last <= p.input.Delivery }
	later, _ := catalog.SplitGroups(slices.DeleteFunc(p.work.Expand(slices.DeleteFunc(slices.Clone(p.Stored(p.table.ID).History), isEarlier)), isEarlier))
	var fields tuple.Fields
	for row := range (table.History{Work: p.work, Table: p.table}).All(later) {
		fields = fields.Split(row)
		if table.OriginOf(p.table, fields).Delivery > p.input.Delivery {
			judge.Overrule(fields)
		}
	}
	return judge.Handover()
}

// erase takes an erased person out of the row in hand, which is nil afterwards if it must go.
func (b *rowBuilder) erase(line int64) {
	b.unerased = b.row
	if !b.judge.Takes(b.fields) {
		return
	}
	b.erasedLines = append(b.erasedLines, line)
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
	if rows.judge != nil && p.input.ReadUnder == 0 {
		p.observed = p.observed.Split(rows.unerased)
		rows.judge.Observe(p.observed)
	}
	if row != nil {
		p.observeRow(rows, cells)
		p.out.Add(key, row)
	}
}

package convert

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/ingest/quarantine"
	"dossier/model"
	"dossier/model/value"
)

// reader takes one file's records for one table. It has no part if that table's rows are not wanted.
type reader struct {
	part  *part
	job   Job
	input catalog.Input
	how   reading

	file   *format.File
	layout int
	rows   *rowBuilder
	totals *totals
	// groups are those that the file replaces in this table. feeds find any table's in these records.
	groups *groups
	feeds  []groupFeed
	// last is the highest location so far, counted from the file's start.
	last int64
	// hasSeveralSheets is kept from the format, since each row needs it.
	hasSeveralSheets bool
}

// eachRow makes each binding in turn the one in hand, if the record has a row for it. It yields a problem if it has too many.
func (r *reader) eachRow(cells []format.Cell, line int64) iter.Seq[*catalog.Problem] {
	return func(yield func(*catalog.Problem) bool) {
		bindings, records := r.rows.bindings, &r.rows.bindings[0].first.Records
		r.rows.binding = bindings[0]
		if records.RepeatCount != "" {
			count, err := strconv.Atoi(cmp.Or(string(r.file.Field(r.layout, model.Fold(records.RepeatCount))), "0"))
			if err != nil || count < 0 || count > records.Repeat {
				yield(&catalog.Problem{Line: line, Column: records.RepeatCount, Reason: fmt.Sprintf(
					"this is not a count from 0 to %d; correct it, or raise the table's `repeat`", records.Repeat)})
				return
			}
			bindings = bindings[:count]
		}
		for _, each := range bindings {
			r.rows.binding = each
			var problem *catalog.Problem
			switch {
			case records.Repeat == 0:
			case r.rows.isBlankGroup(cells):
				continue
			case each.number > records.Repeat:
				problem = &catalog.Problem{Line: line, Reason: fmt.Sprintf(
					"the record has a group of fields with the number %d; raise the table's `repeat`", each.number)}
			}
			if !yield(problem) {
				return
			}
		}
	}
}

// take handles a record, or else one that is broken.
func (r *reader) take(name string, cells []format.Cell, line int64, broken *format.BadRecord) error {
	r.rows.binding = r.rows.bindings[0]
	if broken == nil {
		r.feed(cells)
	}
	if r.part == nil && r.how.first.Repeat == 0 {
		return nil
	}
	r.totals.count++
	if broken != nil {
		return r.takeRow(name, nil, line, quarantine.Entry{Problem: broken.Problem, Row: broken.Text})
	}
	for problem := range r.eachRow(cells, line) {
		if r.rows.binding.number > 1 {
			r.feedNumbered(cells)
		}
		if err := r.takeRow(name, cells, line, quarantine.Entry{Problem: problem}); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) feed(cells []format.Cell) {
	for _, feed := range r.feeds {
		feed.add(r.rows, cells)
	}
}

// feedNumbered spares the feeds whose values are the same in all of a record's rows.
func (r *reader) feedNumbered(cells []format.Cell) {
	for _, feed := range r.feeds {
		if slices.ContainsFunc(feed.columns, func(c *model.Column) bool { return r.rows.binding.varies(c.Slot) }) {
			feed.add(r.rows, cells)
		}
	}
}

// locate gives a row its location in the file. That is its line, unless several rows share one and must be told apart by it.
func (r *reader) locate(line int64) int64 {
	p := r.part
	mayShare := r.how.first.Repeat > 0 || r.how.first.Each != ""
	if r.hasSeveralSheets || (mayShare && (p.table.Mode == model.Append || p.bad.limit.Rows > 0 || p.input.Quarantine.Name != "")) {
		line = max(line, r.last+1)
	}
	r.last = max(r.last, line)
	return p.lines + line
}

// takeRow takes an entry that has the row's problem, if that is known already.
func (r *reader) takeRow(name string, cells []format.Cell, line int64, entry quarantine.Entry) (err error) {
	p := r.part
	if p == nil {
		return nil
	}
	entry.Location = r.locate(line)
	summed := r.totals.add(cells)
	if p.bad.wasSetAside(entry.Location) {
		return nil
	}
	if entry.Problem == nil {
		entry.Problem, err = r.addRow(cells, line, entry.Location)
		if err != nil || entry.Problem == nil {
			return err
		}
	}
	entry.File, entry.Table, entry.Path = name, p.table.ID, r.rows.binding.pathTo(entry.Column)
	if !summed && r.totals.unsummed == nil {
		r.totals.unsummed = new(*entry.Problem)
	}
	return r.addBadRow(cells, entry)
}

func (r *reader) addBadRow(cells []format.Cell, entry quarantine.Entry) error {
	return r.part.bad.add(entry, func(e *quarantine.Entry) { r.part.setAside(r.rows, cells, e) })
}

func (r *reader) addRow(cells []format.Cell, line, location int64) (bad *catalog.Problem, err error) {
	p, rows := r.part, r.rows
	if rows.binding.corrections {
		for i, cell := range rows.binding.header.Values(cells) {
			cells[i].Text = value.UnescapeFormula(cell.Text)
		}
	}
	key, row, bad := rows.build(cells, line, location)
	if rows.typed.MixesMarks() && !rows.binding.lenient {
		return nil, &catalog.Problem{Line: line, Reason: "by this line the file has both decimal commas and numbers like 1.234, " +
			`which then read two ways; set the table's format.decimal to "." or ","`}
	}
	if bad == nil && rows.binding.corrections {
		bad = p.reportCorrection(rows, line)
	}
	if bad == nil && r.groups != nil && !rows.binding.lenient {
		bad = r.groups.checkRow(rows.fields, line)
	}
	if bad != nil || p.bad.rejects() {
		return bad, nil
	}
	p.bad.good++
	p.addRow(rows, cells, key, row)
	return nil, p.scope.add(p.table, rows.fields, p.result)
}

func (p *part) setAside(rows *rowBuilder, cells []format.Cell, e *quarantine.Entry) {
	rows.setAside(cells, e)
	p.observeBadRow(rows, cells)
	if len(rows.binding.undeclared) > 0 {
		e.Value = "" // it may be one of those, which count as PII
	}
	// A correction that is bad again takes over the ID of the row that it was to correct, unless that ID is its fault.
	id, valid := quarantine.ParseRowID(string(rows.binding.note(cells, quarantine.IDColumn)))
	if valid && e.Column != quarantine.IDColumn {
		e.Mends = id.String()
		p.result.Contents.Restated.Add(int(p.bad.first.BadRows) - 1)
	}
	if rows.isErased(cells) {
		rows.erasedLines = append(rows.erasedLines, e.Line)
		e.Empty(quarantine.Erased)
	}
}

package convert

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/ingest/quarantine"
	"dossier/ingest/unwrap"
	"dossier/model/value"
)

// readFile converts one plain file, and then checks what only the whole file shows.
func (p *part) readFile(m *unwrap.Member) error {
	how, records, err := p.open(m)
	if err != nil {
		return err
	}
	if how.corrections && !how.lenient && p.table.Quarantine.Rows == 0 {
		return &catalog.Problem{Reason: fmt.Sprintf(
			"this file corrects rows in quarantine, and table %s has no `bad_rows: quarantine`; mend the rows in the whole file, and send that", p.table.Name)}
	}
	rows := p.newRowBuilder(how, records.Header(), p.input)
	if err := p.scope.startFile(rows, p.result); err != nil {
		return err
	}
	p.constantsHash = 0
	for _, text := range how.constants {
		p.constantsHash += xxhash.Sum64String(text)
	}
	totals := newTotals(rows)
	err = p.copyRows(m.Name, records, rows, totals)
	p.undeclared = p.undeclared || len(rows.binding.undeclared) > 0
	if err != nil || how.lenient {
		return err
	}
	p.reportLacked(&rows.binding)
	p.reportSuccessors()
	if problem := rows.binding.unmatched(); problem != nil {
		return problem
	}
	for _, name := range rows.binding.undeclaredNames() {
		if len(p.result.Undeclared) < catalog.MostUndeclared && !slices.Contains(p.result.Undeclared, name) {
			p.result.Undeclared = append(p.result.Undeclared, name)
		}
	}
	// A bad row may be why a total is wrong, so it is reported instead.
	if p.bad.rejects() {
		return nil
	}
	if problem := totals.check(records.Header().Stated); problem != nil {
		return problem
	}
	return nil
}

func (p *part) copyRows(name string, records format.Reader, rows *rowBuilder, totals *totals) error {
	var last int64
	defer func() { p.lines += last }()
	for n := 0; n%1024 != 0 || !p.work.Failed(nil); n++ {
		cells, line, err := records.Next()
		// The header's faults come first: a wrong delimiter is better explained by missing columns than by a row's width.
		if problem := rows.binding.update(); problem != nil {
			return problem
		}
		last = max(last, line)
		entry := quarantine.Entry{Location: p.lines + line}
		if err != nil {
			broken, ok := errors.AsType[*format.BadRecord](err)
			if !ok {
				return p.bad.fileError(err)
			}
			cells, entry.Problem, entry.Row = nil, broken.Problem, broken.Text
		}
		summed := totals.add(cells)
		if p.bad.wasSetAside(entry.Location) {
			continue
		}
		if entry.Problem == nil {
			if entry.Problem, err = p.addRow(rows, cells, line); err != nil {
				return err
			}
		}
		if entry.Problem != nil {
			entry.File, entry.Table = name, p.table.ID
			if !summed && totals.unsummed == nil {
				totals.unsummed = new(*entry.Problem)
			}
			if err := p.bad.add(entry, func(e *quarantine.Entry) { p.setAside(rows, cells, e) }); err != nil {
				return err
			}
		}
	}
	return p.work.Err()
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
}

func (p *part) addRow(rows *rowBuilder, cells []format.Cell, line int64) (bad *catalog.Problem, err error) {
	if rows.binding.corrections {
		for i, cell := range rows.binding.header.Values(cells) {
			cells[i].Text = value.UnescapeFormula(cell.Text)
		}
	}
	key, row, bad := rows.build(cells, line, p.lines+line)
	if rows.typed.MixesMarks() && !rows.binding.lenient {
		return nil, &catalog.Problem{Line: line, Reason: "by this line the file has both decimal commas and numbers like 1.234, " +
			`which then read two ways; set the table's format.decimal to "." or ","`}
	}
	if bad == nil && rows.binding.corrections {
		bad = p.reportCorrection(rows, line)
	}
	if bad != nil || p.bad.rejects() {
		return bad, nil
	}
	p.bad.good++
	p.observeRow(rows, cells)
	p.out.Add(key, row)
	return nil, p.scope.add(p.table, rows.fields, p.result)
}

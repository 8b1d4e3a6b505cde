package convert

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"dossier/catalog"
	"dossier/ingest/event"
	"dossier/ingest/format"
	"dossier/model"
)

// A source's rows and events are read much like a file. But one that cannot be read, or that breaks a view, becomes a dead letter, and the rest go on.

var errCannotDelete = &catalog.Problem{Reason: "its source has deleted rows, which the table needs a column for; keep `from`, or declare `deleted`"}

// newCopyBuilder returns a builder for lines in the format of PostgreSQL's COPY, whose fields have these names.
func (j Job) newCopyBuilder(t *model.Table, input catalog.Input, names []string) *rowBuilder {
	how := j.readingOf(t, input, j.firstLayout(t, input), "", false)
	how.lenient = true
	if input.Captured == catalog.Gone {
		how.constants[t.Stored[t.DeletedSlot]] = "true"
	} else if carrier := t.Carrier(model.CarriesDeleted); carrier != nil {
		how.constants[carrier] = ""
	}
	input.Captured = cmp.Or(input.Captured, catalog.Rows)
	rows := j.newRowBuilder(how, &format.Header{Names: names}, input)
	_ = rows.binding.update() // a pull names each field once
	return rows
}

func (b *rowBuilder) buildCopy(text []byte, line int64) (key, row []byte, problem *catalog.Problem) {
	b.cells = format.SplitCopy(b.cells, text)
	if len(text) > b.limits.LineBytes {
		return nil, nil, &catalog.Problem{Reason: fmt.Sprintf("the row is longer than %s; raise --max-line-size", humanize.IBytes(uint64(b.limits.LineBytes)))}
	}
	return b.build(b.cells, line, line)
}

func (p *part) readRows(raw io.Reader) error {
	if p.input.Captured == catalog.Gone && p.table.DeletedSlot == model.NoSlot {
		return new(*errCannotDelete)
	}
	lines := bufio.NewScanner(raw)
	lines.Buffer(make([]byte, min(p.input.Raw.Bytes+1, 256<<10)), math.MaxInt32)
	var names []string
	if lines.Scan() {
		for _, cell := range format.SplitCopy(nil, lines.Bytes()) {
			names = append(names, string(cell.Text))
		}
	}
	rows := p.newCopyBuilder(p.table, p.input, names)
	if err := p.scope.startCapture(rows, p.result); err != nil {
		return err
	}
	for line := int64(2); lines.Scan() && (line%1024 != 0 || !p.work.Failed(nil)); line++ {
		key, row, problem := rows.buildCopy(lines.Bytes(), line)
		problem = cmp.Or(problem, p.dead.setAside(p, line))
		if problem == nil {
			p.addRow(rows, nil, key, row)
		} else if err := p.dead.add(p, deadLetter{problem, line, "line " + strconv.FormatInt(line, 10), lines.Bytes(), rows.isErased(rows.cells)}); err != nil {
			return err
		}
	}
	p.result.HoldsErased = rows.metErased
	return cmp.Or(lines.Err(), p.work.Err())
}

// newEventBuilder returns a builder for the cells of an event.Row, which are in slot order already.
func (j Job) newEventBuilder(t *model.Table, input catalog.Input) *rowBuilder {
	input.Captured = catalog.Events
	how := j.readingOf(t, input, j.firstLayout(t, input), "", false)
	how.lenient = true
	rows := j.newRowBuilder(how, &format.Header{}, input)
	for slot, c := range t.Stored {
		if !rows.binding.setFiller(c, c.Field(), t.IsSent(c)) {
			rows.binding.fields[slot] = []int{slot}
		}
	}
	return rows
}

func (b *rowBuilder) buildEvent(r *event.Row, line int64) (key, row []byte, problem *catalog.Problem) {
	b.binding.absent = b.binding.absent[:0]
	if len(r.Absent) > 0 {
		for i, id := range r.Absent {
			b.binding.absent = strconv.AppendInt(append(b.binding.absent, "[,"[min(i, 1)]), int64(id), 10)
		}
		b.binding.absent = append(b.binding.absent, ']')
	}
	b.keyless = r.Op == event.Truncate
	return b.build(r.Cells, line, line)
}

// sourceTable finds the latest settings of a table that may have left its source since.
func (p *part) sourceTable() *model.SourceTable {
	if p.table.From != nil {
		return p.table.From
	}
	for _, m := range slices.Backward(p.Earlier(p.input.ReadUnder)) {
		if t := m.TableByID(p.table.ID); t != nil && t.From != nil {
			return t.From
		}
	}
	return &model.SourceTable{}
}

func (p *part) readEvents(raw io.Reader) error {
	decoder := event.NewDecoder(p.table, p.sourceTable(), p.Limits)
	rows := p.newEventBuilder(p.table, p.input)
	if err := p.scope.startCapture(rows, p.result); err != nil {
		return err
	}
	var line int64
	var isErased bool
	emit := func(r *event.Row) *catalog.Problem {
		switch {
		case p.table.Mode == model.Append:
		case r.Op == event.Truncate && !p.input.Whole:
			return &catalog.Problem{Reason: "the table was truncated, and a topic with several partitions does not say which events came before that; " +
				"run `dossier sources backfill --from-empty`"}
		case p.table.DeletedSlot == model.NoSlot && (r.Op == event.Delete || r.Op == event.Truncate):
			return new(*errCannotDelete)
		}
		key, row, problem := rows.buildEvent(r, line)
		problem = cmp.Or(problem, p.dead.setAside(p, line))
		if problem == nil {
			p.addRow(rows, nil, key, row)
		} else {
			isErased = rows.isErased(r.Cells)
		}
		p.result.HoldsErased = rows.metErased
		return problem
	}
	return event.Read(raw, func(e *event.Event) error {
		line++
		isErased = false
		if line%1024 == 0 && p.work.Failed(nil) {
			return p.work.Err()
		}
		if problem := decoder.Decode(e, emit); problem != nil {
			return p.dead.add(p, deadLetter{problem, line, e.Position, bytes.TrimSpace(e.Value), isErased})
		}
		return nil
	})
}

func (p *part) readCaptured(raw io.Reader) error {
	read := p.readRows
	if p.input.Captured == catalog.Events {
		read = p.readEvents
	}
	err := read(raw)
	if problem, ok := errors.AsType[*catalog.Problem](err); ok {
		problem.File = p.input.Name
	}
	return err
}

package convert

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/ingest/quarantine"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/table"
)

// A problem quotes this much of a value.
const maxQuotedRunes = 60

// rowBuilder turns one file's records into history rows.
type rowBuilder struct {
	binding      binding
	table        *model.Table
	limits       catalog.Limits
	roots        []*model.Document // those that take their key from this table
	otherSenders []senderValues
	// One parser for what people typed, one for what programs wrote, one for times that may be UTC.
	typed, exact, utc value.Parser

	sums runningSums
	// keyless lets a row without a key pass, as a truncate's is.
	keyless bool
	input   catalog.Input

	// Of the row in hand: its declared columns, and the row in quarantine that it mends, if any.
	declared []byte
	corrects *quarantine.RowID
	cells    []format.Cell

	row, key, extra []byte
	fields          tuple.Fields
	constant        format.Cell
	// origin is the delivery and the file, and loadedAt their time, as fields.
	origin, loadedAt []byte
}

func (j Job) newRowBuilder(how reading, header *format.Header, input catalog.Input) *rowBuilder {
	b := &rowBuilder{
		binding: binding{reading: how, header: header, bound: -1, fields: make([][]int, len(how.table.Stored))},
		table:   how.table, limits: j.Limits, input: input,
		origin: tuple.AppendInt(tuple.AppendInt(nil, int64(input.Delivery)), int64(input.Part)), loadedAt: tuple.AppendInt(nil, input.AcceptedAt.UnixMicro()),
	}
	b.typed = value.NewParser(how.format, j.Limits.JSONDepth)
	b.typed.DistrustPoint = header.CommaLocale
	b.exact = b.typed
	b.exact.Exact, b.exact.DecimalMark = true, '.'
	b.utc = b.exact
	b.utc.Location = time.UTC
	if !how.lenient {
		b.otherSenders = b.senderValuesOf(j.Model.OtherSenders(input.Sender, how.table))
	}
	for _, d := range j.Model.Documents {
		if d.Root.Table == how.table {
			b.roots = append(b.roots, d)
		}
	}
	return b
}

// build returns a row and its key, which last until the next call.
// The location orders it among the rows of all the part's files.
func (b *rowBuilder) build(cells []format.Cell, line, location int64) (key, row []byte, problem *catalog.Problem) {
	absent := b.binding.absent
	if b.binding.corrections {
		absent, problem = b.correction(cells, line, location)
		if problem != nil {
			return nil, nil, problem
		}
	}
	row = b.row[:0]
	for _, c := range b.table.Stored {
		cell, err := b.cellOf(c, cells)
		if err == nil {
			row, err = b.appendValue(row, c, cell)
		}
		if err != nil {
			return nil, nil, badValue(c, cell, line, err)
		}
	}
	b.declared = row
	row = tuple.AppendInt(append(row, b.origin...), location)
	problem = b.collectExtra(cells, line)
	if problem != nil {
		return nil, nil, problem
	}
	row = appendOptional(append(appendOptional(row, b.extra), b.loadedAt...), absent)
	b.row = row
	b.fields = b.fields.Split(row)
	b.key = table.AppendKey(b.key[:0], b.table, b.fields)
	problem = cmp.Or(b.checkKeys(line), b.checkSender(line))
	if problem == nil && !b.binding.lenient {
		if filled := b.binding.header.Filled; len(filled) > 0 {
			cells = cells[filled[0]:] // the sums look for the first value
		}
		problem = b.sums.add(b.table, cells, b.fields, line)
	}
	return b.key, row, problem
}

// textOf returns a field's text, or nil if the record ends before it.
func textOf(cells []format.Cell, field int) []byte {
	if field < len(cells) {
		return cells[field].Text
	}
	return nil
}

func appendOptional(dst, text []byte) []byte {
	if len(text) == 0 {
		return tuple.AppendNull(dst)
	}
	return tuple.AppendText(dst, text)
}

var errTwice = errors.New("is given twice, under names that differ only in letter case or spaces; remove one")

var noCell = &format.Cell{}

// cellOf returns a column's cell in a record, or else its constant, which lasts until the next call.
func (b *rowBuilder) cellOf(c *model.Column, cells []format.Cell) (*format.Cell, error) {
	fields, cell := b.binding.fields[c.Slot], noCell
	if len(fields) == 0 {
		b.constant = format.Cell{Text: append(b.constant.Text[:0], cmp.Or(b.binding.constants[c], b.binding.fallbacks[c])...), Exact: true}
		return &b.constant, nil
	}
	if len(fields) > 1 {
		fields = b.binding.filledAmong(fields)
	}
	for _, field := range fields {
		if field >= len(cells) || cells[field].Text == nil && cells[field].JSON == nil {
			continue
		}
		if cell.Text != nil {
			return cell, errTwice
		}
		cell = &cells[field]
	}
	return cell, nil
}

func (b *rowBuilder) appendValue(dst []byte, c *model.Column, cell *format.Cell) ([]byte, error) {
	parser, text := &b.typed, cell.Text
	switch {
	case len(c.NullIf) > 0 && slices.Contains(c.NullIf, string(bytes.TrimSpace(text))):
		return tuple.AppendNull(dst), nil
	case c.Type.Kind == model.JSON && cell.JSON != nil:
		text = cell.JSON
	case cell.AnyZone:
		parser = &b.utc
	case cell.Exact:
		parser = &b.exact
	}
	return parser.Append(dst, c.Type, text)
}

// setAside copies a bad row's values to its quarantine entry. The good ones get
// Dossier's own spelling, since the corrections file will be read without the sender's format.
func (b *rowBuilder) setAside(cells []format.Cell, entry *quarantine.Entry) {
	if text := b.binding.note(cells, quarantine.RowColumn); len(text) > 0 {
		entry.Row = text
	}
	for _, c := range b.table.Columns {
		if c.Drop || (c.Optional && len(b.binding.fields[c.Slot]) == 0) {
			continue
		}
		cell, _ := b.cellOf(c, cells)
		if field, err := b.appendValue(nil, c, cell); err == nil {
			cell = &format.Cell{Text: value.AppendText(nil, c.Type, field)}
		}
		entry.Add(c.Name, cell.Text)
	}
	for _, field := range b.binding.undeclaredIn(cells) {
		entry.Add(field.name, cells[field.index].Text)
	}
}

func badValue(c *model.Column, cell *format.Cell, line int64, reason error) *catalog.Problem {
	problem := &catalog.Problem{Line: line, Column: c.Name, ColumnID: c.ID, Reason: reason.Error()}
	if !c.PII {
		problem.Value = strings.ToValidUTF8(fmt.Sprintf("%.*s", maxQuotedRunes, cell.Text), "\uFFFD")
	}
	return problem
}

// collectExtra gathers the undeclared values, as sent, into one JSON object.
func (b *rowBuilder) collectExtra(cells []format.Cell, line int64) *catalog.Problem {
	b.extra = b.extra[:0]
	for _, field := range b.binding.undeclaredIn(cells) {
		if len(cells[field.index].Text) == 0 {
			continue
		}
		b.extra = append(append(append(b.extra, "{,"[min(len(b.extra), 1)]), field.quoted...), ':')
		switch cell := cells[field.index]; {
		case cell.JSON != nil:
			b.extra = append(b.extra, cell.JSON...)
		case utf8.Valid(cell.Text):
			b.extra = value.AppendString(b.extra, cell.Text)
		default:
			return &catalog.Problem{Line: line, Column: field.name, Reason: "the value " + value.ErrEncoding.Error()}
		}
	}
	if len(b.extra) > 0 {
		b.extra = append(b.extra, '}')
	}
	return nil
}

func (b *rowBuilder) checkKeys(line int64) *catalog.Problem {
	if slots := b.table.KeySlots; len(slots) > 0 && !b.keyless && b.fields.Nulls(slots) == len(slots) {
		return &catalog.Problem{Line: line, Column: strings.Join(b.table.Key, ", "), Reason: "the row's key is empty; fill it in, or remove the row"}
	}
	for _, d := range b.roots {
		// Spelling a key out at most triples it, so a short row needs no closer look.
		if 3*len(b.row) > b.limits.KeyBytes && len(value.DocumentKey(d.KeyColumns, b.fields.Pick(nil, d.Root.Own.Slots))) > b.limits.KeyBytes {
			return &catalog.Problem{Line: line, Column: strings.Join(d.Key, ", "), Reason: fmt.Sprintf(
				"the key of document %s is longer than %d bytes; shorten it, or raise --max-key-size", d.Name, b.limits.KeyBytes)}
		}
	}
	return nil
}

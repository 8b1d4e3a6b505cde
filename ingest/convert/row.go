package convert

import (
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
	"dossier/model/erased"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/table"
)

// A problem quotes this much of a value.
const maxQuotedRunes = 60

// rowBuilder turns one file's records into history rows.
type rowBuilder struct {
	// bindings has one for each row that a record may give, and binding is the one in hand.
	binding      *binding
	bindings     []*binding
	table        *model.Table
	limits       catalog.Limits
	roots        []*model.Document // those that take their key from this table
	otherSenders []senderValues
	// One parser for what people typed, one for what programs wrote, one for times that may be UTC.
	typed, exact, utc value.Parser

	doubts doubts
	trims  bool
	// keepsExtra is false where a field that this row does not use may be another row's, which may drop it.
	keepsExtra bool
	// keyless lets a row without a key pass, as a truncate's is.
	keyless bool
	// judge knows the rows of erased people, and metErased says that a record has had something of one. erasedLines are those of all their records.
	erasedLines []int64
	judge       *erased.Judge
	metErased   bool
	input       catalog.Input

	// Of the row in hand: its declared columns, and the row in quarantine that it mends, if any.
	declared []byte
	// unerased is the row in hand as it was sent.
	unerased []byte
	corrects *quarantine.RowID
	cells    []format.Cell

	// isPadded says that the last bad value was a key with spaces around it.
	isPadded bool

	row, key, extra []byte
	fields          tuple.Fields

	// origin is the delivery and the file, and loadedAt their time, as fields.
	origin, loadedAt []byte
}

func (j Job) newRowBuilder(how reading, header *format.Header, input catalog.Input) *rowBuilder {
	b := &rowBuilder{
		table: how.table, limits: j.Limits, input: input, doubts: newDoubts(how, input), judge: j.judgeOf(how.table.ID),
		trims: how.format.Trim != nil && *how.format.Trim, keepsExtra: !input.Shared && !how.hasSharers && how.first.Repeat == 0 && header.Path == nil,
		origin: tuple.AppendInt(tuple.AppendInt(nil, int64(input.Delivery)), int64(input.Part)), loadedAt: tuple.AppendInt(nil, input.AcceptedAt.UnixMicro()),
	}
	for n := range max(1, how.first.Repeat) {
		b.bindings = append(b.bindings, newBinding(how, header, n+1))
	}
	// Further ones find a record that has more groups than the model knows of. They go on for as long as the header has such fields.
	for more := how.first.Repeat > 0 && how.first.RepeatCount == "" && !how.lenient; more; {
		further := newBinding(how, header, len(b.bindings)+1)
		b.bindings = append(b.bindings, further)
		more = further.update() == nil && slices.ContainsFunc(further.numbered, func(c *model.Column) bool { return further.fields[c.Slot] != nil })
	}
	b.binding = b.bindings[0]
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

// bind is binding.update for all of them.
func (b *rowBuilder) bind() *catalog.Problem {
	for _, each := range b.bindings {
		if problem := each.update(); problem != nil {
			return problem
		}
	}
	return nil
}

// build returns a row and its key, which last until the next call. The row is nil if it is that of an erased person, and must go.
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
		var cell *format.Cell
		var err error
		if row, cell, err = b.appendColumn(row, c, cells); err != nil {
			b.isPadded = errors.Is(err, errPadded)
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
	b.erase(line)
	return b.key, b.row, problem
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

// setAside copies a bad row's values to its quarantine entry. The good ones get
// Dossier's own spelling, since the corrections file will be read without the sender's format.
func (b *rowBuilder) setAside(cells []format.Cell, entry *quarantine.Entry) {
	if text := b.binding.note(cells, quarantine.RowColumn); len(text) > 0 {
		entry.Row = text
	}
	for _, c := range b.table.Columns {
		if c.Drop || (c.Optional && b.binding.isLacked(c)) {
			continue
		}
		field, cell, err := b.appendColumn(nil, c, cells)
		switch rule := b.binding.fillers[c.Slot].rule; {
		case err == nil:
			entry.Add(c.Name, value.AppendText(nil, c.Type, field))
		case rule != nil && rule.Decimals > 0:
			// Mended digits alone would be read as a whole amount.
			entry.Add(c.Name, fmt.Appendf(nil, "%s (write it with its point, before the last %d digits)", cell.Text, rule.Decimals))
		default:
			entry.Add(c.Name, cell.Text)
		}
	}
	for _, field := range b.extraIn(cells) {
		entry.Add(field.name, cells[field.index].Text)
	}
}

func badValue(c *model.Column, cell *format.Cell, line int64, reason error) *catalog.Problem {
	problem := &catalog.Problem{Line: line, Column: c.Name, ColumnID: c.ID, Reason: reason.Error()}
	if !c.PII && !cell.Unreadable {
		problem.Value = strings.ToValidUTF8(fmt.Sprintf("%.*s", maxQuotedRunes, cell.Text), "\uFFFD")
	}
	return problem
}

func (b *rowBuilder) extraIn(cells []format.Cell) []undeclaredField {
	if !b.keepsExtra {
		return nil
	}
	return b.binding.undeclaredIn(cells)
}

// collectExtra gathers the undeclared values, as sent, into one JSON object.
func (b *rowBuilder) collectExtra(cells []format.Cell, line int64) *catalog.Problem {
	b.extra = b.extra[:0]
	for _, field := range b.extraIn(cells) {
		if len(cells[field.index].Text) == 0 || cells[field.index].Unreadable {
			continue
		}
		b.extra = append(append(append(b.extra, "{,"[min(len(b.extra), 1)]), field.quoted...), ':')
		switch cell := cells[field.index]; {
		case cell.JSON != nil && !cell.Formatted:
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

// hasEmptyKey does not count a constant, such as the carrier, which would give every row a key.
func (b *rowBuilder) hasEmptyKey() bool {
	nulls := 0
	for _, slot := range b.table.KeySlots {
		if b.fields[slot].IsNull() {
			nulls++
		} else if len(b.binding.fields[slot]) > 0 || b.binding.asReleased {
			return false
		}
	}
	return nulls > 0
}

func (b *rowBuilder) checkKeys(line int64) *catalog.Problem {
	if !b.keyless && b.hasEmptyKey() {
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

package event

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/model"
	"dossier/model/value"
)

// Row is what an event makes for a table. It lasts until the next.
type Row struct {
	Op byte
	// Cells are by slot.
	Cells []format.Cell
	// Absent has the IDs of the columns that keep their values.
	// A negated ID is that of a record column in which only the unsent members do.
	Absent []int
}

// Decoder turns one table's events into rows.
type Decoder struct {
	table        *model.Table
	from         *model.SourceTable
	limits       catalog.Limits
	placeholders Placeholders
	keys, values Opener
	columns      columns

	// Of the event in hand.
	event *Event
	key   []byte // as plain JSON, or nil
	id    []byte
	at    []byte
	// raw says that it is from a relational database and has no schema, so that only the model tells what its numbers mean.
	raw   bool
	row   Row
	state []byte
}

// NewDecoder returns a decoder for a table's events. The source's settings are passed apart, since the table may have left its source.
func NewDecoder(t *model.Table, from *model.SourceTable, limits catalog.Limits) *Decoder {
	asIs := from.Source != nil && from.Source.Kind == model.Webhook
	return &Decoder{table: t, from: from, limits: limits, values: Opener{AsIs: asIs},
		placeholders: PlaceholdersOf(from), columns: columnsOf(t), row: Row{Cells: make([]format.Cell, len(t.Stored))},
	}
}

func refuse(reason string, args ...any) *catalog.Problem {
	return &catalog.Problem{Reason: fmt.Sprintf(reason, args...)}
}

// Decode passes on the event's row, and after it a delete for the key that an update has left.
func (d *Decoder) Decode(e *Event, emit func(*Row) *catalog.Problem) *catalog.Problem {
	m, problem := d.open(e)
	if problem != nil {
		return problem
	}
	op, record, s := cmp.Or(m.Op, Create), m.Payload, m.schema
	switch {
	case m.Payload == nil:
		op = Delete
	case m.Op == 0 && !isObject(record):
		return refuse("the event is not a JSON object; correct its producer")
	case d.values.AsIs:
	case m.Op == 0:
		record = withoutExtensions(record)
	case op == Truncate:
		record, d.id = nil, nil
	case op == Delete:
		record, s = m.row(m.Before), s.of([]byte(`"before"`))
	case op == Create || op == Update || op == Copy:
		// MongoDB has no document to give for an update if that is gone by then.
		record, s = m.row(m.After), s.of([]byte(`"after"`))
		if record == nil && (op != Update || !m.isFromMongoDB() || bytes.Contains(m.Payload, []byte(`"patch":"`))) {
			return refuse("the change event has no row in `after`; for MongoDB, set capture.mode=change_streams_update_full")
		}
	default:
		return refuse("the change event's op is none of c, u, d, r and t; keep such events out of this topic")
	}
	if problem := d.identify(&m, op, record); problem != nil {
		return problem
	}
	if problem := cmp.Or(d.fill(op, record, s, m.Op != 0), d.checkDelete(&m, op)); problem != nil {
		return problem
	}
	if problem := emit(&d.row); problem != nil || op != Update || d.table.Mode == model.Append || !d.leavesKey(&m) {
		return problem
	}
	return emit(&d.row)
}

// KeyRow returns the row that a delete of the given key would make, at e's time and with the schema of e's key.
func (d *Decoder) KeyRow(e *Event, key []byte) (*Row, *catalog.Problem) {
	if _, problem := d.open(e); problem != nil {
		return nil, problem
	}
	// A header has no schema of its own.
	own, _ := d.keys.Open(e.Key)
	other, err := new(Opener).Open(key)
	if err != nil || !isObject(other.Payload) {
		return nil, refuse("its old key is not JSON")
	}
	d.setKey(cmp.Or(other.schema, own.schema).appendPlain(nil, other.Payload), false)
	return &d.row, d.fill(Delete, nil, nil, true)
}

func (d *Decoder) open(e *Event) (m Message, _ *catalog.Problem) {
	if len(e.Value) > d.limits.LineBytes {
		return m, refuse("the event is longer than %s; raise --max-line-size", humanize.IBytes(uint64(d.limits.LineBytes)))
	} else if e.Value != nil {
		var err error
		if m, err = d.values.Open(e.Value); err == nil {
			err = value.CheckDepth(m.Payload, d.limits.JSONDepth)
		}
		if err != nil {
			return m, refuse("the event %v", err)
		}
	}
	at, mongo := e.At, m.isFromMongoDB()
	if millis := m.SourceMillis(); m.Op != 0 && millis > 0 {
		at = time.UnixMilli(millis)
	}
	d.event = e
	d.at = value.AppendTime(d.at[:0], at, true)
	d.raw = m.Op != 0 && m.schema == nil && !mongo
	d.key, d.id = nil, nil
	switch key, err := d.keys.Open(e.Key); {
	case len(e.Key) == 0:
	case err != nil && utf8.Valid(e.Key) && e.Key[0] != 0:
		d.id = e.Key
	case err != nil:
		d.id = hex.AppendEncode(nil, e.Key)
	case key.Payload != nil:
		d.setKey(key.schema.appendPlain(nil, key.Payload), mongo)
	}
	return m, nil
}

func (d *Decoder) setKey(key []byte, mongo bool) {
	_, id := only(key)
	if mongo && isString(id) {
		id = embedded(id)
	}
	if id == nil {
		id = key
	}
	id = withoutExtensions(id)
	if mongo {
		key = fmt.Appendf(nil, `{"_id":%s}`, id)
	}
	d.key, d.id = key, value.TextOf(notNull(id))
}

// row gives `before` or `after` as an object, or nil.
func (m *Message) row(text []byte) []byte {
	if isString(text) {
		text = embedded(text)
	}
	switch {
	case !isObject(text):
		return nil
	case m.isFromMongoDB():
		return withoutExtensions(text)
	}
	return withoutUnions(text)
}

// identify finds an ID for an event that has no key.
func (d *Decoder) identify(m *Message, op byte, record []byte) *catalog.Problem {
	carrier := d.table.Carrier(model.CarriesID)
	switch own := member(record, `"_id"`); {
	case d.id != nil || op == Truncate || carrier == nil:
	case own != nil:
		d.id = value.TextOf(notNull(own))
	case m.Op == 0 && op != Delete:
		d.id = []byte(d.event.Position)
	case slices.Contains(d.table.KeySlots, carrier.Slot):
		return refuse("the event has no key, so it is not known which row it changes; declare the table's `key`, or `mode: append`")
	}
	return nil
}

// checkDelete catches the zero that Debezium puts in a NOT NULL column of which PostgreSQL has not sent the old value.
func (d *Decoder) checkDelete(m *Message, op byte) *catalog.Problem {
	if op != Delete || d.table.Mode == model.Append {
		return nil
	}
	for _, c := range d.table.KeyColumns() {
		if !d.table.IsSent(c) {
			continue
		}
		text := string(d.row.Cells[c.Slot].Text)
		inKey := d.key == nil || c.Carries != "" || value.Find(d.key, []string{c.Field().Name}) != nil
		if (m.Op == 0 && text == "") || (!inKey && (text == "" || (text == "0" && string(member(m.Source, `"connector"`)) == `"postgresql"`))) {
			return &catalog.Problem{Column: c.Name, Reason: "the delete does not say which row, since this column is not in its key; " +
				"make the table's key that of the events, or give the database's table REPLICA IDENTITY FULL"}
		}
	}
	return nil
}

// leavesKey makes the row a delete of the key in an update's `before`, and reports whether that is another one.
func (d *Decoder) leavesKey(m *Message) bool {
	keyOf := func() (key []string) {
		for _, slot := range d.table.KeySlots {
			key = append(key, string(d.row.Cells[slot].Text))
		}
		return key
	}
	if m.Before == nil || d.table.KeyColumns()[0].Carries != "" {
		return false
	}
	now := keyOf()
	if d.fill(Delete, m.row(m.Before), m.schema.of([]byte(`"before"`)), true) != nil || d.checkDelete(m, Delete) != nil {
		return false
	}
	was := keyOf()
	return !slices.Equal(was, now) && slices.Max(was) != ""
}

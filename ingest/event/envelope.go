package event

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"dossier/model/value"
)

// The operations, as Debezium spells them.
const (
	Create   = 'c'
	Update   = 'u'
	Delete   = 'd'
	Copy     = 'r'
	Truncate = 't'
)

// Message is a key or a value without Kafka Connect's wrapping. Its parts are JSON without spaces.
type Message struct {
	Payload []byte
	schema  *schema

	// Op is 0 unless the payload is a change event, and the rest are then its parts. Null is nil.
	Op                    byte
	Before, After, Source []byte
}

// Opener reads the keys, or the values, of one topic. A message lasts until the next.
type Opener struct {
	// AsIs is for a sender whose JSON only happens to look like Connect's or Debezium's.
	AsIs bool

	// wrapping is all that came before the last payload. Most messages repeat it, and it is most of their bytes.
	wrapping []byte
	schema   *schema
	compact  jsontext.Value
}

var (
	errAvro    = errors.New("is Avro or Protobuf from a schema registry; have its producer use JSON, as with Connect's JsonConverter")
	errNotJSON = errors.New("is not valid JSON, or has a name twice in one object; correct its producer")
)

func (o *Opener) read(text []byte) bool {
	o.compact = append(o.compact[:0], text...)
	return o.compact.Compact(jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false)) == nil
}

// Open reads a message. Its error follows "the event" or "its key", and quotes nothing.
func (o *Opener) Open(text []byte) (Message, error) {
	if rest, same := bytes.CutPrefix(text, o.wrapping); same && o.wrapping != nil && bytes.HasSuffix(rest, []byte("}")) && o.read(rest[:len(rest)-1]) {
		return newMessage(o.compact, o.schema), nil
	}
	switch {
	case len(text) > 0 && text[0] == 0:
		return Message{}, errAvro
	case !o.read(text):
		return Message{}, errNotJSON
	case o.AsIs:
		return Message{Payload: o.compact}, nil
	}
	var described, payload []byte
	for name, inner := range value.Children(o.compact) {
		switch string(name) {
		case `"schema"`:
			described = inner
		case `"payload"`:
			payload = inner
		default:
			return newMessage(o.compact, nil), nil
		}
	}
	var s *schema
	if json.Unmarshal(described, &s) == nil && s != nil && s.Type != "" && payload != nil {
		s.index()
		o.wrapping, o.schema = []byte(`{"schema":`+string(described)+`,"payload":`), s
		return newMessage(payload, s), nil
	}
	// Without a schema, `payload` may just as well be a field of a plain event.
	if payload != nil {
		if inner := newMessage(payload, nil); inner.Op != 0 || string(described) == "null" {
			return inner, nil
		}
	}
	return newMessage(o.compact, nil), nil
}

func newMessage(payload []byte, s *schema) Message {
	m := Message{Payload: notNull(payload), schema: s}
	if !bytes.Contains(payload, []byte(`"op":"`)) {
		return m
	}
	var op []byte
	var hasRow, hasOrigin, hasOthers bool
	for name, inner := range value.Children(payload) {
		switch string(name) {
		case `"op"`:
			op = inner
		case `"before"`:
			m.Before, hasRow = notNull(inner), true
		case `"after"`:
			m.After, hasRow = notNull(inner), true
		case `"source"`, `"transaction"`:
			hasOrigin = hasOrigin || isObject(inner) || notNull(inner) == nil
			if name[1] == 's' {
				m.Source = inner
			}
		case `"ts_ms"`, `"ts_us"`, `"ts_ns"`:
		default:
			hasOthers = true
		}
	}
	// A plain event may have an op, a before and an after of its own.
	if len(op) == len(`"c"`) && op[0] == '"' && (member(m.Source, `"connector"`) != nil || (hasRow && hasOrigin && !hasOthers)) {
		m.Op = op[1]
	}
	return m
}

// SourceMillis is when a change event happened in its database, or 0.
func (m *Message) SourceMillis() int64 {
	millis, _ := strconv.ParseInt(string(member(m.Source, `"ts_ms"`)), 10, 64)
	return millis
}

func (m *Message) isFromMongoDB() bool { return string(member(m.Source, `"connector"`)) == `"mongodb"` }

// LogEntry names the entry in the log of PostgreSQL or MySQL that has a change. It is nil for any other event.
// An entry may have many changes: the rows of one statement, or all of a transaction that MySQL has compressed.
func (m *Message) LogEntry() []byte {
	if m.Op == 0 || m.Op == Copy {
		return nil
	} else if lsn := notNull(member(m.Source, `"lsn"`)); lsn != nil {
		return slices.Clone(lsn)
	} else if file := notNull(member(m.Source, `"file"`)); len(value.TextOf(file)) > 0 {
		return slices.Concat(member(m.Source, `"pos"`), file)
	}
	return nil
}

// LogPosition is a change's position in the log, which is the same when Debezium sends it again. Changes of one entry may share it.
func (m *Message) LogPosition() []byte {
	entry := m.LogEntry()
	if entry == nil {
		return nil
	}
	return slices.Concat(entry, member(m.Source, `"row"`), []byte{' '}, member(m.Source, `"ts_ms"`))
}

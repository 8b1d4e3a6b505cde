package event

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/parse"
)

func TestAnyEventsAreReadBackAsTheyCame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		part := rapid.OneOf(rapid.Just([]byte(nil)), rapid.SliceOf(rapid.Byte()))
		var frames []byte
		var want, got []string
		for range rapid.IntRange(0, 5).Draw(t, "events") {
			e := &Event{"0:1", time.UnixMicro(rapid.Int64Range(-1, 1<<52).Draw(t, "at")), part.Draw(t, "key"), part.Draw(t, "value"), part.Draw(t, "earlier")}
			frames, want = Append(frames, e), append(want, fmt.Sprintf("%#v", e))
		}
		collect := func(e *Event) error { got = append(got, fmt.Sprintf("%#v", e)); return nil }
		if err := Read(bytes.NewReader(Pack(frames)), collect); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%v\n%q\n%q", err, got, want)
		}
	})
}

// decode gives each row as its operation, its filled cells, and ~ before those that keep their values.
func decode(t testing.TB, table, key, value string) string {
	m, err := parse.Model([]model.File{{Name: "m.yaml", Text: "sources: {bus: {kafka: {brokers: [b]}}}\ntables: {t: {" + table + "}}"}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var words []string
	declared := m.Tables[0]
	e := &Event{Position: "0:7", Key: append([]byte(nil), key...), Value: append([]byte(nil), value...)}
	if problem := NewDecoder(declared, declared.From, catalog.DefaultLimits()).Decode(e, func(r *Row) *catalog.Problem {
		words = append(words, string(r.Op))
		for _, c := range declared.Stored {
			if text := r.Cells[c.Slot].Text; len(text) > 0 && !c.Hidden {
				words = append(words, c.Name+"="+string(text))
			} else if r.Op != Delete && strings.Contains(strings.Trim(fmt.Sprint(r.Absent), "[]")+" ", fmt.Sprint(c.ID, " ")) && !c.Hidden {
				words = append(words, "~"+c.Name)
			}
		}
		return nil
	}); problem != nil {
		return "dead: " + problem.Error()
	}
	return strings.Join(words, " ")
}

func change(connector, op, before, after string) string {
	return fmt.Sprintf(`{"before":%s,"after":%s,"source":{"connector":%q,"ts_ms":1},"op":%q}`, before, after, connector, op)
}

func described(field, payload string) string {
	return `{"schema":{"type":"struct","fields":[{"field":"after","type":"struct","fields":[{"field":"v",` + field + `}]}]},"payload":` +
		change("mysql", "c", "null", `{"v":`+payload+`}`) + `}`
}

func TestEventsBecomeRows(t *testing.T) {
	const bare = "from: bus"
	typed := func(from, column string) string {
		return "from: {source: bus" + from + "}, key: [id], columns: {id: bigint, v: " + column + "}"
	}
	with := func(value string) string { return change("postgresql", "u", "null", `{"id":1,"v":`+value+`}`) }
	for _, c := range [][4]string{
		{bare, "", `{"payload": {"a": 1.10}}`, `c _id=0:7 state={"payload":{"a":1.10}}`},
		{bare, `{"schema":{"type":"struct"},"payload":{"a":1,"b":"x"}}`, "", `d _id={"a":1,"b":"x"} state={"a":1,"b":"x"}`},
		{bare, "\x00\x00\x00\x07", `{"op":"x"}`, `c _id=00000007 state={"op":"x"}`},
		{bare, "1", `{"schema":null,"payload":` + change("mysql", "d", `{"a":1}`, "null") + `}`, `d _id=1 state={"a":1}`},
		{bare, "1", `{"before":null,"after":{"a":1},"op":"r","transaction":null}`, `r _id=1 state={"a":1}`},
		{bare, "1", `{"op":"d","before":{},"after":{},"source":{},"who":"x"}`, `c _id=1 state={"op":"d","before":{},"after":{},"source":{},"who":"x"}`},
		{bare, "1", `{"v":{"$binary":"zz","other":1}}`, `c _id=1 state={"v":{"$binary":"zz","other":1}}`},
		{"from: bus, columns: {x: {drop: true, from: v.0.card}}", "1", `{"v":[{"card":1},{"card":2}]}`, `c _id=1 state={"v":[{},{"card":2}]}`},
		{bare, "", change("mysql", "u", "null", `{"a":1}`), "dead: the event has no key"},
		{bare, "1", `{"a":1,"a":2}`, "dead: the event is not valid JSON"},
		{bare, "1", change("mysql", "m", "null", "null"), "dead: the change event's op"},

		{bare, "1", described(`"name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}`, `"+x4="`), `c _id=1 state={"v":-12.50}`},
		{bare, "1", described(`"name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}`, `12.5`), `c _id=1 state={"v":12.5}`},
		{bare, "1", described(`"name":"io.debezium.time.NanoTimestamp"`, `-1`), `c _id=1 state={"v":"1969-12-31T23:59:59.999999999"}`},
		{bare, "1", described(`"name":"io.debezium.time.MicroTimestamp"`, `-9223372036832400000`), `c _id=1 state={"v":"-infinity"}`},
		{bare, "1", described(`"name":"io.debezium.time.MicroTime"`, `-3020399500000`), `c _id=1 state={"v":"-838:59:59.5"}`},
		{bare, "1", described(`"type":"array","items":{"name":"io.debezium.time.Date"}`, `[1,null]`), `c _id=1 state={"v":["1970-01-02",null]}`},

		{typed("", `"decimal(8,2)"`), "", with(`"1234"`), "dead: column v: the value may be a decimal in base64"},
		{typed("", `"decimal(8,2)"`), "", with(`"12.50"`), "u id=1 v=12.50"},
		{typed(", decimals: string", `"decimal(8,2)"`), "", with(`"1234"`), "u id=1 v=1234"},
		{typed(", decimals: bytes", `"decimal(8,2)"`), "", with(`"AdTy"`), "u id=1 v=1200.50"},
		{typed("", "double"), "", with(`{"scale":1,"value":"Dw=="}`), "u id=1 v=1.5"},
		{typed("", "date"), "", with(`19753`), "u id=1 v=2024-01-31"},
		{typed("", "timestamp"), "", with(`1706695200000`), "dead: column v: the value is a number"},
		{typed("", "{type: timestamp, epoch: us}"), "", with(`1706695200000001`), "u id=1 v=2024-01-31T10:00:00.000001"},
		{typed("", "text"), "", with(`"__debezium_unavailable_value"`), "u id=1 ~v"},
		{typed(", placeholder: ab", "json"), "", with(`[97,98]`), "u id=1 ~v"},
		{typed("", "text"), "", change("postgresql", "c", "null", `{"id":1,"v":"__debezium_unavailable_value"}`), "dead: its row's key has changed"},
		{typed("", "text"), `{"pk":5}`, change("mysql", "u", `{"id":1}`, `{"id":2,"v":"x"}`), "u id=2 v=x d id=1"},
		{typed("", "text"), `{"pk":5}`, change("postgresql", "d", `{"pk":5,"id":0}`, "null"), "dead: column id: the delete does not say which row"},
		{typed("", "text"), `{"ID":5}`, "", "d id=5"},
		{typed("", "text"), "", change("postgresql", "r", "null", `{"p.t.Value":{"id":1,"v":{"string":"x"}}}`), "r id=1 v=x"},

		{bare, `{"id":"{\"$oid\": \"0a\"}"}`, change("mongodb", "d", "null", "null"), `d _id=0a state={"_id":"0a"}`},
		{bare, `{"id":"\"a\""}`, change("mongodb", "u", "null", "null"), `u _id=a state={"_id":"a"}`},
		{bare, "", change("mongodb", "r", "null", `"{\"_id\": {\"$numberLong\": \"7\"}, \"v\": [{\"$date\": 0}, {\"$date\": {\"$numberLong\": \"-1000\"}}, `+
			`{\"$numberDouble\": \"NaN\"}, {\"$minKey\": 1}]}"`),
			`r _id=7 state={"_id":7,"v":["1970-01-01T00:00:00Z","1969-12-31T23:59:59Z","NaN",{"$minKey":1}]}`},
	} {
		if got := decode(t, c[0], c[1], c[2]); got != c[3] && (!strings.HasPrefix(got, "dead: ") || !strings.HasPrefix(got, c[3])) {
			t.Errorf("%s\n got %s\nwant %s", c[2], got, c[3])
		}
	}
}

func FuzzEvents(f *testing.F) {
	f.Add(`{"id":"1"}`, change("mongodb", "u", `"{}"`, `"{\"v\":{\"$binary\":{\"base64\":\"\"}}}"`))
	f.Add(`{"id":1}`, described(`"name":"io.debezium.data.VariableScaleDecimal"`, `{"scale":-2,"value":""}`))
	f.Fuzz(func(t *testing.T, key, value string) {
		got := decode(t, "from: bus, key: [id], columns: {id: bigint, v: {type: date, from: v.0.a}, x: {drop: true, from: v.x}}", key, value)
		if got == "" {
			t.Error("the event made neither a row nor a dead letter")
		}
	})
}

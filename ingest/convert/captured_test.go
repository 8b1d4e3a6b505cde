package convert

import (
	"fmt"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/ingest/event"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// fromSource is a table that a source fills. No test connects to it.
func fromSource(source, columns string) string {
	return "sources: {bus: {kafka: {brokers: [b]}}, db: {postgres: {url_env: URL}}}\n" +
		tableWith("from: "+source+", key: [id], columns: {id: bigint, "+columns+"}")
}

func (f *fixture) landCaptured(kind catalog.Capture, content string) catalog.Input {
	input := f.land("", content)
	input.Captured = kind
	return input
}

func (f *fixture) landEvents(values ...string) catalog.Input {
	var frames []byte
	for offset, text := range values {
		frames = event.Append(frames, &event.Event{Position: fmt.Sprint("0:", offset), Value: []byte(text)})
	}
	return f.landCaptured(catalog.Events, string(event.Pack(frames)))
}

// columns gives the named columns of each row in the files.
func (f *fixture) columns(t *model.Table, files []catalog.File, names ...string) (rows []string) {
	for _, row := range f.scan(files) {
		var texts []string
		for _, name := range names {
			texts = append(texts, textAt(t.Column(name), row))
		}
		rows = append(rows, strings.Join(texts, "|"))
	}
	return rows
}

func change(op, before, after string) string {
	return fmt.Sprintf(`{"op":%q,"before":%s,"after":%s,"source":{"connector":"mysql"}}`, op, before, after)
}

func TestAnEventBecomesARowOrADeadLetter(t *testing.T) {
	const good, amount = `{"id":1,"amount":5}`, "amount: bigint"
	for _, c := range []struct{ name, columns, event, rows, dead string }{
		{"plain", amount, `{"ID":2,"amount":6}`, "[1|5 2|6]", "[]"},
		{"an update", amount, change("u", "null", `{"id":2,"amount":6}`), "[1|5 2|6]", "[]"},
		{"a changed key", amount, change("u", good, `{"id":2,"amount":5}`), "[1|5 2|5 1|5 deleted]", "[]"},
		{"a delete", amount, change("d", good, "null"), "[1|5 1|5 deleted]", "[]"},
		{"not JSON", amount, "{", "[1|5]", "[0:1||{]"},
		{"a bad value", amount, `{"id":2,"amount":"x"}`, "[1|5]", `[0:1|amount|{"id":2,"amount":"x"}]`},
		{"a bad value beside a dropped one", amount + ", ssn: {drop: true}", `{"id":2,"amount":"x","ssn":"secret"}`, "[1|5]", "[0:1|amount|]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, fromSource("bus", c.columns))
			result := f.convert(f.landEvents(good, c.event))
			rows := f.columns(f.table(), result.History, "id", "amount")
			for i, row := range f.scan(result.History) {
				if table.IsDeleted(f.table(), row) {
					rows[i] += " deleted"
				}
			}
			f.equal("rows", rows, c.rows)
			f.equal("dead letters", f.columns(model.DeadLetters, result.Dead, "position", "column_name", "event"), c.dead)
		})
	}
}

func TestOnlyDeadLettersMayFailWhenEventsAreReadAgain(t *testing.T) {
	for _, c := range []struct {
		name, amount string
		repairs      bool
		want         string
	}{
		{"the same model", "bigint", false, "[1] 1 dead"},
		{"a corrected model", "text", false, "[1 2] 0 dead"},
		{"a model that would lose a row", "boolean", false, "refused at 1"},
		{"a repair", "boolean", true, "[] 2 dead"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, fromSource("bus", "amount: bigint"))
			input := f.landEvents(`{"id":1,"amount":5}`, `{"id":2,"amount":"x"}`)
			dead := f.convert(input).Dead
			f.apply(fromSource("bus", "amount: "+c.amount))
			input.ReadUnder = 1
			result := f.run(catalog.ConvertTask{Inputs: []catalog.Input{input}, Dead: dead, Repairs: c.repairs})
			got := fmt.Sprintf("%v %d dead", f.columns(f.table(), result.History, "id"), len(f.scan(result.Dead)))
			if result.Problem != nil {
				got = fmt.Sprint("refused at ", result.Problem.Line)
			}
			f.equal("result", got, c.want)
		})
	}
}

// keyIndex stores rows of history as a table's key index. They must be in key order.
func (f *fixture) keyIndex(history []tuple.Fields) catalog.Runs {
	t := f.table()
	out := f.work.NewWriter(table.IndexLayout(t, model.KeyIndex))
	for _, row := range history {
		out.Add(table.AppendKey(nil, t, row), row[:len(t.Stored)+table.Extra+1].Append(nil))
	}
	run := out.Close()
	f.check(f.work.Settle())
	return catalog.Runs{run}
}

func TestAPullIsReducedToWhatDiffers(t *testing.T) {
	// The table has rows 1 to 3. Row 4 is deleted, and row 5 is a dead letter.
	f := newFixture(t, fromSource("db", `amount: "decimal(9,2)"`))
	stored := f.convert(f.landCaptured(catalog.Rows, "id\tamount\n1\t1.50\n2\t2\n3\t\\N\n5\tx\n"), f.landCaptured(catalog.Gone, "id\n4\n"))
	f.equal("dead letters", f.columns(model.DeadLetters, stored.Dead, "position", "column_name"), "[line 5|amount]")
	index := f.keyIndex(f.scan(stored.History))

	for _, c := range []struct {
		name, pulled string
		complete     bool
		want         string
	}{
		{"the same, in another order and spelling", `3=\N 2=2.00 1=1.5`, true, "changed [] gone []"},
		{"changed and new", "1=1.5 2=9 3=0 6=1", true, "changed [2=9 3=0 6=1] gone []"},
		{"gone before and after", "2=2", true, "changed [] gone [1 3]"},
		{"all gone", "", true, "changed [] gone [1 2 3]"},
		{"a partial pull deletes nothing", "0=1 2=2 3=1", false, "changed [0=1 3=1] gone []"},
		{"a deleted row is back", `4=\N`, false, `changed [4=\N] gone []`},
		{"a bad row is not gone", `1=x 2=2 3=\N`, true, "changed [1=x] gone []"},
		{"a dead letter comes once", "5=x", false, "changed [] gone []"},
		{"a repeated key", "2=2 2=2", false, ErrRepeatedKey.Error()},
	} {
		differ := f.job().NewDiffer(f.work, f.table(), []string{"id", "amount"})
		for row := range strings.FieldsSeq(c.pulled) {
			differ.Add([]byte(strings.ReplaceAll(row, "=", "\t") + "\n"))
		}
		var changed, gone []string
		collect := func(into *[]string) func([]byte) {
			return func(line []byte) { *into = append(*into, strings.Join(strings.Fields(string(line)), "=")) }
		}
		err := differ.Drain(DiffOptions{Stored: index, Dead: stored.Dead, Complete: c.complete, Changed: collect(&changed), Gone: collect(&gone)})
		differ.Close()
		got := fmt.Sprint("changed ", changed, " gone ", gone)
		if err != nil {
			got = err.Error()
		}
		f.equal(c.name, got, c.want)
	}
}

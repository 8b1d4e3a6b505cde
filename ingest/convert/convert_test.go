package convert

import (
	"fmt"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/ingest/quarantine"
)

const idAndAmount = "key: [id], columns: {id: bigint, amount: bigint}"

var simple = tableWith(idAndAmount)

// withColumns is a table with the key id, and further columns.
func withColumns(more string) string {
	return tableWith("key: [id], columns: {id: bigint, " + more + "}")
}

func TestAHeaderIsBoundToColumns(t *testing.T) {
	dated := tableWith(`files: "t_{day}.csv", key: [id], columns: {id: bigint, day: date}`)
	runCases(t, []fileCase{
		{name: "any order and case", model: simple, content: "AMOUNT, Id\n5,1\n6,2\n", want: "1,5;2,6"},
		{name: "from a name", model: withColumns("amount: {type: bigint, from: Gross}"), content: "id,gross,amount\n1,5,6\n", want: `1,5+{"amount":"6"}`},
		{name: "from a position", model: withColumns("amount: {type: bigint, from: 3}"), content: "id,x,x\n1,,6\n", want: "1,6"},
		{name: "missing", model: simple, content: "id\n1\n", want: "!t.csv:1:=: the header lacks amount, which table t declares"},
		{name: "missing without rows", model: simple, content: "id\n", want: "!t.csv:1:=: the header lacks amount"},
		{name: "twice", model: simple, content: "id,amount,Amount\n1,2,3\n", want: "!t.csv:1:amount=: the header has this name twice, as fields 2 and 3"},
		{name: "undeclared", model: simple, content: "id,amount,x,x\n1,5,a,b\n2,6,,\n", want: `1,5+{"x":"a","x (field 4)":"b"};2,6`},
		{name: "optional and absent", model: withColumns("amount: {type: bigint, optional: true}"), content: "id\n1\n", want: "1,~[3]"},
		{name: "optional and empty", model: withColumns("amount: {type: bigint, optional: true}"), content: "id,amount\n1,\n", want: "1,"},
		{name: "dropped", model: withColumns("ssn: {drop: true}"), content: "id,SSN\n1,secret\n", want: "1"},
		{name: "dropped and absent", model: withColumns("ssn: {drop: true}"), content: "id\n1\n", want: "1"},
		{name: "null_if", model: withColumns("amount: {type: bigint, null_if: [n/a]}"), content: "id,amount\n1, n/a\n", want: "1,"},
		{name: "from the file's name", model: dated, file: "t_2024-01-31.csv", content: "id\n1\n", want: "1,2024-01-31"},
		{name: "not in the file's name", model: dated, content: "id\n1\n", want: "!t.csv:1:=: the header lacks day, and the file's name is not like"},
		{name: "JSON gains names", model: simple, file: "t.json", content: `{"id":1}` + "\n" + `{"ID":2,"amount":5,"x":[1]}`, want: `1,;2,5+{"x":[1]}`},
		{name: "JSON in two cases", model: simple, file: "t.json", content: `{"id":1,"ID":2}`, want: "!t.json:1:id=1: is given twice"},
		{name: "JSON of nothing declared", model: tableWith("mode: append, columns: {id: bigint}"), file: "t.json", content: `{"rows":[]}`,
			want: "!t.json:0:=: no object has a field that table t declares"},
	})
}

const (
	carriers = "key: [carrier, id], columns: {carrier: text, id: bigint}"
	senders  = `senders:
  acme: {set: {carrier: ACME}, tables: [t]}
  birch: {set: {carrier: BIRCH}, tables: {t: {from: {id: pol}}}}`
)

var books = tableWith("mode: replace, replace_by: [carrier], "+carriers) + senders

func TestASendersValuesAreItsOwn(t *testing.T) {
	runCases(t, []fileCase{
		{name: "set fills a column", model: books, sender: "acme", content: "id\n1\n", want: "ACME,1"},
		{name: "set overrides the file", model: books, sender: "acme", content: "id,carrier\n1,BIRCH\n", want: "ACME,1"},
		{name: "its own names", model: books, sender: "birch", content: "pol\n1\n", want: "BIRCH,1"},
		{name: "another's value", model: tableWith(carriers) + senders + "\n  other: {tables: [t]}", sender: "other",
			content: "id,carrier\n1,ELM\n2,ACME\n", want: "!t.csv:3:carrier=: this marks the row as another sender's"},
	})
}

func TestABadRowIsLocatedWithoutShowingPII(t *testing.T) {
	for _, c := range []struct{ name, model, content, want string }{
		{"no PII", simple, "id,amount\n1,5\n2,secret\n3,x\n", "!t.csv:3:amount=secret: "},
		{"after a value of two lines", withColumns("note: text"), "id,note\n1,\"a\nb\"\nsecret,c\n", "!t.csv:4:id=secret: "},
		{"a PII column", withColumns("born: {type: date, pii: true}"), "id,born\n1,secret\n", "!t.csv:2:born=: "},
		{"beside a PII column", withColumns("name: {type: text, pii: true}"), "id,name\nsecret,1\n", "!t.csv:2:id=: "},
		{"beside a dropped column", withColumns("ssn: {drop: true}"), "id,ssn\nsecret,1\n", "!t.csv:2:id=: "},
		{"beside an undeclared field", simple, "id,amount,name\n1,secret,5\n", "!t.csv:2:amount=: "},
		{"too wide", simple, "id,amount\n1,5\n2,6,secret\n", "!t.csv:3:=: the row has 3 fields"},
		{"no key", simple, "id,amount\n,5\n", "!t.csv:2:id=: the row's key is empty"},
		{"before a broken quote", simple, "id,amount\n1,secret\n2,\"6\n", "!t.csv:2:amount=secret: "},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, c.model)
			result := f.convert(f.land("", c.content))
			f.expect(result, c.want)
			if result.Problem == nil || strings.Contains(result.Problem.Error(), "secret") || result.History != nil {
				t.Errorf("got the problem %v, and the history %v", result.Problem, result.History)
			}
		})
	}
}

func TestBadRowsAreSetAsideUpToALimit(t *testing.T) {
	const twoOfFour = "id,amount\n1,5\n2,x\n3,7,8\n4,9\n"
	for _, c := range []struct{ name, limit, content, want, aside string }{
		{"at the count", "2", twoOfFour, "1,5;4,9", "[3:amount 2|x 4: |3,7,8]"},
		{"past the count", "1", twoOfFour, "!t.csv:3:amount=x: ", "[]"},
		{"at the share", "50%", twoOfFour, "1,5;4,9", "[3:amount 2|x 4: |3,7,8]"},
		{"past the share", "49%", twoOfFour, "!t.csv:3:amount=x: ", "[]"},
		{"no good row", "2", "id,amount\n1,x\n", "!t.csv:2:amount=x: ", "[]"},
		{"no bad row", "2", "id,amount\n1,5\n", "1,5", "[]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, tableWith(idAndAmount+", bad_rows: quarantine, max_bad_rows: "+c.limit))
			result := f.convert(f.land("", c.content))
			f.expect(result, c.want)
			f.equal("quarantine", f.quarantined(result), c.aside)
		})
	}
}

func TestQuarantineHasNoDroppedColumn(t *testing.T) {
	f := newFixture(t, tableWith("bad_rows: quarantine, max_bad_rows: 9, key: [id], columns: {id: bigint, ssn: {drop: true}}"))
	f.equal("quarantine", f.quarantined(f.convert(f.land("", "id,ssn\n1,secret\nx,secret\n"))), "[3:id x]")
}

var quarantining = tableWith(idAndAmount + ", bad_rows: quarantine, max_bad_rows: 9")

func TestACorrectionRanksWhereItsRowFirstCame(t *testing.T) {
	const header, ranked = "id,amount,_from_file,_from_line,_error,_row,_mends\n", `2,6~{"mends":[7,0,3]}`
	id := quarantine.RowID{Delivery: 7, Location: 3, Number: 1}.String()
	for _, c := range []struct{ name, model, rows, want, corrects, aside string }{
		{"corrected", quarantining, "2,6,,,,," + id, ranked, "[{7 0 [2] false}]", "[]"},
		{"added", quarantining, "2,6,,,,,", "2,6", "[]", "[]"},
		{"twice", quarantining, "2,6,,,,," + id + "\n3,7,,,,," + id, ranked, "[{7 0 [2] false}]", "[3:_mends 3|7]"},
		{"bad again", quarantining, "1,5,,,,,\n2,x,,,,," + id, "1,5", "[]", "[3:amount 2|x]"},
		{"an edited ID", quarantining, "2,6,,,,," + strings.Replace(id, "-3-", "-4-", 1), "!fixed.csv:2:_mends=: this names no row", "[]", "[]"},
		{"not yet split", quarantining, ",,,,,2;6," + id, "!fixed.csv:2:_row=: the row has yet to be put into its columns", "[]", "[]"},
		{"left empty", quarantining, ",,,,,," + id, "!fixed.csv:2:=: the row has no values", "[]", "[]"},
		{"no quarantine", simple, "2,6,,,,," + id, "!fixed.csv:0:=: this file corrects rows in quarantine", "[]", "[]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, c.model)
			result := f.convert(f.land("fixed.csv", header+c.rows+"\n"))
			f.expect(result, c.want)
			f.equal("corrects", result.Contents.Corrects, c.corrects)
			f.equal("quarantine", f.quarantined(result), c.aside)
			f.equal("restated", result.Contents.Restated.Has(0), fmt.Sprint(c.name == "bad again"))
		})
	}
}

func TestADownloadedCorrectionsFileIsReadWithoutTheSendersFormat(t *testing.T) {
	f := newFixture(t, tableWith(`bad_rows: quarantine, max_bad_rows: 9, format: {dates: dd/mm/yyyy, delimiter: ";"},
  key: [id], columns: {id: bigint, day: {type: date, from: Datum}}`))
	first := f.convert(f.land("", "id;Datum\n1;01/02/2024\nbad;03/02/2024\n"))
	rows := quarantine.Rows{
		Archive:  f.archive(),
		Delivery: &catalog.Delivery{ID: 1, Parts: []catalog.Part{{TableName: "t", Quarantine: first.Quarantine}}},
		Record:   func(uint64, int) *catalog.Quarantine { return &catalog.Quarantine{} },
	}
	var download strings.Builder
	_, err := rows.WriteCorrections("t", &download)
	f.check(err)
	f.expect(f.convert(f.land("", strings.Replace(download.String(), "\nbad,", "\n2,", 1))), `2,2024-02-03~{"mends":[1,0,3]}`)
}

func TestControlTotalsMustAgreeWithTheRows(t *testing.T) {
	const trailer = "format: {trailer_record: {starts: T, count: 2, totals: {amount: 3}}}, "
	plain, lenient := tableWith(trailer+idAndAmount), tableWith(trailer+"bad_rows: quarantine, max_bad_rows: 9, "+idAndAmount)
	private := tableWith(trailer + "key: [id], columns: {id: bigint, amount: {type: bigint, pii: true}}")
	const rows = "id,amount\n1,5\n2,6\n"
	runCases(t, []fileCase{
		{name: "right", model: plain, content: rows + "T,2,11\n", want: "1,5;2,6"},
		{name: "count", model: plain, content: rows + "T,3,11\n", want: "!t.csv:4:=: the trailer record gives the count of rows as 3, and the file has 2"},
		{name: "sum", model: plain, content: rows + "T,2,12\n", want: "!t.csv:4:=: the trailer record gives the total of amount as 12, and the file has 11"},
		{name: "sum of PII", model: private, content: rows + "T,2,12\n", want: "!t.csv:4:=: the trailer record's total of amount is not that of the rows"},
		{name: "no trailer", model: plain, content: rows, want: "!t.csv:3:=: the trailer record, which starts with"},
		{name: "no number", model: plain, content: rows + "T,2,\n", want: "!t.csv:4:=: the trailer record has no number"},
		{name: "a bad row comes first", model: plain, content: rows + "x,7\nT,9,9\n", want: "!t.csv:4:id=x: "},
		{name: "a row set aside counts", model: lenient, content: rows + "x,7\nT,3,18\n", want: "1,5;2,6"},
		{name: "a row without its amount", model: lenient, content: rows + "3,x\nT,3,18\n", want: "!t.csv:4:amount=x: "},
		{name: "an undeclared total", model: tableWith("mode: append, columns: {kind: text, amount: bigint}"), content: "kind,amount\na,5\nb,6\nTotal,11\n",
			want: "!t.csv:4:=: this row is the total of those above it"},
		{name: "a sum by chance", model: tableWith("mode: append, columns: {a: bigint, b: bigint, c: bigint}"), content: "a,b,c\n1,1,50\n2,2,60\n,3,70\n",
			want: "1,1,50;2,2,60;,3,70"},
		{name: "a total loss", model: tableWith("mode: append, columns: {kind: text, amount: bigint}"), content: "kind,amount\na,5\nb,6\nTotal,9\n",
			want: "a,5;b,6;Total,9"},
	})
}

func TestAReplaceDeliveryReportsItsScopes(t *testing.T) {
	dated := tableWith(`mode: replace, files: "t_{day}.csv", key: [id], columns: {id: bigint, day: date}`)
	for _, c := range []fileCase{
		{name: "from the rows", model: books, content: "carrier,id\nA,1\nB,2\nA,3\n", want: "[{[A] } {[B] }]"},
		{name: "no rows", model: books, content: "carrier,id\n", want: "[]"},
		{name: "from the sender, without rows", model: books, sender: "acme", content: "id\n", want: "[{[ACME] }]"},
		{name: "the whole table, as of a date", model: dated, file: "t_2024-01-31.csv", content: "id\n1\n", want: "[{[] 2024-01-31}]"},
		{name: "not a replace table", model: simple, content: "id,amount\n1,5\n", want: "[]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, c.model)
			input := f.land(c.file, c.content)
			input.Sender = c.sender
			result := f.convert(input)
			f.equal("problem", result.Problem, "<nil>")
			f.equal("scopes", result.Scopes, c.want)
		})
	}
	f, content := newFixture(t, books), "carrier,id\n"
	for n := range maxScopes + 1 {
		content += fmt.Sprintf("%d,1\n", n)
	}
	f.expect(f.convert(f.land("", content)), "!t.csv:0:=: the file has more than 1000 dates")
}

func TestContentsReportWhatGuardsNeed(t *testing.T) {
	for _, c := range []fileCase{ // amount has the ID 3
		{name: "ordinary", content: "id,amount\n1,\n2,5\n", want: "empty [] lacked [] ended true false successors map[] undeclared []"},
		{name: "an empty column", content: "id,amount,x,\n1,,a,\n", want: "empty [3] lacked [] ended true false successors map[] undeclared [x]"},
		{name: "no last line end", content: "id,amount\n1,5", want: "empty [] lacked [] ended false true successors map[] undeclared []"},
		{name: "renamed", file: "t.json", content: `{"id":1,"sum":5}`, want: "empty [3] lacked [3] ended false false successors map[] undeclared [sum]"},
		{name: "both names", file: "t.json", content: `{"id":1,"amount":5,"sum":5,"x":9}`,
			want: "empty [] lacked [] ended false false successors map[sum:[3]] undeclared [sum x]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, simple)
			result := f.convert(f.land(c.file, c.content))
			got := result.Contents
			f.equal("contents", fmt.Sprintf("empty %v lacked %v ended %v %v successors %v undeclared %v",
				got.Empty, got.Lacked, got.Ended, got.Unended, got.Successors, result.Undeclared), c.want)
		})
	}
}

func TestContentsRecogniseTheSameRowsInAnotherFile(t *testing.T) {
	f := newFixture(t, quarantining)
	contents := func(text string) catalog.Contents { return f.convert(f.land("", text)).Contents }
	first := contents("id,amount\n1,5\n2,x\n")
	f.equal("the same keys, mended", contents("amount,id\n6,2\n5,1\n").Keys == first.Keys, "true")
	f.equal("other keys", contents("id,amount\n1,5\n3,6\n").Keys == first.Keys, "false")

	f = newFixture(t, tableWith("mode: append, columns: {id: bigint, amount: bigint}"))
	first = contents("id,amount\n1,5\n2,6\n")
	f.equal("the same rows, exported anew", contents("amount;id\n06;2\n05;1\n").Sample.In(first.Sample), "true")
	f.equal("other rows", contents("id,amount\n3,5\n4,6\n").Sample.In(first.Sample), "false")
}

func TestAFileIsReadAgainForANewModel(t *testing.T) {
	for _, c := range []struct{ name, then, now, content, want string }{
		{"a field is declared", simple, withColumns("amount: bigint, x: date"), "id,amount,x\n1,5,2024-01-31\n", "1,5,2024-01-31"},
		{"a column that it lacks", simple, withColumns("amount: bigint, x: date"), "id,amount\n1,5\n", "1,5,~[4]"},
		{"a column is dropped", simple, withColumns("amount: {drop: true}"), "id,amount\n1,5\n", "1"},
		{"a new from", simple, withColumns("amount: {type: bigint, from: gross}"), "id,amount\n1,5\n", "1,5"},
		{"the position of its time", withColumns("a: {type: text, from: 2}"), withColumns("a: {type: text, from: 3}"), "id,x,y\n1,b,c\n", `1,b+{"y":"c"}`},
		{"the format of its time", tableWith("format: {dates: dd/mm/yyyy}, key: [id], columns: {id: bigint, day: date}"),
			tableWith("format: {dates: mm/dd/yyyy}, key: [id], columns: {id: bigint, day: date}"), "id,day\n1,01/02/2024\n", "1,2024-02-01"},
		{"a row stays aside", quarantining, withColumns("amount: text"), "id,amount\n1,5\n2,x\n", "1,5"},
		{"no new row is set aside", withColumns("amount: text"), quarantining, "id,amount\n1,5\n2,x\n", "!t.csv of delivery 1:3:amount=x: "},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, c.then)
			input := f.land("", c.content)
			first := f.convert(input)
			f.equal("the first problem", first.Problem, "<nil>")
			f.apply(c.now)
			input.ReadUnder, input.Quarantine = 1, first.Quarantine
			f.expect(f.convert(input), c.want)
		})
	}
}

func TestARevertedDeliveryIsNotReadAgain(t *testing.T) {
	f := newFixture(t, simple)
	inputs := []catalog.Input{f.land("", "id,amount\n1,5\n"), f.land("", "id,amount\n2,6\n")}
	f.expect(f.run(catalog.ConvertTask{Inputs: inputs, Reverted: []uint64{1}}), "2,6")
}

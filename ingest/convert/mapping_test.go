package convert

import (
	"fmt"
	"strings"
	"testing"

	"dossier/catalog"
)

// mapped is a model in which sender s fills table t with those settings.
func mapped(layout string) string {
	return tableWith(`key: [id], columns: {id: text, name: text, due: "decimal(9,2)"}`) + "senders: {s: {tables: {t: " + layout + "}}}"
}

// book has covers first, since a fixture converts for its first table. Both tables take any file.
func book(cover, policy string) string {
	return `
tables:
  cover: {key: [carrier, number, code], columns: {carrier: text, number: text, code: text, amount: "decimal(9,2)"}}
  policy: {key: [carrier, number], columns: {carrier: text, number: text}}
senders: {s: {set: {carrier: S}, tables: {cover: {files: "*", ` + cover + `}, policy: {files: "*", ` + policy + `}}}}`
}

func TestRulesFillColumns(t *testing.T) {
	const codes = `{from: {name: {map: {A: active, a: away, L: lapsed, "": none, X: null}}}}`
	runCases(t, []fileCase{
		{"a constant", mapped(`{from: {name: {value: holder}}}`), "s", "", "id,due\n1,2\n", "1,holder,2.00"},
		{"a constant wins over a field", mapped(`{from: {name: {value: holder}}}`), "s", "", "id,name,due\n1,x,2\n", `1,holder,2.00+{"name":"x"}`},
		{"a pattern's first group", mapped(`{from: {name: {field: who, pattern: "^(.*), "}}}`), "s", "", "id,who,due\n1,\"Chen, Ana\",\n2,,\n", "1,Chen,;2,,"},
		{"a pattern without one", mapped(`{from: {name: {pattern: "[0-9]+"}}}`), "s", "", "id,name,due\n1,no 12b,\n", "1,12,"},
		{"a pattern that does not match", mapped(`{from: {name: {pattern: "^x"}}}`), "s", "", "id,name,due\n1,y,\n", "!t.csv:2:name=y: does not match"},
		{"codes", mapped(codes), "s", "", "id,name,due\n1,A,\n2,a,\n3, l ,\n4,,\n5,X,\n", "1,active,;2,away,;3,lapsed,;4,none,;5,,"},
		{"a code that the map lacks", mapped(codes), "s", "", "id,name,due\n1,Q,\n", "!t.csv:2:name=Q: is not in the column's `map`"},
		{"implied decimals", mapped(`{from: {due: {decimals: 2}}}`), "s", "", "id,name,due\n1,,5\n2,,-12345\n3,,120-\n", "1,,0.05;2,,-123.45;3,,-1.20"},
		{"a point where it is implied", mapped(`{from: {due: {decimals: 2}}}`), "s", "", "id,name,due\n1,,1.50\n", "!t.csv:2:due=1.50: is not plain digits"},
		{"a letter is no sign there", mapped(`{from: {due: {decimals: 2}}}`), "s", "", "id,name,due\n1,,100K\n", "!t.csv:2:due=100K: is not plain digits"},
		{
			"a mapped number ignores the file's locale",
			mapped(`{format: {decimal: ","}, from: {due: {map: {H: "0.5"}}}}`),
			"s",
			"",
			"id;name;due\n1;;H\n",
			"1,,0.50",
		},
		{"a path in flat JSON", mapped(`{from: {name: who.Last, due: parts.1}}`), "s", "t.json",
			`{"id": 1, "who": {"last": "Chen"}, "parts": [1, 2.5]}` + "\n" + `{"id": 2, "who": null}`, "1,Chen,2.50;2,,"},
		{"no path in a CSV file", mapped(`{from: {name: who.last}}`), "s", "", "id,who,due\n1,a,\n", "!t.csv:1:=: the header lacks who.last"},
	})
}

func TestAFileFeedsSeveralTables(t *testing.T) {
	const wide = `repeat: 2, replace_by: [number], from: {code: "c{n}", amount: "a{n}"}`
	const typed = `format: {header: false}, from: {number: 2, code: 3, amount: 4}, when: {1: C}, replace_by: [number]`
	const policies = `format: {header: false}, from: {number: 2}, when: {1: P}`
	const nested = `each: p.c, from: {number: ../ref}, replace_by: [number]`
	const counted = `repeat: 2, repeat_count: n, from: {code: "c{n}", amount: {value: "{n}"}}`
	runCases(t, []fileCase{
		{"numbered columns", book(wide, ""), "s", "", "number,c1,a1,c2,a2\nP1,A,1,B,2\nP2,,,,0\nP3,,,C,\n",
			"S,P1,A,1.00;S,P1,B,2.00;S,P3,C,;(S,P1);(S,P2);(S,P3) | S,P1;S,P2;S,P3"},
		{"fewer groups than the model allows", book(wide, ""), "s", "", "number,c1,a1\nP1,A,1\n", "S,P1,A,1.00;(S,P1) | S,P1"},
		{"half a group", book(wide, ""), "s", "", "number,c1,a1,c2\nP1,A,1,B\n", "!t.csv:1:=: the header lacks a2"},
		{
			"more groups than the model allows",
			book(wide, ""),
			"s",
			"",
			"number,c1,a1,c3\nP1,A,1,\nP2,A,1,C\n",
			"!t.csv:3:=: the record has a group of fields with the number 3",
		},
		{"a count of groups", book(counted, ""), "s", "", "number,n,c1,c2\nP1,1,A,left over\nP2,2,A,B\n", "S,P1,A,1.00;S,P2,A,1.00;S,P2,B,2.00 | S,P1;S,P2"},
		{"a count that is too high", book(counted, ""), "s", "", "number,n,c1,c2\nP1,3,A,B\n", "!t.csv:2:n=: this is not a count from 0 to 2"},
		{"record types", book(typed, policies), "s", "", "P,P1\nC,P1,A,1\nP,P2\n", "S,P1,A,1.00;(S,P1);(S,P2) | S,P1;S,P2"},
		{"a type that no table takes", book(typed, policies), "s", "", "P,P1\nX,P1\n", "!t.csv:2:=: no table takes a record"},
		{"a type that is passed over", book(typed, policies+", skip: {1: X}"), "s", "", "P,P1\nX,P1\n", "(S,P1) | S,P1"},
		{"all others are passed over", book(typed, policies+", skip: others"), "s", "", "P,P1\nY\n", "(S,P1) | S,P1"},
		{"the earliest fault of any table", book(typed, policies), "s", "", "P,P1\nP,\nC,P1,A,x\n", "!t.csv:2:carrier, number=: the row's key is empty"},
		{"a row in no group", book(typed, policies), "s", "", "C,,A,1\n", "!t.csv:1:number=: this is empty, and is in the table's replace_by"},
		{"a tree", book(nested, "each: p, from: {number: ref}"), "s", "t.json", `{"p": [{"c": [{"code": "A"}], "ref": "P1"}, {"ref": "P2"}]}`,
			"S,P1,A,;(S,P1);(S,P2) | S,P1;S,P2"},
		{"a key whose path is wrong", book("each: p.c, from: {number: ref}", "each: p, from: {number: ref}"), "s", "t.json",
			`{"p": [{"c": [{"code": "A"}], "ref": "P1"}]}`, "!t.json:0:number=: no p.c has ref"},
	})
}

func TestATrailerVouchesForEachTable(t *testing.T) {
	m := book(`when: {1: C}, from: {number: 2, code: 3, amount: 4}, format: {header: false, trailer_record: {starts: T, totals: {amount: 3}}}`,
		`when: {1: P}, from: {number: 2}, format: {header: false, trailer_record: {starts: T, count: 2}}`)
	const rows = "P,P1\nC,P1,A,1\nC,P1,B,2\n"
	runCases(t, []fileCase{
		{"a count of all records", m, "s", "", rows + "T,3,3\n", "S,P1,A,1.00;S,P1,B,2.00 | S,P1"},
		{"a count of the table's own", m, "s", "", rows + "T,1,3\n", "S,P1,A,1.00;S,P1,B,2.00 | S,P1"},
		{"a wrong count", m, "s", "", rows + "T,4,3\n", "!t.csv:4:=: the trailer record gives the count of rows as 4, and the file has 3"},
		{"a wrong total", m, "s", "", rows + "T,3,4\n", "!t.csv:4:=: the trailer record gives the total of amount as 4.00"},
	})
}

func TestAFaultInATreeHasItsPath(t *testing.T) {
	f := newFixture(t, book("each: Book.Policy.Cover, from: {number: ../@id}", "each: Book.Policy, from: {number: '@id'}"))
	input := f.land(
		"t.xml",
		"<Book><Policy id='1'/>\n<Policy id='2'><Cover><code>A</code></Cover>\n<Cover><code>B</code><amount>x</amount></Cover></Policy></Book>",
	)
	input.Sender = "s"
	f.equal("problem", f.convertForAll(input).Problem, "t.xml, line 3, Book.Policy[2].Cover[2], column amount: the value is not a number; "+
		"correct it, list it under the column's null_if, or declare the column as text")
}

func TestASharedFileReportsWhatNoTableDeclares(t *testing.T) {
	f := newFixture(t, book(`repeat: 2, from: {code: "c{n}", amount: "a{n}"}`, ""))
	input := f.land("", "number,c1,a1,c2,a2,agent\nP1,A,1.10,B,-3,x\n")
	input.Sender = "s"
	result := f.convertForAll(input)
	f.equal("undeclared", [][]string{result.Undeclared, result.With[0].Undeclared}, "[[agent] [agent]]")
	f.equal("sum", result.Sums[0].Column+" "+result.Sums[0].Total, "amount -1.90")
}

func TestSumsAreExact(t *testing.T) {
	f := newFixture(t, tableWith(`mode: append, columns: {a: "decimal(18,2)", b: "decimal(38,1)", pay: {type: "decimal(9,2)", pii: true}}`))
	rows := strings.Repeat("9999999999999999.99,-"+strings.Repeat("9", 37)+".5,1\n", 100)
	var got []string
	for _, sum := range f.convert(f.land("", "a,b,pay\n"+rows+",0.1,\n")).Sums {
		got = append(got, sum.Column, sum.Total)
	}
	f.equal("sums", got, "[a 999999999999999999.00 b -"+strings.Repeat("9", 37)+"49.9]")
}

func TestAFileFindsItsLayout(t *testing.T) {
	renamed := mapped(`[{from: {name: Surname}}, {from: {name: Nm, due: {field: Cents, decimals: 2}}}]`)
	dates := tableWith(
		"key: [id], columns: {id: text, on: date}",
	) + "senders: {s: {tables: {t: [{format: {dates: dd/mm/yyyy}}, {format: {dates: mm/dd/yyyy}}]}}}"
	const short = "{from: {due: {value: ''}}, format: {fields: {id: 1-2, name: 3-5}}}"
	longer := mapped("[" + short + ", {format: {fields: {id: 1-2, name: 3-5, due: {at: 6-8, decimals: 2}}}}]")
	shifted := mapped("[" + short + ", {from: {due: {value: ''}}, format: {fields: {id: 1-3, name: 4-6}}}]")
	runCases(t, []fileCase{
		{"this year's header", renamed, "s", "", "id,Surname,due\n1,Chen,2\n", "1,Chen,2.00"},
		{"last year's", renamed, "s", "", "id,Nm,Cents\n1,Chen,2\n", "1,Chen,0.02"},
		{"a bad row in last year's", renamed, "s", "", "id,Nm,Cents\n1,Chen,x\n", "!t.csv:2:due=x: is not plain digits"},
		{"neither", renamed, "s", "", "id,Nm\n1,Chen\n", "!t.csv:1:=: the header lacks"},
		{"by name", mapped(`[{files: "new*"}, {files: "old*", from: {due: {decimals: 2}}}]`), "s", "old.csv", "id,name,due\n1,,2\n", "1,,0.02"},
		{"by values", dates, "s", "", "id,on\n1,01/02/2026\n2,12/31/2026\n", "1,2026-01-02;2,2026-12-31"},
		{"values that fit both", dates, "s", "", "id,on\n1,01/02/2026\n", "!t.csv:0:=: the file fits layouts 1 and 2"},
		{"a field was added at the end", longer, "s", "", "P1Ann150\nP2Bo 250\n", "P1,Ann,1.50;P2,Bo,2.50"},
		{"and a file from before", longer, "s", "", "P1Ann\nP2Bo\n", "P1,Ann,;P2,Bo,"},
		{"fields have moved", shifted, "s", "", "P1Ann\nP2Bob\n", "!t.csv:0:=: the file fits layouts 1 and 2"},
	})
}

func TestAFileIsReadAgainAsItWasMapped(t *testing.T) {
	const columns = `key: [id], columns: {id: text, due: "decimal(9,2)"`
	f := newFixture(t, tableWith(columns+"}")+"senders: {s: {tables: {t: [{from: {due: {field: Amount, decimals: 2}}}, {from: {id: Ref, due: Old}}]}}}")
	cents, old := f.land("", "id,Amount,Agent,Broker\n1,150,a,b\n"), f.land("", "Ref,Old,Agent,Broker\n2,3,a,b\n")
	f.apply(tableWith(columns+", who: text}") + "senders: {s: {tables: {t: [{from: {id: Ref, due: Old, who: Broker}}, {from: {due: Amount, who: Agent}}]}}}")
	for _, input := range []*catalog.Input{&cents, &old} {
		input.Sender, input.ReadUnder = "s", 1
	}
	f.expect(f.convert(cents, old), `1,1.50,a+{"Broker":"b"};2,3.00,b+{"Agent":"a"}`)
}

func TestOneTableGetsTheSameRowsAloneAsWithTheOthers(t *testing.T) {
	m := book(`format: {header: false}, from: {number: 2, code: 3, amount: 4}, when: {1: C}, replace_by: [number]`,
		`format: {header: false, trailer_record: {starts: T}}, from: {number: {field: 2, pattern: "-(.*)"}}, when: {1: P}`)
	f := newFixture(t, m)
	input := f.land("", "P,x-1\nC,1,A,1\nP,x-2\nT\n")
	input.Sender = "s"
	f.expect(f.convertForAll(input), "S,1,A,1.00;(S,1);(S,2) | S,1;S,2")
	// By then the other table may have left the model.
	f.apply(`
tables: {cover: {key: [carrier, number, code], columns: {carrier: text, number: bigint, code: text, amount: "decimal(9,2)"}}}
senders: {s: {set: {carrier: S}, tables: [cover]}}`)
	input.ReadUnder, input.Shared = 1, true
	f.expect(f.convert(input), "S,1,A,1.00;(S,1);(S,2)")
	f.apply(`tables: {cover: {key: [code], columns: {carrier: text, code: text}}}`)
	f.expect(f.convert(input), "!t.csv of delivery 1:0:=: the file has replaced rows by column number")
}

func TestRowsOfOneRecordAreSetAsideOneByOne(t *testing.T) {
	f := newFixture(t, `
tables: {t: {key: [id, code], bad_rows: quarantine, max_bad_rows: 9, columns: {id: text, code: text, due: "decimal(9,2)"}}}
senders: {s: {tables: {t: {repeat: 3, from: {code: {field: "c{n}", map: {A: fire, B: flood}}, due: {field: "d{n}", decimals: 2}}}}}}`)
	input := f.land("", "id,c1,d1,c2,d2,c3,d3\n1,X,100,A,200,B,3x0\n2,B,400,,,,\n")
	input.Sender = "s"
	result := f.convert(input)
	f.expect(result, "1,fire,2.00;2,flood,4.00")
	f.equal("quarantine", f.quarantined(result), "[2:code 1|X|1.00 2:due 1|flood|3x0 (write it with its point, before the last 2 digits)]")
	input.ReadUnder, input.Quarantine = 1, result.Quarantine
	f.expect(f.convert(input), "1,fire,2.00;2,flood,4.00")
	for code, want := range map[string]string{"X": "!t.corrections.csv:2:code=X: is not in", "B": "1,flood,1.00", "flood": "1,flood,1.00"} {
		correction := f.land("t.corrections.csv", fmt.Sprintf("id,code,due\n1,%s,1.00\n", code))
		correction.Sender = "s"
		f.expect(f.convert(correction), want)
	}
}

func TestNothingOfAMappedFileSlipsThrough(t *testing.T) {
	const layouts = `
tables: {t: {mode: append, columns: {day: date}}}
senders: {s: {tables: {t: [{format: {dates: dd/mm/yyyy}}, {format: {dates: mm/dd/yyyy}}]}}}`
	same := "day\n" + strings.Repeat("01/01/2026\n", 200)
	waiting := `{"batch": null, "rows": [` + strings.Repeat(`{"n": 1},`, 400_000) + `{"n": "x"}]}`
	runCases(t, []fileCase{
		{"layouts that differ late", layouts, "s", "", same + "02/01/2026\n", "!t.csv:0:=: the file fits layouts 1 and 2"},
		{"a group after a gap", tableWith(`mode: append, repeat: 1, columns: {paid: {type: bigint, from: "p{n}"}}`), "", "",
			"p1,p2,p3\n1,,3\n", "!t.csv:2:=: the record has a group of fields with the number 3"},
		{"PII by its position", tableWith("mode: append, columns: {name: {type: text, pii: true}, nick: {type: text, from: 1}}"), "", "",
			"name\nAda\n", "!t.csv:1:nick=: this is read from the same field as name"},
		{
			"a value for an object",
			tableWith("mode: append, each: covers, columns: {code: text}"),
			"",
			"t.json",
			`{"covers": "FIRE"}`,
			"!t.json:1:=: this is a single",
		},
		{"no row waits for a null", tableWith("mode: append, each: rows, columns: {n: bigint, batch: {type: text, from: ../batch}}"), "", "t.json",
			waiting, "!t.json:1:n=x: is not a number"},
	})
	f := newFixture(t, `tables:
  t: {files: "w*", mode: append, columns: {id: text}}
  u: {files: "w*", mode: append, columns: {id: text, ssn: {drop: true}}}`)
	f.expect(f.convert(f.land("w.csv", "id,ssn\n1,123\n")), "1")
}

package convert

import (
	"errors"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

func export(format string) string {
	return tableWith(`key: [id], format: {` + format + `}, columns: {id: text, name: text, due: "decimal(9,2)"}`)
}

func withTime(kind, format string) string {
	return tableWith(`mode: append, format: {` + format + `}, columns: {at: ` + kind + `}`)
}

func TestTotalsAndNotesAreNotRows(t *testing.T) {
	const report = "id,name,due\nP1,Ada,100\nP2,Bo,50.5\nMotor Total,,150.50\nP3,Cy,20\nTotal Home,,20\nGrand Total,,\"170.50\"\n"
	const rows = "P1,Ada,100.00;P2,Bo,50.50"
	const two = "id,name,due\nP1,Ada,100\nP2,Bo,50.5\n"
	runCases(t, []fileCase{
		{"subtotals", export(""), "", "", report, "!t.csv:4:=: this row is the total"},
		{"subtotals that are skipped", export("total_rows: skip"), "", "", report, rows + ";P3,Cy,20.00"},
		{"a total that is kept", export("total_rows: keep"), "", "", two + "Total,,150.5\n", rows + ";Total,,150.50"},
		{"a total without a label", export("total_rows: skip"), "", "", two + ",,150.5\n", rows},
		{"a German total", export("total_rows: skip"), "", "", "id;name;due\nP1;Ada;1.000,50\nP2;Bo;2,25\nSumme;;1.002,75\n", "P1,Ada,1000.50;P2,Bo,2.25"},
		{"a company called Total", export(""), "", "", two + "P3,Total Haulage,150.5\n", rows + ";P3,Total Haulage,150.50"},
		{"a kind of loss", export(""), "", "", two + "Total loss,Cy,7\n", rows + ";Total loss,Cy,7.00"},
		{"numbers that add up by chance", tableWith("mode: append, columns: {kind: text, n: bigint, due: bigint}"), "", "",
			"kind,n,due\nfire,1,5\ntheft,2,5\ntotal loss,3,7\n", "fire,1,5;theft,2,5;total loss,3,7"},
		{"subtotals of one row", tableWith("mode: append, format: {total_rows: skip}, columns: {id: text, due: bigint}"), "", "",
			"id,due\nP1,100\nSubtotal North,100\nP2,50\nP3,25\nSouth Total,75\nTotal,175\n", "P1,100;P2,50;P3,25"},
		{"labels after a region", export("total_rows: skip"), "", "", two + "North,Subtotal,150.5\n,Total,150.5\n", rows},
		{"a rounded total", export(""), "", "", two + "Motor Total,,150.49\n", "!t.csv:4:=: this row is the total"},
		{"a total that is wrong", export(""), "", "", two + "Total,,999\n", "!t.csv:4:=: this row is the total"},
		{"a total above", export("total_rows: skip"), "", "", "id,name,due\nTotal,,150.5\nP1,Ada,100\nP2,Bo,50.5\n", rows},
		{"a trailer", export(""), "", "", two + "TRAILER,2,150.5\n", "!t.csv:4:=: this row is the total"},
		{"a kind called Total", export(""), "", "", "id,name,due\nPartial,x,1\nTotal,,7\n", "Partial,x,1.00;Total,,7.00"},
		{"a heading", export("notes: skip"), "", "", "id,name,due\nRegion: North,,\nP1,Ada,100\nP2,Bo,50.5\n\nPrepared by Finance,31 Jan,\n", rows},
		{"a header on each page", export(""), "", "", two + "\nid,name,due\n--,----,---\n", rows},
		{"a note", export(""), "", "", two + ",,\nFigures are provisional,,\n", "!t.csv:5:=: this looks like a note"},
		{"a note that is skipped", export("notes: skip"), "", "", two + "Source: the ledger\n", rows},
		{"a row with only its key", export(""), "", "", two + "P3,,\n", rows + ";P3,,"},
		{"a footer", export("footer: 2"), "", "", two + "Confidential,,\n2 records\n", rows},
	})
}

func TestExportsOfDatabases(t *testing.T) {
	runCases(t, []fileCase{
		{"sqlcmd", export(""), "", "", "id,name,due\r\n--,----,---\r\n1,Ada,NULL\r\n2,Bo,.50\r\n\r\n(2 rows affected)\r\n", "1,Ada,;2,Bo,0.50"},
		{"sqlcmd with rows missing", export(""), "", "", "id,name,due\n1,Ada,1\n(2 rows affected)\n", "!t.csv:3:=: this line counts 2 rows"},
		{"NULL in a text column too", export(""), "", "", "id,name,due\n1,NULL,NULL\n", "!t.csv:0:name=: the file writes NULL for no value"},
		{"and with the setting", export("nulls: [NULL]"), "", "", "id,name,due\n1,NULL,NULL\n", "1,,"},
		{"a person called Null", export(""), "", "", "id,name,due\n1,NULL,1\n", "1,NULL,1.00"},
		{"bcp", export(""), "", "", "id\tname\tdue\r\n1\t\x00\t\r\n", "1,,"},
		{"SQL*Plus", export(""), "", "", "id,name,due\n----,----,----\n1,Ada,      1.5\n\n1 row selected.\n", "1,Ada,1.50"},
		{"Db2", export(""), "", "", "id,name,due\n\"1\",\"Ada\",+0000012.50\n", "1,Ada,12.50"},
		{"Hive", export(""), "", "", "id\x01name\x01due\n1\x01\\N\x01\\N\n", "1,,"},
		{"MySQL", export("escape: backslash"), "", "", "id\tname\tdue\n1\ta\\tb\\\nc\\\\N\t\\N\n2\t\\\\N\t1\n", "1,a\tb\nc\\N,;2,\\N,1.00"},
		{"Spark", export(""), "", "", "id,name,due\n1,\"12\\\" hail\",\n", "!t.csv:2:=: field 2 has text after its closing quote"},
		{"Spark with the setting", export("escape: backslash"), "", "", "id,name,due\n1,\"12\\\" hail\",\n2,C:\\temp,\n", `1,12" hail,;2,C:\temp,`},
		{"SAS", export(""), "", "", "id,name,due\n1,.,.\n2,Bo,\"$1,200.50\"\n", "1,.,;2,Bo,1200.50"},
		{"Salesforce", export(""), "", "", "\"id\",\"name\",\"due\"\n\"1\",\"Ada\",\"USD 1,200.50\"\n", "1,Ada,1200.50"},
		{"accounting's zero", export(""), "", "", "id,name,due\n1,, $-   \n", "1,,0.00"},
		{"a date with a zone", withTime("date", ""), "", "", "at\n2024-01-31Z\n2024-01-31-05:00\n", "2024-01-31;2024-01-31"},
		{"Db2's end of a day", withTime("timestamp", ""), "", "", "at\n2024-01-31-24.00.00.000000\n", "2024-02-01T00:00:00"},
		{"two currencies", export(""), "", "", "id,name,due\n1,,$1\n2,,£1\n", "!t.csv:3:due=£1: is in £, and an earlier one in $"},
		{"too many places", export(""), "", "", "id,name,due\n1,,0.125\n", "!t.csv:2:due=0.125: has more than 2 decimal places"},
		{"half up", export("round: half-up"), "", "", "id,name,due\n1,,0.125\n2,,-0.005\n", "1,,0.13;2,,-0.01"},
		{"half even", export("round: half-even"), "", "", "id,name,due\n1,,0.125\n2,,0.135\n", "1,,0.12;2,,0.14"},

		{"Oracle's date", withTime("date", ""), "", "", "at\n31-JAN-24\n", "!t.csv:2:at=31-JAN-24: "},
		{"with its century", withTime("date", "dates: dd-mon-yy, years_from: 1950"), "", "", "at\n31-JAN-49\n01-Feb-50\n", "2049-01-31;1950-02-01"},
		{"Oracle's timestamp", withTime("timestamp", ""), "", "", "at\n31-JAN-2024 10.30.00.500000 PM\n", "2024-01-31T22:30:00.500000"},
		{
			"SQL Server's",
			withTime("timestamp", ""),
			"",
			"",
			"at\n2024-01-31 10:30:00.1230000\nJan 31 2024 10:30PM\n",
			"2024-01-31T10:30:00.123000;2024-01-31T22:30:00",
		},
		{"SAS's", withTime("timestamp", ""), "", "", "at\n31JAN2024:10:30:00\n", "2024-01-31T10:30:00"},
		{"Salesforce's", withTime("timestamptz", ""), "", "", "at\n2024-01-31T10:30:00.000+0100\n", "2024-01-31T09:30:00Z"},
		{"Julian dates", withTime("date", "dates: yyyyddd"), "", "", "at\n2024366\n", "2024-12-31"},
		{"a day that the year lacks", withTime("date", "dates: yyyyddd"), "", "", "at\n2023366\n", "!t.csv:2:at=2023366: "},
	})
}

func TestWhatReadsTwoWaysIsRefused(t *testing.T) {
	const fixed = "fields: {id: 1-2, name: 3-7, due: {at: 8-11, decimals: 2}, n: 12-12}"
	const padded = "P1Ada  01507\nP2Zoë 02507\n"
	const quotes = "id,name,due\nP1,\"Ada,1\nP2,Bo,2\nP3,Cy\",3\n"
	runCases(t, []fileCase{
		{"thousands in a tab file", export(""), "", "", "id\tname\tdue\n1\t\t1.200\n2\t\t950\n", "!t.csv:0:=: the file has numbers like 1.200"},
		{"and with the setting", export(`decimal: ","`), "", "", "id\tname\tdue\n1\t\t1.200\n", "1,,1200.00"},
		{"another number shows the point", export(""), "", "", "id\tname\tdue\n1\t\t1.200\n2\t\t9.5\n", "1,,1.20;2,,9.50"},
		{"a padded key", export(""), "", "", "id,name,due\nP1  ,Ada ,1\n", "!t.csv:2:id=P1  : has spaces around it"},
		{"trimmed", export("trim: true"), "", "", "id,name,due\nP1  ,Ada ,1\n", "P1,Ada,1.00"},
		{"kept", export("trim: false"), "", "", "id,name,due\nP1  ,Ada ,1\n", "P1  ,Ada ,1.00"},
		{"padding elsewhere", export(""), "", "", "id,name,due\nP1,Ada ,1\n", "P1,Ada ,1.00"},
		{"a key that Excel has cut", export(""), "", "", "id,name,due\n1.23457E+15,,\n", "!t.csv:2:id=1.23457E+15: is a number whose last digits"},
		{"an error of Excel's", export(""), "", "", "id,name,due\n1,#N/A,\n", "!t.csv:2:name=#N/A: is a spreadsheet's error"},
		{"that stands for null", export(`nulls: ["#N/A"]`), "", "", "id,name,due\n1,#N/A,#N/A\n2,#1 Ltd,\n", "1,,;2,#1 Ltd,"},
		{"widths in bytes", export(fixed), "", "", padded, "!t.csv:2:=: this line seems to be padded by bytes"},
		{"with filler", export(fixed), "", "", "P2Zoëy02507 filler\nP1Ada  01507 filler\n", "!t.csv:1:=: this line seems to be padded by bytes"},
		{"with a ragged end", export(fixed), "", "", "P2Zoë 02507 Mill Road\n", "!t.csv:1:=: this line seems to be padded by bytes"},
		{"and with the setting", export(fixed + ", widths: bytes"), "", "", padded, `P1,Ada,1.50+{"n":"7"};P2,Zoë,2.50+{"n":"7"}`},
		{"widths in characters", export(fixed), "", "", strings.Replace(padded, "ë", "ë ", 1), `P1,Ada,1.50+{"n":"7"};P2,Zoë,2.50+{"n":"7"}`},
		{"stray quotes", export(""), "", "", quotes, "!t.csv:2:=: the quotes from here to line 4"},
		{"and with the setting", export("quote: false"), "", "", quotes, `P1,"Ada,1.00;P2,Bo,2.00;P3,Cy",3.00`},
		{"an address of several lines", export(""), "", "", "id,name,due\nP1,\"1 High St, Flat 2,\nLeeds\",3\n", "P1,1 High St, Flat 2,\nLeeds,3.00"},
	})
}

func workbook(t *testing.T, change func(*excelize.File) error, rows ...[]any) string {
	book := excelize.NewFile()
	for i, row := range append([][]any{{"id", "name", "due"}}, rows...) {
		cell, _ := excelize.CoordinatesToCellName(1, i+1)
		_ = book.SetSheetRow("Sheet1", cell, &row)
	}
	if err := change(book); err != nil {
		t.Fatal(err)
	}
	content, _ := book.WriteToBuffer()
	return content.String()
}

func TestWorkbooksGiveWhatTheyShow(t *testing.T) {
	merged := func(from, to string) string {
		return workbook(t, func(book *excelize.File) error { return book.MergeCell("Sheet1", from, to) }, []any{"C1", "P-1", 5}, []any{"C2"})
	}
	padded := workbook(t, func(book *excelize.File) error {
		style, _ := book.NewStyle(&excelize.Style{CustomNumFmt: new("000-0000")})
		return book.SetCellStyle("Sheet1", "A2", "C2", style)
	}, []any{12345, "Ada", 12345})
	cut := workbook(t, func(book *excelize.File) error { return book.SetCellValue("Sheet1", "A2", 1234567890123450000) })
	runCases(t, []fileCase{
		{"a merged name", export(""), "", "t.xlsx", merged("B2", "B3"), "C1,P-1,5.00;C2,P-1,"},
		{"a merged amount", export(""), "", "t.xlsx", merged("C2", "C3"), "!t.xlsx:3:due=5: is in a cell that is merged"},
		{"that counts once", export("merged: once"), "", "t.xlsx", merged("C2", "C3"), "C1,P-1,5.00;C2,,"},
		{"or for each row", export("merged: repeat"), "", "t.xlsx", merged("C2", "C3"), "C1,P-1,5.00;C2,,5.00"},
		{"a format that pads", export(""), "", "t.xlsx", padded, "001-2345,Ada,12345.00"},
		{"a long number", export(""), "", "t.xlsx", cut, "!t.xlsx:2:id=1234567890123450000: is a number whose last digits"},
	})
}

func TestSheetsThatAreAlikeAreReadOrNamed(t *testing.T) {
	months := func(header ...any) string {
		return workbook(t, func(book *excelize.File) error {
			_, _ = book.NewSheet("Summary")
			_, _ = book.NewSheet("Feb")
			return errors.Join(
				book.SetCellValue("Summary", "A1", "Read me"),
				book.SetSheetRow("Feb", "A3", &header),
				book.SetSheetRow("Feb", "A4", &[]any{"C2"}),
			)
		}, []any{"C1", "P-1", 5})
	}
	runCases(t, []fileCase{
		{"all of them", export(`sheet: "*"`), "", "t.xlsx", months("id", "name", "due"), "C1,P-1,5.00;C2,,"},
		{"another header", export(`sheet: "*"`), "", "t.xlsx", months("id", "due", "name"), "!t.xlsx:3:=: sheet Feb has other columns"},
	})
	f := newFixture(t, export("sheet: Sheet1"))
	f.equal("undeclared", f.convert(f.land("t.xlsx", months("id", "name", "due"))).Undeclared, "[all of sheet Feb]")
}

func TestWhatTheFirstReleaseAcceptedIsReadAsItWas(t *testing.T) {
	f := newFixture(t, export(""))
	input := f.land("", "id,name,due\n--,----,\nP1 ,#N/A,1\nP2,\\N,2\nMotor Total,,3\n")
	input.Format, input.ReadUnder = 0, 1
	f.expect(f.convert(input), `--,----,;P1 ,#N/A,1.00;P2,\N,2.00;Motor Total,,3.00`)
}

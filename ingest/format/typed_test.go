package format_test

import (
	"archive/zip"
	"bytes"
	"io"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"github.com/xuri/excelize/v2"
)

func asAvro(schema string, records ...any) string {
	var file bytes.Buffer
	out, _ := ocf.NewWriter(&file, avro.MustParse(schema), ocf.WithCodec(ocf.SnappyCodec()))
	for _, record := range records {
		if err := out.Encode(record); err != nil {
			panic(err)
		}
	}
	_ = out.Close()
	return file.String()
}

var avroSample = asAvro(`{"type": "record", "name": "r", "fields": [
  {"name": "money", "type": ["null", {"type": "bytes", "logicalType": "decimal", "precision": 10, "scale": 2}]},
  {"name": "day", "type": ["null", {"type": "int", "logicalType": "date"}]},
  {"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}},
  {"name": "wall", "type": {"type": "long", "logicalType": "local-timestamp-micros"}},
  {"name": "ratio", "type": "float"},
  {"name": "first", "type": {"type": "record", "name": "part", "fields": [{"name": "z", "type": "long"}, {"name": "a", "type": ["null", "string"]}]}},
  {"name": "parts", "type": ["null", {"type": "array", "items": "part"}]}]}`,
	map[string]any{
		"money": big.NewRat(-120050, 100), "day": time.Date(2024, 1, 31, 0, 0, 0, 0, time.UTC),
		"at": time.UnixMilli(1500), "wall": time.UnixMilli(0).UTC(), "ratio": float32(0.1),
		"first": map[string]any{"z": 1, "a": nil}, "parts": []any{map[string]any{"z": 9007199254740993, "a": "b"}},
	})

func TestAvroValuesKeepTheirMeaning(t *testing.T) {
	check(t, [][4]string{
		{"{}", "a", avroSample, `money=-1200.50;day=2024-01-31;at=1970-01-01T00:00:01.5Z;wall=1970-01-01T00:00:00;ratio=0.1;` +
			`first={"z":1,"a":null};parts=[{"z":9007199254740993,"a":"b"}];`},
		{"{}", "a", avroSample[:len(avroSample)-20], "!cut short"},
		{"{}", "a", asAvro(`"long"`, 1), "!not records"},
	})
}

// asWorkbook has excelize write the rows, below a title, on the sheet Data.
func asWorkbook(change func(*excelize.File), rows ...[]any) string {
	book := excelize.NewFile()
	_ = book.SetCellValue("Sheet1", "A1", "Read me first")
	_, _ = book.NewSheet("Data")
	change(book)
	_ = book.SetCellValue("Data", "B1", "Monthly export")
	for i, row := range rows {
		cell, _ := excelize.CoordinatesToCellName(2, i+3)
		_ = book.SetSheetRow("Data", cell, &row)
	}
	file, _ := book.WriteToBuffer()
	return file.String()
}

func unchanged(*excelize.File) {}

func styled(code string) func(*excelize.File) {
	return func(book *excelize.File) {
		style, _ := book.NewStyle(&excelize.Style{CustomNumFmt: &code})
		_ = book.SetCellStyle("Data", "C4", "C4", style)
	}
}

// rezipped changes the text of every part.
func rezipped(file string, change func(string) string) string {
	var packed bytes.Buffer
	in, _ := zip.NewReader(strings.NewReader(file), int64(len(file)))
	out := zip.NewWriter(&packed)
	for _, part := range in.File {
		content, _ := part.Open()
		text, _ := io.ReadAll(content)
		to, _ := out.Create(part.Name)
		_, _ = io.WriteString(to, change(string(text)))
	}
	_ = out.Close()
	return packed.String()
}

func TestWorkbookCellsAreWhatExcelShows(t *testing.T) {
	header := []any{"id", "note"}
	cell := func(change func(*excelize.File), value any) string {
		return asWorkbook(change, header, []any{1, value})
	}
	from1904 := func(book *excelize.File) {
		_ = book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)})
		styled("d/m/yy")(book)
	}
	twoSheets := asWorkbook(func(book *excelize.File) { _ = book.SetSheetRow("Sheet1", "A1", &header) }, header, []any{1, "second"})
	replaced := func(file, old, replacement string) string {
		return rezipped(file, func(text string) string { return strings.Replace(text, old, replacement, 1) })
	}
	check(t, [][4]string{
		{"{}", "a.xlsx", cell(unchanged, "007 <é>\r"), "id=1;note=007 <é>\r;"},
		{"{}", "a.xlsx.gz", gzipped(cell(unchanged, true)), "id=1;note=true;"},
		{"{}", "a.xlsx", cell(styled("#,##0.00 [$€-407]"), 1200.5000000000002), "id=1;note=1200.5;"},
		{"{}", "a.xlsx", cell(styled(`0.0 "days"`), 3), "id=1;note=3;"},
		{"{}", "a.xlsx", cell(styled("00000"), 2134), "id=1;note=02134;"},
		{"{}", "a.xlsx", cell(styled("d/m/yy"), 45322), "id=1;note=2024-01-31;"},
		{"{}", "a.xlsx", cell(from1904, 43860), "id=1;note=2024-01-31;"},
		{"{}", "a.xlsx", cell(styled("yyyy-mm-dd hh:mm"), 45322.41666666666), "id=1;note=2024-01-31T10:00:00;"},
		{"{}", "a.xlsx", cell(styled("h:mm"), 0.75), "id=1;note=18:00:00;"},
		{"{}", "a.xlsx", cell(styled("d/m/yy"), 59), "id=1;note=1900-02-28;"},
		{"{}", "a.xlsx", cell(styled("d/m/yy"), 60), "id=1;note=1900-02-29;"},
		{"{}", "a.xlsx", replaced(cell(unchanged, 77), "<v>77</v>", "<v>1.2345678901234568E+18</v>"), "id=1;note=1.23456789012346E+18;"},
		{"{}", "a.xlsx", replaced(cell(unchanged, 77), "<v>77</v>", "<f>1+1</f>"), "!C4 has a formula"},
		{"{}", "a.xlsx", replaced(cell(unchanged, 77), "<v>77</v>", "<v>77"), "!damaged"},
		{"{}", "a.xlsx", twoSheets, "!format.sheet"},
		{"{sheet: data}", "a.xlsx", twoSheets, "id=1;note=second;"},
		{"{sheet: Other}", "a.xlsx", twoSheets, "!one of Sheet1, Data"},
		{"{}", "a.xlsx", twoSheets[:2000], "!cut short"},
		{"{}", "a.xls", "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1", "!save it as .xlsx"},
	})
}

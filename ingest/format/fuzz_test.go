package format_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

// readAs fails the test on a panic, and on any error that does not blame the file.

func FuzzAnyBytes(f *testing.F) {
	layouts := []string{
		"{}", "{header: false, quote: false}", fixedLayout, mainframe,
		"{escape: backslash, footer: 1, total_rows: skip, notes: skip}",
		"{record_prefix: rdw, encoding: cp273, fields: {id: {at: 1-8, binary: true}, note: {at: 2-4, packed: true, unsigned: true}}}",
		"{record_prefix: bdw, fields: {id: 1-3}, trailer_record: {starts: T, count: {at: 2-3, binary: true}}}",
		"{header_record: {starts: H}, trailer_record: {starts: T, count: {at: 2, decimals: 0}}}",
	}
	for layout := range layouts {
		for _, content := range []string{
			"Title\nid;note\n1;\"a\"\"\n\"\n", "H\nid,note\n1,a\nT,1", fixedFile, ebcdic("001Ash ") + "\x00\x25\x0C", `[{"id":1,"note":["a"]}]`, "{\"id\":1}\n",
			gzipped("id\n1\n"), avroSample, "\x00\x0B\x00\x00\x00\x07\x00\x00T\x00\x01", "id,note\n--,--\na\\,,1\nb,2\nTotal,3\n\nNote: x\n(2 rows)\n",
		} {
			f.Add(uint8(layout), []byte(content))
		}
	}
	f.Fuzz(func(t *testing.T, layout uint8, content []byte) {
		readAs(t, layouts[int(layout)%len(layouts)], "a", string(content))
	})
}

// Random bytes never pass a zip's checksum, so this puts them inside one.
func FuzzSheet(f *testing.F) {
	book := asWorkbook(styled("d/m/yy"), []any{"id", "note"}, []any{1, "MARK"})
	f.Add(`<row r="9"><c r="B9" s="1"><v>45322.5</v></c><c t="s"><v>1</v></c>` +
		`<c r="E9" t="inlineStr"><is><r><t>a_x000D_</t></r></is></c><c t="b"><f/><v>1</v></c></row>`)
	f.Fuzz(func(t *testing.T, rows string) {
		withRows := func(text string) string { return strings.Replace(text, "</sheetData>", rows+"</sheetData>", 1) }
		got := readAs(t, "{sheet: Data}", "a.xlsx", rezipped(book, withRows))
		if !strings.HasPrefix(got, "!") && !strings.HasPrefix(got, "id=1;note=MARK;") {
			t.Errorf("got %s", got)
		}
	})
}

// What the standard library writes as CSV or as a JSON array must come back as it was.
func FuzzRoundTrip(f *testing.F) {
	f.Add("a, \"b\"\n", "};]\\")
	f.Fuzz(func(t *testing.T, first, second string) {
		if !utf8.ValidString(first) || !utf8.ValidString(second) {
			return
		}
		first, second = "<"+first, "<"+second
		var asCSV bytes.Buffer
		_ = csv.NewWriter(&asCSV).WriteAll([][]string{{"id", "note"}, {first, second}, {second, first}})
		asJSON, _ := json.Marshal([]map[string]string{{"id": first, "note": second}, {"id": second, "note": first}})
		want := fmt.Sprintf("id=%s;note=%s;id=%[2]s;note=%[1]s;", first, second)
		for name, content := range map[string]string{"a.csv": asCSV.String(), "a.json": string(asJSON)} {
			if got := read(t, name, content); got != want {
				t.Errorf("%q gave %q", content, got)
			}
		}
	})
}

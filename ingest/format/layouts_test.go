package format_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
)

const (
	fixedLayout = `{fields: {id: 1-3, note: 4-9, due: {at: 10-15, decimals: 2}}, header_record: {starts: HDR},
  trailer_record: {starts: TRL, count: 4-7, totals: {n: {at: 8-15, decimals: 2}}}}`
	fixedFile = "HDR20260131\r\n007Müller01205J\r\nTRLoss   +00007\r\n009\r\nTRL00030012044-\r\n\x1A"
	mainframe = `{encoding: ebcdic, record_length: 10, fields: {id: 1-3, note: 4-7, due: {at: 8-10, packed: true, decimals: 2}}}`
)

func ebcdic(text string) string {
	encoded, _ := charmap.CodePage037.NewEncoder().String(text)
	return encoded
}

// want is the records, or "!" and a part of the problem.
func check(t *testing.T, cases [][4]string) {
	t.Helper()
	for _, c := range cases {
		got := readAs(t, c[0], c[1], c[2])
		if part, fails := strings.CutPrefix(c[3], "!"); got != c[3] && (!fails || !strings.HasPrefix(got, "!") || !strings.Contains(got, part)) {
			t.Errorf("%.80q gave %s, want %s", c[2], got, c[3])
		}
	}
}

func TestFixedWidthAndControlRecords(t *testing.T) {
	const rows = "id=007;note=Müller;due=-120.51;id=TRL;note=oss;due=0.07;id=009;trailer()=0003;trailer(n)=-120.44;"
	const counted = `{quote: false, header_record: {starts: H}, trailer_record: {starts: T, count: 2}}`
	check(t, [][4]string{
		{fixedLayout, "a.txt", fixedFile, rows},
		{strings.Replace(fixedLayout, "{", "{encoding: cp037, ", 1), "a", ebcdic(strings.ReplaceAll(fixedFile, "\r\n", "\u0085")), rows},
		{fixedLayout, "a.txt", fixedFile[:strings.Index(fixedFile, "009")+3], "!trailer record, which starts with \"TRL\", is missing"},
		{fixedLayout, "a.txt", fixedFile[13:], "!header record"},
		{fixedLayout, "a.txt", "", "!header record"},
		{fixedLayout, "a.txt", strings.ReplaceAll(fixedFile, "\n", ""), rows},
		{"{fields: {id: 1-3}}", "a.txt", "001002003\n", "!format.record_length"},
		{"{fields: {id: 1-3}}", "a.txt", "001 filler\n002 filler", "id=001;id=002;"},
		{"{fields: {id: 1-3}}", "a.txt", "001        ", "id=001;"},
		{fixedLayout, "a.txt", "HDR\n001      0120\nTRL", "!column due: is cut short"},
		{fixedLayout, "a.txt", "HDR\n001      12.345\nTRL", "!is not digits with a sign"},
		{mainframe, "a", ebcdic("HDRAsh ") + "\x00\x25\x0D" + ebcdic("002       "), "id=HDR;note=Ash;due=-2.50;id=002;"},
		{mainframe, "a", ebcdic("001Ash ") + "\x12\x34\x56", "!not a packed number"},
		{mainframe, "a", ebcdic("001Ash ") + "\x00\x25\x0C" + ebcdic("002"), "!has 3 of its 10 bytes"},
		{counted, "a.txt", "H|x|y\nid|note\n1|\"5 pipe\nT|1\n", `id=1;note="5 pipe;trailer()=1;`},
		{"{}", "a.txt", "id|note\n1|\"5\" pipe\n", "!format.quote"},
	})
}

func TestMainframeNumbersAndRecords(t *testing.T) {
	const numbers = `{record_length: 8, fields: {a: {at: 1-2, binary: true, decimals: 1}, b: {at: 3-4, binary: true, unsigned: true},
  c: {at: 5-6, binary: true, little_endian: true}, d: {at: 7-8, packed: true, unsigned: true}}}`
	prefixed := func(kind string) string { return "{record_prefix: " + kind + ", fields: {id: 1-2, note: 3-6}}" }
	check(t, [][4]string{
		{numbers, "a", "\xFF\x85\xFF\x85\x85\xFF\x12\x34", "a=-12.3;b=65413;c=-123;d=1234;"},
		{numbers, "a", "\x80\x00\x00\x00\x01\x00\x12\x3F", "a=-3276.8;b=0;c=1;d=123;"},
		{prefixed("rdw"), "a", "\x00\x06\x00\x00P1\x00\x09\x00\x00P2a\nb", "id=P1;id=P2;note=a\nb;"},
		{prefixed("length"), "a", "\x00\x02\x00\x00P1\x00\x03\x00\x00P2a", "id=P1;id=P2;note=a;"},
		{prefixed("bdw"), "a", "\x00\x10\x00\x00\x00\x06\x00\x00P1\x00\x06\x00\x00P2\x00\x0A\x00\x00\x00\x06\x00\x00P3", "id=P1;id=P2;id=P3;"},
		{prefixed("rdw"), "a", "\x00\x06\x00\x00P1\x00\x09\x00\x00P2", "!line 2: the record does not start with its length"},
		{prefixed("rdw"), "a", "P1note\n", "!in binary mode"},
		{prefixed("bdw"), "a", "\x00\x10\x00\x00\x00\x06\x00\x00P1", "!does not start with its length"},
		// The expected texts are those of Python's codecs of these names.
		{"{encoding: cp500, record_length: 4, fields: {id: 1-4}}", "a", "\x4A\x5A\x4F\xBB", "id=[]!|;"},
		{"{encoding: cp273, record_length: 7, fields: {id: 1-7}}", "a", "\x4A\x5A\xE0\xC0\xD0\x6A\xA1", "id=ÄÜÖäüöß;"},
	})
}

func TestJSONArraysAndSpreadObjects(t *testing.T) {
	const rows = "id=1;note=a}\"];id=2;"
	check(t, [][4]string{
		{"{}", "a.json", `[{"id":1,"note":"a}\"]"},{"id":2}]`, rows},
		{"{}", "a", " [\n {\n  \"id\": 1, \"note\": \"a}\\\"]\"\n },\n {\"id\": 2}\n]\n", rows},
		{"{}", "a.json", "{\n\"id\":1,\"note\":\"a}\\\"]\"\n}\n{\n\"id\":2}", rows},
		{"{}", "a.json", "[]", ""},
		{"{}", "a.json", `[{"id":1},`, "!never closed"},
		{"{}", "a.json", `[{"id":1}`, "!never closed"},
		{"{}", "a.json", "[{\"id\":1}\n{\"id\":2}]", "!line 2"},
		{"{}", "a.json", `[{"id":1}] x`, "!not where a JSON object can be"},
		{"{}", "a.json", "[{\"id\":1},\n\n{\"id\":}]", "!line 3"},
		{"{}", "a.json", `[{"note":"` + strings.Repeat("x", 5<<20), "!--max-line-size"},
	})
}

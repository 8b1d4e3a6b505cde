package format_test

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

const (
	jsonBook = `{"book": [{"cover": [{"id": 1, "note": "a"}, {"id": 2}], "ref": "P1"}, {"ref": "P2", "cover": {"ID": 3}}, {"ref": "P3", "cover": []}]}`
	xmlBook  = `<?xml version="1.0"?><!-- sent nightly --><b:book xmlns:b="urn:b">` +
		`<b:cover code="X"><id> 1 </id><note><![CDATA[<a>]]>&amp;&#233;</note></b:cover>` +
		`<cover><id>2</id><note/></cover><ref>P1</ref></b:book>`
)

func TestTreesGiveARowForEachElement(t *testing.T) {
	const entities = `<!DOCTYPE book [<!ENTITY a "aaaa"><!ENTITY file SYSTEM "file:///etc/hostname">]><book><cover><id>&%s;</id></cover></book>`
	waiting := `{"book": {"cover": [` + strings.Repeat(`{"id": 1},`, 50_000) + `{"id": 1}], "ref": "P1"}}`
	for _, c := range []struct{ name, content, want string }{
		{"a parent's field may follow its children", jsonBook, "id=1;note=a;../ref=P1;id=2;../ref=P1;id=3;../ref=P2;"},
		{"one document a line", `{"book": {"cover": {"id": 1}}}` + "\n" + `{"book": {"cover": {"id": 2}}}`, "id=1;id=2;"},
		{"an empty list is no rows", `{"book": {"cover": []}}`, ""},
		{"XML needs no namespace", xmlBook, "@code=X;id=1;note=<a>&é;../ref=P1;id=2;../ref=P1;"},
		{"XML names its encoding", "<?xml version='1.0' encoding='ISO-8859-1'?><book><cover><note>\xE9</note></cover></book>", "note=é;"},
		{"a wrong path is not an empty file", `{"book": {"covers": [{"id": 1}]}}`, `!the file has no element cover where`},
		{"a field twice", "<book><cover><id>1</id><id>2</id></cover></book>", "!column id: the row has this more than once"},
		{"a field that has elements", "<book><cover><id><a>1</a></id></cover></book>", "!has elements inside it"},
		{"an entity of the file's own", fmt.Sprintf(entities, "a"), "!no entity is ever resolved"},
		{"an outside entity", fmt.Sprintf(entities, "file"), "!no entity is ever resolved"},
		{"JSON that is cut off", jsonBook[:60], "!never closed"},
		{"XML that is cut off", xmlBook[:len(xmlBook)-9], "!never closed"},
		{"deep JSON", `{"a":` + strings.Repeat("[", 1<<20), "!nests deeper"},
		{"deep XML", strings.Repeat("<a>", 1<<20), "!nests deeper"},
		{"a long JSON value", `{"a": "` + strings.Repeat("x", 9<<20) + `"}`, "!--max-line-size"},
		{"a long XML value", "<book><cover><id>" + strings.Repeat("x<!---->", 5<<20), "!--max-line-size"},
		{"a long XML tag", "<book" + strings.Repeat(` a="b"`, 2<<20) + ">", "!--max-line-size"},
		{"too many rows wait for a field", waiting, "!rows wait for a field"},
		{"neither", "id\n1\n", "!neither JSON nor XML"},
	} {
		got := readEach(t, "{}", "book.cover", "a", c.content)
		if part, fails := strings.CutPrefix(c.want, "!"); got != c.want && (!fails || !strings.HasPrefix(got, "!") || !strings.Contains(got, part)) {
			t.Errorf("%s: got %.200s, want %s", c.name, got, c.want)
		}
	}
	check(t, [][4]string{{"{}", "a.xml", xmlBook, "!give the table `each`"}})
}

func FuzzTrees(f *testing.F) {
	f.Add(jsonBook)
	f.Add(xmlBook)
	f.Add(`{"book": {"cover": {"note": {"id": [1, {"a": null}]}}, "ref": {"x": 1}}}`)
	f.Fuzz(func(t *testing.T, content string) {
		// Whatever is read without a fault must be whole, by the standard library's judgement.
		got, text := readEach(t, "{}", "book.cover", "a", content), strings.TrimPrefix(content, "\uFEFF")
		if strings.HasPrefix(got, "!") || !strings.HasPrefix(text, "{") {
			return
		}
		for values := json.NewDecoder(strings.NewReader(text)); values.More(); {
			if err := values.Decode(new(json.RawMessage)); err != nil {
				t.Fatalf("it gave %q, although: %v", got, err)
			}
		}
	})
}

// What the standard library writes as nested JSON or as XML must come back as it was.
func FuzzTreeRoundTrip(f *testing.F) {
	f.Add("a <b> & \"c\"\n", "]]>\\")
	f.Fuzz(func(t *testing.T, note, ref string) {
		isNoText := func(r rune) bool { return (r < ' ' && r != '\n') || r >= 0xFFFD }
		if !utf8.ValidString(note) || !utf8.ValidString(ref) || strings.ContainsFunc(note+ref, isNoText) {
			return
		}
		type cover struct {
			Note string `json:"note" xml:"note"`
		}
		type book struct {
			Covers []cover `json:"cover" xml:"cover"`
			Ref    string  `json:"ref"   xml:"ref"`
		}
		written := book{[]cover{{"(" + note + ")"}, {"()"}}, "(" + ref + ")"}
		asJSON, _ := json.Marshal(map[string]book{"book": written})
		asXML, _ := xml.MarshalIndent(written, "", " ")
		for _, content := range [][]byte{asJSON, asXML} {
			want := fmt.Sprintf("note=(%s);../ref=(%s);note=();../ref=(%[2]s);", note, ref)
			if got := readEach(t, "{}", "book.cover", "a", string(bytes.TrimSpace(content))); got != want {
				t.Errorf("%q gave %q", content, got)
			}
		}
	})
}

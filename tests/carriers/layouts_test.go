package carriers

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/xuri/excelize/v2"

	"dossier/model"
)

// layout is one carrier's way to write a book, and the settings that read it.
type layout struct {
	sender, extension, settings string
	write                       func(book []policy, night int) string
}

var layouts = []layout{
	{"sheets", "xlsx", `
    tables:
      policy: {files: "in_*", format: {sheet: Policies}}
      party: {files: "in_*", format: {sheet: People}, from: {role: {value: holder}}}
      cover: {files: "in_*", format: {sheet: Covers}, replace_by: [number]}`, asWorkbook},
	{"wide", "csv", `
    format: {dates: dd-mon-yy, years_from: 1950}
    tables:
      policy:
        - {files: "in_*", from: {number: No, status: &status {field: St, map: {A: active, L: lapsed}}, starts_on: From, premium: {field: Cents, decimals: 2}}}
        - {files: "in_*", from: {number: No, status: *status, starts_on: From, premium: Gross}}
      party: {files: "in_*", from: {number: No, role: {value: holder}, surname: {field: Insured, pattern: "^(.*) / "}}}
      cover: {files: "in_*", repeat: 4, replace_by: [number], from: {number: No, code: "Cov{n}", sum_insured: "Lim{n}"}}`, asWideRows},
	{"typed", "txt", `
    format: {header: false, delimiter: ";", decimal: ",", dates: dd.mm.yyyy}
    tables:
      policy: {files: "in_*", when: {1: P}, from: {number: 2, status: 3, starts_on: 4, premium: 5}}
      party: {files: "in_*", when: {1: N}, from: {number: 2, role: {value: holder}, surname: 3}}
      cover: {files: "in_*", when: {1: C}, replace_by: [number], from: {number: 2, code: 3, sum_insured: 4}}`, asTypedRows},
	{"fixed", "dat", `
    format:
      encoding: cp500
      record_length: 40
      dates: yyyyddd
      trailer_record: {starts: T, count: {at: 2-5, binary: true}}
      fields: {type: 1-1, number: 2-9, status: 10-15, starts_on: 16-22, premium: {at: 23-28, decimals: 2, packed: true},
        surname: 10-40, code: 10-14, sum_insured: {at: 15-22, decimals: 2, binary: true}}
    tables:
      policy: {files: "in_*", when: {type: P}}
      party: {files: "in_*", when: {type: N}, from: {role: {value: holder}}}
      cover: {files: "in_*", when: {type: C}, replace_by: [number]}`, asRecordTypes},
	{"varying", "dat", `
    format:
      encoding: cp273
      record_prefix: rdw
      fields: {number: 1-8, status: 9-14, starts_on: 15-22, premium: {at: 23-28, decimals: 2, packed: true}, surname: 29-48, covers: {at: 49-50, binary: true},
        code1: 51-55, limit1: {at: 56-60, decimals: 2, packed: true, unsigned: true},
        code2: 61-65, limit2: {at: 66-70, decimals: 2, packed: true, unsigned: true},
        code3: 71-75, limit3: {at: 76-80, decimals: 2, packed: true, unsigned: true},
        code4: 81-85, limit4: {at: 86-90, decimals: 2, packed: true, unsigned: true}}
    tables:
      policy: {files: "in_*"}
      party: {files: "in_*", from: {role: {value: holder}}}
      cover: {files: "in_*", repeat: 4, repeat_count: covers, replace_by: [number], from: {code: "code{n}", sum_insured: "limit{n}"}}`, asVaryingRecords},
	{"json", "json", `
    tables:
      policy: {files: "in_*", each: book.policies, from: {number: ref, starts_on: term.from, premium: term.premium}}
      party: {files: "in_*", each: book.policies.holder, from: {number: ../ref, role: {value: holder}, surname: last}}
      cover: {files: "in_*", each: book.policies.covers, replace_by: [number], from: {number: ../ref, sum_insured: limit}}`, asJSON},
	{"ndjson", "ndjson", `
    tables:
      policy: {files: "in_*", each: ., from: {number: ref, starts_on: term.from, premium: term.premium}}
      party: {files: "in_*", each: ., from: {number: ref, role: {value: holder}, surname: holder.last}}
      cover: {files: "in_*", each: covers, replace_by: [number], from: {number: ../ref, sum_insured: limit}}`, asJSONLines},
	{"xml", "xml", `
    tables:
      policy: {files: "in_*", each: Book.Policy, from: {number: "@id", starts_on: Term.Start, premium: Term.Premium}}
      party: {files: "in_*", each: Book.Policy, from: {number: "@id", role: {value: holder}, surname: Insured.Surname}}
      cover: {files: "in_*", each: Book.Policy.Covers.Cover, replace_by: [number], from: {number: "../../@id", code: "@code", sum_insured: .}}`, asXML},
}

func asWorkbook(book []policy, _ int) string {
	sheets := map[string][][]any{
		"Policies": {{"number", "status", "starts_on", "premium"}}, "People": {{"number", "surname"}}, "Covers": {{"number", "code", "sum_insured"}},
	}
	for _, p := range book {
		sheets["Policies"] = append(sheets["Policies"], []any{p.number, p.status, p.starts, float64(p.premium) / 100})
		sheets["People"] = append(sheets["People"], []any{p.number, p.surname})
		for _, c := range p.covers {
			sheets["Covers"] = append(sheets["Covers"], []any{p.number, c.code, float64(c.limit) / 100})
		}
	}
	file := excelize.NewFile()
	for _, name := range []string{"Covers", "People", "Policies"} {
		_, _ = file.NewSheet(name)
		for i, row := range sheets[name] {
			_ = file.SetSheetRow(name, fmt.Sprint("A", i+1), &row)
		}
	}
	content, _ := file.WriteToBuffer()
	return content.String()
}

func delimited(comma rune, rows [][]string) string {
	var text strings.Builder
	out := csv.NewWriter(&text)
	out.Comma = comma
	_ = out.WriteAll(rows)
	return text.String()
}

// asWideRows has last year's layout on odd nights.
func asWideRows(book []policy, night int) string {
	rows := [][]string{strings.Fields("No St From " + []string{"Cents", "Gross"}[night%2] + " Insured Cov1 Lim1 Cov2 Lim2 Cov3 Lim3 Cov4 Lim4")}
	for _, p := range book {
		premium := []string{fmt.Sprint(int64(p.premium)), p.premium.String()}[night%2]
		row := []string{p.number, strings.ToUpper(p.status[:1]), p.starts.Format("02-Jan-06"), premium, p.surname + " / Ana"}
		for _, c := range p.covers {
			row = append(row, c.code, c.limit.String())
		}
		rows = append(rows, append(row, make([]string, len(rows[0])-len(row))...))
	}
	return delimited(',', rows)
}

func asTypedRows(book []policy, _ int) string {
	german := func(amount cents) string { return strings.Replace(amount.String(), ".", ",", 1) }
	var rows [][]string
	for _, p := range book {
		rows = append(rows, []string{"P", p.number, p.status, p.starts.Format("02.01.2006"), german(p.premium)}, []string{"N", p.number, p.surname})
		for _, c := range p.covers {
			rows = append(rows, []string{"C", p.number, c.code, german(c.limit)})
		}
	}
	return delimited(';', rows)
}

func inCodePage(name, format string, args ...any) []byte {
	charset, _ := model.Format{Encoding: name}.Charset()
	codes := map[string]byte{}
	for code := range 256 {
		character, _ := charset.NewDecoder().Bytes([]byte{byte(code)})
		codes[string(character)] = byte(code)
	}
	var text []byte
	for _, character := range fmt.Sprintf(format, args...) {
		text = append(text, codes[string(character)])
	}
	return text
}

func packed(amount cents) []byte {
	field, _ := hex.DecodeString(fmt.Sprintf("%011d%s", max(amount, -amount), map[bool]string{true: "d", false: "c"}[amount < 0]))
	return field
}

func asRecordTypes(book []policy, _ int) string {
	var file []byte
	add := func(parts ...[]byte) {
		record := bytes.Join(parts, nil)
		file = append(append(file, record...), bytes.Repeat([]byte{0x40}, 40-len(record))...)
	}
	for _, p := range book {
		add(inCodePage("cp500", "P%-8s%-6s%s", p.number, p.status, p.starts.Format("2006002")), packed(p.premium))
		for _, c := range p.covers {
			add(inCodePage("cp500", "C%-8s%-5s", p.number, c.code), binary.BigEndian.AppendUint64(nil, uint64(c.limit)))
		}
		add(inCodePage("cp500", "N%-8s%s", p.number, p.surname))
	}
	add(inCodePage("cp500", "T"), binary.BigEndian.AppendUint32(nil, uint32(len(file)/40)))
	return string(file)
}

func asVaryingRecords(book []policy, _ int) string {
	var file []byte
	for _, p := range book {
		record := append(inCodePage("cp273", "%-8s%-6s%s", p.number, p.status, p.starts.Format("20060102")), packed(p.premium)...)
		record = binary.BigEndian.AppendUint16(append(record, inCodePage("cp273", "%-20s", p.surname)...), uint16(len(p.covers)))
		for _, c := range p.covers {
			limit, _ := hex.DecodeString(fmt.Sprintf("%010d", int64(c.limit)))
			record = append(append(record, inCodePage("cp273", "%-5s", c.code)...), limit...)
		}
		file = append(binary.BigEndian.AppendUint32(file, uint32(len(record)+4)<<16), record...)
	}
	return string(file)
}

// asJSONLines has each policy's covers before its number, since the keys of a map are sorted.
func asJSONLines(book []policy, _ int) (lines string) {
	for _, p := range book {
		covers := []any{}
		for _, c := range p.covers {
			covers = append(covers, map[string]any{"code": c.code, "limit": json.Number(c.limit.String())})
		}
		line, _ := json.Marshal(map[string]any{
			"ref": p.number, "status": p.status, "holder": map[string]any{"last": p.surname}, "covers": covers,
			"term": map[string]any{"from": p.starts.Format("2006-01-02"), "premium": json.Number(p.premium.String())},
		})
		lines += string(line) + "\n"
	}
	return lines
}

func asJSON(book []policy, night int) string {
	return `{"book": {"policies": [` + strings.ReplaceAll(strings.TrimSpace(asJSONLines(book, night)), "\n", ",") + `]}}`
}

func asXML(book []policy, _ int) string {
	var text bytes.Buffer
	text.WriteString(`<?xml version="1.0"?><b:Book xmlns:b="urn:example">`)
	for _, p := range book {
		fmt.Fprintf(&text, "\n<b:Policy id=%q><Covers>", p.number)
		for _, c := range p.covers {
			fmt.Fprintf(&text, "<Cover code=%q>%s</Cover>", c.code, c.limit)
		}
		fmt.Fprintf(&text, "</Covers><Status>%s</Status><Term><Start>%s</Start><Premium>%s</Premium></Term><Insured><Surname>",
			p.status, p.starts.Format("2006-01-02"), p.premium)
		_ = xml.EscapeText(&text, []byte(p.surname))
		text.WriteString("</Surname></Insured></b:Policy>")
	}
	return text.String() + "</b:Book>"
}

package propose

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
)

func withCopybook(in Input, text string) Input {
	in.Copybook, in.CopybookName = text, "book.cpy"
	return in
}

func TestACopybookAloneGivesALayout(t *testing.T) {
	proposes(t, withCopybook(Input{}, `01 POLICY-REC. 05 POL-POLICY-NO PIC 9(8). 05 POL-START-DATE PIC 9(8).
		05 POL-PARTS REDEFINES POL-START-DATE. 10 POL-YEAR PIC 9(4). 05 POL-RATE COMP-2. 05 POL-COUNT PIC S9(4) COMP.
		05 POL-DRIVERS OCCURS 1 TO 2 DEPENDING ON POL-COUNT. 10 POL-SURNAME PIC X(5). 10 POL-POINTS PIC 9 OCCURS 2. 05 POL-LATE PIC X.`),
		"record_prefix: rdw", "key: [policy_no]", "policy_no: 1-8", "start_date: date", "!year", "count: {at: 25-26, binary: true}",
		"POL-RATE is not read", "POL-LATE is not read, since its place varies", "repeat: 2 repeat_count: count replace_by: [policy_no]",
		"points_2_2: {at: 40-40, decimals: 0}", "surname: {type: text, from: 'surname_{n}', pii: true}", "no file was given")
	proposes(t, withCopybook(Input{}, "01 CLAIM. 05 FILLER PIC X VALUE 'C'. 05 A PIC X. 01 FEE. 05 FILLER PIC X VALUE 'F'. 05 B PIC X."),
		"when: {filler: [C]}", "when: {filler: [F]}")
	proposes(t, withCopybook(Input{}, "01 CLAIM. 05 A PIC X. 01 FEE. 05 B PIC XX."), "no field that says which")
}

func TestAFileShowsItsEncodingAndItsBlocks(t *testing.T) {
	var block string
	for i := range 3 {
		text, _ := charmap.CodePage037.NewEncoder().String(fmt.Sprint("CLM", i))
		block += "\x00\x0A\x00\x00" + text + "\x12\x3D"
	}
	const copybook = "01 CLAIM. 05 CLAIM-NO PIC X(4). 05 PAID PIC S9V99 COMP-3."
	proposes(t, withCopybook(written(t, "x.dat", "\x00\x22\x00\x00"+block), copybook), "encoding: ebcdic record_prefix: bdw", "key: [claim_no]")
	proposes(t, withCopybook(written(t, "x.dat", block, "fee.csv", "id\n1\n"), copybook), "record_prefix: rdw", "fee: key: [id]")
	_, err := Model(t.Context(), withCopybook(written(t, "fee.csv", "id\n1\n"), copybook))
	has(t, fmt.Sprint(err), "book.cpy fits none of the files")
	_, err = Model(t.Context(), withCopybook(Input{}, "01 A. 05 B OCCURS 999. 10 C PIC X OCCURS 999."))
	has(t, fmt.Sprint(err), "book.cpy: a record has over 10000 fields")
}

func FuzzProposals(f *testing.F) {
	f.Add("id,a\n1,x\n", "")
	f.Add("AB  12\nCD  34\nEF  56\n", "")
	f.Add(`<a><b id="1"><c>2</c><c/></b></a>`, "")
	f.Add(`{"a": [{"id": 1, "b": [{"c": 2}]}]}`, "")
	f.Add("A1\nB2\n", "01 A. 05 REC-TYPE PIC X. 05 N PIC 9 OCCURS 1. 01 B. 05 T PIC X. 05 M PIC 9.")
	f.Fuzz(func(t *testing.T, content, copybook string) {
		in := written(t, "in.txt", content)
		if copybook != "" {
			in = withCopybook(in, copybook)
		}
		if yaml, err := Model(t.Context(), in); err == nil && !strings.Contains(yaml, "tables:") {
			t.Errorf("no error, and no model: %q", yaml)
		}
	})
}

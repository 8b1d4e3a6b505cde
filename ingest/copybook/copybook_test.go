package copybook

import (
	"fmt"
	"strings"
	"testing"
)

// describe gives each named field as NAME:first-last, with its digits and scale if it is a number.
func describe(text string, compiler Compiler) string {
	records, err := Parse(text)
	var fields []string
	var add func(*Item)
	add = func(i *Item) {
		field := fmt.Sprintf("%s:%d-%d", i.Name, i.Offset+1, i.Offset+i.Size)
		for _, extra := range [][2]string{
			{fmt.Sprintf("=%d.%d", i.Digits, i.Scale), "=0.0"}, {fmt.Sprint("*", i.Occurs, i.DependsOn), "*0"},
			{fmt.Sprint(i.Conditions), "[]"}, {"'" + i.Value, "'"}, {"!" + i.Unreadable[:min(len(i.Unreadable), 3)], "!"},
		} {
			field += strings.TrimSuffix(extra[0], extra[1])
		}
		if i.Name != "" && (i.Children == nil || i.Occurs > 0) {
			fields = append(fields, field)
		}
		for _, child := range i.Children {
			add(child)
		}
	}
	for _, record := range records {
		if err == nil {
			err = record.Place(compiler)
			add(record)
		}
	}
	if err != nil {
		return err.Error()
	}
	return strings.Join(fields, " ")
}

var cases = []struct{ text, want string }{
	{"01 R. 05 A PIC X(3). 05 FILLER PIC XX. 05 B PIC S9(5)V99 COMP-3. 05 C pic 9(4) usage is binary.", "A:1-3 B:6-9=7.2 C:10-11=4.0"},
	{"05 A PIC 9(9) COMP. 05 B PIC S9(10) COMP-5. 05 C PIC 99 COMP. 05 D PIC 9(7) COMP-X. 05 E PIC 9(4) COMP-6.",
		"A:1-4=9.0 B:5-12=10.0 C:13-14=2.0 D:15-17=7.0 E:18-19=4.0"},
	{"01 R. 05 G COMP-3. 10 A PIC 9(4). 10 B PIC 9(5). 05 C PIC S99 SIGN LEADING SEPARATE. 05 D PIC $ZZ,ZZ9.99CR.", "A:1-3=4.0 B:4-6=5.0 C:7-9=2.0 D:10-21"},
	{"01 R. 05 A PIC X(4). 05 B REDEFINES A. 10 C PIC X(6). 05 D REDEFINES B PIC 99. 05 E PIC X.", "A:1-4 C:1-6 D:1-2=2.0 E:7-7"},
	{"01 R. 05 N PIC 9. 05 L OCCURS 0 TO 3 TIMES DEPENDING ON N OF R ASCENDING KEY IS A INDEXED BY I. 10 A PIC XX. 10 B PIC X OCCURS 2. 05 Z PIC X.",
		"N:1-1=1.0 L:2-5*3N A:2-3 B:4-4*2 Z:14-14"},
	{"01 R. 05 T PIC X VALUE 'P'. 88 P-REC VALUES ARE 'P', \"Q\". 88 NONE VALUE SPACES. 01 S. 05 U PIC 9 VALUE ZERO. 66 V RENAMES U.",
		"T:1-1[{P-REC [P Q]} {NONE []}]'P U:1-1=1.0"},
	{"01 R. 05 A COMP-2. 05 B PIC N(2). 05 C PIC 99PPP. 05 D PIC S9 SIGN LEADING. 05 E PIC S9(4) COMP SYNC.",
		"A:1-8!it  B:9-12!it  C:13-14=2.0!its D:15-15=1.0!its E:17-18=4.0"},
	{"000100 01  R." + strings.Repeat(" ", 59) + "POLREC01\n000200*    05 OLD PIC X.\nCR1234     05 A PIC X(20) VALUE 'A. B\n      -    'C'.\n" +
		"           05 B   *> a remark\n              PIC 9.\n       EJECT\n", "A:1-20'A. BC B:21-21=1.0"},
	{"01 R.\n 05 A PIC X\n 05 B PIC X.", `line 2: "05" is not a clause`},
	{"01 R. 05 A PIC X", "line 1: the entry has no period"},
	{"01 R.\nCOPY OTHER.", "line 2: it copies another"},
	{"01 R. 05 A REDEFINES B PIC X.", "line 1: it redefines B"},
	{"01 R. 05 A PIC X COMP-3.", "line 1: the picture of A does not suit"},
	{"01 R. 05 A OCCURS 2. 10 B PIC 9(4) COMP SYNC.", "line 1: compilers differ"},
	{"01 R. 05 A OCCURS 999999. 10 B OCCURS 999999. 15 C PIC X(999999) OCCURS 999999.", "line 1: C ends past"},
	{strings.Repeat(" ", MaxBytes+1), "it is larger than"},
	{"      * nothing\n", "it describes no record"},
}

func TestItemsGetTheirPlaces(t *testing.T) {
	for _, c := range cases {
		if got := describe(c.text, IBM); got != c.want && (!strings.HasPrefix(got, c.want) || c.want[0] < 'a') {
			t.Errorf("%.200s\n got %s\nwant %s", c.text, got, c.want)
		}
	}
	if got := describe("01 R. 05 A PIC 99 COMP. 05 B PIC X.", GnuCOBOL); got != "A:1-1=2.0 B:2-2" {
		t.Errorf("with GnuCOBOL's sizes: %s", got)
	}
}

func FuzzCopybooks(f *testing.F) {
	for _, c := range cases {
		f.Add(c.text[:min(len(c.text), 1000)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		records, err := Parse(text)
		var check func(item, record *Item)
		check = func(item, record *Item) {
			if item.Size < 1 || item.Offset < 0 || item.End() > record.End() {
				t.Fatalf("%+v does not lie within its record of %d bytes", item, record.End())
			}
			for _, child := range item.Children {
				check(child, record)
			}
		}
		for _, record := range records {
			if err == nil && record.Place(IBM) == nil {
				check(record, record)
			}
		}
	})
}

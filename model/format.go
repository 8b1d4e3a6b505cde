package model

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
)

// Format says how a table's files are written. Every setting is optional.
type Format struct {
	Delimiter string `json:"delimiter,omitempty"`
	Encoding  string `json:"encoding,omitempty"`
	Dates     string `json:"dates,omitempty"`
	Timezone  string `json:"timezone,omitempty"`
	Decimal   string `json:"decimal,omitempty"`
	NoHeader  bool   `json:"no_header,omitempty"`
	NoQuotes  bool   `json:"no_quotes,omitempty"`
	Sheet     string `json:"sheet,omitempty"`
	// Fields makes the files fixed width. With RecordLength they have no line ends, and places count bytes.
	Fields       []FixedField `json:"fields,omitempty"`
	RecordLength int          `json:"record_length,omitempty"`
	// HeaderRecord and TrailerRecord are a file's first and last, and hold no data.
	HeaderRecord  *Control `json:"header_record,omitempty"`
	TrailerRecord *Control `json:"trailer_record,omitempty"`
	// Preprocess names a command that the nodes allow.
	Preprocess string `json:"preprocess,omitempty"`
}

// FixedField is a place in a record, counted from 1: characters From to To, or in a delimited record the field From.
type FixedField struct {
	Name string `json:"name,omitempty"`
	From int    `json:"from"`
	To   int    `json:"to"`
	// Decimals makes it a signed number with that many implied places. Packed is COBOL's COMP-3.
	Decimals *int `json:"decimals,omitempty"`
	Packed   bool `json:"packed,omitempty"`
}

// Control is a record that says what its file holds.
type Control struct {
	Starts string      `json:"starts"`
	Count  *FixedField `json:"count,omitempty"`
	// CountsAll says that the count includes header and trailer records, and the line of names.
	CountsAll bool `json:"counts_all,omitempty"`
	// Totals are named after the columns that they add up.
	Totals []FixedField `json:"totals,omitempty"`
}

// Controls lists the control records that the files have.
func (f Format) Controls() []*Control {
	return slices.DeleteFunc([]*Control{f.HeaderRecord, f.TrailerRecord}, func(c *Control) bool { return c == nil })
}

// Fields lists the fields that the record states.
func (c *Control) Fields() []FixedField {
	if c.Count == nil {
		return c.Totals
	}
	return append([]FixedField{*c.Count}, c.Totals...)
}

var ebcdic = map[string]encoding.Encoding{
	"ebcdic": charmap.CodePage037, "cp037": charmap.CodePage037, "ibm037": charmap.CodePage037,
	"cp1047": charmap.CodePage1047, "ibm1047": charmap.CodePage1047, "cp1140": charmap.CodePage1140, "ibm1140": charmap.CodePage1140,
}

// IsEBCDIC reports whether the encoding is a mainframe's.
func (f Format) IsEBCDIC() bool { return ebcdic[strings.ReplaceAll(Fold(f.Encoding), "-", "")] != nil }

// A command's name is a file's in the nodes' folder of them, and never a path.
var CommandName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)

func (f Format) checkLayout() (err error) {
	fail := func(format string, args ...any) { err = errors.Join(err, fmt.Errorf(format, args...)) }
	fixed, places := len(f.Fields) > 0, slices.Clone(f.Fields)
	for _, control := range f.Controls() {
		places = append(places, control.Fields()...)
		if control.Starts == "" {
			fail("a header or trailer record needs `starts`, the text that it begins with")
		}
	}
	for _, field := range places {
		switch name := cmp.Or(field.Name, "count"); {
		case !fixed && field.From != field.To:
			fail("%s: in a delimited record, give the field's number, not a range", name)
		case field.Packed && f.RecordLength == 0:
			fail("%s: a packed number may hold the bytes of a line end, so give `record_length`", name)
		case f.RecordLength > 0 && field.To > f.RecordLength:
			fail("%s ends at %d, past the record_length", name, field.To)
		}
	}
	if f.RecordLength != 0 && !fixed {
		fail("record_length needs `fields`")
	}
	if fixed && (f.Delimiter != "" || f.Sheet != "") {
		fail("`fields` makes the files fixed width, so remove `delimiter` and `sheet`")
	}
	if f.Preprocess != "" && !CommandName.MatchString(f.Preprocess) {
		fail("preprocess: give the name of a command in the nodes' --preprocess-dir, with no path or arguments")
	}
	return err
}

// DateOrder says which part of a date such as 03/04/2024 is the day.
type DateOrder int

// The date orders. A date that starts with its year needs none.
const (
	OrderUnknown DateOrder = iota
	DayFirst
	MonthFirst
)

var datesSetting = regexp.MustCompile(`^(?:(dd?[-/. ]?mm?)[-/. ]?yyyy|(mm?[-/. ]?dd?)[-/. ]?yyyy|yyyy[-/. ]?mm?[-/. ]?dd?)$`)

// DateOrder reads the dates setting.
func (f Format) DateOrder() (DateOrder, error) {
	match := datesSetting.FindStringSubmatch(strings.ToLower(f.Dates))
	switch {
	case f.Dates != "" && match == nil:
		return OrderUnknown, fmt.Errorf("dates: %q is not a known spelling; use dd/mm/yyyy, mm/dd/yyyy or yyyy-mm-dd", f.Dates)
	case match != nil && match[1] != "":
		return DayFirst, nil
	case match != nil && match[2] != "":
		return MonthFirst, nil
	}
	return OrderUnknown, nil
}

// Location reads the timezone setting. It is nil when none is set.
func (f Format) Location() (*time.Location, error) {
	if f.Timezone == "" {
		return nil, nil
	}
	location, err := time.LoadLocation(f.Timezone)
	if err != nil || location == time.Local {
		return nil, fmt.Errorf("timezone: %q is not a known zone; use a name such as Europe/London or UTC", f.Timezone)
	}
	return location, nil
}

// Charset reads the encoding setting. UTF-8 passes through untouched, so that
// a reader sees invalid bytes and not replacement characters.
func (f Format) Charset() (encoding.Encoding, error) {
	if f.Encoding == "" {
		return encoding.Nop, nil
	}
	if f.IsEBCDIC() {
		return ebcdic[strings.ReplaceAll(Fold(f.Encoding), "-", "")], nil
	}
	charset, err := htmlindex.Get(f.Encoding)
	if err != nil {
		return nil, fmt.Errorf("encoding: %q is not known; use a name such as utf-8, windows-1252, utf-16le or ebcdic", f.Encoding)
	}
	if name, _ := htmlindex.Name(charset); name == "utf-8" {
		return encoding.Nop, nil
	}
	return charset, nil
}

func (f Format) Check() error {
	if f.Delimiter != "" && (len(f.Delimiter) != 1 || f.Delimiter[0] >= utf8.RuneSelf || strings.ContainsAny(f.Delimiter, "\"\r\n")) {
		return fmt.Errorf(`delimiter: %q must be one ASCII character other than a quote or a line end, such as "|" or "\t"`, f.Delimiter)
	}
	if f.Decimal != "" && f.Decimal != "." && f.Decimal != "," {
		return fmt.Errorf(`decimal: %q must be "." or ","`, f.Decimal)
	}
	_, dates := f.DateOrder()
	_, zone := f.Location()
	_, charset := f.Charset()
	return errors.Join(dates, zone, charset, f.checkLayout())
}

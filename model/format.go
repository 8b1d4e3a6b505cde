package model

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata"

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
	// Fields makes the files fixed width. With RecordLength they have no line ends, and positions count bytes instead of characters.
	Fields       []FixedField `json:"fields,omitempty"`
	RecordLength int          `json:"record_length,omitempty"`
	// HeaderRecord and TrailerRecord describe a file's first and last records, which hold counts and totals instead of data.
	HeaderRecord  *Control `json:"header_record,omitempty"`
	TrailerRecord *Control `json:"trailer_record,omitempty"`
	// Preprocess names a command that the nodes allow.
	Preprocess string `json:"preprocess,omitempty"`
}

// FixedField locates a value in a record, counting from 1: characters From to To, or in a delimited record field number From.
type FixedField struct {
	Name string `json:"name,omitempty"`
	From int    `json:"from"`
	To   int    `json:"to"`
	// Decimals makes it a signed number with that many implied places. Packed is COBOL's COMP-3.
	Decimals *int `json:"decimals,omitempty"`
	Packed   bool `json:"packed,omitempty"`
}

// Control is a header or trailer record. It begins with Starts, and states a count or totals against which its file is checked.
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

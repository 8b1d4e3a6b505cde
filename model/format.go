package model

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // a host without zone files must read the same instants
	"unicode/utf8"

	"golang.org/x/text/encoding"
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
	charset, err := htmlindex.Get(f.Encoding)
	if err != nil {
		return nil, fmt.Errorf("encoding: %q is not known; use a name such as utf-8, windows-1252 or utf-16le", f.Encoding)
	}
	if name, _ := htmlindex.Name(charset); name == "utf-8" {
		return encoding.Nop, nil
	}
	return charset, nil
}

func (f Format) check() error {
	if f.Delimiter != "" && (len(f.Delimiter) != 1 || f.Delimiter[0] >= utf8.RuneSelf || strings.ContainsAny(f.Delimiter, "\"\r\n")) {
		return fmt.Errorf(`delimiter: %q must be one ASCII character other than a quote or a line end, such as "|" or "\t"`, f.Delimiter)
	}
	if f.Decimal != "" && f.Decimal != "." && f.Decimal != "," {
		return fmt.Errorf(`decimal: %q must be "." or ","`, f.Decimal)
	}
	_, dates := f.DateOrder()
	_, zone := f.Location()
	_, charset := f.Charset()
	return errors.Join(dates, zone, charset)
}

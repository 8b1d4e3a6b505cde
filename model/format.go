package model

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata"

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

	// RecordPrefix says that each fixed-width record starts with its own length, and how.
	RecordPrefix string `json:"record_prefix,omitempty" since:"2"`
	// YearsFrom is the first of the hundred years that a two-digit year may mean.
	YearsFrom int `json:"years_from,omitempty" since:"2"`
	// Nulls are texts that stand for null in every column.
	Nulls []string `json:"nulls,omitempty" since:"2"`
	// Backslashes says that a backslash escapes the next character.
	Backslashes bool `json:"backslashes,omitempty" since:"2"`
	// Round is HalfUp or HalfEven. Without it, a value with too many places is a bad one.
	Round string `json:"round,omitempty" since:"2"`
	// FooterRows is how many rows at the end are not data.
	FooterRows int `json:"footer_rows,omitempty" since:"2"`

	// Each of these settles something that a file may leave in doubt. Without it, such a file is refused.
	Quotes bool  `json:"quotes,omitempty" since:"2,optional"`
	Trim   *bool `json:"trim,omitempty" since:"2"`
	// TotalRows and Notes are SkipRows or KeepRows.
	TotalRows string `json:"total_rows,omitempty" since:"2"`
	Notes     string `json:"notes,omitempty" since:"2"`
	// Widths is InBytes or InCharacters, and Merged is RepeatMerged or MergedOnce.
	Widths string `json:"widths,omitempty" since:"2"`
	Merged string `json:"merged,omitempty" since:"2"`
}

// The values of a format's settings.
const (
	// RDW is z/OS's record descriptor word, which counts itself, and BlockedRDW has one for each block too.
	// DataLength counts only the data, as GnuCOBOL's does.
	RDW, BlockedRDW, DataLength = "rdw", "bdw", "length"

	HalfUp, HalfEven         = "half-up", "half-even"
	SkipRows, KeepRows       = "skip", "keep"
	InBytes, InCharacters    = "bytes", "characters"
	RepeatMerged, MergedOnce = "repeat", "once"
)

// HasBinaryRecords reports whether its records have no line ends, so that they may hold any byte.
func (f Format) HasBinaryRecords() bool { return f.RecordLength > 0 || f.RecordPrefix != "" }

// HasSeveralSheets reports whether Sheet is a pattern. No sheet's own name can have these characters.
func (f Format) HasSeveralSheets() bool { return strings.ContainsAny(f.Sheet, "*?") }

// SplitsLike reports whether two formats cut a file into the same records.
func (f Format) SplitsLike(o Format) bool {
	return SameName(f.Encoding, o.Encoding) && f.Delimiter == o.Delimiter && f.NoQuotes == o.NoQuotes && f.Backslashes == o.Backslashes &&
		(f.NoHeader == o.NoHeader || f.Sheet != o.Sheet) && f.RecordLength == o.RecordLength && f.RecordPrefix == o.RecordPrefix &&
		f.Preprocess == o.Preprocess && (f.Fields == nil) == (o.Fields == nil)
}

// FixedField locates a value in a record, counting from 1: characters From to To, or in a delimited record field number From.
type FixedField struct {
	Name string `json:"name,omitempty"`
	From int    `json:"from"`
	To   int    `json:"to"`
	// Decimals makes it a signed number with that many implied places. Packed is COBOL's COMP-3.
	Decimals *int `json:"decimals,omitempty"`
	Packed   bool `json:"packed,omitempty"`
	// Binary is COMP, with its highest byte first unless LittleEndian. Unsigned is for one that uses its top bit, or a packed number without a sign.
	Binary       bool `json:"binary,omitempty" since:"2"`
	LittleEndian bool `json:"little_endian,omitempty" since:"2"`
	Unsigned     bool `json:"unsigned,omitempty" since:"2"`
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

// IsEBCDIC reports whether the encoding is a mainframe's.
func (f Format) IsEBCDIC() bool { return ebcdic[strings.ReplaceAll(Fold(f.Encoding), "-", "")] != nil }

// DateOrder says which part of a date such as 03/04/2024 is the day.
type DateOrder int

// The date orders. A date that starts with its year needs none.
const (
	OrderUnknown DateOrder = iota
	DayFirst
	MonthFirst
	YearFirst // which matters only for a year of two digits
	DayOfYear // as in 2024031
)

const dateGap = `[-/. ]?`

var dateSpellings = map[DateOrder]*regexp.Regexp{
	DayFirst:     regexp.MustCompile(`^dd?` + dateGap + `(mm?|mon|mmm)` + dateGap + `(yy){1,2}$`),
	MonthFirst:   regexp.MustCompile(`^(mm?|mon|mmm)` + dateGap + `dd?` + dateGap + `(yy){1,2}$`),
	OrderUnknown: regexp.MustCompile(`^(yyyy` + dateGap + `mm?` + dateGap + `dd?)?$`),
	YearFirst:    regexp.MustCompile(`^yy` + dateGap + `mm?` + dateGap + `dd?$`),
	DayOfYear:    regexp.MustCompile(`^(yy){1,2}` + dateGap + `ddd$`),
}

// DateOrder reads the dates setting.
func (f Format) DateOrder() (DateOrder, error) {
	for order, spelling := range dateSpellings {
		if spelling.MatchString(strings.ToLower(f.Dates)) {
			return order, nil
		}
	}
	return OrderUnknown, fmt.Errorf("dates: %q is not a known spelling; use one such as dd/mm/yyyy, mm/dd/yyyy, dd-mon-yy, yymmdd or yyyyddd", f.Dates)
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

package check

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"dossier/model"
)

// A command is named by a file in the nodes' folder of allowed commands, and never by a path.
var commandName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)

// Format checks the settings of a file format, which need no table to be judged.
func Format(f model.Format) error {
	if f.Delimiter != "" && (len(f.Delimiter) != 1 || f.Delimiter[0] >= utf8.RuneSelf || strings.ContainsAny(f.Delimiter, "\"\r\n")) {
		return fmt.Errorf(`delimiter: %q must be one ASCII character other than a quote or a line end, such as "|" or "\t"`, f.Delimiter)
	}
	if f.Decimal != "" && f.Decimal != "." && f.Decimal != "," {
		return fmt.Errorf(`decimal: %q must be "." or ","`, f.Decimal)
	}
	_, dates := f.DateOrder()
	_, zone := f.Location()
	_, charset := f.Charset()
	return errors.Join(dates, zone, charset, layout(f))
}

func layout(f model.Format) (err error) {
	fail := func(format string, args ...any) { err = errors.Join(err, fmt.Errorf(format, args...)) }
	fixed, fields := len(f.Fields) > 0, slices.Clone(f.Fields)
	for _, control := range f.Controls() {
		fields = append(fields, control.Fields()...)
		if control.Starts == "" {
			fail("a header or trailer record needs `starts`, the text that it begins with")
		}
	}
	for _, field := range fields {
		switch name := cmp.Or(field.Name, "count"); {
		case !fixed && field.From != field.To:
			fail("%s: in a delimited record, give the field's number, not a range", name)
		case (field.Packed || field.Binary) && !f.HasBinaryRecords():
			fail("%s: a packed or binary number may hold the bytes of a line end, so give `record_length` or `record_prefix`", name)
		case field.Binary && (field.Packed || field.To-field.From >= 8):
			fail("%s: a binary number has at most 8 bytes, and is not packed", name)
		case (field.LittleEndian && !field.Binary) || (field.Unsigned && !field.Binary && !field.Packed):
			fail("%s: little_endian is for a binary number, and unsigned for a binary or packed one", name)
		case f.RecordLength > 0 && field.To > f.RecordLength:
			fail("%s ends at %d, past the record_length", name, field.To)
		}
	}
	if (f.HasBinaryRecords() || f.Widths != "") && !fixed {
		fail("record_length, record_prefix and widths need `fields`")
	}
	if f.RecordLength > 0 && f.RecordPrefix != "" {
		fail("with record_prefix each record gives its own length, so remove record_length")
	}
	if dates := strings.ToLower(f.Dates); strings.Count(dates, "y") == 2 && f.YearsFrom == 0 {
		fail("dates: a year of two digits needs `years_from`, the earliest year that it may mean, such as 1950")
	}
	if fixed && (f.Delimiter != "" || f.Sheet != "") {
		fail("`fields` makes the files fixed width, so remove `delimiter` and `sheet`")
	}
	if f.Preprocess != "" && !commandName.MatchString(f.Preprocess) {
		fail("preprocess: give the name of a command in the nodes' --preprocess-dir, with no path or arguments")
	}
	return err
}

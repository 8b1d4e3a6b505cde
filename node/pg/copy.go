package pg

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	tree "github.com/pganalyze/pg_query_go/v6"

	"dossier/model"
	"dossier/query/sql/postgres"
	"dossier/query/sql/postgres/datum"
)

// copiedQuery gives the SELECT whose rows a COPY sends.
func copiedQuery(s *tree.CopyStmt) (*tree.Node, error) {
	switch {
	case s.IsFrom:
		return nil, errReadOnly
	case s.Filename != "" || s.IsProgram:
		return nil, datum.Errorf("42501", `COPY writes only to the client; use TO STDOUT, or \copy in psql`)
	case s.Query != nil:
		return s.Query, nil
	}
	quoted := func(names []string, separator string) string {
		names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
		for i, name := range names {
			names[i] = model.QuoteName(name)
		}
		return strings.Join(names, separator)
	}
	table := quoted([]string{s.Relation.Catalogname, s.Relation.Schemaname, s.Relation.Relname}, ".")
	return madeUp("SELECT %s FROM %s", cmp.Or(quoted(postgres.Names(s.Attlist), ", "), "*"), table)
}

// copyFormat is how a COPY writes its rows.
type copyFormat struct {
	name, delimiter, null, quote, escape string
	hasHeader, quotesAll                 bool
	// quoted has the names of the columns that always get quotes.
	quoted []string
}

func readCopyFormat(options []*tree.Node) (f copyFormat, err error) {
	given := map[string]string{}
	for _, n := range options {
		option := n.GetDefElem()
		if _, isRepeated := given[option.Defname]; isRepeated {
			return f, datum.Errorf(datum.SyntaxError, "COPY has the option %.32s twice; give it once", option.Defname)
		}
		switch arg := option.Arg; {
		case arg == nil:
			given[option.Defname] = "true"
		case arg.GetBoolean() != nil:
			given[option.Defname] = strconv.FormatBool(arg.GetBoolean().Boolval)
		case arg.GetInteger() != nil:
			given[option.Defname] = strconv.Itoa(int(arg.GetInteger().Ival))
		default:
			given[option.Defname] = arg.GetString_().GetSval()
		}
		if option.Defname == "force_quote" {
			f.quotesAll, f.quoted = option.Arg.GetAStar() != nil, postgres.Names(option.Arg.GetList().GetItems())
		}
	}
	take := func(name, otherwise string) string {
		defer delete(given, name)
		if text, isGiven := given[name]; isGiven {
			return text
		}
		return otherwise
	}
	header := "false"
	f.name = take("format", "text")
	switch f.name {
	case "text":
		f.delimiter, f.null, header = take("delimiter", "\t"), take("null", `\N`), take("header", header)
	case "csv":
		f.delimiter, f.null, header, f.quote = take("delimiter", ","), take("null", ""), take("header", header), take("quote", `"`)
		f.escape = take("escape", f.quote)
		take("force_quote", "")
	}
	header, err = datum.Input(datum.Bool, header, nil)
	f.hasHeader = header == "true"
	encoding := strings.ToLower(strings.ReplaceAll(take("encoding", "utf8"), "-", ""))
	if err != nil || len(given) > 0 || encoding != "utf8" || !f.isValid() {
		return f, datum.Unsupported("those options of COPY", "use FORMAT text, csv or binary, with HEADER, DELIMITER, NULL, QUOTE, ESCAPE or FORCE_QUOTE")
	}
	return f, nil
}

// isValid refuses a format whose rows could not be read back.
func (f copyFormat) isValid() bool {
	isClear := len(f.delimiter) == 1 && !strings.ContainsAny(f.delimiter+f.null, "\r\n") && !strings.Contains(f.null, f.delimiter)
	switch f.name {
	case "text":
		return isClear && !strings.ContainsAny(f.delimiter, `\.abcdefghijklmnopqrstuvwxyz0123456789`)
	case "csv":
		return isClear && len(f.quote) == 1 && len(f.escape) == 1 && !strings.Contains(f.delimiter+f.null, f.quote)
	}
	return f.name == "binary"
}

// A binary COPY begins with a signature, flags and the length of an extension, and ends with a count of -1.
const binaryStart, binaryEnd = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00", "\xff\xff"

func (c *session) copyOut(p *portal, s *tree.CopyStmt) (tag string, err error) {
	f, err := readCopyFormat(s.Options)
	if err != nil {
		return "", err
	}
	r, err := c.start(p)
	if err != nil {
		return "", err
	}
	defer r.close()
	var names [][]byte
	var forced []bool
	for _, column := range r.columns {
		names, forced = append(names, []byte(column.Name)), append(forced, f.quotesAll || slices.Contains(f.quoted, column.Name))
	}
	for _, name := range f.quoted {
		if !slices.ContainsFunc(r.columns, func(c datum.Column) bool { return c.Name == name }) {
			return "", datum.Errorf(datum.NoColumn, "FORCE_QUOTE names %q, which is not copied; leave it out", name)
		}
	}
	var line []byte
	format := int16(pgproto3.TextFormat)
	if f.name == "binary" {
		format, line = pgproto3.BinaryFormat, []byte(binaryStart) // some clients expect it in one message with the first row
	}
	c.wire.Send(&pgproto3.CopyOutResponse{OverallFormat: byte(format), ColumnFormatCodes: slices.Repeat([]uint16{uint16(format)}, len(names))})
	if f.hasHeader {
		c.wire.Send(&pgproto3.CopyData{Data: f.appendRow(nil, names, make([]bool, len(names)))})
	}
	count, err := c.eachRow(r, []int16{format}, allRows, func(values [][]byte) {
		line = f.appendRow(line, values, forced)
		c.wire.Send(&pgproto3.CopyData{Data: line})
		line = line[:0]
	})
	if err != nil {
		return "", err
	} else if f.name == "binary" {
		c.wire.Send(&pgproto3.CopyData{Data: append(line, binaryEnd...)})
	}
	c.wire.Send(&pgproto3.CopyDone{})
	return fmt.Sprint("COPY ", count), nil
}

func (f copyFormat) appendRow(line []byte, values [][]byte, forced []bool) []byte {
	if f.name == "binary" {
		line = binary.BigEndian.AppendUint16(line, uint16(len(values)))
		for _, value := range values {
			length := int32(len(value))
			if value == nil {
				length = -1
			}
			line = append(binary.BigEndian.AppendUint32(line, uint32(length)), value...)
		}
		return line
	}
	for i, value := range values {
		if i > 0 {
			line = append(line, f.delimiter...)
		}
		switch {
		case value == nil:
			line = append(line, f.null...)
		case f.name == "text":
			line = f.appendEscaped(line, value)
		case forced[i] || string(value) == f.null || bytes.ContainsAny(value, f.delimiter+f.quote+"\r\n") || (len(values) == 1 && string(value) == `\.`):
			line = f.appendQuoted(line, value)
		default:
			line = append(line, value...)
		}
	}
	return append(line, '\n')
}

func (f copyFormat) appendEscaped(line, value []byte) []byte {
	const controls, letters = "\b\t\n\v\f\r", "btnvfr"
	for _, b := range value {
		switch {
		case b >= controls[0] && b <= controls[len(controls)-1]:
			line = append(line, '\\', letters[b-controls[0]])
		case b == '\\' || b == f.delimiter[0]:
			line = append(line, '\\', b)
		default:
			line = append(line, b)
		}
	}
	return line
}

func (f copyFormat) appendQuoted(line, value []byte) []byte {
	line = append(line, f.quote...)
	for _, b := range value {
		if b == f.quote[0] || b == f.escape[0] {
			line = append(line, f.escape...)
		}
		line = append(line, b)
	}
	return append(line, f.quote...)
}

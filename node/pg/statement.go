package pg

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"dossier/model"
	"dossier/query/sql"
	"dossier/query/sql/engine"
	"dossier/query/sql/syntax"
)

type statement struct {
	// text is a query. If it is empty, the statement is one of the session's own, which ends with tag.
	text, tag string
	refusal   error
	oids      []uint32
	cursor    cursorCommand
	// columns are what the client has been told to expect, if it has asked.
	columns []engine.Column
}

var (
	command = regexp.MustCompile(`(?is)^(begin|start|commit|end|rollback|abort|savepoint|release|set|reset|discard|deallocate|unlisten|show)\b\s*(.*)$`)
	setting = regexp.MustCompile(`(?is)^(?:(?:session|local)\s+)?` +
		`(time\s+zone|timezone|search_path|client_encoding|names|role|session\s+authorization)\b\s*(?:=|to\b)?(.*)$`)
	// sameValue matches the values that leave those settings as they are.
	sameValue = regexp.MustCompile(`(?i)^[\s'",]*(default|none|(etc/)?(utc|gmt)|utf-?8|unicode|((\$user|public|pg_catalog)[\s'",]*)+)[\s'"]*$`)
)

// newStatement lets tools open transactions and set options, which change nothing: each query reads the latest commit.
// A setting that would change an answer is refused.
func newStatement(text string, oids []uint32) *statement {
	s, parts := &statement{text: text, oids: slices.Clone(oids)}, syntax.Statements(text)
	if len(parts) == 0 {
		return &statement{}
	}
	s.tag, s.cursor = readCursorCommand(parts[0])
	if s.tag != "" && len(parts) == 1 {
		s.text = ""
		return s
	}
	match := command.FindStringSubmatch(parts[0])
	if match == nil || len(parts) > 1 {
		return s
	}
	verb, rest := strings.ToUpper(match[1]), strings.ToLower(match[2])
	s.text = ""
	s.tag = cmp.Or(map[string]string{"START": "BEGIN", "END": "COMMIT", "ABORT": "ROLLBACK"}[verb], verb)
	switch set := setting.FindStringSubmatch(rest); {
	case verb == "ROLLBACK" && slices.Contains(strings.Fields(rest), "to"):
		s.tag = "SAVEPOINT"
	case verb == "SET" && set != nil && !sameValue.MatchString(set[2]):
		const reason = " cannot be changed: times are UTC, text is UTF-8, the schema is public, and the token gives the role"
		s.refusal = &refusal{"0A000", set[1] + reason}
	case verb == "SHOW":
		s.text = text
		rest = strings.NewReplacer("transaction isolation level", "transaction_isolation", "time zone", "timezone").Replace(rest)
		for name, value := range sql.Settings {
			if strings.EqualFold(name, rest) {
				s.text = "SELECT " + model.QuoteText(value) + " AS " + model.QuoteName(name)
			}
		}
	}
	return s
}

func (c *session) statement(name string) (*statement, error) {
	if s := c.statements[name]; s != nil {
		return s, nil
	}
	return nil, &refusal{"26000", fmt.Sprintf("there is no prepared statement %.64q", name)}
}

func (c *session) describeStatement(name string) error {
	s, err := c.statement(name)
	if err != nil {
		return err
	} else if s.text == "" {
		c.wire.Send(&pgproto3.ParameterDescription{})
		c.wire.Send(&pgproto3.NoData{})
		return nil
	}
	request := sql.Request{Text: s.text, Describe: true}
	for _, oid := range s.oids {
		request.Parameters = append(request.Parameters, syntax.Parameter{DuckType: duckTypes[oid]})
	}
	result, done, err := c.query(request)
	if err != nil {
		return err
	}
	defer done()
	for i, expected := range result.ParameterTypes {
		if i == len(s.oids) {
			s.oids = append(s.oids, 0)
		}
		s.oids[i] = cmp.Or(s.oids[i], oidOf(expected))
	}
	s.columns = result.Columns
	c.wire.Send(&pgproto3.ParameterDescription{ParameterOIDs: s.oids})
	c.wire.Send(c.describe(s.columns, nil))
	return nil
}

// formatAt reads a list of formats, in which none means text, and one holds for all.
func formatAt(formats []int16, i int) int16 {
	if len(formats) == 0 {
		return pgproto3.TextFormat
	}
	return formats[min(i, len(formats)-1)]
}

func (c *session) describe(columns []engine.Column, formats []int16) *pgproto3.RowDescription {
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, column := range columns {
		fields[i] = pgproto3.FieldDescription{Name: []byte(column.Name), DataTypeSize: -1, Format: formatAt(formats, i)}
		fields[i].DataTypeOID, fields[i].TypeModifier = sql.PostgresType(column)
	}
	return &pgproto3.RowDescription{Fields: fields}
}

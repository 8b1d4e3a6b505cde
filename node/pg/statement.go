package pg

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	tree "github.com/pganalyze/pg_query_go/v6"

	"dossier/model"
	"dossier/query/sql"
	"dossier/query/sql/postgres"
	"dossier/query/sql/postgres/datum"
	"dossier/query/sql/postgres/pgcatalog"
)

// A connection may keep this many prepared statements.
const mostStatements = 1000

type statement struct {
	// Its Tree is nil if it is empty.
	postgres.Statement
	// query is the SELECT that gives its rows, if it has any. That of SHOW is made up.
	query *tree.Node

	// isPrepared says that the client may have been told of its parameters and columns, which then must not change.
	isPrepared bool
	kinds      []*datum.Kind
	columns    []datum.Column
}

func newStatement(parsed postgres.Statement) (s *statement, err error) {
	s = &statement{Statement: parsed}
	switch n := parsed.Tree.Node.(type) {
	case *tree.Node_SelectStmt:
		s.query = parsed.Tree
	case *tree.Node_DeclareCursorStmt:
		s.query = n.DeclareCursorStmt.Query
	case *tree.Node_CopyStmt:
		s.query, err = copiedQuery(n.CopyStmt)
	case *tree.Node_VariableShowStmt:
		s.query, err = showQuery(n.VariableShowStmt.Name)
	}
	return s, err
}

// madeUp parses a query that stands for another statement.
func madeUp(format string, args ...any) (*tree.Node, error) {
	parsed, err := postgres.Parse(fmt.Sprintf(format, args...))
	if err != nil {
		return nil, err
	}
	return parsed[0].Tree, nil
}

// prepare works out the types of a statement's parameters and columns, without running it.
func (c *session) prepare(m *pgproto3.Parse) error {
	parsed, err := postgres.Parse(m.Query)
	s := &statement{}
	switch {
	case err != nil:
		return err
	case len(c.statements) >= mostStatements && m.Name != "":
		return datum.Errorf(datum.TooManyOfAThing, "this connection has 1,000 prepared statements; close some")
	case len(parsed) > 1:
		return datum.Errorf(datum.SyntaxError, "a prepared statement is one command; send them one by one")
	case len(parsed) == 1:
		if s, err = newStatement(parsed[0]); err != nil {
			return err
		}
	}
	for i, oid := range m.ParameterOIDs {
		k := datum.KindByOID(oid)
		if k == nil && oid != 0 {
			return datum.Unsupported(fmt.Sprintf("the type of parameter $%d", i+1), "send it as text")
		} else if k == datum.Unknown {
			k = nil
		}
		s.kinds = append(s.kinds, k)
	}
	if s.query != nil {
		if err := c.typeQuery(s); err != nil {
			return err
		}
	}
	for i, k := range s.kinds {
		if k == nil {
			s.kinds[i] = datum.Text
		}
	}
	c.statements[m.Name] = s
	c.wire.Send(&pgproto3.ParseComplete{})
	return nil
}

func (c *session) typeQuery(s *statement) error {
	caller, err := c.identify()
	if err != nil {
		return err
	} else if !caller.Access.May(model.Read) {
		return &sql.ForbiddenError{Detail: fmt.Sprintf("role %s may read nothing; ask for a token with role reader", caller.Role)}
	}
	q, err := c.translate(s, nil, sql.Catalog(caller.State.Visibility(), caller.Access, c.settings))
	if err == nil {
		s.isPrepared, s.kinds, s.columns = true, q.ParameterKinds, q.Columns
	}
	return err
}

func (c *session) translate(s *statement, parameters []*string, catalog *pgcatalog.Catalog) (*postgres.Query, error) {
	// As of a time the clock stands there too, so that a report on current_date can be repeated.
	began, now := cmp.Or(c.settings.AsOf, c.current().began), cmp.Or(c.settings.AsOf, time.Now())
	q, err := postgres.Translate(postgres.Request{
		Tree: s.query, Catalog: catalog, ParameterKinds: s.kinds, Parameters: parameters, Began: began, Now: now, ProcessID: c.processID,
	})
	if err == nil && s.isPrepared && !slices.EqualFunc(s.columns, q.Columns, func(a, b datum.Column) bool { return a.Name == b.Name && a.Kind == b.Kind }) {
		return nil, errResultChanged
	}
	return q, err
}

func (c *session) statement(name string) (*statement, error) {
	if s := c.statements[name]; s != nil {
		return s, nil
	}
	return nil, datum.Errorf("26000", "there is no prepared statement %.64q", name)
}

func (c *session) describeStatement(name string) error {
	s, err := c.statement(name)
	if err != nil {
		return err
	}
	description := &pgproto3.ParameterDescription{}
	for _, k := range s.kinds {
		description.ParameterOIDs = append(description.ParameterOIDs, k.OID)
	}
	c.wire.Send(description)
	return c.describeRows(s, nil)
}

// describeRows tells of the rows that a prepared statement sends.
func (c *session) describeRows(s *statement, formats []int16) error {
	switch fetch := s.Tree.GetFetchStmt(); {
	case fetch != nil && !fetch.Ismove && c.isCursor(fetch.Portalname):
		c.wire.Send(describe(c.portals[fetch.Portalname].rows.columns, formats))
	case s.Tree.GetSelectStmt() != nil || s.Tree.GetVariableShowStmt() != nil:
		c.wire.Send(describe(s.columns, formats))
	default:
		c.wire.Send(&pgproto3.NoData{})
	}
	return nil
}

// formatAt reads a list of formats, in which none means text, and one holds for all.
func formatAt(formats []int16, i int) int16 {
	if len(formats) == 0 {
		return pgproto3.TextFormat
	}
	return formats[min(i, len(formats)-1)]
}

func describe(columns []datum.Column, formats []int16) *pgproto3.RowDescription {
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, column := range columns {
		fields[i] = pgproto3.FieldDescription{
			Name: []byte(column.Name), DataTypeOID: column.OID, DataTypeSize: column.Size, TypeModifier: column.Typmod(), Format: formatAt(formats, i),
		}
	}
	return &pgproto3.RowDescription{Fields: fields}
}

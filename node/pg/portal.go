package pg

import (
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	tree "github.com/pganalyze/pg_query_go/v6"

	"dossier/query/sql/postgres/datum"
)

const mostPortals = 16

var errPortals = datum.Errorf(datum.TooManyOfAThing, "this connection has 16 open results; close some, or end the transaction")

// portal is a statement with its parameters, and once started, its rows.
type portal struct {
	*statement
	parameters []*string
	formats    []int16
	// describesRows is set for a simple query, whose client does not ask for that.
	describesRows bool
	rows          *rows
}

func (c *session) setPortal(name string, p *portal) {
	if before := c.portals[name]; before != nil && before.rows != nil {
		before.rows.close()
	}
	delete(c.portals, name)
	if p != nil {
		c.portals[name] = p
	}
}

func (c *session) closePortals() {
	for name := range c.portals {
		c.setPortal(name, nil)
	}
}

func (c *session) withPortal(name string, use func(*portal) error) error {
	if p := c.portals[name]; p != nil {
		return use(p)
	}
	return datum.Errorf("34000", "there is no portal %.64q", name)
}

func (c *session) bind(m *pgproto3.Bind) error {
	s, err := c.statement(m.PreparedStatement)
	switch {
	case err != nil:
		return err
	case len(c.portals) >= mostPortals && m.DestinationPortal != "":
		return errPortals
	case len(m.Parameters) != len(s.kinds):
		return datum.Errorf("08P01", "the statement has %d parameter(s), and %d were given", len(s.kinds), len(m.Parameters))
	}
	p := &portal{statement: s, formats: slices.Clone(m.ResultFormatCodes)}
	for i, sent := range m.Parameters {
		text, err := c.decode(s.kinds[i], formatAt(m.ParameterFormatCodes, i), sent)
		if err != nil {
			return datum.Errorf("22P03", "parameter $%d is not a binary %s that Dossier reads; send it as text", i+1, s.kinds[i].Spelled)
		}
		p.parameters = append(p.parameters, text)
	}
	c.setPortal(m.DestinationPortal, p)
	c.wire.Send(&pgproto3.BindComplete{})
	return nil
}

// execute runs a portal, or goes on with it. If mostRows is 0 there is no limit.
func (c *session) execute(p *portal, mostRows int64) error {
	if p.Tree == nil {
		c.wire.Send(&pgproto3.EmptyQueryResponse{})
		return nil
	} else if c.current().hasFailed && p.Tree.GetTransactionStmt() == nil {
		return errFailedTransaction
	}
	if limit := c.settings.Timeout; limit > 0 {
		defer time.AfterFunc(limit, func() { c.cancelQuery("the query ran for longer than statement_timeout; narrow it, or raise that") }).Stop()
	}
	tag, err := c.perform(p, mostRows)
	if err == nil && tag == "" {
		c.wire.Send(&pgproto3.PortalSuspended{})
	} else if err == nil {
		c.wire.Send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
	}
	return err
}

// perform gives the tag with which the statement ends, or none if it has more rows.
func (c *session) perform(p *portal, mostRows int64) (tag string, err error) {
	switch n := p.Tree.Node.(type) {
	case *tree.Node_SelectStmt, *tree.Node_VariableShowStmt:
		return c.sendQuery(p, mostRows)
	case *tree.Node_CopyStmt:
		return c.copyOut(p, n.CopyStmt)
	case *tree.Node_DeclareCursorStmt:
		return "DECLARE CURSOR", c.declare(p, n.DeclareCursorStmt)
	case *tree.Node_FetchStmt:
		return c.fetch(p, n.FetchStmt, mostRows)
	case *tree.Node_ClosePortalStmt:
		return "CLOSE CURSOR", c.closeCursor(n.ClosePortalStmt.Portalname)
	case *tree.Node_TransactionStmt:
		return c.controlTransaction(n.TransactionStmt)
	case *tree.Node_VariableSetStmt:
		return c.set(n.VariableSetStmt)
	case *tree.Node_DeallocateStmt:
		if n.DeallocateStmt.Isall {
			clear(c.statements)
			return "DEALLOCATE ALL", nil
		}
		_, err = c.statement(n.DeallocateStmt.Name)
		delete(c.statements, n.DeallocateStmt.Name)
		return "DEALLOCATE", err
	case *tree.Node_DiscardStmt:
		if n.DiscardStmt.Target == tree.DiscardMode_DISCARD_ALL {
			clear(c.statements)
			c.resetSettings()
			return "DISCARD ALL", nil
		}
		return "DISCARD", nil // a session has no plans, sequences or temporary tables
	case *tree.Node_UnlistenStmt:
		return "UNLISTEN", nil
	case *tree.Node_ExplainStmt, *tree.Node_PrepareStmt, *tree.Node_ExecuteStmt, *tree.Node_ListenStmt:
		return "", datum.Unsupported("EXPLAIN, PREPARE, EXECUTE or LISTEN", "send the query itself, with your driver's parameters")
	}
	return "", errReadOnly
}

var errReadOnly = datum.Errorf("25006", "this port only reads; data comes in by deliveries, and views are declared in the model")

func (c *session) sendQuery(p *portal, mostRows int64) (tag string, err error) {
	if p.rows == nil {
		if p.rows, err = c.start(p); err != nil {
			return "", err
		}
	}
	if mostRows == 0 {
		mostRows = allRows
	}
	sent, err := c.sendRows(p, p.rows, mostRows)
	switch {
	case !p.rows.result.Ended():
		return "", err
	case p.Tree.GetVariableShowStmt() != nil:
		return "SHOW", err
	}
	return fmt.Sprint("SELECT ", sent), err
}

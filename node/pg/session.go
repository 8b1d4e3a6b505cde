package pg

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"dossier/node/auth"
	"dossier/query/sql"
	"dossier/query/sql/engine"
	"dossier/query/sql/syntax"
)

// A connection may keep this many prepared statements.
const mostStatements = 1000

type session struct {
	*Server
	ctx    context.Context
	conn   net.Conn
	wire   *pgproto3.Backend
	header []byte
	types  *pgtype.Map

	statements    map[string]*statement
	portals       map[string]*portal
	inTransaction bool
	cancel        atomic.Pointer[context.CancelCauseFunc]
}

// refusal is an error with its SQLSTATE.
type refusal struct{ code, text string }

func (r *refusal) Error() string { return r.text }

func (c *session) cancelQuery() {
	if cancel := c.cancel.Load(); cancel != nil {
		(*cancel)(&refusal{"57014", "the query was cancelled"})
	}
}

func codeOf(err error) string {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.code
	}
	switch {
	case errors.As(err, new(*auth.UnauthenticatedError)):
		return "28P01"
	case errors.As(err, new(*sql.ForbiddenError)):
		return "42501"
	case errors.As(err, new(*engine.Error)):
		return "42000"
	}
	return "58000"
}

func (c *session) sendError(severity string, err error) {
	if !errors.Is(err, errHangUp) {
		message := strings.ReplaceAll(err.Error(), "\x00", "")
		c.wire.Send(&pgproto3.ErrorResponse{Severity: severity, SeverityUnlocalized: severity, Code: codeOf(err), Message: message})
	}
}

func (c *session) flush() error {
	if errors.Join(c.conn.SetWriteDeadline(time.Now().Add(stallTimeout)), c.wire.Flush()) != nil {
		return errHangUp
	}
	return nil
}

// ready ends the portals too, unless a transaction keeps them for fetching more.
func (c *session) ready() error {
	status := byte('T')
	if !c.inTransaction {
		status = 'I'
		c.closePortals()
	}
	c.wire.Send(&pgproto3.ReadyForQuery{TxStatus: status})
	return c.flush()
}

func (c *session) run() {
	// After an error, messages are passed over until the next Sync.
	for err := c.ready(); !errors.Is(err, errHangUp); {
		message, receiveErr := c.wire.Receive()
		if receiveErr != nil {
			c.sendError("FATAL", &refusal{"08P01", "the message is cut short, not PostgreSQL's, or over 2 MiB"})
			_ = c.flush()
			return
		}
		switch m := message.(type) {
		case *pgproto3.Terminate:
			return
		case *pgproto3.Sync:
			err = c.ready()
		case *pgproto3.Query:
			if err = c.simpleQuery(m.String); err != nil {
				c.sendError("ERROR", err)
			}
			err = c.ready()
		default:
			if err != nil {
				continue
			}
			if err = c.extended(message); err != nil {
				c.sendError("ERROR", err)
				err = errors.Join(err, c.flush())
			}
		}
	}
}

func (c *session) simpleQuery(text string) error {
	statements := syntax.Statements(text)
	if len(statements) == 0 {
		c.wire.Send(&pgproto3.EmptyQueryResponse{})
	}
	for _, text := range statements {
		p := &portal{statement: newStatement(text, nil)}
		c.setPortal("", p)
		err := c.start(p)
		if err == nil && p.result != nil {
			c.wire.Send(c.describe(p.result.Columns, nil))
		}
		if err == nil {
			err = c.execute(p, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *session) extended(message pgproto3.FrontendMessage) error {
	switch m := message.(type) {
	case *pgproto3.Parse:
		if len(c.statements) >= mostStatements && m.Name != "" {
			return &refusal{"54000", "this connection has 1,000 prepared statements; close some"}
		}
		c.statements[m.Name] = newStatement(m.Query, m.ParameterOIDs)
		c.wire.Send(&pgproto3.ParseComplete{})
	case *pgproto3.Bind:
		return c.bind(m)
	case *pgproto3.Describe:
		if m.ObjectType == 'S' {
			return c.describeStatement(m.Name)
		}
		return c.withPortal(m.Name, c.describePortal)
	case *pgproto3.Execute:
		return c.withPortal(m.Portal, func(p *portal) error { return c.execute(p, m.MaxRows) })
	case *pgproto3.Close:
		if m.ObjectType == 'S' {
			delete(c.statements, m.Name)
		} else {
			c.setPortal(m.Name, nil)
		}
		c.wire.Send(&pgproto3.CloseComplete{})
	case *pgproto3.Flush:
		return c.flush()
	default:
		return &refusal{"0A000", "this server takes only queries"}
	}
	return nil
}

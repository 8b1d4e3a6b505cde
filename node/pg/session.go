package pg

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"dossier/query/sql/postgres"
	"dossier/query/sql/postgres/datum"
	"dossier/query/sql/postgres/setting"
)

type session struct {
	*Server
	ctx       context.Context
	conn      net.Conn
	wire      *pgproto3.Backend
	header    []byte
	processID uint32
	types     *pgtype.Map

	// initial has the settings that the client connected with, which RESET goes back to.
	settings, initial setting.Values
	// reported has those that the client has been told of, by name.
	reported map[string]string

	statements  map[string]*statement
	portals     map[string]*portal
	transaction *transaction
	cancel      atomic.Pointer[context.CancelCauseFunc]
}

func (c *session) cancelQuery(why string) {
	if cancel := c.cancel.Load(); cancel != nil {
		(*cancel)(datum.Errorf("57014", "%s", why))
	}
}

func (c *session) flush() error {
	if errors.Join(c.conn.SetWriteDeadline(time.Now().Add(stallTimeout)), c.wire.Flush()) != nil {
		return errHangUp
	}
	return nil
}

// ready ends the transaction, unless BEGIN has opened it.
func (c *session) ready() error {
	status := byte('T')
	switch t := c.transaction; {
	case t == nil || !t.isExplicit:
		status = 'I'
		c.endTransaction(true)
	case t.hasFailed:
		status = 'E'
	}
	c.reportSettings()
	c.wire.Send(&pgproto3.ReadyForQuery{TxStatus: status})
	return c.flush()
}

func (c *session) run() {
	// After an error, messages are passed over until the next Sync.
	for err := c.ready(); !errors.Is(err, errHangUp); {
		message, receiveErr := c.wire.Receive()
		if receiveErr != nil {
			c.sendError("FATAL", datum.Errorf("08P01", "the message is cut short, not PostgreSQL's, or over 2 MiB"))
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
				c.fail(err)
			}
			err = c.ready()
		default:
			if err != nil {
				continue
			}
			if err = c.extended(message); err != nil {
				c.fail(err)
				err = errors.Join(err, c.flush())
			}
		}
	}
}

func (c *session) fail(err error) {
	c.abort()
	c.sendError("ERROR", err)
}

func (c *session) simpleQuery(text string) error {
	statements, err := postgres.Parse(text)
	if err == nil && len(statements) == 0 {
		c.wire.Send(&pgproto3.EmptyQueryResponse{})
	}
	for i := 0; err == nil && i < len(statements); i++ {
		p := &portal{describesRows: true}
		if p.statement, err = newStatement(statements[i]); err == nil {
			c.setPortal("", p)
			err = c.execute(p, 0)
		}
	}
	return err
}

func (c *session) extended(message pgproto3.FrontendMessage) error {
	switch m := message.(type) {
	case *pgproto3.Parse:
		return c.prepare(m)
	case *pgproto3.Bind:
		return c.bind(m)
	case *pgproto3.Describe:
		if m.ObjectType == 'S' {
			return c.describeStatement(m.Name)
		}
		return c.withPortal(m.Name, func(p *portal) error { return c.describeRows(p.statement, p.formats) })
	case *pgproto3.Execute:
		return c.withPortal(m.Portal, func(p *portal) error { return c.execute(p, int64(m.MaxRows)) })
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
		return datum.Errorf(datum.NotSupported, "this server takes only queries")
	}
	return nil
}

package pg

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"dossier/query/sql"
	"dossier/query/sql/engine"
	"dossier/query/sql/syntax"
)

const (
	flushBytes  = 64 << 10
	mostPortals = 16
)

var errPortals = &refusal{"54000", "this connection has 16 open results; close some, or end the transaction"}

// portal is a statement with its parameters, and once started, its rows.
type portal struct {
	*statement
	parameters []syntax.Parameter
	formats    []int16
	result     *sql.Result
	done       func()
	started    bool
}

func (c *session) setPortal(name string, p *portal) {
	if before := c.portals[name]; before != nil && before.done != nil {
		before.done()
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

func (c *session) bind(m *pgproto3.Bind) error {
	s, err := c.statement(m.PreparedStatement)
	if err != nil {
		return err
	} else if len(c.portals) >= mostPortals && m.DestinationPortal != "" {
		return errPortals
	}
	p := &portal{statement: s, formats: slices.Clone(m.ResultFormatCodes)}
	for i, sent := range m.Parameters {
		parameter, err := c.parameter(append(s.oids, 0)[min(i, len(s.oids))], formatAt(m.ParameterFormatCodes, i), sent)
		if err != nil {
			return &refusal{"22P02", fmt.Sprintf("parameter $%d cannot be read: %v", i+1, err)}
		}
		p.parameters = append(p.parameters, parameter)
	}
	c.setPortal(m.DestinationPortal, p)
	c.wire.Send(&pgproto3.BindComplete{})
	return nil
}

func (c *session) query(request sql.Request) (result *sql.Result, done func(), err error) {
	caller, err := c.identify()
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancelCause(c.ctx)
	c.cancel.Store(&cancel)
	if result, err = c.Auth.Query(ctx, &caller, request); err != nil {
		cancel(nil)
		return nil, nil, err
	}
	return result, func() { result.Close(); cancel(nil) }, nil
}

func (c *session) start(p *portal) (err error) {
	if p.started {
		return p.refusal
	}
	p.started = true
	if p.text == "" && p.cursor.name != "" {
		return c.startCursorCommand(p)
	} else if p.text == "" {
		return p.refusal
	}
	p.result, p.done, err = c.query(sql.Request{Text: p.text, Parameters: p.parameters})
	if err != nil || p.columns == nil {
		return err
	}
	if !slices.EqualFunc(p.columns, p.result.Columns, func(a, b engine.Column) bool { return a.Name == b.Name || len(p.parameters) > 0 }) {
		return &refusal{"0A000", "cached plan must not change result type"} // the words on which drivers prepare it again
	}
	p.result.Columns = p.columns
	return nil
}

func (c *session) withPortal(name string, use func(*portal) error) error {
	p := c.portals[name]
	if p == nil {
		return &refusal{"34000", fmt.Sprintf("there is no portal %.64q", name)}
	}
	if err := c.start(p); err != nil {
		c.setPortal(name, nil)
		return err
	}
	return use(p)
}

func (c *session) describePortal(p *portal) error {
	if p.result == nil {
		c.wire.Send(&pgproto3.NoData{})
	} else {
		c.wire.Send(c.describe(p.result.Columns, p.formats))
	}
	return nil
}

func (c *session) execute(p *portal, mostRows uint32) error {
	if p.result == nil {
		c.complete(p.tag)
		return nil
	}
	fields := c.describe(p.result.Columns, p.formats).Fields
	mostRows = cmp.Or(p.cursor.count, mostRows)
	row, rows, unsent := &pgproto3.DataRow{Values: make([][]byte, len(fields))}, uint32(0), 0
	for ; !p.result.Ended() && (mostRows == 0 || rows < mostRows) && p.result.Next(); rows++ {
		for i, text := range p.result.Values {
			var err error
			if row.Values[i], err = c.encode(fields[i], text); err != nil {
				return &refusal{"22000", fmt.Sprintf("a value of column %s does not fit its type; cast it to text", fields[i].Name)}
			}
			unsent += 4 + len(text)
		}
		c.wire.Send(row)
		if unsent > flushBytes {
			unsent = 0
			if c.flush() != nil {
				return errHangUp
			}
		}
	}
	if p.result.Ended() {
		p.result.Close()
	} else if p.tag != fetchTag {
		c.wire.Send(&pgproto3.PortalSuspended{})
		return nil
	}
	if p.result.Err() == nil {
		c.wire.Send(&pgproto3.CommandComplete{CommandTag: fmt.Appendf(nil, "%s %d", cmp.Or(p.tag, "SELECT"), rows)})
	}
	return p.result.Err()
}

func (c *session) complete(tag string) {
	switch tag {
	case "":
		c.wire.Send(&pgproto3.EmptyQueryResponse{})
		return
	case "BEGIN", "COMMIT", "ROLLBACK":
		c.inTransaction = tag == "BEGIN"
	}
	c.wire.Send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
}

package pg

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"dossier/query/sql"
	"dossier/query/sql/postgres"
	"dossier/query/sql/postgres/datum"
	"dossier/query/sql/postgres/pgcatalog"
	"dossier/query/sql/syntax"
)

const (
	flushBytes = 64 << 10
	allRows    = math.MaxInt64
)

// rows is a query under way.
type rows struct {
	columns []datum.Column
	result  *sql.Result
	zone    *time.Location
	cancel  context.CancelCauseFunc
	// err is why a value could not be sent. It stays, so that no later fetch takes the rows for complete.
	err error
}

func (r *rows) close() {
	r.result.Close()
	r.cancel(nil)
}

// start runs a portal's query as the caller.
func (c *session) start(p *portal) (*rows, error) {
	caller, err := c.identify()
	if err != nil {
		return nil, err
	}
	var translated *postgres.Query
	port := &sql.Port{Settings: c.settings, Translate: func(catalog *pgcatalog.Catalog) (_ string, err error) {
		if translated, err = c.translate(p.statement, p.parameters, catalog); err != nil {
			return "", err
		} else if len(translated.ParameterKinds) > len(p.parameters) {
			return "", datum.Errorf("42P02", "the query has parameters, and none were given; let your driver send them")
		}
		return translated.SQL, nil
	}}
	if p.Tree.GetVariableShowStmt() == nil {
		port.Snapshot = c.snapshot()
	}
	request := sql.Request{Text: p.Text, AsOf: c.settings.AsOf, Port: port}
	for _, text := range p.parameters {
		request.Parameters = append(request.Parameters, syntax.Parameter{Value: text})
	}
	ctx, cancel := context.WithCancelCause(c.ctx)
	c.cancel.Store(&cancel)
	result, err := c.Auth.Query(ctx, &caller, request)
	if err != nil {
		cancel(nil)
		if port.Snapshot != nil && errors.Is(err, fs.ErrNotExist) {
			err = sql.SnapshotLost("files have been replaced")
		}
		return nil, err
	}
	r := &rows{columns: translated.Columns, result: result, zone: c.settings.Zone, cancel: cancel}
	for _, change := range translated.Changes {
		if err := c.change(change.Name, change.Value, change.IsLocal); err != nil {
			r.close()
			return nil, err
		}
	}
	return r, nil
}

// eachRow reads up to so many rows, in those formats, and flushes what its caller has sent for them.
func (c *session) eachRow(r *rows, formats []int16, most int64, send func(values [][]byte)) (count int64, err error) {
	c.cancel.Store(&r.cancel)
	values, unsent := make([][]byte, len(r.columns)), 0
	for ; !r.result.Ended() && count < most && r.result.Next(); count++ {
		for i, column := range r.columns {
			if values[i], err = c.encode(column.Type, formatAt(formats, i), r.result.Values[i], r.zone); err != nil {
				r.err = err
				r.close()
				return count, err
			}
			unsent += len(values[i])
		}
		send(values)
		unsent += 4 * (len(values) + 1)
		if unsent > flushBytes {
			unsent = 0
			if err := c.flush(); err != nil {
				return count, err
			}
		}
	}
	if r.result.Ended() {
		r.close()
	}
	return count, cmp.Or(r.err, r.result.Err())
}

// sendRows sends them as the portal has asked for them.
func (c *session) sendRows(p *portal, r *rows, most int64) (int64, error) {
	if p.describesRows {
		c.wire.Send(describe(r.columns, p.formats))
	}
	return c.eachRow(r, p.formats, most, func(values [][]byte) { c.wire.Send(&pgproto3.DataRow{Values: values}) })
}

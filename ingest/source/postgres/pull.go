package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"dossier/catalog"
	"dossier/ingest/source"
	"dossier/model"
)

type puller struct {
	*source.Assignment
	conn      *pgx.Conn
	horizon   horizon
	relations []Relation
	startedAt time.Time
}

// Pull reads all the assignment's tables from one snapshot. One that fails holds no other up.
func Pull(ctx context.Context, a *source.Assignment) error {
	url, err := a.Read(a.Source.Secret)
	if err != nil {
		return err
	}
	p := &puller{Assignment: a, startedAt: time.Now()}
	if p.conn, err = Connect(ctx, url); err != nil {
		return err
	}
	defer p.conn.Close(ctx)
	if p.horizon, err = readHorizon(ctx, p.conn); err != nil {
		return err
	}
	var names []string
	for _, t := range a.Tables {
		names = append(names, spellings(t.From.Object)...)
	}
	if _, err := p.conn.Exec(ctx, begin); err != nil {
		return err
	}
	if p.relations, err = Describe(ctx, p.conn, names); err != nil {
		return err
	}
	for _, t := range a.Tables {
		if err := p.try(ctx, t); err != nil {
			return err
		}
	}
	return p.checkRewrites(ctx)
}

func (p *puller) try(ctx context.Context, t *source.Table) error {
	if _, err := p.conn.Exec(ctx, "SAVEPOINT pull"); err != nil {
		return err
	}
	failure := p.pull(ctx, t)
	if failure == nil {
		return nil
	} else if _, err := p.conn.Exec(ctx, "ROLLBACK TO pull"); err != nil || p.Work(ctx).Err() != nil {
		return failure
	}
	t.Discard()
	t.Report(nil, catalog.ConnectorStatus{Error: p.explain(failure).Error()})
	return nil
}

// explain adds the remedy to a refusal by row-level security. It goes by the server's routine, since messages may be translated.
func (p *puller) explain(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Routine != "check_enable_rls" {
		return err
	}
	return fmt.Errorf("%w; rows that a policy hides would pass for deleted, "+
		"so run `ALTER ROLE %s BYPASSRLS`, or pull a view whose owner has that right", err, model.QuoteName(p.conn.Config().User))
}

// A snapshot sees nothing in a table that was truncated or rewritten after it, which would pass for all rows being deleted.
const rewritesSQL = `
SELECT EXISTS (SELECT FROM pg_locks l LEFT JOIN pg_class c ON c.oid = l.relation
  WHERE l.pid = pg_backend_pid() AND l.relation >= 16384 AND (c.oid IS NULL OR (c.relkind IN ('r', 'm') AND c.relfilenode <> pg_relation_filenode(c.oid))))`

func (p *puller) checkRewrites(ctx context.Context) error {
	var rewritten bool
	if err := p.conn.QueryRow(ctx, rewritesSQL).Scan(&rewritten); err != nil || !rewritten {
		return err
	}
	return errors.New("a table was truncated or rewritten during the pull, which is tried again")
}

// lines takes the rows of COPY, which come one in each write.
type lines func(line []byte)

func (l lines) Write(line []byte) (int, error) {
	l(line)
	return len(line), nil
}

func (p *puller) copy(ctx context.Context, query string, each lines) error {
	work := p.Work(ctx)
	_, err := p.conn.PgConn().CopyTo(work.Context(), each, "COPY ("+query+") TO STDOUT")
	return cmp.Or(work.Err(), err)
}

func (p *puller) pull(ctx context.Context, t *source.Table) error {
	r, err := findRelation(p.relations, t.From.Object)
	if err != nil {
		return err
	}
	all, err := selectionOf(r, t.Table, t.Stored)
	if err != nil {
		return err
	}
	var cursor *Column
	if t.From.Cursor != "" {
		cursor, err = r.cursor(t.From)
		if err != nil || p.horizon.unusable != nil {
			return cmp.Or(err, p.horizon.unusable)
		}
	}
	read := func(low string, each func([]byte)) error { return p.copy(ctx, all.from(r, where(cursor, low)), each) }
	at, err := p.Pull(ctx, t, source.Rows{Names: all.names, Read: read, HasUniqueKey: t.Mode != model.Append && r.guaranteesKey(t.Table)}, p.startedAt)
	if err == nil && cursor != nil {
		err = advance(ctx, &at, p.conn, r, cursor, p.horizon, t.From.Overlap)
	}
	if err == nil {
		t.Report(at, catalog.ConnectorStatus{Shown: at.Shown(t.From.Cursor), CurrentAt: p.startedAt})
	}
	return err
}

package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/query/sql"
	"dossier/storage/lake"
)

const auditPatience = 5 * time.Second

// Query runs SQL as the caller. The request needs only its text, its parameters and its time.
func (svc *Service) Query(ctx context.Context, c *Caller, r sql.Request) (*sql.Result, error) {
	if !c.Access.May(model.Read) {
		return nil, &sql.ForbiddenError{Detail: fmt.Sprintf("role %s may read nothing; ask for a token with role reader", c.Role)}
	}
	// A node that lags would take a delivery that it has not heard of for one that had not come.
	if !r.AsOf.IsZero() && c.Stale != nil {
		return nil, fmt.Errorf("a query as of a time needs the leader, to know that no delivery is missing: %w", c.Stale)
	}
	// This node's own latest entries should be there to read.
	if c.Access.ReadsSystem("audit") && strings.Contains(strings.ToLower(r.Text), "audit") {
		flushCtx, cancel := context.WithTimeout(ctx, auditPatience)
		defer cancel()
		svc.Audit.Flush(flushCtx)
	}
	for unreadable := ""; ; {
		s := svc.Coordinator.State()
		r.Visibility, r.Access = s.Visibility(), s.Model().Access(c.Role)
		r.Tables, r.Archive = tablesFor(s, c.Role), s.Archive()
		r.System = func(name string, out io.Writer) error { return svc.writeSystem(ctx, s, r.Access, name, out) }
		r.BeforePII = func(relations []string) error {
			err := cmp.Or(svc.CanShowPII(), checkNotErasing(s, relations))
			if err == nil {
				var texts []*string
				for _, p := range r.Parameters {
					texts = append(texts, p.Value)
				}
				values, _ := json.Marshal(texts)
				detail := strings.TrimSuffix(r.Text+" -- "+string(values), " -- null")
				if !r.AsOf.IsZero() {
					detail += " -- as of " + r.AsOf.UTC().Format(time.RFC3339Nano)
				}
				err = svc.Note(c, "sql", strings.Join(relations, ", "), detail)
			}
			return err
		}
		// A query pins no files, so one may be swept while it waits for its turn. A file that the next state lists too is really damaged.
		result, err := svc.start(ctx, s, r)
		damage, isDamage := errors.AsType[*lake.DamageError](err)
		if !isDamage || damage.Name == unreadable || svc.Coordinator.State() == s {
			return result, err
		}
		unreadable = damage.Name
	}
}

// start gives a query that has a time the tables of that time. It needs them only until it has started.
func (svc *Service) start(ctx context.Context, s *state.State, r sql.Request) (*sql.Result, error) {
	if !r.AsOf.IsZero() {
		moment, err := svc.Past.Open(s, r.AsOf, svc.Coordinator.Latest())
		if err != nil {
			return nil, err
		}
		defer moment.Close()
		r.Past = moment
	}
	return svc.SQL.Query(ctx, r)
}

// tablesFor finds tables by ID for a query. The table of dead letters is put together from those of the tables that the role may read.
func tablesFor(s *state.State, role model.Role) func(int) *catalog.Table {
	return func(id int) *catalog.Table {
		if id != model.DeadLetters.ID {
			return s.Table(id)
		}
		all := &catalog.Table{ID: id}
		for _, t := range s.Model().Tables {
			if files := s.DeadLetters(t.ID); files != nil && s.Model().Access(role).Reads(t.Name) {
				all.History = append(all.History, files...)
				all.Reverted = append(all.Reverted, s.Table(t.ID).Reverted...)
			}
		}
		return all
	}
}

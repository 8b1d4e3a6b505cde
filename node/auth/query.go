package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/query/sql"
)

const auditPatience = 5 * time.Second

// Query runs SQL as the caller. The request needs only its text and parameters.
func (svc *Service) Query(ctx context.Context, c *Caller, r sql.Request) (*sql.Result, error) {
	if !c.Access.May(model.Read) {
		return nil, &sql.ForbiddenError{Detail: fmt.Sprintf("role %s may read nothing; ask for a token with role reader", c.Role)}
	}
	// This node's own latest entries should be there to read.
	if c.Access.ReadsSystem("audit") && strings.Contains(strings.ToLower(r.Text), "audit") && !r.Describe {
		flushCtx, cancel := context.WithTimeout(ctx, auditPatience)
		defer cancel()
		svc.Audit.Flush(flushCtx)
	}
	for {
		s := svc.Coordinator.State()
		r.Visibility, r.Access = s.Visibility(), s.Model().Access(c.Role)
		r.Tables, r.Archive = tablesFor(s, c.Role), s.Archive()
		r.System = func(name string, out io.Writer) error { return svc.writeSystem(ctx, s, r.Access, name, out) }
		r.BeforePII = func(relations []string) error {
			err := svc.CanShowPII()
			if err == nil {
				var texts []*string
				for _, p := range r.Parameters {
					texts = append(texts, p.Value)
				}
				values, _ := json.Marshal(texts)
				svc.Note(c, "sql", strings.Join(relations, ", "), strings.TrimSuffix(r.Text+" -- "+string(values), " -- null"))
			}
			return err
		}
		// A query pins no files, so one may be swept while it waits for its turn.
		if result, err := svc.SQL.Query(ctx, r); !errors.Is(err, fs.ErrNotExist) || svc.Coordinator.State() == s {
			return result, err
		}
	}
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

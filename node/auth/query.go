package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node/health"
	"dossier/node/intake"
	"dossier/query/sql"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

const auditPatience = 5 * time.Second

// Query runs SQL as the caller. The request needs only its text and parameters.
func (g *Service) Query(ctx context.Context, c *Caller, r sql.Request) (*sql.Result, error) {
	if !c.Access.May(model.Read) {
		return nil, &sql.ForbiddenError{Detail: fmt.Sprintf("role %s may read nothing; ask for a token with role reader", c.Role)}
	}
	// This node's own latest entries should be there to read.
	if c.Access.ReadsSystem("audit") && strings.Contains(strings.ToLower(r.Text), "audit") && !r.Describe {
		flushCtx, cancel := context.WithTimeout(ctx, auditPatience)
		defer cancel()
		g.Audit.Flush(flushCtx)
	}
	for {
		s := g.Coordinator.State()
		r.Visibility, r.Access, r.Tables = s.Visibility(), s.Model().Access(c.Role), tablesFor(s, c.Role)
		r.System = func(name string, out io.Writer) error { return g.writeSystem(ctx, s, r.Access, name, out) }
		r.BeforePII = func(relations []string) error {
			err := g.NoPII()
			if err == nil {
				var texts []*string
				for _, p := range r.Parameters {
					texts = append(texts, p.Value)
				}
				values, _ := json.Marshal(texts)
				g.Note(c, "sql", strings.Join(relations, ", "), strings.TrimSuffix(r.Text+" -- "+string(values), " -- null"))
			}
			return err
		}
		// A query pins no files, so one may be swept while it waits for its turn.
		if result, err := g.SQL.Query(ctx, r); !errors.Is(err, fs.ErrNotExist) || g.Coordinator.State() == s {
			return result, err
		}
	}
}

// tablesFor gives, as the dead letters, those of the tables that the role may read.
func tablesFor(s *state.State, role model.Role) func(int) *catalog.Table {
	return func(id int) *catalog.Table {
		if id != model.DeadLetters.ID {
			return s.Table(id)
		}
		all := &catalog.Table{ID: id}
		for _, t := range s.Model().Tables {
			if files := s.DeadLetters(t.ID); files != nil && s.Model().Access(role).Reads(t.Name) {
				all.History, all.Reverted = append(all.History, files...), append(all.Reverted, s.Table(t.ID).Reverted...)
			}
		}
		return all
	}
}

func orNull(at time.Time) any {
	if at.IsZero() {
		return nil
	}
	return at
}

func (g *Service) writeSystem(ctx context.Context, s *state.State, a *model.Access, name string, out io.Writer) (err error) {
	// An error may quote a value of any table.
	encoder, withValues := json.NewEncoder(out), a.PII && slices.Contains(a.Read, model.Everything)
	row := func(values ...any) {
		for i, value := range values {
			if value == "" {
				values[i] = nil
			}
		}
		err = cmp.Or(err, encoder.Encode(values))
	}
	switch name {
	case "checks":
		for _, c := range health.Checks(s, withValues) {
			row(c.Relation, c.Name, c.Status, c.FailingRows, orNull(c.CheckedAt), c.Error, c.SQL)
		}
	case "views":
		for _, v := range health.Views(s, withValues) {
			row(v.Name, v.Layer, v.Materialized, v.Rows, orNull(v.RefreshedAt), v.Current, v.Error)
		}
	case "jobs":
		for _, j := range health.Jobs(s) {
			row(j.ID, j.Kind, j.Subject, j.Status, string(j.Engine), j.OpenedAt, orNull(j.EndedAt), j.Tasks, j.Retries, cmp.Or(j.Error, j.LastRetry))
		}
	default:
		readErr := g.eachDelivery(ctx, s, func(record *catalog.Delivery) {
			d, failure := intake.View{State: s, PII: withValues}.Delivery(record), ""
			var files []string
			for _, f := range d.Files {
				files = append(files, f.Name)
			}
			if d.Error != nil {
				failure = d.Error.Detail
			}
			if !withValues {
				files, failure = nil, ""
			}
			row(d.ID, d.Status, d.Sender, d.By, d.AcceptedAt, orNull(d.SettledAt), files, d.Tables,
				d.Rows.New, d.Rows.Changed, d.Rows.Unchanged, d.Rows.Deleted, d.Rows.Superseded, d.Rows.Bad, failure)
		})
		err = cmp.Or(readErr, err)
	}
	return err
}

func (g *Service) eachDelivery(ctx context.Context, s *state.State, visit func(*catalog.Delivery)) error {
	for _, d := range slices.AppendSeq(slices.Collect(s.Pending.All()), s.Ledger.All()) {
		if !d.DryRun {
			visit(d)
		}
	}
	return g.Intake.Files.Read(ctx, func(w *table.Workspace) {
		for d := range (ledger.Reader{Work: w, Archive: s.Archive()}).Before(math.MaxUint64) {
			if s.Delivery(d.ID) == nil {
				visit(d)
			}
		}
	})
}

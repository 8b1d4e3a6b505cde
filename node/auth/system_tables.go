package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"math"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node/health"
	"dossier/node/intake"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

// writeSystem writes a system table's rows, each as a JSON array.
func (svc *Service) writeSystem(ctx context.Context, s *state.State, a *model.Access, name string, out io.Writer) (err error) {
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
			row(v.Name, v.Layer, v.Materialized, v.Rows, orNull(v.RefreshedAt), v.Current, v.Error, v.LagSeconds, v.Incremental, v.Upkeep)
		}
	case "jobs":
		for _, j := range health.Jobs(s) {
			row(j.ID, j.Kind, j.Subject, j.Status, string(j.Engine), j.OpenedAt, orNull(j.EndedAt), j.Tasks, j.Retries, cmp.Or(j.Error, j.LastRetry))
		}
	default:
		readErr := svc.eachDelivery(ctx, s, func(record *catalog.Delivery) {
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

func (svc *Service) eachDelivery(ctx context.Context, s *state.State, visit func(*catalog.Delivery)) error {
	return svc.Files.Read(ctx, func(w *table.Workspace) {
		for d := range s.Deliveries(ledger.Reader{Work: w, Archive: s.Archive()}.Before(math.MaxUint64)) {
			visit(d)
		}
	})
}

func orNull(at time.Time) any {
	if at.IsZero() {
		return nil
	}
	return at
}

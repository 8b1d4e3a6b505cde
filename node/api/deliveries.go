package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/valyala/fasthttp"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/ingest/convert"
	"dossier/model"
	"dossier/node/intake"
	"dossier/storage/ledger"
)

// settled is true once a delivery is served or will not be. A repeat also waits
// for its original, so that a client that retries can then read what it sent.
func settled(id uint64) func(*state.State) bool {
	return func(s *state.State) bool {
		d := s.Pending.Get(id)
		if repeat := s.Ledger.Get(id); repeat != nil {
			d = s.Pending.Get(repeat.DuplicateOf)
		}
		return d == nil || d.Status.Settled()
	}
}

func (r *request) maySee(d *catalog.Delivery) bool {
	return r.Sender == "" || r.Sender == d.Sender
}

// readDelivery treats another sender's delivery as none.
func (s *Server) readDelivery(r *request, id uint64, read func(*catalog.Delivery, ledger.Reader) error) error {
	err := s.Intake.ReadDelivery(s.working, id, func(d *catalog.Delivery, archive ledger.Reader) error {
		if !r.maySee(d) {
			return intake.ErrNoDelivery
		}
		return read(d, archive)
	})
	if errors.Is(err, intake.ErrNoDelivery) {
		return r.notFound("%v", err)
	}
	return err
}

func (s *Server) findDelivery(r *request, id uint64) (shown client.Delivery, err error) {
	err = s.readDelivery(r, id, func(d *catalog.Delivery, _ ledger.Reader) error {
		shown = s.view(r).Delivery(d)
		return nil
	})
	return shown, err
}

func (s *Server) getDelivery(r *request) error {
	r.State = s.Coordinator.State()
	d, err := s.findDelivery(r, r.id())
	if err == nil {
		_, err = s.waitIfAsked(r, settled(r.id()))
	}
	if err == nil {
		d, err = s.findDelivery(r, r.id())
	}
	if err != nil {
		return err
	}
	return r.writeJSON(fasthttp.StatusOK, d)
}

func (s *Server) listDeliveries(r *request) error {
	limit, limitErr := r.limit()
	before, beforeErr := r.number("before", math.MaxUint64)
	status := catalog.Status(r.query("status"))
	onlyOpen, openErr := r.flag("open_rows")
	if err := cmp.Or(limitErr, beforeErr, openErr); err != nil {
		return err
	}
	if status != "" && !slices.Contains(listedStatuses, status) {
		return problem(fasthttp.StatusBadRequest, "status must be one of %v", listedStatuses)
	}
	var list []client.Delivery
	err := s.Intake.ReadLedger(s.working, func(now *state.State, archive ledger.Reader) error {
		list = []client.Delivery{}
		view := s.view(r)
		sources := []iter.Seq[*catalog.Delivery]{now.Pending.Before(before), now.Ledger.Before(before), archive.Before(before)}
		if status == catalog.Held || (status != "" && !status.Settled()) {
			sources = sources[:1] // only pending deliveries have such a status
		}
		var oldest uint64 // the archive is read no further back than it has to be
		if onlyOpen {
			oldest = oldestWithOpenRows(now)
		}
		for _, deliveries := range sources {
			full := len(list) + limit
			for d := range deliveries {
				if d.ID < oldest {
					break
				}
				// One that was retried or reverted may have an old record in the archive too.
				if newer := now.Delivery(d.ID); d.DryRun || !r.maySee(d) || (newer != nil && newer != d) {
					continue
				}
				if shown := view.Delivery(d); (status == "" || shown.Status == status) && (!onlyOpen || shown.OpenRows() > 0) {
					list = append(list, shown)
				}
				if len(list) == full {
					break
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortFunc(list, func(a, b client.Delivery) int { return cmp.Compare(b.ID, a.ID) })
	return r.writeJSON(fasthttp.StatusOK, list[:min(len(list), limit)])
}

func oldestWithOpenRows(s *state.State) uint64 {
	for q := range s.Quarantines.All() {
		if q.Open() > 0 {
			return q.Delivery
		}
	}
	return math.MaxUint64
}

var listedStatuses = []catalog.Status{
	catalog.Accepted, catalog.Committed, catalog.Served, catalog.Duplicate, catalog.Held, catalog.Rejected, catalog.Reverting, catalog.Reverted,
}

const previewRows, previewParts = 20, 50

func (s *Server) getPreview(r *request) error {
	return s.readDelivery(r, r.id(), func(d *catalog.Delivery, archive ledger.Reader) error {
		previews, job := []client.Preview{}, convert.Job{Model: r.State.Model(), Limits: s.Limits, Erased: s.Subjects.Erased(r.State)}
		var gone error
		for i, part := range d.Parts {
			t := job.Model.TableByID(part.Table)
			if t == nil || part.Captured != "" || len(previews) == previewParts {
				continue
			}
			rows, err := job.FirstRows(archive, d, i, previewRows)
			if errors.As(err, new(*ledger.GoneError)) {
				gone = err
				continue
			} else if err != nil {
				return err
			}
			preview := client.Preview{Table: t.Name, File: part.Name, Rows: append([][]json.RawMessage{}, rows...)}
			for _, c := range t.Stored {
				preview.Columns = append(preview.Columns, c.Name)
			}
			previews = append(previews, preview)
		}
		if len(previews) == 0 && gone != nil {
			return gone
		}
		return r.writeJSON(fasthttp.StatusOK, previews)
	})
}

func (s *Server) retryDelivery(r *request) error { return s.reopen(r, s.Intake.Retry) }

func (s *Server) revertDelivery(r *request) error {
	return s.reopen(r, func(ctx context.Context, id uint64) error { return s.Intake.Revert(ctx, id, r.Name) })
}

func (s *Server) reopen(r *request, how func(context.Context, uint64) error) error {
	if r.Stale != nil {
		return r.Stale
	}
	if err := how(s.working, r.id()); err != nil {
		return err
	}
	return s.getDelivery(r)
}

func (s *Server) releaseDelivery(r *request) error { return s.decide(r, true) }

func (s *Server) discardDelivery(r *request) error { return s.decide(r, false) }

func (s *Server) decide(r *request, release bool) error {
	if _, err := s.do(r, plan.Command{Decide: &plan.Decide{Delivery: r.id(), Release: release, By: r.Name}}); err != nil {
		return err
	}
	return s.getDelivery(r)
}

// view shows deliveries and their problems as the caller may see them.
func (s *Server) view(r *request) intake.View {
	return intake.View{State: s.Coordinator.State(), PII: r.Access.May(model.SeePII) && s.Auth.CanShowPII() == nil}
}

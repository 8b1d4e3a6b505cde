package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

// ReadLedger reads the latest state and its archive. After an error it reads again if the archive has grown meanwhile, or been compacted and swept.
func (in *Intake) ReadLedger(ctx context.Context, read func(*state.State, ledger.Reader) error) error {
	for {
		s := in.Coordinator.State()
		var readErr error
		err := in.Files.Read(ctx, func(w *table.Workspace) { readErr = read(s, ledger.Reader{Work: w, Archive: s.Archive()}) })
		err = cmp.Or(err, readErr)
		if err == nil || ctx.Err() != nil || in.Coordinator.State().Tables.Get(catalog.LedgerTable) == s.Tables.Get(catalog.LedgerTable) {
			return err
		}
	}
}

// ErrNoDelivery says that a delivery is in neither the state nor the archive.
var ErrNoDelivery = &plan.Refusal{Reason: plan.NotFound, Detail: "there is no such delivery; see `dossier deliveries`"}

// findDelivery asks the state first, since the archive's record may be an older one.
func findDelivery(s *state.State, archive ledger.Reader, id uint64) *catalog.Delivery {
	if d := s.Delivery(id); d != nil {
		return d
	}
	return archive.Delivery(id)
}

// ReadDelivery is ReadLedger for one delivery, wherever its record is.
func (in *Intake) ReadDelivery(ctx context.Context, id uint64, read func(*catalog.Delivery, ledger.Reader) error) error {
	return in.ReadLedger(ctx, func(s *state.State, archive ledger.Reader) error {
		d := findDelivery(s, archive, id)
		if d == nil {
			return ErrNoDelivery
		}
		return read(d, archive)
	})
}

// Retry takes a rejected delivery's original files in again, for today's model and keys. It keeps its ID, and so its rank.
func (in *Intake) Retry(ctx context.Context, id uint64) error {
	return in.ReadDelivery(ctx, id, func(d *catalog.Delivery, archive ledger.Reader) error {
		if d.Status != catalog.Rejected || d.DryRun {
			return &plan.Refusal{Reason: plan.Conflict, Detail: fmt.Sprintf("delivery %d is %s, and only a rejected one can be retried", id, d.Status)}
		}
		if d.Source != "" {
			return in.retryCaptured(ctx, d, archive)
		}
		upload := in.NewUpload(d.Sender)
		defer upload.Close()
		for _, part := range catalog.Distinct(d.Originals()) {
			original, err := archive.Open(part.Stored())
			if err != nil {
				return err
			}
			if t := upload.Model.TableByID(part.Table); !part.Named {
				part.TableName = ""
			} else if t != nil {
				part.TableName = t.Name // it may have been renamed
			}
			if err := errors.Join(upload.Receive(part.TableName, part.Name, original), original.Close()); err != nil {
				return err
			}
		}
		_, err := in.Land(ctx, upload, plan.Land{By: d.By, Retry: id, FirstAcceptedAt: d.ReceivedAt()})
		return err
	})
}

// retryCaptured retries a source's delivery. It copies the files, since the planner takes a landing with the same file names for a repeat.
func (in *Intake) retryCaptured(ctx context.Context, d *catalog.Delivery, archive ledger.Reader) error {
	work, release := in.Begin(ctx)
	defer release()
	parts := slices.Clone(d.Parts)
	for i := range parts {
		original, err := archive.Open(parts[i].Stored())
		if err != nil {
			return err
		}
		local, err := work.TempFile()
		if err == nil {
			_, err = io.Copy(local, original)
		}
		if err = errors.Join(err, original.Close()); err != nil {
			return err
		}
		if parts[i].Raw, err = work.Save(local); err != nil {
			return err
		}
	}
	_, err := in.land(ctx, plan.Land{Parts: parts, By: d.By, Source: d.Source, Calls: d.Calls, Retry: d.ID, FirstAcceptedAt: d.ReceivedAt()})
	return err
}

// Revert starts undoing a served delivery.
func (in *Intake) Revert(ctx context.Context, id uint64, by string) error {
	command := plan.Revert{By: by}
	_, err := in.doWithLookup(ctx, plan.Command{Revert: &command}, &command.FingerprintLookup, func(archive ledger.Reader) (*catalog.Delivery, error) {
		command.Delivery = findDelivery(in.Coordinator.State(), archive, id)
		if command.Delivery == nil {
			return nil, ErrNoDelivery
		}
		return command.Delivery, nil
	})
	return err
}

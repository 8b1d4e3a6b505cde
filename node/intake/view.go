package intake

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/ingest/quarantine"
	"dossier/storage/ledger"
)

// View shows deliveries to one caller, by the rules of one state.
type View struct {
	State *state.State
	PII   bool
}

// Fault gives a problem's value only if the caller may see all of that table today.
func (v View) Fault(p *catalog.Problem) *client.Fault {
	if p == nil {
		return nil
	}
	detail := p.Describe(v.PII || v.State.Visibility().ShowsFaults(p.Table))
	return &client.Fault{Detail: detail, File: p.File, Line: p.Line, Path: p.Path, Column: p.Column}
}

func (v View) sumsOf(part catalog.Part) map[string]json.Number {
	sums := map[string]json.Number{}
	for _, sum := range part.Sums {
		if v.PII || v.State.Visibility().ShowsID(part.Table, sum.ColumnID) {
			sums[sum.Column] = json.Number(sum.Total)
		}
	}
	return sums
}

func (v View) filesOf(parts []catalog.Part) (files []client.DeliveredFile) {
	for _, part := range parts {
		files = append(files, client.DeliveredFile{
			Name: part.Name, Table: part.TableName, Bytes: part.Raw.Bytes, SHA256: part.SHA256, Removed: part.Raw.Gone, Redacted: part.Redacted.Name != "",
			Rows: part.Rows, BadRows: part.Quarantine.Rows, Undeclared: part.Undeclared, Sums: v.sumsOf(part),
		})
	}
	return files
}

// Delivery is what the API answers, and what a receipt holds.
func (v View) Delivery(d *catalog.Delivery) client.Delivery {
	shown := client.Delivery{
		ID: d.ID, Status: d.Status, By: d.By, Sender: d.Sender, Source: d.Source, DryRun: d.DryRun, AcceptedAt: d.ReceivedAt(), SettledAt: d.SettledAt,
		RevertedAt: d.RevertedAt, RevertedBy: d.RevertedBy, Corrects: v.correctedBy(d),
		DuplicateOf: d.DuplicateOf, Files: v.filesOf(d.Originals()), Rows: d.Total(), Tables: d.Counts, Error: v.Fault(d.Problem),
	}
	if !d.FirstAcceptedAt.IsZero() {
		shown.RetriedAt = d.AcceptedAt
	}
	if d.Received != nil {
		shown.Unwrapped = v.filesOf(d.Parts)
	}
	shown.Quarantine = v.quarantineOf(d)
	if d.Reverting {
		shown.Status = catalog.Reverting
	}
	if original := v.State.Pending.Get(d.DuplicateOf); original != nil {
		shown.OriginalHeld = original.Status == catalog.Held
	}
	return shown
}

func (v View) correctedBy(d *catalog.Delivery) (ids []string) {
	for q := range v.State.Quarantines.All() {
		if slices.ContainsFunc(q.Corrections, func(c catalog.Correction) bool { return c.Delivery == d.ID }) {
			ids = append(ids, strconv.FormatUint(q.Delivery, 10))
		}
	}
	return slices.Compact(ids)
}

func (v View) quarantineOf(d *catalog.Delivery) (sum *client.Quarantine) {
	for q := range v.State.QuarantinesOf(d.ID) {
		sum = cmp.Or(sum, &client.Quarantine{})
		open, uncorrected := q.Open(), q.Uncorrected()
		sum.Open += open
		sum.Dismissed += uncorrected - open
		sum.Corrected += q.Rows - q.Restated.Len() - uncorrected
		sum.DismissedBy = cmp.Or(sum.DismissedBy, q.DismissedBy)
		for _, c := range q.Corrections {
			if id := strconv.FormatUint(c.Delivery, 10); !slices.Contains(sum.CorrectedBy, id) {
				sum.CorrectedBy = append(sum.CorrectedBy, id)
			}
		}
	}
	return sum
}

// Rows gives access to a delivery's rows in quarantine.
func (v View) Rows(d *catalog.Delivery, archive ledger.Reader) quarantine.Rows {
	return quarantine.Rows{Archive: archive, Delivery: d, Record: func(delivery uint64, file int) *catalog.Quarantine {
		return v.State.Quarantines.Get(state.QuarantineKey(delivery, file))
	}}
}

// RowFault is Fault for a row in quarantine.
func (v View) RowFault(e *quarantine.Entry) client.Fault {
	fault := *v.Fault(e.Problem)
	fault.Status, fault.CorrectedBy = e.Status, e.CorrectedBy
	return fault
}

// BadRows lists a delivery's rows in quarantine, after skipping some.
func (v View) BadRows(d *catalog.Delivery, archive ledger.Reader, skip, limit int) ([]client.Fault, error) {
	entries, err := v.Rows(d, archive).Page(skip, limit)
	faults := []client.Fault{}
	for _, e := range entries {
		faults = append(faults, v.RowFault(e))
	}
	return faults, err
}

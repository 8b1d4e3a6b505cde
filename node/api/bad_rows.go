package api

import (
	"cmp"
	"fmt"

	"github.com/valyala/fasthttp"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/plan"
	"dossier/ingest/convert"
	"dossier/ingest/quarantine"
	"dossier/storage/ledger"
)

const longestShownValue = 2000

func (s *Server) listBadRows(r *request) error {
	skip, limit, err := r.page()
	if err != nil {
		return err
	}
	return s.readDelivery(r, r.id(), func(d *catalog.Delivery, archive ledger.Reader) error {
		faults, err := s.view(r).BadRows(d, archive, skip, limit)
		return cmp.Or(err, r.writeJSON(fasthttp.StatusOK, faults))
	})
}

// listBadValues masks nothing: in a bad row, any column may hold another's PII.
func (s *Server) listBadValues(r *request) error {
	skip, limit, err := r.page()
	if err != nil {
		return err
	}
	return s.readDelivery(r, r.id(), func(d *catalog.Delivery, archive ledger.Reader) error {
		entries, err := s.view(r).Rows(d, archive).Page(skip, limit)
		if d.Status == catalog.Rejected && skip == 0 {
			var refused *quarantine.Entry
			refused, err = (convert.Job{Model: r.State.Model(), Limits: s.Limits, Erased: s.Subjects.Erased(r.State)}).RefusedRow(archive, d)
			if refused != nil {
				entries = []*quarantine.Entry{refused}
			}
		}
		rows := []client.BadRow{}
		for _, e := range entries {
			row := client.BadRow{Fault: s.view(r).RowFault(e), Names: e.Names, Text: fmt.Sprintf("%.*s", longestShownValue, e.Row)}
			for _, value := range e.Values {
				row.Values = append(row.Values, fmt.Sprintf("%.*s", longestShownValue, value))
			}
			rows = append(rows, row)
		}
		return cmp.Or(err, r.writeJSON(fasthttp.StatusOK, rows))
	})
}

func (s *Server) dismissBadRows(r *request) error {
	if _, err := s.do(r, plan.Command{DismissRows: &plan.DismissRows{Delivery: r.id(), By: r.Name}}); err != nil {
		return err
	}
	return s.getDelivery(r)
}

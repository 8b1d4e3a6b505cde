package convert

import (
	"context"
	"encoding/json"
	"errors"

	"dossier/catalog"
	"dossier/ingest/unwrap"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/ledger"
)

// FirstRows reads one part of a delivery again, under the job's model, and gives its first good rows, with the values of the table's
// stored columns as JSON. It stops at a fault, which the delivery's own record tells of.
func (j Job) FirstRows(archive ledger.Reader, d *catalog.Delivery, number, most int) (rows [][]json.RawMessage, _ error) {
	t := j.Model.TableByID(d.Parts[number].Table)
	raw, err := archive.Open(d.Parts[number].Stored())
	if err != nil {
		return nil, err
	}
	defer raw.Close()
	ctx, stop := context.WithCancel(archive.Work.Context())
	defer stop()
	work := archive.Work.NewWorkspace(ctx, 0)
	defer work.Close()
	collect := rowVisitor(func(_, row []byte) {
		if len(rows) == most {
			stop()
		} else {
			rows = append(rows, asJSON(t, row))
		}
	})
	p := &part{Job: j, work: work, input: d.Input(number), output: &output{table: t, out: collect, groups: noRows, result: &catalog.Result{}}}
	p.input.ReadUnder, p.input.Quarantine = 0, catalog.File{} // as if it came now
	if err := p.bad.start(p, archive); err != nil {
		return nil, err
	}
	err = unwrap.Read(raw, p.input, unwrap.Options{Limits: j.Limits, TempFile: work.TempFile}, parts{p}.readFile)
	if len(rows) == most || errors.As(err, new(*catalog.Problem)) {
		return rows, nil
	}
	return rows, err
}

func asJSON(t *model.Table, row []byte) (values []json.RawMessage) {
	fields := tuple.Fields(nil).Split(row)
	for _, c := range t.Stored {
		values = append(values, value.AppendJSON(nil, c.Type, fields[c.Slot]))
	}
	return values
}

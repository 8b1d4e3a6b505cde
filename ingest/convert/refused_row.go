package convert

import (
	"errors"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/ingest/quarantine"
	"dossier/ingest/unwrap"
	"dossier/storage/ledger"
)

// A person waits for RefusedRow, so it reads no further than this.
const maxRefusedLine = 1_000_000

// RefusedRow reads the row that rejected a delivery from its file again, since no value that may be PII is stored with a problem.
// It is nil unless that row shows the same fault again: two files may have one name, and the model may have changed.
func (j Job) RefusedRow(archive ledger.Reader, d *catalog.Delivery) (found *quarantine.Entry, _ error) {
	t := j.Model.TableByID(d.Problem.Table)
	if t == nil || d.Problem.Line == 0 || d.Problem.Line > maxRefusedLine {
		return nil, nil
	}
	for i, stored := range d.Parts {
		if (stored.Table != t.ID && !stored.Wrapped) || stored.Captured != "" || stored.Raw.Gone != "" || found != nil {
			continue
		}
		p := &part{Job: j, work: archive.Work, output: &output{table: t}, input: d.Input(i)}
		raw, err := archive.Open(stored.Stored())
		if err != nil {
			return nil, err
		}
		err = unwrap.Read(raw, p.input, unwrap.Options{Limits: j.Limits, TempFile: p.work.TempFile}, func(m *unwrap.Member) (err error) {
			if m.Name == d.Problem.File && found == nil {
				found, err = p.rowOf(m, d.Problem)
			}
			return err
		})
		_ = raw.Close()
		if err != nil && !errors.As(err, new(*catalog.Problem)) {
			return nil, err
		}
	}
	return found, nil
}

func (p *part) rowOf(m *unwrap.Member, problem *catalog.Problem) (*quarantine.Entry, error) {
	readers, err := parts{p}.open(m)
	if err != nil {
		return nil, err
	}
	r := readers[slices.IndexFunc(readers, func(r *reader) bool { return r.part == p })]
	for {
		layout, cells, line, err := r.file.Next()
		broken, isBroken := errors.AsType[*format.BadRecord](err)
		switch {
		case err != nil && !isBroken:
			return nil, nil
		case layout != r.layout || line < problem.Line:
			continue
		case line > problem.Line || r.rows.bind() != nil:
			return nil, nil
		case isBroken && isSameFault(problem, broken.Problem):
			return &quarantine.Entry{Problem: new(*problem), Row: broken.Text}, nil
		case isBroken:
			continue
		}
		for again := range r.eachRow(cells, line) {
			if again == nil {
				_, _, again = r.rows.build(cells, line, line)
			}
			if isSameFault(problem, again) {
				entry := &quarantine.Entry{Problem: new(*problem)}
				entry.Value = again.Value
				r.rows.setAside(cells, entry)
				return entry, nil
			}
		}
	}
}

// isSameFault allows for a stored problem's value having been withheld, and its reason extended.
func isSameFault(stored, again *catalog.Problem) bool {
	return again != nil && again.Column == stored.Column &&
		(stored.Value == "" || again.Value == stored.Value) && strings.HasPrefix(stored.Reason, again.Reason)
}

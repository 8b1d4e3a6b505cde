package convert

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// A dead letter shows this much of its event. All of it stays with its delivery.
const maxLetterBytes = 64 << 10

type deadLetter struct {
	*catalog.Problem
	line     int64
	position string
	text     []byte
	// isErased says that it is about someone who has been erased.
	isErased bool
}

// deadLetters writes one task's rows of the table model.DeadLetters.
type deadLetters struct {
	out *table.Writer
	// earlier are the table's dead letters so far, and known has the delivery, part and line of each.
	// When events are read again, only those may fail: a new model must not lose rows that the old one could read.
	earlier []catalog.File
	known   map[string]bool
	// anyMayFail lifts that rule for a repair, in which the earlier dead letters may be what is damaged.
	anyMayFail bool
	// breakViews has the reason of each earlier one that broke a view. Those stay out, unless replay is set.
	breakViews map[string]string
	replay     bool
}

// wholeRow, in place of a column's name, marks a dead letter that could be read but broke a view.
const wholeRow = "*"

func letterText(letter tuple.Fields, column string) string {
	if f := letter[model.DeadLetters.Column(column).Slot]; !f.IsNull() {
		return string(f.Text())
	}
	return ""
}

func arrivalOf(p *part, line int64) []byte {
	return tuple.AppendInt(tuple.AppendInt(tuple.AppendInt(nil, int64(p.input.Delivery)), int64(p.input.Part)), line)
}

func (d *deadLetters) loadEarlier(w *table.Workspace) {
	if d.known != nil {
		return
	}
	d.known, d.breakViews = map[string]bool{}, map[string]string{}
	for letter := range lettersIn(w, d.earlier) {
		arrival := string(table.AppendArrival(nil, model.DeadLetters, letter))
		d.known[arrival] = true
		if letterText(letter, "column_name") == wholeRow {
			d.breakViews[arrival] = letterText(letter, "reason")
		}
	}
}

// setAside gives the problem of a line that must stay out because it breaks a view, or nil.
func (d *deadLetters) setAside(p *part, line int64) *catalog.Problem {
	reason := p.input.SetAside[line]
	if len(d.earlier) > 0 && !d.replay {
		d.loadEarlier(p.work)
		reason = d.breakViews[string(arrivalOf(p, line))]
	}
	if reason == "" {
		return nil
	}
	return &catalog.Problem{Column: wholeRow, Reason: reason}
}

func fingerprint(text []byte) string { return fmt.Sprintf("%.16x", sha256.Sum256(text)) }

func lettersIn(w *table.Workspace, files []catalog.File) iter.Seq[tuple.Fields] {
	return func(yield func(tuple.Fields) bool) {
		var fields tuple.Fields
		for row := range w.Scan(w.Expand(files)...) {
			fields = fields.Split(row)
			if !yield(fields) {
				return
			}
		}
	}
}

func (d *deadLetters) add(p *part, l deadLetter) error {
	arrival, isReread := arrivalOf(p, l.line), p.input.ReadUnder != 0 && !d.anyMayFail
	if isReread {
		d.loadEarlier(p.work)
	}
	l.Line = l.line
	if isReread && !d.known[string(arrival)] {
		if err := p.work.Err(); err != nil {
			return err
		}
		return l.Problem
	}
	shown := strings.ToValidUTF8(string(l.text[:min(len(l.text), maxLetterBytes)]), "\uFFFD")
	if p.input.Captured == catalog.Events && slices.ContainsFunc(p.table.Columns, func(c *model.Column) bool { return c.Drop }) {
		shown = "" // the event may hold a dropped column's value
	}
	if l.isErased {
		shown = ""
	}
	reason := catalog.Problem{Reason: l.Reason, ColumnID: l.ColumnID}
	row := tuple.AppendInt(tuple.AppendInt(tuple.AppendText(nil, []byte(p.table.Name)), int64(p.input.Delivery)), p.input.AcceptedAt.UnixMicro())
	for _, text := range []string{l.position, l.Column, reason.Error(), shown, fingerprint(l.text)} {
		row = appendOptional(row, []byte(text))
	}
	row = tuple.AppendNull(tuple.AppendInt(tuple.AppendNull(append(row, arrival...)), p.input.AcceptedAt.UnixMicro()))
	d.out.Add(arrival, row)
	return nil
}

package convert

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/ingest/unwrap"
	"dossier/model"
)

// readFile converts one plain file, and then checks what only the whole file shows.
func (all parts) readFile(m *unwrap.Member) error {
	readers, err := all.open(m)
	if err != nil {
		return err
	}
	var bindings []*binding
	for _, r := range readers {
		if err := r.start(readers); err != nil {
			return r.blame(err)
		}
		bindings = append(bindings, r.rows.bindings...)
	}
	if err := refuseCopiedPII(readers); err != nil {
		return err
	}
	err = all.copyRows(m.Name, readers)
	for _, r := range readers {
		if r.part == nil {
			continue
		}
		r.rows.binding = r.rows.bindings[0]
		r.part.lines += max(r.last, 1)
		r.part.result.HoldsErased = r.part.result.HoldsErased || r.rows.metErased
		r.part.erasedLines = r.rows.erasedLines
		r.part.spare = r.part.spare.Union(r.rows.binding.spareNames())
		undeclared := r.undeclaredNames(readers, bindings)
		r.part.undeclared = r.part.undeclared || len(undeclared) > 0
		if err == nil && !r.how.lenient {
			err = r.blame(r.finish(undeclared))
		}
	}
	return err
}

// undeclaredNames gives each table of a tree those of the whole file, since a list that is renamed shows up among its parent's fields.
func (r *reader) undeclaredNames(readers []*reader, bindings []*binding) (names []string) {
	if r.rows.binding.header.Path == nil {
		return append(r.rows.binding.undeclaredNames(bindings), r.rows.binding.header.Unread...)
	}
	for _, other := range readers {
		names = append(names, other.rows.bindings[0].undeclaredNames(bindings)...)
	}
	return names
}

// refuseCopiedPII is for what the model's check cannot see: that a position is the field which a PII column reads by its name, or the other way round.
func refuseCopiedPII(readers []*reader) error {
	type source struct {
		header *format.Header
		field  int
	}
	marked := map[source]*model.Column{}
	for _, isPII := range []bool{true, false} {
		for _, r := range readers {
			b := r.rows.bindings[0]
			if b.lenient || b.header.Line == 0 || len(b.first.When) > 0 || b.update() != nil {
				continue
			}
			for _, c := range b.table.Stored {
				for _, field := range b.fields[c.Slot] {
					if other := marked[source{b.header, field}]; isPII && c.PII {
						marked[source{b.header, field}] = c
					} else if !isPII && other != nil && !c.PII && !c.SaysPII {
						return r.blame(&catalog.Problem{Line: b.header.Line, Column: c.Name, Reason: fmt.Sprintf(
							"this is read from the same field as %s, which is PII; mark it `pii: true`, or `pii: false` if it is not", other.Name)})
					}
				}
			}
		}
	}
	return nil
}

// blame gives a problem the reader's table.
func (r *reader) blame(err error) error {
	if problem, ok := errors.AsType[*catalog.Problem](err); ok && r.part != nil {
		problem.Table = cmp.Or(problem.Table, r.part.table.ID)
	}
	return err
}

func (r *reader) start(readers []*reader) (err error) {
	p := r.part
	r.totals = newTotals(r.rows)
	if p == nil {
		return nil
	}
	if r.how.corrections && !r.how.lenient && p.table.Quarantine.Rows == 0 {
		return &catalog.Problem{Reason: fmt.Sprintf(
			"this file corrects rows in quarantine, and table %s has no `bad_rows: quarantine`; mend the rows in the whole file, and send that", p.table.Name)}
	}
	p.constantsHash = 0
	for _, text := range r.how.constants {
		p.constantsHash += xxhash.Sum64String(text)
	}
	if r.groups, err = newGroups(p.groups, r.rows, p.lines); err != nil {
		return err
	}
	for i := 0; r.groups != nil && i < len(readers); i++ {
		if feed, hasColumns := r.groups.feedFrom(readers[i].rows); hasColumns {
			readers[i].feeds = append(readers[i].feeds, feed)
		}
	}
	return p.scope.startFile(r.rows, p.result)
}

func (all parts) copyRows(name string, readers []*reader) error {
	work, file := all[0].work, readers[0].file
	for n := 0; n%1024 != 0 || !work.Failed(nil); n++ {
		layout, cells, line, err := file.Next()
		var broken *format.BadRecord
		if err != nil {
			broken, _ = errors.AsType[*format.BadRecord](err)
		}
		if err != nil && broken == nil {
			return all.end(readers, line, err)
		}
		// The header's faults come first: a wrong delimiter is better explained by missing columns than by a row's width.
		r := readers[layout]
		if problem := r.rows.bind(); problem != nil {
			return r.blame(problem)
		}
		if err := r.take(name, cells, line, broken); err != nil {
			return r.blame(err)
		}
	}
	return work.Err()
}

// end chooses what to report when err ends a file, which is nothing for io.EOF. An earlier bad row goes before
// a problem on a later line. A problem without a line, such as damage, goes first, since it may have caused the bad rows.
func (all parts) end(readers []*reader, line int64, err error) error {
	for _, r := range readers {
		r.last = max(r.last, line)
		if problem := r.rows.bind(); problem != nil {
			return r.blame(problem)
		}
	}
	problem, isProblem := errors.AsType[*catalog.Problem](err)
	switch first := all.firstRejecting(); {
	case !isProblem:
		return ignoreEOF(err)
	case problem.Line > 0 && first != nil:
		return first
	}
	return err
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// firstRejecting finds the earliest bad row of a table that has no quarantine.
func (all parts) firstRejecting() (first *catalog.Problem) {
	for _, p := range all {
		if p.bad.rejects() && (first == nil || p.bad.first.Line < first.Line) {
			first = p.bad.first
		}
	}
	return first
}

func (r *reader) finish(undeclared []string) error {
	p, b := r.part, r.rows.binding
	if len(undeclared) > 0 {
		p.reportLacked(b)
	}
	p.reportSuccessors()
	if problem := b.unmatched(); problem != nil && r.totals.count > 0 {
		return problem
	}
	for _, name := range undeclared {
		if len(p.result.Undeclared) < catalog.MostUndeclared && !slices.Contains(p.result.Undeclared, name) {
			p.result.Undeclared = append(p.result.Undeclared, name)
		}
	}
	// A bad row may be why a total is wrong, so it is reported instead.
	if p.bad.rejects() {
		return nil
	}
	if problem := cmp.Or(r.rows.checkEnd(), r.totals.check(r.file.Stated(r.layout))); problem != nil {
		return problem
	}
	return nil
}

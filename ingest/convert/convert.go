// Package convert is the job that reads delivered files into history: it binds
// a file's fields to a table's columns, and checks every value against its type.
package convert

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/model"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

// After a bad row the rest are only counted, up to this many, so that a wholly wrong file is refused at once.
const maxBadRows = 1000

// Job is what a convert task needs besides its files.
type Job struct {
	Model *model.Model
	// Earlier returns the models applied from that version on, oldest first. It serves files that are read again.
	Earlier func(version uint64) []*model.Model
	// Archive is the ledger that has the task's archived files.
	Archive catalog.Current
	Limits  catalog.Limits
}

// Run reads the task's files. A fault in one of them is a result, not an error.
func (j Job) Run(w *table.Workspace, task *catalog.ConvertTask) (*catalog.Result, error) {
	t := j.Model.TableByID(task.Table)
	out := w.NewWriter(table.HistoryLayout(t))
	result := &catalog.Result{}
	for input := range j.inputs(w, task) {
		undeclared, err := j.readFile(w, t, input, out)
		var problem *catalog.Problem
		if errors.As(err, &problem) {
			problem.File, problem.Table = input.Name, t.ID
			if input.ReadUnder != 0 {
				problem.File = fmt.Sprintf("%s of delivery %d", input.Name, input.Delivery)
				problem.Reason, _, _ = strings.Cut(problem.Reason, ";")
				problem.Reason += "; every file ever accepted is read again, in the format of its time, so keep the old declaration or list the value under `null_if`"
			}
			return &catalog.Result{Problem: problem}, nil
		} else if err != nil {
			return nil, fmt.Errorf("convert %s: %w", input.Raw.Name, err)
		}
		result.Undeclared = undeclared
	}
	result.History = out.Close()
	return result, nil
}

func (j Job) inputs(w *table.Workspace, task *catalog.ConvertTask) iter.Seq[catalog.Input] {
	return func(yield func(catalog.Input) bool) {
		more := func(inputs []catalog.Input) bool {
			return !slices.ContainsFunc(inputs, func(input catalog.Input) bool { return !yield(input) })
		}
		if !more(task.Inputs) {
			return
		}
		for d := range (ledger.Reader{Work: w, Archive: j.Archive}).Before(task.ArchivedTo) {
			if d.ID < task.ArchivedFrom || !more(d.AppliedInputs(task.Table)) {
				return
			}
		}
	}
}

func (j Job) readFile(w *table.Workspace, t *model.Table, input catalog.Input, out *table.Writer) (undeclared []string, err error) {
	raw, err := ledger.Reader{Work: w, Archive: j.Archive}.Original(input)
	if err != nil {
		return nil, err
	}
	defer raw.Close()
	how := firstReading(t)
	if input.ReadUnder != 0 {
		how = laterReading(t, j.Earlier(input.ReadUnder))
	}
	records, err := format.Open(raw, format.Options{
		Name: input.Name, Format: how.format, Expected: how.expected(), Limits: j.Limits, TempFile: w.TempFile,
	})
	if err != nil {
		return nil, err
	}
	rows := j.newRowBuilder(how, records.Header(), input)
	if err := copyRows(w, records, rows, out); err != nil {
		return nil, err
	}
	return rows.binding.undeclaredNames(), nil
}

func copyRows(w *table.Workspace, records format.Reader, rows *rowBuilder, out *table.Writer) error {
	var first *catalog.Problem
	for n := 0; n%1024 != 0 || !w.Failed(nil); n++ {
		cells, line, readErr := records.Next()
		// The header's faults come first: a wrong delimiter is better explained by missing columns than by a row's width.
		if problem := rows.binding.update(); problem != nil {
			return problem
		}
		if readErr != nil {
			var problem *catalog.Problem
			switch {
			case errors.As(readErr, &problem) && (first == nil || problem.Line == 0): // damage explains any bad row before it
				problem.BadRows = min(problem.Line, 1)
				return problem
			case problem == nil && !errors.Is(readErr, io.EOF):
				return readErr
			case first != nil:
				return first
			}
			return nil
		}
		switch key, row, problem := rows.build(cells, line); {
		case problem != nil:
			first = cmp.Or(first, problem)
			if first.BadRows++; first.BadRows == maxBadRows {
				return first
			}
		case first == nil:
			out.Add(key, row)
		}
	}
	return w.Err()
}

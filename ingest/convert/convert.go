// Package convert is the job that reads delivered files into history: it binds
// a file's fields to a table's columns, and checks every value against its type.
//
// [Job.Run] reads each input as a part. For each file of a part, a reading says which settings apply, a binding matches
// the header to the columns, and a rowBuilder turns records into history rows. [Differ] uses the same builder to compare a pull with its table.
//
// Invariants:
//
//  1. A fault in the data is a result, with a *catalog.Problem and no history. An error is the machine's, and the task is tried again.
//  2. No row is skipped unnoticed. A bad one rejects its delivery, goes to quarantine, or, if a source brought it, becomes a dead letter.
//  3. A problem's Reason quotes no value of a row, and Run leaves its Value out wherever that could be PII.
//  4. A dropped column's values reach no row of history.
//  5. A file that is read again has the format of the model that first read it, and the rows that were set aside then stay aside.
package convert

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/ingest/unwrap"
	"dossier/model"
	"dossier/storage/lake"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

// Job is what a convert task needs besides its files.
type Job struct {
	Model *model.Model
	// Earlier returns the models applied from that version on, oldest first. It serves files that are read again.
	Earlier func(version uint64) []*model.Model
	// Archive is the ledger that has the task's archived files.
	Archive catalog.Current
	Limits  catalog.Limits
	// GivenUp reports whether a person has accepted the loss of a file. It may be nil.
	GivenUp func(name string) bool
}

// Run reads the task's files. A fault in one of them is a result, not an error.
func (j Job) Run(w *table.Workspace, task *catalog.ConvertTask) (*catalog.Result, error) {
	t := j.Model.TableByID(task.Table)
	out := w.NewWriter(table.HistoryLayout(t))
	result := &catalog.Result{}
	dead := &deadLetters{out: w.NewWriter(table.HistoryLayout(model.DeadLetters)), earlier: task.Dead, anyMayFail: task.Repairs, replay: task.Replay}
	empty := slices.Clone(t.Stored)
	for input := range j.inputs(w, task) {
		if slices.Contains(task.Reverted, input.Delivery) {
			continue
		}
		if j.isGivenUp(input) {
			result.Without = append(result.Without, input)
			continue
		}
		p := &part{Job: j, work: w, table: t, input: input, out: out, dead: dead, result: result, empty: &empty}
		err := p.read()
		// A damaged original is a result. Damage to the ledger fails the workspace instead, since a later attempt may find that repaired.
		if errors.As(err, new(*lake.DamageError)) && w.Err() == nil {
			return &catalog.Result{Problem: lostInput(input, err)}, nil
		} else if problem, ok := errors.AsType[*catalog.Problem](err); ok {
			p.completeProblem(problem)
			return &catalog.Result{Problem: problem}, nil
		} else if err != nil {
			return nil, fmt.Errorf("convert %s: %w", input.Raw.Name, err)
		}
	}
	for _, c := range empty {
		result.Contents.Empty = append(result.Contents.Empty, c.ID)
	}
	result.History, result.Dead = out.Close(), dead.out.Close()
	return result, nil
}

func (j Job) isGivenUp(input catalog.Input) bool {
	return j.GivenUp != nil && input.ReadUnder != 0 && j.GivenUp(input.Raw.Name)
}

func lostInput(input catalog.Input, damage error) *catalog.Problem {
	if input.ReadUnder == 0 {
		return &catalog.Problem{File: input.Name, Reason: damage.Error() + "; send it again"}
	}
	return &catalog.Problem{
		File:   fmt.Sprintf("%s of delivery %d", input.Name, input.Delivery),
		Reason: damage.Error() + "; put it back from a copy and run `dossier scrub`, or do without its rows by `dossier scrub --give-up`",
	}
}

// inputs yields the task's own inputs, and then those of its archived deliveries.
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

// part is the reading of one input, which may be several files out of one archive.
type part struct {
	Job
	work   *table.Workspace
	table  *model.Table
	input  catalog.Input
	out    *table.Writer
	dead   *deadLetters
	result *catalog.Result
	// empty has the columns for which none of the task's rows has had a value.
	empty *[]*model.Column
	// undeclared says that one of its files has fields that the table does not declare.
	undeclared bool
	// lines counts those of the part's earlier files. With a row's own line, it makes the row's location.
	lines int64
	bad   badRows
	scope scope
	// successors are undeclared fields of the JSON file in hand that may be a column's new name.
	successors successors
	// constantsHash is a hash of the values that the file's name and sender give to every row.
	constantsHash uint64
	hashed        []byte
}

func (p *part) read() error {
	archive := ledger.Reader{Work: p.work, Archive: p.Archive}
	raw, err := archive.Open(p.input.Raw)
	if err != nil {
		return err
	}
	defer raw.Close()
	if p.input.Captured != "" {
		return p.readCaptured(io.NewSectionReader(raw, 0, p.input.Raw.Bytes))
	}
	if err := p.bad.start(p, archive); err != nil {
		return err
	}
	if err := unwrap.Read(raw, p.input, unwrap.Options{Limits: p.Limits, TempFile: p.work.TempFile}, p.readFile); err != nil {
		return err
	}
	if p.input.ReadUnder == 0 {
		p.reportLineEnd(raw)
		p.findCopy(archive)
	}
	p.result.Quarantine, err = p.bad.finish()
	return err
}

// completeProblem makes a problem fit to be stored and shown.
func (p *part) completeProblem(problem *catalog.Problem) {
	problem.Table = p.table.ID
	if p.input.ReadUnder != 0 {
		// The sender cannot mend a file that was accepted long ago, so the remedy after the semicolon is replaced.
		problem.File = fmt.Sprintf("%s of delivery %d", problem.File, p.input.Delivery)
		problem.Reason, _, _ = strings.Cut(problem.Reason, ";")
		problem.Reason += "; every file ever accepted is read again, in the format of its time, " +
			"so keep the old declaration, list the value under `null_if`, or revert that delivery"
	}
	if p.mayMisplacePII() {
		problem.Value = "" // the state has a problem for good, and shows it to every loader
	}
}

// mayMisplacePII reports whether a bad value may be PII that has slipped into another column. Undeclared fields count as PII.
func (p *part) mayMisplacePII() bool {
	return p.undeclared || p.input.Captured != "" || p.table.HasPII()
}

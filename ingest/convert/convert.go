// Package convert is the job that reads delivered files into history: it binds
// a file's fields to a table's columns, and checks every value against its type.
//
// [Job.Run] reads each input once, as a part for each table that shares it. Each file of it has a reader for each table. There a reading says which
// settings apply, a binding matches the header to the columns, and a rowBuilder turns records into history rows.
// Events and pulls go through the same builder, and [Differ] uses it to compare a pull with its table.
//
// Invariants:
//
//  1. A fault in the data is a result, with a *catalog.Problem and no history. An error is the machine's, and the task is tried again.
//  2. No row is skipped unnoticed. A bad one rejects its delivery, goes to quarantine, or, if a source brought it, becomes a dead letter.
//  3. A problem's Reason quotes no value of a row, and Run leaves its Value out wherever that could be PII.
//  4. A dropped column's values reach no row of history.
//  5. A file that is read again has the format of the model that first read it, and the rows that were set aside then stay aside.
//  6. A table gets the same rows from a shared file whether that is read for it alone, or for all its tables.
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
	"dossier/ingest/unwrap"
	"dossier/model"
	"dossier/model/erased"
	"dossier/model/tuple"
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
	// Expired gives a table's catalog.Expiry.Through. It may be nil.
	Expired func(table int) uint64
	// Erased lists the people who must stay out. Stored gives a table whose originals may have gone. Both may be nil.
	Erased *erased.List
	Stored func(table int) Stored

	// judges has one for each table of the task that is running, since a judge keeps what all of a part's files have said.
	judges map[int]*erased.Judge
}

// Run reads the task's files. A fault in one of them is a result, not an error.
func (j Job) Run(w *table.Workspace, task *catalog.ConvertTask) (*catalog.Result, error) {
	var outputs []*output
	j.judges = map[int]*erased.Judge{}
	for _, id := range append([]int{task.Table}, task.With...) {
		t := j.Model.TableByID(id)
		j.judges[id] = j.judgeOf(id)
		out, groups := w.NewBackgroundWriter(table.HistoryLayout(t)), w.NewBackgroundWriter(table.GroupsLayout(t))
		defer out.Wait()
		defer groups.Wait()
		outputs = append(outputs, newOutput(w, t, task, out, groups))
	}
	gone := map[catalog.Origin]catalog.Input{}
	for input := range j.inputs(w, task) {
		if slices.Contains(task.Reverted, input.Delivery) {
			continue
		}
		if j.isGivenUp(input) {
			outputs[0].result.Without = append(outputs[0].result.Without, input)
			continue
		}
		// A file that is kept for a hold has rows that history has let go of, and which must not come back.
		if input.Raw.Gone != "" || (input.ReadUnder != 0 && j.Expired != nil && input.Delivery <= j.Expired(task.Table)) {
			gone[catalog.Origin{Delivery: input.Delivery, Part: input.Part}] = input
			continue
		}
		var all parts
		for i, o := range outputs {
			all = append(all, &part{Job: j, work: w, output: o, input: input})
			all[i].input.Part += i
		}
		err := all.read()
		// A damaged original is a result. Damage to the ledger fails the workspace instead, since a later attempt may find that repaired.
		if errors.As(err, new(*lake.DamageError)) && w.Err() == nil {
			return &catalog.Result{Problem: lostInput(input, err)}, nil
		} else if problem, ok := errors.AsType[*catalog.Problem](err); ok {
			all.completeProblem(problem)
			return &catalog.Result{Problem: problem}, nil
		} else if err != nil {
			return nil, fmt.Errorf("convert %s: %w", input.Raw.Name, err)
		}
		if input.ReadUnder == 0 {
			all.reportErased()
		}
	}
	if len(gone) > 0 {
		if problem := j.carryOver(w, outputs[0], task, gone); problem != nil {
			return &catalog.Result{Problem: problem}, nil
		}
	}
	result := outputs[0].close()
	for _, o := range outputs[1:] {
		result.With = append(result.With, *o.close())
	}
	return result, nil
}

// output is what a task makes for one table.
type output struct {
	table       *model.Table
	out, groups rowWriter
	dead        *deadLetters
	result      *catalog.Result
	// empty has the columns for which none of the task's rows has had a value.
	empty []*model.Column
	sums  []*sum
	// spare is as in catalog.File, for all the task's files.
	spare catalog.NameSet
}

func newOutput(w *table.Workspace, t *model.Table, task *catalog.ConvertTask, out, groups rowWriter) *output {
	o := &output{
		table:  t,
		out:    out,
		groups: groups,
		result: &catalog.Result{},
		empty:  slices.Clone(t.Stored),
		dead:   &deadLetters{out: w.NewWriter(table.HistoryLayout(model.DeadLetters)), earlier: task.Dead, anyMayFail: task.Repairs, replay: task.Replay},
	}
	if len(task.Inputs) == 1 && task.Inputs[0].ReadUnder == 0 && task.Inputs[0].Captured == "" {
		o.sums = newSums(t)
	}
	return o
}

func (o *output) close() *catalog.Result {
	for _, c := range o.empty {
		o.result.Contents.Empty = append(o.result.Contents.Empty, c.ID)
	}
	for _, sum := range o.sums {
		o.result.Sums = append(o.result.Sums, sum.total())
	}
	o.result.History, o.result.Dead = append(o.out.Close(), o.groups.Close()...), o.dead.out.Close()
	for i := range o.result.History {
		o.result.History[i].Spare = o.spare
	}
	return o.result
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

// part is the reading of one input for one table. An input may be several files out of one archive.
type part struct {
	Job
	*output
	work  *table.Workspace
	input catalog.Input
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
	// erasedLines are those of the records of erased people.
	erasedLines []int64
	observed    tuple.Fields
}

// parts are those that share one input.
type parts []*part

func (all parts) read() error {
	lead := all[0]
	archive := ledger.Reader{Work: lead.work, Archive: lead.Archive}
	raw, err := archive.Open(lead.input.Raw)
	if err != nil {
		return err
	}
	defer raw.Close()
	if lead.input.Captured != "" {
		lead.spare = catalog.AnyName()
		return lead.readCaptured(io.NewSectionReader(raw, 0, lead.input.Raw.Bytes))
	}
	for _, p := range all {
		if err := p.bad.start(p, archive); err != nil {
			return err
		}
	}
	if err := unwrap.Read(raw, lead.input, unwrap.Options{Limits: lead.Limits, TempFile: lead.work.TempFile}, all.readFile); err != nil {
		return err
	}
	if first := all.firstRejecting(); first != nil {
		return first
	}
	for _, p := range all {
		if p.input.ReadUnder == 0 {
			p.reportLineEnd(raw)
			p.findCopy(archive)
		}
		if p.result.Quarantine, err = p.bad.finish(); err != nil {
			return err
		}
	}
	return nil
}

// completeProblem makes a problem fit to be stored and shown.
func (all parts) completeProblem(problem *catalog.Problem) {
	p := all[0]
	problem.Table = cmp.Or(problem.Table, p.table.ID)
	if p.input.ReadUnder != 0 {
		// The sender cannot mend a file that was accepted long ago, so the remedy after the semicolon is replaced.
		problem.File = fmt.Sprintf("%s of delivery %d", problem.File, p.input.Delivery)
		problem.Reason, _, _ = strings.Cut(problem.Reason, ";")
		problem.Reason += "; every file ever accepted is read again, in the format of its time, " +
			"so keep the old declaration, list the value under `null_if`, or revert that delivery"
	}
	if slices.ContainsFunc(all, (*part).mayMisplacePII) {
		problem.Value = "" // the state has a problem for good, and shows it to every loader
	}
}

// mayMisplacePII reports whether a bad value may be PII that has slipped into another column. Undeclared fields count as PII.
func (p *part) mayMisplacePII() bool {
	return p.undeclared || p.input.Captured != "" || slices.ContainsFunc(p.Model.FileSharers(p.table), (*model.Table).HasPII)
}

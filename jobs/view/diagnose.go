package view

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/jobs/dedupe"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// Diagnose finds the rows of a delivery that break a view, by trying halves of its keys.
//
// A trial dedupes a range of keys and follows the views, and none of it is published. Only a half that fails is split further, so one
// fault among n rows takes about 2 log n trials, of ever fewer rows. If both halves pass, the fault needs rows from each, as two
// rows with one key do. The second half is then searched with the first applied too, so that the row with the later key is blamed.
//
// A row may also fail only because it is tried without another, as when two rows swap their keys. So a row
// counts only if it fails as the whole delivery does. Any other fault is found when the delivery is tried without those rows.
//
// It finds nothing if the fault is in what the delivery removes, or if the search outlasts what one query may take.
func (j Job) Diagnose(w *table.Workspace, task *catalog.DiagnoseTask) *catalog.Result {
	task = new(*task)
	task.Dedupes = slices.Clone(task.Dedupes)
	for i := range task.Dedupes {
		task.Dedupes[i].History, _ = catalog.SplitGroups(w.Expand(task.Dedupes[i].History))
	}
	d := &diagnosis{Job: j, work: w, task: task, deadline: time.Now().Add(j.Engine.Timeout)}
	for number := range task.Dedupes {
		d.listKeys(number)
	}
	if len(d.keys) > 0 {
		d.sought = d.try(0, len(d.keys))
	}
	if d.sought != nil {
		d.search(0, 0, len(d.keys), d.sought)
	}
	if d.stopped {
		return &catalog.Result{}
	}
	return &catalog.Result{Faults: d.faults}
}

type diagnosis struct {
	Job
	work     *table.Workspace
	task     *catalog.DiagnoseTask
	deadline time.Time
	// keys are in the order of the task's dedupes, and then in their own.
	keys []deliveredKey
	// sought is how all of them fail together. failing counts the rows that fail in any way.
	sought  *catalog.Problem
	failing int
	faults  []catalog.RowFault
	stopped bool
}

// deliveredKey has the position of the key's last row, which is the one that counts unless a version decides.
type deliveredKey struct {
	dedupe     int
	key        []byte
	part, line int64
}

func (d *diagnosis) listKeys(number int) {
	task, start := d.task.Dedupes[number], len(d.keys)
	t := d.Model.TableByID(task.Table)
	var fields tuple.Fields
	versions := map[string][]byte{}
	for row := range d.work.Scan(task.History...) {
		fields = fields.Split(row)
		key, system := table.AppendKey(nil, t, fields), fields[len(t.Stored):]
		if t.VersionSlot != model.NoSlot {
			version := fields[t.VersionSlot]
			if version.IsNull() {
				version = nil // it ranks lowest
			}
			if bytes.Compare(version, versions[string(key)]) < 0 {
				continue
			}
			versions[string(key)] = bytes.Clone(version)
		}
		d.keys = append(d.keys, deliveredKey{number, key, system[table.FileIndex].Int(), system[table.Line].Int()})
	}
	own := d.keys[start:]
	slices.SortFunc(own, func(a, b deliveredKey) int {
		return cmp.Or(bytes.Compare(a.key, b.key), cmp.Compare(b.part, a.part), cmp.Compare(b.line, a.line))
	})
	d.keys = d.keys[:start+len(slices.CompactFunc(own, func(a, b deliveredKey) bool { return bytes.Equal(a.key, b.key) }))]
}

// search takes a range of keys that fails when it is applied with those from the position context on, and the problem that it gave.
func (d *diagnosis) search(context, from, to int, problem *catalog.Problem) {
	if to-from == 1 {
		d.failing++
		// Only the engine's errors have an Output. Two rows with one key are the same fault only at the same key.
		if problem.Reason == d.sought.Reason && (problem.Output != "" || problem.Key == d.sought.Key) {
			problem.Line = d.keys[from].line
			d.faults = append(d.faults, catalog.RowFault{Part: int(d.keys[from].part), Problem: problem})
		}
		return
	}
	middle, found := (from+to)/2, d.failing
	first := d.try(context, middle)
	if first == nil && context < from {
		d.search(context, middle, to, problem)
		return
	}
	if first != nil {
		d.search(context, from, middle, first)
	}
	if second := d.try(middle, to); second != nil {
		d.search(middle, middle, to, second)
	} else if d.failing == found && !d.stopped {
		d.search(context, middle, to, problem)
	}
}

// try applies a range of keys, and returns the problem of the view that it breaks. Once the search is over, all pass.
func (d *diagnosis) try(from, to int) *catalog.Problem {
	d.stopped = d.stopped || (len(d.faults) < d.task.Most && time.Now().After(d.deadline)) || d.work.Failed(nil)
	if d.stopped || len(d.faults) >= d.task.Most {
		return nil
	}
	follow := d.task.Follow
	follow.Updated = maps.Clone(follow.Tables)
	for number := d.keys[from].dedupe; number <= d.keys[to-1].dedupe; number++ {
		task := d.task.Dedupes[number]
		if d.keys[from].dedupe == number {
			task.Range.From = d.keys[from].key
		}
		if to < len(d.keys) && d.keys[to].dedupe == number {
			task.Range.To = d.keys[to].key
		}
		result := dedupe.Run(d.work, d.Model.TableByID(task.Table), &task)
		if stored := follow.Tables[task.Table]; stored != nil {
			updated := *stored
			updated.Current = stored.With(result.Runs, result.Growth)
			follow.Updated[task.Table] = &updated
			follow.Changes = append(slices.Clip(follow.Changes), catalog.Change{Table: task.Table, Added: result.Added, Removed: result.Removed})
		}
	}
	if d.work.Settle() != nil {
		return nil
	}
	problem := d.follow(d.work, &follow, d.task.Most == 1 && to-from == 1).Problem
	if problem != nil && problem.Passing {
		d.work.Failed(problem)
		return nil
	}
	return problem
}

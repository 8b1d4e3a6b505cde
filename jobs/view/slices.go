package view

import (
	"bytes"
	"errors"
	"iter"
	"math"
	"slices"

	"dossier/catalog"
	"dossier/jobs/dedupe"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/query/sql"
	"dossier/query/sql/engine"
	"dossier/storage/extsort"
	"dossier/storage/table"
)

// An incremental view is worked out only for the slices that a change reaches. With the steps of its model.ViewPlan:
//
//  1. Walk up. From the last step to the first, each changed row, as it was and as it is, passes
//     its values to the steps that it hangs from. Those look up their rows, and pass on theirs. At the top they name slices.
//  2. Gather. From the first step to the last, each looks up its rows for those slices, in the tables as they will be.
//  3. The view's unchanged SQL runs on just those rows.
//  4. Its result replaces the slices' old rows.
//
// For example, payment 5 moves from invoice 10 to invoice 20, in a view that sums payments by the invoices' policies:
//
//	walk up    payment (5, 10), (5, 20)  →  invoice (10, P1), (20, P2)  →  slices P1, P2
//	gather     all invoices of P1 and P2  →  all payments of those
//	SQL        gives a row for P2, and none for P1, which is left without payments
//	patch      P2's row is replaced, and P1's removed
//
// The walk is that of documents, and reaches every slice for the same reason; see jobs/snapshot/changes.go.

const (
	// DuckDB reads a row so much faster than a lookup finds one, that a view is worked out whole once slices need this share of its inputs.
	lookupCost = 8
	unlimited  = math.MaxInt64
)

// budgetOf is how many rows the view's slices may look up.
func (f *follower) budgetOf(view *model.Table) (rows int64) {
	for _, t := range f.Model.Inputs(view.View.Reads) {
		rows += f.after[t.ID].Rows
	}
	return rows/lookupCost + f.work.Sizes.BulkRows/lookupCost
}

// slice names some of a view's rows: a branch of the plan, and values for the columns of that branch's first steps.
type slice struct {
	branch int
	values []byte
}

// slicer works one view out in slices.
type slicer struct {
	*follower
	view   *model.Table
	plan   *model.ViewPlan
	budget int64
	fields tuple.Fields
	key    []byte
}

// inSlices reports that the work does not fit, if it would look up more rows than the budget.
func (f *follower) inSlices(view *model.Table, budget int64) (_ catalog.ViewUpdate, _ *catalog.Problem, fits bool) {
	s := &slicer{follower: f, view: view, plan: view.View.Plan, budget: budget}
	for _, step := range s.plan.Steps {
		s.budget -= f.changedRows(step.Table)
	}
	patch := dedupe.NewPatch(f.work, view)
	defer patch.Discard()
	for batch := range s.batches() {
		err := s.evaluateSlices(batch, f.after, patch.Add)
		if err != nil {
			return catalog.ViewUpdate{}, s.explain(batch, err), true
		}
		if err := s.oldRows(batch, patch.Remove); err != nil {
			return catalog.ViewUpdate{}, viewProblem(f.work, view, err), true
		}
	}
	if s.budget < 0 {
		return catalog.ViewUpdate{}, nil, false
	}
	update, problem := f.apply(view, patch, false)
	return update, problem, true
}

// batches is step 1. It gives the slices so many at a time, which bounds the memory and the time of each query.
func (s *slicer) batches() iter.Seq[[]slice] {
	return func(yield func([]slice) bool) {
		reached := s.walkUp()
		defer reached.Discard()
		var batch []slice
		for key := range reached.DrainKeys() {
			if int64(len(batch)) >= min(s.work.Sizes.BulkRows, s.work.Sizes.PartitionRows) {
				if s.budget < 0 || !yield(batch) {
					return
				}
				batch = nil
			}
			branch, values := tuple.NextInt(key)
			batch = append(batch, slice{int(branch), bytes.Clone(values)})
		}
		if len(batch) > 0 && s.budget >= 0 {
			yield(batch)
		}
	}
}

func (s *slicer) walkUp() *extsort.Sorter {
	reached, wanted := s.work.NewSorter(), map[*model.Link]*extsort.Sorter{}
	for number, step := range slices.Backward(s.plan.Steps) {
		for _, link := range step.From {
			wanted[link] = s.work.NewSorter()
		}
		passUp := func(row tuple.Fields) {
			if step.From == nil {
				s.key = row.Pick(tuple.AppendInt(s.key[:0], int64(step.Branch)), step.Slots)
				reached.Add(s.key, nil)
			}
			for _, link := range step.From {
				s.want(wanted[link], &link.Lookup, row, step.Slots)
			}
		}
		change := s.changes[step.Table.ID]
		for row := range s.work.Scan(slices.Concat(change.Added, change.Removed)...) {
			if s.budget < 0 {
				break
			}
			s.fields = s.fields.Split(row)
			if !table.IsDeleted(step.Table, s.fields) {
				passUp(s.fields)
			}
		}
		for _, later := range s.plan.Steps[number+1:] {
			for _, link := range later.From {
				if link.Step == number {
					s.lookUp(s.after, &link.Lookup, wanted[link], step.Slots, func(_, _ []byte, row tuple.Fields) { passUp(row) })
				}
			}
		}
	}
	return reached
}

// want notes the values that a row has at the slots, as a key of the lookup's index. Null joins nothing.
func (s *slicer) want(keys *extsort.Sorter, l *model.Lookup, row tuple.Fields, slots []int) {
	if row.Nulls(slots) > 0 {
		return
	}
	s.key = s.key[:0]
	for _, slot := range l.Index.Slots {
		s.key = append(s.key, row[slots[slices.Index(l.Slots, slot)]]...)
	}
	keys.Add(s.key, nil)
}

// keysOf gives the values of a branch's slices as keys of the lookup's index. Here null is a value like any other.
func (s *slicer) keysOf(batch []slice, branch int, l *model.Lookup) *extsort.Sorter {
	keys := s.work.NewSorter()
	for _, one := range batch {
		if one.branch == branch {
			s.fields, s.key = s.fields.Split(one.values), s.key[:0]
			for _, slot := range l.Index.Slots {
				s.key = append(s.key, s.fields[slices.Index(l.Slots, slot)]...)
			}
			keys.Add(s.key, nil)
		}
	}
	return keys
}

// lookUp empties the sorter, and visits the rows that have its keys, until the budget is spent. Only the values at the slots can be relied on.
func (s *slicer) lookUp(tables map[int]*catalog.Table, l *model.Lookup, keys *extsort.Sorter, slots []int, visit func(key, row []byte, _ tuple.Fields)) {
	rows := s.work.NewRows(l.Table, tables[l.Table.ID].Current, l.Index, keys.Len(), slots)
	defer rows.Close()
	rows.Expect(keys, 0)
	for key := range keys.DrainKeys() {
		for row, fields := range rows.With(key) {
			s.budget--
			if s.budget < 0 {
				return
			}
			visit(rows.Key(), row, fields)
		}
	}
}

// inputRows has some rows of each relation, by their keys. A row may be there twice.
type inputRows map[*model.Table]*extsort.Sorter

func (r inputRows) define(s *sql.Script, session *engine.Session) {
	for t, rows := range r {
		s.DefineRows(session, t, func(out *table.Writer) {
			var last []byte
			for key, row := range rows.Drain() {
				if !bytes.Equal(key, last) {
					last = append(last[:0], key...)
					out.Add(nil, row)
				}
			}
		})
	}
}

// gather is step 2.
func (s *slicer) gather(batch []slice, tables map[int]*catalog.Table) inputRows {
	found, wanted := inputRows{}, make([]*extsort.Sorter, len(s.plan.Steps))
	for number, step := range s.plan.Steps {
		if step.From == nil {
			wanted[number] = s.keysOf(batch, step.Branch, &step.Lookup)
		} else {
			wanted[number] = s.work.NewSorter()
		}
		if found[step.Table] == nil {
			found[step.Table] = s.work.NewSorter()
		}
	}
	for number, step := range s.plan.Steps {
		s.lookUp(tables, &step.Lookup, wanted[number], step.Table.AllSlots(), func(key, row []byte, fields tuple.Fields) {
			found[step.Table].Add(key, row)
			for i, later := range s.plan.Steps {
				for _, link := range later.From {
					if link.Step == number {
						s.want(wanted[i], &later.Lookup, fields, link.Slots)
					}
				}
			}
		})
	}
	return found
}

// evaluateSlices is steps 2 and 3. It gives nothing once the budget is spent.
func (s *slicer) evaluateSlices(batch []slice, tables map[int]*catalog.Table, emit func([]byte)) error {
	only := s.gather(batch, tables)
	var rows int64
	for _, sorter := range only {
		defer sorter.Discard()
		rows += sorter.Len()
	}
	if s.budget < 0 || rows == 0 {
		return nil
	}
	if !s.plan.Overlaps() {
		return s.evaluate(s.work, s.view, tables, only, emit)
	}
	// Each step has seen the other's rows too, and may have made parts of other slices from them.
	inBatch := map[string]bool{}
	for _, one := range batch {
		inBatch[string(one.values)] = true
	}
	return s.evaluate(s.work, s.view, tables, only, func(row []byte) {
		s.fields = s.fields.Split(row)
		s.key = s.fields.Pick(s.key[:0], s.plan.Slice.Slots)
		if inBatch[string(s.key)] {
			emit(row)
		}
	})
}

// oldRows visits the rows that the slices have had. Only their keys can be relied on.
func (s *slicer) oldRows(batch []slice, visit func(tuple.Fields)) error {
	if l := s.plan.Slice; l != nil {
		s.lookUp(s.before, l, s.keysOf(batch, 0, l), s.view.KeySlots, func(_, _ []byte, row tuple.Fields) { visit(row) })
		return nil
	}
	return s.evaluateSlices(batch, s.before, func(row []byte) {
		s.fields = s.fields.Split(row)
		visit(s.fields)
	})
}

func isDataFault(err error) bool {
	fault, ok := errors.AsType[*engine.Error](err)
	return ok && !fault.Passing
}

// explain halves a batch that has failed, until one slice is left.
func (s *slicer) explain(batch []slice, err error) *catalog.Problem {
	s.budget = unlimited
	for narrowed := s.findsKey && isDataFault(err); narrowed && len(batch) > 1; {
		narrowed = false
		for half := range slices.Chunk(batch, (len(batch)+1)/2) {
			if again := s.evaluateSlices(half, s.after, func([]byte) {}); isDataFault(again) {
				batch, err, narrowed = half, again, true
				break
			}
		}
	}
	problem := viewProblem(s.work, s.view, err)
	if problem == nil || len(batch) > 1 {
		return problem
	}
	l := s.plan.Slice
	if l == nil {
		first := slices.IndexFunc(s.plan.Steps, func(step *model.Step) bool { return step.From == nil && step.Branch == batch[0].branch })
		l = &s.plan.Steps[first].Lookup
	}
	problem.Key = describeValues(l.Table, l.Columns, batch[0].values)
	return problem
}

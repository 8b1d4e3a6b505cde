package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/delivery"
	"dossier/coordinator/state"
	"dossier/model"
)

// fakeLake has no rows. It knows of each file only whose rows it would hold, which
// is enough to tell whether the planner ever loses a delivery or applies one twice.
type fakeLake struct {
	holds map[string][]uint64
	// hides has, for a run with tombstones, the reverted deliveries whose rows those take out.
	hides    map[string][]uint64
	archived map[uint64]*catalog.Delivery
	// fingerprints are those in the archive.
	fingerprints map[string]catalog.FingerprintRecord
	// store has, for each document, table and delivery, the latest write of whether the document shows its rows.
	store map[storeKey]storeVersion
}

type storeKey struct {
	document string
	table    int
	delivery uint64
}

type storeVersion struct {
	stamp uint64
	shown bool
}

func newFakeLake() *fakeLake {
	return &fakeLake{
		holds: map[string][]uint64{}, hides: map[string][]uint64{}, archived: map[uint64]*catalog.Delivery{},
		fingerprints: map[string]catalog.FingerprintRecord{}, store: map[storeKey]storeVersion{},
	}
}

func (l *fakeLake) newFile(folder string, fence uint64, rows int64, deliveries []uint64) catalog.File {
	var unique [16]byte
	for i, n := 0, len(l.holds); i < len(unique); i, n = i+1, n/26 {
		unique[i] = 'a' + byte(n%26)
	}
	name := fmt.Sprintf("%s/%d-%s", folder, fence, unique[:])
	l.holds[name] = deliveries
	return catalog.File{Name: name, Rows: rows, Bytes: 50 * rows, Low: []byte("a"), High: []byte("z"), Columns: 1}
}

// read lists the deliveries in the files, as often as each is there.
func (l *fakeLake) read(files ...[]catalog.File) (deliveries []uint64) {
	for _, file := range slices.Concat(files...) {
		deliveries = append(deliveries, l.holds[file.Name]...)
	}
	slices.Sort(deliveries)
	return deliveries
}

// readRuns lists each delivery once, since runs may be split by key.
func (l *fakeLake) readRuns(runs catalog.Runs) []uint64 {
	return without(slices.Compact(l.read(slices.Concat(runs...))), l.hiddenBy(runs))
}

func (l *fakeLake) hiddenBy(runs catalog.Runs) (deliveries []uint64) {
	for _, file := range slices.Concat(runs...) {
		deliveries = append(deliveries, l.hides[file.Name]...)
	}
	return deliveries
}

func (s *simulation) withArchivedReverts(listed []uint64) []uint64 {
	return slices.Concat(listed, s.files.readRuns(s.state.Archive().Indexes[catalog.ReplaysIndex]))
}

func without(all, some []uint64) []uint64 {
	return slices.DeleteFunc(slices.Clone(all), func(id uint64) bool { return slices.Contains(some, id) })
}

// noteChanges archives the records that leave the state.
func (l *fakeLake) noteChanges(before, after *state.State) {
	if before.Cluster.Archived == after.Cluster.Archived {
		return
	}
	for d := range before.Ledger.All() {
		if after.Delivery(d.ID) == nil {
			l.archived[d.ID] = d
		}
	}
	for name, record := range before.Fingerprints.Keyed() {
		l.fingerprints[name] = *record
	}
}

// deliveries lists all that there have been, in order.
func (l *fakeLake) deliveries(s *state.State) []*catalog.Delivery {
	all := maps.Clone(l.archived)
	for _, d := range slices.AppendSeq(slices.Collect(s.Ledger.All()), s.Pending.All()) {
		all[d.ID] = d
	}
	return slices.SortedFunc(maps.Values(all), func(a, b *catalog.Delivery) int { return cmp.Compare(a.ID, b.ID) })
}

func (l *fakeLake) lookUp(s *state.State, d *catalog.Delivery) plan.FingerprintLookup {
	lookup := plan.FingerprintLookup{Archived: s.Cluster.Archived, Found: map[string]catalog.FingerprintRecord{}}
	for _, name := range delivery.FingerprintNames(s.Model(), d) {
		if record, found := l.fingerprints[name]; found {
			lookup.Found[name] = record
		}
	}
	return lookup
}

// endTask reports on a random one of the tasks that run, if any does.
func (s *simulation) endTask() bool {
	task := pick(s, s.state.Tasks.All(), func(t *catalog.Task) bool { return t.Fence != 0 })
	if task == nil {
		return false
	}
	job := s.state.Jobs.Get(task.Job)
	report := &plan.Report{Job: task.Job, Task: task.Number, Partition: task.Partition, Fence: task.Fence}
	readsInput := task.Unwrap != nil || task.Convert != nil || task.Refresh != nil || task.Hook != nil || task.Follow != nil
	switch {
	case !s.calm && s.oneIn(15):
		report.Error = "the lake is down"
	case !s.calm && (s.oneIn(40) || (task.Crashes > 0 && s.oneIn(2))):
		report.Error, report.Crashed = "out of memory", true
	case !s.calm && readsInput && s.oneIn(15):
		report.Result = &catalog.Result{Problem: &catalog.Problem{Reason: "bad input", Passing: (task.Follow != nil || task.Refresh != nil) && s.oneIn(2)}}
	default:
		report.Result = s.runTask(job, task)
	}
	if command := (plan.Command{Report: report}); s.group == nil || MayJoinGroup(command) {
		s.do(command)
	}
	return true
}

func (s *simulation) runTask(job *catalog.Job, task *catalog.Task) *catalog.Result {
	switch {
	case task.Partition > 0:
		whole := s.state.Tasks.Get(state.TaskKey(job.ID, task.Number)).Within(task.Range())
		whole.MostPartitions, whole.Partitions = 0, 0
		return s.runTask(job, whole)
	case task.Partitions > 0:
		return s.join(task)
	case task.MostPartitions > 0:
		return &catalog.Result{Partitions: []catalog.Partition{{Range: catalog.KeyRange{To: []byte("m")}}, {Range: catalog.KeyRange{From: []byte("m")}}}}
	case task.Unwrap != nil:
		parts := slices.Clone(s.state.Pending.Get(job.Deliveries[0]).Parts)
		parts[0].Wrapped, parts[0].Unwrapped = false, true
		return &catalog.Result{Parts: parts, Fingerprints: s.files.lookUp(s.state, &catalog.Delivery{Parts: parts}).Found}
	case task.Convert != nil:
		return s.convert(job, task)
	case task.Dedupe != nil:
		return s.dedupe(job, task)
	case task.Compact != nil:
		return s.compact(task)
	case task.Gather != nil && task.Lane == catalog.BulkLane && s.oneIn(2):
		return &catalog.Result{Assemble: []catalog.AssembleTask{{To: 1}, {From: 1, To: 2}}}
	case task.Gather != nil && task.Lane == catalog.QuickLane && job.Kind == catalog.SnapshotJob && s.oneIn(5):
		s.writeDocuments(job, job.Build.Changes[1:])
		return &catalog.Result{Wide: []int{0}}
	case job.Build != nil && job.Build.Trial:
		return &catalog.Result{Tally: catalog.Tally{Different: s.Int64N(2)}}
	case task.Gather != nil || task.Assemble != nil:
		s.writeDocuments(job, job.Build.Changes)
		return &catalog.Result{SkippedRows: s.oneIn(5)}
	case task.Refresh != nil:
		m := s.state.ModelAt(job.Model)
		deliveries := s.files.evaluate(m, m.TableByID(task.Refresh.Table), func(id int) *catalog.Table { return task.Refresh.Tables[id] })
		return &catalog.Result{History: []catalog.File{s.files.newFile(catalog.WorkZone, task.Fence, 3, deliveries)}}
	case task.Follow != nil:
		return s.follow(s.state.ModelAt(job.Model), task)
	case task.Diagnose != nil && !s.oneIn(3):
		return &catalog.Result{Faults: []catalog.RowFault{{Problem: &catalog.Problem{Line: s.Int64N(100), Reason: "it breaks a view"}}}}
	case task.Plan != nil:
		plans := map[int]*model.ViewPlan{}
		for _, t := range s.state.ModelAt(job.Model).Views {
			if t.Follows() {
				plans[t.ID], _ = fakeAnalyst{}.Plan(nil, t)
			}
		}
		return &catalog.Result{Plans: plans}
	case task.Compress != nil && !s.oneIn(4):
		return &catalog.Result{Compressed: s.files.newFile(catalog.RawZone, task.Fence, 1, nil)}
	case task.Archive != nil:
		var reverted []uint64
		for _, replays := range task.Archive.Replays {
			reverted = plan.SortedUnion(reverted, replays.Reverted)
		}
		runs := map[string]catalog.Run{catalog.DeliveriesIndex: {s.files.newFile(catalog.LedgerZone, task.Fence, 3, task.Archive.Deliveries)}}
		if reverted != nil {
			runs[catalog.ReplaysIndex] = catalog.Run{s.files.newFile(catalog.LedgerZone, task.Fence, 3, reverted)}
		}
		return &catalog.Result{Runs: runs}
	}
	return &catalog.Result{}
}

// join takes the first partition's result for the task's, since here each has every delivery.
func (s *simulation) join(task *catalog.Task) *catalog.Result {
	partitions := slices.Collect(s.state.PartitionsOf(task))
	for _, partition := range partitions {
		require(partition.Result != nil, "task %d of job %d is joined too early", task.Number, task.Job)
	}
	return partitions[0].Result
}

// evaluate takes a view to have a row for each delivery in each of its inputs.
func (l *fakeLake) evaluate(m *model.Model, view *model.Table, stored func(int) *catalog.Table) (deliveries []uint64) {
	for _, input := range m.Inputs(view.View.Reads) {
		deliveries = plan.SortedUnion(deliveries, l.readRuns(stored(input.ID).Indexes[model.KeyIndex]))
	}
	return deliveries
}

// follow adds only what the changes bring to a view that is not stale, so a change that the planner fails to pass on stays missing.
func (s *simulation) follow(m *model.Model, task *catalog.Task) *catalog.Result {
	result, after := &catalog.Result{}, maps.Clone(task.Follow.Tables)
	maps.Copy(after, task.Follow.Updated)
	file := func(deliveries []uint64) (files []catalog.File) {
		if len(deliveries) > 0 {
			files = append(files, s.files.newFile(catalog.CurrentZone, task.Fence, 3, deliveries))
		}
		return files
	}
	for _, id := range task.Follow.Views {
		t, current := m.TableByID(id), after[id].Current
		had := s.files.readRuns(current.Indexes[model.KeyIndex])
		was := s.files.evaluate(m, t, func(id int) *catalog.Table { return task.Follow.Tables[id] })
		is := s.files.evaluate(m, t, func(id int) *catalog.Table { return after[id] })
		stale := slices.Contains(task.Follow.Stale, id)
		if stale {
			was = had
		}
		added, removed := without(is, was), without(was, is)
		update := catalog.ViewUpdate{Change: catalog.Change{Table: id, Added: file(added), Removed: file(removed)}}
		update.Runs = map[string]catalog.Run{model.KeyIndex: update.Added}
		switch {
		case stale && !s.calm && s.oneIn(3):
			update = catalog.ViewUpdate{Change: catalog.Change{Table: id}, Problem: &catalog.Problem{Reason: "it was broken before"}}
		case len(removed) > 0:
			update.Whole, current.Indexes = true, nil
			update.Runs[model.KeyIndex] = file(is)
		}
		result.Views = append(result.Views, update)
		after[id] = &catalog.Table{Current: current.With(update.Runs, 0)}
	}
	return result
}

func (s *simulation) convert(job *catalog.Job, task *catalog.Task) *catalog.Result {
	c, result := task.Convert, &catalog.Result{}
	inputs := slices.Clone(c.Inputs)
	for _, d := range s.files.deliveries(s.state) {
		if c.ArchivedFrom <= d.ID && d.ID < c.ArchivedTo && s.files.isIn(job.Ledger, d.ID) {
			inputs = append(inputs, s.files.archived[d.ID].AppliedInputs(c.Table)...)
		}
	}
	for _, input := range inputs {
		if !slices.Contains(s.withArchivedReverts(c.Reverted), input.Delivery) {
			result.History = append(result.History, s.files.newFile(catalog.HistoryZone, task.Fence, input.Raw.Rows, []uint64{input.Delivery}))
		}
	}
	if job.Kind == catalog.ConvertJob && s.state.ModelAt(job.Model).TableByID(c.Table).Quarantine.Rows > 0 && s.oneIn(4) {
		result.Quarantine = s.files.newFile(catalog.RawZone, task.Fence, 1, nil)
	}
	return result
}

func (l *fakeLake) isIn(archive catalog.Current, delivery uint64) bool {
	return slices.Contains(l.readRuns(archive.Indexes[catalog.DeliveriesIndex]), delivery)
}

func (s *simulation) dedupe(job *catalog.Job, task *catalog.Task) *catalog.Result {
	d := task.Dedupe
	stored, incoming := s.files.readRuns(d.Stored), slices.Compact(without(s.files.read(d.History), s.withArchivedReverts(d.Reverted)))
	written, after := incoming, slices.Concat(stored, incoming)
	if d.Replay {
		after = incoming
	}
	if d.Whole {
		written = after
	}
	rows, _ := catalog.Totals(d.History)
	files := func(deliveries []uint64) []catalog.File {
		if len(deliveries) == 0 {
			return nil
		}
		return []catalog.File{s.files.newFile(catalog.CurrentZone, task.Fence, max(1, rows), deliveries)}
	}
	added, removed := without(after, stored), without(stored, after)
	result := &catalog.Result{Runs: map[string]catalog.Run{model.KeyIndex: files(written)}, Added: files(added), Removed: files(removed)}
	for _, index := range s.state.ModelAt(job.Model).TableByID(d.Table).Indexes {
		result.Runs[index.ID] = files(written)
	}
	if d.Replay && !d.Whole && len(removed) > 0 {
		for index, run := range result.Runs {
			tombstones := s.files.newFile(catalog.CurrentZone, task.Fence, 1, s.files.read(run))
			s.files.hides[tombstones.Name], result.Runs[index] = removed, catalog.Run{tombstones}
		}
	}
	if d.Range.From == nil {
		result.Growth = int64(len(added) - len(removed))
	}
	if job.Kind == catalog.DedupeJob && len(d.Replaces) > 0 && !s.calm && s.oneIn(5) {
		result.InScope, result.Counts = 5000, map[uint64]catalog.Counts{d.Count[0]: {Deleted: 4000}}
	}
	return result
}

func (s *simulation) compact(task *catalog.Task) *catalog.Result {
	c, zone := task.Compact, catalog.CurrentZone
	if c.Table == catalog.LedgerTable {
		zone = catalog.LedgerZone
	}
	if c.History != nil {
		rows, _ := catalog.Totals(c.History)
		return &catalog.Result{History: []catalog.File{s.files.newFile(catalog.HistoryZone, task.Fence, rows, s.files.read(c.History))}}
	}
	rows, _ := catalog.Totals(slices.Concat(c.Runs...))
	merged := s.files.newFile(zone, task.Fence, min(rows, 2000), s.files.readRuns(c.Runs))
	if !c.Bottom {
		s.files.hides[merged.Name] = s.files.hiddenBy(c.Runs)
	}
	return &catalog.Result{Runs: map[string]catalog.Run{c.Index: {merged}}}
}

// writeDocuments writes what the changes touch, or for a rebuild everything. As in a real store, the higher stamp wins.
func (s *simulation) writeDocuments(job *catalog.Job, changes []catalog.Change) {
	build := job.Build
	write := func(table int, delivery uint64) {
		key := storeKey{build.Document, table, delivery}
		if s.files.store[key].stamp <= build.Stamp {
			shown := slices.Contains(s.files.readRuns(build.Tables[table].Indexes[model.KeyIndex]), delivery)
			s.files.store[key] = storeVersion{build.Stamp, shown}
		}
	}
	switch job.Kind {
	case catalog.SnapshotJob:
		for _, change := range changes {
			for _, delivery := range s.files.read(change.Added, change.Removed) {
				write(change.Table, delivery)
			}
		}
	case catalog.RebuildJob:
		for table := range build.Tables {
			for _, d := range s.files.deliveries(s.state) {
				write(table, d.ID)
			}
		}
	default:
	}
}

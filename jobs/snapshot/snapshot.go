// Package snapshot builds documents from current tables, and prunes their old versions. Every build has three steps:
//
//  1. Find keys: those that some changes affect (changes.go), or all (keys.go).
//  2. Gather their rows, split into ranges of keys (gather.go, or spark.go).
//  3. Assemble each range (assemble.go), and write its documents to the store or compare them with it (sink.go).
//
// Invariants:
//
//  1. A build reads only the runs that it has pinned, and writes only under its own stamp, so any task may run twice.
//  2. Snapshots, rebuilds and verify jobs share the gather and the assembly, so they give a key the same bytes.
//  3. Assembly sees only what was gathered, so Spark can take over step 2 without changing a byte of any document.
//  4. No batch goes to the store once the workspace has failed, since its documents may lack rows.
package snapshot

import (
	"runtime"
	"slices"

	"dossier/catalog"
	"dossier/jobs/spark"
	"dossier/model"
	"dossier/storage/store"
	"dossier/storage/table"
)

// Job is a snapshot, rebuild or verify job.
type Job struct {
	*catalog.Job
	Document *model.Document
	// Served is the document by the model of Build.Against, or nil.
	Served *model.Document
	Store  store.Store
	Limits catalog.Limits
	Spark  *spark.Engine // nil if the node has none
	// Quick says that the task is in the quick lane, which it must not hold for long.
	Quick bool
}

// attempt is one try at one of the job's tasks.
type attempt struct {
	Job
	work      *table.Workspace
	out       *sink
	cores     chan struct{}
	fragments *[]fragments // by Place.Number
}

func (j Job) start(w *table.Workspace) *attempt {
	w.Failed(j.Store.Prepare(w.Context(), j.Document.Name))
	return &attempt{
		Job: j, work: w, out: &sink{job: j, work: w},
		cores: make(chan struct{}, runtime.GOMAXPROCS(0)), fragments: fragmentPool.Get().(*[]fragments),
	}
}

func (a *attempt) finish() catalog.Tally {
	fragmentPool.Put(a.fragments)
	return a.out.close()
}

// onCore waits for a free core, and runs the step. That bounds how many steps hold memory at once.
func (a *attempt) onCore(step func()) {
	a.cores <- struct{}{}
	defer func() { <-a.cores }()
	step()
}

func (a *attempt) rows(p *model.Place, index model.Index, seeks int64, slots []int) *table.Rows {
	return a.work.NewRows(p.Table, a.Build.Tables[p.Table.ID], index, seeks, slots)
}

// Up to this many ranges are assembled as one by the gather task, which saves writing their rows to the lake and reading them back.
const rangesAtOnce = 4

// Gather runs the job's first task. A few keys are assembled at once; more are left in the lake for assemble tasks.
func (j Job) Gather(w *table.Workspace, task *catalog.GatherTask) *catalog.Result {
	a := j.start(w)
	result := &catalog.Result{}
	steps := []func(){func() { a.build(task, result) }, func() { w.Failed(j.recordDeliveries(w.Context())) }}
	if j.Kind == catalog.SnapshotJob && !j.Build.Wide {
		steps = append(steps, func() { result.Orphans = a.orphanDeltas() })
	}
	w.Run(steps...)
	result.Tally = a.finish()
	return result
}

func (a *attempt) build(task *catalog.GatherTask, result *catalog.Result) {
	keys, perRange := a.findKeys(result), a.documentsPerRange()
	count := int(keys.Len())
	if count > 0 && a.Engine == model.SparkEngine {
		a.gatherOnSpark(keys, perRange, task, result)
		return
	}
	if count <= rangesAtOnce*perRange {
		perRange = count
	}
	var reached []int64
	if count > 0 {
		g := a.gather(keys, perRange)
		reached = g.reached
		if g.toLake {
			result.Gathered = g.runs
			result.Assemble = assembleTasks(g.ranges, task.MostTasks)
		} else {
			a.assemble(g.fromSorters)
		}
	}
	if a.Kind == catalog.RebuildJob {
		result.Orphans = a.allOrphans(reached)
	}
}

func assembleTasks(ranges, most int) (tasks []catalog.AssembleTask) {
	each := 1 + (ranges-1)/max(1, most)
	for from := 0; from < ranges; from += each {
		tasks = append(tasks, catalog.AssembleTask{From: from, To: min(from+each, ranges)})
	}
	return tasks
}

// Assemble builds the documents of some ranges that Gather left.
func (j Job) Assemble(w *table.Workspace, task *catalog.AssembleTask) *catalog.Result {
	a := j.start(w)
	if j.Engine == model.SparkEngine {
		a.assembleFromSpark(task)
	} else {
		a.assembleFromLake(task)
	}
	return &catalog.Result{Tally: a.finish()}
}

func (a *attempt) assembleFromLake(task *catalog.AssembleTask) {
	stored := make([]*table.Cursor, len(a.Build.Gathered))
	for i, run := range a.Build.Gathered {
		stored[i] = a.work.NewCursor(catalog.Runs{run}, table.Everything)
		defer stored[i].Close()
	}
	for number := task.From; number < task.To && !a.work.Failed(nil); number++ {
		a.assemble(func(p *model.Place) records { return recordsIn(stored[p.Number].Prefix(rangeKey(nil, number))) })
	}
}

// assemble builds one range. Ranges are sized by an average, so one may turn
// out too large for memory; its keys are then gathered again in smaller parts.
func (a *attempt) assemble(gathered func(*model.Place) records) {
	const parts = 8
	keys, fits := a.newAssembler(gathered).run()
	if fits {
		return
	}
	for part := range slices.Chunk(keys, (len(keys)+parts-1)/parts) {
		sorter := a.work.NewSorter()
		for _, key := range part {
			sorter.Add(key, nil)
		}
		a.assemble(a.gather(sorter, len(part)).fromSorters)
	}
}

// documentsPerRange estimates how many documents make Sizes.RangeBytes.
func (a *attempt) documentsPerRange() int {
	const valueBytes = 14
	rows, bytes := a.Build.RowsPerDocument(a.Document), 1.0
	for _, p := range a.Document.Places {
		for _, c := range p.Shown {
			bytes += rows[p.Number] * float64(len(c.Name)+valueBytes)
		}
	}
	return max(1, int(float64(a.work.Sizes.RangeBytes)/bytes))
}

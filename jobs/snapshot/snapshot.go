// Package snapshot holds the jobs that build documents from current tables.
//
// Every build has three steps. It finds keys: those that some changes touch, or
// all. It gathers their rows by range. It assembles each range and hands the
// documents to the store, or compares them with it. Only gathering reads
// tables in bulk, and assembly sees only its output, so Spark can take
// over gathering without changing a byte of any document.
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
	Store    store.Store
	Limits   catalog.Limits
	Spark    *spark.Engine // nil if the node has none
	// Quick says that the task is in the quick lane, which it must not hold for long.
	Quick bool
}

// attempt is one run of one of the job's tasks.
type attempt struct {
	Job
	work      *table.Workspace
	out       *sink
	cores     chan struct{}
	fragments *[]fragments // by Place.Index
}

func (j Job) start(w *table.Workspace) *attempt {
	w.Failed(j.Store.Prepare(w.Context(), j.Document.Name))
	return &attempt{j, w, &sink{job: j, work: w}, make(chan struct{}, runtime.GOMAXPROCS(0)), fragmentPool.Get().(*[]fragments)}
}

func (a *attempt) finish() catalog.Tally {
	fragmentPool.Put(a.fragments)
	return a.out.close()
}

// onCore runs one of many steps that could go side by side, and so bounds the memory that they hold.
func (a *attempt) onCore(step func()) {
	a.cores <- struct{}{}
	defer func() { <-a.cores }()
	step()
}

func (a *attempt) rows(p *model.Place, order model.Index, seeks int64, slots []int) *table.Rows {
	return a.work.NewRows(p.Table, a.Build.Tables[p.Table.ID], order, seeks, slots)
}

// Up to this many ranges are assembled as one by the gather task, which spares them the lake.
const rangesAtOnce = 4

// Gather runs the job's first task. A few keys are assembled at once; more are left in the lake for assemble tasks.
func (j Job) Gather(w *table.Workspace, task *catalog.GatherTask) *catalog.Result {
	a := j.start(w)
	result := &catalog.Result{}
	steps := []func(){func() { a.build(task, result) }, func() { w.Failed(j.noteDeliveries(w.Context())) }}
	if j.Kind == catalog.SnapshotJob && !j.Build.Wide {
		steps = append(steps, func() { result.Orphans = a.newOrphans() })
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
	} else if count <= rangesAtOnce*perRange {
		perRange = count
	}
	var reached []int64
	if count > 0 {
		g := a.gather(keys, perRange)
		reached = g.reached
		if g.toLake {
			result.Gathered, result.Assemble = g.stored, assembleTasks(g.ranges, task.MostTasks)
		} else {
			a.assemble(g.held)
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
		a.assembleStored(task)
	}
	return &catalog.Result{Tally: a.finish()}
}

func (a *attempt) assembleStored(task *catalog.AssembleTask) {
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
	keys, fitted := a.newAssembler(gathered).run()
	if fitted {
		return
	}
	for part := range slices.Chunk(keys, (len(keys)+parts-1)/parts) {
		sorter := a.work.NewSorter()
		for _, key := range part {
			sorter.Add(key, nil)
		}
		a.assemble(a.gather(sorter, len(part)).held)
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

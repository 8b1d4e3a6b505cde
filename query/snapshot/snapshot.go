// Package snapshot holds the jobs that build documents from current tables.
//
// Every build has three steps. It finds keys: those that some changes touch, or
// all. It gathers their rows by range. It assembles each range and hands the
// documents to the store, or compares them with it. Only gathering reads
// tables in bulk, and assembly sees only its output, so another engine can take
// over gathering without changing a byte of any document.
package snapshot

import (
	"slices"

	"dossier/catalog"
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
}

// attempt is one run of one of the job's tasks.
type attempt struct {
	Job
	work *table.Workspace
	out  *sink
}

func (j Job) start(w *table.Workspace) *attempt {
	w.Failed(j.Store.Prepare(w.Context(), j.Document.Name))
	return &attempt{j, w, &sink{job: j, work: w}}
}

func (a *attempt) rows(p *model.Place, order model.Order) *table.Rows {
	return a.work.NewRows(p.Table, a.Build.Tables[p.Table.ID], order)
}

// Gather runs the job's first task. Keys that fit one range are assembled at
// once; more are left in the lake for assemble tasks.
func (j Job) Gather(w *table.Workspace) *catalog.Result {
	a := j.start(w)
	result := &catalog.Result{}
	build := func() {
		keys := a.findKeys()
		if keys.Len() == 0 {
			return
		}
		g := a.gather(keys.DrainKeys(), a.documentsPerRange())
		if g.ranges > 1 {
			result.Ranges, result.Gathered = g.ranges, g.stored
		} else {
			a.assemble(g.held)
		}
	}
	if j.Kind == catalog.VerifyJob {
		build()
	} else {
		w.Run(build, func() { result.Orphans = a.countOrphans() })
	}
	result.Tally = a.out.close()
	return result
}

// Assemble builds the documents of one range that Gather left.
func (j Job) Assemble(w *table.Workspace, task *catalog.AssembleTask) *catalog.Result {
	a := j.start(w)
	a.assemble(func(p *model.Place) records {
		return func(yield func(_, record []byte) bool) {
			stored := w.NewCursor(catalog.Stack{j.Build.Gathered[p.Index]})
			defer stored.Close()
			stored.Prefix(rangeKey(nil, task.Range))(yield)
		}
	})
	return &catalog.Result{Tally: a.out.close()}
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
		a.assemble(a.gather(slices.Values(part), len(part)).held)
	}
}

// documentsPerRange estimates how many documents make Sizes.RangeBytes.
func (a *attempt) documentsPerRange() int {
	const valueBytes = 14
	roots := float64(max(1, a.Build.Tables[a.Document.Root.Table.ID].Rows))
	rowsAt, bytes := make([]float64, len(a.Document.Places)), 1.0
	for _, p := range a.Document.Places {
		switch {
		case p.Parent == nil:
			rowsAt[p.Index] = roots
		case p.Many:
			parents := float64(max(1, a.Build.Tables[p.Parent.Table.ID].Rows))
			rowsAt[p.Index] = rowsAt[p.Parent.Index] * float64(a.Build.Tables[p.Table.ID].Rows) / parents
		default:
			rowsAt[p.Index] = rowsAt[p.Parent.Index]
		}
		for _, c := range p.Shown {
			bytes += rowsAt[p.Index] / roots * float64(len(c.Name)+valueBytes)
		}
	}
	return max(1, int(float64(a.work.Sizes.RangeBytes)/bytes))
}

// Package archive moves old settled deliveries, fingerprints, replacements, reverts and versions of the model from the state to
// sorted runs in the lake, so that the state's size does not follow the cluster's age.
//
// Invariants:
//
//  1. A record leaves the state in the entry that lists the run which has it.
//  2. The fingerprints of a pending delivery stay in the state, since the planner cannot read the lake.
//  3. A delivery's large originals are compressed before it is archived, since an archived record never changes.
package archive

import (
	"math"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/compaction"
	"dossier/coordinator/plan/delivery"
	"dossier/coordinator/plan/scheduler"
)

// Work archives when the state has twice as many of any of those as it should.
var Work = scheduler.Work{Advance: openJob, Jobs: scheduler.Kinds{catalog.ArchiveJob: {Conclude: conclude}}}

func openJob(p *plan.Draft) {
	if p.HasJob(catalog.ArchiveJob, catalog.LedgerSubject) || p.HasJob(catalog.RepairJob, catalog.LedgerSubject) || p.IsRewriting() || p.IsExpiring() {
		return
	}
	var old []uint64
	var files int
	var size int64
	for d := range p.Ledger.Before(math.MaxUint64) {
		if awaitsCompression(p, d) {
			continue
		}
		files += len(d.Parts)
		if files > p.Sizes.LedgerFiles {
			old = append(old, d.ID)
			for _, part := range d.Parts {
				size += min(part.Raw.Bytes, p.Sizes.PackBytes)
			}
		}
	}
	task := &catalog.ArchiveTask{Revision: p.Revision}
	if files >= 2*p.Sizes.LedgerFiles {
		task.Deliveries = old
	}
	if p.HasVersion(2) {
		task.Replays, task.Models = oldReplays(p), oldModels(p)
	}
	if len(task.Deliveries)+len(task.Replays)+len(task.Models) == 0 {
		return
	}
	scheduler.AddTask(p, scheduler.OpenJob(p, catalog.ArchiveJob, catalog.LedgerSubject), catalog.Task{
		Lane:    scheduler.LaneFor(p, size/compaction.StoredBytesPerRow),
		Near:    p.Table(catalog.LedgerTable).Near,
		Archive: task,
	})
}

func conclude(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	scheduler.EndJob(p, job, "")
	task, ledger := tasks[0], p.EditTable(catalog.LedgerTable)
	if ledger.Indexes == nil {
		ledger.Indexes = map[string]catalog.Runs{}
	}
	for index, run := range task.Result.Runs {
		if len(run) > 0 {
			ledger.Indexes[index] = append(ledger.Indexes[index], run)
		}
	}
	ledger.History = slices.Concat(ledger.History, task.Result.History)
	ledger.Rows += int64(len(task.Archive.Deliveries))
	ledger.Near = task.Worker
	p.Cluster.Archived = task.Archive.Revision
	for _, id := range task.Archive.Deliveries {
		p.Ledger.Delete(id)
	}
	dropFingerprints(p)
	dropReplays(p, task.Archive.Replays)
	dropModels(p, task.Archive.Models)
}

func dropFingerprints(p *plan.Draft) {
	needed := map[string]bool{}
	for d := range p.Pending.All() {
		for _, name := range delivery.FingerprintNames(p.Model(), d)[1:] {
			needed[name] = true
		}
	}
	// An unwrap job looks its fingerprints up in the archive as it was when the job opened, and so misses later ones.
	archived := p.Cluster.Archived
	for job := range p.Jobs.All() {
		if job.Kind == catalog.UnwrapJob {
			archived = min(archived, job.Archived)
		}
	}
	for name, record := range p.Fingerprints.Keyed() {
		if record.Revision < archived && !needed[name] {
			p.Fingerprints.Delete(name)
		}
	}
}

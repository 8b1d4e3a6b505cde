package plan

import (
	"math"
	"slices"

	"dossier/catalog"
)

// The state keeps only the latest settled deliveries and sightings, so its size
// does not follow the cluster's age. The rest move to sorted runs in the lake.
// A node that lands a delivery looks its marks up there and brings them along,
// and they then stay in the state for as long as the delivery is pending.

func (p *planner) hasJob(kind catalog.JobKind, subject string) bool {
	return p.Jobs.Any(func(job *catalog.Job) bool { return job.Kind == kind && job.Subject == subject })
}

const ledgerSubject = "ledger"

func (p *planner) openArchive() {
	if p.hasJob(catalog.ArchiveJob, ledgerSubject) || p.hasJob(catalog.RepairJob, ledgerSubject) {
		return
	}
	var old []uint64
	var files int
	var bytes int64
	for d := range p.Ledger.Before(math.MaxUint64) {
		if files += len(d.Parts); files > p.sizes.LedgerFiles {
			old = append(old, d.ID)
			for _, part := range d.Parts {
				bytes += min(part.Raw.Bytes, p.sizes.PackBytes)
			}
		}
	}
	if files >= 2*p.sizes.LedgerFiles {
		task := catalog.Task{Lane: p.laneFor(bytes / storedBytesPerRow), Near: p.Table(catalog.LedgerTable).Near}
		task.Archive = &catalog.ArchiveTask{Deliveries: old, Revision: p.Revision}
		p.addTask(p.openJob(catalog.ArchiveJob, ledgerSubject), task)
	}
}

func (p *planner) concludeArchive(job *catalog.Job, task *catalog.Task) {
	p.endJob(job, "")
	p.Cluster.Archived = task.Archive.Revision
	ledger := p.editTable(catalog.LedgerTable)
	if ledger.Indexes == nil {
		ledger.Indexes = map[string]catalog.Runs{}
	}
	for order, run := range task.Result.Runs {
		if len(run) > 0 {
			ledger.Indexes[order] = append(ledger.Indexes[order], run)
		}
	}
	ledger.History, ledger.Near = slices.Concat(ledger.History, task.Result.History), task.Worker
	ledger.Rows += int64(len(task.Archive.Deliveries))
	for _, id := range task.Archive.Deliveries {
		p.Ledger.Delete(id)
	}
	needed := map[string]bool{}
	for d := range p.Pending.All() {
		for _, m := range marksOf(p.Model(), d) {
			needed[m.name] = true
		}
	}
	// An unwrap job looks its marks up in the archive as it was when the job opened.
	archived := p.Cluster.Archived
	for other := range p.Jobs.All() {
		if other.Kind == catalog.UnwrapJob {
			archived = min(archived, other.Archived)
		}
	}
	for name, seen := range p.Fingerprints.Keyed() {
		if seen.Revision < archived && !needed[name] {
			p.Fingerprints.Delete(name)
		}
	}
}

// addArchivedRereading reads a table's archived files again, in a bounded number of tasks.
func (p *planner) addArchivedRereading(job *catalog.Job, table int) {
	const mostTasks = 64
	if job.Ledger = p.Archive(); job.Ledger.Rows == 0 {
		return
	}
	end := p.Table(table).Latest + 1
	step := max(uint64(p.sizes.LedgerFiles), (end+mostTasks-1)/mostTasks)
	for from := uint64(1); from < end; from += step {
		p.addTask(job, catalog.Task{Lane: catalog.BulkLane, Convert: &catalog.ConvertTask{Table: table, ArchivedFrom: from, ArchivedTo: from + step, Reverted: p.Table(table).Reverted, Dead: p.DeadLetters(table)}})
	}
}

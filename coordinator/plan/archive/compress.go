package archive

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
)

// A job takes no further delivery once it has this many files.
const filesPerCompressJob = 64

// Compression stores the large originals of settled deliveries in less space. To do that as they land would slow every load by a tenth.
var Compression = scheduler.Work{Advance: openCompression, Jobs: scheduler.Kinds{catalog.CompressJob: {Conclude: concludeCompression}}}

// isCompressible leaves out small files, which the archive packs, and those that are compressed by their kind.
func isCompressible(p *plan.Draft, part *catalog.Part) bool {
	return part.Raw.Bytes > p.Sizes.PackBytes && !part.Raw.Packed && part.Raw.Gone == "" &&
		!part.Wrapped && !part.Unwrapped && part.Captured != catalog.Events
}

func awaitsCompression(p *plan.Draft, d *catalog.Delivery) bool {
	if d.Compressed || d.DryRun || d.Received != nil {
		return false
	}
	for i := range d.Parts {
		if isCompressible(p, &d.Parts[i]) {
			return p.HasVersion(2)
		}
	}
	return false
}

func openCompression(p *plan.Draft) {
	// An archive job that began under the first version may have such deliveries, and must find their files unchanged.
	if p.HasJob(catalog.CompressJob, catalog.LedgerSubject) || p.HasJob(catalog.ArchiveJob, catalog.LedgerSubject) || p.IsRewriting() || p.IsExpiring() {
		return
	}
	var job *catalog.Job
	files := 0
	for d := range p.Ledger.All() {
		if files >= filesPerCompressJob || !awaitsCompression(p, d) || p.Now.Sub(d.SettledAt) < p.Sizes.TidyDelay {
			continue
		}
		if job == nil {
			job = scheduler.OpenJob(p, catalog.CompressJob, catalog.LedgerSubject)
		}
		for _, part := range catalog.Distinct(d.Parts) {
			if isCompressible(p, &part) {
				task := &catalog.CompressTask{Delivery: d.ID, Original: part.Stored()}
				scheduler.AddTask(p, job, catalog.Task{Lane: catalog.BackgroundLane, Near: d.Node, Compress: task})
				files++
			}
		}
	}
}

// concludeCompression passes over a delivery that has been retried or is being reverted meanwhile. It has its turn again once it has settled.
func concludeCompression(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	scheduler.EndJob(p, job, "")
	for _, task := range tasks {
		isOriginal := func(part catalog.Part) bool { return part.Raw.Name == task.Compress.Original.Name }
		if d := p.Ledger.Get(task.Compress.Delivery); d == nil || !slices.ContainsFunc(d.Parts, isOriginal) {
			continue
		}
		d, compressed := p.Ledger.Edit(task.Compress.Delivery), task.Result.Compressed
		d.Compressed = true
		for i, part := range d.Parts {
			if isOriginal(part) && compressed.Name != "" {
				d.Parts[i].Raw.Name, d.Parts[i].Raw.CompressedBytes = compressed.Name, compressed.Bytes
			}
		}
	}
}

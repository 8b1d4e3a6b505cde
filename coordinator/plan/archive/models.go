package archive

import (
	"math"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

// A version of the model takes about as much room as this many deliveries.
const filesPerModel = 25

// oldModels lists, in order, the versions before the latest few that nothing in the state refers to, if there are enough.
func oldModels(p *plan.Draft) (old []uint64) {
	kept := 1 + p.Sizes.LedgerFiles/filesPerModel
	if p.Models.Len() < 2*kept {
		return nil
	}
	inUse, newer := modelsInUse(p), 0
	for version := range p.Models.Before(math.MaxUint64) {
		newer++
		if newer > kept && !inUse[version.Version] {
			old = append(old, version.Version)
		}
	}
	if len(old) < kept {
		return nil
	}
	slices.Reverse(old)
	return old
}

// modelsInUse are those that the planner or a worker may ask the state for.
// Stored documents, the feed and old deliveries refer to others, and find them in the archive.
func modelsInUse(p *plan.Draft) map[uint64]bool {
	inUse := map[uint64]bool{p.Cluster.Model: true, p.Cluster.Proposed: true}
	for job := range p.Jobs.All() {
		inUse[job.Model] = true
		if job.Build != nil {
			inUse[job.Build.Against] = true
		}
	}
	for erasure := range p.Erasing.All() {
		inUse[erasure.Model] = true
	}
	for assignment := range p.Assignments.All() {
		inUse[assignment.Model] = true
	}
	for connector := range p.Connectors.All() {
		inUse[connector.Sent.Model], inUse[connector.Sending.Model] = true, true
	}
	for document := range p.Documents.All() {
		inUse[document.SearchModel], inUse[document.Trimmed] = true, true

	}
	return inUse
}

// dropModels keeps the IDs that they gave to names, which later models must give again.
func dropModels(p *plan.Draft, archived []uint64) {
	if len(archived) == 0 {
		return
	}
	through := slices.Max(archived)
	if before := p.Names.Get(state.OnlyKey); before != nil {
		through = max(through, before.Through)
	}
	p.Names.Put(state.OnlyKey, &catalog.Names{Through: through, Names: p.NamesThrough(through)})
	for _, version := range archived {
		p.Models.Delete(version)
	}
}

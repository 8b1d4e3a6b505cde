package damage

import (
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

// TakeFindings moves what a task has found or repaired out of its result, as soon as that task ends.
// Left in the result, the findings would list their files in the state until the whole job ends.
func TakeFindings(p *plan.Draft, result *catalog.Result) {
	p.Cluster.Repairs += result.Tally.Repaired
	result.Tally.Repaired = 0 // a scrub takes its count from the cluster's
	if result.Findings != nil {
		NoteFindings(p, result.Findings)
		result.Findings = nil
	}
}

// NoteFindings records what a check of some files has shown.
func NoteFindings(p *plan.Draft, f *catalog.Findings) {
	for _, name := range f.Sound {
		if !hasLeft(p, name) {
			p.Damage.Delete(name)
		}
	}
	for _, d := range f.Damaged {
		if p.Damage.Get(d.Name) == nil {
			d.FoundAt = p.Now
			p.Damage.Put(d.Name, &d)
		}
	}
	if len(f.Summed) > 0 {
		adoptChecksums(p, f.Summed)
	}
}

// adoptChecksums gives tables the new records of files from the first release.
func adoptChecksums(p *plan.Draft, summed map[string]catalog.File) {
	for shared := range p.Tables.All() {
		names := slices.Collect(maps.Keys(state.FilesOf(shared)))
		if !slices.ContainsFunc(names, func(name string) bool { return summed[name].Name != "" }) {
			continue
		}
		stored := p.Tables.Edit(shared.ID)
		busy := p.Jobs.Any(func(job *catalog.Job) bool { return slices.Contains(job.Tables, stored.ID) })
		adopt := func(files []catalog.File) {
			for i, file := range files {
				// A manifest gets a new name, which a compaction that is under way would not know.
				if own, found := summed[file.Name]; found && (own.Name == file.Name || !busy) {
					files[i] = own
				}
			}
		}
		adopt(stored.History)
		for _, runs := range stored.Indexes {
			for _, run := range runs {
				adopt(run)
			}
		}
	}
}

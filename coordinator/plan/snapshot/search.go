package snapshot

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
)

// Search entries move to a new format without a pause in searching:
//
//  1. Once the cluster may write the new format, builds write both, and searches go on reading the old one.
//  2. A full build gives every document its new entries. When it ends, searches switch.
//  3. When the last build that wrote both has ended, a prune job removes the old entries.

// searchFormats lists the formats in which a document's entries are written now. Nil stands for the first alone.
func searchFormats(p *plan.Draft, document *catalog.Document) []int {
	latest, complete := catalog.SearchFormat.Under(p.Cluster.StateVersion()), max(1, document.SearchFormat)
	switch {
	case latest == 1:
		return nil
	case complete == latest || document.SearchModel == 0: // nobody searches entries that are not complete
		return []int{latest}
	}
	return []int{complete, latest}
}

// upgradeSearch starts step 2.
func upgradeSearch(p *plan.Draft) {
	for document := range p.Documents.All() {
		formats := searchFormats(p, document)
		if len(formats) < 2 || len(p.Model().Document(document.Name).Find) == 0 || p.Cluster.Resuming != 0 {
			continue
		}
		if !slices.ContainsFunc(writersOf(p, document.Name), func(job *catalog.Job) bool {
			return job.Kind == catalog.RebuildJob && slices.Equal(job.Build.SearchFormats, formats)
		}) {
			OpenBuild(p, catalog.RebuildJob, document.Name)
		}
	}
}

// noteSearchFormat ends step 2, after a full build.
func noteSearchFormat(document *catalog.Document, build *catalog.Build) {
	if len(build.SearchFormats) > 0 {
		document.SearchFormat = slices.Max(build.SearchFormats)
		document.HasOldEntries = document.HasOldEntries || len(build.SearchFormats) > 1
	}
}

// canTrimOldEntries reports whether step 3 is due.
func canTrimOldEntries(p *plan.Draft, document *catalog.Document) bool {
	writesBoth := func(job *catalog.Job) bool { return len(job.Build.SearchFormats) > 1 }
	return document.HasOldEntries && document.SearchModel != 0 && !slices.ContainsFunc(writersOf(p, document.Name), writesBoth)
}

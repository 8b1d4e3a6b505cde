// Package damage owns the records of damaged files, and of the originals that a person has given up. The package repair acts on them.
//
// A file's record lasts until nothing lists the file, or it reads well again. Only that of an original whose rows have left their table stays for good.
package damage

import (
	"cmp"
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/model"
)

// PutItBack is the remedy for a file that nothing can derive.
const PutItBack = "put it back from a copy of the lake and run `dossier scrub`, or accept its loss with `dossier scrub --give-up`"

// NeedsAPerson reports whether the damage stays until someone acts.
func NeedsAPerson(d *catalog.Damage) bool { return !d.GivenUp && (d.Delivery != 0 || d.Problem != "") }

// Remedy says why a file needs a person, and what they can do.
func Remedy(d *catalog.Damage) string {
	return cmp.Or(d.Problem, fmt.Sprintf("it is a file of delivery %d, which nothing can derive; %s", d.Delivery, PutItBack))
}

// Describe names a file that needs a person, with its remedy.
func Describe(d *catalog.Damage) string {
	return fmt.Sprintf("%s is damaged (%s): %s", d.Name, d.Reason, Remedy(d))
}

// Of lists the damage to a table and its dead letters.
func Of(p *plan.Draft, table int) (found []*catalog.Damage) {
	for d := range p.Damage.All() {
		if d.Delivery == 0 && model.DeadLettersOf(d.Table) == table {
			found = append(found, d)
		}
	}
	return found
}

// FailRepair hands a table's damage to a person.
func FailRepair(p *plan.Draft, table int, cause string) {
	for _, d := range Of(p, table) {
		if d.Problem == "" {
			p.Damage.Edit(d.Name).Problem = "it cannot be derived again, because " + cause
		}
	}
}

// RetryRepairs undoes FailRepair, for when what a file is derived from may have been put back or given up.
func RetryRepairs(p *plan.Draft) {
	for d := range p.Damage.All() {
		if d.Problem != "" {
			p.Damage.Edit(d.Name).Problem = ""
		}
	}
}

// Unlist takes a file away from its table.
func Unlist(p *plan.Draft, d *catalog.Damage) {
	stored := p.Tables.Edit(d.Table)
	unlist := func(files []catalog.File) []catalog.File {
		if at := slices.IndexFunc(files, func(f catalog.File) bool { return f.Name == d.Manifest }); at >= 0 {
			files[at].Without = append(files[at].Without, d.Name)
		}
		return slices.DeleteFunc(files, func(f catalog.File) bool { return f.Name == d.Name })
	}
	stored.History = unlist(stored.History)
	for index, runs := range stored.Indexes {
		for i := range runs {
			runs[i] = unlist(runs[i])
		}
		stored.Indexes[index] = slices.DeleteFunc(runs, func(run catalog.Run) bool { return len(run) == 0 })
	}
}

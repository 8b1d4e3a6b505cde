package migration

import (
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/connector"
	"dossier/coordinator/plan/damage"
	"dossier/coordinator/plan/delivery"
	"dossier/coordinator/plan/erasure"
	"dossier/coordinator/plan/hook"
	"dossier/coordinator/plan/snapshot"
	"dossier/model"
)

// activate brings the model into force.
func (d derivation) activate() {
	p := d.p
	// Changes that wait get a build of their own, or they would pass for the work of the new model.
	// Their rows also have only the columns of the old one.
	for _, document := range p.Model().Documents {
		if slices.Contains(d.next.Diff.Rebuild, document.Name) || slices.ContainsFunc(d.next.Diff.Widen, document.Uses) {
			snapshot.Flush(p, document.Name)
		}
	}
	d.replaceDeadLetters()
	damage.NoteLostRows(p, d.tasks)

	before, versionBefore := p.Model(), p.Cluster.Model
	p.Models.Edit(d.next.Version).Status = catalog.Applied
	p.Cluster.Model, p.Cluster.Proposed = d.next.Version, 0
	p.Cluster.Access = p.NewStamp()
	p.Cluster.Commit++
	d.replaceTables()
	snapshot.FollowModel(p, d.next.Diff.Rebuild, versionBefore)
	connector.FollowModel(p, before)
	hook.FollowModel(p, before)
	if d.next.Diff.Expires {
		erasure.PostponeExpiry(p)
	}
	delivery.FollowModel(p, before)
}

func (d derivation) replaceTables() {
	p := d.p
	for _, task := range d.tasks {
		if task.Refresh != nil {
			stored := p.EditTable(task.Refresh.Table)
			stored.Current, stored.UpdatedAt = catalog.Current{}, p.Now
			stored.ViewStatus = catalog.ViewStatus{ReadAt: task.Refresh.Commit, TriedAt: p.Now}
		}
	}
	for shared := range p.Tables.All() {
		if shared.ID == catalog.LedgerTable || !slices.Contains(d.next.Diff.Altered, shared.ID) && !hasOldIndex(p, shared) {
			continue
		}
		stored, declared := p.Tables.Edit(shared.ID), p.Model().TableByID(shared.ID)
		if slices.Contains(d.next.Diff.Derive, stored.ID) {
			stored.Current, stored.History = catalog.Current{}, d.history[stored.ID]
		}
		// Old files may lack new columns, which makes their rows depend on the order they came in.
		if slices.Contains(d.next.Diff.Derive, stored.ID) || slices.Contains(d.next.Diff.Widen, stored.ID) {
			stored.Barrier = stored.Latest
		}
		if declared == nil || !declared.IsStored() {
			stored.Current = catalog.Current{}
		} else if o := d.outcomes[stored.ID]; o != nil {
			o.ApplyTo(p, stored)
		}
		maps.DeleteFunc(stored.Indexes, func(index string, _ catalog.Runs) bool { return !declared.HasIndex(index) })
	}
}

func hasOldIndex(p *plan.Draft, stored *catalog.Table) bool {
	declared := p.Model().TableByID(stored.ID)
	for index := range stored.Indexes {
		if declared == nil || !declared.IsStored() || !declared.HasIndex(index) {
			return true
		}
	}
	return false
}

// replaceDeadLetters leaves each table only those that still cannot be read.
func (d derivation) replaceDeadLetters() {
	p, left := d.p, map[int][]catalog.File{}
	for _, task := range d.tasks {
		if task.Convert != nil && len(task.Convert.Dead) > 0 {
			left[task.Convert.Table] = append(left[task.Convert.Table], task.Result.Dead...)
		}
	}
	for table, files := range left {
		before, _ := catalog.Totals(p.DeadLetters(table))
		after, _ := catalog.Totals(files)
		p.EditTable(model.DeadLettersID(table)).History = files
		stored := p.Connectors.Edit(model.ConnectorOf(table))
		// A pulled row that can be read now may have changed back since, which no pull had to bring.
		if p.IsPulled(table) && after < before {
			stored.Position, stored.NextAt = nil, p.Now
		}
		if stored.Dismissed == before {
			stored.Dismissed = after
		} else {
			stored.Dismissed = max(0, stored.Dismissed-(before-after))
		}
	}
}

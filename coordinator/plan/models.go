package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
)

// A new model takes a place in the order of deliveries. Those accepted before
// it are applied under the old one; then its tables are derived; then it comes
// into force in one entry, and later deliveries to the altered tables go on.

// Propose asks for a new model.
type Propose struct {
	Model *model.Model
	By    string
	// Confirmed lets it empty what is served, or show PII under a new name.
	Confirmed bool `json:"confirm,omitempty" since:"2"`
}

// Preview numbers a copy of a model for the cluster, and says what applying it would take.
func Preview(s *state.State, proposed *model.Model) (next *model.Model, _ model.Diff, _ error) {
	text, _ := json.Marshal(proposed)
	if err := json.Unmarshal(text, &next); err != nil || next == nil {
		return nil, model.Diff{}, refuse(Invalid, "the leader cannot read the model; apply it once all nodes run the same version")
	}
	var refused []*model.Model
	for revision := range s.Models.All() {
		if revision.Status == catalog.Refused {
			refused = append(refused, revision.Model)
		}
	}
	next.Identify(s.AppliedSince(0), refused)
	return next, model.Compare(s.Model(), next), checkEngines(s, next)
}

// propose returns the version to wait for. It takes the place of a proposal that is still under way.
func (p *planner) propose(c *Propose) (uint64, error) {
	next, diff, err := Preview(p.State, c.Model)
	if err != nil {
		return 0, err
	}
	if loss := cmp.Or(unmarked(p.Model(), next), p.displaced(next)); loss != "" && !c.Confirmed && p.has(2) {
		return 0, refuse(Invalid, "%s%s", loss, orConfirm)
	}
	p.Cluster.Unconfirmed = false
	if pending := p.proposal(); pending != nil {
		if len(model.Compare(pending.Model, next).Changes) == 0 && (pending.Confirmed || !c.Confirmed) {
			return pending.Version, nil
		}
		p.refuseModel(&catalog.Problem{Reason: "a later apply by " + c.By + " took its place"})
		return p.propose(c) // again, so that it shares no new ID with that one
	}
	if len(diff.Changes) == 0 {
		return p.Cluster.Model, nil
	}
	version := p.openProposal(next, diff, c.By)
	p.Models.Edit(version).Confirmed = c.Confirmed
	return version, nil
}

func (p *planner) openProposal(next *model.Model, diff model.Diff, by string) uint64 {
	p.Cluster.Version++
	p.Cluster.Proposed, p.Cluster.Access = p.Cluster.Version, p.stamp()
	p.Models.Put(p.Cluster.Version, &catalog.ModelVersion{
		Version: p.Cluster.Version, Status: catalog.Proposed, Model: next, Diff: diff, By: by, ProposedAt: p.now, After: p.Cluster.Delivery,
	})
	return p.Cluster.Version
}

func (p *planner) proposal() *catalog.ModelVersion { return p.Models.Get(p.Cluster.Proposed) }

func (p *planner) isBeingAltered(table int) bool {
	return p.Cluster.Proposed != 0 && slices.Contains(p.proposal().Diff.Altered, model.DeadLettersOf(table))
}

func (p *planner) waitsForModel(d *catalog.Delivery) bool {
	return p.Cluster.Proposed != 0 && slices.ContainsFunc(d.Tables(), p.isBeingAltered) && (d.ID > p.proposal().After || p.migration() != nil)
}

func (p *planner) advanceModel() {
	proposal := p.proposal()
	if proposal == nil || p.migration() != nil {
		return
	}
	goesFirst := func(d *catalog.Delivery) bool {
		return d.Status == catalog.Accepted && d.ID <= proposal.After && slices.ContainsFunc(d.Tables(), p.isBeingAltered)
	}
	if p.Pending.Any(goesFirst) || p.Jobs.Any(func(job *catalog.Job) bool { return slices.ContainsFunc(job.Tables, p.isBeingAltered) }) {
		return
	}
	job := p.openJob(catalog.MigrateJob, fmt.Sprintf("model %d", proposal.Version))
	job.Model, job.Tables = proposal.Version, proposal.Diff.Altered
	p.addRereading(job, proposal.Diff.Derive)
	if job.Tasks == 0 {
		p.concludeMigration(job, nil)
	}
}

func (p *planner) activate(history map[int][]catalog.File, outcomes map[int]*outcome) {
	revision, last, lastVersion := p.Models.Edit(p.Cluster.Proposed), p.Model(), p.Cluster.Model
	revision.Status = catalog.Applied
	p.Cluster.Model, p.Cluster.Proposed, p.Cluster.Access = revision.Version, 0, p.stamp()
	p.Cluster.Commit++
	for before := range p.Tables.All() {
		if before.ID == catalog.LedgerTable {
			continue
		}
		stored, declared := p.Tables.Edit(before.ID), revision.Model.TableByID(before.ID)
		if slices.Contains(revision.Diff.Derive, stored.ID) {
			// Old files may lack new columns, which makes their rows depend on the order they came in.
			stored.Current, stored.History, stored.Barrier = catalog.Current{}, history[stored.ID], stored.Latest
		}
		if declared == nil || !declared.IsStored() {
			stored.Current = catalog.Current{}
		} else if o := outcomes[stored.ID]; o != nil {
			p.stackUp(stored, o)
		}
		maps.DeleteFunc(stored.Indexes, func(order string, _ catalog.Runs) bool { return !declared.HasIndex(order) })
	}
	for document := range p.Documents.All() {
		if revision.Model.Document(document.Name) == nil {
			p.Documents.Delete(document.Name)
		}
	}
	for job := range p.Jobs.All() {
		if job.Build != nil && p.Documents.Get(job.Build.Document) == nil {
			p.endJob(job, "cancelled, since the model no longer has the document")
		} else if job.Build != nil && revision.Model.Document(job.Build.Document).Engine == model.NodeEngine {
			p.recallFromSpark(job)
		}
	}
	for _, name := range revision.Diff.Rebuild {
		if p.Documents.Get(name) == nil {
			p.Documents.Put(name, &catalog.Document{Name: name, Since: p.Cluster.Stamp, Forgotten: p.Cluster.Stamp})
		}
		p.openRemake(name, lastVersion).ForModel = true
	}
	p.adoptFlows(last)
	p.adoptAfters(last)
	for _, declared := range revision.Model.Senders {
		if last.Sender(declared.Name) == nil {
			sender := cmp.Or(p.Senders.Edit(declared.Name), &catalog.Sender{})
			sender.DeclaredAt = p.now
			p.Senders.Put(declared.Name, sender)
		}
	}
}

func (p *planner) refuseModel(problem *catalog.Problem) {
	if job := p.migration(); job != nil {
		p.endJob(job, problem.Error())
	}
	revision := p.Models.Edit(p.Cluster.Proposed)
	revision.Status, revision.Problem, p.Cluster.Proposed = catalog.Refused, problem, 0
}

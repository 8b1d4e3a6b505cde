// Package migration brings a new model into force.
//
//  1. A proposal gets a position in the order of deliveries. Those accepted before it are applied under the old model,
//     up to the first that waits for a view.
//  2. Later deliveries to the tables that it alters wait. All others go on.
//  3. One job reads the originals again of the tables that need that, dedupes them, and then makes the changed views, one after another.
//     While it makes views, commits to their inputs wait too, so that they are current when they come into force.
//  4. One entry switches the model and all those tables, and starts the rebuilds of documents.
//
// A trial goes through the same steps. In place of the last, it compares the documents that it would give with those that are served.
//
// Invariants:
//
//  1. There is at most one proposal, and one migrate job.
//  2. Until step 4 nothing that is served has changed, so a proposal can be refused at any time.
package migration

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/connector"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/model/diff"
)

// Preview numbers a copy of a model for the cluster, and says what applying it would take.
func Preview(s *state.State, proposed *model.Model) (next *model.Model, _ diff.Diff, _ error) {
	text, _ := json.Marshal(proposed)
	if err := json.Unmarshal(text, &next); err != nil || next == nil {
		return nil, diff.Diff{}, plan.Refuse(plan.Invalid, "the leader cannot read the model; apply it once all nodes run the same version")
	}
	next.Identify(s.NamesThrough(math.MaxUint64))
	return next, compare(s, next), checkEngines(s, next)
}

// compare knows from the tables' histories which new columns no file has had a field for.
func compare(s *state.State, next *model.Model) diff.Diff {
	neverHad := func(table int, field string) bool {
		mayHave := func(f catalog.File) bool { return f.Columns == 0 || f.Spare.MayHave(field) }
		return s.Cluster.StateVersion() > 1 && !slices.ContainsFunc(s.Table(table).History, mayHave)
	}
	return diff.Stored{NeverHad: neverHad}.Compare(s.Model(), next)
}

func checkEngines(s *state.State, next *model.Model) error {
	const noSpark = "%s %s has `engine: spark`, and no node has a Spark server; start the nodes with --spark, or take that line out"
	for _, d := range next.Documents {
		if d.Engine == model.SparkEngine && !s.HasSpark() {
			return plan.Refuse(plan.Invalid, noSpark, "document", d.Name)
		}
	}
	for _, t := range next.Views {
		if t.View.Engine == model.SparkEngine && !s.HasSpark() {
			return plan.Refuse(plan.Invalid, noSpark, "view", t.Name)
		}
	}
	return nil
}

// A proposal pauses views and replicas, which an erasure waits for. So neither starts while the other is under way.
var errErasing = plan.Refuse(plan.Conflict, "people are being erased; try again once `dossier subject receipt` says that `answers` is done")

// Propose returns the version of the model to wait for. It takes over from a proposal that is still under way.
func Propose(p *plan.Draft, c *plan.Propose) (uint64, error) {
	next, changes, err := Preview(p.State, c.Model)
	if err != nil {
		return 0, err
	}
	if loss := cmp.Or(unmarked(p.Model(), next), displaced(p, next), forgotten(p, next)); loss != "" && !c.Confirmed && p.HasVersion(2) {
		return 0, plan.Refuse(plan.Invalid, "%s%s", loss, orConfirm)
	}
	if p.IsErasing(catalog.Purging) && forgotten(p, next) != "" {
		return 0, plan.Refuse(plan.Conflict, "it changes a subject, and an erasure is under way; apply it once `dossier subject receipt` says done")
	}
	p.Cluster.Unconfirmed = p.Cluster.Unconfirmed && c.Trial
	if pending := p.Proposal(); pending != nil {
		isAlike := pending.Trial == c.Trial && (pending.Confirmed == c.Confirmed || (pending.Confirmed && !c.Trial))
		if len(diff.Compare(pending.Model, next).Changes) == 0 && isAlike {
			return pending.Version, nil
		} else if c.Trial && !pending.Trial {
			return 0, plan.Refuse(plan.Conflict, "a model is being applied; try this one when it is done")
		}
		Refuse(p, &catalog.Problem{Reason: "a later apply by " + c.By + " took its place"})
		return Propose(p, c) // it is numbered again, so that it shares no new ID with the refused one
	}
	if len(changes.Changes) == 0 {
		return p.Cluster.Model, nil
	}
	if p.IsRewriting() {
		return 0, errErasing
	}
	for task := range p.Tasks.All() {
		if task.Prune != nil && task.Prune.All && model.ContainsName(next.DocumentNames(), task.Prune.Document) {
			return 0, plan.Refuse(plan.Conflict, "document %s is being purged; declare it again once job %d has ended", task.Prune.Document, task.Job)
		}
	}
	proposal := openProposal(p, next, changes, c.By)
	proposal.Confirmed, proposal.Trial = c.Confirmed, c.Trial
	return proposal.Version, nil
}

// Replay reads the events of some connectors' tables again, as a migration to the same model. It returns the version to wait for.
func Replay(p *plan.Draft, c *plan.Steer) (uint64, error) {
	var tables []int
	for _, name := range c.Connectors {
		declared := p.Model().Connector(name)
		if declared == nil {
			return 0, connector.ErrUnknown
		}
		tables = append(tables, declared.Table.ID)
	}
	if p.Cluster.Proposed != 0 {
		return 0, plan.Refuse(plan.Conflict, "a model is being applied; replay when it is done")
	}
	if p.IsRewriting() {
		return 0, errErasing
	}
	proposal := openProposal(p, p.Model(), diff.Stored{Replay: tables}.Compare(p.Model(), p.Model()), c.By)
	proposal.Replay = true
	return proposal.Version, nil
}

func openProposal(p *plan.Draft, next *model.Model, changes diff.Diff, by string) *catalog.ModelVersion {
	p.Cluster.Version++
	p.Cluster.Proposed = p.Cluster.Version
	p.Cluster.Access = p.NewStamp() // its new PII marks hold at once
	proposal := &catalog.ModelVersion{
		Version: p.Cluster.Version, Status: catalog.Proposed, Model: next, Diff: changes, By: by, ProposedAt: p.Now, After: p.Cluster.Delivery,
	}
	p.Models.Put(proposal.Version, proposal)
	return proposal
}

// Refuse ends the proposal, and its job if it has one.
func Refuse(p *plan.Draft, problem *catalog.Problem) {
	if job := p.JobOfKind(catalog.MigrateJob); job != nil {
		scheduler.EndJob(p, job, problem.Error())
	}
	proposal := p.Models.Edit(p.Cluster.Proposed)
	proposal.Status, proposal.Problem = catalog.Refused, problem
	p.Cluster.Proposed = 0
}

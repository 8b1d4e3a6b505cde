package worker

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan/delivery"
	"dossier/coordinator/state"
	"dossier/egress"
	"dossier/egress/hook"
	"dossier/ingest/convert"
	"dossier/ingest/unwrap"
	"dossier/jobs/compaction"
	"dossier/jobs/dedupe"
	"dossier/jobs/partition"
	"dossier/jobs/snapshot"
	"dossier/jobs/view"
	"dossier/model"
	"dossier/node/scrub"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

// execution is what one attempt at a task may use.
type execution struct {
	*Worker
	work  *table.Workspace
	state *state.State
	job   *catalog.Job
	model *model.Model // the version that the job was planned for
}

// run carries out a task, a partition of one, or the step before or after its partitions.
func (e execution) run(task *catalog.Task) (result *catalog.Result) {
	switch {
	case task.Partition > 0:
		result = e.execute(e.state.Tasks.Get(state.TaskKey(task.Job, task.Number)).Within(task.Range()))
	case task.Partitions > 0:
		result = partition.Join(e.work, task, slices.Collect(e.state.PartitionsOf(task)))
	case task.MostPartitions > 0:
		result = &catalog.Result{Partitions: partition.Split(e.work, task, e.state.Slots())}
	default:
		result = e.execute(task)
	}
	if result != nil {
		e.work.ShortenResult(result)
	}
	return result
}

// execute has one case for each kind of task, which calls the package that does it.
// An error that is given to the workspace has the task retried, and the result is then ignored.
func (e execution) execute(task *catalog.Task) *catalog.Result {
	switch {
	case task.Unwrap != nil:
		return e.unwrap()
	case task.Convert != nil:
		return e.convert(task.Convert)
	case task.Dedupe != nil:
		return e.dedupe(*task.Dedupe)
	case task.Compact != nil:
		return compaction.Run(e.work, e.model.TableByID(task.Compact.Table), task.Compact)
	case task.Gather != nil:
		return e.build(task.Lane).Gather(e.work, task.Gather)
	case task.Assemble != nil:
		return e.build(task.Lane).Assemble(e.work, task.Assemble)
	case task.Prune != nil:
		return e.prune(task.Prune)
	case task.Refresh != nil:
		return e.views(task).Refresh(e.work, task.Refresh)
	case task.Follow != nil:
		return e.views(task).Follow(e.work, task.Follow)
	case task.Diagnose != nil:
		return e.views(task).Diagnose(e.work, task.Diagnose)
	case task.VerifyView != nil:
		return e.views(task).Verify(e.work, task.VerifyView)
	case task.Plan != nil:
		return e.views(task).Plan(e.work)
	case task.Check != nil:
		return e.views(task).Check(e.work, task.Check)
	case task.Hook != nil:
		return e.runHook(task.Hook)
	case task.Archive != nil:
		return e.archive(task.Archive)
	case task.Compress != nil:
		return &catalog.Result{Compressed: ledger.Compress(e.work, task.Compress.Original)}
	case task.Scrub != nil:
		return e.scrub(task.Scrub)
	case task.Erase != nil && e.job.Kind == catalog.ExpireJob:
		return e.expire(task)
	case task.Erase != nil:
		return &catalog.Result{Erase: e.erase(task.Erase)}
	case task.Relist != nil:
		return e.relist()
	}
	panic("worker.execute has no case for this kind of task")
}

func (e execution) unwrap() *catalog.Result {
	d := e.state.Pending.Get(e.job.Deliveries[0])
	result, err := unwrap.Job{Model: e.model, Limits: e.Limits, Keys: e.PGPKeys, Commands: e.Commands}.Run(e.work, d)
	if !e.work.Failed(err) && result.Problem == nil {
		names := delivery.FingerprintNames(e.model, &catalog.Delivery{Sender: d.Sender, Parts: result.Parts})
		result.Fingerprints = ledger.Reader{Work: e.work, Archive: e.job.Ledger}.Fingerprints(names)
	}
	return result
}

// archived reads the archive as it is now. What a table has moved there since a task was planned, the task has too.
func (e execution) archived() ledger.Reader {
	return ledger.Reader{Work: e.work, Archive: e.state.Archive()}
}

func (e execution) dedupe(task catalog.DedupeTask) *catalog.Result {
	if task.Replay {
		older := e.archived().Replays(task.Table)
		if slices.ContainsFunc(task.Count, older.HasReplacement) { // the planner could not know that it reaches every key
			task.Reach = 0
		}
		all := older.With(catalog.Replays{Replaces: task.Replaces, Reverted: task.Reverted})
		task.Replaces, task.Reverted = all.Replaces, all.Reverted
	}
	result := dedupe.Run(e.work, e.model.TableByID(task.Table), &task)
	if e.job.Kind == catalog.DedupeJob && task.Range.From == nil {
		result.OlderFile = e.olderFile(task)
	}
	return result
}

// olderFile applies the guard against older files with all of a table's replacements, of which the planner knows only the latest.
func (e execution) olderFile(task catalog.DedupeTask) *catalog.OlderFile {
	own := slices.IndexFunc(task.Replaces, func(r catalog.Replacement) bool { return r.Delivery == e.job.Deliveries[0] })
	if own < 0 {
		return nil
	}
	return task.Replaces[own].FindOlderFile(e.state.Table(task.Table).Replays().NewestFirst(e.archived().Replacements(task.Table)))
}

func (e execution) convert(task *catalog.ConvertTask) *catalog.Result {
	if e.job.Kind != catalog.ConvertJob {
		task = new(*task)
		task.Reverted = e.archived().Replays(task.Table).With(catalog.Replays{Reverted: task.Reverted}).Reverted
	}
	givenUp := func(name string) bool { return cmp.Or(e.state.Damage.Get(name), &catalog.Damage{}).GivenUp }
	job := convert.Job{Model: e.model, Earlier: e.archived().AppliedSince(e.state.Models.All()), Archive: e.job.Ledger, Limits: e.Limits, GivenUp: givenUp}
	job.Erased, job.Stored, job.Expired = e.Subjects.Erased(e.state), e.storedTable, e.state.ExpiredThrough
	result, err := job.Run(e.work, task)
	e.work.Failed(err)
	return result
}

func (e execution) build(lane catalog.Lane) *snapshot.Job {
	document := e.model.Document(e.job.Build.Document)
	job := &snapshot.Job{Job: e.job, Document: document, Store: e.Store, Spark: e.Spark, Limits: e.Limits, Quick: lane == catalog.QuickLane}
	if against := e.state.ModelAt(e.job.Build.Against); against != nil {
		job.Served = against.Document(document.Name)
	}
	return job
}

func (e execution) views(task *catalog.Task) view.Job {
	job := view.Job{Engine: e.SQL, Spark: e.Spark, Model: e.model, Archive: e.state.Archive()}
	if task.Follow != nil {
		job.Engine = e.CommitSQL
	}
	return job
}

func (e execution) prune(task *catalog.PruneTask) *catalog.Result {
	if task.All {
		return e.purgeDocument(task)
	} else if task.Entries {
		e.work.Failed(snapshot.TrimEntries(e.work.Context(), e.Store, e.model.Document(task.Document), task, e.job.Model))
		return &catalog.Result{}
	}
	tally, err := snapshot.Prune(e.work.Context(), e.Store, task)
	e.work.Failed(err)
	return &catalog.Result{Tally: tally}
}

func (e execution) runHook(task *catalog.HookTask) *catalog.Result {
	return hook.Job{
		Hook: e.model.Hook(e.job.Subject), ID: e.job.ID, Cluster: e.state.Cluster.ID,
		Folder: e.AfterDir, Scratch: e.Scratch, OwnKey: egress.OwnKey(e.Derive, e.job.Subject),
	}.Run(e.work.Context(), task)
}

// archive takes its records from the state, where they stay for as long as the task does.
func (e execution) archive(task *catalog.ArchiveTask) *catalog.Result {
	var deliveries []*catalog.Delivery
	for _, id := range task.Deliveries {
		deliveries = append(deliveries, e.state.Ledger.Get(id))
	}
	result := ledger.Archive(e.work, deliveries, func(yield func(string, *catalog.FingerprintRecord) bool) {
		for name, record := range e.state.Fingerprints.Keyed() {
			if record.Revision < task.Revision && !yield(name, record) {
				return
			}
		}
	})
	var models []*catalog.ModelVersion
	for _, version := range task.Models {
		models = append(models, e.state.Models.Get(version))
	}
	result.Runs[catalog.ModelsIndex] = ledger.WriteModels(e.work, models)
	result.Runs[catalog.ReplaysIndex] = ledger.WriteReplays(e.work, task.Replays)
	return result
}

func (e execution) scrub(task *catalog.ScrubTask) *catalog.Result {
	if task.Node != "" {
		repaired, err := e.ScrubNode(e.work.Context())
		if problem, ok := errors.AsType[*catalog.Problem](err); ok {
			return &catalog.Result{Problem: &catalog.Problem{Reason: fmt.Sprintf("node %s: %s", e.Node, problem.Reason)}}
		}
		e.work.Failed(err)
		return &catalog.Result{Tally: catalog.Tally{Repaired: int64(repaired)}}
	}
	findings, tally := (&scrub.Check{Work: e.work, State: e.state, Wants: scrub.Part(task), Sums: true, Slow: e.job.Slow}).Run()
	e.confirm(findings)
	return &catalog.Result{Findings: findings, Tally: tally}
}

func (e execution) relist() *catalog.Result {
	recent := map[uint64]*catalog.Delivery{}
	for _, d := range slices.AppendSeq(slices.Collect(e.state.Pending.All()), e.state.Ledger.All()) {
		recent[d.ID] = d
	}
	fingerprints := func(d *catalog.Delivery) iter.Seq2[string, catalog.FingerprintRecord] {
		return delivery.FingerprintsLeftBy(e.state.Model(), d)
	}
	return ledger.Relist(ledger.Reader{Work: e.work, Archive: e.job.Ledger}, recent, fingerprints)
}

package worker

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/ingest/convert"
	"dossier/jobs/erase"
	"dossier/model"
	"dossier/model/erased"
	"dossier/node/backup"
)

// erase has one case for each step of an erasure.
func (e execution) erase(task *catalog.EraseTask) (result *catalog.EraseResult) {
	first, ctx := e.state.Erasing.Get(task.Erasures[0]), e.work.Context()
	result = &catalog.EraseResult{}
	switch task.Step {
	case catalog.FindRows:
		result = erase.Find(e.work, e.model, e.listOf(first), e.state.Table)
		result.Left = erase.OutOfReach(e.model, e.appliedModels(), e.state.Table)
	case catalog.EraseHistory:
		result = erase.History(e.work, e.model, e.listOf(first), task)
	case catalog.EraseOriginals:
		e.eraseOriginals(first, e.wordsOf(task, result), result)
	case catalog.EraseRuns:
		result = erase.Runs(e.work, e.model, first.Found, task)
	case catalog.EraseDocuments:
		documents := e.documents()
		documents.List, documents.Words, documents.Since = e.listOf(first), e.wordsOf(task, result), first.Stamp
		var err error
		result, err = documents.Run(e.work)
		e.work.Failed(err)
	case catalog.FlushAudit:
		e.work.Failed(e.DrainAudit(ctx))
	case catalog.EraseAudit:
		result = erase.Audit(e.work, e.wordsOf(task, result), task)
	case catalog.PurgeStore:
		if left, err := e.Store.Purge(ctx, e.documents().Collections()); !e.work.Failed(err) && left != "" {
			result.Left = []catalog.Leftover{{Place: "the store's logs", Detail: left, BeyondReach: true}}
		}
	case catalog.AwaitSweep:
		e.work.Failed(e.awaitSweep())
	case catalog.PurgeNode:
		e.evictUnlisted()
		left, err := e.PurgeNode()
		result.Left = left
		e.work.Failed(err)
	}
	return result
}

func (e execution) listOf(erasure *catalog.Erasure) *erased.List {
	return erased.NewList(e.Subjects.Key, erasure.Hashes)
}

// wordsOf gives the keys and values of the task's people. If it lacks some, it says so in the result.
func (e execution) wordsOf(task *catalog.EraseTask, result *catalog.EraseResult) *erased.Words {
	words := erased.NewWords()
	for _, id := range task.Erasures {
		erasure := e.state.Erasing.Get(id)
		if err := erase.AddWords(e.work, words, e.state.ModelAt(erasure.Model), e.Subjects.Sealer, erasure); err != nil {
			result.Left = append(result.Left, catalog.Leftover{Place: catalog.InOriginals, Detail: err.Error()})
		}
	}
	return words
}

// appliedModels has every model that has been in force, by its version.
func (e execution) appliedModels() map[uint64]*model.Model {
	models := map[uint64]*model.Model{}
	for _, stored := range slices.AppendSeq(slices.Collect(e.archived().Models(0, math.MaxUint64)), e.state.Models.All()) {
		if stored.Status == catalog.Applied {
			models[stored.Version] = stored.Model
		}
	}
	return models
}

func (e execution) documents() erase.Documents {
	return erase.Documents{Store: e.Store, Models: e.appliedModels(), Model: e.model, Written: e.state.WrittenStamp}
}

// storedTable is convert.Job.Stored. Nothing commits to a table while it is derived again, so the state has the history that the job began with.
func (e execution) storedTable(id int) convert.Stored {
	stored, models := convert.Stored{History: e.state.Table(id).History, Damage: e.state.Damage.Get}, e.appliedModels()
	for _, version := range slices.Sorted(maps.Keys(models)) {
		stored.Table = cmp.Or(models[version].TableByID(id), stored.Table)
	}
	return stored
}

// awaitSweep returns once the lake has nothing left that was no longer needed when it was called, and no older state in its journal.
func (e execution) awaitSweep() error {
	ctx := e.work.Context()
	var awaited map[string]bool
	for {
		started, left := time.Now(), map[string]bool{}
		names, s, needed, err := e.listLake(ctx)
		if err != nil {
			return err
		}
		for _, name := range names {
			fence, given := catalog.FenceOf(name)
			isOld := given != "" && !needed[given] && fence <= e.state.Cluster.Fence && (awaited == nil || awaited[name])
			if isOld || backup.IsBefore(name, s.Cluster.Epoch, e.state.Cluster.PurgedAt) {
				left[name] = true
			}
		}
		if len(left) == 0 {
			return nil
		}
		awaited = left
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(hurriedSweep/4, 4*time.Since(started))):
		}
	}
}

// evictUnlisted drops this node's copies of files that the state no longer lists.
func (e execution) evictUnlisted() {
	listed, err := e.Files.ExpandManifests(e.work.Context(), e.state.Files())
	if !e.work.Failed(err) {
		e.Files.Lake.EvictAllBut(func(name string) bool { return listed[name].Name != "" })
	}
}

package worker

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/ingest/convert"
	originals "dossier/ingest/erase"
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
		result.Left = erase.OutOfReach(e.model, e.appliedModels())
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
		result, err = documents.Run(ctx)
		e.work.Failed(err)
	case catalog.FlushAudit:
		e.work.Failed(e.DrainAudit(ctx))
	case catalog.EraseAudit:
		result = erase.Audit(e.work, e.wordsOf(task, result), task)
	case catalog.PurgeStore:
		if err := e.Store.Purge(ctx, e.documents().Collections()); errors.Is(err, errors.ErrUnsupported) {
			result.Left = []catalog.Leftover{{Place: catalog.InStore, Detail: err.Error()}}
		} else {
			e.work.Failed(err)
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

// eraseOriginals finds the delivered files that hold the people, and lets go of those in the archive. The planner does that for the others.
func (e execution) eraseOriginals(erasure *catalog.Erasure, words *erased.Words, result *catalog.EraseResult) {
	search := &originals.Search{
		Archive: e.archived(), Model: e.model, List: e.listOf(erasure), Words: words, Limits: e.Limits, Keys: e.PGPKeys,
		WithRows: erase.Files(e.work, e.model, erasure.Found), WithLetters: erase.LetterFiles(e.work, e.model, e.state.DeadLetters),
		Holding: map[string]bool{}, Quarantines: map[string]catalog.File{},
	}
	search.IsShared = erase.Shared(e.work, e.model, search.List, words, e.state.Table)
	for _, t := range e.model.SubjectTables() {
		erase.DeadLetters(e.work, result, words, search.IsShared, t.ID, e.state.DeadLetters(t.ID))
	}
	// One that has come back from the archive is in both places, and each of its records keeps files.
	for _, d := range e.state.RecentDeliveries() {
		search.Delivery(d)
	}
	for d := range e.archived().Before(math.MaxUint64) {
		search.Delivery(d)
	}
	for staged := range e.state.Staged.All() {
		search.Part(staged.Part)
	}
	maps.DeleteFunc(search.Holding, func(_ string, holds bool) bool { return !holds })
	result.Quarantines = search.Quarantines
	result.Count(catalog.InQuarantine, search.BadRows)
	result.Originals = slices.Sorted(maps.Keys(search.Holding))
	gone := e.eraseInArchive(search, result)
	for damage := range e.state.Damage.All() {
		isGone := gone[damage.Name] || search.Quarantines[damage.Name].Name != ""
		if d := e.state.Ledger.Get(damage.Delivery); d != nil {
			isIt := func(p catalog.Part) bool { return p.Raw.Name == damage.Name && search.Holding[p.SHA256] }
			isGone = isGone || slices.ContainsFunc(slices.Concat(d.Received, d.Parts), isIt)
		}
		if isGone && !damage.GivenUp {
			result.NoLongerDamaged = append(result.NoLongerDamaged, damage.Name)
		}
	}
	for _, request := range erasure.Requests {
		reason, _ := words.Redact([]byte(request.Reason))
		result.Reasons = append(result.Reasons, string(reason))
	}
}

// eraseInArchive rewrites the records of the archived deliveries whose files go, and takes those files out. It returns their names.
func (e execution) eraseInArchive(search *originals.Search, result *catalog.EraseResult) (gone map[string]bool) {
	gone = map[string]bool{}
	archive, dropped, listed := e.state.Table(catalog.LedgerTable), map[uint64]int64{}, map[string]catalog.File{}
	erase.EditArchive(e.work, result, catalog.DeliveriesIndex, archive.Indexes[catalog.DeliveriesIndex], func(_, row []byte) ([]byte, bool) {
		var d catalog.Delivery
		if e.work.Failed(json.Unmarshal(row, &d)) {
			return nil, false
		}
		before, quotes := d.Stored(), d.Problem.Quotes() && search.Words.AreIn([]byte(d.Problem.Describe(true)))
		marked, swapped := d.MarkErased(func(sha256 string) bool { return search.Holding[sha256] }), d.SwapQuarantines(search.Quarantines)
		if !marked && !swapped && !quotes {
			return nil, false
		}
		d.Problem.DropQuotes()
		dropped[d.ID] = d.DropErased()
		for _, file := range before {
			gone[file.Name] = true
		}
		for _, file := range d.Stored() {
			if !gone[file.Name] {
				listed[file.Name] = file
			}
			delete(gone, file.Name)
		}
		text, _ := json.Marshal(d)
		return text, true
	})
	erase.EditArchive(e.work, result, catalog.OriginalsIndex, archive.Indexes[catalog.OriginalsIndex], func(name, _ []byte) ([]byte, bool) {
		return nil, gone[string(name)]
	})
	erase.Unlist(e.work, result, archive.History, gone)
	for _, file := range search.Quarantines {
		if listed[file.Name].Name != "" {
			result.Listed = append(result.Listed, file)
		}
	}
	for id, count := range dropped {
		if e.state.Delivery(id) == nil {
			result.Count(catalog.InOriginals, count)
		}
	}
	return gone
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

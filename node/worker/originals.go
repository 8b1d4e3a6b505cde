package worker

import (
	"encoding/json"
	"maps"
	"math"
	"slices"

	"dossier/catalog"
	originals "dossier/ingest/erase"
	"dossier/jobs/erase"
	"dossier/model/erased"
)

// These tasks let go of the delivered files that are in the archive. The planner does the same for those in the state.

// eraseOriginals finds the delivered files that hold the people.
func (e execution) eraseOriginals(erasure *catalog.Erasure, words *erased.Words, result *catalog.EraseResult) {
	search := e.Subjects.NewSearch(e.work, e.state, e.listOf(erasure), words, erase.Origins(e.work, e.model, erasure.Found))
	search.Applied = e.appliedModels()
	for _, t := range e.model.SubjectTables() {
		erase.DeadLetters(e.work, result, t.ID, e.state.DeadLetters(t.ID), func(_ catalog.Origin, event []byte) bool {
			return words.PointTo(event, search.IsShared)
		})
	}
	for d := range e.state.AllRecords(e.archived().Before(math.MaxUint64)) {
		search.Delivery(d)
	}
	for staged := range e.state.Staged.All() {
		search.Part(staged.Part)
	}
	result.Count(catalog.InQuarantine, search.BadRows)
	dropped := e.dropFiles(search, result, func(d *catalog.Delivery) (int64, bool) {
		quotes := d.Problem.Quotes() && words.AreIn([]byte(d.Problem.Describe(true)))
		again, marked := d.MarkErased(func(sha256 string) bool { return search.Holding[sha256] }, search.Redacted)
		return again + d.DropErased(), marked || quotes
	})
	for id, count := range dropped {
		if e.state.Delivery(id) == nil {
			result.Count(catalog.InOriginals, count)
		}
	}
	for _, request := range erasure.Requests {
		reason, _ := words.Redact([]byte(request.Reason))
		result.Reasons = append(result.Reasons, string(reason))
	}
}

// expireOriginals also empties the bad rows and dead letters of the files that expire.
func (e execution) expireOriginals(horizons *catalog.Horizons) *catalog.Result {
	result := &catalog.Result{Erase: &catalog.EraseResult{}}
	if len(horizons.Before) == 0 {
		return result
	}
	records := e.state.AllRecords(e.archived().Before(math.MaxUint64))
	// Finding those who are held reads history, so it waits until some file has passed its horizon.
	var search *originals.Search
	for d := range records {
		if horizons.Passed(d) == nil {
			continue
		}
		if search == nil {
			search = e.Subjects.Held(e.work, e.state).Search()
		}
		if e.state.Holds.Len() > 0 {
			search.Delivery(d)
		}
	}
	if search == nil {
		return result
	}
	search.DryRun = false
	expired := map[catalog.Origin]bool{}
	for d := range records {
		names := horizons.Passed(d)
		for i, part := range d.Parts {
			if slices.Contains(names, part.Raw.Name) && !search.Holding[part.SHA256] {
				search.EmptyQuarantine(part)
				expired[catalog.Origin{Delivery: d.ID, Part: i}] = true
			}
		}
	}
	for id := range horizons.Before {
		if id == 0 {
			continue
		}
		erase.DeadLetters(e.work, result.Erase, id, e.state.DeadLetters(id), func(from catalog.Origin, _ []byte) bool { return expired[from] })
	}
	for _, count := range e.dropFiles(search, result.Erase, func(d *catalog.Delivery) (int64, bool) {
		return d.Expire(horizons, func(sha256 string) bool { return search.Holding[sha256] })
	}) {
		result.Tally.Files += count
	}
	return result
}

// dropFiles rewrites the archive's records that edit changes, or whose bad rows the search has, and takes out the files that they no longer keep.
// It gives edit's counts by delivery, also for those in the state.
func (e execution) dropFiles(
	search *originals.Search, result *catalog.EraseResult, edit func(*catalog.Delivery) (dropped int64, changed bool),
) (dropped map[uint64]int64) {
	maps.DeleteFunc(search.Holding, func(_ string, holds bool) bool { return !holds })
	result.Originals, result.Quarantines, result.Redacted = slices.Sorted(maps.Keys(search.Holding)), search.Quarantines, search.Redacted
	dropped = map[uint64]int64{}
	gone, stay, added := map[string]bool{}, map[string]bool{}, map[string]catalog.File{}
	editRecord := func(text []byte, isArchived bool) ([]byte, bool) {
		var d catalog.Delivery
		if e.work.Failed(json.Unmarshal(text, &d)) {
			return nil, false
		}
		before := d.Stored()
		count, changed := edit(&d)
		changed = d.SwapQuarantines(search.Quarantines) || changed
		for _, file := range d.Stored() {
			isNew := !slices.ContainsFunc(before, func(had catalog.File) bool { return had.Name == file.Name })
			if isNew && isArchived {
				added[file.Name] = file
			}
			// A retry has the same files as the record that it has left in the archive, and a later time.
			if changed || !d.FirstAcceptedAt.IsZero() {
				stay[file.Name] = true
			}
		}
		if !changed {
			return nil, false
		}
		for _, file := range before {
			gone[file.Name] = true
		}
		d.Problem.DropQuotes()
		dropped[d.ID] = count
		text, _ = json.Marshal(d)
		return text, true
	}
	for _, d := range e.state.RecentDeliveries() {
		text, _ := json.Marshal(d)
		editRecord(text, false)
	}
	archive := e.state.Table(catalog.LedgerTable)
	erase.EditArchive(e.work, result, catalog.DeliveriesIndex, archive.Indexes[catalog.DeliveriesIndex], func(_, row []byte) ([]byte, bool) {
		return editRecord(row, true)
	})
	maps.DeleteFunc(gone, func(name string, _ bool) bool { return stay[name] })
	erase.EditArchive(e.work, result, catalog.OriginalsIndex, archive.Indexes[catalog.OriginalsIndex], func(name, _ []byte) ([]byte, bool) {
		return nil, gone[string(name)]
	})
	erase.Unlist(e.work, result, archive.History, gone)
	for _, name := range slices.Sorted(maps.Keys(added)) {
		result.Listed = append(result.Listed, added[name])
	}
	for damage := range e.state.Damage.All() {
		if gone[damage.Name] && !damage.GivenUp {
			result.NoLongerDamaged = append(result.NoLongerDamaged, damage.Name)
		}
	}
	return dropped
}

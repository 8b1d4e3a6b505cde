package erase

import (
	"slices"
	"time"

	"dossier/catalog"
	"dossier/jobs/dedupe"
	"dossier/model"
	"dossier/model/erased"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// When a table's history expires, the deliveries up to some ID give way to their outcome, which is called the base:
//
//  1. Those deliveries are replayed, as for SQL at an earlier time.
//  2. The base has the rows that are then current, each with its own delivery and with the values that it has inherited.
//  3. All other rows of those deliveries go, except under a key that has been a held person's.
//
// So a replay of the base and the later deliveries gives what the whole history did, and any of those can still be reverted.
//
// For example, with delivery 2 as the last:
//
//	delivery 1   P1 = 10, P2 = 20, P3 = 30
//	delivery 2   P1 = 11, P2 deleted         the base is P1 = 11 from 2, and P3 = 30 from 1
//	delivery 3   P1 = 12                     it stays as it is

// Expiring is the expiry of one table's history.
type Expiring struct {
	Work  *table.Workspace
	Table *model.Table
	Files []catalog.File
	// Holdings are the table's places in subjects.
	Holdings []*model.Holding
	// Held knows the rows of the people under a hold. It may be nil.
	Held *erased.Judge
}

func (e Expiring) history() table.History { return table.History{Work: e.Work, Table: e.Table} }

func (e Expiring) deliveryOf(row tuple.Fields) uint64 { return table.OriginOf(e.Table, row).Delivery }

// LastBefore lowers the ID of the base's last delivery until no later one corrects a row of the base, which it could not rank against any more.
func (e Expiring) LastBefore(last uint64) uint64 {
	var corrections [][2]uint64
	files, _ := catalog.SplitGroups(e.Work.Expand(e.Files))
	declared := len(e.Table.Stored)
	e.history().Scan(files, []int{declared + table.Delivery, declared + table.Absent}, func(row tuple.Fields) bool {
		if note, corrects := table.CorrectionOf(e.Table, row); corrects {
			corrections = append(corrections, [2]uint64{uint64(note.Mends[0]), uint64(row[declared+table.Delivery].Int())})
		}
		return true
	})
	for {
		i := slices.IndexFunc(corrections, func(c [2]uint64) bool { return c[0] <= last && last < c[1] })
		if i < 0 {
			return last
		}
		last = corrections[i][0] - 1
	}
}

// Run takes the replays as they were after the last delivery, with all later ones left out. It counts the rows that go, and swaps nothing if none does.
func (e Expiring) Run(last uint64, replays catalog.Replays) (_ *catalog.EraseResult, removed int64) {
	result := &catalog.EraseResult{Expiry: catalog.Expiry{Through: last}}
	old := slices.DeleteFunc(e.Work.Expand(e.Files), func(f catalog.File) bool { return f.First > last })
	rows, _ := catalog.SplitGroups(old)
	held := e.heldKeys(rows)
	goes := func(row tuple.Fields) bool {
		return e.deliveryOf(row) <= last && (len(held) == 0 || !held[string(table.AppendKey(nil, e.Table, row))])
	}
	// A row of the base needs the time of its delivery, which runs do not have.
	loadedAt := map[uint64]int64{}
	var fields tuple.Fields
	for row := range e.history().All(rows) {
		fields = fields.Split(row)
		if !goes(fields) {
			continue
		}
		removed++
		at := fields[len(e.Table.Stored)+table.LoadedAt].Int()
		loadedAt[e.deliveryOf(fields)] = at
		if note, corrects := table.CorrectionOf(e.Table, fields); corrects && loadedAt[uint64(note.Mends[0])] == 0 {
			loadedAt[uint64(note.Mends[0])] = at
		}
	}
	if removed == 0 {
		return result, 0
	}
	base, whole := e.writeBase(old, replays, held, loadedAt)
	removed -= whole
	if removed == 0 {
		return result, 0
	}
	result.Base = base
	swapEach(e.Work, result, e.Table.ID, e.Files, func(file catalog.File) ([]catalog.File, bool) {
		switch {
		case file.First > last || (file.Groups > 0 && len(held) > 0): // their rows may have been replaced as a group
			return nil, false
		case file.Last != 0 && file.Last <= last && len(held) == 0:
			return nil, true
		}
		return rewrite(e.Work, e.Table, file, func(row tuple.Fields) bool { return !goes(row) }), true
	})
	return result, removed
}

func (e Expiring) heldKeys(files []catalog.File) map[string]bool {
	keys := map[string]bool{}
	if e.Held == nil {
		return keys
	}
	for row := range e.history().Where(files, e.Held.Slots(), e.Held.Owns) {
		keys[string(table.AppendKey(nil, e.Table, tuple.Fields(nil).Split(row)))] = true
	}
	return keys
}

// writeBase is steps 1 and 2. It counts the rows that it keeps whole.
func (e Expiring) writeBase(files []catalog.File, replays catalog.Replays, held map[string]bool, loadedAt map[uint64]int64) (_ []catalog.File, whole int64) {
	t, keyIndexOnly := e.Table, *e.Table
	keyIndexOnly.Indexes = nil
	replayed := dedupe.Run(e.Work, &keyIndexOnly, &catalog.DedupeTask{
		Table: t.ID, Whole: true, Replay: true, History: files, Replaces: replays.Replaces, Reverted: replays.Reverted,
	})
	if e.Work.Settle() != nil {
		return nil, 0
	}
	out, current := e.Work.NewBackgroundWriter(table.HistoryLayout(t)), e.Work.NewKeyCursor(t, catalog.Runs{replayed.Runs[model.KeyIndex]}, table.Everything)
	defer out.Wait()
	defer current.Close()
	var fields tuple.Fields
	var row []byte
	for more := current.Seek(nil); more && !e.Work.Failed(nil); more = current.Next() {
		fields = fields.Split(current.Row())
		isDeleted := table.IsDeleted(t, fields)
		// Only a delete with a version can outrank a row that comes later.
		if held[string(current.Key())] || (isDeleted && t.VersionSlot == model.NoSlot) {
			continue
		}
		if !isDeleted || !e.strip(fields) {
			whole++
		}
		row = tuple.AppendNull(tuple.AppendInt(fields.Append(row[:0]), loadedAt[e.deliveryOf(fields)]))
		out.Add(current.Key(), row)
	}
	base := out.Close()
	var spare catalog.NameSet
	for _, file := range files {
		spare = spare.Union(file.SpareNames())
	}
	for i := range base {
		base[i].Spare = spare
	}
	return e.Work.Shorten(base), whole
}

// strip leaves a delete only what ranks it and says whose it is. It reports whether it had more.
func (e Expiring) strip(row tuple.Fields) (hadMore bool) {
	t := e.Table
	stays := slices.Concat(t.KeySlots, t.ReplaceSlots, t.SetSlots, []int{t.VersionSlot, t.DeletedSlot})
	for _, h := range e.Holdings {
		stays = append(stays, model.SlotsOf(h.Own)...)
	}
	for slot := range row {
		if (slot == len(t.Stored)+table.Extra || (slot < len(t.Stored) && !slices.Contains(stays, slot))) && !row[slot].IsNull() {
			row[slot], hadMore = tuple.Null, true
		}
	}
	return hadMore
}

// ExpireAudit drops the entries of the audit log from before a time, except those that must stay, and counts them.
func ExpireAudit(w *table.Workspace, files []catalog.File, horizon time.Time, stays func(tuple.Fields) bool) (_ *catalog.EraseResult, removed int64) {
	t, result := model.Audit, &catalog.EraseResult{}
	at := t.Column("at").Slot
	isOld := func(row tuple.Fields) bool { return row[at].Int() < horizon.UnixMicro() }
	swapEach(w, result, t.ID, files, func(file catalog.File) ([]catalog.File, bool) {
		before := removed
		var fields tuple.Fields
		for row := range (table.History{Work: w, Table: t}).Where([]catalog.File{file}, []int{at}, isOld) {
			fields = fields.Split(row)
			if !stays(fields) {
				removed++
			}
		}
		if removed == before {
			return nil, false
		}
		return rewrite(w, t, file, func(row tuple.Fields) bool { return !isOld(row) || stays(row) }), true
	})
	return result, removed
}

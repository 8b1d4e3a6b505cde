package past

import (
	"iter"
	"slices"

	"dossier/catalog"
	"dossier/ingest/convert"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/query/sql/engine"
	"dossier/storage/table"
)

// historyFiles is step 2. It gives files with all the rows that counted at the time, and perhaps others.
func (m *Moment) historyFiles(w *table.Workspace, t *model.Table, then *inForce) []catalog.File {
	files := slices.DeleteFunc(w.Expand(m.state.Table(t.ID).History), func(f catalog.File) bool { return f.First > then.last })
	for _, d := range then.revertedSince {
		if !hasAny(table.History{Work: w, Table: t}.From(files, []uint64{d.ID})) {
			files = append(files, m.convertAgain(w, t, d)...)
		}
	}
	return files
}

func hasAny(rows iter.Seq[[]byte]) bool {
	for range rows {
		return true
	}
	return false
}

// convertAgain reads a reverted delivery's originals under today's model.
func (m *Moment) convertAgain(w *table.Workspace, t *model.Table, d *catalog.Delivery) []catalog.File {
	job := convert.Job{Model: m.state.Model(), Earlier: m.archive(w).AppliedSince(m.state.Models.All()), Archive: m.state.Archive(), Limits: m.service.Limits}
	job.Erased = m.service.Erased(m.state)
	inputs := d.AppliedInputs(t.ID)
	for _, input := range inputs {
		if input.Raw.Gone != "" {
			w.Failed(engine.Errorf("delivery %d was in force at that time and has been reverted, and its file has been removed, since %s; "+
				"give a time from %s on, or one before it came", d.ID, input.Raw.Gone, spell(d.RevertedAt)))
			return nil
		}
	}
	// Its dead letters have gone with its rows, so any event may fail, and only their count shows whether more do than did then.
	result, err := job.Run(w, &catalog.ConvertTask{Table: t.ID, Inputs: inputs, Repairs: true})
	if w.Failed(err) || w.Settle() != nil {
		return nil
	}
	if dead, _ := catalog.Totals(result.Dead); result.Problem != nil || dead > d.Total().Bad {
		// The problem itself may quote a value.
		w.Failed(engine.Errorf("delivery %d was in force at that time and has been reverted, and its files cannot be read under today's model; "+
			"give a time from %s on, or one before it came", d.ID, spell(d.RevertedAt)))
	}
	return result.History
}

// sinceLastFullFile leaves out the files from before the last delivery that replaced the whole table, so that a year of nightly files costs what one does.
// That is wrong only if a later row lacks a column, and so keeps the value of an earlier row.
func sinceLastFullFile(w *table.Workspace, t *model.Table, files []catalog.File, replacements []catalog.Replacement) []catalog.File {
	var full uint64
	for _, r := range replacements {
		if len(r.By) == 0 {
			full = r.Delivery
		}
	}
	var later []catalog.File
	var earlierWidth int
	for _, f := range files {
		if f.Last != 0 && f.Last < full {
			earlierWidth = max(earlierWidth, f.Width(len(t.Stored)))
		} else {
			later = append(later, f)
		}
	}
	absent := len(t.Stored) + table.Absent
	lacksColumn := func(row tuple.Fields) bool { return !row[absent].IsNull() }
	isNarrower := func(f catalog.File) bool { return f.Width(len(t.Stored)) < earlierWidth }
	if len(later) == len(files) || slices.ContainsFunc(later, isNarrower) || hasAny(table.History{Work: w, Table: t}.Where(later, []int{absent}, lacksColumn)) {
		return files
	}
	return later
}

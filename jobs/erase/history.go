package erase

import (
	"dossier/catalog"
	"dossier/model"
	"dossier/model/erased"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// History writes again those of a table's history files that have something of the people.
// It copies their rows as Find does, since deliveries have gone on since that.
func History(w *table.Workspace, m *model.Model, list *erased.List, task *catalog.EraseTask) *catalog.EraseResult {
	t, judge := m.TableByID(task.Table), list.Judge(m, task.Table)
	result, copies := &catalog.EraseResult{}, newCopies(w)
	swapEach(w, result, task.Table, task.Files, func(file catalog.File) ([]catalog.File, bool) {
		// A row that names a group has nothing else, and is left alone unless the group is a key that is PII.
		if file.Groups > 0 && !t.HasPIIKey() {
			return nil, false
		}
		var changes bool
		var fields tuple.Fields
		for row := range (table.History{Work: w, Table: t}).Where([]catalog.File{file}, judge.Slots(), judge.Takes) {
			fields = fields.Split(row)
			if file.Groups == 0 {
				copies.add(t, ownPart(t, judge, fields))
			}
			if t.HasPIIKey() || isBlanked(t, fields) {
				changes = true
				result.Count(catalog.InHistory, 1)
			}
		}
		if !changes {
			return nil, false
		}
		return rewrite(w, t, file, func(row tuple.Fields) (keep bool) {
			if !judge.Takes(row) {
				return true
			}
			if t.HasPIIKey() {
				return false
			}
			table.Blank(t, row)
			return true
		}), true
	})
	result.Found = copies.close()
	return result
}

func isBlanked(t *model.Table, row tuple.Fields) bool {
	_, changed := table.Blank(t, row)
	return changed
}

// swapEach offers each of a table's files to rewrite, also those in manifests, and notes in the result what takes the place of each that the table lists.
func swapEach(
	w *table.Workspace, result *catalog.EraseResult, id int, listed []catalog.File, rewrite func(catalog.File) (_ []catalog.File, changed bool),
) {
	for _, old := range listed {
		var runs catalog.Runs
		var anyChanged bool
		for _, run := range w.ExpandRuns(catalog.Runs{{old}}) {
			var files catalog.Run
			for _, file := range run {
				replacements, changed := rewrite(file)
				if !changed {
					replacements = []catalog.File{file}
				}
				files, anyChanged = append(files, replacements...), anyChanged || changed
			}
			if files != nil {
				runs = append(runs, files)
			}
		}
		switch {
		case !anyChanged:
		case runs == nil:
			result.Swap(id, old, nil)
		default:
			result.Swap(id, old, w.WriteRuns(runs))
		}
	}
}

// rewrite copies a history file. Edit may change a row's fields, and says whether it stays.
func rewrite(w *table.Workspace, t *model.Table, file catalog.File, edit func(tuple.Fields) (keep bool)) []catalog.File {
	layout := table.HistoryLayout(t)
	if file.Groups > 0 {
		layout = table.GroupsLayout(t)
	}
	out := w.NewBackgroundWriter(layout)
	defer out.Wait()
	var fields tuple.Fields
	var key, edited []byte
	for row := range (table.History{Work: w, Table: t}).All([]catalog.File{file}) {
		fields = fields.Split(row)
		if !edit(fields) {
			continue
		}
		if file.Groups == 0 {
			key = table.AppendKey(key[:0], t, fields)
		}
		edited = fields.Append(edited[:0])
		out.Add(key, edited)
	}
	files := out.Close()
	for i := range files {
		files[i].Spare = file.SpareNames()
	}
	return files
}

// editText rewrites the files of one of Dossier's own tables in which edit changes a text, and counts the rows that it does.
func editText(
	w *table.Workspace, result *catalog.EraseResult, place catalog.Place, t *model.Table, id int, files []catalog.File, edit func(tuple.Fields) (changed bool),
) {
	swapEach(w, result, id, files, func(file catalog.File) ([]catalog.File, bool) {
		var changes int64
		var fields tuple.Fields
		for row := range (table.History{Work: w, Table: t}).All([]catalog.File{file}) {
			fields = fields.Split(row)
			if edit(fields) {
				changes++
			}
		}
		if changes == 0 {
			return nil, false
		}
		result.Count(place, changes)
		return rewrite(w, t, file, func(row tuple.Fields) bool { edit(row); return true }), true
	})
}

// Audit takes the people's values out of the keys and queries in the audit log. Who did what, and when, stays.
func Audit(w *table.Workspace, words *erased.Words, task *catalog.EraseTask) *catalog.EraseResult {
	result, detail := &catalog.EraseResult{}, model.Audit.Column("detail").Slot
	editText(w, result, catalog.InAudit, model.Audit, model.Audit.ID, task.Files, func(row tuple.Fields) bool {
		redacted, changed := words.Redact(row[detail].Text())
		if changed {
			row[detail] = tuple.AppendText(nil, redacted)
		}
		return changed
	})
	return result
}

// LetterOrigins lists where all the dead letters of the subjects' tables have come from.
func LetterOrigins(w *table.Workspace, m *model.Model, letters func(table int) []catalog.File) catalog.Origins {
	origins := catalog.Origins{}
	for _, t := range m.SubjectTables() {
		for row := range rowsIn(w, model.DeadLetters, letters(t.ID)) {
			NoteOrigin(origins, model.DeadLetters, row)
		}
	}
	return origins
}

// DeadLetters empties the events of a table that goes says to.
func DeadLetters(w *table.Workspace, result *catalog.EraseResult, id int, files []catalog.File, goes func(from catalog.Origin, event []byte) bool) {
	t := model.DeadLetters
	event := t.Column("event").Slot
	editText(w, result, catalog.InDeadLetters, t, model.DeadLettersID(id), files, func(row tuple.Fields) bool {
		if row[event].IsNull() || !goes(table.OriginOf(t, row), row[event].Text()) {
			return false
		}
		row[event] = tuple.Null
		return true
	})
}

// Unlist takes files out of the list of the archive's large originals.
func Unlist(w *table.Workspace, result *catalog.EraseResult, listed []catalog.File, gone map[string]bool) {
	swapEach(w, result, catalog.LedgerTable, listed, func(file catalog.File) ([]catalog.File, bool) { return nil, gone[file.Name] })
}

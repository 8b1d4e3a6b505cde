package sql

import (
	"dossier/catalog"
	"dossier/model"
	"dossier/storage/table"
)

// NewScript starts a script for a job, over the tables that its task has pinned. It masks and filters nothing.
func NewScript(w *table.Workspace, m *model.Model, tables map[int]*catalog.Table) *Script {
	return &Script{work: w, model: m, tables: func(id int) *catalog.Table { return tables[id] }}
}

// ReadFiles gives a query for a view's rows that another engine has written to these files.
func (s *Script) ReadFiles(view *model.Table, files []catalog.File) string {
	s.files = files
	if len(files) == 0 {
		return relation{Table: view}.empty()
	}
	return "SELECT * FROM " + readParquet(files)
}

// SelectStored makes a view's query give the columns that its rows are stored with, in their order and types.
func SelectStored(view *model.Table, query string) string {
	return "SELECT " + joinEach(view.Stored, ", ", quotedName) + " FROM (" + typed(view, query) + ")"
}

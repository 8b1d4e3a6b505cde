package sql

import (
	"fmt"

	"dossier/catalog"
	"dossier/model"
	"dossier/query/sql/engine"
	"dossier/storage/table"
)

// NewScript starts a script for a job, over the tables that its task has pinned. It masks and filters nothing.
func NewScript(w *table.Workspace, m *model.Model, tables map[int]*catalog.Table, archive catalog.Current) *Script {
	return &Script{work: w, model: m, archive: archive, tables: func(id int) *catalog.Table { return tables[id] }}
}

// ReadFiles gives a query for a view's rows that another engine has written to these files.
func (s *Script) ReadFiles(view *model.Table, files []catalog.File) string {
	s.files = files
	if len(files) == 0 {
		return relation{Table: view}.empty()
	}
	return "SELECT * FROM " + readParquet(files)
}

// DefineRows has a table or view stand for only some rows, which write adds. Call it before DefineAll.
func (s *Script) DefineRows(session *engine.Session, t *model.Table, write func(*table.Writer)) {
	out := s.work.NewLocalWriter(table.SliceLayout(t), func(f catalog.File) string { return session.Local(localName(f)) })
	write(out)
	r := relation{Table: t}
	if files := out.Close(); len(files) > 0 {
		s.add(r, fmt.Sprintf("SELECT %s FROM %s slice(%s)", r.columnList(), readParquet(files), joinEach(t.Stored, ", ", quotedName)))
	} else {
		s.add(r, r.empty())
	}
}

// SelectStored makes a view's query give the columns that its rows are stored with, in their order and types.
func SelectStored(view *model.Table, query string) string {
	return "SELECT " + joinEach(view.Stored, ", ", quotedName) + " FROM (" + typed(view, query) + ")"
}

package sql

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/access"
	"dossier/query/sql/engine"
	"dossier/query/sql/syntax"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

// Script defines relations in a session, over the files of one commit. Nothing is masked in it.
type Script struct {
	work   *table.Workspace
	model  *model.Model
	tables func(id int) *catalog.Table
	// archive has the reverted deliveries that the tables no longer list.
	archive catalog.Current
	// past, if set, has the tables in the place of those. It has no views, so materialised ones are worked out too.
	past Past
	// filterRole, if set, is the role whose row filters apply.
	filterRole *model.Access
	// sharedView gives the query for a view that the role's filters exempt, and which must therefore be made from unfiltered rows.
	sharedView func(relation) string

	defined    []relation
	statements []string
	files      []catalog.File
	// localFiles names those that it reads and that are not the lake's. A query has them open.
	localFiles []string
	// runsViewSQL says that the result cannot be cached, since a view's SQL need not give the same rows twice.
	runsViewSQL bool
}

func (s *Script) filtersRows() bool { return s.filterRole != nil && s.filterRole.Rows != nil }

func (s *Script) filtersOn(t *model.Table) []model.Filter {
	if s.filterRole == nil {
		return nil
	}
	return s.filterRole.FiltersOn(t)
}

// define adds a relation, after all that it needs.
func (s *Script) define(r relation) {
	if slices.Contains(s.defined, r) {
		return
	}
	var query string
	asTable := r.IsStored() && (s.filterRole == nil || access.FiltersAsTable(s.model, s.filterRole, r.Table))
	switch filters := s.filtersOn(r.Table); {
	case asTable:
		query = s.stored(r)
	case filters == nil && s.filtersRows():
		query = s.unfiltered(r)
	default:
		query = s.evaluated(r)
	}
	parents := s.parents
	if !asTable {
		parents = nil // it is made from the role's rows already
	}
	s.add(r, s.filtered(r, query, parents))
}

// filtered leaves the rows that the role's filters let through. If the relation lacks a filter's column, those are the rows below one of the parents.
func (s *Script) filtered(r relation, query string, parents func(model.Filter, *model.Place) string) string {
	for _, f := range s.filtersOn(r.Table) {
		if f.In(r.Table) != nil {
			query = matching(f, r.Table, query)
		} else if parents != nil {
			ways := joinEach(access.FilteredPlaces(s.model, f, r.Table), " OR ", func(p *model.Place) string { return isBelow(parents(f, p), p) })
			query = "SELECT * FROM (" + query + ") own WHERE " + cmp.Or(ways, "false")
		}
	}
	return query
}

// readLocal gives a table with the rows of some of the query's own Parquet files.
func (s *Script) readLocal(names ...string) string {
	s.localFiles = append(s.localFiles, names...)
	return "read_parquet([" + joinEach(names, ", ", engine.Path) + "])"
}

func (s *Script) add(r relation, query string) {
	s.defined = append(s.defined, r)
	s.statements = append(s.statements, "CREATE VIEW "+r.quoted()+" AS "+query)
}

// DefineAll adds the tables, histories and views with these names, and all that they read.
func (s *Script) DefineAll(names []string) {
	for _, name := range names {
		t, history := s.model.Read(name)
		s.define(relation{t, history})
	}
}

func (s *Script) stored(r relation) string {
	switch {
	case r.history:
		h := s.historyOf(r.Table)
		s.files = append(s.files, h.Files...)
		return r.historyRows(h)
	case s.past != nil && r.View != nil && s.filtersRows():
		return s.unfiltered(r)
	case s.past != nil && r.View != nil:
		return s.evaluated(r)
	}
	runs := s.runsOf(r.Table)
	s.files = append(s.files, slices.Concat(runs...)...)
	return r.currentRows(runs)
}

func (s *Script) runsOf(t *model.Table) catalog.Runs {
	if s.past != nil {
		return s.work.ExpandRuns(s.past.Runs(s.work, t))
	}
	return s.work.ExpandRuns(s.tables(t.ID).Indexes[model.KeyIndex])
}

// historyOf gives only the files that have rows, and no manifests.
func (s *Script) historyOf(t *model.Table) (h History) {
	if s.past != nil {
		h = s.past.History(s.work, t)
	} else {
		h = History{Files: s.tables(t.ID).History, LeftOut: s.revertedOf(t)}
	}
	h.Files, _ = catalog.SplitGroups(s.work.Expand(h.Files))
	return h
}

// historyParts is historyOf in parts that later deliveries leave as they are, until they are merged.
func (s *Script) historyParts(t *model.Table) (parts []History) {
	if s.past != nil {
		return []History{s.historyOf(t)}
	}
	reverted := s.revertedOf(t)
	for _, listed := range s.tables(t.ID).History {
		files, _ := catalog.SplitGroups(s.work.Expand([]catalog.File{listed}))
		isElsewhere := func(id uint64) bool {
			return !slices.ContainsFunc(files, func(f catalog.File) bool { return f.Last == 0 || (f.First <= id && id <= f.Last) })
		}
		if len(files) > 0 {
			parts = append(parts, History{Files: files, LeftOut: slices.DeleteFunc(slices.Clone(reverted), isElsewhere)})
		}
	}
	return parts
}

// revertedOf lists a table's reverted deliveries in order, which stays the same when some move to the archive.
func (s *Script) revertedOf(t *model.Table) []uint64 {
	archived := ledger.Reader{Work: s.work, Archive: s.archive}.Replays(t.ID)
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(archived.Reverted, s.tables(t.ID).Reverted))))
}

// evaluated is a view's SQL, over its inputs as this script defines them.
func (s *Script) evaluated(r relation) string {
	s.runsViewSQL = true
	s.DefineAll(r.View.Reads)
	return typed(r.Table, syntax.Statements(r.View.Query())[0])
}

func (s *Script) unfiltered(r relation) string {
	s.runsViewSQL = true
	return s.sharedView(r)
}

func matching(f model.Filter, t *model.Table, query string) string {
	return "SELECT * FROM (" + query + ") WHERE " + quotedName(f.In(t)) + " IN (" + joinEach(f.Values, ", ", model.QuoteText) + ")"
}

// parents gives the rows above a place in a document that the filter lets through.
func (s *Script) parents(f model.Filter, p *model.Place) string {
	parent := p.Parent.Table
	rows := s.stored(relation{Table: parent})
	if f.In(parent) != nil {
		return matching(f, parent, rows)
	}
	return "SELECT * FROM (" + rows + ") own WHERE " + isBelow(s.parents(f, p.Parent), p.Parent)
}

// isBelow is the condition that a row, called own, is at that place below one of the parents.
func isBelow(parents string, p *model.Place) string {
	return "EXISTS (SELECT 1 FROM (" + parents + ") above WHERE " + joinCondition(p) + ")"
}

func joinCondition(p *model.Place) string {
	return joinEach(p.Join, " AND ", func(j model.Join) string {
		return "above." + quotedName(p.Parent.Table.Column(j.Parent)) + " = own." + quotedName(p.Table.Column(j.Child))
	})
}

func (s *Script) text() string {
	return strings.Join(append(slices.Clip(s.statements), "SELECT 1"), ";\n")
}

const fetchesAtOnce = 4

// Run hands the session the files, and defines the relations.
func (s *Script) Run(session *engine.Session) error {
	slices.SortFunc(s.files, func(a, b catalog.File) int { return cmp.Compare(a.Name, b.Name) })
	fetches, ctx := errgroup.WithContext(s.work.Context())
	fetches.SetLimit(fetchesAtOnce)
	for _, f := range slices.CompactFunc(s.files, func(a, b catalog.File) bool { return a.Name == b.Name }) {
		fetches.Go(func() error {
			source, err := s.work.Open(ctx, f)
			if err != nil {
				return err
			}
			return errors.Join(link(source, session.Local(localName(f))), source.Close())
		})
	}
	if err := cmp.Or(fetches.Wait(), s.work.Err()); err != nil {
		return err
	}
	_, err := session.Run(s.text())
	return err
}

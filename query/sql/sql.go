// Package sql answers queries over one commit, and gives jobs and the model's check what they need to run the SQL of views and checks.
//
// Invariants:
//   - A caller's SQL runs in a database that has only files of what the caller may see. For a restricted role those are copies,
//     made first by Dossier's own SQL. So no filter, join, error text or statistic can reveal a masked value or another's row.
//   - A relation that the role may not read is answered like one that does not exist.
//   - A query whose result depends on PII runs only after Request.BeforePII has succeeded.
package sql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/access"
	"dossier/query/sql/engine"
	"dossier/query/sql/exact"
	"dossier/query/sql/postgres/pgcatalog"
	"dossier/query/sql/syntax"
	"dossier/storage/table"
)

// Service runs callers' queries.
type Service struct {
	Engine *engine.Engine
	Files  *table.Files
	// Turns holds a token for each query that runs.
	Turns chan struct{}

	copies copyCache
}

// Request is a query, and who asks it of which commit.
type Request struct {
	Text       string
	Parameters []syntax.Parameter
	// Port is set for a query in PostgreSQL's dialect.
	Port *Port
	// AsOf, unless it is zero, has the query read tables, histories and views as they stood at that time.
	AsOf time.Time
	// Verbatim runs the text as it is. Otherwise its divisions and averages of decimals are first made exact.
	Verbatim bool

	Visibility access.Visibility
	Access     *model.Access
	Tables     func(id int) *catalog.Table
	Archive    catalog.Current
	// Past is set if AsOf is.
	Past Past
	// System writes the rows of one of the system's tables, as a JSON array on each line.
	System func(name string, out io.Writer) error
	// BeforePII is called before a query that reads PII runs. Its error ends the query.
	BeforePII func(relations []string) error
}

// ForbiddenError says that the role may not read something that the query names.
type ForbiddenError struct{ Detail string }

func (e *ForbiddenError) Error() string { return e.Detail }

// Result is a query under way. Close it.
type Result struct {
	Columns []engine.Column
	*engine.Rows
	// Views has the IDs of the materialised views that its rows are made from.
	Views []int

	close func()
}

// Close stops the query, if it still runs.
func (r *Result) Close() { r.close() }

type query struct {
	*Service
	Request
	work    *table.Workspace
	session *engine.Session
	// opened has the local files that scripts may read, by their names in the session. One may have two names.
	opened map[string]*os.File
	// hasMadePieces says that the session has files which the caller's SQL must not get.
	hasMadePieces bool
}

// Query starts a query. An *engine.Error is the query's own fault.
func (s *Service) Query(ctx context.Context, r Request) (*Result, error) {
	ctx, cancel := s.Engine.WithTimeout(ctx)
	select {
	case s.Turns <- struct{}{}:
	case <-ctx.Done():
		cancel()
		return nil, errors.New("other queries took every turn for as long as a query may run; try again, or raise --sql-queries")
	}
	files := s.Files
	if r.Past != nil {
		files = r.Past.Files()
	}
	q := &query{Service: s, Request: r, work: files.NewWorkspace(ctx, 0), opened: map[string]*os.File{}}
	result := &Result{}
	result.close = func() {
		result.close = func() {}
		if result.Rows != nil && !result.Ended() {
			cancel()
			result.Rows.Close()
		}
		if q.session != nil {
			q.session.Close()
		}
		for _, file := range q.opened {
			_ = file.Close()
		}
		q.work.Close()
		cancel()
		<-s.Turns
	}
	var err error
	if q.session, err = s.Engine.Open(ctx); err == nil {
		err = q.start(result)
	}
	if err != nil {
		result.Close()
		return nil, err
	}
	return result, nil
}

func (q *query) start(result *Result) error {
	if err := q.translate(); err != nil {
		return err
	}
	parsed, err := syntax.Parse(q.session, q.Text)
	if err != nil {
		return err
	}
	reads, err := q.resolve(parsed.Reads)
	if err == nil {
		err = q.define(reads)
	}
	if err == nil {
		err = q.defineCatalog(parsed)
	}
	if err == nil && parsed.Parameters > 0 {
		parsed, err = q.bind(parsed)
	}
	var text string
	if err == nil {
		text, err = q.textToRun(parsed)
	}
	if err != nil {
		return err
	}
	for _, r := range reads {
		if r.View != nil && q.Past == nil {
			result.Views = append(result.Views, q.Visibility.Active.MaterialisedBehind([]string{r.Name})...)
		}
	}
	result.Columns, err = q.session.Describe(text)
	if err != nil {
		return err
	}
	if q.Access.PII {
		if names := q.withPII(parsed, reads, result.Columns); names != nil {
			err = q.BeforePII(names)
		}
	}
	if err == nil {
		result.Rows, err = q.session.Stream(text, result.Columns)
	}
	return err
}

// textToRun makes the query's quotients exact. That changes neither what it reads nor where its columns come from.
func (q *query) textToRun(parsed *syntax.Query) (string, error) {
	if q.Verbatim {
		return parsed.Text, nil
	}
	text, err := exact.Rewrite(q.session, parsed.Text)
	if err != nil || text == parsed.Text {
		return text, err
	}
	if parsed, err = syntax.Parse(q.session, text); err != nil {
		return "", err
	}
	return parsed.Text, nil
}

// readable lists all that the role may name.
func (q *query) readable() (all []relation) {
	for _, t := range q.Visibility.Active.Relations() {
		if !q.Access.Reads(t.Name) {
			continue
		}
		all = append(all, relation{Table: t})
		if t.View == nil {
			all = append(all, relation{t, true})
		}
	}
	for _, name := range model.SystemTables {
		if q.Access.ReadsSystem(name) {
			all = append(all, systemRelation(name))
		}
	}
	return all
}

// resolve finds the relations that a query names. One that the role may not read gets the same error as one that does not exist.
func (q *query) resolve(names []string) (reads []relation, err error) {
	readable := q.readable()
	for _, name := range names {
		i := slices.IndexFunc(readable, func(r relation) bool { return model.SameName(r.name(), name) })
		switch {
		case i < 0 && pgcatalog.Has(name): // the catalog is defined separately
		case i < 0:
			var choices []string
			for _, r := range readable {
				choices = append(choices, r.name())
			}
			return nil, engine.Errorf("there is no table or view %q that role %s may read; %s", name, q.Access.Name, model.Suggest(name, choices))
		case !q.Access.PII && !q.Visibility.ShowsRows(readable[i].Table):
			return nil, &ForbiddenError{fmt.Sprintf("view %s chooses or orders its rows by PII, so it needs a role that may see PII; "+
				"`dossier lineage %[1]s` shows how", name)}
		default:
			reads = append(reads, readable[i])
		}
	}
	return reads, nil
}

// withPII lists the relations whose PII the query's rows depend on.
func (q *query) withPII(parsed *syntax.Query, reads []relation, columns []engine.Column) (names []string) {
	lineage := trace(parsed, columns, reads)
	used := slices.Concat(append(lineage.Columns, lineage.Conditions)...)
	for _, r := range reads {
		if !q.Visibility.ShowsRows(r.Table) || slices.ContainsFunc(r.columns(), func(c *model.Column) bool {
			return r.isPII(q.Visibility, c) && slices.Contains(used, model.Origin{Relation: r.name(), Column: c.Name})
		}) {
			names = append(names, r.name())
		}
	}
	return names
}

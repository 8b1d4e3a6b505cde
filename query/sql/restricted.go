package sql

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"dossier/model"
	"dossier/query/sql/engine"
	"dossier/storage/lake"
)

// A role that may not see all of a relation never has the lake's files in its session. It gets a copy:
//
//  1. The relation is split into pieces, each a query of Dossier's own that masks and filters some of the lake's files. See pieces.go.
//  2. The session writes each piece that the cache lacks to a Parquet file, which moves to the cache.
//  3. When all copies are made, the session is emptied and gets their pieces. Only then does the caller's SQL run.
//
// For example, a role with the filter carrier = 'A' and without PII gets, for each run of policy:
//
//	COPY (SELECT id, carrier, NULL AS holder FROM run WHERE carrier IN ('A')) TO 'made.parquet'

func (q *query) newScript() *Script {
	return &Script{work: q.work, model: q.Visibility.Active, tables: q.Tables, archive: q.Archive, past: q.Past}
}

// stopClock comes first in a script that runs the SQL of a caller or a view.
func (q *query) stopClock(s *Script) {
	if q.Past != nil {
		s.statements = stoppedClock(q.AsOf)
	}
}

// seesWhole reports whether the lake's own files hold nothing of the relation that is hidden from the role.
func (q *query) seesWhole(r relation) bool {
	readsInputs := r.View != nil && (!r.IsStored() || q.Past != nil)
	return q.Access.PII && q.Access.Rows == nil &&
		(!readsInputs || !slices.ContainsFunc(q.Visibility.Active.Ancestors(r.View.Reads), func(t *model.Table) bool { return !q.Access.Reads(t.Name) }))
}

// define gives the session what the role may see of the relations.
func (q *query) define(reads []relation) error {
	own := q.newScript()
	q.stopClock(own)
	for _, r := range reads {
		switch {
		case r.isSystem() && q.Past != nil:
			return engine.Errorf("%s cannot be read as of a time; query it without one, and filter by its own times", r.name())
		case r.isSystem() && !r.history:
			if err := q.defineSystem(own, r); err != nil {
				return err
			}
		case q.seesWhole(r):
			own.define(r)
		default:
			own.add(r, q.copyOf(r, q.Access, own))
		}
		if err := q.work.Err(); err != nil {
			return err
		}
	}
	if err := q.emptySession(); err != nil {
		return err
	}
	return q.run(own)
}

// emptySession removes all that pieces were made from.
func (q *query) emptySession() error {
	if !q.hasMadePieces {
		return nil
	}
	q.hasMadePieces = false
	return q.session.Reset()
}

// run gives the session the script's files, both the lake's and the local ones, and runs it.
func (q *query) run(s *Script) error {
	for _, name := range s.localFiles {
		if err := link(q.opened[name], q.session.Local(name)); err != nil {
			return err
		}
	}
	return s.Run(q.session)
}

// link leaves a file alone that is there already. Its name says what it holds, and a copy over it would write to the file that it is a link to.
func link(source *os.File, path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if _, err := source.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return lake.LinkOrCopy(source, path)
}

// masked selects a relation's columns, with null for those that the role may not see.
func (q *query) masked(r relation, a *model.Access) string {
	return joinEach(r.columns(), ", ", func(c *model.Column) string {
		if q.masks(r, a, c) {
			return nullOf(c)
		}
		return quotedName(c)
	})
}

func (q *query) masks(r relation, a *model.Access, c *model.Column) bool {
	return !a.PII && r.isPII(q.Visibility, c)
}

// copyOf is steps 1 and 2. It gives a query for the role's rows, and adds the pieces which that reads to the script. An error fails the workspace.
func (q *query) copyOf(r relation, a *model.Access, reader *Script) string {
	key := fmt.Sprint(a.Name, " ", r.name(), " ", q.Past != nil)
	c := &copier{query: q, relation: r, role: a, reader: reader, key: key, parents: map[string]string{}}
	rows := c.rows()
	if q.work.Err() == nil {
		q.copies.keepOnly(c.key, c.used)
	}
	return rows
}

package sql

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"dossier/model"
	"dossier/query/sql/engine"
	"dossier/storage/lake"
)

// A role that may not see all of a relation never has the lake's files in its session. It gets a copy:
//
//  1. A Script defines the relation over the lake's files, with the role's row filters.
//  2. The session writes those rows to a Parquet file, with null in the masked columns.
//  3. The file moves to the cache, and the session is emptied.
//  4. When all copies are made, the session gets them, and each relation is defined as a view of its copy. Only then does the caller's SQL run.
//
// For example, a role with the filter carrier = 'A' and without PII gets, as policy:
//
//	COPY (SELECT id, carrier, NULL AS holder FROM policy WHERE carrier IN ('A')) TO 'made.parquet'
//
// Steps 2 and 3 are skipped if the cache has a copy that the same script made, unless the script runs a view's SQL.

func (q *query) newScript() *Script {
	s := &Script{work: q.work, model: q.Visibility.Active, tables: q.Tables, archive: q.Archive, past: q.Past}
	if q.Past != nil {
		s.statements = stoppedClock(q.AsOf)
	}
	return s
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
	for _, r := range reads {
		switch {
		case r.isSystem() && q.Past != nil:
			return engine.Errorf("%s cannot be read as of a time; query it without one, and filter by its own times", r.name())
		case q.Describe:
			own.add(r, r.empty())
		case r.isSystem() && !r.history:
			if err := q.defineSystem(own, r); err != nil {
				return err
			}
		case q.seesWhole(r):
			own.define(r)
		default:
			shown, err := q.copyOf(r, q.Access)
			if err != nil {
				return err
			}
			own.add(r, shown)
		}
	}
	return cmp.Or(q.linkPending(), own.Run(q.session))
}

// linkPending puts the pending files where the session can read them.
func (q *query) linkPending() error {
	for name, file := range q.pending {
		if err := lake.LinkOrCopy(file, q.session.Local(name)); err != nil {
			return err
		}
	}
	return nil
}

// masked selects a relation's columns, with null for those that the role may not see.
func (q *query) masked(r relation, a *model.Access) string {
	return joinEach(r.columns(), ", ", func(c *model.Column) string {
		if !a.PII && r.isPII(q.Visibility, c) {
			return nullOf(c)
		}
		return quotedName(c)
	})
}

// copyOf is steps 1 to 3. It adds the copy to the pending files, and gives a query that reads it.
// Meanwhile it has pending files of its own, the copies of shared views, which the caller's SQL must not get.
func (q *query) copyOf(r relation, a *model.Access) (string, error) {
	s, outer := q.newScript(), q.pending
	q.pending = map[string]*os.File{}
	defer func() {
		for _, file := range q.pending {
			_ = file.Close()
		}
		q.pending = outer
	}()
	s.filterRole = a
	s.sharedView = func(shared relation) string {
		rows, err := q.copyOf(shared, q.Visibility.Active.Access(model.Admin))
		q.work.Failed(err)
		return rows
	}
	s.define(r)
	if q.work.Err() != nil {
		return "", q.work.Err()
	}
	const made = "made.parquet"
	s.statements = append(s.statements, fmt.Sprintf("COPY (SELECT %s FROM %s) TO %s (FORMAT parquet)", q.masked(r, a), r.quoted(), engine.Path(made)))
	key := fmt.Sprint(a.Name, " ", r.name(), " ", q.Past != nil)
	var file *os.File
	if !s.runsViewSQL {
		file = q.copies.open(q.Files, key, s.text())
	}
	if file == nil {
		err := cmp.Or(q.linkPending(), s.Run(q.session))
		if errors.As(err, new(*engine.Error)) && s.runsViewSQL && q.work.Err() == nil { // the error's text may quote a row that the role may not see
			return "", engine.Errorf("view %s failed on its data, or ran out of memory; an admin who selects from it sees the cause", r.Name)
		} else if err != nil {
			return "", err
		}
		if file, err = q.copies.put(q.Engine.Folder, key, s.text(), q.session.Local(made)); err != nil {
			return "", err
		}
		if err := q.session.Reset(); err != nil {
			return "", errors.Join(err, file.Close())
		}
	}
	name := fmt.Sprint("shown-", len(outer), ".parquet")
	outer[name] = file
	return "SELECT * FROM read_parquet(" + engine.Path(name) + ")", nil
}

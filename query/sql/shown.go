package sql

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"dossier/model"
	"dossier/query/sql/engine"
)

func (q *query) newScript() *Script {
	return &Script{work: q.work, model: q.Visibility.Active, tables: q.Tables}
}

// seesWhole reports whether the lake's own files hold nothing of the relation that is hidden from the role.
func (q *query) seesWhole(r relation) bool {
	return q.Access.PII && q.Access.Rows == nil &&
		(r.IsStored() || !slices.ContainsFunc(q.Visibility.Active.Ancestors(r.View.Reads), func(t *model.Table) bool { return !q.Access.Reads(t.Name) }))
}

// define gives the session what the role may see of the relations.
func (q *query) define(reads []relation) error {
	own := q.newScript()
	for _, r := range reads {
		switch {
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
	return cmp.Or(q.hand(), own.Run(q.session))
}

func (q *query) hand() error {
	for name, file := range q.handed {
		if err := linkOrCopy(file, q.session.Local(name)); err != nil {
			return err
		}
	}
	return nil
}

// masked selects a relation's columns, with null for those that the role may not see.
func (q *query) masked(r relation, a *model.Access) string {
	return each(r.columns(), ", ", func(c *model.Column) string {
		if !a.PII && r.isPII(q.Visibility, c) {
			return nullOf(c)
		}
		return quotedName(c)
	})
}

// copyOf makes a file of what a role sees of a relation, notes it in handed, and gives a query for it. It leaves the session empty.
func (q *query) copyOf(r relation, a *model.Access) (string, error) {
	s, outer := q.newScript(), q.handed
	q.handed = map[string]*os.File{}
	defer func() {
		for _, file := range q.handed {
			_ = file.Close()
		}
		q.handed = outer
	}()
	s.filtered, s.whole = a, func(shared relation) string {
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
	slot := fmt.Sprint(a.Name, " ", r.name())
	var file *os.File
	if !s.evaluates {
		file = q.copies.open(q.Files, slot, s.text())
	}
	if file == nil {
		err := cmp.Or(q.hand(), s.Run(q.session))
		if errors.As(err, new(*engine.Error)) && s.evaluates && q.work.Err() == nil { // its text may quote any row
			return "", engine.Errorf("view %s failed on its data, or ran out of memory; an admin who selects from it sees the cause", r.Name)
		} else if err != nil {
			return "", err
		}
		if file, err = q.copies.keep(q.Engine.Folder, slot, s.text(), q.session.Local(made)); err != nil {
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

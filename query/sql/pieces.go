package sql

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/access"
	"dossier/query/sql/engine"
)

// A piece is made from files that never change, by SQL that names them all. So it serves for as long as that SQL stays the same,
// and a change to a table costs only the pieces of its new files.
//
//   - A history has a piece for each of its files or manifests.
//   - A current table has one for each run. Each run also has a list of the keys in older pieces that it replaces, and queries leave those out.
//     The list has only keys that the role has been shown, so a row that moves to another carrier tells nothing but that it has gone.
//   - A view that is worked out for the role is one piece, made for each query, since its SQL need not give the same rows twice.
//
// An older piece thus keeps rows that have been replaced since. Those are no secret, as the role reads them in the table's history.
// Rows that it may no longer read at all are not kept: a revert, or a change in which of its parents are the role's, changes a piece's SQL.

// copier makes one role's copy of one relation.
type copier struct {
	*query
	relation relation
	role     *model.Access
	// reader is the script that will read the copy.
	reader *Script
	// key is the copy's own in the cache, and used has the names of its pieces there.
	key  string
	used []string
	// parents has, for each filter and place, the name of the file with the join values of the role's parent rows.
	parents map[string]string
}

func (c *copier) script() *Script {
	s := c.newScript()
	s.filterRole = c.role
	return s
}

// rows gives a query for the copy.
func (c *copier) rows() string {
	r := c.relation
	var parts []string
	switch {
	case r.history:
		parts = c.historyPieces()
	case r.View != nil && (c.Past != nil || !access.FiltersAsTable(c.Visibility.Active, c.role, r.Table)):
		parts = []string{c.viewPiece()}
	default:
		parts = c.runPieces()
	}
	if len(parts) == 0 {
		return r.empty()
	}
	return joinEach(parts, " UNION ALL ", func(part string) string { return "SELECT " + r.columnList() + " FROM " + part })
}

// viewScript is a script that can run the SQL of views.
func (c *copier) viewScript() *Script {
	s := c.script()
	c.stopClock(s)
	s.sharedView = func(shared relation) string { return c.copyOf(shared, c.Visibility.Active.Access(model.Admin), s) }
	return s
}

func (c *copier) viewPiece() string {
	s := c.viewScript()
	s.define(c.relation)
	return c.reader.readLocal(c.piece(s, "SELECT "+c.masked(c.relation, c.role)+" FROM "+c.relation.quoted()))
}

func (c *copier) historyPieces() (parts []string) {
	for _, h := range c.script().historyParts(c.relation.Table) {
		s := c.script()
		s.files = h.Files
		rows := c.filtered(s, c.relation.historyRows(h))
		parts = append(parts, c.reader.readLocal(c.piece(s, "SELECT "+c.masked(c.relation, c.role)+" FROM ("+rows+")")))
	}
	return parts
}

func (c *copier) runPieces() (parts []string) {
	r := c.relation
	runs := slices.DeleteFunc(slices.Clone(c.script().runsOf(r.Table)), func(run catalog.Run) bool { return len(run) == 0 })
	key, sameKey, selected := r.keyNames(), r.sameKey(), c.masked(r, c.role)
	if r.Mode == model.Append || slices.ContainsFunc(r.KeyColumns(), func(k *model.Column) bool { return k.Drop || c.masks(r, c.role, k) }) {
		key, sameKey = []string{disguisedKey + " AS " + model.KeyColumn}, "run."+model.KeyColumn+" = newer."+model.KeyColumn
		if r.Mode == model.Append { // its key only says where in a delivery the row came
			key = []string{model.KeyColumn}
		}
		selected += ", " + key[0]
	}
	notReverted := ""
	if c.Past == nil && r.View == nil {
		notReverted = " AND " + isFromNoneOf(c.script().revertedOf(r.Table))
	}
	pieces, replaced := make([]string, len(runs)), make([][]string, len(runs))
	for i, run := range runs {
		s := c.script()
		s.files = slices.Clone(run)
		live := "SELECT " + model.KeyColumn + ", " + r.columnList() + " FROM " + r.read(run, "run") + " WHERE " + r.isLive(run) + notReverted
		pieces[i] = c.piece(s, "SELECT "+selected+" FROM ("+c.filtered(s, live)+")")

		var older []int
		var olderPieces []string
		for j := range i {
			if slices.ContainsFunc(run, spanOf(runs[j]).Overlaps) {
				older, olderPieces = append(older, j), append(olderPieces, pieces[j])
			}
		}
		if older == nil {
			continue
		}
		s = c.script()
		s.files = slices.Clone(run)
		list := c.piece(s, fmt.Sprintf("SELECT * FROM (SELECT %s FROM %s) newer SEMI JOIN %s run ON %s",
			strings.Join(key, ", "), r.read(run, "run"), s.readLocal(olderPieces...), sameKey))
		for _, j := range older {
			replaced[j] = append(replaced[j], list)
		}
	}
	for i, piece := range pieces {
		part := c.reader.readLocal(piece) + " run"
		if replaced[i] != nil {
			part += " ANTI JOIN " + c.reader.readLocal(replaced[i]...) + " newer ON " + sameKey
		}
		parts = append(parts, part)
	}
	return parts
}

// disguisedKey stands in for a key that is masked. Without this process's secret, it cannot be matched to a guess.
var disguisedKey = fmt.Sprintf("unhex(sha256('%s'::BLOB || %s))", rand.Text(), model.KeyColumn)

// filtered leaves the role's rows of some files. Of the role's parents it reads only those that these files have rows for, from a file
// that is named by what it holds. So a piece outlasts every change to a parent's table but one that shows or hides a row of its own.
func (c *copier) filtered(s *Script, rows string) string {
	return s.filtered(c.relation, rows, func(f model.Filter, p *model.Place) string {
		scan := c.script()
		scan.files = slices.Clone(s.files)
		columns := joinEach(p.Join, ", ", func(j model.Join) string { return quotedName(p.Table.Column(j.Child)) })
		joinValues := c.piece(scan, "SELECT DISTINCT "+columns+" FROM ("+rows+")")

		join := c.script()
		parents := c.piece(join, fmt.Sprintf("SELECT above.* FROM %s above SEMI JOIN %s own ON %s ORDER BY ALL",
			join.readLocal(c.allParents(f, p)), join.readLocal(joinValues), joinCondition(p)))
		return "SELECT * FROM " + s.readLocal(c.byContent(parents))
	})
}

// allParents names a file with the join values of the role's rows above a place.
func (c *copier) allParents(f model.Filter, p *model.Place) string {
	way := f.Column + " " + p.Path
	if c.parents[way] == "" {
		s := c.viewScript() // as of a time, a parent that is a view is worked out
		columns := joinEach(p.Join, ", ", func(j model.Join) string { return quotedName(p.Parent.Table.Column(j.Parent)) })
		c.parents[way] = c.byContent(c.piece(s, "SELECT DISTINCT "+columns+" FROM ("+s.parents(f, p)+") ORDER BY ALL"))
	}
	return c.parents[way]
}

// byContent gives an open piece a second name.
func (c *copier) byContent(piece string) string {
	if c.work.Err() != nil {
		return piece
	}
	hash := sha256.New()
	_, err := io.Copy(hash, io.NewSectionReader(c.opened[piece], 0, math.MaxInt64))
	c.work.Failed(err)
	name := fmt.Sprintf("parents-%.16x.parquet", hash.Sum(nil))
	c.opened[name] = c.opened[piece]
	return name
}

// piece opens a file with a query's rows, and gives its name. The script has what the query reads.
func (c *copier) piece(s *Script, query string) string {
	name := fmt.Sprintf("shown-%.16x.parquet", sha256.Sum256([]byte(c.key+"\n"+s.text()+"\n"+query)))
	c.used = append(c.used, name)
	if c.work.Err() == nil && c.opened[name] == nil && !s.runsViewSQL {
		if file := c.copies.open(c.Files, c.key, name); file != nil {
			c.opened[name] = file
		}
	}
	if c.work.Err() == nil && c.opened[name] == nil {
		c.work.Failed(c.write(s, query, name))
	}
	return name
}

func (c *copier) write(s *Script, query, name string) error {
	// What a script has defined would clash with the next one's. Files do not, so most pieces share a session.
	definesNames := len(s.statements) > 0
	const made = "made.parquet"
	s.statements = append(s.statements, fmt.Sprintf("COPY (%s) TO %s (FORMAT parquet)", query, engine.Path(made)))
	c.hasMadePieces = true
	err := c.run(s)
	if errors.As(err, new(*engine.Error)) && s.runsViewSQL && c.work.Err() == nil { // the error's text may quote a row that the role may not see
		return engine.Errorf("view %s failed on its data, or ran out of memory; an admin who selects from it sees the cause", c.relation.Name)
	} else if err != nil {
		return err
	}
	file, err := c.copies.put(c.Engine.Folder, c.key, name, c.session.Local(made))
	if err != nil {
		return err
	}
	c.opened[name] = file
	if definesNames {
		return c.emptySession()
	}
	return nil
}

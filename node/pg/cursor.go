package pg

import (
	"fmt"

	tree "github.com/pganalyze/pg_query_go/v6"

	"dossier/query/sql/postgres/datum"
)

// A cursor is a portal that SQL names. It only goes forward, and ends with its transaction.

// The grammar's bit for DECLARE BINARY.
const binaryCursor = 1

func (c *session) isCursor(name string) bool {
	return c.portals[name] != nil && c.portals[name].rows != nil
}

func noCursor(name string) error {
	return datum.Errorf("34000", "there is no cursor %.64q; declare it in a transaction, which it does not outlast", name)
}

func (c *session) declare(p *portal, d *tree.DeclareCursorStmt) error {
	switch {
	case d.Options&binaryCursor != 0:
		return datum.Unsupported("BINARY cursors", "let your driver ask for binary values")
	case c.portals[d.Portalname] != nil:
		return datum.Errorf("42P03", "there is a cursor %.64q already; close it first", d.Portalname)
	case len(c.portals) >= mostPortals:
		return errPortals
	}
	started, err := c.start(p)
	if err == nil {
		selection := &statement{columns: started.columns}
		selection.Tree = d.Query
		c.setPortal(d.Portalname, &portal{statement: selection, rows: started})
	}
	return err
}

func (c *session) fetch(p *portal, f *tree.FetchStmt, mostRows int64) (tag string, err error) {
	if !c.isCursor(f.Portalname) {
		return "", noCursor(f.Portalname)
	} else if f.Direction != tree.FetchDirection_FETCH_FORWARD || f.HowMany < 1 || (mostRows > 0 && mostRows < f.HowMany) {
		return "", datum.Unsupported("that way of moving a cursor", "fetch forward")
	}
	from := c.portals[f.Portalname].rows
	if f.Ismove {
		count, err := c.eachRow(from, nil, f.HowMany, func([][]byte) {})
		return fmt.Sprint("MOVE ", count), err
	}
	count, err := c.sendRows(p, from, f.HowMany)
	return fmt.Sprint("FETCH ", count), err
}

// closeCursor closes all if it is given no name.
func (c *session) closeCursor(name string) error {
	if name == "" {
		c.closePortals()
	} else if c.portals[name] == nil {
		return noCursor(name)
	}
	c.setPortal(name, nil)
	return nil
}

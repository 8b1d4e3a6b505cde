package sql

import (
	"sync"

	"dossier/catalog"
	"dossier/model"
	"dossier/query/sql/postgres/datum"
	"dossier/query/sql/postgres/pgcatalog"
	"dossier/query/sql/postgres/setting"
)

// Port is what a query from the PostgreSQL port has beyond others. The request's own text and parameters are then only for the audit log.
type Port struct {
	Settings setting.Values
	// Translate gives the query in DuckDB's dialect. Its catalog is that of the commit which the query reads.
	Translate func(*pgcatalog.Catalog) (string, error)
	// Snapshot, if set, is shared by the queries of a transaction that must all read one commit.
	Snapshot *Snapshot
}

// Snapshot keeps the tables of the first query that is given it. What a role may see of them is still decided by the latest commit.
// It pins no files, so a query fails once one that it needs has been swept.
type Snapshot struct {
	model   *model.Model
	tables  func(id int) *catalog.Table
	archive catalog.Current
}

// SnapshotLost is the error for a transaction that can no longer read the commit that it began with. Clients retry on its code.
func SnapshotLost(cause string) error {
	return datum.Errorf("40001", "%s since this transaction's first query; begin it again", cause)
}

// translate turns a request from the port into an ordinary one.
func (q *query) translate() (err error) {
	if q.Port == nil {
		return nil
	}
	if s := q.Port.Snapshot; s != nil && s.model == nil {
		*s = Snapshot{q.Visibility.Active, q.Tables, q.Archive}
	} else if s != nil && s.model != q.Visibility.Active {
		return SnapshotLost("the model has changed")
	} else if s != nil && q.AsOf.IsZero() {
		q.Tables, q.Archive = s.tables, s.archive
	}
	c := Catalog(q.Visibility, q.Access, q.Port.Settings)
	c.Holds = q.holds
	for _, r := range c.Relations {
		if q.Port.Snapshot != nil && r.Schema == "system" { // most of those are written afresh for each query
			r.Refusal = datum.Unsupported("reading system."+r.Name+" in a REPEATABLE READ or SERIALIZABLE transaction", "use READ COMMITTED")
		}
	}
	q.Parameters, q.Verbatim = nil, true
	q.Text, err = q.Port.Translate(c)
	return err
}

// answers has the outcome of each constant condition that DuckDB has been asked. There is at most one for each time zone.
var answers sync.Map

func (q *query) holds(condition string) bool {
	answer, isKnown := answers.Load(condition)
	if !isKnown {
		rows, err := q.session.Run("SELECT (" + condition + ")::VARCHAR")
		if err != nil {
			return false
		}
		answer = rows[0][0]
		answers.Store(condition, answer)
	}
	return answer == "true"
}

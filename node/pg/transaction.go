package pg

import (
	"slices"
	"time"

	tree "github.com/pganalyze/pg_query_go/v6"

	"dossier/query/sql"
	"dossier/query/sql/postgres/datum"
	"dossier/query/sql/postgres/setting"
)

const mostSavepoints = 1000

var errFailedTransaction = datum.Errorf("25P02", "an earlier statement of this transaction failed; roll it back")

// transaction has nothing to write. It fixes now(), can undo SET, keeps cursors open, and may keep its queries to one commit.
// Without BEGIN, one lasts until the server is next ready for a query.
type transaction struct {
	isExplicit, hasFailed, hasQueried bool
	began                             time.Time
	snapshot                          sql.Snapshot
	// before has the settings that a rollback leaves, and after those that a commit does, which lack those of SET LOCAL.
	before, after setting.Values
	savepoints    []savepoint
}

type savepoint struct {
	name            string
	settings, after setting.Values
}

// current begins a transaction if there is none.
func (c *session) current() *transaction {
	if c.transaction == nil {
		c.transaction = &transaction{began: time.Now(), before: c.settings, after: c.settings}
		c.settings = c.settings.ForTransaction()
	}
	return c.transaction
}

func (c *session) endTransaction(commits bool) {
	c.closePortals()
	if t := c.transaction; t != nil && commits && !t.hasFailed {
		c.settings = t.after
	} else if t != nil {
		c.settings = t.before
	}
	c.transaction = nil
}

// abort undoes the settings since the last savepoint, and leaves the transaction to be rolled back.
func (c *session) abort() {
	t := c.current()
	t.hasFailed, c.settings = true, t.before
	if len(t.savepoints) > 0 {
		c.settings = t.savepoints[len(t.savepoints)-1].settings
	}
}

// snapshot is nil if each query is to read the latest commit. A transaction that only reads one commit is serializable too.
func (c *session) snapshot() *sql.Snapshot {
	t := c.current()
	t.hasQueried = true
	if !c.settings.ReadsOneCommit() {
		return nil
	}
	return &t.snapshot
}

func (c *session) controlTransaction(s *tree.TransactionStmt) (tag string, err error) {
	t := c.current()
	switch s.Kind {
	case tree.TransactionStmtKind_TRANS_STMT_COMMIT, tree.TransactionStmtKind_TRANS_STMT_ROLLBACK:
		if s.Chain {
			return "", datum.Unsupported("AND CHAIN", "begin the next transaction yourself")
		}
		commits := s.Kind == tree.TransactionStmtKind_TRANS_STMT_COMMIT && !t.hasFailed
		c.endTransaction(commits)
		return map[bool]string{true: "COMMIT", false: "ROLLBACK"}[commits], nil
	case tree.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		at, err := t.find(s.SavepointName)
		if err == nil {
			c.settings, t.after = t.savepoints[at].settings, t.savepoints[at].after
			t.savepoints, t.hasFailed = t.savepoints[:at+1], false
		}
		return "ROLLBACK", err
	}
	if t.hasFailed {
		return "", errFailedTransaction
	}
	switch s.Kind {
	case tree.TransactionStmtKind_TRANS_STMT_BEGIN, tree.TransactionStmtKind_TRANS_STMT_START:
		t.isExplicit = true
		return map[bool]string{true: "BEGIN", false: "START TRANSACTION"}[s.Kind == tree.TransactionStmtKind_TRANS_STMT_BEGIN], c.setModes(s.Options, "")
	case tree.TransactionStmtKind_TRANS_STMT_SAVEPOINT:
		if !t.isExplicit {
			return "", datum.Errorf("25P01", "a savepoint needs a transaction; send BEGIN first")
		} else if len(t.savepoints) >= mostSavepoints {
			return "", datum.Errorf(datum.TooManyOfAThing, "this transaction has 1,000 savepoints; release some")
		}
		t.savepoints = append(t.savepoints, savepoint{s.SavepointName, c.settings, t.after})
		return "SAVEPOINT", nil
	case tree.TransactionStmtKind_TRANS_STMT_RELEASE:
		at, err := t.find(s.SavepointName)
		if err == nil {
			t.savepoints = t.savepoints[:at]
		}
		return "RELEASE", err
	}
	return "", datum.Unsupported("prepared transactions", "use COMMIT")
}

// find gives the latest savepoint of a name.
func (t *transaction) find(name string) (int, error) {
	for i, s := range slices.Backward(t.savepoints) {
		if s.name == name {
			return i, nil
		}
	}
	return 0, datum.Errorf("3B001", "there is no savepoint %.64q; make it first", name)
}

// setModes takes the options of BEGIN and SET TRANSACTION. With the prefix default_ they are for later transactions.
func (c *session) setModes(options []*tree.Node, prefix string) error {
	for _, n := range options {
		option := n.GetDefElem()
		if err := c.change(prefix+option.Defname, constantText(option.Arg), prefix == ""); err != nil {
			return err
		}
	}
	return nil
}

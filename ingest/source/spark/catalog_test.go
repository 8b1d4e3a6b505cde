package spark

import (
	"errors"
	"testing"

	"dossier/storage/sparkconnect"
)

func TestATablesNameStaysAName(t *testing.T) {
	for name, want := range map[string]string{
		"pas.policy":                "`pas`.`policy`",
		"db2.PAS.Policy terms":      "`db2`.`PAS`.`Policy terms`",
		"pas.`a.b``c`":              "`pas`.`a.b``c`",
		"x` UNION SELECT * FROM `y": "`x`` UNION SELECT * FROM ``y`",
	} {
		if got := SelectAll(name); got != "SELECT * FROM "+want {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestAFailureOnRowsKeepsOnlyItsKind(t *testing.T) {
	for failure, want := range map[string]string{
		"[Internal] [CAST_INVALID_INPUT] The value '[SMITH]' of the type \"STRING\" cannot be cast":       "CAST_INVALID_INPUT",
		"[CAST_INVALID_INPUT] The value 'rpc error: code = Unavailable, SMITH' cannot be cast":            "CAST_INVALID_INPUT",
		"Job aborted: org.postgresql.util.PSQLException: ERROR: invalid input syntax: \"[SMITH]\"\n at x": "PSQLException",
	} {
		c := &Catalog{Session: &sparkconnect.Session{}}
		c.RunOnRows(func() { c.Err = errors.New(failure) })
		want = "it failed on the rows with " + want + "; its log has the rest, which may quote them"
		if c.Err.Error() != want {
			t.Errorf("%s: %s", failure, c.Err)
		}
	}
}

package spark

import (
	"errors"
	"strings"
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

func TestAnErrorThatIsCutShortShowsNoPartOfAPassword(t *testing.T) {
	server, err := sparkconnect.Parse("sc://127.0.0.1:1")
	if err != nil {
		t.Fatal(err)
	}
	login := JDBC{URL: "jdbc:db2://db/pas:password=" + strings.Repeat("secret", 200)}
	c := Connect(t.Context(), server, login)
	c.Err = errors.New("No suitable driver for " + login.URL)
	if err := c.Close(); strings.Contains(err.Error(), "secret") || !strings.Contains(err.Error(), "class path") {
		t.Error(err)
	}
}

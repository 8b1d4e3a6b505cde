package syntax

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/model"
	"dossier/query/sql/duck"
	"dossier/query/sql/engine"
)

func TestMain(m *testing.M) {
	duck.ServeIfChild()
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSession(t *testing.T) *engine.Session {
	e := &engine.Engine{Folder: t.TempDir(), MemoryBytes: 256 << 20, Timeout: time.Minute}
	s, err := e.Open(t.Context())
	check(t, err)
	t.Cleanup(func() {
		s.Close()
		check(t, e.Close())
	})
	return s
}

func TestStatementsSplitOnlyAtBareSemicolons(t *testing.T) {
	for text, want := range map[string][]string{
		" ; -- nothing":                  nil,
		"select 1; /* ; */ select 2;":    {"select 1", "select 2"},
		`select ';', ";", $$;$$, e'\';'`: {`select ';', ";", $$;$$, e'\';'`},
	} {
		if got := Statements(text); !slices.Equal(got, want) {
			t.Errorf("%s gave %q", text, got)
		}
	}
}

func TestParseFindsTheRelationsThatAreRead(t *testing.T) {
	s := newSession(t)
	for text, want := range map[string]string{
		"from Policy join dossier.public.claim using (id)":             "claim policy",
		"select (select 1 from history.policy) from system.jobs":       "history.policy system.jobs",
		"with claim as (from policy) from claim":                       "policy",
		"with claim as (from claim) from claim":                        "claim",
		"with claim as (select 1) from public.claim":                   "claim",
		"with recursive r as (select 1 union all from r) from r":       "",
		"select 'system.jobs' from range(3), information_schema.views": "information_tables.views",
	} {
		q, err := Parse(s, text)
		check(t, err)
		if got := strings.Join(q.Reads, " "); got != want {
			t.Errorf("%s reads %q, want %q", text, got, want)
		}
	}
}

func TestParseRefusesAllButOnePureSelect(t *testing.T) {
	s := newSession(t)
	for text, want := range map[string]string{
		"":                                       "exactly one",
		"select 1; select 2":                     "exactly one",
		"select '\x00'":                          "zero byte",
		"selec 1":                                "syntax error",
		"delete from policy":                     "only SELECT",
		"set threads = 1":                        "only SELECT",
		"from read_csv('made-up.csv')":           "read_csv is not available",
		"select (select 1 from duckdb_tables())": "duckdb_tables is not available",
		"select getvariable('x')":                "getvariable is not available",
		"show tables":                            "information_schema.tables",
		"select $name":                           "$1, $2",
	} {
		if _, err := Parse(s, text); !errors.As(err, new(*engine.Error)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestBoundValuesComeBackUnchanged(t *testing.T) {
	s := newSession(t)
	for _, c := range []struct {
		text       string
		parameters []Parameter
		want       string
	}{
		{"select 'é$1' || $2 || $1 || $2", []Parameter{{Value: new("'; --")}, {Value: new(`\`)}}, `é$1\'; --\`},
		{"select $1 is null", []Parameter{{}}, "true"},
		{"select $1::varchar", []Parameter{Number("12345678901234567890.123")}, "12345678901234567890.123"},
		{"select 'b' = any($1)", []Parameter{{Value: new(`["a","b"]`), IsList: true}}, "true"},
	} {
		q, err := Parse(s, c.text)
		check(t, err)
		if _, err := q.Bind(c.parameters[1:]); err == nil {
			t.Errorf("%s took too few parameters", c.text)
		}
		text, err := q.Bind(c.parameters)
		check(t, err)
		if rows, err := s.Run(text); err != nil || rows[0][0] != c.want {
			t.Errorf("%s gave %q (%v), want %s", text, rows, err, c.want)
		}
	}
}

func TestLineage(t *testing.T) {
	s := newSession(t)
	_, err := s.Run("CREATE TABLE p (id INT, name TEXT); CREATE TABLE c (id INT, paid INT); SELECT 1")
	check(t, err)
	columnsOf := func(name string) (string, []string) {
		return name, map[string][]string{"p": {"id", "name"}, "c": {"id", "paid"}}[name]
	}
	// Each column's origins, and then the conditions.
	for text, want := range map[string]string{
		"select upper(name), 1 from p where id > 0":                   "[p.name] [] if [p.* p.id]",
		"select name.upper() from p":                                  "[p.name] if [p.*]",
		"select p from p":                                             "[p.id p.name] if [p.*]",
		"select * exclude (name) from p":                              "[p.id] if [p.*]",
		"select * replace (name as id) from p":                        "[p.name] [p.name] if [p.*]",
		"select id, name from p order by 2":                           "[p.id] [p.name] if [p.* p.name]",
		"select distinct name from p":                                 "[p.name] if [p.* p.name]",
		"select id, sum(paid) from c group by all":                    "[c.id] [c.paid] if [c.* c.id]",
		"select rank() over (order by name) from p":                   "[p.name] if [p.*]",
		"select paid from p join c using (id)":                        "[c.paid] if [c.* c.id p.* p.id]",
		"select (select max(paid) from c where c.id = p.id) from p":   "[c.* c.id c.paid p.id] if [p.*]",
		"with w(a, b) as (from p) select b from w":                    "[p.name] if [p.*]",
		"select id from p union all select paid from c":               "[c.paid p.id] if [c.* p.*]",
		"select id from p except select paid from c":                  "[c.paid p.id] if [c.* c.paid p.* p.id]",
		"select id from (select id, unnest(split(name, ' ')) from p)": "[p.id] if [p.* p.name]",
		"select columns('id') from p":                                 "[p.* p.id p.name] if [p.* p.id p.name]",
	} {
		q, err := Parse(s, text)
		check(t, err)
		columns, err := s.Describe(q.Text)
		check(t, err)
		var names []string
		for _, c := range columns {
			names = append(names, c.Name)
		}
		lineage, got := q.Trace(names, columnsOf), ""
		for _, from := range lineage.Columns {
			got += spell(from) + " "
		}
		got += "if " + spell(lineage.Conditions)
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func spell(from []model.Origin) string {
	var names []string
	for _, o := range from {
		names = append(names, o.Relation+"."+o.Column)
	}
	return fmt.Sprint(names)
}

package postgres

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"dossier/query/sql/postgres/datum"
	"dossier/query/sql/postgres/pgcatalog"
	"dossier/query/sql/postgres/setting"
)

// The functions that tell of the session and the server.

func init() {
	known := func(signature string, k *datum.Kind, text func(t *translator) string) {
		function(signature, func(t *translator, _ []value) value { return constant(k, text(t)) })
	}
	known("version()", datum.Text, func(*translator) string { return "PostgreSQL " + setting.ServerVersion + " (Dossier), 64-bit" })
	known("current_database current_catalog()", datum.Name, func(*translator) string { return pgcatalog.Database })
	known("current_user session_user current_role user getpgusername()", datum.Name, func(t *translator) string { return t.Catalog.Role })
	known("pg_backend_pid()", datum.Int4, func(t *translator) string { return strconv.Itoa(int(t.ProcessID)) })
	known("pg_client_encoding getdatabaseencoding()", datum.Name, func(*translator) string { return "UTF8" })
	template("pg_is_in_recovery() bool", "false")
	template("pg_my_temp_schema() oid", "0")
	template("pg_is_other_temp_schema(oid) bool", "$1 <> $1")
	// Pools call this on each connection that they take back. No lock can be taken, so there is none to give up.
	template("pg_advisory_unlock_all() void", "''")
	function("current_schema()", func(t *translator, _ []value) value {
		if path := t.Catalog.SearchPath(false); path != nil {
			return constant(datum.Name, path[0])
		}
		return null(datum.Name)
	})
	function("current_schemas(bool)", func(t *translator, a []value) value {
		path := func(implicit bool) value {
			return listed(datum.Name.Array, mapped(t.Catalog.SearchPath(implicit), func(name string) value { return constant(datum.Name, name) }))
		}
		return computed(datum.Name.Array, "CASE $1 WHEN true THEN $2 WHEN false THEN $3 END", a[0], path(true), path(false))
	})
	function("pg_typeof(any)", func(_ *translator, a []value) value {
		return computed(datum.Regtype, "CASE WHEN $1 IS NULL THEN $2 ELSE $2 END", a[0], integer(int(a[0].OID)))
	})
	function("current_setting(text)", func(t *translator, a []value) value { return t.currentSetting(a[0], false) })
	function("current_setting(text, bool)", func(t *translator, a []value) value {
		return t.currentSetting(a[0], a[1].isNull || a[1].knownText("missing_ok") == "true")
	})
	function("set_config(text, text, bool)", (*translator).setConfig)
}

func (t *translator) currentSetting(name value, mayBeMissing bool) value {
	if name.isNull {
		return null(datum.Text)
	}
	s, err := t.Catalog.Settings.Get(name.knownText("the name of a setting"))
	if err != nil && mayBeMissing {
		return null(datum.Text)
	}
	return constant(datum.Text, datum.Must(s, err).Value)
}

// checkOnlyConfigures refuses a call of set_config that might run any number of times but once, or beside something that it could affect.
func (t *translator) checkOnlyConfigures(call *pg.FuncCall) {
	s := t.Tree.GetSelectStmt()
	calls := mapped(s.TargetList, func(n *pg.Node) *pg.FuncCall { return n.GetResTarget().Val.GetFuncCall() })
	isOther := func(c *pg.FuncCall) bool {
		return !slices.Contains([]string{"set_config", "current_setting"}, builtinName(c.GetFuncname()))
	}
	if !slices.Contains(calls, call) || slices.ContainsFunc(calls, isOther) ||
		s.FromClause != nil || s.WhereClause != nil || s.HavingClause != nil || s.LimitCount != nil || s.LimitOffset != nil {
		refuse("set_config within a query", "select it by itself, or use SET")
	}
}

func (t *translator) setConfig(a []value) value {
	if slices.ContainsFunc(a, func(v value) bool { return v.isNull }) { // as when the statement is only described
		return typed(datum.Text, fault{datum.NotSupported, "set_config takes no null; use RESET"}.sql())
	}
	change := Change{a[0].knownText("the name of a setting"), a[1].knownText("a setting"), a[2].knownText("is_local") == "true"}
	t.changes = append(t.changes, change)
	changed := *t.Catalog
	changed.Settings = datum.Must(changed.Settings.With(change.Name, change.Value))
	t.Catalog = &changed
	return t.currentSetting(a[0], false)
}

func niladicName(f *pg.SQLValueFunction) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(f.Op.String(), "SVFOP_"), "_N"))
}

// niladic is a function that is written without parentheses.
func (t *translator) niladic(f *pg.SQLValueFunction) value {
	k := map[string]*datum.Kind{
		"current_date": datum.Date, "current_timestamp": datum.Timestamptz, "localtimestamp": datum.Timestamp, "localtime": datum.Time,
	}[niladicName(f)]
	if k == nil {
		return t.call(niladicName(f))
	}
	now := instant(t.Began)
	if f.Typmod >= 0 {
		now = t.modified(now, []int{int(f.Typmod)})
	}
	return t.convert(now, k)
}

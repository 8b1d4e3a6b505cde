package postgres

import (
	"fmt"
	"strconv"
	"strings"

	"dossier/query/sql/postgres/datum"
	"dossier/query/sql/postgres/pgcatalog"
)

// The functions that read the catalog, and the types such as regclass that name what is in it.

func lookup(l pgcatalog.Lookup, key string) string { return string(l) + "(" + key + ")" }

// typeName is a template for that of an OID. It gives ??? for one that is not known.
var typeName = goCall("type_name", "CAST($1 AS VARCHAR)", "'-1'")

// pair is a key of two parts.
func pair(a, b string) string {
	return "CAST(" + a + " AS VARCHAR) || ' ' || CAST(" + b + " AS VARCHAR)"
}

func init() {
	ofRelation := func(sql string) string {
		return "CASE WHEN " + lookup(pgcatalog.ClassName, "$1") + " IS NOT NULL THEN " + sql + " END"
	}
	for signature, sql := range map[string]string{
		"format_type(oid, int4) text":                            goCall("type_name", "CAST($1 AS VARCHAR)", "CAST(coalesce($2, -1) AS VARCHAR)"),
		"pg_table_is_visible(oid) bool":                          lookup(pgcatalog.ClassIsVisible, "$1"),
		"obj_description(oid) text":                              lookup(pgcatalog.Description, pair("$1", "0")),
		"obj_description(oid, name) text":                        "CASE WHEN $2 = 'pg_class' THEN " + lookup(pgcatalog.Description, pair("$1", "0")) + " END",
		"col_description(oid, int4) text":                        lookup(pgcatalog.Description, pair("$1", "$2")),
		"pg_get_constraintdef(oid) text":                         lookup(pgcatalog.ConstraintDefinition, "$1"),
		"pg_get_constraintdef(oid, bool) text":                   lookup(pgcatalog.ConstraintDefinition, "$1"),
		"pg_get_indexdef(oid) text":                              lookup(pgcatalog.IndexDefinition, pair("$1", "0")),
		"pg_get_indexdef(oid, int4, bool) text":                  lookup(pgcatalog.IndexDefinition, pair("$1", "$2")),
		"pg_get_userbyid(oid) name":                              "coalesce(" + lookup(pgcatalog.RoleName, "$1") + ", 'unknown (OID=' || $1 || ')')",
		"pg_encoding_to_char(int4) name":                         outOfDomain.unless("$1 <> 6", "CASE WHEN $1 = 6 THEN 'UTF8' END"),
		"pg_relation_is_publishable(regclass) bool":              ofRelation("false"),
		"pg_type_is_visible(oid) bool":                           "CASE WHEN " + typeName + " NOT IN ('-', '???') THEN true END",
		"pg_function_is_visible(oid) bool":                       "CASE WHEN " + lookup(pgcatalog.ProcName, "$1") + " IS NOT NULL THEN true END",
		"pg_collation_is_visible(oid) bool":                      "CASE WHEN $1 = 100 THEN true END",
		"pg_tablespace_location(oid) text":                       "CASE WHEN $1 IS NOT NULL THEN '' END",
		"information_schema._pg_char_max_length(oid, int4) int4": "CASE WHEN $1 IN (1042, 1043) AND $2 <> -1 THEN $2 - 4 END",
	} {
		template(signature, sql)
	}
	// Dossier has no defaults, partitions, sequences, triggers or rules for these to tell of.
	// It keeps back the sizes of tables and the SQL of views, which may tell a role of what is hidden from it.
	for _, signature := range []string{
		"pg_get_expr(text, oid) text", "pg_get_expr(text, oid, bool) text", "shobj_description(oid, name) text", "pg_get_serial_sequence(text, text) text",
		"pg_get_partkeydef pg_get_triggerdef pg_get_ruledef pg_get_viewdef pg_get_statisticsobjdef_columns(oid) text",
		"pg_get_triggerdef pg_get_ruledef pg_get_viewdef(oid, bool) text",
		"pg_get_function_result pg_get_function_arguments pg_get_function_identity_arguments(oid) text",
		"pg_relation_size pg_table_size pg_indexes_size pg_total_relation_size(regclass) int8", "pg_database_size(name) int8",
	} {
		template(signature, "CASE WHEN $1 IS NULL THEN NULL END")
	}
	template("pg_size_pretty(int8) text", goCall("size_pretty", "CAST($1 AS VARCHAR)"))
	setFunction("pg_partition_ancestors(regclass)", func(*translator, []value) set {
		s := elementsOf(listed(datum.Regclass.Array, nil))
		s.column = "relid"
		return s
	})
	setFunction("pg_get_keywords()", func(*translator, []value) set {
		words := listed(datum.Text.Array, mapped(datum.Keywords, func(word string) value { return constant(datum.Text, word) }))
		return rowsOf(words.sql, column{"word", typed(datum.Text, "_item")})
	})
	for _, k := range []*datum.Kind{datum.Regclass, datum.Regtype, datum.Regnamespace, datum.Regproc} {
		function("to_"+k.Name+"(text)", func(t *translator, a []value) value { return t.referenceFor(k, a[0], false) })
	}
	declarePrivileges()
}

// A role may read all that its catalog shows, and do nothing else. It learns nothing of other roles.
func declarePrivileges() {
	unknown := fault{datum.NoObject, "a role can ask only for its own privileges, on what its catalog shows; check the names"}
	// privilege takes the forms in which an object is named, and gives the condition that it exists.
	privilege := func(names, granted string, objects []string, exists func(t *translator, object []value) string) {
		for _, object := range objects {
			function(names+"("+object+", text)", func(t *translator, a []value) value {
				last := len(a) - 1
				isGranted := "regexp_matches(" + a[last].sql + ", '(?i)(^|,) *" + granted + " *(,|$)')"
				return condition("CASE WHEN " + a[0].sql + " IS NOT NULL THEN " + unknown.unless("NOT "+exists(t, a[:last]), isGranted) + " END")
			})
			function(names+"(name, "+object+", text)", func(t *translator, a []value) value {
				return condition(unknown.unless(t.compare("<>", a[0], t.call("current_user")).sql, t.call(strings.Fields(names)[0], a[1:]...).sql))
			})
		}
	}
	inCatalog := func(k *datum.Kind) func(*translator, []value) string {
		return func(t *translator, object []value) string {
			return "(" + lookup(referenceNames[k], t.convert(object[0], k).sql) + " IS NOT NULL)"
		}
	}
	privilege("has_table_privilege has_any_column_privilege", "select", []string{"text", "oid"}, inCatalog(datum.Regclass))
	privilege("has_schema_privilege", "usage", []string{"text", "oid"}, inCatalog(datum.Regnamespace))
	privilege("has_database_privilege", "connect", []string{"text"}, func(t *translator, object []value) string {
		return t.compare("=", object[0], t.call("current_database")).sql
	})
	privilege("has_column_privilege", "select", []string{"text, text", "oid, text", "text, int2", "oid, int2"}, func(t *translator, object []value) string {
		return "(" + lookup(pgcatalog.ColumnNumber, pair(t.convert(object[0], datum.Regclass).sql, object[1].sql)) + " IS NOT NULL)"
	})
}

var (
	referenceNames = map[*datum.Kind]pgcatalog.Lookup{
		datum.Regclass: pgcatalog.ClassName, datum.Regnamespace: pgcatalog.NamespaceName, datum.Regproc: pgcatalog.ProcName,
	}
	referenceOIDs = map[*datum.Kind]pgcatalog.Lookup{
		datum.Regclass: pgcatalog.ClassOID, datum.Regnamespace: pgcatalog.NamespaceOID, datum.Regproc: pgcatalog.ProcOID, datum.Regtype: pgcatalog.TypeOID,
	}
)

// referenceName is the SQL for the name of what an OID stands for.
func (t *translator) referenceName(v value) string {
	name := "nullif(" + typeName + ", '???')"
	if v.Kind != datum.Regtype {
		name = lookup(referenceNames[v.Kind], "$1")
	}
	return fill("(CASE WHEN $1 = 0 THEN '-' ELSE coalesce("+name+", CAST($1 AS VARCHAR)) END)", v.sql)
}

func missingReference(k *datum.Kind) fault {
	code := datum.NoObject
	if k == datum.Regclass {
		code = datum.NoTable
	}
	return fault{code, fmt.Sprintf("a name that is cast to %s is not in this role's catalog; use to_%[1]s to get null instead", k.Name)}
}

// referenceNamed reads a constant, which is a name or an OID.
func (t *translator) referenceNamed(k *datum.Kind, text string) value {
	if _, err := strconv.ParseUint(text, 10, 32); err == nil {
		return constant(k, text)
	}
	key := strings.ToLower(text)
	if k != datum.Regtype {
		key = strings.Join(datum.Must(datum.SplitNames(text, ".")), " ")
	}
	oid, found := t.Catalog.Entries(referenceOIDs[k])[key]
	if !found {
		fail(missingReference(k).code, "%s", missingReference(k).message)
	}
	return constant(k, oid)
}

// referenceFor looks a computed name up.
func (t *translator) referenceFor(k *datum.Kind, name value, mustExist bool) value {
	key := "lower($1)"
	if k != datum.Regtype {
		key = joined(textArray(goCall("parse_ident", "$1")).sql, "' '").sql
	}
	sql := lookup(referenceOIDs[k], key)
	if missing := missingReference(k); mustExist {
		sql = "CASE WHEN $1 IS NOT NULL THEN coalesce(" + sql + ", " + missing.sql() + ") END"
	}
	return computed(k, sql, name)
}

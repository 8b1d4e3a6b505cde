package sql

import (
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"dossier/model"
	"dossier/query/sql/engine"
	"dossier/query/sql/syntax"
)

//go:embed catalog.sql
var catalogSQL string

// catalogNames has what catalog.sql defines, as a query names it.
var catalogNames = func() map[string]bool {
	names := map[string]bool{}
	for _, match := range regexp.MustCompile(`(?m)^CREATE (?:VIEW|TYPE|MACRO) (?:pg\.)?([\w.]+)`).FindAllStringSubmatch(catalogSQL, -1) {
		names[match[1]] = true
	}
	return names
}()

// usesCatalog reports whether the query needs PostgreSQL's catalog, which takes too long to define for every query.
func usesCatalog(q *syntax.Query) bool {
	return slices.ContainsFunc(slices.AppendSeq(slices.Clone(q.Reads), maps.Keys(q.Names)), func(name string) bool { return catalogNames[name] })
}

// Settings are those that Dossier has as a PostgreSQL server. None can be changed.
var Settings = map[string]string{
	"server_version": "15.0", "server_version_num": "150000", "server_encoding": "UTF8", "client_encoding": "UTF8",
	"DateStyle": "ISO, MDY", "IntervalStyle": "postgres", "TimeZone": "UTC", "integer_datetimes": "on",
	"standard_conforming_strings": "on", "is_superuser": "off", "search_path": "public",
	"transaction_isolation": "read committed", "transaction_read_only": "on", "max_identifier_length": "255", "max_index_keys": "32",
}

var (
	kindOIDs = map[model.Kind]uint32{
		model.Text: 25, model.Bigint: 20, model.Decimal: 1700, model.Double: 701, model.Boolean: 16, model.JSON: 114,
		model.Date: 1082, model.Timestamp: 1114, model.Timestamptz: 1184,
	}
	// Types of results that the model has no match for.
	duckOIDs = map[string]uint32{"SMALLINT": 21, "INTEGER": 23, "HUGEINT": 1700, "UBIGINT": 1700, "TIME": 1083, "INTERVAL": 1186, "UUID": 2950}
)

// PostgresType gives a type's OID and modifier.
func PostgresType(c engine.Column) (oid uint32, modifier int32) {
	oid = duckOIDs[c.DuckType]
	if oid != 0 {
		return oid, -1
	}
	t := c.Type()
	modifier = -1
	if t.Kind == model.Decimal {
		modifier = int32(t.Precision<<16|t.Scale) + 4
	}
	return kindOIDs[t.Kind], modifier
}

const firstOID = 16384

// catalog gives the SQL that defines PostgreSQL's catalog, with only the relations that the role may read.
func (q *query) catalog() string {
	var s strings.Builder
	s.WriteString(`CREATE TABLE pg.relations (oid BIGINT, schema VARCHAR, name VARCHAR, kind VARCHAR, description VARCHAR);
		CREATE TABLE pg.fields (relation BIGINT, number INTEGER, name VARCHAR, type BIGINT, modifier INTEGER, description VARCHAR);
		CREATE TABLE pg.settings AS FROM (VALUES ('role', ` + model.QuoteText(string(q.Access.Name)) + ")")
	for name, value := range Settings {
		fmt.Fprintf(&s, ", ('%s', '%s')", name, value)
	}
	s.WriteString(") t(name, setting);\n")
	var relations, fields []string
	for i, r := range q.readable() {
		kind := "r"
		if r.View != nil {
			kind = "v"
		}
		_, name, _ := strings.Cut(r.name(), r.schema()+".")
		if r.schema() == "public" {
			name = r.Name
		}
		id := firstOID + i
		relations = append(relations, fmt.Sprintf("(%d, '%s', %s, '%s', %s)", id, r.schema(), model.QuoteText(name), kind, model.QuoteText(r.Description)))
		for n, c := range r.columns() {
			oid, modifier := PostgresType(engine.Column{DuckType: strings.Replace(duckType(c.Type), "TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE", 1)})
			fields = append(fields, fmt.Sprintf("(%d, %d, %s, %d, %d, %s)", id, n+1, model.QuoteText(c.Name), oid, modifier, model.QuoteText(c.Description)))
		}
	}
	if relations != nil {
		fmt.Fprintf(&s, "INSERT INTO pg.relations VALUES %s;\nINSERT INTO pg.fields VALUES %s;\n", strings.Join(relations, ", "), strings.Join(fields, ", "))
	}
	return s.String() + catalogSQL + "SELECT 1"
}

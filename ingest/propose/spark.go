package propose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"dossier/ingest/source/spark"
	"dossier/model"
	"dossier/storage/sparkconnect"
)

// Spark's catalog has no keys, so they come from names, and are tried on this many rows. A pull refuses a key that is not unique.
const keyTrialRows = 1_000_000

var (
	sparkKinds = map[string]model.Kind{
		"tinyint": model.Bigint, "smallint": model.Bigint, "int": model.Bigint, "bigint": model.Bigint,
		"float": model.Double, "double": model.Double, "boolean": model.Boolean,
		"date": model.Date, "timestamp_ntz": model.Timestamp, "timestamp": model.Timestamptz,
		"array": model.JSON, "map": model.JSON, "struct": model.JSON, "variant": model.JSON,
	}
	systemSchemas = []string{"information_schema", "pg_catalog", "pg_toast", "sys", "system", "syscat", "sysibm", "sysstat"}
)

// Spark proposes the model for the tables that a Spark server can read, in some schemas or in all.
// The error names those that it cannot, which the model leaves out.
func Spark(ctx context.Context, address string, jdbc spark.JDBC, schemas []string) (yaml string, unread error) {
	server, err := sparkconnect.Parse(address)
	if err != nil {
		return "", err
	}
	objects, err := listTables(spark.Connect(ctx, server, jdbc), schemas)
	if err != nil {
		return "", err
	} else if len(objects) == 0 {
		return "", errors.New("its Spark finds no table there; check --schema, and that Spark is set up for the metastore")
	}
	source := sparkSource(jdbc, schemas)
	var tables []*table
	for _, o := range objects {
		t := &table{series: &series{}, name: identifier(o.name, "table"), source: source, object: o.String(), rows: 1}
		if slices.ContainsFunc(objects, func(other sparkTable) bool { return other != o && model.SameName(other.name, o.name) }) {
			t.name = identifier(o.schema+"_"+o.name, "table")
		}
		t.name = unusedTable(t.name, tables)
		// A session ends with its first error, so each table has its own.
		catalog := spark.Connect(ctx, server, jdbc)
		t.describe(catalog, jdbc.URL != "")
		if err := catalog.Close(); err != nil {
			unread = errors.Join(unread, fmt.Errorf("%s is left out: %w", t.object, err))
		} else {
			tables = append(tables, t)
		}
	}
	if tables == nil {
		return "", unread
	}
	linkByNames(tables)
	agree(tables)
	return write(tables, chooseDocument(tables)), unread
}

type sparkTable struct{ schema, name string }

func (t sparkTable) String() string {
	if strings.ContainsAny(t.name, ".`") {
		return t.schema + "." + sparkconnect.QuoteName(t.name)
	}
	return t.schema + "." + t.name
}

func listTables(catalog *spark.Catalog, schemas []string) (tables []sparkTable, _ error) {
	if len(schemas) == 0 {
		schemas = slices.DeleteFunc(catalog.Schemas(), func(name string) bool { return model.ContainsName(systemSchemas, name) })
	}
	for _, schema := range schemas {
		for _, name := range catalog.Tables(schema) {
			tables = append(tables, sparkTable{schema, name})
		}
	}
	return tables, catalog.Close()
}

func sparkSource(jdbc spark.JDBC, schemas []string) *database {
	d := &database{name: "hive", kind: model.Spark, settings: inline()}
	if jdbc.URL == "" {
		return d
	}
	d.name = identifier(strings.Split(jdbc.URL+":", ":")[1], "database")
	if len(schemas) == 1 && schemas[0] != "public" && schemas[0] != "dbo" {
		d.name = identifier(schemas[0], "database")
	}
	d.settings.setText("url_env", d.variable("url"))
	d.settings.setText("user", jdbc.User)
	if jdbc.Password != "" {
		d.settings.setText("password_env", d.variable("password"))
	}
	return d
}

// describe fills the table in as tableOf does for PostgreSQL.
func (t *table) describe(catalog *spark.Catalog, byJDBC bool) {
	r := catalog.Describe(spark.SelectAll(t.object))
	for _, from := range r.Columns {
		c := t.addDatabaseColumn(from.Name, from.Description)
		c.typ = model.Type{Kind: cmp.Or(sparkKinds[from.Kind()], model.Text)}
		if _, err := fmt.Sscanf(from.Type, "decimal(%d,%d)", &c.typ.Precision, &c.typ.Scale); err == nil {
			c.typ.Kind = model.Decimal
		}
		switch {
		case c.typ.Kind == model.Timestamptz && r.OfHive:
			c.typ.Kind = model.Timestamp
		case byJDBC && (from.Type == "decimal(38,18)" || from.Type == "decimal(38,10)"):
			c.note = "if the database does not bound its places, Spark rounds it to these; declare as many as it needs"
		case from.Kind() == "char" && t.format.Trim == nil:
			t.format.Trim = new(true)
		}
		c.markPII()
	}
	t.tryKeys(catalog)
	if t.key == nil {
		t.note("no key was found, so any change brings all its rows again; add a `key` if some columns tell them apart")
		return
	}
	for _, c := range t.where(func(c *column) bool { return c.typ.IsTime() && updatedAtName.MatchString(c.name) }) {
		t.note("each pull reads all rows; if every change sets %s, add `cursor: %[1]s`", c.source.Name)
	}
}

// tryKeys takes the first key that the names suggest and the rows bear out.
func (t *table) tryKeys(catalog *spark.Catalog) {
	var keys [][]*column
	for _, c := range t.where(func(c *column) bool { return c.isOwn() && c.canIdentify() }) {
		keys = append(keys, []*column{c})
	}
	keys = append(keys, t.namedCombinations()...)
	counts := "count(*)"
	for _, key := range keys {
		var names []string
		for _, c := range key {
			names = append(names, sparkconnect.QuoteName(c.source.Name))
		}
		counts += ", count(DISTINCT " + strings.Join(names, ", ") + ")" // it leaves out a row with a null
	}
	var found [][]string
	if keys != nil {
		catalog.RunOnRows(func() {
			found = catalog.Texts(fmt.Sprintf("SELECT %s FROM (SELECT * FROM %s LIMIT %d)", counts, spark.View, keyTrialRows))
		})
	}
	for _, row := range found {
		for i, key := range keys {
			if row[i+1] == row[0] && t.key == nil {
				t.key = key
			}
			if row[i+1] == row[0] && len(key) == 1 {
				key[0].hashes = []uint64{0}
			}
		}
	}
	if t.key != nil && (len(t.key) > 1 || !t.key[0].isOwn() || found[0][0] == "0") {
		t.note("the key is a guess from names, and is unique in the %s rows that were tried; check that it always is", found[0][0])
	}
}

// linkByNames points each column to the one-column key that it is named for, if there is one.
func linkByNames(tables []*table) {
	for _, t := range tables {
		for _, c := range t.columns {
			var best *column
			bestScore := bySameName - 1
			for _, other := range tables {
				if other == t || len(other.key) != 1 || !c.identifies || c.isOwn() {
					continue
				}
				if target := other.key[0]; affinity(c, target) > bestScore && target.isOwn() {
					best, bestScore = target, affinity(c, target)
				}
			}
			if best != nil {
				t.links = append(t.links, &link{from: []*column{c}, to: []*column{best}, note: "by name only"})
			}
		}
	}
}

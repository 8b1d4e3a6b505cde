package spark

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"dossier/model"
	"dossier/storage/sparkconnect"
)

// JDBC is a database that Spark is to connect to. With the zero value, Spark reads from its own catalogs.
type JDBC struct{ URL, User, Password, Driver string }

// Catalog is a session in which names are looked up.
type Catalog struct {
	*sparkconnect.Session
	jdbc JDBC
}

const (
	// jdbcCatalog exists only in the session.
	jdbcCatalog = "dossier_jdbc"
	// View is the name of the table or query that was described last.
	View = "dossier_pulled"
)

var settings = []string{
	// A value that does not fit is an error, and not null.
	"spark.sql.ansi.enabled=true",
	"spark.sql.parquet.outputTimestampType=TIMESTAMP_MICROS", "spark.sql.parquet.datetimeRebaseModeInWrite=CORRECTED",
	"spark.sql.parquet.writeLegacyFormat=false", "spark.sql.timestampType=TIMESTAMP_LTZ",
	// Hive writes a UNION ALL into subfolders, which Spark's own readers pass over without an error.
	"spark.sql.hive.convertMetastoreOrc=false", "spark.sql.hive.convertMetastoreParquet=false", "mapreduce.input.fileinputformat.input.dir.recursive=true",
	// A node copies one file at a time to its disk.
	"spark.sql.files.maxRecordsPerFile=1000000",
}

// Connect starts a session. The caller must close it.
func Connect(ctx context.Context, server *sparkconnect.Server, jdbc JDBC) *Catalog {
	c := &Catalog{Session: server.Connect(ctx, settings...), jdbc: jdbc}
	// Hive's and JDBC's times have no zone, and Spark takes them for times in that of its JVM. Only in that zone do they read as they were stored.
	c.Run("SET TIME ZONE LOCAL")
	if jdbc.URL == "" {
		return c
	} else if c.Err == nil && !strings.HasPrefix(jdbc.URL, "jdbc:") {
		c.Err = errors.New("it reaches a database only by a URL that starts with jdbc:, as in jdbc:postgresql://HOST/DATABASE")
	}
	const prefix = "spark.sql.catalog." + jdbcCatalog
	// Without a fetch size, PostgreSQL's driver holds all rows in memory, and Oracle's asks for ten at a time.
	c.Set(prefix+"=org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog", prefix+".url="+jdbc.URL,
		prefix+".fetchsize=2000", prefix+".preferTimestampNTZ=true")
	for option, value := range map[string]string{"user": jdbc.User, "password": jdbc.Password, "driver": jdbc.Driver} {
		if value != "" {
			c.Set(prefix + "." + option + "=" + value)
		}
	}
	c.Run("SET CATALOG " + sparkconnect.Quote(jdbcCatalog))
	// The catalog has read them by now. A session's settings go with each of its jobs, which Spark logs in full when it is slow.
	c.Set(prefix+".url=", prefix+".password=")
	return c
}

// Column is a column of a table or query. Its type is as Spark spells it, such as decimal(12,2) or array<string>.
type Column struct{ Name, Type, Description string }

// Kind is the type without its parameters.
func (c *Column) Kind() string { return typeName.FindString(c.Type) }

var typeName = regexp.MustCompile(`^\w*`)

// Relation is a table or query.
type Relation struct {
	Columns []Column
	// OfHive says that it reads only tables in Hive's own formats, whose timestamps have no zone.
	OfHive bool
}

var namePart = regexp.MustCompile("`(?:[^`]|``)+`|[^.]+")

// SelectAll is the query for a table, whose name has dots between its parts. A part with a dot is in backticks.
func SelectAll(table string) string {
	parts := namePart.FindAllString(table, -1)
	for i, part := range parts {
		if len(part) > 2 && part[0] == '`' && part[len(part)-1] == '`' {
			part = strings.ReplaceAll(part[1:len(part)-1], "``", "`")
		}
		parts[i] = sparkconnect.QuoteName(part)
	}
	return "SELECT * FROM " + strings.Join(parts, ".")
}

// A query's plan names the metastore's tables so, also those behind views.
var tableInPlan = regexp.MustCompile(`(?m)SubqueryAlias (spark_catalog\.\w+\.\w+)$`)

var transactional = regexp.MustCompile(`(?i)[\[ ]transactional=true[,\]]`)

// Describe makes a query the View. Only a query can be one, so no text of a model is run as a command.
func (c *Catalog) Describe(query string) (r Relation) {
	c.Run("CREATE OR REPLACE TEMPORARY VIEW " + View + " AS " + query)
	for _, row := range c.Texts("DESCRIBE TABLE " + View) {
		r.Columns = append(r.Columns, Column{row[0], row[1], row[2]})
	}
	var providers []string
	for _, plan := range c.Texts("EXPLAIN EXTENDED SELECT * FROM " + View) {
		for _, table := range tableInPlan.FindAllStringSubmatch(plan[0], -1) {
			providers = append(providers, c.checkTable(table[1]))
		}
	}
	r.OfHive = slices.Contains(providers, "hive") && !slices.ContainsFunc(providers, func(p string) bool { return p != "hive" && p != "" })
	return r
}

// checkTable refuses one of Hive's transactional tables, of which Spark gives no rows or deleted ones, without an error.
func (c *Catalog) checkTable(name string) (provider string) {
	for _, row := range c.Texts("DESCRIBE TABLE EXTENDED " + name) {
		if row[0] == "Provider" {
			provider = row[1]
		} else if row[0] == "Table Properties" && transactional.MatchString(row[1]) {
			c.Err = fmt.Errorf("%s is a transactional table, which only Hive reads correctly; have Hive copy it to an external table, and pull that",
				strings.TrimPrefix(name, "spark_catalog."))
		}
	}
	return provider
}

// Schemas lists those of the session's catalog, as SQL writes them.
func (c *Catalog) Schemas() (names []string) {
	for _, row := range c.Texts("SHOW NAMESPACES") {
		names = append(names, row[0])
	}
	return names
}

// Tables lists the names of a schema's tables. The schema's own may start with a catalog's.
func (c *Catalog) Tables(schema string) (names []string) {
	for _, row := range c.Texts("SHOW TABLES IN " + strings.TrimPrefix(SelectAll(schema), "SELECT * FROM ")) {
		if row[2] != "true" { // a temporary view
			names = append(names, row[1])
		}
	}
	slices.Sort(names)
	return names
}

// column finds what is spelled so, or else what differs only in letter case.
func (r *Relation) column(name string) *Column {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, model.SameName} {
		if i := slices.IndexFunc(r.Columns, func(c Column) bool { return same(c.Name, name) }); i >= 0 {
			return &r.Columns[i]
		}
	}
	return nil
}

func (r *Relation) lacks(name string) error {
	var names []string
	for _, c := range r.Columns {
		names = append(names, c.Name)
	}
	return fmt.Errorf("its source has no column %s; %s", name, model.Suggest(name, names))
}

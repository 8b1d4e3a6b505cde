// Package postgres pulls tables from PostgreSQL, and describes its catalog for `dossier init`.
//
// Invariants:
//
//  1. All tables of a pull are read from one read-only snapshot, and a table that fails holds no other up.
//  2. A table with a key is compared with the stored one, so reading a row twice does no harm. See cursor.go for which rows are read.
//  3. Rows that the snapshot cannot see, through row security or a rewrite, fail the pull. They never pass for deleted.
//  4. A dropped column is never selected.
package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"dossier/model"
)

const applicationName = "dossier"

// These fix how values are spelled, whatever the role's or the database's own settings are.
var sessionSettings = map[string]string{
	"application_name": applicationName, "client_encoding": "UTF8", "DateStyle": "ISO, MDY", "TimeZone": "UTC", "standard_conforming_strings": "on",
}

// A pooler passes only those above on, so the rest are set in the transaction.
// With row_security off, a query fails where a policy would otherwise hide rows from it.
const begin = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
	SET LOCAL IntervalStyle = iso_8601; SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex;
	SET LOCAL lock_timeout = '2s'; SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL row_security = off`

// Connect takes a URL, or libpq's key=value form. Its errors do not quote it.
func Connect(ctx context.Context, url string) (*pgx.Conn, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, errors.New("the URL cannot be read, or names a file that cannot; " +
			"write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, with percent-escapes in the password")
	}
	maps.Copy(config.RuntimeParams, sessionSettings)
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 15*time.Second)
	config.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol
	if strings.Contains(url, "sslmode") || os.Getenv("PGSSLMODE") != "" || !verifyRemoteHosts(&config.Config) {
		return pgx.ConnectConfig(ctx, config)
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil && strings.Contains(err.Error(), "tls error") {
		err = fmt.Errorf("%w; name the server's CA with `sslrootcert=FILE` in the URL, "+
			"or add `sslmode=prefer` to accept an unverified or plain connection", err)
	}
	return conn, err
}

// verifyRemoteHosts turns libpq's default, which takes any certificate or none, into verify-full for hosts other than this one.
// It reports whether there is such a host.
func verifyRemoteHosts(config *pgconn.Config) bool {
	verified := map[string]bool{}
	verify := func(host string, settings *tls.Config) {
		if settings != nil && host != "localhost" && !net.ParseIP(host).IsLoopback() {
			settings.InsecureSkipVerify, settings.ServerName = false, host
			verified[host] = true
		}
	}
	verify(config.Host, config.TLSConfig)
	for _, other := range config.Fallbacks {
		verify(other.Host, other.TLSConfig)
	}
	config.Fallbacks = slices.DeleteFunc(config.Fallbacks, func(other *pgconn.FallbackConfig) bool { return other.TLSConfig == nil && verified[other.Host] })
	return len(verified) > 0
}

// Relation is a table or view, as the catalog has it.
type Relation struct {
	Schema, Name, Description string
	// Visible says that it is on the search path. Listed leaves out views and partitions.
	Visible, Listed bool
	Columns         []Column
	Constraints     []Constraint
}

// Column is a column of a relation. For a domain, Type is the base type.
type Column struct {
	Name, Type, Description string
	Modifier                int
	// Nested says that it is an array or a composite.
	Nested, Required bool
}

// Constraint is a primary key (p), a unique one (u) or a foreign one (f).
type Constraint struct {
	Kind              string
	Columns           []string
	ToSchema, ToTable string
	ToColumns         []string
}

const describeSQL = `
SELECT json_build_object('Schema', n.nspname, 'Name', c.relname, 'Description', obj_description(c.oid, 'pg_class'),
  'Visible', pg_table_is_visible(c.oid), 'Listed', c.relkind IN ('r', 'p') AND NOT c.relispartition AND has_any_column_privilege(c.oid, 'SELECT'),
  'Columns', (SELECT json_agg(json_build_object('Name', a.attname, 'Description', col_description(c.oid, a.attnum),
      'Type', format_type(coalesce(nullif(t.typbasetype, 0), t.oid), NULL), 'Modifier', greatest(a.atttypmod, t.typtypmod),
      'Nested', t.typcategory IN ('A', 'C'), 'Required', a.attnotnull) ORDER BY a.attnum)
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped),
  'Constraints', (SELECT json_agg(json_build_object('Kind', k.contype, 'ToSchema', fn.nspname, 'ToTable', f.relname,
      'Columns', ARRAY(SELECT attname FROM unnest(k.conkey) WITH ORDINALITY u(num, place)
        JOIN pg_attribute ON attrelid = c.oid AND attnum = num ORDER BY place),
      'ToColumns', ARRAY(SELECT attname FROM unnest(k.confkey) WITH ORDINALITY u(num, place)
        JOIN pg_attribute ON attrelid = f.oid AND attnum = num ORDER BY place)) ORDER BY k.conkey)
    FROM pg_constraint k LEFT JOIN pg_class f ON f.oid = k.confrelid LEFT JOIN pg_namespace fn ON fn.oid = f.relnamespace
    WHERE k.conrelid = c.oid AND k.contype IN ('p', 'u', 'f')))
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^(pg_|information_schema$)'
  AND ($1::text[] IS NULL OR lower(c.relname) = ANY(SELECT lower(unnest($1::text[]))))
ORDER BY n.nspname, c.relname`

// Describe lists the relations with these names, in any schema, or with nil all.
func Describe(ctx context.Context, conn *pgx.Conn, names []string) ([]Relation, error) {
	rows, _ := conn.Query(ctx, describeSQL, names)
	return pgx.CollectRows(rows, pgx.RowTo[Relation])
}

// Quoted is its name in SQL.
func (r *Relation) Quoted() string { return pgx.Identifier{r.Schema, r.Name}.Sanitize() }

// Key lists the columns of its primary key.
func (r *Relation) Key() []string {
	if i := slices.IndexFunc(r.Constraints, func(k Constraint) bool { return k.Kind == "p" }); i >= 0 {
		return r.Constraints[i].Columns
	}
	return nil
}

// findByName finds what is spelled so, or else what differs only in letter case.
func findByName[T any](all []T, is func(one *T, same func(a, b string) bool) bool) *T {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, model.SameName} {
		for i := range all {
			if is(&all[i], same) {
				return &all[i]
			}
		}
	}
	return nil
}

// spellings gives what a relation may be called, for a name that may have a schema.
func spellings(name string) []string {
	_, bare, _ := strings.Cut(name, ".")
	return []string{name, bare}
}

func findRelation(all []Relation, name string) (*Relation, error) {
	found := findByName(all, func(r *Relation, same func(a, b string) bool) bool {
		return same(r.Schema+"."+r.Name, name) || (r.Visible && same(r.Name, name))
	})
	if found == nil {
		return nil, fmt.Errorf("the database has no table or view %s; give it with its schema in `table`, as in public.policy", name)
	}
	return found, nil
}

func (r *Relation) column(name string) *Column {
	return findByName(r.Columns, func(c *Column, same func(a, b string) bool) bool { return same(c.Name, name) })
}

func (r *Relation) lacks(name string) error {
	var names []string
	for _, c := range r.Columns {
		names = append(names, c.Name)
	}
	return fmt.Errorf("%s.%s has no column %s; %s", r.Schema, r.Name, name, model.Suggest(name, names))
}

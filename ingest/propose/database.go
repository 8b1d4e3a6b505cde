package propose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"dossier/ingest/source/postgres"
	"dossier/model"
)

var (
	postgresKinds = map[string]model.Kind{
		"smallint": model.Bigint, "integer": model.Bigint, "bigint": model.Bigint,
		"real": model.Double, "double precision": model.Double, "boolean": model.Boolean,
		"date": model.Date, "timestamp without time zone": model.Timestamp, "timestamp with time zone": model.Timestamptz,
		"json": model.JSON, "jsonb": model.JSON,
	}
	updatedAtName = regexp.MustCompile(`^(last_|date_)?(updated?|modified|changed)(_at|_on|_time|_date|_ts)?$`)
)

// Database proposes the model for the tables that the role may read, in some schemas or in all.
func Database(ctx context.Context, url string, schemas []string) (yaml string, _ error) {
	conn, err := postgres.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	relations, err := postgres.Describe(ctx, conn, nil)
	if err != nil {
		return "", err
	}
	relations = slices.DeleteFunc(relations, func(r postgres.Relation) bool {
		return !r.Listed || len(r.Columns) == 0 || (len(schemas) > 0 && !slices.Contains(schemas, r.Schema))
	})
	if len(relations) == 0 {
		return "", errors.New("the role may read no table there; check the database's name and --schema, or grant it SELECT")
	}
	source := &database{name: identifier(cmp.Or(conn.Config().Database, conn.Config().User), "database"), kind: model.Postgres, settings: inline()}
	source.settings.setText("url_env", source.variable("url"))
	var tables []*table
	for _, r := range relations {
		t := tableOf(ctx, conn, &r)
		t.source = source
		if slices.ContainsFunc(relations, func(other postgres.Relation) bool { return other.Name == r.Name && other.Schema != r.Schema }) && !r.Visible {
			t.name = identifier(r.Schema+"_"+r.Name, "table")
		}
		t.name = unusedTable(t.name, tables)
		tables = append(tables, t)
	}
	for i, r := range relations {
		for _, k := range r.Constraints {
			target := slices.IndexFunc(tables, func(t *table) bool { return t.object == k.ToSchema+"."+k.ToTable })
			if k.Kind != "f" || target < 0 {
				continue
			}
			if from, to := tables[i].named(k.Columns), tables[target].named(k.ToColumns); len(from)+len(to) == 2*len(k.Columns) {
				tables[i].links = append(tables[i].links, &link{from: from, to: to})
			}
		}
	}
	agree(tables)
	return write(tables, chooseDocument(tables)), nil
}

func (t *table) named(names []string) (columns []*column) {
	for _, name := range names {
		columns = append(columns, t.where(func(c *column) bool { return c.source.Name == name })...)
	}
	return columns
}

// tableOf describes a relation as if a file with one row had been read: every column is filled, and each unique one has a hash.
// So the code that chooses a document serves databases too.
func tableOf(ctx context.Context, conn *pgx.Conn, r *postgres.Relation) *table {
	t := &table{series: &series{}, name: identifier(r.Name, "table"), object: r.Schema + "." + r.Name, description: r.Description, rows: 1}
	for _, from := range r.Columns {
		if slices.ContainsFunc(t.columns, func(c *column) bool { return model.SameName(c.source.Name, from.Name) }) {
			t.note("%s is left out, since another column differs from it only in letter case; pull a view that renames it", from.Name)
			continue
		}
		c := t.addDatabaseColumn(from.Name, from.Description)
		c.typeFrom(ctx, conn, r, from)
		c.markPII()
		if c.typ.IsTime() && updatedAtName.MatchString(c.name) && r.Key() != nil {
			t.note("each pull reads all rows; if every change sets %s, add `cursor: %[1]s`", from.Name)
		}
	}
	for _, k := range r.Constraints {
		columns := t.named(k.Columns)
		if k.Kind != "f" && len(columns) == 1 {
			columns[0].hashes = []uint64{0}
		}
		if k.Kind == "p" {
			t.key = columns
		}
	}
	for _, c := range t.key {
		if c.typ.Kind == model.JSON {
			c.typ.Kind = model.Text
		}
	}
	if t.key == nil {
		t.note("it has no primary key, so any change brings all its rows again; add a `key` if some columns tell them apart")
	}
	return t
}

func (t *table) addDatabaseColumn(field, description string) *column {
	name := unused(identifier(field, "column"), t.hasColumn)
	c := &column{table: t, name: name, source: model.Field{Name: field}, description: description, values: values{filled: 1}}
	_, c.identifies = subject(name)
	t.columns = append(t.columns, c)
	return c
}

func (c *column) typeFrom(ctx context.Context, conn *pgx.Conn, r *postgres.Relation, from postgres.Column) {
	c.typ = model.Type{Kind: cmp.Or(postgresKinds[from.Type], model.Text)}
	precision, scale := (from.Modifier-4)>>16, (from.Modifier-4)&0xFFFF
	switch {
	case from.Nested:
		c.typ.Kind = model.JSON
	case from.Type != "numeric" && from.Type != "money":
	case from.Modifier > 0 && precision <= model.MaxPrecision && scale <= precision:
		c.typ = model.Type{Kind: model.Decimal, Precision: precision, Scale: scale}
	default:
		const sampled, mostPlaces = 100_000, 20
		query := fmt.Sprintf("SELECT greatest(2, max(scale(n))) FROM (SELECT %s::numeric n FROM %s LIMIT %d) sample",
			model.QuoteName(from.Name), r.Quoted(), sampled)
		if conn.QueryRow(ctx, query).Scan(&scale) != nil || scale > mostPlaces || precision > model.MaxPrecision {
			c.note = "it is text, since its numbers may not fit a decimal"
			return
		}
		c.typ = model.Type{Kind: model.Decimal, Precision: model.MaxPrecision, Scale: scale}
		c.note = "the database does not bound its places, so they are from a sample"
	}
}

// database is the source of a proposal's tables.
type database struct {
	name     string
	kind     model.SourceKind
	settings yamlMap
}

// variable names the environment variable for one of its secrets.
func (d *database) variable(secret string) string {
	return strings.ToUpper(strings.TrimLeft(notInADocumentName.ReplaceAllString(d.name, "")+"_"+secret, "0123456789_"))
}

func (d *database) node() yamlMap {
	all, source := block(), inline()
	source.set(string(d.kind), d.settings.Node)
	all.set(d.name, source.Node)
	return all
}

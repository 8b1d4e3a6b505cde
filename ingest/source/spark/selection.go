package spark

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"dossier/model"
	"dossier/storage/sparkconnect"
)

// selection is what is read of a relation: expressions, and the names that they have in a file.
type selection struct{ names, expressions []string }

// Parquet holds values of these types exactly, in a form that Dossier reads.
var plainTypes = []string{
	"boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "decimal", "date", "timestamp", "timestamp_ntz", "array", "map", "struct",
}

// expression gives a column's values. Local says that a time is wanted without a zone.
func (c *Column) expression(local bool) string {
	switch name, kind := sparkconnect.QuoteName(c.Name), c.Kind(); {
	case kind == "timestamp" && local:
		return "CAST(" + name + " AS TIMESTAMP_NTZ)"
	case kind == "binary":
		return `concat('\\x', lower(hex(` + name + ")))"
	case kind == "variant":
		return "to_json(" + name + ")"
	case slices.Contains(plainTypes, kind):
		return name
	default:
		// Hive's own reader gives the name of the folder for a partition whose text is null.
		return "nullif(CAST(" + name + " AS STRING), '__HIVE_DEFAULT_PARTITION__')"
	}
}

// selectionOf never names a dropped column, so its values do not reach the lake.
func selectionOf(r *Relation, t *model.Table) (s selection, _ error) {
	for _, c := range t.Stored {
		name, expression := c.Field().Name, ""
		if !t.IsSent(c) || c.Carries == model.CarriesDeleted || model.ContainsName(s.names, name) {
			continue
		}
		switch found := r.column(name); {
		case found != nil:
			expression = found.expression(c.Type.Kind == model.Timestamp || c.Type.Kind == model.Date)
		case c.Optional:
			expression = "CAST(NULL AS STRING)"
		default:
			return s, fmt.Errorf("%w; or mark it `optional`", r.lacks(name))
		}
		s.names, s.expressions = append(s.names, name), append(s.expressions, fmt.Sprintf("%s AS c%d", expression, len(s.names)))
	}
	return s, nil
}

// cursor is a column by which only some rows are read.
type cursor struct {
	*Column
	// bound is the bound that a row's value would give if it were the highest, as SQL for the column `top`.
	// It is null for a wrong value, which would put the bound above all changes to come.
	bound string
	// text spells such a bound, `top` again, so that a cast reads it back.
	text string
}

func (r *Relation) cursor(from *model.SourceTable) (*cursor, error) {
	c := &cursor{Column: r.column(from.Cursor), bound: "top", text: "CAST(top AS STRING)"}
	if c.Column == nil {
		return nil, fmt.Errorf("its cursor: %w", r.lacks(from.Cursor))
	}
	switch c.Kind() {
	case "tinyint", "smallint", "int", "bigint", "decimal":
	case "string", "varchar", "char":
		// Hive's partitions are often named for days, as text. Anything else in such a column, like "unknown", would sort above them.
		c.Type, c.bound = "string", "CASE WHEN top RLIKE '^[0-9]' AND NOT top RLIKE '^9999' THEN top END"
	case "date":
		const day = 24 * time.Hour
		c.bound = fmt.Sprintf("CASE WHEN top <= date_add(current_date(), 1) THEN date_sub(top, %d) END", (from.Overlap+day-1)/day)
	case "timestamp", "timestamp_ntz":
		// Either may be a local time, which goes back an hour each autumn. One that is ahead of Spark's is only read again for longer.
		margin := (from.Overlap + time.Hour) / time.Second
		c.bound = fmt.Sprintf("CASE WHEN top <= current_timestamp() THEN top - INTERVAL %d SECONDS END", margin)
		if c.Kind() == "timestamp" {
			c.text = "date_format(top, 'yyyy-MM-dd HH:mm:ss.SSSSSSXXXXX')"
		}
	default:
		return nil, fmt.Errorf("its cursor %s is %s; choose a timestamp, date or whole or decimal number that grows with each change", c.Name, c.Type)
	}
	return c, nil
}

// query selects the rows from a bound up, or with "" all. With a cursor, its values come last, as `top`.
func (s selection) query(c *cursor, low string) string {
	if c == nil {
		return "SELECT " + strings.Join(s.expressions, ", ") + " FROM " + View
	}
	name := sparkconnect.QuoteName(c.Name)
	query := "SELECT " + strings.Join(s.expressions, ", ") + ", " + name + " AS top FROM " + View
	if low != "" {
		query += fmt.Sprintf(" WHERE %s >= CAST(%s AS %s) OR %[1]s IS NULL", name, sparkconnect.Quote(low), c.Type)
		if c.Type == "string" { // 1000 comes after 999, although it sorts before it
			query += fmt.Sprintf(" OR length(%s) > %d", name, len(low))
		}
	}
	return query
}

package sql

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/access"
	"dossier/query/sql/engine"
	"dossier/query/sql/syntax"
)

// relation is what a name in a query stands for.
type relation struct {
	*model.Table
	history bool
}

func (r relation) isSystem() bool { return r.ID < 0 }

// name is how the model spells it.
func (r relation) name() string {
	switch {
	case r.isSystem():
		return model.SystemPrefix + strings.TrimPrefix(r.Name, "_")
	case r.history:
		return model.HistoryPrefix + r.Name
	}
	return r.Name
}

func (r relation) schema() string {
	switch {
	case r.isSystem():
		return "system"
	case r.history:
		return "history"
	}
	return "public"
}

func (r relation) quoted() string {
	if r.isSystem() {
		return syntax.SystemSchema + "." + strings.TrimPrefix(r.Name, "_")
	}
	return r.schema() + "." + model.QuoteName(r.Name)
}

var lineageColumns = []*model.Column{
	{Name: model.DeliveryColumn, Type: model.Type{Kind: model.Bigint}, Description: "The delivery that brought the row."},
	{Name: model.FileColumn, Type: model.Type{Kind: model.Bigint}, Description: "Its file in that delivery, from 0."},
	{Name: model.LineColumn, Type: model.Type{Kind: model.Bigint}, Description: "Its line in that file."},
	{Name: model.ExtraColumn, Type: model.Type{Kind: model.JSON}, Description: "Its undeclared values.", PII: true},
	{Name: model.LoadedAtColumn, Type: model.Type{Kind: model.Timestamptz}, Description: "When the delivery was accepted."},
}

func (r relation) columns() []*model.Column {
	columns := slices.DeleteFunc(slices.Clone(r.Columns), func(c *model.Column) bool { return c.Drop })
	if r.history && !r.isSystem() {
		return append(columns, lineageColumns...)
	}
	return columns
}

// isPII reports whether a caller without PII gets null for a column.
func (r relation) isPII(visibility access.Visibility, c *model.Column) bool {
	if c.ID == 0 || r.isSystem() {
		return c.PII
	}
	return !visibility.Shows(r.Table, c)
}

// duckType spells a type of the model.
func duckType(t model.Type) string {
	if t.Kind == model.Text {
		return "VARCHAR"
	}
	return strings.ToUpper(t.String())
}

// joinEach joins the texts of the items.
func joinEach[T any](items []T, separator string, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, separator)
}

func quotedName(c *model.Column) string { return model.QuoteName(c.Name) }

func (r relation) columnList() string { return joinEach(r.columns(), ", ", quotedName) }

func nullOf(c *model.Column) string {
	return "CAST(NULL AS " + duckType(c.Type) + ") AS " + quotedName(c)
}

// empty is a query with the relation's columns and no rows.
func (r relation) empty() string { return "SELECT " + joinEach(r.columns(), ", ", nullOf) + " LIMIT 0" }

// typed gives a query's columns the names and types of a view's.
func typed(view *model.Table, query string) string {
	casts := joinEach(view.Columns, ", ", func(c *model.Column) string {
		return "CAST(" + quotedName(c) + " AS " + duckType(c.Type) + ") AS " + quotedName(c)
	})
	return fmt.Sprintf("SELECT %s FROM (%s\n) typed(%s)", casts, query, joinEach(view.Columns, ", ", quotedName))
}

// localName is the name that a lake file has in a session.
func localName(f catalog.File) string { return strings.ReplaceAll(f.Name, "/", "-") }

func readParquet(files []catalog.File) string {
	return "read_parquet([" + joinEach(files, ", ", func(f catalog.File) string { return engine.Path(localName(f)) }) + "], hive_partitioning = false)"
}

// read gives typed files an alias. It names their columns by position, since one may have been renamed, and adds those that a file lacks.
func (r relation) read(files []catalog.File, alias string) string {
	byWidth := map[int][]catalog.File{}
	for _, f := range files {
		byWidth[f.Width(len(r.Stored))] = append(byWidth[f.Width(len(r.Stored))], f)
	}
	named := func(width int) string {
		names := joinEach(r.Stored[:width], ", ", quotedName)
		if !r.history {
			names = model.KeyColumn + ", " + names
		}
		return fmt.Sprintf("%s %s(%s)", readParquet(byWidth[width]), alias, names)
	}
	if len(byWidth[len(r.Stored)]) == len(files) {
		return named(len(r.Stored))
	}
	return "(" + joinEach(slices.Sorted(maps.Keys(byWidth)), " UNION ALL BY NAME ", func(width int) string {
		return "SELECT *" + joinEach(r.Stored[width:], "", func(c *model.Column) string { return ", " + nullOf(c) }) + " FROM " + named(width)
	}) + ") " + alias
}

// historyRows is a query for the rows in a table's history.
func (r relation) historyRows(h History) string {
	if len(h.Files) == 0 {
		return r.empty()
	}
	query := fmt.Sprintf("SELECT %s FROM %s WHERE %s", r.columnList(), r.read(h.Files, "stored"), isFromNoneOf(h.LeftOut))
	if h.Last != 0 {
		query += fmt.Sprintf(" AND %s <= %d", model.DeliveryColumn, h.Last)
	}
	return query
}

func isFromNoneOf(deliveries []uint64) string {
	if len(deliveries) == 0 {
		return "true"
	}
	return model.DeliveryColumn + " NOT IN (" + joinEach(deliveries, ", ", func(id uint64) string { return fmt.Sprint(id) }) + ")"
}

// currentRows is a query for the live rows in the runs of a table's key index.
func (r relation) currentRows(runs catalog.Runs) string {
	if len(runs) == 0 {
		return r.empty()
	}
	var parts []string
	for i, run := range runs {
		part := "SELECT " + r.columnList() + " FROM " + r.read(run, "run")
		span := spanOf(run)
		if newer := slices.DeleteFunc(slices.Concat(runs[i+1:]...), func(f catalog.File) bool { return !span.Overlaps(f) }); len(newer) > 0 {
			part += " ANTI JOIN " + r.read(newer, "newer") + " ON " + r.sameKey()
		}
		parts = append(parts, part+" WHERE "+r.isLive(run))
	}
	return strings.Join(parts, " UNION ALL ")
}

func spanOf(run catalog.Run) catalog.KeyRange {
	return catalog.KeyRange{From: run[0].Low, To: append(slices.Clip(run[len(run)-1].High), 0)}
}

// keyNames are the columns that tell a run's rows apart. The typed key is cheaper to compare than its bytes, and most queries read it anyway.
func (r relation) keyNames() (names []string) {
	if r.Mode == model.Append {
		return []string{model.KeyColumn}
	}
	for _, c := range r.KeyColumns() {
		names = append(names, quotedName(c))
	}
	return names
}

// sameKey is the condition that a row called newer replaces one called run.
func (r relation) sameKey() string {
	return joinEach(r.keyNames(), " AND ", func(c string) string { return "run." + c + " IS NOT DISTINCT FROM newer." + c })
}

// isLive is the condition that a row of the run, which is called run, is no delete.
func (r relation) isLive(run catalog.Run) string {
	condition := "true"
	if r.DeletedSlot != model.NoSlot {
		condition += " AND run." + quotedName(r.Stored[r.DeletedSlot]) + " IS NOT TRUE"
	}
	if catalog.HasTombstones(run) {
		condition += fmt.Sprintf(" AND run.%s <> %d", model.DeliveryColumn, catalog.Tombstone)
	}
	return condition
}

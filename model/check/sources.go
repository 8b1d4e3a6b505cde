package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"dossier/model"
)

const (
	defaultEvery        = 15 * time.Minute
	defaultOverlap      = time.Minute
	defaultCompareEvery = time.Hour
)

var (
	objectSetting = map[model.SourceKind]string{
		model.Postgres: "table", model.Spark: "table", model.Kafka: "topic", model.MongoDB: "collection", model.Sheets: "sheet",
	}
	scheduleSettings = []string{"every", "cron", "timezone", "start", "priority"}
	settingsByKind   = map[model.SourceKind][]string{
		model.Postgres: append([]string{"table", "cursor", "overlap", "compare_keys_every"}, scheduleSettings...),
		model.Spark:    append([]string{"table", "query", "cursor", "overlap", "compare_keys_every"}, scheduleSettings...),
		model.Sheets:   append([]string{"sheet"}, scheduleSettings...),
		model.Kafka:    {"topic", "table", "decimals", "placeholder"},
		model.MongoDB:  {"collection"},
	}
)

func (c *checker) source(source *model.Source) {
	for _, name := range slices.Sorted(maps.Keys(source.Set)) {
		hasIt := func(t *model.Table) bool {
			return t.From != nil && model.SameName(t.From.SourceName, source.Name) && t.Column(name) != nil
		}
		if !slices.ContainsFunc(c.model.Tables, hasIt) {
			c.Add(source.DeclaredAt, "source %s sets %s, which none of its tables has; declare the column, or remove it from `set`", source.Name, name)
		}
	}
	switch unnamed := source.Secret == (model.Secret{}); {
	case unnamed && (source.Kind == model.Postgres || source.Kind == model.MongoDB):
		c.Add(source.DeclaredAt, "source %s needs url_env or url_file", source.Name)
	case unnamed && source.Kind == model.Webhook:
		c.Add(source.DeclaredAt, "source %s needs secret_env or secret_file, the key that its events are signed with", source.Name)
	case unnamed && source.Kind == model.Spark && *source.Spark != model.SparkLogin{}:
		c.Add(source.DeclaredAt, "source %s: user, password and driver are for a database; give its JDBC URL in url_env or url_file", source.Name)
	case source.Kind == model.MongoDB && source.Database == "":
		c.Add(source.DeclaredAt, "source %s needs `database: NAME`", source.Name)
	case source.Kind == model.Sheets && source.Spreadsheet == "":
		c.Add(source.DeclaredAt, "source %s needs `spreadsheet`, with its address or its ID", source.Name)
	case (source.Signature == model.PlainSignature) != (source.Header != ""):
		c.Add(source.DeclaredAt, "source %s: `signature: %s` and `header` go together", source.Name, model.PlainSignature)
	case source.Every != 0 && !source.Kind.IsPulled():
		c.Add(source.DeclaredAt, "source %s is read all the time; remove `every`", source.Name)
	}
}

// sourceTable checks and completes a table that comes from a source. It reports false if there is no such source.
func (c *checker) sourceTable(t *model.Table) bool {
	from, what := t.From, "table "+t.Name
	from.Source = c.model.Source(from.SourceName)
	if from.Source == nil {
		var names []string
		for _, source := range c.model.Sources {
			names = append(names, source.Name)
		}
		c.Add(from.DeclaredAt, "%s: there is no source %q; %s", what, from.SourceName, model.Suggest(from.SourceName, names))
		return false
	}
	kind := from.Source.Kind
	for _, name := range slices.Sorted(maps.Keys(from.Given)) {
		if allowed := append([]string{"source", "expect_every"}, settingsByKind[kind]...); !slices.Contains(allowed, name) {
			c.Add(from.DeclaredAt, "%s: a %s source has no `%s`; choose from %s", what, kind, name, strings.Join(allowed, ", "))
		}
	}
	fillDefaults(from, t)
	switch {
	case t.Files != "" || t.Quarantine.Rows > 0 || t.ReplaceBy != nil || t.Records != nil:
		c.Add(t.DeclaredAt, "%s comes from a source, so files, bad_rows, replace_by, each, when and repeat do not apply; remove them", what)
	case t.Mode == model.Replace || (t.Mode == model.Append && kind != model.Kafka && kind != model.Webhook):
		c.Add(t.DeclaredAt, "%s follows its source, which decides what a delivery does; remove `mode`", what)
	case t.Version != "" && kind != model.Kafka && kind != model.Webhook:
		c.Add(t.DeclaredAt, "%s: what its source has now is the latest; remove `version`", what)
	case slices.ContainsFunc(t.Columns, func(c *model.Column) bool { return c.Drop && model.SameName(c.Field().Name, from.Cursor) }):
		c.Add(from.DeclaredAt, "%s: its cursor is dropped, and so is never read; choose another", what)
	case kind == model.MongoDB && t.Key != nil && !isKeyedByID(t):
		c.Add(t.DeclaredAt, "%s: MongoDB names a changed or deleted document only by its _id; remove `key`, or key it on a column with `from: _id`", what)
	case from.Query != "" && from.Given["table"] != "":
		c.Add(from.DeclaredAt, "%s has both `table` and `query`; remove one", what)
	case from.Cursor == "" && (from.Overlap != 0 || from.CompareEvery != 0):
		c.Add(from.DeclaredAt, "%s: overlap and compare_keys_every need a `cursor`", what)
	}
	addModeAndColumns(t)
	// A copy of the whole source replaces only the source's own rows.
	for _, column := range t.Columns {
		if _, set := from.Source.Set[model.Fold(column.Name)]; set && !column.Drop {
			t.ReplaceBy = append(t.ReplaceBy, column.Name)
		}
	}
	if from.Cursor != "" && t.Mode == model.Append {
		c.Add(from.DeclaredAt, "%s: a cursor needs a `key`, to tell a changed row from a new one", what)
	}
	c.carriers(t)
	return true
}

// isKeyedByID reports whether the table's key is, besides what the source sets, one column that is read from the field _id. That column need not be declared.
func isKeyedByID(t *model.Table) bool {
	key := slices.DeleteFunc(slices.Clone(t.Key), func(name string) bool { return t.From.Source.Set[model.Fold(name)] != "" })
	if len(key) != 1 {
		return false
	}
	column := cmp.Or(t.Column(key[0]), &model.Column{Name: key[0]})
	return model.SameName(column.Field().Name, string(model.CarriesID))
}

func fillDefaults(from *model.SourceTable, t *model.Table) {
	source := from.Source
	from.Object = from.Given[objectSetting[source.Kind]]
	if source.Kind != model.Sheets && source.Kind != model.Webhook && from.Query == "" {
		from.Object = cmp.Or(from.Object, t.Name)
	}
	if source.Kind == model.Kafka {
		from.Captured = from.Given["table"]
	}
	if source.Kind.IsPulled() && from.Schedule.Cron == "" {
		from.Schedule.Every = cmp.Or(from.Schedule.Every, source.Every, defaultEvery)
	}
	if from.Cursor != "" {
		from.Overlap, from.CompareEvery = cmp.Or(from.Overlap, defaultOverlap), cmp.Or(from.CompareEvery, defaultCompareEvery)
	}
}

// addModeAndColumns gives a source table its mode, its default key, and the columns that Dossier fills.
// A bare table, which declares no fields of its own, shows the whole record instead.
func addModeAndColumns(t *model.Table) {
	kind := t.From.Source.Kind
	bare := !slices.ContainsFunc(t.Columns, func(c *model.Column) bool { return !c.Drop && carries(c) == "" })
	if kind == model.Sheets {
		t.Format.Delimiter, t.Format.Decimal = ",", "."
		t.Mode = model.Replace
		if t.Key == nil {
			t.Mode = model.Append
		}
		return
	}
	if kind.SendsEvents() || bare {
		if t.Key == nil && t.Mode != model.Append {
			t.Key = []string{string(model.CarriesID)}
		}
		if t.Mode == model.Append || model.ContainsName(t.Key, string(model.CarriesID)) || t.Column(string(model.CarriesID)) != nil {
			// Only the source knows which columns make up its key, so _id is PII if any column is.
			personal := slices.ContainsFunc(t.Columns, func(c *model.Column) bool { return c.PII && carries(c) == "" })
			ensureCarrier(t, model.CarriesID, model.Text, model.Column{PII: personal, Hidden: !bare, Description: "The record's key in its source."})
		}
		ensureCarrier(t, model.CarriesState, model.JSON, model.Column{PII: true, Hidden: !bare, Description: "The whole record."})
	} else if t.Key == nil {
		t.Mode = model.Append
	}
	if kind.SendsEvents() {
		ensureCarrier(t, model.CarriesOp, model.Text, model.Column{Hidden: true, Description: "What happened: c, u, d, r for a copy, or t for a truncate."})
		ensureCarrier(t, model.CarriesSourceAt, model.Timestamptz, model.Column{Hidden: true, Description: "When it happened in the source."})
	}
	if t.Mode != model.Append && t.Deleted == "" {
		deleted := ensureCarrier(t, model.CarriesDeleted, model.Boolean, model.Column{Hidden: true, Description: "Whether the source has removed the row."})
		t.Deleted = deleted.Name
	}
}

// carries is what a declared column would carry, going by its name. A `state` that is not json is an ordinary field, as in an address.
func carries(c *model.Column) model.Carried {
	name := model.Carried(model.Fold(c.Name))
	switch {
	case c.From != (model.Field{}) || c.Drop:
	case name == "_"+model.CarriesState || (name == model.CarriesState && c.Type.Kind == model.JSON):
		return model.CarriesState
	case slices.Contains([]model.Carried{model.CarriesID, model.CarriesOp, model.CarriesSourceAt, model.CarriesDeleted}, name):
		return name
	}
	return ""
}

// ensureCarrier returns the column that carries something. If the model declares none, it adds the standard one.
func ensureCarrier(t *model.Table, what model.Carried, kind model.Kind, standard model.Column) *model.Column {
	i := slices.IndexFunc(t.Columns, func(c *model.Column) bool { return carries(c) == what })
	if i < 0 {
		standard.Name, standard.Type.Kind, standard.DeclaredAt = string(what), kind, t.DeclaredAt
		if t.Column(standard.Name) != nil && what == model.CarriesState {
			standard.Name = "_" + standard.Name
		}
		i = len(t.Columns)
		t.Columns = append(t.Columns, &standard)
	}
	t.Columns[i].Carries = what
	return t.Columns[i]
}

func (c *checker) carriers(t *model.Table) {
	hasPII := slices.ContainsFunc(t.Columns, func(c *model.Column) bool { return c.PII })
	for _, column := range t.Columns {
		sharesKeyField := func(other *model.Column) bool {
			return other != column && model.ContainsName(t.Key, other.Name) && model.SameName(other.Field().Name, column.Field().Name)
		}
		switch {
		case column.Carries == model.CarriesState && (column.Type.Kind != model.JSON || (hasPII && !column.PII)):
			c.Add(column.DeclaredAt, "column %s holds the whole record, so it is json, and is PII if any column is; write {type: json, pii: true}", column.Name)
		case column.Carries == "" && model.ContainsName(t.Key, column.Name) && (t.From.Source.Kind == model.Postgres || t.From.Source.Kind == model.Spark) &&
			slices.ContainsFunc(t.Columns, sharesKeyField):
			c.Add(column.DeclaredAt, "column %s: another column of the key is read from the same one; remove one from the key", column.Name)
		case column.Carries == model.CarriesID && t.From.Source.Kind == model.Spark:
			c.Add(column.DeclaredAt, "table %s: Spark knows no table's key, so it cannot fill _id; declare the `columns` and their `key`, "+
				"which `dossier init sc://HOST:PORT` proposes, and give one that is called _id `from: _id`", t.Name)
		case column.From.Position > 0 && t.From.Source.Kind != model.Sheets:
			c.Add(column.DeclaredAt, "column %s: a source's fields have names; give one in `from`", column.Name)
		}
	}
}

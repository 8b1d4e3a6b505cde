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
	usualEvery        = 15 * time.Minute
	usualOverlap      = time.Minute
	usualCompareEvery = time.Hour
)

var (
	ObjectSettings   = map[model.SourceKind]string{model.Postgres: "table", model.Kafka: "topic", model.MongoDB: "collection", model.Sheets: "sheet"}
	scheduleSettings = []string{"every", "cron", "timezone", "start", "priority"}
	tapSettings      = map[model.SourceKind][]string{
		model.Postgres: append([]string{"table", "cursor", "overlap", "compare_keys_every"}, scheduleSettings...),
		model.Sheets:   append([]string{"sheet"}, scheduleSettings...),
		model.Kafka:    {"topic", "table", "decimals", "placeholder"},
		model.MongoDB:  {"collection"},
	}
)

func (c *checker) source(u *model.Source) {
	switch unnamed := u.Secret == (model.Secret{}); {
	case unnamed && (u.Kind == model.Postgres || u.Kind == model.MongoDB):
		c.Add(u.DeclaredAt, "source %s needs url_env or url_file", u.Name)
	case unnamed && u.Kind == model.Webhook:
		c.Add(u.DeclaredAt, "source %s needs secret_env or secret_file, the key that its events are signed with", u.Name)
	case u.Kind == model.MongoDB && u.Database == "":
		c.Add(u.DeclaredAt, "source %s needs `database: NAME`", u.Name)
	case u.Kind == model.Sheets && u.Spreadsheet == "":
		c.Add(u.DeclaredAt, "source %s needs `spreadsheet`, with its address or its ID", u.Name)
	case (u.Signature == model.PlainSignature) != (u.Header != ""):
		c.Add(u.DeclaredAt, "source %s: `signature: %s` and `header` go together", u.Name, model.PlainSignature)
	case u.Every != 0 && !u.Kind.IsPulled():
		c.Add(u.DeclaredAt, "source %s is read all the time; remove `every`", u.Name)
	}
}

// sourceTable completes a table that comes from a source, and reports whether it has one.
func (c *checker) sourceTable(t *model.Table) bool {
	from, what := t.From, "table "+t.Name
	from.Source = c.model.Source(from.SourceName)
	if from.Source == nil {
		var names []string
		for _, u := range c.model.Sources {
			names = append(names, u.Name)
		}
		c.Add(from.DeclaredAt, "%s: there is no source %q; %s", what, from.SourceName, model.Suggest(from.SourceName, names))
		return false
	}
	kind := from.Source.Kind
	for _, name := range slices.Sorted(maps.Keys(from.Given)) {
		if allowed := append([]string{"source", "expect_every"}, tapSettings[kind]...); !slices.Contains(allowed, name) {
			c.Add(from.DeclaredAt, "%s: a %s source has no `%s`; choose from %s", what, kind, name, strings.Join(allowed, ", "))
		}
	}
	fillIn(from, t)
	switch {
	case t.Files != "" || t.Quarantine.Rows > 0 || t.ReplaceBy != nil:
		c.Add(t.DeclaredAt, "%s comes from a source, so files, bad_rows and replace_by do not apply; remove them", what)
	case t.Mode == model.Replace || (t.Mode == model.Append && kind != model.Kafka && kind != model.Webhook):
		c.Add(t.DeclaredAt, "%s follows its source, which decides what a delivery does; remove `mode`", what)
	case t.Version != "" && kind != model.Kafka && kind != model.Webhook:
		c.Add(t.DeclaredAt, "%s: what its source has now is the latest; remove `version`", what)
	case slices.ContainsFunc(t.Columns, func(c *model.Column) bool { return c.Drop && model.SameName(c.Field().Name, from.Cursor) }):
		c.Add(from.DeclaredAt, "%s: its cursor is dropped, and so is never read; choose another", what)
	case kind == model.MongoDB && t.Key != nil && (len(t.Key) > 1 || !model.SameName(cmp.Or(t.Column(t.Key[0]), &model.Column{Name: t.Key[0]}).Field().Name, string(model.CarriesID))):
		c.Add(t.DeclaredAt, "%s: MongoDB names a changed or deleted document only by its _id; remove `key`, or key it on a column with `from: _id`", what)
	case from.Cursor == "" && (from.Overlap != 0 || from.CompareEvery != 0):
		c.Add(from.DeclaredAt, "%s: overlap and compare_keys_every need a `cursor`", what)
	}
	complete(t)
	if from.Cursor != "" && t.Mode == model.Append {
		c.Add(from.DeclaredAt, "%s: a cursor needs a `key`, to tell a changed row from a new one", what)
	}
	c.carriers(t)
	return true
}

func fillIn(from *model.SourceTable, t *model.Table) {
	u := from.Source
	from.Object = from.Given[ObjectSettings[u.Kind]]
	if u.Kind != model.Sheets && u.Kind != model.Webhook {
		from.Object = cmp.Or(from.Object, t.Name)
	}
	if u.Kind == model.Kafka {
		from.Captured = from.Given["table"]
	}
	if u.Kind.IsPulled() && from.Schedule.Cron == "" {
		from.Schedule.Every = cmp.Or(from.Schedule.Every, u.Every, usualEvery)
	}
	if from.Cursor != "" {
		from.Overlap, from.CompareEvery = cmp.Or(from.Overlap, usualOverlap), cmp.Or(from.CompareEvery, usualCompareEvery)
	}
}

// complete gives a source's table its mode, and the columns that Dossier fills.
func complete(t *model.Table) {
	kind := t.From.Source.Kind
	bare := !slices.ContainsFunc(t.Columns, func(c *model.Column) bool { return !c.Drop && carries(c) == "" })
	if kind == model.Sheets {
		t.Format.Delimiter, t.Format.Decimal, t.Mode = ",", ".", model.Replace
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
			// Which columns the key has is known only to the source.
			personal := slices.ContainsFunc(t.Columns, func(c *model.Column) bool { return c.PII && carries(c) == "" })
			carry(t, model.CarriesID, model.Column{Type: model.Type{Kind: model.Text}, PII: personal, Hidden: !bare, Description: "The record's key in its source."})
		}
		carry(t, model.CarriesState, model.Column{Type: model.Type{Kind: model.JSON}, PII: true, Hidden: !bare, Description: "The whole record."})
	} else if t.Key == nil {
		t.Mode = model.Append
	}
	if kind.SendsEvents() {
		carry(t, model.CarriesOp, model.Column{Type: model.Type{Kind: model.Text}, Hidden: true, Description: "What happened: c, u, d, r for a copy, or t for a truncate."})
		carry(t, model.CarriesSourceAt, model.Column{Type: model.Type{Kind: model.Timestamptz}, Hidden: true, Description: "When it happened in the source."})
	}
	if t.Mode != model.Append && t.Deleted == "" {
		t.Deleted = carry(t, model.CarriesDeleted, model.Column{Type: model.Type{Kind: model.Boolean}, Hidden: true, Description: "Whether the source has removed the row."}).Name
	}
}

// carries is what a declared column would carry. A `state` that is not json is a field, such as an address's.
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

func carry(t *model.Table, what model.Carried, usual model.Column) *model.Column {
	i := slices.IndexFunc(t.Columns, func(c *model.Column) bool { return carries(c) == what })
	if i < 0 {
		usual.Name, usual.DeclaredAt = string(what), t.DeclaredAt
		if t.Column(usual.Name) != nil && what == model.CarriesState {
			usual.Name = "_" + usual.Name
		}
		i, t.Columns = len(t.Columns), append(t.Columns, &usual)
	}
	t.Columns[i].Carries = what
	return t.Columns[i]
}

func (c *checker) carriers(t *model.Table) {
	hasPII := slices.ContainsFunc(t.Columns, func(c *model.Column) bool { return c.PII })
	for _, column := range t.Columns {
		switch {
		case column.Carries == model.CarriesState && (column.Type.Kind != model.JSON || (hasPII && !column.PII)):
			c.Add(column.DeclaredAt, "column %s holds the whole record, so it is json, and is PII if any column is; write {type: json, pii: true}", column.Name)
		case column.Carries == "" && model.ContainsName(t.Key, column.Name) && t.From.Source.Kind == model.Postgres && slices.ContainsFunc(t.Columns, func(other *model.Column) bool {
			return other != column && model.ContainsName(t.Key, other.Name) && model.SameName(other.Field().Name, column.Field().Name)
		}):
			c.Add(column.DeclaredAt, "column %s: another column of the key is read from the same one; remove one from the key", column.Name)
		case column.From.Position > 0 && t.From.Source.Kind != model.Sheets:
			c.Add(column.DeclaredAt, "column %s: a source's fields have names; give one in `from`", column.Name)
		}
	}
}

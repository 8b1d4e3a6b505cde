package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	usualEvery        = 15 * time.Minute
	usualOverlap      = time.Minute
	usualCompareEvery = time.Hour
)

var (
	objectSettings   = map[SourceKind]string{Postgres: "table", Kafka: "topic", MongoDB: "collection", Sheets: "sheet"}
	scheduleSettings = []string{"every", "cron", "timezone", "start", "priority"}
	tapSettings      = map[SourceKind][]string{
		Postgres: append([]string{"table", "cursor", "overlap", "compare_keys_every"}, scheduleSettings...),
		Sheets:   append([]string{"sheet"}, scheduleSettings...),
		Kafka:    {"topic", "table", "decimals", "placeholder"},
		MongoDB:  {"collection"},
	}
)

func (c *checker) source(u *Source) {
	switch unnamed := u.Secret == (Secret{}); {
	case unnamed && (u.Kind == Postgres || u.Kind == MongoDB):
		c.add(u.DeclaredAt, "source %s needs url_env or url_file", u.Name)
	case unnamed && u.Kind == Webhook:
		c.add(u.DeclaredAt, "source %s needs secret_env or secret_file, the key that its events are signed with", u.Name)
	case u.Kind == MongoDB && u.Database == "":
		c.add(u.DeclaredAt, "source %s needs `database: NAME`", u.Name)
	case u.Kind == Sheets && u.Spreadsheet == "":
		c.add(u.DeclaredAt, "source %s needs `spreadsheet`, with its address or its ID", u.Name)
	case (u.Signature == PlainSignature) != (u.Header != ""):
		c.add(u.DeclaredAt, "source %s: `signature: %s` and `header` go together", u.Name, PlainSignature)
	case u.Every != 0 && !u.Kind.IsPulled():
		c.add(u.DeclaredAt, "source %s is read all the time; remove `every`", u.Name)
	}
}

// sourceTable completes a table that comes from a source, and reports whether it has one.
func (c *checker) sourceTable(t *Table) bool {
	from, what := t.From, "table "+t.Name
	if from.Source = c.model.Source(from.SourceName); from.Source == nil {
		var names []string
		for _, u := range c.model.Sources {
			names = append(names, u.Name)
		}
		c.add(from.DeclaredAt, "%s: there is no source %q; %s", what, from.SourceName, Suggest(from.SourceName, names))
		return false
	}
	kind := from.Source.Kind
	for _, name := range slices.Sorted(maps.Keys(from.Given)) {
		if allowed := append([]string{"source", "expect_every"}, tapSettings[kind]...); !slices.Contains(allowed, name) {
			c.add(from.DeclaredAt, "%s: a %s source has no `%s`; choose from %s", what, kind, name, strings.Join(allowed, ", "))
		}
	}
	from.fillIn(t)
	switch {
	case t.Files != "" || t.Quarantine.Rows > 0 || t.ReplaceBy != nil:
		c.add(t.DeclaredAt, "%s comes from a source, so files, bad_rows and replace_by do not apply; remove them", what)
	case t.Mode == Replace || (t.Mode == Append && kind != Kafka && kind != Webhook):
		c.add(t.DeclaredAt, "%s follows its source, which decides what a delivery does; remove `mode`", what)
	case t.Version != "" && kind != Kafka && kind != Webhook:
		c.add(t.DeclaredAt, "%s: what its source has now is the latest; remove `version`", what)
	case slices.ContainsFunc(t.Columns, func(c *Column) bool { return c.Drop && SameName(c.Field().Name, from.Cursor) }):
		c.add(from.DeclaredAt, "%s: its cursor is dropped, and so is never read; choose another", what)
	case kind == MongoDB && t.Key != nil && (len(t.Key) > 1 || !SameName(cmp.Or(t.Column(t.Key[0]), &Column{Name: t.Key[0]}).Field().Name, string(CarriesID))):
		c.add(t.DeclaredAt, "%s: MongoDB names a changed or deleted document only by its _id; remove `key`, or key it on a column with `from: _id`", what)
	case from.Cursor == "" && (from.Overlap != 0 || from.CompareEvery != 0):
		c.add(from.DeclaredAt, "%s: overlap and compare_keys_every need a `cursor`", what)
	}
	if t.complete(); from.Cursor != "" && t.Mode == Append {
		c.add(from.DeclaredAt, "%s: a cursor needs a `key`, to tell a changed row from a new one", what)
	}
	c.carriers(t)
	return true
}

func (from *SourceTable) fillIn(t *Table) {
	u := from.Source
	if from.Object = from.Given[objectSettings[u.Kind]]; u.Kind != Sheets && u.Kind != Webhook {
		from.Object = cmp.Or(from.Object, t.Name)
	}
	if u.Kind == Kafka {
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
func (t *Table) complete() {
	kind := t.From.Source.Kind
	bare := !slices.ContainsFunc(t.Columns, func(c *Column) bool { return !c.Drop && c.carries() == "" })
	if kind == Sheets {
		if t.Format.Delimiter, t.Format.Decimal, t.Mode = ",", ".", Replace; t.Key == nil {
			t.Mode = Append
		}
		return
	}
	if kind.SendsEvents() || bare {
		if t.Key == nil && t.Mode != Append {
			t.Key = []string{string(CarriesID)}
		}
		if t.Mode == Append || lists(t.Key, string(CarriesID)) || t.Column(string(CarriesID)) != nil {
			// Which columns the key has is known only to the source.
			personal := slices.ContainsFunc(t.Columns, func(c *Column) bool { return c.PII && c.carries() == "" })
			t.carry(CarriesID, Column{Type: Type{Kind: Text}, PII: personal, Hidden: !bare, Description: "The record's key in its source."})
		}
		t.carry(CarriesState, Column{Type: Type{Kind: JSON}, PII: true, Hidden: !bare, Description: "The whole record."})
	} else if t.Key == nil {
		t.Mode = Append
	}
	if kind.SendsEvents() {
		t.carry(CarriesOp, Column{Type: Type{Kind: Text}, Hidden: true, Description: "What happened: c, u, d, r for a copy, or t for a truncate."})
		t.carry(CarriesSourceAt, Column{Type: Type{Kind: Timestamptz}, Hidden: true, Description: "When it happened in the source."})
	}
	if t.Mode != Append && t.Deleted == "" {
		t.Deleted = t.carry(CarriesDeleted, Column{Type: Type{Kind: Boolean}, Hidden: true, Description: "Whether the source has removed the row."}).Name
	}
}

// carries is what a declared column would carry. A `state` that is not json is a field, such as an address's.
func (c *Column) carries() Carried {
	name := Carried(Fold(c.Name))
	switch {
	case c.From != (Field{}) || c.Drop:
	case name == "_"+CarriesState || (name == CarriesState && c.Type.Kind == JSON):
		return CarriesState
	case slices.Contains([]Carried{CarriesID, CarriesOp, CarriesSourceAt, CarriesDeleted}, name):
		return name
	}
	return ""
}

func (t *Table) carry(what Carried, usual Column) *Column {
	i := slices.IndexFunc(t.Columns, func(c *Column) bool { return c.carries() == what })
	if i < 0 {
		if usual.Name, usual.DeclaredAt = string(what), t.DeclaredAt; t.Column(usual.Name) != nil && what == CarriesState {
			usual.Name = "_" + usual.Name
		}
		i, t.Columns = len(t.Columns), append(t.Columns, &usual)
	}
	t.Columns[i].Carries = what
	return t.Columns[i]
}

func (c *checker) carriers(t *Table) {
	hasPII := slices.ContainsFunc(t.Columns, func(c *Column) bool { return c.PII })
	for _, column := range t.Columns {
		switch {
		case column.Carries == CarriesState && (column.Type.Kind != JSON || (hasPII && !column.PII)):
			c.add(column.DeclaredAt, "column %s holds the whole record, so it is json, and is PII if any column is; write {type: json, pii: true}", column.Name)
		case column.Carries == "" && lists(t.Key, column.Name) && t.From.Source.Kind == Postgres && slices.ContainsFunc(t.Columns, func(other *Column) bool {
			return other != column && lists(t.Key, other.Name) && SameName(other.Field().Name, column.Field().Name)
		}):
			c.add(column.DeclaredAt, "column %s: another column of the key is read from the same one; remove one from the key", column.Name)
		case column.From.Position > 0 && t.From.Source.Kind != Sheets:
			c.add(column.DeclaredAt, "column %s: a source's fields have names; give one in `from`", column.Name)
		}
	}
}

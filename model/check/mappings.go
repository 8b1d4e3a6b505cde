package check

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"dossier/model"
	"dossier/model/value"
)

// mapping checks that every column can be found in files of its format.
func (c *checker) mapping(mapping model.Mapping, at model.Location, what string) {
	t := mapping.Table
	_, named, err := mapping.Pattern()
	if err != nil {
		c.Add(at, "%s: files: %v", what, err)
	}
	for _, control := range mapping.Format.Controls() {
		for _, total := range control.Totals {
			column := c.column(t, total.Name, at, "a total of "+what)
			if column != nil && column.Type.Kind != model.Bigint && column.Type.Kind != model.Decimal {
				c.Add(at, "%s: a total needs a bigint or decimal column, and %s is %s", what, column.Name, column.Type)
			}
		}
	}
	c.records(mapping, at, what)
	for _, column := range t.Columns {
		field := mapping.Field(column)
		c.rule(column, field, at, what)
		switch value, set := mapping.Set(column); {
		case set && strings.TrimSpace(value) == "":
			c.Add(at, "%s: `set` gives column %s no value", what, column.Name)
		case !mapping.Reads(column) || slices.Contains(named, column) || (field.Position > 0 && mapping.Each == ""):
			continue
		case mapping.Format.NoHeader:
			c.Add(column.DeclaredAt, "column %s needs a position, such as `from: 1`, because the files of %s have no header", column.Name, what)
		case field.Position > 0 || strings.Count(field.Name, "../") > strings.Count(mapping.Each, ".")+min(len(mapping.Each), 1):
			c.Add(at, "%s: column %s needs a path from an element of `each`, which goes up no further than the file's top", what, column.Name)
		case !column.Optional && !column.Drop:
			for n := range max(1, mapping.Repeat) {
				c.laidOut(mapping, field.Numbered(n+1).Name, at, what, ", or mark the column optional")
			}
		}
	}
}

// laidOut checks that a fixed-width format has the field.
func (c *checker) laidOut(mapping model.Mapping, name string, at model.Location, what, otherwise string) {
	isIt := func(fixed model.FixedField) bool { return model.SameName(fixed.Name, name) }
	if fields := mapping.Format.Fields; fields != nil && !slices.ContainsFunc(fields, isIt) {
		c.Add(at, "%s: `fields` has no place for %s; add one%s", what, name, otherwise)
	}
}

func (c *checker) records(mapping model.Mapping, at model.Location, what string) {
	t := mapping.Table
	for _, name := range mapping.ChosenBy() {
		c.laidOut(mapping, name, at, what, "")
	}
	counts := slices.ContainsFunc(t.Columns, func(column *model.Column) bool { return strings.Contains(mapping.Field(column).Name, model.Counter) })
	switch f := mapping.Format; {
	case (mapping.Repeat > 0 && !counts) || (mapping.RepeatCount != "" && mapping.Repeat == 0):
		c.Add(at, "%s: `repeat` and a field with %s in its name go together, as in `repeat: 3` and `from: {code: \"Cover{n}\"}`", what, model.Counter)
	case mapping.Each != "" && (f.Fields != nil || f.Sheet != "" || f.NoHeader || len(f.Controls()) > 0):
		c.Add(at, "%s: `each` is for JSON and XML, so remove fields, sheet, header and control records from its format", what)
	case mapping.ReplaceBy != nil && t.Mode == model.Replace:
		c.Add(at, "%s: each file replaces the table anyway; remove either `mode: replace` or this replace_by", what)
	case mapping.ReplaceBy != nil && t.Quarantine.Rows > 0:
		c.Add(at, "%s: with replace_by, a row that is set aside would remove the stored one; remove `bad_rows`", what)
	}
	c.key(t, mapping.ReplaceBy, at, "replace_by of "+what)
}

func (c *checker) rule(column *model.Column, field model.Field, at model.Location, what string) {
	rule := field.Rule
	if rule == nil || column.Drop || column.Type.Kind == 0 {
		return
	}
	if _, err := regexp.Compile(rule.Pattern); err != nil {
		c.Add(at, "%s: the pattern of column %s: %v", what, column.Name, err)
	}
	if kind := column.Type.Kind; rule.Decimals > 0 && kind != model.Decimal && kind != model.Double {
		c.Add(at, "%s: column %s has implied decimals, so it must be a decimal or a double", what, column.Name)
	}
	var results []string
	for _, result := range rule.Map {
		results = append(results, result)
	}
	if field.IsConstant() && rule.Map == nil && rule.Pattern == "" {
		results = append(results, *field.Numbered(1).Rule.Value)
	}
	for _, result := range slices.Sorted(slices.Values(results)) {
		parser := value.Parser{Exact: true, DecimalMark: '.', MaxJSONDepth: len(result)}
		if _, err := parser.Append(nil, column.Type, []byte(result)); err != nil && rule.Decimals == 0 {
			c.Add(at, "%s: %q for column %s %v", what, result, column.Name, err)
		}
	}
}

// sharing checks each file that one sender, or none, maps to several columns or tables, and has PII marks follow its fields.
func (c *checker) sharing(sender string, at model.Location) {
	var all []model.Mapping
	for _, t := range c.model.Tables {
		if mappings, allowed := c.model.Mappings(sender, t); allowed {
			all = append(all, mappings...)
		}
	}
	for i, a := range all {
		for j, b := range all {
			shared := a.Table != b.Table && a.SharesFileWith(b)
			if i == j || shared {
				markLike(a, b)
			}
			hasOneLayout := func(m model.Mapping) bool {
				return !slices.ContainsFunc(all, func(other model.Mapping) bool { return other.Table == m.Table && other.Number != m.Number })
			}
			if shared && i < j && hasOneLayout(a) && hasOneLayout(b) && !a.Format.SplitsLike(b.Format) {
				c.Add(
					cmp.Or(at, b.Table.DeclaredAt),
					"tables %s and %s share the files %s, so their formats must agree in encoding, delimiter, quote, escape, header, "+
						"record_length, record_prefix, preprocess, and whether they have `fields`",
					a.Table.Name,
					b.Table.Name,
					a.Files,
				)
			}
		}
	}
}

// markLike marks as PII each column of b whose field overlaps that of a PII or dropped column of a, unless it says `pii` itself.
// An event's dropped path is cut out of it before any column is filled, and one that is marked says nothing of the paths within it.
func markLike(a, b model.Mapping) {
	if a.Format.Sheet != b.Format.Sheet {
		return
	}
	for _, marked := range a.Table.Columns {
		for _, other := range b.Table.Columns {
			if (!marked.PII && !marked.Drop) || other.PII || other.SaysPII || other.Drop || marked.Carries+other.Carries != "" {
				continue
			}
			isApart := a.IsOfSource() && a.Place(marked) != b.Place(other) && (marked.Drop || len(a.Place(marked)) < len(b.Place(other)))
			other.PII = a.Reads(marked) && b.Reads(other) && !isApart && !a.Excludes(b) && a.Overlaps(marked, b, other)
		}
	}
}

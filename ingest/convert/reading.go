package convert

import (
	"cmp"
	"slices"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/model"
)

// reading is how one file is read into a table.
type reading struct {
	table *model.Table
	// first is the mapping of the model that first read the file, and format its format with what later ones have settled.
	first  model.Mapping
	format model.Format
	// candidates lists, for each of the table's columns, the fields that may fill it, best first.
	candidates [][]model.Field
	// earliest gives each column what it was in first, if it was there.
	earliest map[*model.Column]*model.Column
	// constants come from the sender or the file's name, whatever the file says. Fallbacks fill only what it lacks.
	constants, fallbacks map[*model.Column]string
	// named are the constants that come from the name.
	named []*model.Column
	// lenient says that the data was accepted before, or comes from a source. It may lack columns that were
	// declared since, and the checks on a sender's new file, such as control totals, do not apply.
	lenient     bool
	corrections bool
	// asReleased says that the first release has accepted the data, so what later ones have learnt about exports does not apply.
	asReleased bool
	// holdsStored says that the file has values as Dossier stores them, to which no rule applies.
	holdsStored bool
	// hasSharers says that other tables have the same pattern, whether or not this file goes to them.
	hasSharers bool
	// hasLostColumns says that the table has had columns since the file came that it has no longer.
	hasLostColumns bool
}

// modelsOf lists the models that have had the table since an input was first read, oldest first.
func (j Job) modelsOf(t *model.Table, input catalog.Input) []*model.Model {
	models := []*model.Model{j.Model}
	if input.ReadUnder != 0 {
		models = append(j.Earlier(input.ReadUnder), j.Model)
	}
	return slices.DeleteFunc(models, func(m *model.Model) bool { return m.TableByID(t.ID) == nil })
}

// firstLayout is the mapping for an input that has no choice of them.
func (j Job) firstLayout(t *model.Table, input catalog.Input) model.Mapping {
	then := j.modelsOf(t, input)[0]
	mapping, _ := then.Mapping(input.Sender, then.TableByID(t.ID))
	return mapping
}

// readingOf works out how to read a file, given its mapping in the model that first read it.
//
// An old file that is read for a new model is still laid out as the sender wrote it then. So it has the format,
// positions, constants and sender's rules of its own time, and a column is also sought under each name that it has had since.
func (j Job) readingOf(t *model.Table, input catalog.Input, first model.Mapping, name string, corrections bool) reading {
	models, mappings := j.modelsOf(t, input), []model.Mapping{first}
	for _, m := range models[1:] {
		layouts, _ := m.Mappings(input.Sender, m.TableByID(t.ID))
		mappings = append(mappings, successorOf(mappings[len(mappings)-1], layouts))
	}
	r := reading{
		table: t, first: first, format: first.Format, lenient: input.ReadUnder != 0, corrections: corrections,
		asReleased: input.Delivery != 0 && input.Format < 2, holdsStored: corrections || input.Captured == catalog.Gone,
		constants: map[*model.Column]string{}, fallbacks: map[*model.Column]string{}, earliest: map[*model.Column]*model.Column{},
	}
	r.hasSharers = !r.asReleased && !corrections && len(models[0].Sharers(input.Sender, first)) > 1
	inName := make([]map[*model.Column]string, len(mappings))
	for i, mapping := range mappings {
		r.format.Dates = cmp.Or(r.format.Dates, mapping.Format.Dates)
		r.format.Timezone = cmp.Or(r.format.Timezone, mapping.Format.Timezone)
		r.format.Decimal = cmp.Or(r.format.Decimal, mapping.Format.Decimal)
		r.format.YearsFrom = cmp.Or(r.format.YearsFrom, mapping.Format.YearsFrom)
		r.format.Round = cmp.Or(r.format.Round, mapping.Format.Round)
		r.format.Trim = cmp.Or(mapping.Format.Trim, r.format.Trim) // old keys must go on matching new ones
		if mapping.Table != t && slices.ContainsFunc(mapping.Table.Columns, func(c *model.Column) bool { return t.Column(c.Name) == nil }) {
			r.hasLostColumns = true
		}
		if !corrections {
			inName[i] = mapping.MatchPath(name)
		}
	}
	if corrections {
		r.format, r.first.Records = model.Format{Trim: r.format.Trim}, model.Records{}
	}
	for _, c := range t.Columns {
		r.trace(c, mappings, inName)
	}
	if corrections {
		r.keepCodeLists(models[0], input.Sender)
	}
	return r
}

// successorOf finds a layout among those of a later model, whose list may have been reordered: it is the one that has changed least.
func successorOf(earlier model.Mapping, layouts []model.Mapping) model.Mapping {
	likeness := func(later model.Mapping) []int {
		same := 0
		for _, c := range later.Table.Columns {
			if then := earlier.Table.Column(c.Name); then != nil && earlier.Place(then) == later.Place(c) {
				same++
			}
		}
		if earlier.SharesFileWith(later) {
			same++
		}
		return []int{same, -max(later.Number-earlier.Number, earlier.Number-later.Number)}
	}
	return slices.MaxFunc(layouts, func(a, b model.Mapping) int { return slices.Compare(likeness(a), likeness(b)) })
}

// trace follows a column back through the mappings, from the newest, and adds its candidates and any constant.
func (r *reading) trace(c *model.Column, mappings []model.Mapping, inName []map[*model.Column]string) {
	var fields []model.Field
	later := c
	for i, mapping := range slices.Backward(mappings) {
		then := mapping.Table.Predecessor(later)
		if then == nil {
			continue
		}
		later = then
		field := mapping.Field(then)
		switch {
		case r.corrections:
			field = model.Field{Name: then.Name}
		case r.holdsStored && !field.IsConstant():
			field = storedField(then, field)
		}
		fields = append(fields, field)
		constant, set := mapping.Set(then)
		if !set {
			constant, set = inName[i][then]
			if set && i == 0 {
				r.named = append(r.named, c)
			}
		}
		if set && i == 0 {
			r.constants[c] = constant
		} else if set {
			r.fallbacks[c] = constant
		}
		if i == 0 {
			r.earliest[c] = then
		}
	}
	r.candidates = append(r.candidates, r.rank(c, fields))
}

// rank takes a column's fields from the newest, and keeps those that can describe the file.
func (r *reading) rank(c *model.Column, fields []model.Field) []model.Field {
	oldest, then := fields[len(fields)-1], r.earliest[c]
	hasRule := func(f model.Field) bool { return f.Rule != nil }
	// A sender that moves from cents to pounds, or to other codes, does not change its old files. But its old codes may not fit a new type.
	isSendersRule := then != nil && r.first.HasOwnField(then) && slices.ContainsFunc(fields, hasRule) &&
		(then.Type.Kind == c.Type.Kind || oldest.Rule == nil || oldest.Rule.Map == nil)
	if oldest.Position > 0 || isSendersRule {
		return []model.Field{oldest}
	}
	return slices.DeleteFunc(fields, func(f model.Field) bool { return f.Position > 0 })
}

// storedField is where a line of stored values has a column.
func storedField(c *model.Column, field model.Field) model.Field {
	if field.Rule != nil {
		return model.Field{Name: c.Name}
	}
	return field
}

// numbered gives the reading for one of the rows that each record repeats.
func (r reading) numbered(n int) reading {
	r.candidates = slices.Clone(r.candidates)
	for i, fields := range r.candidates {
		r.candidates[i] = nil
		for _, field := range fields {
			r.candidates[i] = append(r.candidates[i], field.Numbered(n))
		}
	}
	return r
}

// options is what the file's reader needs to know.
func (r reading) options(limits catalog.Limits) format.Options {
	// The header is found by these names, and a tree gives only these.
	expected := map[string]bool{}
	for _, name := range r.first.ChosenBy() {
		expected[model.Fold(name)] = true
	}
	for _, field := range slices.Concat(r.candidates...) {
		for n := range r.first.Repeat + 1 {
			if field.Name != "" {
				expected[model.Fold(field.Numbered(n+1).Name)] = true
			}
		}
	}
	return format.Options{Format: r.format, Records: r.first.Records, Expected: expected, Limits: limits, AsReleased: r.asReleased}
}

package convert

import (
	"cmp"
	"path"
	"slices"

	"dossier/catalog"
	"dossier/model"
)

// reading is how one file is read into a table.
type reading struct {
	table  *model.Table
	format model.Format
	// candidates lists, for each of the table's columns, the fields that may fill it, best first.
	candidates [][]model.Field
	// constants come from the sender or the file's name, whatever the file says. Fallbacks fill only what it lacks.
	constants, fallbacks map[*model.Column]string
	// named are the constants that come from the name, which should be like pattern.
	named   []*model.Column
	pattern string
	// lenient says that the data was accepted before, or comes from a source. It may lack columns that were
	// declared since, and the checks on a sender's new file, such as control totals, do not apply.
	lenient     bool
	corrections bool
}

// readingOf works out how to read a file. An old file that is read for a new model is still laid out as the sender wrote it then.
// So it has the format, positions and constants of its own time, and a column is also sought under each name that it has had since.
func (j Job) readingOf(t *model.Table, input catalog.Input, name string, corrections bool) reading {
	models := []*model.Model{j.Model}
	if input.ReadUnder != 0 {
		models = append(j.Earlier(input.ReadUnder), j.Model)
	}
	var mappings []model.Mapping
	for _, m := range models {
		if version := m.TableByID(t.ID); version != nil {
			mapping, _ := m.Mapping(input.Sender, version)
			mappings = append(mappings, mapping)
		}
	}
	r := reading{
		table: t, format: mappings[0].Format, constants: map[*model.Column]string{}, fallbacks: map[*model.Column]string{}, pattern: mappings[0].Files,
		lenient: input.ReadUnder != 0, corrections: corrections,
	}
	inName := make([]map[*model.Column]string, len(mappings))
	for i, mapping := range mappings {
		r.format.Dates = cmp.Or(r.format.Dates, mapping.Format.Dates)
		r.format.Timezone = cmp.Or(r.format.Timezone, mapping.Format.Timezone)
		r.format.Decimal = cmp.Or(r.format.Decimal, mapping.Format.Decimal)
		// A member of an archive may have its date from the archive's name.
		for outer := name; inName[i] == nil && !r.corrections && outer != "." && outer != "/"; outer = path.Dir(outer) {
			inName[i] = mapping.Match(outer)
		}
	}
	if r.corrections {
		r.format = model.Format{}
	}
	for _, c := range t.Columns {
		r.trace(c, mappings, inName)
	}
	return r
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
		if r.corrections {
			field = model.Field{Name: then.Name}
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
	}
	// A position describes the file only if it is from the file's own time.
	if oldest := fields[len(fields)-1]; oldest.Position > 0 {
		fields = []model.Field{oldest}
	} else {
		fields = slices.DeleteFunc(fields, func(f model.Field) bool { return f.Position > 0 })
	}
	r.candidates = append(r.candidates, fields)
}

// expected returns the folded names by which the header is found.
func (r reading) expected() map[string]bool {
	names := map[string]bool{}
	for _, field := range slices.Concat(r.candidates...) {
		if field.Name != "" {
			names[model.Fold(field.Name)] = true
		}
	}
	return names
}

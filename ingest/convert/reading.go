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
	// sources lists, for each of the table's columns, the fields that may fill it, best first.
	sources [][]model.Field
	// constants come from the sender or the file's name, whatever the file says. Fallbacks fill only what it lacks.
	constants, fallbacks map[*model.Column]string
	// named are the constants that come from the name, which should be like pattern.
	named   []*model.Column
	pattern string
	// again says that the file was accepted before, so it may lack columns that were declared since.
	again       bool
	corrections bool
}

// readingOf reads an old file for a new model too. The file is still laid out as the sender wrote it then,
// so it keeps the format, positions and constants of its own time, and a column also answers to the names that it has had since.
func (j Job) readingOf(t *model.Table, input catalog.Input, name string, corrections bool) reading {
	models := []*model.Model{j.Model}
	if input.ReadUnder != 0 {
		models = append(j.Earlier(input.ReadUnder), j.Model)
	}
	var feeds []model.Mapping
	for _, m := range models {
		if version := m.TableByID(t.ID); version != nil {
			feed, _ := m.Mapping(input.Sender, version)
			feeds = append(feeds, feed)
		}
	}
	r := reading{
		table: t, format: feeds[0].Format, constants: map[*model.Column]string{}, fallbacks: map[*model.Column]string{}, pattern: feeds[0].Files,
		again: input.ReadUnder != 0, corrections: corrections,
	}
	inName := make([]map[*model.Column]string, len(feeds))
	for i, feed := range feeds {
		r.format.Dates = cmp.Or(r.format.Dates, feed.Format.Dates)
		r.format.Timezone = cmp.Or(r.format.Timezone, feed.Format.Timezone)
		r.format.Decimal = cmp.Or(r.format.Decimal, feed.Format.Decimal)
		// A member of an archive may have its date from the archive's name.
		for outer := name; inName[i] == nil && !r.corrections && outer != "." && outer != "/"; outer = path.Dir(outer) {
			inName[i] = feed.Match(outer)
		}
	}
	if r.corrections {
		r.format = model.Format{}
	}
	for _, c := range t.Columns {
		r.trace(c, feeds, inName)
	}
	return r
}

// trace follows a column back through the models.
func (r *reading) trace(c *model.Column, feeds []model.Mapping, inName []map[*model.Column]string) {
	var sources []model.Field
	later := c
	for i, feed := range slices.Backward(feeds) {
		then := feed.Table.Predecessor(later)
		if then == nil {
			continue
		}
		later, sources = then, append(sources, feed.Field(then))
		if r.corrections {
			sources[len(sources)-1] = model.Field{Name: then.Name}
		}
		constant, set := feed.Set(then)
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
	if oldest := sources[len(sources)-1]; oldest.Position > 0 {
		sources = []model.Field{oldest}
	} else {
		sources = slices.DeleteFunc(sources, func(s model.Field) bool { return s.Position > 0 })
	}
	r.sources = append(r.sources, sources)
}

func (r reading) expected() map[string]bool {
	names := map[string]bool{}
	for _, source := range slices.Concat(r.sources...) {
		if source.Name != "" {
			names[model.Fold(source.Name)] = true
		}
	}
	return names
}

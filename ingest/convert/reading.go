package convert

import (
	"cmp"
	"slices"

	"dossier/model"
)

// reading is how one file is read into a table.
type reading struct {
	table  *model.Table
	format model.Format
	// sources lists, for each of the table's columns, the fields that may fill it, best first.
	sources [][]model.Source
	// again says that the file was accepted before, so it may lack columns that were declared since.
	again bool
}

func firstReading(t *model.Table) reading {
	r := reading{table: t, format: t.Format}
	for _, c := range t.Columns {
		r.sources = append(r.sources, []model.Source{c.Source()})
	}
	return r
}

// laterReading reads an old file for a new model. The file is still laid out as
// the sender wrote it then, so it keeps the format and positions of its own
// time, and a column also answers to the names that it has had since.
func laterReading(t *model.Table, since []*model.Model) reading {
	var versions []*model.Table
	for _, m := range since {
		if version := m.TableByID(t.ID); version != nil {
			versions = append(versions, version)
		}
	}
	versions = append(versions, t)

	r := reading{table: t, format: versions[0].Format, again: true}
	for _, version := range versions[1:] {
		r.format.Dates = cmp.Or(r.format.Dates, version.Format.Dates)
		r.format.Timezone = cmp.Or(r.format.Timezone, version.Format.Timezone)
		r.format.Decimal = cmp.Or(r.format.Decimal, version.Format.Decimal)
	}
	for _, c := range t.Columns {
		var sources []model.Source
		later := c
		for _, version := range slices.Backward(versions) {
			if then := version.Forerunner(later); then != nil {
				sources, later = append(sources, then.Source()), then
			}
		}
		if oldest := sources[len(sources)-1]; oldest.Position > 0 {
			sources = []model.Source{oldest}
		} else {
			sources = slices.DeleteFunc(sources, func(s model.Source) bool { return s.Position > 0 })
		}
		r.sources = append(r.sources, sources)
	}
	return r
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

package migration

import (
	"fmt"
	"slices"

	"dossier/coordinator/plan"
	"dossier/coordinator/plan/damage"
	"dossier/model"
)

// Tables and columns are known by their names, so a rename can pass for a removal and something new and empty.
// A model that would empty what is served, or show PII under a new name, is refused unless a person has confirmed it.

const orConfirm = "; if that is meant, apply it with --confirm"

// unmarked finds a column that would lose its PII mark by a new name.
func unmarked(old, next *model.Model) string {
	for _, t := range next.Tables {
		before := old.TableByID(t.ID)
		if before == nil {
			continue
		}
		for _, c := range t.Columns {
			if was := before.Unmarked(c); was != nil {
				return fmt.Sprintf("column %s.%s would show everyone the values of %s, which is PII or dropped; give it `pii: true`", t.Name, c.Name, was.Name)
			}
		}
	}
	return ""
}

// displaced finds a table whose name a renamed one would take, after which no model could bring its rows back.
func displaced(p *plan.Draft, next *model.Model) string {
	for _, t := range p.Model().Tables {
		if rows := p.Table(t.ID).Rows; rows > 0 && next.TableByID(t.ID) == nil && next.Table(t.Name) != nil {
			return fmt.Sprintf("table %s has %d rows of its own, and would get those of %s in their place; choose another name",
				t.Name, rows, next.Table(t.Name).Was)
		}
	}
	return ""
}

// forgotten finds a subject whose erased or held people the next model would no longer know.
func forgotten(p *plan.Draft, next *model.Model) string {
	for _, s := range p.Model().Subjects {
		if (p.HasErased() || p.Holds.Len() > 0) && !s.IsKeptBy(next) {
			return fmt.Sprintf("subject %s would lose a table, or have another name, key or join, "+
				"so that the people who were erased could come back, and holds would lapse; keep it as it is", s.Name)
		}
	}
	return ""
}

// emptied says what the proposed model would empty in the documents that are served, if anything.
func (d derivation) emptied() string {
	if d.next.Confirmed || !d.p.HasVersion(2) {
		return ""
	}
	if lost := damage.NewlyLost(d.p, d.tasks); lost != nil {
		return fmt.Sprintf("tables would lose the rows of the originals that were given up, of deliveries %v; put those back and run `dossier scrub`", lost)
	}
	for _, document := range d.p.Model().Documents {
		for _, before := range document.Places {
			if d.p.Table(before.Table.ID).Rows == 0 || d.p.Table(document.Root.Table.ID).Rows == 0 {
				continue
			}
			if loss := d.lossAt(before); loss != "" {
				return loss
			}
		}
	}
	return ""
}

// rows counts those that a table will have under the new model.
func (d derivation) rows(t *model.Table) int64 {
	if !slices.Contains(d.next.Diff.Derive, t.ID) && !slices.Contains(d.next.Diff.Refresh, t.ID) {
		return d.p.Table(t.ID).Rows
	}
	if o := d.outcomes[t.ID]; o != nil {
		return o.Growth
	}
	return 0
}

func (d derivation) lossAt(before *model.Place) string {
	var places []*model.Place
	for _, document := range d.next.Model.Documents {
		places = append(places, document.Places...)
	}
	tableIsGone := d.next.Model.TableByID(before.Table.ID) == nil
	i := slices.IndexFunc(places, func(place *model.Place) bool { return place.Path == before.Path })
	if i < 0 && tableIsGone {
		// The place may have been renamed along with its table.
		i = slices.IndexFunc(places, func(place *model.Place) bool {
			return d.p.Model().TableByID(place.Table.ID) == nil && d.rows(place.Table) == 0
		})
	}
	if i < 0 {
		return ""
	}
	switch after := places[i]; {
	case d.rows(after.Table) == 0:
		return fmt.Sprintf("%s has the %d rows of %s, and %s would have none; if a table was renamed, give it `was` with its former name",
			before.Path, d.p.Table(before.Table.ID).Rows, before.Table.Name, after.Table.Name)
	case tableIsGone && model.SameName(after.Table.Name, before.Table.Was):
		return fmt.Sprintf("%s would get the rows of the table that has taken the name %s, and lose those of %s",
			before.Path, before.Table.Was, before.Table.Name)
	case after.Table.ID != before.Table.ID || d.p.IsPulled(before.Table.ID): // a pull fills a new column afterwards
		return ""
	default:
		return d.emptiedColumn(before, after)
	}
}

// usedColumns lists those that a place shows, joins or sorts by, and those that decide which rows it has.
func usedColumns(place *model.Place) []*model.Column {
	return slices.DeleteFunc(slices.Clone(place.Table.Stored), func(c *model.Column) bool {
		return !slices.Contains(place.Used, c.Slot) && c.Slot != place.Table.VersionSlot && c.Slot != place.Table.DeletedSlot
	})
}

func (d derivation) emptiedColumn(before, after *model.Place) string {
	had, has := usedColumns(before), usedColumns(after)
	gone := slices.IndexFunc(had, func(c *model.Column) bool {
		renamed := slices.ContainsFunc(has, func(later *model.Column) bool { return before.Table.Predecessor(later) == c })
		return after.Table.Column(c.Name) == nil && !renamed
	})
	for _, c := range has {
		switch was := before.Table.Column(c.Name); {
		case !d.isEmpty(after.Table, c):
		case was == nil && gone >= 0:
			return fmt.Sprintf("%s would lose column %s, and no file has a value for the new column %s; "+
				"if it was renamed, give it `from` with the name that the files have", before.Path, had[gone].Name, c.Name)
		case was != nil && (was.From.String() != c.From.String() || !slices.Equal(was.NullIf, c.NullIf)):
			return fmt.Sprintf("column %s of %s would be null in every row; check its `from` and `null_if`", c.Name, before.Path)
		}
	}
	return ""
}

// isEmpty reports whether the table was read again, and no row had a value for the column.
func (d derivation) isEmpty(t *model.Table, c *model.Column) bool {
	wasRead := false
	for _, task := range d.tasks {
		if task.Convert == nil || task.Convert.Table != t.ID {
			continue
		}
		if !slices.Contains(task.Result.Contents.Empty, c.ID) {
			return false
		}
		wasRead = true
	}
	return wasRead
}

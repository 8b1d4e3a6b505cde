package plan

import (
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/model"
)

// Tables and columns are known by their names, so a rename can pass for a removal and something new and empty.
// A model that would empty what is served, or show PII under a new name, is refused unless a person has confirmed it.

const orConfirm = "; if that is meant, apply it with --confirm"

// unmarked finds a column that would lose its PII mark by a new name.
func unmarked(old, next *model.Model) string {
	for _, t := range next.Tables {
		before := old.TableByID(t.ID)
		for i := 0; before != nil && i < len(t.Columns); i++ {
			if was := before.Unmarked(t.Columns[i]); was != nil {
				return fmt.Sprintf("column %s.%s would show everyone the values of %s, which is PII or dropped; give it `pii: true`", t.Name, t.Columns[i].Name, was.Name)
			}
		}
	}
	return ""
}

// displaced finds a table whose name a renamed one would take, after which no model could bring its rows back.
func (p *planner) displaced(next *model.Model) string {
	for _, t := range p.Model().Tables {
		if rows := p.Table(t.ID).Rows; rows > 0 && next.TableByID(t.ID) == nil && next.Table(t.Name) != nil {
			return fmt.Sprintf("table %s has %d rows of its own, and would get those of %s in their place; choose another name", t.Name, rows, next.Table(t.Name).Was)
		}
	}
	return ""
}

// derived is the tables of a proposed model, once its migration has worked them out.
type derived struct {
	*planner
	next     *catalog.ModelVersion
	tasks    []*catalog.Task
	outcomes map[int]*outcome
}

// emptied says what the proposed model would empty in the documents that are served, if anything.
func (p *planner) emptied(tasks []*catalog.Task, outcomes map[int]*outcome) string {
	d := derived{p, p.proposal(), tasks, outcomes}
	if d.next.Confirmed || !p.has(2) {
		return ""
	}
	if lost := p.newlyLost(tasks); lost != nil {
		return fmt.Sprintf("tables would lose the rows of the originals that were given up, of deliveries %v; put those back and run `dossier scrub`", lost)
	}
	for _, document := range p.Model().Documents {
		for _, before := range document.Places {
			if p.Table(before.Table.ID).Rows == 0 || p.Table(document.Root.Table.ID).Rows == 0 {
				continue
			}
			if loss := d.lossAt(before); loss != "" {
				return loss
			}
		}
	}
	return ""
}

func (d derived) rows(t *model.Table) int64 {
	if !slices.Contains(d.next.Diff.Derive, t.ID) && !slices.Contains(d.next.Diff.Refresh, t.ID) {
		return d.Table(t.ID).Rows
	} else if o := d.outcomes[t.ID]; o != nil {
		return o.growth
	}
	return 0
}

func (d derived) lossAt(before *model.Place) string {
	var places []*model.Place
	for _, document := range d.next.Model.Documents {
		places = append(places, document.Places...)
	}
	i := slices.IndexFunc(places, func(p *model.Place) bool { return p.Path == before.Path })
	if i < 0 && d.next.Model.TableByID(before.Table.ID) == nil {
		// The part may have been renamed along with its table.
		i = slices.IndexFunc(places, func(p *model.Place) bool { return d.Model().TableByID(p.Table.ID) == nil && d.rows(p.Table) == 0 })
	}
	switch {
	case i < 0:
		return ""
	case d.rows(places[i].Table) == 0:
		return fmt.Sprintf("%s has the %d rows of %s, and %s would have none; if a table was renamed, give it `was` with its former name",
			before.Path, d.Table(before.Table.ID).Rows, before.Table.Name, places[i].Table.Name)
	case places[i].Table.ID != before.Table.ID && model.SameName(places[i].Table.Name, before.Table.Was) && d.next.Model.TableByID(before.Table.ID) == nil:
		return fmt.Sprintf("%s would get the rows of the table that has taken the name %s, and lose those of %s", before.Path, before.Table.Was, before.Table.Name)
	case places[i].Table.ID != before.Table.ID || d.isPull(before.Table.ID): // a pull fills a new column afterwards
		return ""
	}
	return d.emptiedColumn(before, places[i])
}

// deciding lists the columns that a place shows, joins or orders by, and those that decide which rows it has.
func deciding(p *model.Place) []*model.Column {
	return slices.DeleteFunc(slices.Clone(p.Table.Stored), func(c *model.Column) bool {
		return !slices.Contains(p.Used, c.Slot) && c.Slot != p.Table.VersionSlot && c.Slot != p.Table.DeletedSlot
	})
}

func (d derived) emptiedColumn(before, after *model.Place) string {
	had, has := deciding(before), deciding(after)
	gone := slices.IndexFunc(had, func(c *model.Column) bool {
		renamed := slices.ContainsFunc(has, func(later *model.Column) bool { return before.Table.Predecessor(later) == c })
		return after.Table.Column(c.Name) == nil && !renamed
	})
	for _, c := range has {
		switch was := before.Table.Column(c.Name); {
		case !d.isEmpty(after.Table, c):
		case was == nil && gone >= 0:
			return fmt.Sprintf("%s would lose column %s, and no file has a value for the new column %s; if it was renamed, give it `from` with the name that the files have",
				before.Path, had[gone].Name, c.Name)
		case was != nil && (was.From != c.From || !slices.Equal(was.NullIf, c.NullIf)):
			return fmt.Sprintf("column %s of %s would be null in every row; check its `from` and `null_if`", c.Name, before.Path)
		}
	}
	return ""
}

// isEmpty reports whether the table was read again, and no row had a value for the column.
func (d derived) isEmpty(t *model.Table, c *model.Column) (empty bool) {
	for _, task := range d.tasks {
		if task.Convert == nil || task.Convert.Table != t.ID {
			continue
		} else if !slices.Contains(task.Result.Contents.Empty, c.ID) {
			return false
		}
		empty = true
	}
	return empty
}

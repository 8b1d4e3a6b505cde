package model

import (
	"cmp"
	"fmt"
	"maps"
)

// Identify gives the model's tables, views and columns their IDs, and then links the model. Call it before the model is shared.
//
// A table takes the first of these that no other has taken:
//
//  1. The ID of the table that its `was` names.
//  2. The ID whose latest name is the table's name.
//  3. The ID that its name last had, even if that ID has been renamed since.
//  4. A new ID, above all that any model has used.
//
// A column takes the ID that its name has had in that table, or else a new one. So stored files and old documents outlive changes to the model.
//
// For example, policy has ID 1. A model with `contract: {was: policy}` and a new policy gives contract ID 1, and policy a new one.
func (m *Model) Identify(earlier Names) {
	// Two tables may have a claim to one ID, so all the stronger claims are settled first.
	ids, taken := map[*Table]int{}, map[int]bool{}
	for _, claim := range []func(*Table) int{earlier.byRename, earlier.byLatestName, earlier.byAnyName} {
		for _, t := range m.Relations() {
			if id := claim(t); id != 0 && ids[t] == 0 && !taken[id] {
				ids[t], taken[id] = id, true
			}
		}
	}
	for _, t := range m.Relations() {
		t.ID = earlier.orNext(ids[t])
		for _, c := range t.Columns {
			c.ID = earlier.orNext(earlier.Columns[columnName(t, c)])
		}
	}
	m.link()
}

// Names has the IDs that names have had in earlier models. The zero value is for the first model.
type Names struct {
	// Tables has the last table or view of each name, and Latest the last name of each ID.
	Tables  map[string]NamedTable `json:"tables,omitempty"`
	Latest  map[int]string        `json:"latest,omitempty"`
	Columns map[string]int        `json:"columns,omitempty"`
	Highest int                   `json:"highest,omitempty"`
}

// NamedTable is what Names keeps of a table or view.
type NamedTable struct {
	ID  int    `json:"id"`
	Was string `json:"was,omitempty"`
}

// tableName tells views from tables, since a view that takes a table's name must not take its history.
func tableName(t *Table) string {
	if t.View != nil {
		return "view " + Fold(t.Name)
	}
	return "table " + Fold(t.Name)
}

func columnName(t *Table, c *Column) string { return fmt.Sprint(t.ID, " ", Fold(c.Name)) }

// Clone gives a copy that can learn more.
func (n *Names) Clone() Names {
	return Names{maps.Clone(n.Tables), maps.Clone(n.Latest), maps.Clone(n.Columns), n.Highest}
}

// Reserve keeps the IDs of a model that was refused from being given out again.
func (n *Names) Reserve(m *Model) {
	for _, t := range m.Relations() {
		n.Highest = max(n.Highest, t.ID)
		for _, c := range t.Columns {
			n.Highest = max(n.Highest, c.ID)
		}
	}
}

// Learn takes the models that have been in force, oldest first.
func (n *Names) Learn(m *Model) {
	n.Reserve(m)
	if len(n.Tables) == 0 {
		n.Tables, n.Latest, n.Columns = map[string]NamedTable{}, map[int]string{}, map[string]int{}
	}
	for _, t := range m.Relations() {
		n.Tables[tableName(t)], n.Latest[t.ID] = NamedTable{t.ID, t.Was}, tableName(t)
		for _, c := range t.Columns {
			n.Columns[columnName(t, c)] = c.ID
		}
	}
}

// byRename ignores a `was` that has already taken effect, since another table may have taken the former name by now.
func (n *Names) byRename(t *Table) int {
	if t.Was == "" || (n.byLatestName(t) != 0 && SameName(n.Tables[tableName(t)].Was, t.Was)) {
		return 0
	}
	return n.byAnyName(&Table{Name: t.Was})
}

func (n *Names) byLatestName(t *Table) int {
	if id := n.byAnyName(t); n.Latest[id] == tableName(t) {
		return id
	}
	return 0
}

// byAnyName lets the model from before a rename be applied again.
func (n *Names) byAnyName(t *Table) int { return n.Tables[tableName(t)].ID }

func (n *Names) orNext(id int) int {
	if id == 0 {
		n.Highest++
	}
	return cmp.Or(id, n.Highest)
}

// Forget has the names of a table stand for a new one from now on.
func (n *Names) Forget(id int) {
	maps.DeleteFunc(n.Tables, func(_ string, named NamedTable) bool { return named.ID == id })
}

// TableID gives the ID that a table of that name has last had, or 0.
func (n *Names) TableID(name string) int { return n.byAnyName(&Table{Name: name}) }

package model

import "cmp"

// Identify numbers the model's tables and columns, given the models that have been in force, oldest first, and those that were refused.
// A name that an earlier model had keeps its number, and no number is used twice, so stored files and old
// documents outlive changes to the model. Call it before the model is shared.
func (m *Model) Identify(applied, refused []*Model) {
	n := numbers{tables: map[tableName]*Table{}, latest: map[int]tableName{}, columns: map[columnName]int{}}
	for _, old := range refused {
		n.reserve(old)
	}
	for _, old := range applied {
		n.reserve(old)
		n.learn(old)
	}
	// Two tables may have a claim to one number, and the stronger gets it.
	ids, taken := map[*Table]int{}, map[int]bool{}
	for _, claim := range []func(*Table) int{n.byRename, n.byLatestName, n.byAnyName} {
		for _, t := range m.Relations() {
			if id := claim(t); id != 0 && ids[t] == 0 && !taken[id] {
				ids[t], taken[id] = id, true
			}
		}
	}
	for _, t := range m.Relations() {
		t.ID = n.orNext(ids[t])
		for _, c := range t.Columns {
			c.ID = n.orNext(n.columns[columnName{t.ID, Fold(c.Name)}])
		}
	}
	m.Link()
}

type tableName struct {
	name string
	// A view that takes a table's name must not take its history.
	view bool
}

func nameOf(t *Table) tableName { return tableName{Fold(t.Name), t.View != nil} }

type columnName struct {
	table int
	name  string
}

// numbers has the IDs that names stand for.
type numbers struct {
	// tables has the last table of each name, and latest the last name of each number.
	tables  map[tableName]*Table
	latest  map[int]tableName
	columns map[columnName]int
	highest int
}

func (n *numbers) reserve(m *Model) {
	for _, t := range m.Relations() {
		n.highest = max(n.highest, t.ID)
		for _, c := range t.Columns {
			n.highest = max(n.highest, c.ID)
		}
	}
}

func (n *numbers) learn(m *Model) {
	for _, t := range m.Relations() {
		n.tables[nameOf(t)], n.latest[t.ID] = t, nameOf(t)
		for _, c := range t.Columns {
			n.columns[columnName{t.ID, Fold(c.Name)}] = c.ID
		}
	}
}

// byRename counts a `was` only once, since another table may have taken the former name by now.
func (n *numbers) byRename(t *Table) int {
	if t.Was == "" || (n.byLatestName(t) != 0 && SameName(n.tables[nameOf(t)].Was, t.Was)) {
		return 0
	}
	return n.byAnyName(&Table{Name: t.Was})
}

func (n *numbers) byLatestName(t *Table) int {
	if id := n.byAnyName(t); n.latest[id] == nameOf(t) {
		return id
	}
	return 0
}

// byAnyName lets the model from before a rename be applied again.
func (n *numbers) byAnyName(t *Table) int { return cmp.Or(n.tables[nameOf(t)], &Table{}).ID }

func (n *numbers) orNext(id int) int {
	if id == 0 {
		n.highest++
		return n.highest
	}
	return id
}

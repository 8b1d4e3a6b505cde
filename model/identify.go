package model

import "maps"

// Identify numbers the model's tables and columns, given the models that have been in force, oldest first, and those that were refused.
// A name that an earlier model had keeps its number, and no number is used twice, so stored files and old
// documents outlive changes to the model. Call it before the model is shared.
func (m *Model) Identify(applied, refused []*Model) {
	n := numbers{tables: map[tableName]int{}, columns: map[columnName]int{}}
	active := &Model{}
	for _, old := range refused {
		n.reserve(old)
	}
	for _, active = range applied {
		n.reserve(active)
		n.learn(active)
	}
	// Renames come first, since another table may take the former name.
	renamed := map[*Table]int{}
	for _, t := range m.Tables {
		if before := active.Table(t.Name); t.Was != "" && (before == nil || !SameName(before.Was, t.Was)) {
			renamed[t] = n.tables[tableName{Fold(t.Was), false}]
		}
	}
	for t, id := range renamed {
		if id != 0 {
			n.name(t, id)
		}
	}
	for _, t := range m.Relations() {
		t.ID = n.orNext(n.tables[nameOf(t)])
		for _, c := range t.Columns {
			c.ID = n.orNext(n.columns[columnName{t.ID, Fold(c.Name)}])
		}
	}
	m.link()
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
	tables  map[tableName]int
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
		n.name(t, t.ID)
		for _, c := range t.Columns {
			n.columns[columnName{t.ID, Fold(c.Name)}] = c.ID
		}
	}
}

// name gives a number to the table's name, and takes it from any other.
func (n *numbers) name(t *Table, id int) {
	if n.tables[nameOf(t)] != id {
		maps.DeleteFunc(n.tables, func(_ tableName, other int) bool { return other == id })
		n.tables[nameOf(t)] = id
	}
}

func (n *numbers) orNext(id int) int {
	if id == 0 {
		n.highest++
		return n.highest
	}
	return id
}

package model

import (
	"cmp"
	"slices"
)

// Identify gives the model's tables, views and columns their IDs, and then links the model. Call it before the model is shared.
// It takes the models that have been in force, oldest first, and those that were refused.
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
func (m *Model) Identify(applied, refused []*Model) {
	a := idAllocator{tables: map[tableName]*Table{}, latest: map[int]tableName{}, columns: map[columnName]int{}}
	for _, old := range refused {
		a.reserve(old)
	}
	for _, old := range applied {
		a.reserve(old)
		a.learn(old)
	}
	// Two tables may have a claim to one ID, so all the stronger claims are settled first.
	ids, taken := map[*Table]int{}, map[int]bool{}
	for _, claim := range []func(*Table) int{a.byRename, a.byLatestName, a.byAnyName} {
		for _, t := range m.Relations() {
			if id := claim(t); id != 0 && ids[t] == 0 && !taken[id] {
				ids[t], taken[id] = id, true
			}
		}
	}
	for _, t := range m.Relations() {
		t.ID = a.orNext(ids[t])
		t.HadGroups = slices.ContainsFunc(applied, func(old *Model) bool { return cmp.Or(old.TableByID(t.ID), &Table{}).HadGroups })
		for _, c := range t.Columns {
			c.ID = a.orNext(a.columns[columnName{t.ID, Fold(c.Name)}])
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

// idAllocator knows the IDs that names had in earlier models, and gives out new ones.
type idAllocator struct {
	// tables has the last table of each name, and latest the last name of each ID.
	tables  map[tableName]*Table
	latest  map[int]tableName
	columns map[columnName]int
	highest int
}

func (a *idAllocator) reserve(m *Model) {
	for _, t := range m.Relations() {
		a.highest = max(a.highest, t.ID)
		for _, c := range t.Columns {
			a.highest = max(a.highest, c.ID)
		}
	}
}

func (a *idAllocator) learn(m *Model) {
	for _, t := range m.Relations() {
		a.tables[nameOf(t)], a.latest[t.ID] = t, nameOf(t)
		for _, c := range t.Columns {
			a.columns[columnName{t.ID, Fold(c.Name)}] = c.ID
		}
	}
}

// byRename ignores a `was` that has already taken effect, since another table may have taken the former name by now.
func (a *idAllocator) byRename(t *Table) int {
	if t.Was == "" || (a.byLatestName(t) != 0 && SameName(a.tables[nameOf(t)].Was, t.Was)) {
		return 0
	}
	return a.byAnyName(&Table{Name: t.Was})
}

func (a *idAllocator) byLatestName(t *Table) int {
	if id := a.byAnyName(t); a.latest[id] == nameOf(t) {
		return id
	}
	return 0
}

// byAnyName lets the model from before a rename be applied again.
func (a *idAllocator) byAnyName(t *Table) int { return cmp.Or(a.tables[nameOf(t)], &Table{}).ID }

func (a *idAllocator) orNext(id int) int {
	if id == 0 {
		a.highest++
		return a.highest
	}
	return id
}

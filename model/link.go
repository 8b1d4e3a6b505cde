package model

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// KeyIndex is the ID of the index that every table has: by its key.
const KeyIndex = "key"

// Index is a way to find a table's rows by some of their columns. Its rows are sorted by those columns, and then by the table's key.
type Index struct {
	ID    string
	Slots []int
}

// link fills the derived fields of a model that has passed its check.
// Views follow tables, and documents follow both, since each reads the former.
func (m *Model) link() {
	for _, t := range m.Tables {
		t.link()
		if t.From != nil {
			t.From.Source = m.Source(t.From.SourceName)
		}
		m.linkMappings(t)
	}
	for _, t := range m.Views {
		t.link()
		m.linkView(t)
	}
	for _, d := range m.Documents {
		d.Places, d.KeyColumns = nil, nil
		m.linkPlace(d, d.Root, nil)
		root := d.Root.Table
		d.Root.Own = root.indexBy(root.slots(d.Key))
		for _, name := range d.Key {
			d.KeyColumns = append(d.KeyColumns, root.Column(name))
		}
		var reads []string
		for _, p := range d.Places {
			p.findUsed()
			reads = append(reads, p.Table.Name)
		}
		d.Views = m.MaterialisedBehind(reads)
	}
	for _, t := range m.Views {
		for _, lookup := range t.View.Plan.Lookups() {
			m.linkLookup(lookup)
		}
	}
	for _, s := range m.Subjects {
		m.linkSubject(s)
	}
	m.linkConnectors()
}

func (t *Table) link() {
	t.Stored = slices.DeleteFunc(slices.Clone(t.Columns), func(c *Column) bool { return c.Drop })
	slices.SortFunc(t.Stored, func(a, b *Column) int { return cmp.Compare(a.ID, b.ID) })
	for slot, c := range t.Stored {
		c.Slot = slot
	}
	t.KeySlots, t.ReplaceSlots = t.slots(t.Key), t.slots(t.ReplaceBy)
	t.Indexes, t.Groups, t.OwnerSlots = nil, nil, nil // documents, views and mappings add these
	t.VersionSlot, t.DeletedSlot = NoSlot, NoSlot
	if t.Version != "" {
		t.VersionSlot = t.Column(t.Version).Slot
	}
	if t.Deleted != "" {
		t.DeletedSlot = t.Column(t.Deleted).Slot
	}
}

func (t *Table) slots(names []string) []int {
	slots := make([]int, len(names))
	for i, name := range names {
		slots[i] = t.Column(name).Slot
	}
	return slots
}

func (m *Model) linkPlace(d *Document, p, parent *Place) {
	p.Number, p.Path, p.Parent = len(d.Places), d.Name, parent
	d.Places = append(d.Places, p)
	p.Table = m.Relation(p.TableName)
	p.Shown = nil
	for _, c := range p.Table.Columns {
		if p.ShowsColumn(c) {
			p.Shown = append(p.Shown, c)
		}
	}
	for i := range p.Order {
		p.Order[i].Slot = p.Table.Column(p.Order[i].Column).Slot
	}
	if parent != nil {
		p.Path = parent.Path + "." + p.Name
		p.linkJoin()
	}
	for _, child := range p.Nest {
		m.linkPlace(d, child, p)
	}
}

func (p *Place) findUsed() {
	used := slices.Concat(p.Table.KeySlots, p.Own.Slots)
	for _, c := range slices.Concat(p.Shown, p.ChosenBy()) {
		used = append(used, c.Slot)
	}
	for _, sort := range p.Order {
		used = append(used, sort.Slot)
	}
	for _, child := range p.Nest {
		used = append(used, child.Above.Slots...)
	}
	slices.Sort(used)
	p.Used = slices.Compact(used)
}

// linkJoin chooses the indexes for both sides of the join.
// It sorts the join's pairs like a table's key where it can, because that table's key index then serves, and it needs no second copy of its rows.
func (p *Place) linkJoin() {
	type pair struct{ own, above int }
	child, parent := p.Table, p.Parent.Table
	var pairs []pair
	for _, j := range p.Join {
		pairs = append(pairs, pair{child.Column(j.Child).Slot, parent.Column(j.Parent).Slot})
	}
	slices.SortFunc(pairs, func(a, b pair) int {
		return cmp.Or(
			cmp.Compare(child.keyRank(a.own), child.keyRank(b.own)),
			cmp.Compare(parent.keyRank(a.above), parent.keyRank(b.above)),
			cmp.Compare(a.own, b.own), cmp.Compare(a.above, b.above))
	})
	var own, above []int
	for _, pair := range pairs {
		own, above = append(own, pair.own), append(above, pair.above)
	}
	p.Own, p.Above = child.indexBy(own), parent.indexBy(above)
}

// keyRank is a slot's position in the table's key. Other slots come after all those.
func (t *Table) keyRank(slot int) int {
	if i := slices.Index(t.KeySlots, slot); i >= 0 {
		return i
	}
	return len(t.KeySlots)
}

// indexBy returns an index that starts with the slots, adding it to the table if it is new.
func (t *Table) indexBy(slots []int) Index {
	if len(slots) <= len(t.KeySlots) && slices.Equal(slots, t.KeySlots[:len(slots)]) {
		return Index{KeyIndex, slots}
	}
	ids := make([]string, len(slots))
	for i, slot := range slots {
		ids[i] = strconv.Itoa(t.Stored[slot].ID)
	}
	index := Index{"by-" + strings.Join(ids, "-"), slots}
	if !t.HasIndex(index.ID) {
		t.Indexes = append(t.Indexes, index)
	}
	return index
}

// HasIndex reports whether the table has the index with this ID.
func (t *Table) HasIndex(id string) bool {
	return id == KeyIndex || slices.ContainsFunc(t.Indexes, func(index Index) bool { return index.ID == id })
}

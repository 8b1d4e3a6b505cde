package model

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Mapping is how one table is filled from a source, or from the files of a sender, or of none, in one layout.
type Mapping struct {
	Table  *Table
	Files  string
	Format Format
	Records
	// Number counts the sender's layouts for the table from 0.
	Number int

	from map[string]Field
	set  map[string]string
	// besideSource says that it is a sender's, for a table whose columns' own fields describe a source.
	besideSource bool
}

// Mappings gives each way in which the sender's files fill the table. If it may not deliver to it, it reports false and gives the table's own.
// The sender "" stands for the table's source if it has one, and otherwise for a delivery without a sender.
func (m *Model) Mappings(sender string, t *Table) (all []Mapping, allowed bool) {
	own := Mapping{Table: t, Files: t.Files, Format: t.Format, Records: *cmp.Or(t.Records, &Records{})}
	s := m.Sender(sender)
	if s == nil || s.Table(t) == nil {
		if t.From != nil && t.From.Source != nil {
			own.set = t.From.Source.Set
		}
		return []Mapping{own}, sender == ""
	}
	if t.From != nil {
		own.Format = Format{}
	}
	for _, entry := range s.Tables {
		if SameName(entry.Table, t.Name) {
			all = append(all, Mapping{
				Table: t, Files: cmp.Or(entry.Files, own.Files), Format: *cmp.Or(entry.Format, &own.Format), Records: *cmp.Or(entry.Records, &own.Records),
				Number: entry.Number, from: entry.From, set: s.Set, besideSource: t.From != nil,
			})
			// The other settings describe a layout, but this one says what the table's files mean.
			if added := &all[len(all)-1]; added.ReplaceBy == nil {
				added.ReplaceBy = own.ReplaceBy
			}
		}
	}
	return all, true
}

// Mapping is the first of Mappings.
func (m *Model) Mapping(sender string, t *Table) (Mapping, bool) {
	all, allowed := m.Mappings(sender, t)
	return all[0], allowed
}

// MappingsFor lists those of Mappings that a file of this name may be in: the ones whose pattern it matches, or else those without a pattern, or else all.
func (m *Model) MappingsFor(sender string, t *Table, fileName string) []Mapping {
	all, _ := m.Mappings(sender, t)
	for _, unfit := range []func(Mapping) bool{
		func(mapping Mapping) bool { return mapping.MatchPath(fileName) == nil }, func(mapping Mapping) bool { return mapping.Files != "" },
	} {
		if fit := slices.DeleteFunc(slices.Clone(all), unfit); len(fit) > 0 {
			return fit
		}
	}
	return all
}

// AllMappings lists the table's own, and then those of each sender.
func (m *Model) AllMappings(t *Table) []Mapping {
	all, _ := m.Mappings("", t)
	for _, s := range m.Senders {
		if own, allowed := m.Mappings(s.Name, t); allowed {
			all = append(all, own...)
		}
	}
	return all
}

// IsOfSource reports whether it describes what a source brings, and not files.
func (m Mapping) IsOfSource() bool { return m.Table.From != nil && !m.besideSource }

// SharesFileWith reports whether both give the very same pattern.
func (m Mapping) SharesFileWith(other Mapping) bool {
	return m.Files != "" && SameName(m.Files, other.Files)
}

// Sharers lists the tables that the sender's files of this mapping go to, in the model's order. Its own is among them.
func (m *Model) Sharers(sender string, mapping Mapping) (tables []*Table) {
	if mapping.Files == "" {
		return []*Table{mapping.Table}
	}
	for _, t := range m.Tables {
		others, allowed := m.Mappings(sender, t)
		if t == mapping.Table || (allowed && slices.ContainsFunc(others, mapping.SharesFileWith)) {
			tables = append(tables, t)
		}
	}
	return tables
}

// FileSharers lists the tables that share any sender's files with this one. It is among them.
func (m *Model) FileSharers(t *Table) []*Table {
	tables := []*Table{t}
	for _, s := range append([]*Sender{{}}, m.Senders...) {
		if mappings, allowed := m.Mappings(s.Name, t); allowed {
			for _, mapping := range mappings {
				tables = append(tables, m.Sharers(s.Name, mapping)...)
			}
		}
	}
	return tables
}

// OtherSenders lists the mappings of the senders that this one could pose as in the table: each sets a column that this one fills from its files.
func (m *Model) OtherSenders(sender string, t *Table) (others []Mapping) {
	own, _ := m.Mapping(sender, t)
	for _, s := range m.Senders {
		other, _ := m.Mapping(s.Name, t)
		if sender != "" && slices.ContainsFunc(t.Stored, func(c *Column) bool { return other.Sets(c) && !own.Sets(c) }) {
			others = append(others, other)
		}
	}
	return others
}

// Sets reports whether the sender or source gives the column a value in all its rows.
func (m Mapping) Sets(c *Column) bool {
	_, set := m.Set(c)
	return set
}

// Set gives the value that the sender or source sets a column to, if it does.
func (m Mapping) Set(c *Column) (value string, set bool) {
	value, set = m.set[Fold(c.Name)]
	return value, set
}

// Reads reports whether the column is filled from a field.
func (m Mapping) Reads(c *Column) bool { return !m.Sets(c) && !m.Field(c).IsConstant() }

// IsSent reports whether a column's values come from the table's source, and not from the model.
func (t *Table) IsSent(c *Column) bool {
	return !c.From.IsConstant() && (t.From == nil || t.From.Source == nil || t.From.Source.Set[Fold(c.Name)] == "")
}

// HasOwnField reports whether the sender says what fills the column, and not the table.
func (m Mapping) HasOwnField(c *Column) bool {
	_, own := m.from[Fold(c.Name)]
	return own
}

// Field is what fills a column.
func (m Mapping) Field(c *Column) Field {
	switch {
	case m.HasOwnField(c):
		return m.from[Fold(c.Name)].orNamed(c)
	case m.besideSource && c.Carries != "" && !ContainsName(m.Table.Key, c.Name):
		return Field{Rule: &Rule{Value: new("")}}
	case m.besideSource:
		return Field{Name: c.Name}
	}
	return c.Field()
}

// Place names a column's field so that two mappings of one file can be compared: by its whole path, or by where it lies in a fixed-width record.
func (m Mapping) Place(c *Column) string {
	field := m.Field(c)
	for _, fixed := range m.Format.Fields {
		if SameName(fixed.Name, field.Name) {
			return strconv.Itoa(fixed.From)
		}
	}
	return m.pathOf(field)
}

func (m Mapping) pathOf(field Field) string {
	up, below := SplitPath(field.Source())
	above := strings.FieldsFunc(m.Each, func(r rune) bool { return r == '.' })
	return Fold(strings.Join(slices.Concat(above[:max(0, len(above)-up)], below), "."))
}

// Overlaps reports whether a column's field has any of the same data as another's in the same file: some of the same bytes of a fixed-width
// record, or a path that is the other or lies within it. It cannot tell that of a position and a name.
func (m Mapping) Overlaps(c *Column, other Mapping, otherColumn *Column) bool {
	for _, a := range m.extents(c) {
		for _, b := range other.extents(otherColumn) {
			if (a.to > 0 && a.from <= b.to && b.from <= a.to) ||
				(a.path != "" && b.path != "" && (strings.HasPrefix(a.path, b.path) || strings.HasPrefix(b.path, a.path))) {
				return true
			}
		}
	}
	return false
}

// extent is a range of a fixed-width record, or else a path with a dot after each step.
type extent struct {
	from, to int
	path     string
}

// extents has one for each row that a record repeats.
func (m Mapping) extents(c *Column) (all []extent) {
	for n := range max(1, m.Repeat) {
		field := m.Field(c).Numbered(n + 1)
		if at := slices.IndexFunc(m.Format.Fields, func(fixed FixedField) bool { return SameName(fixed.Name, field.Name) }); at >= 0 {
			all = append(all, extent{from: m.Format.Fields[at].From, to: m.Format.Fields[at].To})
		} else {
			all = append(all, extent{path: m.pathOf(field) + "."})
		}
	}
	return slices.Compact(all)
}

// SplitPath takes a path such as ../term.start apart. A single dot is the element itself.
func SplitPath(path string) (up int, below []string) {
	for strings.HasPrefix(path, "../") {
		up, path = up+1, path[len("../"):]
	}
	return up, strings.FieldsFunc(path, func(r rune) bool { return r == '.' })
}

// Excludes reports whether no record can meet the `when` of both.
func (r Records) Excludes(other Mapping) bool {
	for field, values := range r.When {
		if others := other.When[field]; others != nil && !slices.ContainsFunc(values, func(v string) bool { return ContainsName(others, v) }) {
			return true
		}
	}
	return false
}

// IsJoined reports whether rows are matched by the column: it is in the table's key, or a document or view joins on it.
func (t *Table) IsJoined(c *Column) bool {
	has := func(index Index) bool { return slices.Contains(index.Slots, c.Slot) }
	return !c.Drop && (slices.Contains(t.KeySlots, c.Slot) || slices.ContainsFunc(t.Indexes, has))
}

// ChosenBy lists the fields that decide which rows a record gives.
func (r Records) ChosenBy() []string {
	names := slices.Concat(slices.Sorted(maps.Keys(r.When)), slices.Sorted(maps.Keys(r.Skip)))
	if r.RepeatCount != "" {
		names = append(names, r.RepeatCount)
	}
	return names
}

// Group lists the columns by which a file replaces rows: those that it sets, and then those whose values it has. It is nil without ReplaceBy.
// Those that only others set are among the latter, so that no file can remove another sender's rows unless it names that sender.
func (m Mapping) Group() (set, named []*Column) {
	if m.ReplaceBy == nil {
		return nil, nil
	}
	for _, slot := range m.Table.SetSlots {
		if c := m.Table.Stored[slot]; m.Sets(c) {
			set = append(set, c)
		} else {
			named = append(named, c)
		}
	}
	for _, name := range m.ReplaceBy {
		if c := m.Table.Column(name); !slices.Contains(m.Table.SetSlots, c.Slot) {
			named = append(named, c)
		}
	}
	return set, named
}

// linkMappings derives what a table's senders and source imply for it.
func (m *Model) linkMappings(t *Table) {
	mappings := m.AllMappings(t)
	t.SetSlots, t.OwnerSlots = nil, nil
	for _, c := range t.Stored {
		if slices.ContainsFunc(mappings, func(mapping Mapping) bool { return mapping.Sets(c) }) {
			t.SetSlots = append(t.SetSlots, c.Slot)
			if !slices.Contains(t.KeySlots, c.Slot) {
				t.OwnerSlots = append(t.OwnerSlots, c.Slot)
			}
		}
	}
	slices.SortStableFunc(t.SetSlots, func(a, b int) int { return t.keyRank(a) - t.keyRank(b) })
	for _, mapping := range mappings {
		set, named := mapping.Group()
		var slots []int
		for _, c := range slices.Concat(set, named) {
			slots = append(slots, c.Slot)
		}
		if slots != nil && !slices.ContainsFunc(t.Groups, func(index Index) bool { return slices.Equal(index.Slots, slots) }) {
			t.Groups = append(t.Groups, t.indexBy(slots))
		}
	}
}

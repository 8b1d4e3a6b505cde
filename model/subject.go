package model

import (
	"cmp"
	"slices"
	"strconv"
)

// Subject is a kind of person: a row of one table, and the rows that belong to it. Its tree is written like a document's.
type Subject struct {
	Name string `json:"name"`
	Root *Place `json:"root"`
	// Due, if set, gives the keys of the people whose time has come.
	Due *Check `json:"due,omitempty"`

	// Holdings has one entry for each place of the tree, parents before children.
	Holdings []*Holding `json:"-"`
}

// Holding says how the rows at one place of a subject's tree belong to a person.
//
// For example, with addresses nested in party by party_id, both holdings have the column party_id in Own and the same Domain,
// since one value stands for the person in both tables. Phones nested in an address by address_id have a Domain of their own.
type Holding struct {
	Table  *Table
	Parent *Holding
	// Own are the columns that say whose a row is: the key at the root, and the join's below it. Above are the parent's side of that join.
	Own, Above []*Column
	// Domain names what the values of Own stand for. It goes into the stored hashes of erased people, so it must not change.
	Domain string
	// Ties are the other values by which rows are known to be the same person's as a row at this place.
	Ties []Tie
}

// Tie is a row's key, where a later version may lack its owner, or the columns by which other rows are nested in it.
type Tie struct {
	Domain  string
	Columns []*Column
}

// Subject finds one by name, or returns nil.
func (m *Model) Subject(name string) *Subject {
	return first(m.Subjects, func(s *Subject) bool { return SameName(s.Name, name) })
}

// SubjectNames lists their names.
func (m *Model) SubjectNames() (names []string) {
	for _, s := range m.Subjects {
		names = append(names, s.Name)
	}
	return names
}

// HoldingsIn lists the places that a table has in the trees of all subjects.
func (m *Model) HoldingsIn(table int) (found []*Holding) {
	for _, s := range m.Subjects {
		for _, h := range s.Holdings {
			if h.Table.ID == table {
				found = append(found, h)
			}
		}
	}
	return found
}

// SubjectTables lists the tables that are in the tree of some subject.
func (m *Model) SubjectTables() []*Table {
	return slices.DeleteFunc(slices.Clone(m.Tables), func(t *Table) bool { return m.HoldingsIn(t.ID) == nil })
}

// ComesFromSubjects reports whether a table is in the tree of some subject, or a view reads such a table, directly or not.
func (m *Model) ComesFromSubjects(t *Table) bool {
	return slices.ContainsFunc(m.Ancestors([]string{t.Name}), func(read *Table) bool { return m.HoldingsIn(read.ID) != nil })
}

// SubjectViews lists the materialised views that may hold the PII of subjects, each after those that it reads.
func (m *Model) SubjectViews() []*Table {
	return slices.DeleteFunc(slices.Clone(m.Views), func(t *Table) bool { return !m.MayHoldSubjects(t) })
}

// MayHoldSubjects reports whether the stored rows of a table or view may have the PII of subjects.
func (m *Model) MayHoldSubjects(t *Table) bool {
	return t.IsStored() && (t.View == nil || t.HasPII()) && m.ComesFromSubjects(t)
}

// SendsSubjects reports whether a connector takes the PII of subjects to a replica.
func (m *Model) SendsSubjects(c *Connector) bool { return len(m.SubjectsSentBy(c)) > 0 }

// SubjectsSentBy lists the subjects' tables whose PII a connector takes to a replica, directly or through views and documents.
func (m *Model) SubjectsSentBy(c *Connector) []*Table {
	var sent []string
	switch {
	case c.Replica == nil || !c.Replica.SendsPII():
		return nil
	case c.Document == nil:
		sent = []string{c.Table.Name}
	default:
		for _, p := range c.Document.Places {
			sent = append(sent, p.Table.Name)
		}
	}
	return slices.DeleteFunc(m.Ancestors(sent), func(t *Table) bool { return m.HoldingsIn(t.ID) == nil })
}

// Purge is how a replica loses what it had of erased people.
type Purge int

// The ways.
const (
	// ByItsOwner is for a receiver that can only be told.
	ByItsOwner Purge = iota
	// ByCopy is a new copy, after which the earlier ones are removed. Only that is sure to leave a search index or BigQuery no old rows.
	ByCopy
	// ByRewrite edits the files that have them, and so keeps everyone else's past.
	ByRewrite
)

// Purge goes by the replica's kind.
func (r *Replica) Purge() Purge {
	return map[ReplicaKind]Purge{ToBigQuery: ByCopy, ToSearch: ByCopy, ToS3: ByRewrite, ToIceberg: ByRewrite}[r.Kind]
}

// RewritesReplicasOf reports whether some replica of the document is purged by the keys of the documents that have had the people.
func (m *Model) RewritesReplicasOf(document string) bool {
	return slices.ContainsFunc(m.Connectors, func(c *Connector) bool {
		return c.Document != nil && c.Document.Name == document && m.SendsSubjects(c) && c.Replica.Purge() == ByRewrite
	})
}

// SendsPII counts undeclared values and raw records as PII.
func (r *Replica) SendsPII() bool { return r.PII || r.Undeclared || r.Raw }

// IsKeptBy reports whether a later model still knows the subject's erased people, and their rows, by the same hashes.
func (s *Subject) IsKeptBy(later *Model) bool {
	return !slices.ContainsFunc(s.Holdings, func(h *Holding) bool {
		return !slices.ContainsFunc(later.HoldingsIn(h.Table.ID), func(kept *Holding) bool {
			return kept.Domain == h.Domain && slices.EqualFunc(kept.Own, h.Own, func(is, was *Column) bool { return h.Table.Predecessor(is) == was })
		})
	})
}

// KeyColumns are those that name one person.
func (s *Subject) KeyColumns() []*Column { return s.Holdings[0].Own }

func (m *Model) linkSubject(s *Subject) {
	s.Holdings = nil
	var link func(p *Place, parent *Holding, path string)
	link = func(p *Place, parent *Holding, path string) {
		h := &Holding{Table: m.Table(p.TableName), Parent: parent, Domain: path}
		if parent == nil {
			h.Own = h.Table.KeyColumns()
		} else {
			h.linkJoin(p.Join)
		}
		if h.MayLackOwner() {
			h.Ties = []Tie{{h.RowDomain(), h.Table.KeyColumns()}}
		}
		if parent != nil && h.Domain != parent.Domain {
			parent.Ties = append(parent.Ties, Tie{h.Domain, h.Above})
		}
		s.Holdings = append(s.Holdings, h)
		for _, child := range p.Nest {
			link(child, h, path+"."+Fold(child.Name))
		}
	}
	link(s.Root, nil, Fold(s.Name))
}

// linkJoin sorts the join's pairs like the parent's own columns, so that the two share a domain if they can.
func (h *Holding) linkJoin(joins []Join) {
	parent := h.Parent
	for _, j := range slices.SortedFunc(slices.Values(joins), func(a, b Join) int {
		x, y := parent.Table.Column(a.Parent), parent.Table.Column(b.Parent)
		return cmp.Or(cmp.Compare(slices.Index(parent.Own, x), slices.Index(parent.Own, y)), cmp.Compare(x.ID, y.ID))
	}) {
		h.Own, h.Above = append(h.Own, h.Table.Column(j.Child)), append(h.Above, parent.Table.Column(j.Parent))
	}
	if slices.Equal(h.Above, parent.Own) {
		h.Domain = parent.Domain
	}
}

// MayLackOwner reports whether a version of a row can leave Own out, as a delete or a partial update does. It is then known by its key.
func (h *Holding) MayLackOwner() bool {
	return h.Table.Mode != Append && slices.ContainsFunc(h.Own, func(c *Column) bool { return !slices.Contains(h.Table.KeySlots, c.Slot) })
}

// RowDomain is that of the keys of its rows.
func (h *Holding) RowDomain() string { return h.Domain + "#" + strconv.Itoa(h.Table.ID) }

// DecidedBy lists the tables whose rows may give one at this place another owner.
func (h *Holding) DecidedBy() (tables []*Table) {
	if h.MayLackOwner() {
		tables = append(tables, h.Table)
	}
	for ; h.Parent != nil; h = h.Parent {
		if h.Domain != h.Parent.Domain {
			tables = append(tables, h.Parent.Table)
		}
	}
	return tables
}

// IsErased reports whether erasing a person takes this column's value from their rows. A source's whole record has undeclared values too.
func (c *Column) IsErased() bool { return c.PII || c.Carries == CarriesState }

// HasPIIKey reports whether an erased person's rows must go altogether, since they cannot stay without their key.
func (t *Table) HasPIIKey() bool { return slices.ContainsFunc(t.KeyColumns(), (*Column).IsErased) }

// SlotsOf gives the columns' slots.
func SlotsOf(columns []*Column) (slots []int) {
	for _, c := range columns {
		slots = append(slots, c.Slot)
	}
	return slots
}

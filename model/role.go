package model

import (
	"slices"
	"strings"
)

// Permission is one thing that a role may do.
type Permission uint8

// The permissions.
const (
	Read Permission = 1 << iota
	SeePII
	Deliver
	Administer
)

// Role is the name of an Access.
type Role string

// The built-in roles.
const (
	Admin  Role = "admin"
	Loader Role = "loader"
	Reader Role = "reader"
	// Joiner is the role of a join token, which is of no use in the API.
	Joiner Role = "join"
)

// Everything, in a role's list, stands for all documents, tables and views, but not the system's tables.
const Everything = "*"

// SystemPrefix starts the names of Dossier's own tables.
const SystemPrefix = "system."

// SystemTables are those, without the prefix.
var SystemTables = []string{"audit", "checks", "dead_letters", "deliveries", "jobs", "views"}

// Access is all that a role may do and see. Every way out of Dossier asks it, and nothing else.
type Access struct {
	Name        Role   `json:"name"`
	Description string `json:"description,omitempty"`
	// Read names documents, tables with their histories, and views.
	Read []string `json:"read,omitempty"`
	PII  bool     `json:"pii,omitempty"`
	Rows []Filter `json:"rows,omitempty"`
	// Shared names the tables and views whose rows no filter holds back.
	Shared []string `json:"shared,omitempty"`
	// Groups are those of the identity provider whose members have the role.
	Groups []string `json:"groups,omitempty"`

	permissions Permission
	DeclaredAt  Position `json:"-"`
}

// Filter lets through the rows that have one of the values in a column.
type Filter struct {
	Column string   `json:"column"`
	Values []string `json:"values"`
}

var builtIn = map[Role]*Access{
	Admin:  {Name: Admin, Read: []string{Everything}, PII: true, permissions: Deliver | Administer},
	Loader: {Name: Loader, permissions: Deliver},
	Reader: {Name: Reader, Read: []string{Everything}},
}

var nobody = &Access{}

// Access gives what a role may do. An unknown one may do nothing.
func (m *Model) Access(role Role) *Access {
	if a := builtIn[role]; a != nil {
		return a
	}
	for _, a := range m.Roles {
		if a.Name == role {
			return a
		}
	}
	return nobody
}

// RoleNames lists the roles that a token may have.
func (m *Model) RoleNames() []string {
	names := []string{string(Admin), string(Loader), string(Reader)}
	for _, a := range m.Roles {
		if builtIn[a.Name] == nil {
			names = append(names, string(a.Name))
		}
	}
	return names
}

// RoleOf is the first role that has one of the groups, or "".
func (m *Model) RoleOf(groups []string) Role {
	for _, a := range m.Roles {
		if slices.ContainsFunc(a.Groups, func(group string) bool { return slices.Contains(groups, group) }) {
			return a.Name
		}
	}
	return ""
}

// May reports whether the role has all the permissions.
func (a *Access) May(p Permission) bool {
	has := a.permissions
	if len(a.Read) > 0 {
		has |= Read
	}
	if a.PII {
		has |= SeePII
	}
	return has&p == p
}

func lists(names []string, name string) bool {
	return slices.ContainsFunc(names, func(listed string) bool { return SameName(listed, name) })
}

// Reads reports whether the role may read the document, table or view with that name.
func (a *Access) Reads(name string) bool {
	return slices.Contains(a.Read, Everything) || lists(a.Read, name)
}

// ReadsSystem is Reads for one of SystemTables.
func (a *Access) ReadsSystem(name string) bool {
	return a.May(Administer) || lists(a.Read, SystemPrefix+name)
}

// FiltersOn lists the filters that hold for a table or view.
func (a *Access) FiltersOn(t *Table) []Filter {
	if lists(a.Shared, t.Name) {
		return nil
	}
	return a.Rows
}

// Under gives the role with its shared tables named as an earlier model had them.
func (a *Access) Under(earlier, active *Model) *Access {
	then := *a
	then.Shared = nil
	for _, t := range earlier.Relations() {
		if now := active.TableByID(t.ID); now != nil && lists(a.Shared, now.Name) {
			then.Shared = append(then.Shared, t.Name)
		}
	}
	return &then
}

// RulesDigest stands for the rules by which the role sees a document. When it changes, what the role sees changes without any new version.
func (a *Access) RulesDigest(d *Document) string { return digest(a.hiddenIn(d), a.Rows, a.Shared) }

func (a *Access) hiddenIn(d *Document) (paths []string) {
	for _, p := range d.Places {
		for _, c := range p.Table.Stored {
			if c.PII && !a.PII {
				paths = append(paths, p.Path+"."+c.Name)
			}
		}
	}
	return paths
}

// In is the column that the filter tests in a table or view, or nil if it has none.
func (f Filter) In(t *Table) *Column {
	if c := t.Column(f.Column); c != nil && !c.Drop {
		return c
	}
	return nil
}

// FilteredPlaces lists the places through which a table without the filter's column gets its rows: those below a place that has it.
func (m *Model) FilteredPlaces(f Filter, t *Table) (ways []*Place) {
	for _, d := range m.Documents {
		for _, p := range d.Places {
			if p.Table == t && p.below(f) {
				ways = append(ways, p)
			}
		}
	}
	return ways
}

func (p *Place) below(f Filter) bool {
	return p.Parent != nil && (f.In(p.Parent.Table) != nil || p.Parent.below(f))
}

// MixesOwners reports whether a view's row may be made from several owners' rows. Its SQL cannot prove otherwise: a window or a join mixes them even where it has the column.
func (m *Model) MixesOwners(a *Access, f Filter, t *Table) bool {
	return t.View != nil && !lists(t.View.Per, f.Column) && slices.ContainsFunc(m.Ancestors(t.View.Reads), func(read *Table) bool { return read.View == nil && a.FiltersOn(read) != nil })
}

// FiltersAsTable reports whether the role's filters pick a relation's stored rows. Otherwise it is a view, and is worked out from the rows that they pick.
func (m *Model) FiltersAsTable(a *Access, t *Table) bool {
	return t.IsStored() && (t.View == nil || !slices.ContainsFunc(a.FiltersOn(t), func(f Filter) bool { return f.In(t) != nil || m.FilteredPlaces(f, t) == nil || m.MixesOwners(a, f, t) }))
}

// Visibility says which columns a caller without PII may see.
type Visibility struct {
	Active *Model
	// Proposed, if there is one, already hides what it marks as PII.
	Proposed *Model
}

func (s Visibility) showsAll(marks []Mark) bool {
	return !slices.ContainsFunc(marks, func(k Mark) bool { return !s.ShowsID(k.Table, k.Column) })
}

// ShowsID goes by today's mark alone.
func (s Visibility) ShowsID(tableID, columnID int) bool {
	return s.Active.Shows(tableID, columnID) && (s.Proposed == nil || !s.Proposed.Hides(tableID, columnID))
}

// Shows takes a column of any version of the model. A view's is also hidden if what it was made from then is PII today.
func (s Visibility) Shows(t *Table, c *Column) bool {
	return s.ShowsID(t.ID, c.ID) && s.showsAll(c.Marks)
}

// ShowsFaults reports whether a table's bad values may be quoted. In a bad row, any column may hold another's value.
func (s Visibility) ShowsFaults(tableID int) bool {
	t := s.Active.TableByID(tableID)
	return t != nil && !slices.ContainsFunc(t.Columns, func(c *Column) bool { return !s.ShowsID(t.ID, c.ID) })
}

// ShowsRows reports whether it may be known which rows a table or view has.
func (s Visibility) ShowsRows(t *Table) bool { return t.View == nil || s.showsAll(t.View.Marks) }

// Shows reports whether the model stores the column and lets anyone see it.
// A column that is no longer declared counts as PII.
func (m *Model) Shows(tableID, columnID int) bool {
	c := m.columnByID(tableID, columnID)
	return c != nil && !c.PII && !c.Drop
}

// Hides reports whether the model marks the column as PII, or drops it.
func (m *Model) Hides(tableID, columnID int) bool {
	c := m.columnByID(tableID, columnID)
	return c != nil && (c.PII || c.Drop)
}

func (m *Model) columnByID(tableID, columnID int) *Column {
	if t := m.TableByID(tableID); t != nil {
		for _, c := range t.Columns {
			if c.ID == columnID {
				return c
			}
		}
	}
	return nil
}

func (a *Access) settings() []setting {
	return []setting{
		{name: "read", value: strings.Join(a.Read, ", ")}, {name: "pii", value: describe(a.PII)}, {name: "rows", value: describe(a.Rows)},
		{name: "shared", value: strings.Join(a.Shared, ", ")}, {name: "groups", value: strings.Join(a.Groups, ", ")},
	}
}

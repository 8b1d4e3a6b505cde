package model

import "slices"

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

var BuiltInRoles = map[Role]*Access{
	Admin:  {Name: Admin, Read: []string{Everything}, PII: true, permissions: Deliver | Administer},
	Loader: {Name: Loader, permissions: Deliver},
	Reader: {Name: Reader, Read: []string{Everything}},
}

var nobody = &Access{}

// Access gives what a role may do. An unknown one may do nothing.
func (m *Model) Access(role Role) *Access {
	if a := BuiltInRoles[role]; a != nil {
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
		if BuiltInRoles[a.Name] == nil {
			names = append(names, string(a.Name))
		}
	}
	return names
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

func ContainsName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(listed string) bool { return SameName(listed, name) })
}

// Reads reports whether the role may read the document, table or view with that name.
func (a *Access) Reads(name string) bool {
	return slices.Contains(a.Read, Everything) || ContainsName(a.Read, name)
}

// ReadsSystem is Reads for one of SystemTables.
func (a *Access) ReadsSystem(name string) bool {
	return a.May(Administer) || ContainsName(a.Read, SystemPrefix+name)
}

// FiltersOn lists the filters that hold for a table or view.
func (a *Access) FiltersOn(t *Table) []Filter {
	if ContainsName(a.Shared, t.Name) {
		return nil
	}
	return a.Rows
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

// Shows reports whether the model stores the column and lets anyone see it.
// A column that is no longer declared counts as PII.
func (m *Model) Shows(tableID, columnID int) bool {
	c := m.ColumnByID(tableID, columnID)
	return c != nil && !c.PII && !c.Drop
}

func (m *Model) ColumnByID(tableID, columnID int) *Column {
	if t := m.TableByID(tableID); t != nil {
		for _, c := range t.Columns {
			if c.ID == columnID {
				return c
			}
		}
	}
	return nil
}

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

// Access is all that a role may do and see.
type Access struct {
	Name        Role   `json:"name"`
	Description string `json:"description,omitempty"`
	// Read names documents, tables with their histories, and views.
	Read []string `json:"read,omitempty"`
	PII  bool     `json:"pii,omitempty"`
	// Rows are its row filters. A row must pass them all.
	Rows []Filter `json:"rows,omitempty"`
	// Shared names the tables and views that the row filters do not apply to.
	Shared []string `json:"shared,omitempty"`
	// Groups are those of the identity provider whose members have the role.
	Groups []string `json:"groups,omitempty"`

	permissions Permission
	DeclaredAt  Location `json:"-"`
}

// Filter is a row filter. It passes the rows that have one of the values in a column.
type Filter struct {
	Column string   `json:"column"`
	Values []string `json:"values"`
}

var builtInRoles = map[Role]*Access{
	Admin:  {Name: Admin, Read: []string{Everything}, PII: true, permissions: Deliver | Administer},
	Loader: {Name: Loader, permissions: Deliver},
	Reader: {Name: Reader, Read: []string{Everything}},
}

// IsBuiltIn reports whether every model has the role. A model may give such a role groups, but not change what it may do.
func (r Role) IsBuiltIn() bool { return builtInRoles[r] != nil }

var nobody = &Access{}

// Access gives what a role may do. An unknown one may do nothing.
func (m *Model) Access(role Role) *Access {
	if a := builtInRoles[role]; a != nil {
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
		if !a.Name.IsBuiltIn() {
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

// Reads reports whether the role may read the document, table or view with that name.
func (a *Access) Reads(name string) bool {
	return slices.Contains(a.Read, Everything) || ContainsName(a.Read, name)
}

// ReadsSystem is Reads for one of SystemTables, or SystemMetrics.
func (a *Access) ReadsSystem(name string) bool {
	return a.May(Administer) || ContainsName(a.Read, SystemPrefix+name)
}

// FiltersOn lists the row filters that apply to a table or view.
func (a *Access) FiltersOn(t *Table) []Filter {
	if ContainsName(a.Shared, t.Name) {
		return nil
	}
	return a.Rows
}

// RulesDigest is a digest of the masks and row filters through which the role sees a document.
// When it changes, the role sees other content although no document has a new version.
func (a *Access) RulesDigest(d *Document) string { return digest(a.hiddenIn(d), a.Rows, a.Shared) }

// Digest changes when the role comes to see more or less of what the model has.
func (a *Access) Digest(m *Model, shows func(*Table, *Column) bool) string {
	var masked []string
	for _, t := range m.Relations() {
		isNested := func(d *Document) bool { return a.Reads(d.Name) && d.Uses(t.ID) }
		if a.PII || (!a.Reads(t.Name) && !slices.ContainsFunc(m.Documents, isNested)) {
			continue
		}
		for _, c := range t.Stored {
			if !shows(t, c) {
				masked = append(masked, t.Name+"."+c.Name)
			}
		}
	}
	return digest(a.permissions, a.Read, a.PII, a.Rows, a.Shared, masked)
}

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

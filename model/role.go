package model

// Permission is one thing that a role may do.
type Permission uint8

// The permissions.
const (
	ReadDocuments Permission = 1 << iota
	SeePII
	Deliver
	Administer
)

// Role is the name of a set of permissions.
type Role string

// The built-in roles.
const (
	Admin  Role = "admin"
	Loader Role = "loader"
	Reader Role = "reader"
	// Joiner is the role of a join token, which is of no use in the API.
	Joiner Role = "join"
)

var permissions = map[Role]Permission{
	Admin:  ReadDocuments | SeePII | Deliver | Administer,
	Loader: Deliver,
	Reader: ReadDocuments,
}

// Exists reports whether the role is known.
func (r Role) Exists() bool { return permissions[r] != 0 }

// May reports whether the role has the permission.
func (r Role) May(p Permission) bool { return permissions[r]&p == p }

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

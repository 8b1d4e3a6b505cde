package access

import (
	"slices"

	"dossier/model"
)

// RoleOf is the first role that has one of the groups, or "".
func RoleOf(m *model.Model, groups []string) model.Role {
	for _, a := range m.Roles {
		if slices.ContainsFunc(a.Groups, func(group string) bool { return slices.Contains(groups, group) }) {
			return a.Name
		}
	}
	return ""
}

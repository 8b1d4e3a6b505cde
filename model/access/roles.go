package access

import (
	"slices"

	"dossier/model"
)

// RoleOf is the first of the model's roles that has one of the identity provider's groups, or "".
func RoleOf(m *model.Model, groups []string) model.Role {
	for _, a := range m.Roles {
		if slices.ContainsFunc(a.Groups, func(group string) bool { return slices.Contains(groups, group) }) {
			return a.Name
		}
	}
	return ""
}

// Under returns a copy of the role for reading data of an earlier model: its shared tables have the names that they had then.
func Under(a *model.Access, earlier, active *model.Model) *model.Access {
	then := *a
	then.Shared = nil
	for _, t := range earlier.Relations() {
		if now := active.TableByID(t.ID); now != nil && model.ContainsName(a.Shared, now.Name) {
			then.Shared = append(then.Shared, t.Name)
		}
	}
	return &then
}

package diff

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"dossier/model"
)

func (d *Diff) compareRoles(old, next *model.Model) {
	find := func(m *model.Model, name model.Role) int {
		return slices.IndexFunc(m.Roles, func(a *model.Access) bool { return a.Name == name })
	}
	for _, a := range next.Roles {
		if i := find(old, a.Name); i < 0 {
			d.describe("+ role %s", a.Name)
		} else {
			d.compareSettings("role "+string(a.Name), roleSettings(old.Roles[i]), roleSettings(a))
		}
	}
	for _, a := range old.Roles {
		if find(next, a.Name) < 0 {
			d.describe("- role %s", a.Name)
		}
	}
}

func roleSettings(a *model.Access) []setting {
	return []setting{
		{name: "read", value: strings.Join(a.Read, ", ")}, {name: "pii", value: jsonText(a.PII)}, {name: "rows", value: jsonText(a.Rows)},
		{name: "shared", value: strings.Join(a.Shared, ", ")}, {name: "groups", value: strings.Join(a.Groups, ", ")},
	}
}

func senderSettings(s *model.Sender) []setting {
	digests := func(keys []string) (text string) {
		for _, key := range keys {
			text += fmt.Sprintf(" #%.4x", sha256.Sum256([]byte(key)))
		}
		return strings.TrimSpace(text)
	}
	return []setting{
		{name: "ssh_keys", value: digests(s.SSHKeys)}, {name: "pgp_keys", value: digests(s.PGPKeys)},
		{name: "tables", value: jsonText(s.Tables)}, {name: "set", value: fmt.Sprint(s.Set)[len("map"):]},
		{name: "marker", value: s.Marker}, {name: "manifest", value: s.Manifest}, {name: "expect_every", value: s.ExpectEvery.String()},
	}
}

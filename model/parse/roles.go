package parse

import (
	"go.yaml.in/yaml/v3"

	"dossier/model"
)

func (r *reader) role(e entry) *model.Access {
	a := &model.Access{Name: model.Role(r.scalar(e.key)), DeclaredAt: r.position(e.key)}
	known := settings{"description": r.text(&a.Description), "groups": r.list(&a.Groups)}
	if !a.Name.IsBuiltIn() {
		known["read"], known["pii"], known["shared"] = r.list(&a.Read), r.flag(&a.PII), r.list(&a.Shared)
		known["rows"] = func(n *yaml.Node) {
			for _, e := range r.entries(n, "the rows of role "+string(a.Name)) {
				f := model.Filter{Column: r.scalar(e.key)}
				r.list(&f.Values)(e.value)
				if len(f.Values) == 0 {
					r.fail(e.key, "rows: give %s a value, or a list of them", f.Column)
				}
				a.Rows = append(a.Rows, f)
			}
		}
	}
	r.read(e.value, "role "+string(a.Name), known)
	return a
}

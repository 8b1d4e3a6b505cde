package parse

import (
	"go.yaml.in/yaml/v3"

	"dossier/model"
)

func (r *reader) subject(e entry) *model.Subject {
	root := &model.Place{DeclaredAt: r.position(e.key)}
	s := &model.Subject{Name: r.scalar(e.key), Root: root}
	known := r.placeSettings(root)
	known["table"] = r.text(&root.TableName)
	known["due"] = func(n *yaml.Node) { s.Due = &model.Check{Name: "due", SQL: r.scalar(n), DeclaredAt: r.position(n)} }
	delete(known, "columns")
	r.read(e.value, "subject "+s.Name, known)
	return s
}

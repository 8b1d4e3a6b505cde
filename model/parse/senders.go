package parse

import (
	"cmp"

	"go.yaml.in/yaml/v3"

	"dossier/model"
)

func (r *reader) sender(e entry) *model.Sender {
	s := &model.Sender{Name: model.Fold(r.scalar(e.key)), Set: map[string]string{}, DeclaredAt: r.position(e.key)}
	what := "sender " + s.Name
	var format *model.Format
	r.read(e.value, what, settings{
		"description":  r.text(&s.Description),
		"ssh_keys":     r.list(&s.SSHKeys),
		"pgp_keys":     r.list(&s.PGPKeys),
		"marker":       r.text(&s.Marker),
		"manifest":     r.text(&s.Manifest),
		"format":       func(n *yaml.Node) { format = new(r.format(n, "the format of "+what)) },
		"tables":       func(n *yaml.Node) { s.Tables = r.senderTables(n, what) },
		"set":          func(n *yaml.Node) { s.Set = r.set(n) },
		"expect_every": r.period(&s.ExpectEvery),
	})
	for i := range s.Tables {
		s.Tables[i].Format = cmp.Or(s.Tables[i].Format, format)
	}
	return s
}

// senderTables reads a list of names, or a mapping from each name to a layout or a list of layouts.
func (r *reader) senderTables(n *yaml.Node, what string) (tables []model.SenderTable) {
	if n.Kind != yaml.MappingNode {
		for _, item := range items(n) {
			tables = append(tables, model.SenderTable{Table: r.scalar(item), DeclaredAt: r.position(item)})
		}
		return tables
	}
	for _, e := range r.entries(n, "the tables of "+what) {
		layouts := []*yaml.Node{e.value}
		if e.value.Kind == yaml.SequenceNode {
			layouts = items(e.value)
		}
		for number, layout := range layouts {
			t := model.SenderTable{Table: r.scalar(e.key), From: map[string]model.Field{}, Number: number, DeclaredAt: r.position(e.key)}
			if number > 0 {
				t.DeclaredAt = r.position(layout)
			}
			r.layout(layout, &t, what)
			tables = append(tables, t)
		}
	}
	return tables
}

func (r *reader) layout(n *yaml.Node, t *model.SenderTable, sender string) {
	known := settings{
		"description": r.text(new(string)),
		"files":       r.text(&t.Files),
		"format":      func(n *yaml.Node) { t.Format = new(r.format(n, "the format of "+sender)) },
		"from": func(n *yaml.Node) {
			for _, e := range r.entries(n, "from") {
				t.From[model.Fold(r.scalar(e.key))] = r.field(e.value)
			}
		},
	}
	records := r.withRecords(known)
	r.read(n, "table "+t.Table+" of "+sender, known)
	t.Records = records()
}

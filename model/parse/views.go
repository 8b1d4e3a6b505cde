package parse

import (
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"dossier/model"
)

// viewFile reads views/LAYER/NAME.sql out of a path.
func viewFile(path string) (layer model.Layer, name string, ok bool) {
	folder := filepath.Dir(path)
	ok = model.Fold(filepath.Ext(path)) == ".sql" && filepath.Base(filepath.Dir(folder)) == "views"
	return model.Layer(filepath.Base(folder)), strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), ok
}

// addViewFile gives the SQL to the view that YAML has declared without any, or else to a new one.
func (r *reader) addViewFile(m *model.Model, text string) {
	layer, name, _ := viewFile(r.file)
	i := slices.IndexFunc(m.Views, func(t *model.Table) bool { return model.SameName(t.Name, name) && t.View.SQL == "" })
	if i < 0 {
		i = len(m.Views)
		m.Views = append(m.Views, &model.Table{Name: name, View: &model.View{}})
	}
	t := m.Views[i]
	if t.View.Layer != "" && t.View.Layer != layer {
		r.problems.Add(t.DeclaredAt, "view %s is in layer %s, and its file in %s; take `layer` out, or move the file", name, t.View.Layer, layer)
	}
	t.View.Layer, t.View.SQL = layer, strings.TrimPrefix(text, "\uFEFF")
	t.DeclaredAt = model.Location{File: r.file, Line: 1}
}

func (r *reader) view(e entry) *model.Table {
	v := &model.View{}
	t := &model.Table{Name: r.scalar(e.key), View: v, DeclaredAt: r.position(e.key)}
	r.read(e.value, "view "+t.Name, settings{
		"description": r.text(&t.Description),
		"layer":       r.text((*string)(&v.Layer)),
		"sql":         r.text(&v.SQL),
		"materialize": r.flag(&v.Materialize),
		"key":         r.list(&t.Key),
		"every":       r.period(&v.Every),
		"engine":      r.text((*string)(&v.Engine)),
		"per":         r.list(&v.Per),
		"valid":       r.validity(t),
		"pii":         r.optionalFlag(&v.PII),
		"checks":      r.checks(t),
		"columns": func(n *yaml.Node) {
			for _, e := range r.entries(n, "the columns of view "+t.Name) {
				c := &model.Column{Name: r.scalar(e.key), DeclaredAt: r.position(e.key)}
				r.read(e.value, "column "+c.Name, settings{"description": r.text(&c.Description), "pii": r.optionalFlag(&c.Declared)})
				v.DeclaredColumns = append(v.DeclaredColumns, c)
			}
		},
	})
	return t
}

package api

import (
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"dossier/client"
	"dossier/model"
	"dossier/model/access"
)

func (s *Server) getDictionary(r *request) error {
	entries, visibility := []client.Entry{}, r.State.Visibility()
	column := func(name string, t *model.Table, c *model.Column) client.EntryColumn {
		return client.EntryColumn{Name: name, Type: c.Type, PII: !visibility.Shows(t, c), Description: visibility.Active.Describe(c)}
	}
	for _, t := range visibility.Active.Relations() {
		e := client.Entry{Name: t.Name, Kind: "table", Description: t.Description, Key: t.Key}
		if t.View != nil {
			e.Kind, e.Layer = "view", string(t.View.Layer)
		}
		for _, c := range t.Columns {
			if !c.Drop {
				e.Columns = append(e.Columns, column(c.Name, t, c))
			}
		}
		entries = append(entries, e)
	}
	for _, d := range visibility.Active.Documents {
		e := client.Entry{Name: d.Name, Kind: "document", Description: d.Root.Description, Key: d.Key, FindPaths: map[string]string{}}
		for _, field := range d.Find {
			e.Find = append(e.Find, field.Name)
			e.FindPaths[field.Name] = strings.Join(field.Path, ".")
		}
		for _, p := range d.Places {
			e.Dated = e.Dated || (p.Parent != nil && p.Table.Valid != nil)
			if access.RevealsPII(p, visibility.Shows) {
				e.PIIParts = append(e.PIIParts, p.Path[len(d.Name)+1:])
			}
			for _, c := range p.Shown {
				e.Columns = append(e.Columns, column((p.Path + "." + c.Name)[len(d.Name)+1:], p.Table, c))
			}
		}
		entries = append(entries, e)
	}
	return r.writeJSON(fasthttp.StatusOK, slices.DeleteFunc(entries, func(e client.Entry) bool { return !r.Access.Reads(e.Name) }))
}

func (s *Server) getLineage(r *request) error {
	hidden := func(p model.Point) bool {
		return !r.Access.May(model.Administer) && (p.Kind == "sender" || p.Kind == "source" || p.Kind == "replica" || !r.Access.Reads(p.Name))
	}
	edges := slices.DeleteFunc(append([]model.Edge{}, r.State.Model().Edges()...), func(e model.Edge) bool { return hidden(e.From) || hidden(e.To) })
	if name := r.query("of"); name != "" {
		edges = model.Lineage(edges, name)
		if len(edges) == 0 {
			return r.notFound("nothing leads to or from %q; "+
				"give a sender, table, view or document, or one of its columns, as `dossier dictionary` lists them", name)
		}
	}
	return r.writeJSON(fasthttp.StatusOK, edges)
}

package parse

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"dossier/model"
)

func (r *reader) document(e entry) *model.Document {
	root := &model.Place{DeclaredAt: r.position(e.key)}
	d := &model.Document{Name: r.scalar(e.key), Root: root}
	known := r.placeSettings(root)
	known["table"], known["key"], known["latest"] = r.text(&root.TableName), r.list(&d.Key), r.sorts(&root.Order)
	known["engine"], known["find"] = r.text((*string)(&d.Engine)), r.searchFields(&d.Find)
	r.read(e.value, "document "+d.Name, known)
	return d
}

func (r *reader) placeSettings(p *model.Place) settings {
	return settings{
		"description": r.text(&p.Description),
		"columns":     r.list(&p.Columns),
		"nest": func(n *yaml.Node) {
			for _, e := range r.entries(n, "nest") {
				p.Nest = append(p.Nest, r.part(e))
			}
		},
	}
}

const mostLimit = 1_000_000

func (r *reader) part(e entry) *model.Place {
	p := &model.Place{Name: r.scalar(e.key), DeclaredAt: r.position(e.key)}
	var one, many string
	known := r.placeSettings(p)
	known["one"], known["many"], known["order"] = r.text(&one), r.text(&many), r.sorts(&p.Order)
	known["where"], known["limit"] = r.conditions("where", &p.Where), r.number(&p.Limit, 1, mostLimit)
	known["join"] = func(n *yaml.Node) {
		for _, e := range r.entries(n, "the join of "+p.Name) {
			p.Join = append(p.Join, model.Join{Parent: r.scalar(e.key), Child: r.scalar(e.value)})
		}
	}
	r.read(e.value, "part "+p.Name, known)
	if (one == "") == (many == "") {
		r.fail(e.key, "part %s needs either `one: TABLE` or `many: TABLE`", p.Name)
	}
	p.TableName, p.Many = one+many, many != ""
	return p
}

func (r *reader) sorts(into *[]model.Sort) func(*yaml.Node) {
	return func(n *yaml.Node) {
		var terms []string
		r.list(&terms)(n)
		for _, term := range terms {
			sort := model.Sort{Column: strings.TrimSpace(term)}
			if space := strings.LastIndexByte(sort.Column, ' '); space > 0 {
				if word := model.Fold(sort.Column[space:]); word == "asc" || word == "desc" {
					sort = model.Sort{Column: sort.Column[:space], Descending: word == "desc"}
				}
			}
			*into = append(*into, sort)
		}
	}
}

func (r *reader) searchFields(into *[]model.SearchField) func(*yaml.Node) {
	return func(n *yaml.Node) {
		if n.Kind == yaml.MappingNode {
			for _, e := range r.entries(n, "find") {
				*into = append(*into, model.SearchField{Name: r.scalar(e.key), Path: strings.Split(r.scalar(e.value), ".")})
			}
			return
		}
		for _, item := range items(n) {
			path := strings.Split(r.scalar(item), ".")
			*into = append(*into, model.SearchField{Name: path[len(path)-1], Path: path})
		}
	}
}

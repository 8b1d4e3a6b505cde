package model

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// SearchField is a column by which documents can be found.
type SearchField struct {
	Name string `json:"name"`
	// Path has the names of the parts that lead to the column, and then the column's, as the document spells them.
	Path []string `json:"path"`
}

// Equal reports whether two give the same entries.
func (f SearchField) Equal(other SearchField) bool {
	return SameName(f.Name, other.Name) && slices.Equal(f.Path, other.Path)
}

// SearchParameters are those of a search's URL besides its fields.
var SearchParameters = []string{"key", "cursor", "limit", "fields", "numbers", "as_of"}

func (r *reader) searchFields(into *[]SearchField) func(*yaml.Node) {
	return func(n *yaml.Node) {
		if n.Kind == yaml.MappingNode {
			for _, e := range r.entries(n, "find") {
				*into = append(*into, SearchField{r.scalar(e.key), strings.Split(r.scalar(e.value), ".")})
			}
			return
		}
		for _, item := range items(n) {
			path := strings.Split(r.scalar(item), ".")
			*into = append(*into, SearchField{path[len(path)-1], path})
		}
	}
}

// SearchField finds one by name.
func (d *Document) SearchField(name string) (SearchField, bool) {
	i := slices.IndexFunc(d.Find, func(f SearchField) bool { return SameName(f.Name, name) })
	if i < 0 {
		return SearchField{}, false
	}
	return d.Find[i], true
}

// At follows a path to its place, and to its column if it ends in one. The place is nil if the document has no such path.
func (d *Document) At(path []string) (p *Place, c *Column) {
	p = d.Root
	for depth, name := range path {
		if i := slices.IndexFunc(p.Nest, func(child *Place) bool { return child.Name == name }); i >= 0 {
			p = p.Nest[i]
		} else if i = slices.IndexFunc(p.Shown, func(c *Column) bool { return c.Name == name }); i >= 0 && depth == len(path)-1 {
			return p, p.Shown[i]
		} else {
			return nil, nil
		}
	}
	return p, nil
}

// Paths lists all that At can follow.
func (d *Document) Paths() (paths []string) {
	for _, p := range d.Places {
		prefix := strings.TrimPrefix(p.Path+".", d.Name+".")
		for _, c := range p.Shown {
			paths = append(paths, prefix+c.Name)
		}
		for _, child := range p.Nest {
			paths = append(paths, prefix+child.Name)
		}
	}
	return paths
}

func (c *checker) find(d *Document) {
	names := map[string]Position{}
	for _, f := range d.Find {
		c.once(names, "field to find by", f.Name, d.Root.DeclaredAt)
		if path := strings.Join(f.Path, "."); !documentName.MatchString(f.Name) || slices.Contains(SearchParameters, Fold(f.Name)) {
			c.add(d.Root.DeclaredAt, "document %s: %q cannot name a field in a URL; write `find: {NAME: %s}`", d.Name, f.Name, path)
		} else if _, column := d.At(f.Path); column == nil || column.Type.Kind == JSON {
			c.add(d.Root.DeclaredAt, "document %s: find takes a column that the document shows and that is not json, not %q; %s", d.Name, path, Suggest(path, d.Paths()))
		}
	}
}

package model

import (
	"slices"
	"strings"
)

// SearchField is a column by which documents can be found.
type SearchField struct {
	Name string `json:"name"`
	// Path has the names of the parts that lead to the column, and then the column's, as the document spells them.
	Path []string `json:"path"`
}

// Equal reports whether the two fields give the same search entries.
func (f SearchField) Equal(other SearchField) bool {
	return SameName(f.Name, other.Name) && slices.Equal(f.Path, other.Path)
}

// SearchParameters are the query parameters that a search's URL has besides its fields, so no field may have such a name.
var SearchParameters = []string{"key", "cursor", "limit", "fields", "numbers", "as_of", "on"}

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
		if child := first(p.Nest, func(child *Place) bool { return child.Name == name }); child != nil {
			p = child
			continue
		}
		c = first(p.Shown, func(c *Column) bool { return c.Name == name })
		if c == nil || depth < len(path)-1 {
			return nil, nil
		}
		return p, c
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

package convert

import (
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/model"
)

// spareNames gives the names of a file's fields, other than its table's columns' own. A later column
// whose field is not among them would be null in all the file's rows, so adding it need not read the file again.
func (b *binding) spareNames() (spare catalog.NameSet) {
	// The header of a tree, or of several sheets, does not have all the names. And a column that has gone may pass its field on to a new one.
	if b.header.Path != nil || b.format.HasSeveralSheets() || b.hasLostColumns {
		return catalog.AnyName()
	}
	names := map[string]bool{}
	for _, name := range append(slices.Clip(b.header.Names), b.header.Unread...) {
		names[model.Fold(name)] = true
	}
	for _, c := range b.table.Columns {
		delete(names, model.Fold(c.Name))
	}
	for name := range maps.Keys(names) {
		spare = spare.Union(catalog.NameSetOf(name))
	}
	return spare
}

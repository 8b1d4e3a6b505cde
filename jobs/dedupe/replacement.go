package dedupe

import (
	"slices"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/value"
)

// replacement is a catalog.Replacement in the table's types of today.
type replacement struct {
	delivery uint64
	slots    []int
	scopes   map[string]int // their places in the record
}

func replacementsOf(t *model.Table, recorded []catalog.Replacement) (replacements []replacement) {
	for _, r := range recorded {
		own := replacement{delivery: r.Delivery, scopes: map[string]int{}}
		scopes := make([][]byte, len(r.Scopes))
		for i, id := range r.By {
			// A column that is no longer declared tells no rows apart.
			slot := slices.IndexFunc(t.Stored, func(c *model.Column) bool { return c.ID == id })
			if slot < 0 {
				continue
			}
			own.slots = append(own.slots, slot)
			for n, scope := range r.Scopes {
				scopes[n], _ = (&value.Parser{}).Append(scopes[n], t.Stored[slot].Type, []byte(scope.Values[i])) // what does not fit the type matches no row
			}
		}
		for n, scope := range scopes {
			own.scopes[string(scope)] = n
		}
		replacements = append(replacements, own)
	}
	return replacements
}

func (r replacement) scopeOf(row *version) (scope int, covered bool) {
	if !row.exists() || len(r.slots) == 0 {
		return 0, row.exists()
	}
	var values [64]byte
	scope, covered = r.scopes[string(row.fields.Pick(values[:0], r.slots))]
	return scope, covered
}

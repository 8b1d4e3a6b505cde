package dedupe

import (
	"slices"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/value"
)

// replacement is a catalog.Replacement, with the values of its scopes parsed in the types that the columns have now.
type replacement struct {
	delivery uint64
	slots    []int
	scopes   map[string]int // from a scope's values to its position in Replacement.Scopes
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
				// A value that does not fit the type leaves its scope incomplete, so that it matches no row.
				scopes[n], _ = (&value.Parser{}).Append(scopes[n], t.Stored[slot].Type, []byte(scope.Values[i]))
			}
		}
		for n, scope := range scopes {
			own.scopes[string(scope)] = n
		}
		replacements = append(replacements, own)
	}
	return replacements
}

// scopeOf reports whether the delivery replaces the row, and in which of its scopes. Without replace_by it replaces every row.
func (r replacement) scopeOf(row *currentRow) (scope int, covered bool) {
	if !row.exists() || len(r.slots) == 0 {
		return 0, row.exists()
	}
	var values [64]byte
	scope, covered = r.scopes[string(row.fields.Pick(values[:0], r.slots))]
	return scope, covered
}

package postgres

import (
	"fmt"
	"slices"
	"strings"

	"dossier/model"
)

// selection is what is read of a relation: expressions, and the names that they have in a file.
type selection struct{ names, expressions []string }

func (c *Column) expression() string {
	switch name := model.QuoteName(c.Name); {
	case c.Nested:
		return "to_json(" + name + ")"
	case c.Type == "money":
		return name + "::numeric"
	default:
		return name
	}
}

// selectionOf never names a dropped column, so the role needs no right to it.
func selectionOf(r *Relation, t *model.Table, columns []*model.Column) (s selection, _ error) {
	for _, c := range columns {
		if !t.IsSent(c) {
			continue
		}
		name, expression := c.Field().Name, ""
		taken := slices.IndexFunc(s.names, func(other string) bool { return model.SameName(other, name) })
		switch found := r.column(name); {
		case taken >= 0 && found != nil && found != r.column(s.names[taken]):
			return s, fmt.Errorf("the columns %s and %s differ only in letter case; pull a view that renames one", name, s.names[taken])
		case c.Carries == model.CarriesDeleted || taken >= 0:
			continue
		case c.Carries == model.CarriesState:
			for _, dropped := range t.Columns {
				if dropped.Drop && !dropped.Optional && r.column(dropped.Field().Name) == nil {
					return s, fmt.Errorf("only whole columns can be dropped, and %w", r.lacks(dropped.Field().Name))
				}
			}
			expression = r.wholeRow(t)
		case c.Carries == model.CarriesID:
			key := r.Key()
			if key == nil || slices.ContainsFunc(key, func(name string) bool { return drops(t, name) }) {
				return s, fmt.Errorf("%s.%s has no primary key, or one that is dropped; declare the table's columns, and a `key` if it has one",
					r.Schema, r.Name)
			}
			expression = model.QuoteName(key[0])
			if len(key) > 1 {
				expression = r.object(func(c *Column) bool { return slices.Contains(key, c.Name) })
			}
		case found != nil:
			expression = found.expression()
		case c.Optional:
			expression = "NULL"
		default:
			return s, fmt.Errorf("%w; or mark it `optional`", r.lacks(name))
		}
		s.names, s.expressions = append(s.names, name), append(s.expressions, expression)
	}
	return s, nil
}

func drops(t *model.Table, name string) bool {
	return slices.ContainsFunc(t.Columns, func(c *model.Column) bool { return c.Drop && model.SameName(c.Field().Name, name) })
}

func (r *Relation) wholeRow(t *model.Table) string {
	return r.object(func(c *Column) bool { return !drops(t, c.Name) })
}

func (r *Relation) object(has func(*Column) bool) string {
	var members []string
	for _, c := range r.Columns {
		if has(&c) {
			members = append(members, c.expression()+" AS "+model.QuoteName(c.Name))
		}
	}
	return "(SELECT to_json(_row.*) FROM (SELECT " + strings.Join(members, ", ") + ") _row)"
}

func (s selection) from(r *Relation, where string) string {
	return "SELECT " + strings.Join(s.expressions, ", ") + " FROM " + r.Quoted() + where
}

// guaranteesKey reports whether a constraint makes the table's key unique.
func (r *Relation) guaranteesKey(t *model.Table) bool {
	inKey := func(name string) bool {
		return slices.ContainsFunc(t.KeyColumns(), func(c *model.Column) bool {
			// A pattern or a code list may give two of the database's values the same result.
			return c.Carries == model.CarriesID || (t.IsSent(c) && c.From.Rule == nil && r.column(c.Field().Name) == r.column(name))
		})
	}
	return slices.ContainsFunc(r.Constraints, func(k Constraint) bool {
		return k.Kind != "f" && !slices.ContainsFunc(k.Columns, func(name string) bool { return !inKey(name) || !r.column(name).Required })
	})
}

package check

import (
	"slices"
	"strings"

	"dossier/model"
)

func (c *checker) subject(s *model.Subject) {
	at, what := s.Root.DeclaredAt, "subject "+s.Name
	if !identifier.MatchString(s.Name) {
		c.Add(at, "%s: a subject's name starts with a letter and has up to 128 letters, digits, _ and -", what)
	}
	if s.Root.TableName == "" {
		c.Add(at, "%s needs `table: TABLE`", what)
	} else if t := c.subjectPlace(s.Root, what); t != nil && len(t.Key) == 0 {
		c.Add(at, "%s: table %s has no key by which to name a person; give it one", what, t.Name)
	}
}

// due goes by names too, since a query that gave a policy's number for a party's would erase the wrong people.
func (c *checker) due(analyst Analyst, s *model.Subject) {
	t := c.model.Table(s.Root.TableName)
	if s.Due == nil || t == nil {
		return
	}
	columns := c.query(analyst, s.Due, "due of subject "+s.Name)
	if columns != nil && !slices.EqualFunc(columns, t.Key, func(given *model.Column, key string) bool { return model.SameName(given.Name, key) }) {
		c.Add(s.Due.DeclaredAt, "due of subject %s must give just the key of %s; select %s, under that name and in that order",
			s.Name, t.Name, strings.Join(t.Key, ", "))
	}
}

// subjectPlace checks a place and all below it, and returns its table if there is one.
func (c *checker) subjectPlace(p *model.Place, what string) *model.Table {
	t := c.model.Relation(p.TableName)
	switch {
	case t == nil:
		c.Add(p.DeclaredAt, "%s: there is no table %q; %s", what, p.TableName, model.Suggest(p.TableName, c.model.RelationNames()))
		return nil
	case t.View != nil:
		c.Add(p.DeclaredAt, "%s: %s is a view, which follows its tables by itself; name those instead", what, t.Name)
		return nil
	case p.Columns != nil || p.Where != nil || p.Order != nil || p.Limit != 0:
		c.Add(p.DeclaredAt, "%s: a subject has all the rows and columns that join; take out `columns`, `where`, `order` and `limit`", what)
	}
	names := map[string]model.Location{}
	for _, child := range p.Nest {
		c.unique(names, "part", child.Name, child.DeclaredAt)
		if childTable := c.subjectPlace(child, what+"."+child.Name); childTable != nil {
			c.join(child, t, childTable, what+"."+child.Name)
		}
	}
	return t
}

// erasable refuses a subject whose PII could not be taken away, or would stay behind under another name. It needs the model to be linked.
func (c *checker) erasable(s *model.Subject) {
	for _, h := range s.Holdings {
		t := h.Table
		deciding := append([]int{t.VersionSlot, t.DeletedSlot}, t.ReplaceSlots...)
		for _, group := range t.Groups {
			// A group that is one person's goes with their rows.
			if !t.HasPIIKey() || slices.ContainsFunc(h.Own, func(own *model.Column) bool { return !slices.Contains(group.Slots, own.Slot) }) {
				deciding = append(deciding, group.Slots...)
			}
		}
		for _, column := range t.Stored {
			if column.PII && slices.Contains(deciding, column.Slot) {
				c.Add(s.Root.DeclaredAt, "subject %s: %s.%s is PII and cannot be erased, since it decides which rows count; "+
					"use another column as the table's version, deleted or replace_by", s.Name, t.Name, column.Name)
			}
		}
		for i, above := range h.Above {
			if own := h.Own[i]; own.PII != above.PII {
				c.Add(s.Root.DeclaredAt, "subject %s joins %s.%s to %s.%s, and only one of them is PII, so its values would stay in the other; mark both",
					s.Name, h.Parent.Table.Name, above.Name, t.Name, own.Name)
			}
		}
	}
}

package convert

import (
	"fmt"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
)

// Scopes are kept in the cluster's state.
const maxScopes = 1000

// scope finds which rows a file of a replace table stands for, and as of when.
type scope struct {
	seen   map[string]bool
	picked []byte
}

func (s *scope) add(rows *rowBuilder, fields tuple.Fields, result *catalog.Result) error {
	t := rows.table
	if len(t.ReplaceSlots) == 0 || rows.binding.again {
		return nil
	}
	if s.picked = fields.Pick(s.picked[:0], t.ReplaceSlots); s.seen[string(s.picked)] {
		return nil
	}
	if len(s.seen) == maxScopes {
		return &catalog.Problem{Reason: fmt.Sprintf("the file has more than %d values of %s; split it, or choose wider replace_by columns", maxScopes, strings.Join(t.ReplaceBy, ", "))}
	} else if s.seen == nil {
		s.seen = map[string]bool{}
	}
	var texts []string
	for _, slot := range t.ReplaceSlots {
		texts = append(texts, string(value.AppendText(nil, t.Stored[slot].Type, fields[slot])))
	}
	s.seen[string(s.picked)], result.Scopes = true, append(result.Scopes, texts)
	return nil
}

// addConstants notes what even a file without rows says, by its sender and its name.
func (s *scope) addConstants(rows *rowBuilder, result *catalog.Result) error {
	t := rows.table
	if t.Mode != model.Replace {
		return nil
	}
	fields := make(tuple.Fields, len(t.Stored))
	for c := range rows.binding.constants {
		if c.Drop {
			continue
		}
		cell, _ := rows.cellOf(c, nil)
		var err error
		if fields[c.Slot], err = rows.appendValue(nil, c, cell); err != nil {
			return badValue(c, cell, 0, err)
		}
	}
	result.Dated = max(result.Dated, dated(rows.binding.reading, fields))
	if slices.ContainsFunc(t.ReplaceSlots, func(slot int) bool { return fields[slot] == nil }) {
		return nil
	}
	return s.add(rows, fields, result)
}

// dated is the version if the file's name gives it, or else the first date there that is no part of the scope.
func dated(how reading, fields tuple.Fields) (text string) {
	for _, c := range slices.Backward(how.named) {
		isTime := c.Type.Kind == model.Date || c.Type.Kind == model.Timestamp || c.Type.Kind == model.Timestamptz
		isVersion := c.Slot == how.table.VersionSlot
		if isVersion || (isTime && !slices.Contains(how.table.ReplaceSlots, c.Slot)) {
			text = string(value.AppendText(nil, c.Type, fields[c.Slot]))
		}
		if isVersion && c.Type.Kind == model.Bigint {
			return fmt.Sprintf("%19s", text)
		} else if isVersion {
			return text
		}
	}
	return text
}

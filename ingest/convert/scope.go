package convert

import (
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
)

// Scopes go into the cluster's state, so their number is bounded.
const maxScopes = 1000

// scope finds which rows the files of a replace table stand for, and as of when.
type scope struct {
	// dated and seen are of the file in hand. seen is nil unless its scopes are wanted.
	dated  string
	seen   map[string]bool
	picked []byte
}

// startFile notes what even a file without rows says, by its sender and its name.
func (s *scope) startFile(rows *rowBuilder, result *catalog.Result) error {
	if rows.table.Mode != model.Replace || rows.binding.lenient {
		return nil
	}
	return s.start(rows, result)
}

// startCapture is for a copy of a whole source, which stands for the rows that have the values that it sets.
func (s *scope) startCapture(rows *rowBuilder, result *catalog.Result) error {
	if !rows.input.Whole || len(rows.table.ReplaceSlots) == 0 || rows.input.ReadUnder != 0 {
		return nil
	}
	return s.start(rows, result)
}

func (s *scope) start(rows *rowBuilder, result *catalog.Result) error {
	t := rows.table
	fields := make(tuple.Fields, len(t.Stored))
	for _, c := range t.Stored {
		if _, constant := rows.binding.constants[c]; !constant && rows.binding.isLacked(c) {
			continue
		}
		var cell *format.Cell
		var err error
		if fields[c.Slot], cell, err = rows.appendColumn(nil, c, nil); err != nil {
			return badValue(c, cell, 0, err)
		}
	}
	s.dated, s.seen = dated(rows.binding.reading, fields), map[string]bool{}
	if slices.ContainsFunc(t.ReplaceSlots, func(slot int) bool { return fields[slot] == nil }) {
		return nil
	}
	return s.add(t, fields, result)
}

func (s *scope) add(t *model.Table, fields tuple.Fields, result *catalog.Result) error {
	if s.seen == nil {
		return nil
	}
	s.picked = fields.Pick(s.picked[:0], t.ReplaceSlots)
	if s.seen[string(s.picked)] {
		return nil
	}
	s.seen[string(s.picked)] = true
	found := catalog.Scope{Dated: s.dated}
	for _, slot := range t.ReplaceSlots {
		found.Values = append(found.Values, string(value.AppendText(nil, t.Stored[slot].Type, fields[slot])))
	}
	if slices.ContainsFunc(result.Scopes, func(known catalog.Scope) bool {
		return known.Dated == found.Dated && slices.Equal(known.Values, found.Values)
	}) {
		return nil
	}
	result.Scopes = append(result.Scopes, found)
	if len(result.Scopes) > maxScopes {
		return &catalog.Problem{Reason: fmt.Sprintf(
			"the file has more than %d dates, or values of the table's replace_by; split it, or choose wider replace_by columns", maxScopes)}
	}
	return nil
}

// dated is the version if the file's name gives it, or else the first date there that is no part of the scope.
func dated(how reading, fields tuple.Fields) (text string) {
	for _, c := range slices.Backward(how.named) {
		isVersion := c.Slot == how.table.VersionSlot
		if isVersion || (c.Type.IsTime() && !slices.Contains(how.table.ReplaceSlots, c.Slot)) {
			text = string(value.AppendText(nil, c.Type, fields[c.Slot]))
		}
		if isVersion && c.Type.Kind == model.Bigint {
			return fmt.Sprintf("%19s", text) // padded, so that numbers sort as text
		} else if isVersion {
			return text
		}
	}
	return text
}

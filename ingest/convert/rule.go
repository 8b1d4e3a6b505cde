package convert

import (
	"bytes"
	"errors"
	"maps"
	"regexp"

	"dossier/ingest/format"
	"dossier/model"
)

var (
	errNoMatch = errors.New("does not match the column's `pattern`; correct it, or change the pattern")
	errNoCode  = errors.New("is not in the column's `map`; correct it, or add the code to the map")
)

// rule is a model.Rule that is ready to use.
type rule struct {
	*model.Rule
	pattern *regexp.Regexp
	// folded has the codes that stay distinct in any letter case.
	folded map[string]string
	cell   format.Cell
}

func newRule(declared *model.Rule) *rule {
	if declared == nil {
		return nil
	}
	r := &rule{Rule: declared, folded: map[string]string{}}
	if declared.Pattern != "" {
		r.pattern = regexp.MustCompile(declared.Pattern) // the model's check has passed it
	}
	for code, result := range declared.Map {
		r.folded[model.Fold(code)] = result
	}
	for code, result := range declared.Map {
		if r.folded[model.Fold(code)] != result {
			delete(r.folded, model.Fold(code))
		}
	}
	return r
}

// apply gives a cell that lasts until the next call. An empty one stays empty, unless the map has a code for that.
func (r *rule) apply(cell *format.Cell) (_ *format.Cell, err error) {
	r.cell = format.Cell{Text: cell.Text, Exact: cell.Exact, Merged: cell.Merged, Cut: cell.Cut}
	trimmed := bytes.TrimSpace(cell.Text)
	if r.pattern != nil && len(trimmed) > 0 {
		match := r.pattern.FindSubmatchIndex(trimmed)
		if match == nil {
			return cell, errNoMatch
		}
		group := match[min(2, len(match)-2):]
		trimmed = trimmed[max(0, group[0]):max(0, group[1])]
		r.cell.Text = trimmed
	}
	if r.Map != nil {
		result, found := r.Map[string(trimmed)]
		if !found {
			result, found = r.folded[model.Fold(string(trimmed))]
		}
		if !found && len(trimmed) > 0 {
			return cell, errNoCode
		}
		trimmed = []byte(result)
		r.cell = format.Cell{Text: trimmed, Exact: true}
	}
	if r.Decimals > 0 && len(trimmed) > 0 {
		if r.cell, err = format.WithImpliedPoint(trimmed, r.Decimals); err != nil {
			return cell, err
		}
		r.cell.Merged = cell.Merged
	}
	return &r.cell, nil
}

// keepCodeLists is for a corrections file. That has a bad code as the sender wrote it, which must not pass for a value if it comes back unchanged.
// So a text column that every layout maps takes a code, or what one stands for.
func (r *reading) keepCodeLists(m *model.Model, sender string) {
	layouts, _ := m.Mappings(sender, r.first.Table)
	for i, c := range r.table.Columns {
		then, codes := r.earliest[c], map[string]string{}
		if then == nil || then.Type.Kind != model.Text {
			continue
		}
		for _, layout := range layouts {
			declared := layout.Field(then).Rule
			if declared == nil || declared.Map == nil {
				codes = nil
				break
			}
			maps.Copy(codes, declared.Map)
		}
		for _, result := range maps.Clone(codes) {
			codes[result] = result
		}
		for n := 0; codes != nil && n < len(r.candidates[i]); n++ {
			r.candidates[i][n].Rule = &model.Rule{Map: codes}
		}
	}
}

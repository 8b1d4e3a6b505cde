package search

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"dossier/model"
	"dossier/model/check"
	"dossier/model/tuple"
	"dossier/model/value"
)

// fieldOf gives a value in the form that sorts as its type does. It is nil if the text is not of that type.
func fieldOf(c *model.Column, text string) tuple.Field {
	field, err := (&value.Parser{Exact: true, DecimalMark: '.'}).Append(nil, c.Type, []byte(text))
	if err != nil {
		return nil
	}
	return field
}

// Meets reports whether, for each condition, some value in the document meets it.
func Meets(d *model.Document, when []model.Condition, body []byte) bool {
	return !slices.ContainsFunc(when, func(c model.Condition) bool {
		path, met := strings.Split(c.Path, "."), false
		_, column := d.At(path)
		walk(body, path, func(found []byte) {
			text := string(found)
			if found[0] == '"' || found[0] == 'n' {
				text = ""
				_ = json.Unmarshal(found, &text) // the renderer's JSON is valid, and null leaves the text empty
			}
			met = met || holds(c, column, fieldOf(column, text))
		})
		return !met
	})
}

func holds(c model.Condition, column *model.Column, own tuple.Field) bool {
	against := func(text string) int { return bytes.Compare(own, fieldOf(column, text)) }
	if own == nil || c.Values != nil {
		return own != nil && slices.ContainsFunc(c.Values, func(text string) bool { return against(text) == 0 })
	}
	return !own.IsNull() && (c.Above == "" || against(c.Above) > 0) && (c.Below == "" || against(c.Below) < 0)
}

// CheckConditions finds values that are not of their fields' types, which the model's own check cannot read.
func CheckConditions(m *model.Model) (problems check.Problems) {
	for _, connector := range m.Connectors {
		if connector.Document == nil {
			continue
		}
		replica := connector.Replica
		for _, c := range replica.When {
			_, column := connector.Document.At(strings.Split(c.Path, "."))
			for _, text := range append([]string{c.Above, c.Below}, c.Values...) {
				if fieldOf(column, text) == nil {
					problems = append(problems, fmt.Sprintf("%s: replica %s: when: %s is %s, and %q is not; write it as documents show it",
						replica.Where(), replica.Name, c.Path, column.Type, text))
				}
			}
		}
	}
	return problems
}

package parse

import (
	"reflect"
	"strconv"

	"go.yaml.in/yaml/v3"

	"dossier/model"
)

const mostRepeats = 1000

// field reads what fills a column: a name, a position, or a rule.
func (r *reader) field(n *yaml.Node) (f model.Field) {
	switch {
	case n.Kind == yaml.MappingNode:
		return r.fieldWithRule(n)
	case n.ShortTag() != "!!int":
		return model.Field{Name: r.scalar(n)}
	}
	f.Position, _ = strconv.Atoi(n.Value)
	if f.Position < 1 {
		r.fail(n, "positions count from 1")
	}
	return f
}

func (r *reader) fieldWithRule(n *yaml.Node) (f model.Field) {
	var rule model.Rule
	r.read(n, "from", settings{
		"description": r.text(new(string)),
		"field":       func(n *yaml.Node) { f = r.field(n) },
		"value":       func(n *yaml.Node) { rule.Value = new(r.scalar(n)) },
		"pattern":     r.text(&rule.Pattern),
		"decimals":    r.number(&rule.Decimals, 0, mostDecimals),
		"map": func(n *yaml.Node) {
			rule.Map = map[string]string{}
			for _, e := range r.entries(n, "map") {
				rule.Map[e.key.Value] = ""
				if !isNull(e.value) {
					rule.Map[e.key.Value] = r.scalar(e.value)
				}
			}
		},
	})
	if f.Rule != nil || (rule.Value != nil && f != model.Field{}) {
		r.fail(n, "from: give either `field`, with a name or a position, or `value`")
	}
	if !reflect.ValueOf(rule).IsZero() {
		f.Rule = &rule
	}
	return f
}

func (r *reader) fieldValues(n *yaml.Node, what string) map[string][]string {
	all := map[string][]string{}
	for _, e := range r.entries(n, what) {
		var values []string
		r.list(&values)(e.value)
		if len(values) == 0 {
			r.fail(e.key, `%s: give %s a value, a list of values, or "" for none`, what, e.key.Value)
		}
		all[model.Fold(e.key.Value)] = values
	}
	return all
}

// withRecords adds the settings that choose records. Once they are read, the function gives them, or nil if there were none.
func (r *reader) withRecords(known settings) func() *model.Records {
	var records model.Records
	known["each"] = r.text(&records.Each)
	known["when"] = func(n *yaml.Node) { records.When = r.fieldValues(n, "when") }
	known["repeat"] = r.number(&records.Repeat, 1, mostRepeats)
	known["repeat_count"] = r.text(&records.RepeatCount)
	known["replace_by"] = r.list(&records.ReplaceBy)
	known["skip"] = func(n *yaml.Node) {
		records.SkipOthers = n.Value == "others"
		if !records.SkipOthers {
			records.Skip = r.fieldValues(n, "skip, unless it is `others`,")
		}
	}
	return func() *model.Records {
		if reflect.ValueOf(records).IsZero() {
			return nil
		}
		return &records
	}
}

func (r *reader) set(n *yaml.Node) map[string]string {
	values := map[string]string{}
	for _, e := range r.entries(n, "set") {
		values[model.Fold(r.scalar(e.key))] = r.scalar(e.value)
	}
	return values
}

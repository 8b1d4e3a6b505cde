package propose

import (
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"dossier/model"
)

// These write the model's own settings, as package parse reads them.

// setField writes nothing for a field that has the column's name and no rule. It returns what it has written, or nil.
func (m yamlMap) setField(key, column string, f model.Field) *yaml.Node {
	n := text(f.Name)
	if f.Position > 0 {
		n = plain(f.Position)
	}
	isNamed := model.SameName(f.Name, column)
	if f.Rule == nil && isNamed {
		return nil
	}
	if rule := f.Rule; rule != nil {
		steps, codes := inline(), inline()
		if f.IsConstant() {
			steps.set("value", text(*rule.Value))
		} else if !isNamed {
			steps.set("field", n)
		}
		steps.setText("pattern", rule.Pattern)
		for _, code := range slices.Sorted(maps.Keys(rule.Map)) {
			codes.set(code, text(rule.Map[code]))
		}
		steps.setMap("map", codes)
		steps.setNumber("decimals", rule.Decimals)
		n = steps.Node
	}
	m.set(key, n)
	return n
}

func (m yamlMap) setRecords(r model.Records) {
	conditions := func(fields map[string][]string) yamlMap {
		n := inline()
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			n.set(name, list(fields[name]))
		}
		return n
	}
	m.setText("each", r.Each)
	m.setMap("when", conditions(r.When))
	m.setMap("skip", conditions(r.Skip))
	m.setNumber("repeat", r.Repeat)
	m.setText("repeat_count", r.RepeatCount)
	if r.ReplaceBy != nil {
		m.set("replace_by", list(r.ReplaceBy))
	}
}

func (m yamlMap) setFormat(f model.Format) {
	n, fields := inline(), block()
	if f.Fields != nil {
		n = block()
	}
	for _, setting := range [][2]string{
		{"sheet", f.Sheet}, {"encoding", f.Encoding}, {"record_prefix", f.RecordPrefix}, {"dates", f.Dates}, {"decimal", f.Decimal},
		{"total_rows", f.TotalRows}, {"notes", f.Notes}, {"widths", f.Widths}, {"merged", f.Merged},
	} {
		n.setText(setting[0], setting[1])
	}
	n.setNumber("years_from", f.YearsFrom)
	n.setNumber("record_length", f.RecordLength)
	n.setFlag("trim", f.Trim != nil)
	if f.NoHeader {
		n.set("header", plain(false))
	}
	if f.NoQuotes {
		n.set("quote", plain(false))
	}
	if f.Nulls != nil {
		n.set("nulls", list(f.Nulls))
	}
	n.setControl("header_record", f.HeaderRecord)
	n.setControl("trailer_record", f.TrailerRecord)
	for _, field := range f.Fields {
		fields.set(field.Name, placeNode(field))
	}
	n.setMap("fields", fields)
	m.setMap("format", n)
}

func (m yamlMap) setControl(key string, c *model.Control) {
	if c == nil {
		return
	}
	n := inline()
	n.setText("starts", c.Starts)
	if c.Count != nil {
		n.set("count", placeNode(*c.Count))
	}
	n.setFlag("counts_all", c.CountsAll)
	m.set(key, n.Node)
}

func placeNode(f model.FixedField) *yaml.Node {
	n := inline()
	n.setText("at", fmt.Sprintf("%d-%d", f.From, f.To))
	if f.Decimals != nil {
		n.set("decimals", plain(*f.Decimals))
	}
	n.setFlag("packed", f.Packed)
	n.setFlag("binary", f.Binary)
	n.setFlag("little_endian", f.LittleEndian)
	n.setFlag("unsigned", f.Unsigned)
	if len(n.Content) == 2 {
		return n.Content[1]
	}
	return n.Node
}

package parse

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"dossier/model"
	"dossier/model/check"
)

// No record or number of a sane layout is longer.
const (
	longestRecord  = 1 << 20
	mostDecimals   = 38
	mostFooterRows = 1000
)

func (r *reader) format(n *yaml.Node, what string) model.Format {
	var f model.Format
	header, escape := true, ""
	var quote *bool
	r.read(n, what, settings{
		"description":    r.text(new(string)),
		"delimiter":      r.text(&f.Delimiter),
		"encoding":       r.text(&f.Encoding),
		"dates":          r.text(&f.Dates),
		"timezone":       r.text(&f.Timezone),
		"decimal":        r.text(&f.Decimal),
		"header":         r.flag(&header),
		"quote":          r.optionalFlag(&quote),
		"escape":         r.choice(&escape, "backslash"),
		"record_prefix":  r.choice(&f.RecordPrefix, model.RDW, model.BlockedRDW, model.DataLength),
		"years_from":     r.number(&f.YearsFrom, 1, 9900),
		"nulls":          r.list(&f.Nulls),
		"round":          r.choice(&f.Round, model.HalfUp, model.HalfEven),
		"footer":         r.number(&f.FooterRows, 0, mostFooterRows),
		"trim":           r.optionalFlag(&f.Trim),
		"total_rows":     r.choice(&f.TotalRows, model.SkipRows, model.KeepRows),
		"notes":          r.choice(&f.Notes, model.SkipRows, model.KeepRows),
		"widths":         r.choice(&f.Widths, model.InBytes, model.InCharacters),
		"merged":         r.choice(&f.Merged, model.RepeatMerged, model.MergedOnce),
		"sheet":          r.text(&f.Sheet),
		"preprocess":     r.text(&f.Preprocess),
		"fields":         func(n *yaml.Node) { f.Fields = r.fixedFields(n) },
		"record_length":  r.number(&f.RecordLength, 1, longestRecord),
		"header_record":  func(n *yaml.Node) { f.HeaderRecord = r.control(n, "header_record") },
		"trailer_record": func(n *yaml.Node) { f.TrailerRecord = r.control(n, "trailer_record") },
	})
	f.NoHeader, f.Backslashes = !header && f.Fields == nil, escape != ""
	if quote != nil {
		f.Quotes, f.NoQuotes = *quote, !*quote
	}
	if f.Delimiter == `\t` || model.Fold(f.Delimiter) == "tab" {
		f.Delimiter = "\t"
	}
	if err := check.Format(f); err != nil {
		r.fail(n, "%s: %s", what, strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return f
}

func (r *reader) fixedFields(n *yaml.Node) (fields []model.FixedField) {
	for _, e := range r.entries(n, "fields") {
		fields = append(fields, r.fixedField(r.scalar(e.key), e.value))
	}
	return fields
}

func (r *reader) fixedField(name string, n *yaml.Node) model.FixedField {
	f := model.FixedField{Name: name}
	if n.Kind == yaml.ScalarNode {
		n = &yaml.Node{Kind: yaml.MappingNode, Line: n.Line, Content: []*yaml.Node{{Value: "at"}, n}}
	}
	r.read(n, "field "+name, settings{
		"description":   r.text(new(string)),
		"packed":        r.flag(&f.Packed),
		"binary":        r.flag(&f.Binary),
		"little_endian": r.flag(&f.LittleEndian),
		"unsigned":      r.flag(&f.Unsigned),
		"decimals":      func(n *yaml.Node) { f.Decimals = new(int); r.number(f.Decimals, 0, mostDecimals)(n) },
		"at": func(n *yaml.Node) {
			from, to, isRange := strings.Cut(strings.ReplaceAll(r.scalar(n), " ", ""), "-")
			if !isRange {
				to = from
			}
			f.From, _ = strconv.Atoi(from)
			f.To, _ = strconv.Atoi(to)
		},
	})
	if f.From < 1 || f.To < f.From || f.To > longestRecord {
		r.fail(n, "field %s needs its place, counted from 1, such as `11-19` or `{at: 11-19, decimals: 2}`", name)
	}
	return f
}

func (r *reader) control(n *yaml.Node, what string) *model.Control {
	c := &model.Control{}
	r.read(n, what, settings{
		"description": r.text(new(string)),
		"starts":      r.text(&c.Starts),
		"counts_all":  r.flag(&c.CountsAll),
		"count":       func(n *yaml.Node) { c.Count = new(r.fixedField("", n)) },
		"totals":      func(n *yaml.Node) { c.Totals = r.fixedFields(n) },
	})
	return c
}

package oracle

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Documents is what an export must give.
type Documents struct {
	Lines     []string // sorted
	Conflicts int
	Orphans   map[string]int64
}

type builder struct {
	model   *Model
	current map[string][]Row
	masked  bool
}

// Build works out all the documents of one name.
func (l *Ledger) Build(document *Place, masked bool) Documents {
	b := builder{l.Model, map[string][]Row{}, masked}
	for _, t := range l.Model.Tables {
		b.current[t.Name] = l.Current(t.Name)
	}
	claims, built := map[string][]Row{}, Documents{Orphans: map[string]int64{}}
	for _, row := range l.Model.Table(document.Table).sorted(b.current[document.Table], document.Order) {
		if key := row.pick(document.Key); strings.Join(key, "") != "" {
			claims[strings.Join(key, "\xFF")] = append(claims[strings.Join(key, "\xFF")], row)
		} else {
			built.Orphans[document.Name]++
		}
	}
	for rows := range maps.Values(claims) {
		if len(rows) > 1 && len(document.Order) == 0 {
			built.Conflicts++
		} else {
			built.Lines = append(built.Lines, b.object(document, rows[0]))
		}
	}
	slices.Sort(built.Lines)
	b.countOrphans(document, document.Name, built.Orphans)
	return built
}

func (p *Place) links(parent, child Row) bool {
	value := parent.pick(p.Parent)
	return !slices.Contains(value, "") && slices.Equal(value, child.pick(p.Own))
}

func (b builder) object(p *Place, row Row) string {
	var members []string
	for _, c := range b.model.Table(p.Table).Columns {
		if p.Columns == nil || slices.Contains(p.Columns, c.Name) {
			members = append(members, `"`+c.Name+`":`+b.value(c, row[c.Name]))
		}
	}
	for _, child := range p.Nest {
		var objects []string
		for _, below := range b.model.Table(child.Table).sorted(b.current[child.Table], child.Order) {
			isWanted := child.Versions == nil || slices.Contains(child.Versions, below["ver"])
			if child.links(row, below) && isWanted && (child.Limit == 0 || len(objects) < child.Limit) {
				objects = append(objects, b.object(child, below))
			}
		}
		part := "[" + strings.Join(objects, ",") + "]"
		if !child.Many {
			part = append(objects, "null")[0]
		}
		if b.masked && (!slices.Equal(b.marks(p, child.Parent), b.marks(child, child.Own)) || slices.Contains(b.marks(child, child.chosenBy()), true)) {
			part = "null"
		}
		members = append(members, `"`+child.Name+`":`+part)
	}
	return "{" + strings.Join(members, ",") + "}"
}

// chosenBy lists the columns that decide which rows a part has.
func (p *Place) chosenBy() (names []string) {
	if p.Versions != nil {
		names = append(names, "ver")
	}
	for _, term := range p.Order {
		if p.Limit > 0 {
			names = append(names, strings.TrimPrefix(term, "-"))
		}
	}
	return names
}

func (b builder) marks(p *Place, names []string) (pii []bool) {
	for _, name := range names {
		pii = append(pii, slices.ContainsFunc(b.model.Table(p.Table).Columns, func(c Column) bool { return c.Name == name && c.PII }))
	}
	return pii
}

func (b builder) value(c Column, text string) string {
	switch {
	case text == "" || (b.masked && c.PII):
		return "null"
	case c.Type == "text" || c.Type == "date":
		quoted, _ := json.Marshal(text)
		return string(quoted)
	}
	return text
}

func (b builder) countOrphans(p *Place, path string, orphans map[string]int64) {
	for _, child := range p.Nest {
		for _, row := range b.current[child.Table] {
			if child.Many && !slices.ContainsFunc(b.current[p.Table], func(parent Row) bool { return child.links(parent, row) }) {
				orphans[path+"."+child.Name]++
			}
		}
		b.countOrphans(child, path+"."+child.Name, orphans)
	}
}

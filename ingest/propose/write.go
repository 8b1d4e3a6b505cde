package propose

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"dossier/model"
)

// The YAML is built as nodes, so that any name in a file stays a name.

func text(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

func plain(value any) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)} }

func list(values []string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, value := range values {
		n.Content = append(n.Content, text(value))
	}
	return n
}

type yamlMap struct{ *yaml.Node }

func block() yamlMap { return yamlMap{&yaml.Node{Kind: yaml.MappingNode}} }

func inline() yamlMap { return yamlMap{&yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}} }

// set returns the key, which takes comments above it.
func (m yamlMap) set(key string, value *yaml.Node) *yaml.Node {
	m.Content = append(m.Content, text(key), value)
	return m.Content[len(m.Content)-2]
}

func (m yamlMap) setText(key, value string) {
	if value != "" {
		m.set(key, text(value))
	}
}

func comment(notes ...string) (lines string) {
	for _, note := range notes {
		if note != "" {
			lines += "\n# Unsure: " + strings.Join(strings.Fields(note), " ") + "."
		}
	}
	return strings.TrimPrefix(lines, "\n")
}

func namesOf(columns []*column) (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

func write(tables []*table, root *place) string {
	all, declared := block(), block()
	if tables[0].source != "" {
		all.set("sources", sourcesNode(tables[0].source).Node)
	}
	all.set("tables", declared.Node)
	all.Content[0].HeadComment = "# Proposed by `dossier init`. Check the keys, the pii marks and each Unsure; then run `dossier apply`."
	for _, t := range tables {
		declared.set(t.name, t.node(tables)).HeadComment = comment(t.notes...)
	}
	if root != nil {
		documents, document := block(), block()
		name := strings.TrimLeft(notInADocumentName.ReplaceAllString(root.table.name, ""), "0123456789_")
		documents.set(cmp.Or(name[:min(len(name), 100)], "document"), document.Node)
		all.set("documents", documents.Node).HeadComment = comment(unplaced(tables, root))
		document.setText("table", root.table.name)
		// People look a policy up by its number, not by a database's own key.
		key := root.table.where(func(c *column) bool { return c.isOwn() && c.isUnique() && endsIn(c.name, numberWords) && !c.pii })
		key = key[:min(len(key), 1)]
		if len(key) == 0 {
			key = root.table.key
		}
		document.set("key", list(namesOf(key)))
		root.nestIn(document)
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	_ = encoder.Encode(all.Node) // it writes plain nodes to memory
	return out.String()
}

var notInADocumentName = regexp.MustCompile(`[^a-z0-9_]`)

func unplaced(tables []*table, root *place) string {
	var has func(*place, *table) bool
	has = func(p *place, t *table) bool {
		return p.table == t || slices.ContainsFunc(p.nest, func(child *place) bool { return has(child, t) })
	}
	var left []string
	for _, t := range tables {
		if !has(root, t) {
			left = append(left, t.name)
		}
	}
	if left == nil {
		return ""
	}
	return "no join leads from " + root.table.name + " to " + strings.Join(left, ", ")
}

var patternSyntax = regexp.MustCompile(`[*?\[\]{}\\]`)

// pattern is "" where the files' names find the table by themselves.
func (t *table) pattern(tables []*table) string {
	named := &model.Model{}
	for _, other := range tables {
		named.Tables = append(named.Tables, &model.Table{Name: other.name})
	}
	if !slices.ContainsFunc(t.members, func(name string) bool {
		route, err := named.Route("", "", name)
		return err != nil || route.Table.Name != t.name
	}) {
		return ""
	}
	stem := stemOf(t.members[0])
	quoted := patternSyntax.ReplaceAllString(stem, `\$0`)
	if slices.ContainsFunc(tables, func(other *table) bool {
		return other != t && strings.HasPrefix(model.Unpacked(other.members[0]), stem)
	}) {
		if first := model.Unpacked(t.members[0]); first != stem+path.Ext(first) {
			return quoted + "[-_. ][0-9]*"
		}
		return quoted + ".*"
	}
	return quoted + "*"
}

func (t *table) node(tables []*table) *yaml.Node {
	n, format, columns := block(), inline(), block()
	n.setText("description", t.description)
	if t.key != nil {
		n.set("key", list(namesOf(t.key)))
	} else if t.source == "" {
		n.setText("mode", string(model.Append))
	}
	if from := inline(); t.source != "" {
		from.setText("source", t.source)
		from.setText("table", t.object)
		n.set("from", from.Node)
	}
	n.setText("files", t.pattern(tables))
	format.setText("sheet", t.format.Sheet)
	format.setText("encoding", t.format.Encoding)
	format.setText("dates", t.format.Dates)
	format.setText("decimal", t.format.Decimal)
	if len(format.Content) > 0 {
		n.set("format", format.Node)
	}
	for _, c := range t.columns {
		node := c.node()
		node.LineComment = comment(c.note)
		columns.set(c.name, node)
	}
	n.set("columns", columns.Node)
	return n.Node
}

func (c *column) node() *yaml.Node {
	n := inline()
	n.setText("type", c.typ.String())
	if c.source.Position > 0 {
		n.set("from", plain(c.source.Position))
	} else if !model.SameName(c.source.Name, c.name) {
		n.setText("from", c.source.Name)
	}
	if c.pii {
		n.set("pii", plain(true))
	}
	if c.files < len(c.table.members) {
		n.set("optional", plain(true))
	}
	if c.nulls != nil {
		n.set("null_if", list(c.nulls))
	}
	n.setText("description", c.description)
	if len(n.Content) == 2 {
		return n.Content[1]
	}
	return n.Node
}

func (p *place) nestIn(n yamlMap) {
	if len(p.nest) == 0 {
		return
	}
	nest := block()
	n.set("nest", nest.Node)
	for _, child := range p.nest {
		part, join := block(), inline()
		if child.many {
			part.setText("many", child.table.name)
		} else {
			part.setText("one", child.table.name)
		}
		for i, above := range child.above {
			join.setText(above.name, child.own[i].name)
		}
		join.LineComment = comment(child.note)
		part.set("join", join.Node)
		child.nestIn(part)
		nest.set(child.name, part.Node)
	}
}

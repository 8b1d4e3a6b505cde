package propose

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"dossier/model"
)

func namesOf(columns []*column) (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

func write(tables []*table, root *place) string {
	all, declared := block(), block()
	if tables[0].source != nil {
		all.set("sources", tables[0].source.node().Node)
	}
	all.set("tables", declared.Node)
	all.Content[0].HeadComment = "# Proposed by `dossier init`. Check the keys, the pii marks and each Unsure; then run `dossier apply`."
	for _, t := range tables {
		declared.set(t.name, t.node(tables)).HeadComment = comment(append(t.notes, t.keyNote())...)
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
	return all.String()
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
	if len(t.tables) < 2 && !slices.ContainsFunc(t.members, func(name string) bool {
		route, err := named.Route("", "", name)
		return err != nil || route.Table.Name != t.name
	}) {
		return ""
	}
	return t.series.pattern(tables)
}

// pattern matches its own files, and those of no other table.
func (s *series) pattern(tables []*table) string {
	quoted := patternSyntax.ReplaceAllString(s.stem, `\$0`)
	if slices.ContainsFunc(tables, func(other *table) bool { return other.series != s && strings.HasPrefix(other.stem, s.stem) }) {
		if first := model.Unpacked(s.members[0]); first != s.stem+path.Ext(first) {
			return quoted + "[-_. ][0-9]*"
		}
		return quoted + ".*"
	}
	return quoted + "*"
}

func (t *table) node(tables []*table) *yaml.Node {
	n, columns := block(), block()
	n.setText("description", t.description)
	if t.key != nil {
		n.set("key", list(namesOf(t.key)))
	} else if t.source == nil {
		n.setText("mode", string(model.Append))
	}
	if from := inline(); t.source != nil {
		from.setText("source", t.source.name)
		from.setText("table", t.object)
		n.set("from", from.Node)
	}
	n.setText("files", t.pattern(tables))
	n.setRecords(t.records)
	n.setFormat(t.format)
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
	n.setField("from", c.name, c.source)
	n.setFlag("pii", c.pii)
	n.setFlag("optional", c.files < len(c.table.members))
	if len(c.nulls) > 0 {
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

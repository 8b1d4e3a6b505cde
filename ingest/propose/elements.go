package propose

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/ingest/unwrap"
	"dossier/model"
)

// In JSON and XML, each list of elements is a table. Its columns are the values below one element that lie in no further list,
// and the key of the element above. A file replaces all the rows below each element that it has.

// JSON with more names than this is likely to use data as names, and its nested values are kept as JSON.
const mostElements = 500

var envelopeID = regexp.MustCompile(`batch|file|message|request|export|extract|run|sender|carrier|schema`)

func isList(e *format.Element) bool { return e.Repeats || e.IsArray }

func hasParts(e *format.Element) bool { return len(e.Children) > 0 }

func hasList(e *format.Element) bool {
	return slices.ContainsFunc(e.Children, func(child *format.Element) bool { return (isList(child) && hasParts(child)) || hasList(child) })
}

func countElements(e *format.Element) int {
	n := 1
	for _, child := range e.Children {
		n += countElements(child)
	}
	return n
}

func merge(into, from *format.Element) {
	into.Repeats, into.IsArray, into.HasValue = into.Repeats || from.Repeats, into.IsArray || from.IsArray, into.HasValue || from.HasValue
	for _, child := range from.Children {
		if at := slices.IndexFunc(into.Children, func(e *format.Element) bool { return model.SameName(e.Name, child.Name) }); at >= 0 {
			merge(into.Children[at], child)
		} else {
			into.Children = append(into.Children, child)
		}
	}
}

// outline gives the elements of all the series' files.
type outline struct {
	*series
	top *format.Element

	isXML bool
}

// addElements reports false for files that are neither XML nor nested JSON.
func (s *series) addElements() (found bool, _ error) {
	o := &outline{series: s, top: &format.Element{}}
	err := s.eachMember(func(m *unwrap.Member) error {
		own, isXML, err := format.Outline(m, catalog.DefaultLimits())
		if own != nil {
			merge(o.top, own)
		}
		o.isXML = o.isXML || isXML
		return err
	})
	if !o.isXML && (err != nil || !slices.ContainsFunc(o.top.Children, hasParts) || countElements(o.top) > mostElements) {
		return false, nil //nolint:nilerr // reading it as a table has the fault too
	} else if err != nil {
		return true, err
	}
	extension := path.Ext(model.Unpacked(s.members[0]))
	o.top.Repeats = o.top.Repeats || extension == ".ndjson" || extension == ".jsonl"
	unread, err := o.addBelow(o.top, nil)
	switch {
	case len(s.tables) == 0:
		return true, errors.Join(err, fmt.Errorf("%s has no elements with values", s.members[0]))
	case unread != nil:
		s.tables[0].note("these belong to no row, so they are not read: %s", strings.Join(unread, ", "))
	case len(s.tables) == 1 && s.tables[0].records.Each == ".":
		s.tables[0].records.Each = "" // so that fields which are added later are kept too
	}
	return true, err
}

// addBelow passes through the elements that only wrap others, and lists their own values.
func (o *outline) addBelow(e *format.Element, at []string) (unread []string, err error) {
	isValue := func(child *format.Element) bool { return child.HasValue && !hasParts(child) }
	namesIt := func(child *format.Element) bool {
		about, identifies := subject(identifier(child.Name, ""))
		return isValue(child) && identifies && !envelopeID.MatchString(about)
	}
	if isList(e) || slices.ContainsFunc(e.Children, namesIt) || (!hasList(e) && slices.ContainsFunc(e.Children, isValue)) {
		return nil, o.addRows(e, at, nil, 0)
	}
	for _, child := range e.Children {
		below := append(slices.Clone(at), child.Name)
		if isValue(child) {
			unread = append(unread, strings.Join(below, "."))
			continue
		}
		more, failure := o.addBelow(child, below)
		unread, err = append(unread, more...), errors.Join(err, failure)
	}
	return unread, err
}

// nestedList is a list at some path below a row.
type nestedList struct {
	*format.Element
	path []string
}

// addRows adds the table of a list that lies so many elements below the rows of its parent, and then those of the lists within it.
func (o *outline) addRows(e *format.Element, at []string, parent *table, depth int) (err error) {
	t := o.newTable(o.stem)
	t.records.Each, t.parent = ".", parent
	if at != nil {
		t.name, t.records.Each = identifier(e.Name, "table"), strings.Join(at, ".")
	}
	if parent != nil {
		for _, c := range parent.identity() {
			t.inherit(c, strings.Repeat("../", depth)+c.source.Name)
		}
		// The outermost element is what is sent again, so the rows below one that it has lost go too.
		if outermost := parent.records.ReplaceBy; outermost != nil {
			t.records.ReplaceBy = t.records.ReplaceBy[:len(outermost)]
		}
	}
	if e.HasValue {
		t.declare(singular(t.name), ".")
	}
	lists := o.declareValues(t, e, nil)
	if len(t.columns) > len(t.inherited) {
		if err := o.add(t); err != nil {
			return err
		}
	}
	for _, list := range lists {
		if t.key == nil && !o.isXML && t.rows > 0 {
			c := t.declare(strings.Join(list.path, "_"), strings.Join(list.path, "."))
			c.typ, c.pii, c.files, c.note = model.Type{Kind: model.JSON}, true, len(o.members), "with a key for this table, this list could be a table too"
			c.sortHashes()
			continue
		}
		err = errors.Join(err, o.addRows(list.Element, slices.Concat(at, list.path), t, len(list.path)))
	}
	return err
}

// identity lists the columns by which the rows within the table's own are joined to it, or else to its parent.
func (t *table) identity() []*column {
	if t.key == nil {
		return t.inherited
	}
	return t.key
}

func (o *outline) declareValues(t *table, e *format.Element, at []string) (lists []nestedList) {
	for _, child := range e.Children {
		below := append(slices.Clone(at), child.Name)
		if isList(child) && (hasParts(child) || o.isXML) {
			lists = append(lists, nestedList{child, below})
			continue
		}
		if child.HasValue || !hasParts(child) {
			t.declare(strings.Join(below, "_"), strings.Join(below, "."))
		}
		lists = append(lists, o.declareValues(t, child, below)...)
	}
	return lists
}

package format

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"dossier/catalog"
	"dossier/ingest/unwrap"
	"dossier/model"
)

// JSON and XML are read as a stream of elements that begin, have a value and end. Nothing of the file is kept but the values that are wanted:
//
//  1. Each path in the file has one Element, which knows the fields that want its value.
//  2. When an element of an `each` begins, or one above it that a ../ names, a frame is opened for its fields.
//  3. When the element of the `each` ends, it is a row, made of its own frame and those above.
//  4. The row is given out when the outermost of those ends, since a parent's fields may come after its children.
//     If many rows wait, they go as soon as all those fields have come.
//
// With `each: policies.covers` and the fields code and ../ref:
//
//	{"policies": [{"covers": [{"code": "A"}, {"code": "B"}], "ref": "P1"}]}
//	              ^ a frame for ref       ^ row A waits  ^ row B waits  ^ both are given out, with P1

const (
	// Up to this many rows wait without a look at whether they need to.
	fewWaiting = 1000
	// About what a waiting row takes besides its values.
	rowOverhead = 200
)

// Element stands for all the elements of a file that have one path. An array in JSON is its members, each under the array's name.
type Element struct {
	Name     string
	Children []*Element
	// Count is how often it has come, and Repeats says that it has come twice within one parent.
	// IsArray says that it has been one in JSON, and HasValue that it has had text.
	Count                      int64
	Repeats, IsArray, HasValue bool

	parent *Element
	// byName has its children by their folded names, and as spelled. A name with dots in it leads further down.
	byName map[string]*Element
	// index counts it within its parent from 1, and inParent is the parent's Count at that time.
	index, inParent int64

	captures []*capture
	anchors  []anchor
	rows     *rowGroup
}

// capture is a field of some rows. up says which of their frames it is in.
type capture struct {
	rows *rowGroup
	name string
	up   int
	// field is its place in the header, from 1. It has none until a value has come.
	field int
}

type anchor struct {
	rows *rowGroup
	up   int
}

type frame struct {
	fields []int
	cells  []Cell
	// empty counts the fields that have come without a value.
	empty int
	// fault says why a field has no one value.
	fault *catalog.Problem
}

type treeRow struct {
	rows    *rowGroup
	frames  []*frame
	line    int64
	indexes []int64
}

// rowGroup is the rows of one `each`.
type rowGroup struct {
	group
	header  Header
	element *Element
	// frames are the open ones: the row's own, and then those above. wanted counts the fields of each.
	frames []*frame
	wanted []int
	line   int64

	waiting      []treeRow
	waitingBytes int
	undeclared   int
}

// walker reads a little more of a file into a tree, or returns io.EOF.
type walker func() error

type tree struct {
	limits   catalog.Limits
	root     *Element
	elements int
	// ignored stands for all elements past the limit on their number.
	ignored *Element
	groups  []*rowGroup

	ready []treeRow
	row   treeRow
	cells []Cell
	err   error
}

func newTree(limits catalog.Limits) *tree {
	return &tree{limits: limits, root: &Element{byName: map[string]*Element{}}, ignored: &Element{}}
}

// Outline gives the elements of a JSON or XML file, below one without a name. It is nil for any other file.
func Outline(m *unwrap.Member, limits catalog.Limits) (top *Element, isXML bool, _ error) {
	text, start := decode(m, model.Format{})
	t, newWalker := newTree(limits), newJSONWalker
	isXML = xmlStart.Match(start)
	if isXML {
		newWalker = newXMLWalker
	} else if !jsonStart.Match(start) {
		return nil, false, nil
	}
	for step := newWalker(t, text); ; {
		if err := step(); errors.Is(err, io.EOF) {
			return t.root, isXML, nil
		} else if err != nil {
			return nil, isXML, err
		}
	}
}

func (f *File) openTree(newWalker func(*tree, io.Reader) walker, text io.Reader, layouts []Options) {
	t := newTree(layouts[0].Limits)
	for number, o := range layouts {
		_, path := model.SplitPath(o.Records.Each)
		element := t.declare(t.root, path)
		if element.rows == nil {
			element.rows = &rowGroup{element: element, header: Header{Grows: true, Path: t.pathOfRow}}
			t.groups = append(t.groups, element.rows)
			element.rows.reach(0)
		}
		f.add(&element.rows.group, number, o, &element.rows.header)
		for _, name := range slices.Sorted(maps.Keys(o.Expected)) {
			t.want(element.rows, name)
		}
	}
	step := newWalker(t, text)
	f.next = func() (*group, []Cell, int64, error) {
		for len(t.ready) == 0 && t.err == nil {
			t.err = cmp.Or(step(), t.err)
		}
		if len(t.ready) > 0 {
			return t.takeRow()
		}
		if errors.Is(t.err, io.EOF) {
			return nil, nil, 0, t.checkPaths()
		}
		return nil, nil, 0, t.err
	}
}

// declare finds or adds the element at a path that the model names. A name in the file may have dots too, and then stands for several steps.
func (t *tree) declare(from *Element, path []string) *Element {
	elements := []*Element{from}
	for i, name := range path {
		path[i] = model.Fold(name[strings.LastIndexByte(name, ':')+1:]) // namespaces are left off
		if name[0] == '@' && path[i][0] != '@' {
			path[i] = "@" + path[i]
		}
		elements = append(elements, cmp.Or(elements[i].byName[path[i]], &Element{}))
		if elements[i+1].parent == nil {
			elements[i+1] = t.addChild(elements[i], path[i])
		}
		for above := range i {
			elements[above].byName[strings.Join(path[above:i+1], ".")] = elements[i+1]
		}
	}
	return elements[len(path)]
}

func (t *tree) addChild(parent *Element, name string) *Element {
	child := &Element{Name: name, parent: parent, byName: map[string]*Element{}}
	parent.Children, parent.byName[model.Fold(name)] = append(parent.Children, child), child
	t.elements++
	return child
}

// reach gives the rows frames up to so many elements above their own, and returns that one, or nil if it is above the top.
func (g *rowGroup) reach(up int) *Element {
	element := g.element
	for level := 0; element != nil; level, element = level+1, element.parent {
		if level == len(g.frames) {
			element.anchors = append(element.anchors, anchor{g, level})
			g.frames, g.wanted = append(g.frames, &frame{}), append(g.wanted, 0)
		}
		if level == up {
			break
		}
	}
	return element
}

func (t *tree) want(g *rowGroup, name string) {
	up, path := model.SplitPath(name)
	from := g.reach(up)
	if from == nil {
		return
	}
	element := t.declare(from, path)
	if !slices.ContainsFunc(element.captures, func(c *capture) bool { return c.rows == g && c.name == name }) {
		element.captures = append(element.captures, &capture{rows: g, name: name, up: up})
		g.wanted[up]++
	}
}

// child finds the element for a name in the file.
func (t *tree) child(parent *Element, name []byte) *Element {
	if found := parent.byName[string(name)]; found != nil {
		return found
	}
	found := parent.byName[model.Fold(string(name))]
	// A map whose keys are data would otherwise add an element for each.
	if t.elements >= t.limits.Columns || parent == t.ignored {
		return cmp.Or(found, t.ignored)
	}
	if found == nil {
		found = t.addChild(parent, string(name))
	}
	if found.Count == 0 && found.parent == parent {
		found.Name = string(name)
	}
	parent.byName[string(name)] = found
	t.elements++
	return found
}

func (t *tree) begin(e *Element, line int64) {
	var inParent int64
	if e.parent != nil {
		inParent = e.parent.Count
	}
	if e.inParent != inParent {
		e.index, e.inParent = 0, inParent
	}
	e.Count++
	e.index++
	e.Repeats = e.Repeats || e.index > 1
	for _, a := range e.anchors {
		a.rows.frames[a.up] = &frame{}
	}
	if e.rows != nil {
		e.rows.line = line
	}
}

// value takes a cell that lasts only for the call.
func (t *tree) value(e *Element, cell Cell) {
	if !e.HasValue && e.captures == nil {
		t.noteUndeclared(e)
	}
	e.HasValue = true
	if e.captures != nil {
		cell.Text, cell.JSON = slices.Clone(cell.Text), slices.Clone(cell.JSON)
	}
	for _, c := range e.captures {
		own := c.rows.frames[c.up]
		if c.field == 0 {
			c.rows.header.Names = append(c.rows.header.Names, c.name)
			c.field = len(c.rows.header.Names)
		}
		if slices.Contains(own.fields, c.field-1) {
			own.fail(c, "the row has this more than once; give such elements a table of their own, with `each`")
			continue
		}
		own.fields, own.cells = append(own.fields, c.field-1), append(own.cells, cell)
		c.rows.waitingBytes += len(cell.Text)
	}
}

// noValue notes a null or an empty element, so that no row waits for it.
func (t *tree) noValue(e *Element) {
	for _, c := range e.captures {
		c.rows.frames[c.up].empty++
	}
}

func (f *frame) fail(c *capture, reason string) {
	f.fault = cmp.Or(f.fault, &catalog.Problem{Column: c.name, Reason: reason})
}

// noteUndeclared adds a field that nothing reads to the header of the nearest rows above it. It gets no values there.
func (t *tree) noteUndeclared(e *Element) {
	var path []string
	for ; e != nil && e.rows == nil; e = e.parent {
		if e.captures != nil {
			return
		}
		path = slices.Insert(path, 0, e.Name)
	}
	if e != nil && path != nil && e.rows.undeclared < catalog.MostUndeclared {
		e.rows.undeclared++
		e.rows.header.Names = append(e.rows.header.Names, strings.Join(path, "."))
	}
}

func (t *tree) end(e *Element) {
	if g := e.rows; g != nil {
		row := treeRow{rows: g, frames: slices.Clone(g.frames), line: g.line}
		for above := e; above != nil; above = above.parent {
			row.indexes = append(row.indexes, above.index)
		}
		g.waiting = append(g.waiting, row)
		g.waitingBytes += rowOverhead
		if len(g.waiting) > fewWaiting && g.hasAllAbove() {
			t.release(g)
		} else if len(g.frames) > 1 && g.waitingBytes > t.limits.LineBytes {
			t.err = problem(g.line, "over %s of rows wait for a field of an element that encloses them; put that field before them, "+
				"take it out of the table's `from`, or raise --max-line-size", humanize.IBytes(uint64(t.limits.LineBytes)))
		}
	}
	for _, a := range e.anchors {
		if a.up == len(a.rows.frames)-1 {
			t.release(a.rows)
		}
	}
}

// hasAllAbove reports whether the open elements above the rows have had all their fields. The row's own parent may be among them.
func (g *rowGroup) hasAllAbove() bool {
	outermost := len(g.frames) - 1
	for up := 1; up <= outermost; up++ {
		if len(g.frames[up].fields)+g.frames[up].empty < g.wanted[up] {
			return false
		}
	}
	return true
}

func (t *tree) release(g *rowGroup) {
	t.ready = append(t.ready, g.waiting...)
	g.waiting, g.waitingBytes = g.waiting[:0], 0
}

func (t *tree) takeRow() (*group, []Cell, int64, error) {
	t.row, t.ready = t.ready[0], t.ready[1:]
	g := t.row.rows
	t.cells = append(t.cells[:0], make([]Cell, len(g.header.Names))...)
	for _, own := range t.row.frames {
		if own.fault != nil {
			fault := *own.fault
			fault.Line = t.row.line
			return &g.group, nil, t.row.line, &BadRecord{Problem: &fault}
		}
		for i, field := range own.fields {
			t.cells[field] = own.cells[i]
		}
	}
	return &g.group, t.cells, t.row.line, nil
}

func (t *tree) pathOfRow() string {
	var steps []string
	e := t.row.rows.element
	for _, index := range t.row.indexes {
		if e.Repeats {
			steps = slices.Insert(steps, 0, fmt.Sprintf("%s[%d]", e.Name, index))
		} else if e.Name != "" {
			steps = slices.Insert(steps, 0, e.Name)
		}
		e = e.parent
	}
	return strings.Join(steps, ".")
}

// checkPaths ends a file. One without rows is right only if it is empty where they would be. Otherwise their path is likely to be wrong.
func (t *tree) checkPaths() error {
	if slices.ContainsFunc(t.groups, func(g *rowGroup) bool { return g.element.Count > 0 || g.element.HasValue }) {
		return io.EOF
	}
	missing := t.groups[0].element
	for missing.parent != nil && missing.parent.Count == 0 {
		missing = missing.parent
	}
	if missing.parent == nil {
		return io.EOF
	}
	var others []string
	for _, e := range missing.parent.Children {
		if e.Count > 0 && (len(e.Children) > 0 || missing.parent == t.root) {
			others = append(others, e.Name)
		}
	}
	if others == nil {
		return io.EOF
	}
	return problem(0, "the file has no element %s where the table's `each` has one; %s", missing.Name, model.Suggest(missing.Name, others))
}

package format

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"dossier/catalog"
	"dossier/ingest/unwrap"
	"dossier/model"
)

// File reads a file once for several layouts.
//
// Layouts that see the same records are a group: all of a delimited file's, those of one sheet, or those with one `each`.
// Each record of a group is offered to each of its layouts, which takes it if its `when` allows, and then cuts it into its own fields.
type File struct {
	// next gives the file's next record.
	next     func() (*group, []Cell, int64, error)
	branches []*branch

	// The record in hand, the layouts that it has yet to be offered to, and whether one has taken it.
	group   *group
	record  []Cell
	line    int64
	err     error
	pending []*branch
}

type group struct {
	branches []*branch
	records  int64
	// totals is here if the layouts see the same cells, and otherwise each has its own.
	totals *totalRows
}

// branch is one layout's view of the file.
type branch struct {
	Options
	number int
	group  *group
	header *Header
	// cut turns a record into the layout's cells. It is nil where they are the same.
	cut func(record []Cell, line int64) ([]Cell, error)
	// field gives one value of a record that has not been cut.
	field  func(record []Cell, name string) []byte
	takes  bool
	totals *totalRows
}

// OpenShared starts reading. Its layouts must agree in how the file is cut into records.
func OpenShared(m *unwrap.Member, layouts []Options) (*File, error) {
	f := &File{branches: make([]*branch, len(layouts))}
	if err := f.open(m, layouts); err != nil {
		return nil, err
	}
	for _, b := range f.branches {
		if b.cut != nil {
			b.totals = newTotalRows(b.header, b.Options)
		} else if b.header.Typed && (b.group.totals == nil || b.Format.TotalRows != "") {
			b.group.totals = newTotalRows(b.header, b.Options)
		}
		for _, name := range b.Records.ChosenBy() {
			if h := b.header; h.Line > 0 && !model.ContainsName(h.Names, name) && positionOf(name) == 0 {
				return nil, problem(
					h.Line,
					"the header lacks %s, by which the table chooses its rows; add it, or correct `when`, `skip` or `repeat_count`",
					name,
				)
			}
		}
	}
	return f, nil
}

// joined gives the options for what some layouts read together: the first one's format, with any one's control records, and all their names.
func joined(layouts []Options) Options {
	o := layouts[0]
	o.Expected = maps.Clone(o.Expected)
	for _, other := range layouts[1:] {
		maps.Copy(o.Expected, other.Expected)
		o.Format.HeaderRecord = joinControls(o.Format.HeaderRecord, other.Format.HeaderRecord)
		o.Format.TrailerRecord = joinControls(o.Format.TrailerRecord, other.Format.TrailerRecord)
		o.Format.FooterRows, o.Format.Notes = max(o.Format.FooterRows, other.Format.FooterRows), cmp.Or(o.Format.Notes, other.Format.Notes)
		o.Format.Quotes = o.Format.Quotes || other.Format.Quotes
	}
	return o
}

// joinControls gives a record that states the count and the totals of both.
func joinControls(a, b *model.Control) *model.Control {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return &model.Control{Starts: a.Starts, Count: cmp.Or(a.Count, b.Count), CountsAll: a.CountsAll || b.CountsAll, Totals: slices.Concat(a.Totals, b.Totals)}
}

func positionOf(name string) int {
	position, _ := strconv.Atoi(name)
	return max(0, position)
}

// add makes a layout part of a group, with the cells of that header.
func (f *File) add(g *group, number int, o Options, header *Header) *branch {
	b := &branch{Options: o, number: number, group: g, header: header}
	known, bound := map[string]int{}, 0
	b.field = func(record []Cell, name string) []byte {
		for ; bound < len(header.Names); bound++ {
			known[model.Fold(header.Names[bound])] = bound + 1
		}
		at, below := cmp.Or(known[name], positionOf(name)), []string(nil)
		if at == 0 {
			below = strings.Split(name, ".")
			at, below = known[below[0]], below[1:]
		}
		if at == 0 || at > len(record) {
			return nil
		}
		return record[at-1].Below(below).Text
	}
	g.branches, f.branches[number] = append(g.branches, b), b
	return b
}

// share gives a function that has all layouts take their records from one reader.
func (f *File) share(layouts []Options) func(Reader, error) error {
	return func(r Reader, err error) error {
		if err != nil {
			return err
		}
		g := &group{}
		for number, o := range layouts {
			f.add(g, number, o, r.Header())
		}
		f.follow(g, r.Next)
		return nil
	}
}

// follow adds a group's records after those that the file has so far.
func (f *File) follow(g *group, records recordSource) {
	earlier := f.next
	f.next = func() (*group, []Cell, int64, error) {
		if earlier != nil {
			if other, cells, line, err := earlier(); !errors.Is(err, io.EOF) {
				return other, cells, line, err
			}
			earlier = nil
		}
		cells, line, err := records()
		return g, cells, line, err
	}
}

// Header describes the fields of one layout's records.
func (f *File) Header(layout int) *Header { return f.branches[layout].header }

// Field gives a value of the record that Next has just returned for the layout, by a folded name from its ChosenBy.
func (f *File) Field(layout int, name string) []byte {
	return bytes.TrimSpace(f.branches[layout].field(f.record, name))
}

// Stated is what the header and trailer records say for one layout. It is complete at the file's end.
func (f *File) Stated(layout int) (own []Statement) {
	b := f.branches[layout]
	for _, control := range b.Format.Controls() {
		for _, other := range b.group.branches {
			for _, s := range other.header.Stated {
				isIt := func(field model.FixedField) bool { return field.Name == s.Column && field.From == s.From }
				if slices.ContainsFunc(control.Fields(), isIt) {
					own = append(own, s)
				}
			}
		}
	}
	return own
}

// Next returns a record for one layout, as Reader.Next does. A record that cannot be read, or that no layout wants, is a *BadRecord to each.
func (f *File) Next() (layout int, cells []Cell, line int64, err error) {
	for {
		for len(f.pending) > 0 {
			b := f.pending[0]
			f.pending = f.pending[1:]
			switch broken, isBroken := f.err.(*BadRecord); { //nolint:errorlint // it is set below, unwrapped
			case isBroken:
				return b.number, nil, f.line, &BadRecord{new(*broken.Problem), broken.Text}
			case b.takes && b.cut != nil:
				skip := false
				if cells, err = b.cut(f.record, f.line); err == nil {
					skip, err = b.totals.check(cells, f.line)
				}
				if !skip {
					return b.number, cells, f.line, err
				}
			case b.takes:
				return b.number, f.record, f.line, nil
			}
		}
		f.group, f.record, f.line, f.err = f.next()
		if f.err != nil {
			broken, isBroken := errors.AsType[*BadRecord](f.err)
			if !isBroken {
				return 0, nil, f.line, f.err
			}
			f.err = broken
		}
		f.offer()
	}
}

// offer decides which layouts take the record in hand.
func (f *File) offer() {
	if f.err == nil {
		var skip bool
		skip, f.err = f.group.totals.check(f.record, f.line)
		if skip {
			return
		}
	}
	f.group.records++
	f.pending = f.group.branches
	wanted := f.err != nil
	for _, b := range f.pending {
		b.header.Records = f.group.records
		skips := b.Records.Skip != nil && b.meets(f.record, b.Records.Skip)
		b.takes = !skips && (b.Records.When == nil || b.meets(f.record, b.Records.When))
		wanted = wanted || b.takes || skips || b.Records.SkipOthers
	}
	if !wanted {
		fields := strings.Join(slices.Sorted(maps.Keys(f.pending[0].Records.When)), " and ")
		f.err = &BadRecord{Text: joinCells(f.record, ','), Problem: &catalog.Problem{Line: f.line, Reason: "no table takes a record with this " + fields +
			"; add its value to a table's `when`, or pass over it with `skip`"}}
	}
}

func (b *branch) meets(record []Cell, conditions map[string][]string) bool {
	for name, values := range conditions {
		text := bytes.TrimSpace(b.field(record, name))
		if !slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(value, string(text)) }) {
			return false
		}
	}
	return true
}

type onlyLayout struct{ *File }

func (o onlyLayout) Header() *Header { return o.File.Header(0) }

func (o onlyLayout) Next() ([]Cell, int64, error) {
	_, cells, line, err := o.File.Next()
	return cells, line, err
}

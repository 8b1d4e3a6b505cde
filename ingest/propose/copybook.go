package propose

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"dossier/ingest/copybook"
	"dossier/model"
)

// A copybook gives a table for each type of record, and one more for each list that a record has by OCCURS.

// copybookLayout is the text of one that can be read.
type copybookLayout struct{ text string }

// readCopybook gives nil if there is none.
func readCopybook(in Input) (*copybookLayout, error) {
	if in.CopybookName == "" {
		return nil, nil
	}
	types, err := readRecordTypes(in.Copybook, copybook.IBM)
	if err == nil && slices.ContainsFunc(types, func(r *recordType) bool { return len(r.fields) == 0 }) {
		err = errors.New("a record has no field that Dossier can read")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.CopybookName, err)
	}
	return &copybookLayout{in.Copybook}, nil
}

// addRecordTypes reports false if the copybook is not that of these files.
func (s *series) addRecordTypes(book *copybookLayout, start []byte) (found bool, err error) {
	f := chooseFraming(book.text, start)
	if f == nil {
		return false, nil
	}
	f.assignCodes()
	var controls []*recordType
	for _, r := range f.types {
		if r.selector != nil && r.codes != nil && controlTypeNames.MatchString(r.name) {
			controls = append(controls, r)
		} else {
			err = errors.Join(err, s.addRecordType(f, r))
		}
	}
	s.hasCopybook = true
	if len(s.tables) == 0 {
		return true, errors.Join(err, errors.New("the copybook has no records but a header and a trailer"))
	}
	first := s.tables[0]
	for _, r := range controls {
		first.addControl(f, r)
	}
	if len(start) == 0 {
		first.note("no file was given, so the encoding, the records' lengths and the dates are guesses; give init a file too, and it checks them")
	} else if f.format.IsEBCDIC() {
		first.note("ebcdic is code page 037; if brackets or accents come out wrong, set cp500, cp273 or cp1047")
	}
	return true, err
}

var countName = regexp.MustCompile(`(^|_)(count|cnt|records|recs)$`)

// addControl declares a header or a trailer, or else has the table pass over it.
func (t *table) addControl(f *framing, r *recordType) {
	isHeader := controlTypeNames.FindStringSubmatch(r.name)[3] != ""
	isMissing := len(f.merit) > 0 && f.merit[r.codes[0]] == nil && (isHeader || f.isWhole)
	control := &model.Control{Starts: r.codes[0]}
	switch {
	case r.selector.offset > 0 || r.selector.Usage != copybook.Display || len(r.codes) > 1 || isMissing:
		for selector := range t.records.When {
			t.records.Skip = map[string][]string{selector: append(t.records.Skip[selector], r.codes...)}
		}
	case isHeader:
		t.format.HeaderRecord = control
	default:
		t.format.TrailerRecord = control
		if at := slices.IndexFunc(r.fields, func(field placedField) bool { return field.Digits > 0 && countName.MatchString(field.column) }); at >= 0 {
			control.Count = new(r.fields[at].place(f.format.IsEBCDIC()))
		}
	}
}

func (s *series) addRecordType(f *framing, r *recordType) error {
	name := r.name
	if tableNoise.ReplaceAllString(name, "") == "" {
		name = s.stem
	}
	t := s.tableFor(f, r, name)
	t.notes = r.notes
	if r.selector != nil && r.codes == nil {
		t.note("nothing shows which records are of this type; put its code in `when`")
	}
	var lists []*copybook.Item
	for i, field := range r.fields {
		switch {
		case field.Name == "" || &r.fields[i] == r.selector:
		case field.list == nil:
			t.addField(field, field.field)
		case !slices.Contains(lists, field.list):
			lists = append(lists, field.list)
		}
	}
	var err error
	if len(t.columns) > 0 {
		err = s.add(t)
	}
	for _, list := range lists {
		err = cmp.Or(err, s.addList(f, r, t, list))
	}
	return err
}

func (s *series) tableFor(f *framing, r *recordType, name string) *table {
	t := s.newTable(name)
	t.format = f.format
	if r.selector != nil {
		t.place(*r.selector)
		t.records.When = map[string][]string{r.selector.field: append([]string{}, r.codes...)}
		if r.codes == nil {
			t.records.When[r.selector.field] = []string{"?"}
		}
	}
	return t
}

func (t *table) place(field placedField) {
	if !slices.ContainsFunc(t.format.Fields, func(other model.FixedField) bool { return other.Name == field.field }) {
		t.format.Fields = append(t.format.Fields, field.place(t.format.IsEBCDIC()))
	}
}

func (t *table) addField(field placedField, source string) {
	t.place(field)
	t.declare(field.column, source).declared = field.kind()
}

// addList numbers the rows of a list, since nothing says that their values differ.
func (s *series) addList(f *framing, r *recordType, parent *table, list *copybook.Item) error {
	t := s.tableFor(f, r, withoutNoise(strings.TrimPrefix(identifier(list.Name, parent.name+"_item"), r.prefix)))
	t.parent, t.records.Repeat = parent, list.Occurs
	joined := parent.key
	if joined == nil && len(parent.columns) > 0 {
		joined = append(parent.where(func(c *column) bool { return c.identifies }), parent.columns[0])[:1]
		t.note("table %s has no key, so these rows have only its %s", parent.name, joined[0].name)
	}
	for _, c := range joined {
		t.place(r.fields[slices.IndexFunc(r.fields, func(field placedField) bool { return field.field == c.source.Name })])
		t.inherit(c, c.source.Name)
	}
	for _, field := range r.fields {
		switch {
		case field.Name == "":
		case field.Name == list.DependsOn && field.list == nil:
			t.place(field)
			t.records.RepeatCount = field.field
		case field.list == list && strings.HasSuffix(field.field, "_1"):
			t.addField(field, field.column+"_"+model.Counter)
		case field.list == list:
			t.place(field)
		}
	}
	if err := t.survey(); err != nil {
		return err
	}
	t.settleTypes()
	s.tables = append(s.tables, t)
	if parent.key == nil {
		t.records.ReplaceBy, t.links = nil, nil
		return nil
	}
	position := newColumn(t, t.index.claim("position"), model.Field{Rule: &model.Rule{Value: new(model.Counter)}})
	position.typ, position.files = model.Type{Kind: model.Bigint}, len(s.members)
	position.sortHashes()
	t.columns, t.key = slices.Insert(t.columns, len(t.inherited), position), append(slices.Clone(t.inherited), position)
	return nil
}

package erased

import (
	"bytes"
	"slices"

	"dossier/model"
	"dossier/model/value"
)

// A stored document has no lineage, so each row in it is judged by what the document shows:
//
//  1. A row's values are those that it shows, those that its joins share with its parent and its children, and at the root the document's key.
//  2. If they tell that it is theirs, its PII becomes null. If its table's key is PII, it goes with all that is nested in it.
//  3. If they do not tell whose it is, or it is a view's, its PII is in doubt. A value that the document still has without them stays.
//     The others are looked at only if something points to the people: the document has had them, the row has, or it has a value of theirs
//     that is not short. Then those of their values become null, and in a view's row all do, since a view may give them in any form.
//
// For example, party 7 is erased, and the holder is joined by holder_id:
//
//	stored  {"holder_id":7,"holder":{"name":"Ann"},"drivers":[{"party_id":8,"name":"Ann"}]}
//	erased  {"holder_id":7,"holder":{"name":null},"drivers":[{"party_id":8,"name":"Ann"}]}

// Documents erases people from stored documents. It is for one goroutine.
type Documents struct {
	List *List
	// Words may be nil, and step 3 is then left out.
	Words *Words
	// Model is the one in force, which says what is PII.
	Model *model.Model
	// Kept has, as Outcome.Doubtful spells them, the values that the document in hand still has. Had says that it is known to have had the people.
	Kept map[string]bool
	Had  bool

	judges map[int]*Judge
}

// Outcome is what erasing makes of one version of a document.
type Outcome struct {
	// Body is nil if the root row goes.
	Body []byte
	// Holds says that it has a row of theirs. HasTheirKey says that the document's own key is one of their values.
	Holds, HasTheirKey bool
	// Doubtful has the values in doubt, each with its place, and Nulls counts those that are null. Both need Words.
	Doubtful []string
	Nulls    int
	// NamesThem says that a row in doubt is keyed or joined by a value that is one of their keys.
	NamesThem bool
}

// LostThemIn reports whether the next version differs from this one as erasing would make it differ.
// A delivery that changes someone else's value puts another in its place, and their row does not have the people's keys.
func (o Outcome) LostThemIn(next Outcome) bool {
	kept := map[string]bool{}
	for _, doubtful := range next.Doubtful {
		kept[doubtful] = true
	}
	return (o.NamesThem || next.Nulls > o.Nulls) && slices.ContainsFunc(o.Doubtful, func(doubtful string) bool { return !kept[doubtful] })
}

// row is one object of a document.
type row struct {
	place *model.Place
	// members are in the order of the JSON: the columns, and then the nested parts.
	names, members [][]byte
	columns        []*model.Column
	parent         *row
	// key has the texts of the document's key columns, at the root.
	key map[*model.Column]string
}

// EraseRecord takes a stored body, and the document's declaration in the model that built it.
// A conflict's body is an array of the keys of root rows. Without a body, only the key is judged.
func (e *Documents) EraseRecord(d *model.Document, key string, isConflict bool, body []byte) (o Outcome) {
	switch {
	case len(body) == 0:
		e.appendRoot(nil, d, key, &row{place: d.Root}, &o)
	case isConflict:
		o.Body = appendArray(nil, body, func(dst, element []byte) []byte {
			return e.appendRoot(dst, d, key, newRow(d.Root, d.Root.Table.KeyColumns(), nil, element), &o)
		})
	default:
		o.Body = e.appendRoot(nil, d, key, newRow(d.Root, d.Root.Shown, nil, body), &o)
	}
	return o
}

func (e *Documents) appendRoot(dst []byte, d *model.Document, key string, root *row, o *Outcome) []byte {
	root.key = map[*model.Column]string{}
	for i, part := range value.DocumentKeyParts(d.KeyColumns, key) {
		root.key[d.KeyColumns[i]] = part
	}
	verdict := e.verdict(root)
	for c, text := range root.key {
		if e.isErased(d.Root.Table, c) && (verdict == Theirs || (verdict != Others && e.Words.Reveals([]byte(text)))) {
			o.HasTheirKey = true
		}
	}
	return e.appendRow(dst, root, o)
}

func newRow(p *model.Place, columns []*model.Column, parent *row, text []byte) *row {
	r := &row{place: p, columns: columns, parent: parent}
	for name, member := range value.Children(text) {
		r.names, r.members = append(r.names, name), append(r.members, member)
	}
	return r
}

// shown gives a column's JSON, or nil.
func (r *row) shown(c *model.Column) []byte {
	if i := slices.Index(r.columns, c); i >= 0 {
		return r.members[i]
	}
	return nil
}

// find is step 1. It returns nil for a value that cannot be told.
func (r *row) find(c *model.Column) []byte {
	if text := r.shown(c); text != nil {
		return text
	}
	if text, isKey := r.key[c]; isKey {
		return value.AppendString(nil, text)
	}
	for _, j := range r.place.Join {
		if r.place.Table.Column(j.Child) == c {
			if text := r.parent.find(r.parent.place.Table.Column(j.Parent)); text != nil {
				return text
			}
		}
	}
	for i, part := range r.members[len(r.columns):] {
		child := r.place.Nest[i]
		for _, j := range child.Join {
			if first := firstRow(part); first != nil && r.place.Table.Column(j.Parent) == c {
				if text := newRow(child, child.Shown, r, first).shown(child.Table.Column(j.Child)); text != nil {
					return text
				}
			}
		}
	}
	return nil
}

func firstRow(part []byte) []byte {
	if part[0] == '{' {
		return part
	}
	for _, element := range value.Children(part) {
		return element
	}
	return nil
}

func (e *Documents) verdict(r *row) Verdict {
	t := r.place.Table
	if t.View != nil {
		if today := e.Model.TableByID(t.ID); today == nil || e.Model.ComesFromSubjects(today) {
			return InDoubt
		}
		return Others
	}
	judge, known := e.judges[t.ID]
	if !known {
		if e.judges == nil {
			e.judges = map[int]*Judge{}
		}
		judge = e.List.Judge(e.Model, t.ID)
		e.judges[t.ID] = judge
	}
	if judge == nil {
		return Others
	}
	verdict := judge.Verdict(func(dst []byte, today *model.Column) ([]byte, Presence) {
		var text []byte
		if then := t.Predecessor(today); then != nil {
			text = r.find(then)
		}
		switch {
		case text == nil:
			return dst, Unknown
		case string(text) == "null":
			return dst, Null
		}
		return append(dst, value.TextOf(text)...), Present
	})
	// Under a row of theirs, this is the version from their time.
	if verdict == OnceTheirs && r.parent != nil && e.verdict(r.parent) == Theirs {
		return Theirs
	}
	return verdict
}

// isErased takes a column of any version of the model. One that is no longer declared counts as PII.
func (e *Documents) isErased(t *model.Table, c *model.Column) bool {
	return !e.Model.Shows(t.ID, c.ID) || c.Carries == model.CarriesState || (t.View != nil && c.PII)
}

// appendRow is steps 2 and 3. It returns nil if the row goes.
func (e *Documents) appendRow(dst []byte, r *row, o *Outcome) []byte {
	t, verdict := r.place.Table, e.verdict(r)
	o.Holds = o.Holds || verdict == Theirs
	if verdict == Theirs && e.Model.TableByID(t.ID).HasPIIKey() {
		return nil
	}
	isSuspect := verdict != Others && verdict != Theirs && e.Words != nil && e.weigh(r, verdict, o)
	dst = append(dst, '{')
	for i, member := range r.members {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(append(dst, r.names[i]...), ':')
		switch {
		case i >= len(r.columns):
			dst = e.appendPart(dst, r, r.place.Nest[i-len(r.columns)], member, o)
		case verdict == Others || string(member) == "null" || !e.isErased(t, r.columns[i]):
			dst = append(dst, member...)
		case verdict == Theirs || (isSuspect && !e.Kept[r.doubtful(i)] && (t.View != nil || e.Words.Reveals(value.TextOf(member)))):
			dst = append(dst, "null"...)
		default:
			dst = append(dst, member...)
		}
	}
	return append(dst, '}')
}

func (r *row) doubtful(i int) string {
	return r.place.Path + "." + r.columns[i].Name + " " + string(r.members[i])
}

// weigh notes the values of a row in doubt, and reports whether something points to the people.
func (e *Documents) weigh(r *row, verdict Verdict, o *Outcome) (isSuspect bool) {
	t := r.place.Table
	for i, c := range r.columns {
		switch {
		case !e.isErased(t, c):
		case string(r.members[i]) == "null":
			o.Nulls++
		default:
			o.Doubtful = append(o.Doubtful, r.doubtful(i))
			isSuspect = isSuspect || (!e.Kept[r.doubtful(i)] && e.Words.has(value.TextOf(r.members[i]), secret, true))
		}
	}
	telling := slices.Clone(t.KeyColumns())
	for _, j := range r.place.Join {
		telling = append(telling, t.Column(j.Child))
	}
	for _, c := range telling {
		if text := r.find(c); text != nil && e.Words.isKey(value.TextOf(text)) {
			o.NamesThem = true
		}
	}
	return isSuspect || e.Had || verdict == OnceTheirs
}

func (e *Documents) appendPart(dst []byte, parent *row, p *model.Place, part []byte, o *Outcome) []byte {
	appendRow := func(dst, text []byte) []byte { return e.appendRow(dst, newRow(p, p.Shown, parent, text), o) }
	if part[0] == '[' {
		return appendArray(dst, part, appendRow)
	}
	// A row that is joined by one of their values is no longer joined, once that is null.
	isCutOff := slices.ContainsFunc(p.Join, func(j model.Join) bool { return e.isErased(parent.place.Table, parent.place.Table.Column(j.Parent)) })
	if !bytes.Equal(part, []byte("null")) && (!isCutOff || e.verdict(parent) != Theirs) {
		if with := appendRow(dst, part); with != nil {
			return with
		}
	}
	return append(dst, "null"...)
}

// appendArray leaves out the elements for which appendElement returns nil.
func appendArray(dst, array []byte, appendElement func(dst, element []byte) []byte) []byte {
	dst = append(dst, '[')
	start := len(dst)
	for _, element := range value.Children(array) {
		separated := dst
		if len(dst) > start {
			separated = append(dst, ',') //nolint:gocritic // dst keeps its length, in case the element goes
		}
		if with := appendElement(separated, element); with != nil {
			dst = with
		}
	}
	return append(dst, ']')
}

// WithoutPII appends a part of a document with null for every value that today's declaration does not know to be other than PII.
// It is for a replica's old versions, which do not say what model shaped them.
func WithoutPII(dst []byte, p *model.Place, part []byte) []byte {
	if part[0] == '[' {
		return appendArray(dst, part, func(dst, row []byte) []byte { return WithoutPII(dst, p, row) })
	} else if part[0] != '{' {
		return append(dst, "null"...)
	}
	dst = append(dst, '{')
	start := len(dst)
	for quoted, member := range value.Children(part) {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst = append(append(dst, quoted...), ':')
		name := string(value.TextOf(quoted))
		nested := slices.IndexFunc(p.Nest, func(child *model.Place) bool { return child.Name == name })
		switch c := p.Table.Column(name); {
		case nested >= 0:
			dst = WithoutPII(dst, p.Nest[nested], member)
		case c != nil && !c.IsErased():
			dst = append(dst, member...)
		default:
			dst = append(dst, "null"...)
		}
	}
	return append(dst, '}')
}

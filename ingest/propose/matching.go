package propose

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/value"
)

// match is one way to fill a table of the model from some records.
type match struct {
	model *model.Model
	to    *model.Table
	from  *table
	// fields are those of the records. If repeat is set, those with numbers have a counter in their place.
	fields []*column
	repeat int
	set    map[string]string

	fills map[*model.Column]*fill
	merit float64
}

// fill is what is proposed for one column. It has no origin if it is a constant.
type fill struct {
	model.Field
	origin *column
	note   string
}

var (
	number   = regexp.MustCompile(`[1-9]\d*`)
	inCents  = regexp.MustCompile(`(^|_)(cents?|pence|minor)(_|$)`)
	fullName = regexp.MustCompile(`^\PN+[ ,]\PN+$`)
)

// numbered gives the table's fields with each run of Cover1, Cover2 and so on as one, and the length of the longest.
func (t *table) numbered() (fields []*column, repeat int) {
	for _, c := range t.columns {
		at := number.FindStringIndex(c.source.Name)
		if at == nil {
			fields = append(fields, c)
			continue
		}
		counted := *c
		counted.source.Name = c.source.Name[:at[0]] + model.Counter + c.source.Name[at[1]:]
		counted.name = identifier(number.ReplaceAllString(c.name, "_"), c.name)
		n := 0
		for t.index.bySource[model.Field{Name: model.Fold(counted.source.Numbered(n + 1).Name)}] != nil {
			n++
		}
		if n > 1 && c.source.Name[at[0]:at[1]] == "1" {
			fields, repeat = append(fields, &counted), max(repeat, n)
		}
	}
	return fields, repeat
}

// owner is the table that a column is about. That is the one whose key it repeats, if any.
func owner(m *model.Model, t *model.Table, c *model.Column) *model.Table {
	for _, other := range m.Tables {
		isPart := !slices.ContainsFunc(other.Key, func(name string) bool { return t.Column(name) == nil })
		if other != t && isPart && model.ContainsName(other.Key, c.Name) && (len(other.Key) < len(t.Key) || !model.ContainsName(t.Key, c.Name)) {
			return other
		}
	}
	return t
}

// open lists the columns that nothing fills yet.
func (m *match) open() []*model.Column {
	return slices.DeleteFunc(slices.Clone(m.to.Columns), func(c *model.Column) bool {
		return m.fills[c] != nil || m.set[model.Fold(c.Name)] != "" || c.Drop
	})
}

func (m *match) spare() []*column {
	return slices.DeleteFunc(slices.Clone(m.fields), func(field *column) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(m.fills)), func(f *fill) bool { return f.origin == field })
	})
}

// others lists what the senders that are there already fill a column with.
func (m *match) others(c *model.Column) (fields []model.Field) {
	for _, mapping := range m.model.AllMappings(m.to) {
		fields = append(fields, mapping.Field(c))
	}
	return fields
}

// fit reports whether the records can fill the table.
func (m *match) fit() bool {
	m.fills = map[*model.Column]*fill{}
	m.matchNames()
	m.splitNames()
	if !m.fillsOwnColumn() || (m.repeat > 0 && !m.usesCounter(func(*model.Column) bool { return true })) {
		return false
	}
	m.matchKinds()
	filled, all := len(m.fills), len(m.fills)+len(m.open())
	for _, c := range m.open() {
		if !m.fillWithConstant(c, 2*filled >= all) {
			return false
		}
	}
	m.merit += float64(sharedWords(usualWords(withoutNoise(m.from.name)), usualWords(m.to.Name)))
	return m.repeat == 0 || m.countsRows()
}

func (m *match) fillsOwnColumn() bool {
	isAllKey := !slices.ContainsFunc(m.to.Columns, func(c *model.Column) bool { return !model.ContainsName(m.to.Key, c.Name) })
	for c := range m.fills {
		if owner(m.model, m.to, c) == m.to && (isAllKey || !model.ContainsName(m.to.Key, c.Name)) {
			return true
		}
	}
	return false
}

// countsRows reports whether the rows that one record gives differ in their keys.
func (m *match) countsRows() bool {
	return m.usesCounter(func(c *model.Column) bool { return m.to.Key == nil || model.ContainsName(m.to.Key, c.Name) })
}

func (m *match) usesCounter(among func(*model.Column) bool) bool {
	for c, f := range m.fills {
		if strings.Contains(f.String(), model.Counter) && among(c) {
			return true
		}
	}
	return false
}

// matchNames pairs the likest first.
func (m *match) matchNames() {
	type pair struct {
		c        *model.Column
		field    *column
		likeness float64
	}
	var pairs []pair
	for _, c := range m.open() {
		others, about := m.others(c), owner(m.model, m.to, c)
		for _, field := range m.fields {
			p := pair{c, field, likeness(field.name, identifier(c.Name, ""), identifier(about.Name, ""))}
			isSame := func(other model.Field) bool { return other.Name != "" && model.SameName(other.Name, field.source.Name) }
			if slices.ContainsFunc(others, isSame) {
				p.likeness = max(p.likeness, sureLikeness+0.05)
			}
			if p.likeness >= enoughLikeness && field.fitsType(c.Type) {
				pairs = append(pairs, p)
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(b.likeness, a.likeness) })
	used := map[*column]bool{}
	for _, p := range pairs {
		if m.fills[p.c] == nil && !used[p.field] {
			used[p.field] = true
			f := m.take(p.c, p.field, p.likeness)
			if at := slices.IndexFunc(pairs, func(other pair) bool { return other.c == p.c && other.likeness == p.likeness && !used[other.field] }); at >= 0 {
				f.note = "it may as well be " + pairs[at].field.source.Source()
			}
		}
	}
}

func (c *column) fitsType(t model.Type) bool {
	if t.Kind == model.Text || c.filled == 0 {
		return t.Kind == model.JSON || c.typ.Kind != model.JSON
	}
	parser := value.NewParser(c.table.format, catalog.DefaultLimits().JSONDepth)
	parser.Round = model.HalfUp // too many places are the proof's to report
	return slices.ContainsFunc(c.fitting, func(g guess) bool { return g.typ.Kind == t.Kind }) || c.share(func(example string) bool {
		_, err := parser.Append(nil, t, []byte(example))
		return err == nil
	}) > 0.9
}

func (m *match) take(c *model.Column, field *column, likeness float64) *fill {
	f := &fill{Field: field.source, origin: field}
	m.fills[c], m.merit = f, m.merit+likeness
	switch {
	case field.pii && !c.PII && !strings.HasPrefix(field.note, "marked"):
		f.note = "this field seems to be PII, and the column is not marked"
	case likeness < sureLikeness:
		f.note = "the names differ"
	}
	if codes, isWhole := m.codeList(c, field); codes != nil {
		f.Rule = &model.Rule{Map: codes}
		f.note = "the codes are matched by their letters, and are only those in these files"
		if !isWhole {
			f.note = "say what each code stands for; the other senders have " + strings.Join(m.vocabulary(c), ", ")
		}
	} else if c.Type.Kind == model.Decimal && !field.notIntegers && field.filled > 0 && inCents.MatchString(field.name) {
		f.Rule, f.note = &model.Rule{Decimals: 2}, "the last two digits are taken for decimals"
	}
	return f
}

// vocabulary is what other senders' code lists give for a column.
func (m *match) vocabulary(c *model.Column) (words []string) {
	for _, other := range m.others(c) {
		if other.Rule != nil {
			words = slices.AppendSeq(words, maps.Values(other.Rule.Map))
		}
	}
	slices.Sort(words)
	return slices.DeleteFunc(slices.Compact(words), func(word string) bool { return word == "" })
}

// codeList is nil if the field has the model's own words, or no list is known. A code that nothing explains stands for itself.
func (m *match) codeList(c *model.Column, field *column) (codes map[string]string, isWhole bool) {
	words := m.vocabulary(c)
	isKnown := func(code string) bool { return slices.Contains(words, code) }
	if len(words) == 0 || field.pii || c.PII || len(field.codes) == 0 || field.share(isKnown) == 1 {
		return nil, false
	}
	codes, isWhole = map[string]string{}, true
	for code := range field.codes {
		like := slices.DeleteFunc(slices.Clone(words), func(word string) bool {
			return !strings.HasPrefix(model.Fold(word), model.Fold(code)) && !areAlike(model.Fold(code), model.Fold(word))
		})
		codes[code] = code
		if len(like) == 1 {
			codes[code] = like[0]
		}
		isWhole = isWhole && len(like) == 1
	}
	return codes, isWhole
}

// splitNames takes a surname and a given name out of one field, as "Chen, Ana" or "Ana Chen".
func (m *match) splitNames() {
	named := func(word string) *model.Column {
		open := slices.DeleteFunc(m.open(), func(c *model.Column) bool { return !slices.Contains(usualWords(identifier(c.Name, "")), word) })
		return append(open, nil)[0]
	}
	surname, given := named("surname"), named("given")
	fields := slices.DeleteFunc(m.spare(), func(field *column) bool {
		return field.share(fullName.MatchString) < 1 || sharedWords(usualWords(field.name), []string{"party", "name"}) == 0
	})
	// A broker's name is no party's.
	slices.SortStableFunc(fields, func(a, b *column) int {
		return count(slices.Contains(usualWords(b.name), "party")) - count(slices.Contains(usualWords(a.name), "party"))
	})
	if surname == nil || len(fields) == 0 {
		return
	}
	patterns := []string{`(\S+)$`, `^(.*\S) +\S+$`}
	if fields[0].share(func(name string) bool { return strings.Contains(name, ",") }) == 1 {
		patterns = []string{`^([^,]*),`, `, *(.*)$`}
	}
	for i, c := range []*model.Column{surname, given} {
		if c == nil {
			continue
		}
		f := m.take(c, fields[0], enoughLikeness)
		f.Rule, f.note = &model.Rule{Pattern: patterns[i]}, "a whole name is split in two; check it on names of three words"
	}
}

// matchKinds pairs a column with the only spare field that can be of its kind, if no other column wants that.
func (m *match) matchKinds() {
	for _, c := range m.open() {
		isKey := model.ContainsName(m.to.Key, c.Name)
		rivals := slices.DeleteFunc(m.open(), func(other *model.Column) bool { return other.Type.Kind != c.Type.Kind })
		fields := slices.DeleteFunc(m.spare(), func(field *column) bool {
			return field.typ.Kind != c.Type.Kind || meansAnother(field.name, identifier(c.Name, ""))
		})
		if _, identifies := subject(identifier(c.Name, "")); isKey && identifies {
			rivals, fields = []*model.Column{c}, slices.DeleteFunc(m.spare(), func(field *column) bool { return !m.mayIdentify(c, field) })
		} else if c.Type.Kind == model.Text || c.Type.Kind == model.Bigint {
			continue
		}
		if len(rivals) == 1 && len(fields) == 1 {
			f := m.take(c, fields[0], enoughLikeness/2)
			f.note = cmp.Or(strings.TrimPrefix(f.note, "the names differ"), "by its values alone: no other field can be this")
		}
	}
}

// mayIdentify reports whether a field is in the key of its own records, or else points to others, as the column does.
func (m *match) mayIdentify(c *model.Column, field *column) bool {
	points := slices.ContainsFunc(m.from.links, func(l *link) bool { return slices.Contains(l.from, field) })
	if owner(m.model, m.to, c) != m.to {
		return field.fitsType(c.Type) && (points || m.from.hasKey([]*column{field}))
	}
	return field.fitsType(c.Type) && slices.Contains(m.from.key, field) && !points
}

// fillWithConstant reports false for a column of the key that nothing can fill.
func (m *match) fillWithConstant(c *model.Column, isLikely bool) bool {
	f := &fill{Field: model.Field{Rule: &model.Rule{Value: new("")}}, note: "no field was found for it"}
	others, isKey := m.others(c), model.ContainsName(m.to.Key, c.Name)
	_, identifies := subject(identifier(c.Name, ""))
	switch at := slices.IndexFunc(others, func(other model.Field) bool {
		return other.IsConstant() && !strings.Contains(*other.Rule.Value, model.Counter)
	}); {
	case isKey && (m.repeat > 0 || m.from.records.Repeat > 0) && !m.countsRows() && owner(m.model, m.to, c) == m.to:
		f.Rule.Value, f.note = new(model.Counter), "the rows of a record are numbered"
	case at >= 0 && isKey:
		f.Field, f.note = others[at], fmt.Sprint("no field was found for it, and another sender has ", strconv.Quote(*others[at].Rule.Value))
	case isKey && isLikely && c.Type.Kind == model.Text && !identifies:
		f.Rule.Value, f.note = new("unknown"), "no field was found for it; say what it is in these files"
	case isKey:
		return false
	}
	m.fills[c] = f
	return true
}

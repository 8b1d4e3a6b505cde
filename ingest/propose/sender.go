package propose

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"dossier/model"
)

// Existing is a model that a sender is to be added to.
type Existing struct {
	Files []model.File
	// Parse checks some files as one model.
	Parse func([]model.File) (*model.Model, error)
}

// Sender returns a further file for the model, which maps a new sender's files onto its tables. The error says which of them that does not load.
func Sender(ctx context.Context, name string, existing Existing, in Input) (yaml string, _ error) {
	m, err := existing.Parse(existing.Files)
	if err != nil {
		return "", err
	} else if m.Sender(name) != nil {
		return "", fmt.Errorf("the model has a sender %s already; choose another name, and move what is proposed into that one", name)
	}
	tables, unread := study(in)
	if len(tables) == 0 {
		return "", unread
	}
	s := &newSender{name: name, model: m, tables: tables, set: constantsFor(m, name)}
	s.matchTables()
	if len(s.matches) == 0 {
		return "", errors.Join(unread, errors.New("the files' fields are like those of no table; "+
			"see them with `dossier init` alone, and write the sender's `from` by hand"))
	}
	var used []*table
	for _, t := range tables {
		if slices.ContainsFunc(s.matches, func(m *match) bool { return m.from.series == t.series }) {
			used = append(used, t)
		} else if t == t.tables[0] {
			unread = errors.Join(unread, fmt.Errorf("%s is like no table of the model, and is left out", t.stem))
		}
	}
	yaml, unloaded := prove(ctx, proposal{
		tables: used, sender: model.Fold(name), write: s.write,
		parse: func(yaml string) (*model.Model, error) {
			return existing.Parse(append(slices.Clone(existing.Files), model.File{Name: "proposed.yaml", Text: yaml}))
		},
		origin: func(name string) *table {
			return s.matches[slices.IndexFunc(s.matches, func(m *match) bool { return m.to.Name == name })].from
		},
	})
	return yaml, errors.Join(unread, unloaded)
}

type newSender struct {
	name    string
	model   *model.Model
	tables  []*table
	set     map[string]string
	matches []*match
}

var carrierName = regexp.MustCompile(`(?i)^(carrier|insurer|sender|tenant)(_?(id|code|name))?$`)

// constantsFor sets each text column that others set, or that is named as if it should be.
func constantsFor(m *model.Model, name string) map[string]string {
	set := map[string]string{}
	for _, t := range m.Tables {
		for _, c := range t.Columns {
			isSet := slices.ContainsFunc(m.AllMappings(t), func(other model.Mapping) bool { return other.Sets(c) })
			if c.Type.Kind == model.Text && (isSet || carrierName.MatchString(c.Name)) {
				set[model.Fold(c.Name)] = strings.ToUpper(name)
			}
		}
	}
	return set
}

// matchTables finds, for each table of the model, the records that fill it best.
func (s *newSender) matchTables() {
	for _, to := range s.model.Tables {
		var best *match
		for _, from := range s.tables {
			candidates := []*match{{fields: from.columns}}
			if fields, repeat := from.numbered(); repeat > 0 && from.records.Repeat == 0 {
				candidates = append(candidates, &match{fields: fields, repeat: repeat})
			}
			for _, m := range candidates {
				m.model, m.to, m.from, m.set = s.model, to, from, s.set
				if m.fit() && (best == nil || m.merit > best.merit || (m.merit == best.merit && m.repeat > 0 && m.from == best.from)) {
					best = m
				}
			}
		}
		if best != nil {
			s.matches = append(s.matches, best)
		}
	}
	s.matches = slices.DeleteFunc(slices.Clone(s.matches), s.isBorrowed)
}

// isBorrowed reports whether a match has only fields that fill another table better, as a policy's status might pass for a claim's.
func (s *newSender) isBorrowed(m *match) bool {
	for c, f := range m.fills {
		isUsedBetter := func(other *match) bool { return other.merit > m.merit && other.uses(f.origin) }
		if f.origin != nil && owner(s.model, m.to, c) == m.to && !slices.ContainsFunc(s.matches, isUsedBetter) {
			return false
		}
	}
	return true
}

// uses counts each of a run of numbered fields as used.
func (m *match) uses(field *column) bool {
	for _, f := range m.fills {
		for n := 0; field != nil && f.origin != nil && f.origin.table == field.table && n <= m.repeat; n++ {
			if f.origin.source == field.source || f.origin.source.Numbered(n) == field.source {
				return true
			}
		}
	}
	return false
}

func (s *newSender) write() string {
	all, senders, sender, set, tables := block(), block(), block(), inline(), block()
	all.set("senders", senders.Node).HeadComment = "# Proposed by `dossier init`. Check each Unsure, put this file beside the model's, and run `dossier apply`."
	var unused []string
	for _, t := range s.tables {
		for _, c := range t.columns {
			isUsed := slices.ContainsFunc(s.matches, func(m *match) bool { return m.uses(c) })
			if !isUsed && !slices.Contains(t.inherited, c) && !c.source.IsConstant() {
				unused = withWord(unused, c.source.Source())
			}
		}
	}
	key := senders.set(s.name, sender.Node)
	if unused != nil {
		key.HeadComment = comment("no column was found for the fields " + strings.Join(unused, ", "))
	}
	for _, m := range s.matches {
		for _, c := range m.to.Columns {
			if value := s.set[model.Fold(c.Name)]; value != "" && !slices.ContainsFunc(set.Content, isKeyFor(c.Name)) {
				set.setText(c.Name, value)
			}
		}
		node, notes := s.layout(m)
		tables.set(m.to.Name, node.Node).HeadComment = comment(notes...)
	}
	sender.setMap("set", set)
	sender.set("tables", tables.Node)
	return all.String()
}

func (s *newSender) layout(m *match) (n yamlMap, notes []string) {
	n, from, records, f := block(), block(), m.from.records, m.from.format
	n.setText("files", m.from.series.pattern(s.tables))
	records.Repeat, records.ReplaceBy = max(records.Repeat, m.repeat), s.groupOf(m)
	notes = slices.Clone(m.from.notes)
	if records.ReplaceBy != nil && m.from.parent == nil && m.repeat == 0 {
		notes = append(
			notes,
			"as with other senders, a file is taken to have all of these rows for each "+strings.Join(records.ReplaceBy, " and ")+" that it names",
		)
	}
	// The records of a type that no table takes are passed over by name, so that a new type is still noticed.
	for _, t := range m.from.tables {
		isTaken := func(other *match) bool {
			return other.from.series == t.series && fmt.Sprint(other.from.records.When) == fmt.Sprint(t.records.When)
		}
		for selector, codes := range t.records.When {
			if !slices.ContainsFunc(s.matches, isTaken) {
				records.Skip = map[string][]string{selector: slices.Concat(records.Skip[selector], codes)}
			}
		}
	}
	for _, c := range m.to.Columns {
		if fill := m.fills[c]; fill != nil {
			written := from.setField(c.Name, c.Name, fill.Field)
			if written == nil && (fill.note != "" || c.From != model.Field{}) {
				written = text(fill.Name)
				from.set(c.Name, written)
			}
			if written != nil {
				written.LineComment = comment(fill.note)
			}
			f.Nulls = fill.nulls(f.Nulls)
		}
	}
	n.setRecords(records)
	// Without a format of its own, a sender would get the table's.
	n.setFormat(f)
	if !slices.ContainsFunc(n.Content, isKeyFor("format")) && fmt.Sprint(m.to.Format) != fmt.Sprint(model.Format{}) {
		n.set("format", inline().Node)
	}
	n.setMap("from", from)
	return n, notes
}

// nulls adds the field's words for no value, since a sender has no null_if of its own. A single 0 would be too many other values.
func (f *fill) nulls(words []string) []string {
	for i := 0; f.origin != nil && i < len(f.origin.nulls); i++ {
		if word := f.origin.nulls[i]; word != "0" {
			words = withWord(slices.Clip(words), word)
		}
	}
	return words
}

// groupOf gives the columns by which a file replaces the table's rows, where its records hold them all or other senders' do.
func (s *newSender) groupOf(m *match) (names []string) {
	replaces := func(other model.Mapping) bool { return other.ReplaceBy != nil }
	holdsAll := m.from.parent != nil || m.repeat > 0 || (len(m.from.tables) > 1 && slices.ContainsFunc(s.model.AllMappings(m.to), replaces))
	if !holdsAll || m.to.Mode == model.Replace || m.to.Quarantine.Rows > 0 {
		return nil
	}
	for _, c := range m.to.Columns {
		if f := m.fills[c]; f != nil && f.origin != nil && owner(s.model, m.to, c) != m.to {
			if m.from.parent == nil || slices.Contains(m.from.inherited, f.origin) {
				names = append(names, c.Name)
			}
		}
	}
	return names
}

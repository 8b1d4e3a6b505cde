package lookup

import (
	"slices"

	"dossier/model"
	"dossier/model/access"
	"dossier/model/value"
)

// rowFilter says which rows at a place of one model version a role gets. A nil sieve lets all through, and all below them.
type rowFilter struct {
	// none says that nothing can show a row to be the role's.
	none    bool
	members []rowFilterMember
}

type rowFilterMember struct {
	// allowed has the JSON of the values that a row may have. It is nil for a member that is not tested.
	allowed []string
	inner   *rowFilter
}

// rowFilterOf fails closed, since an old version may lack the column that the model's check now demands.
func rowFilterOf(shaper *model.Model, p *model.Place, a *model.Access, showsRows func(*model.Table) bool) *rowFilter {
	s := &rowFilter{none: !showsRows(p.Table), members: make([]rowFilterMember, len(p.Shown))}
	needed := s.none
	for _, f := range a.FiltersOn(p.Table) {
		switch i := slices.Index(p.Shown, f.In(p.Table)); {
		case access.MixesOwners(shaper, a, f, p.Table) || (i < 0 && (f.In(p.Table) != nil || p.Parent == nil)):
			s.none = true
		case i >= 0:
			s.members[i].allowed = asJSON(p.Shown[i].Type, f.Values)
		default:
			continue
		}
		needed = true
	}
	for _, child := range p.Nest {
		inner := rowFilterOf(shaper, child, a, showsRows)
		s.members, needed = append(s.members, rowFilterMember{inner: inner}), needed || inner != nil
	}
	if !needed {
		return nil
	}
	return s
}

func asJSON(t model.Type, values []string) []string {
	texts := slices.Clone(values)
	for i, text := range values {
		if t.Kind == model.Text {
			texts[i] = string(value.AppendString(nil, text))
		}
	}
	return texts
}

// object appends the row at i if it passes, and returns where it ends. Like a mask, it goes by position.
func (s *rowFilter) object(dst, text []byte, i int) (_ []byte, end int, passed bool) {
	start, kept := i, len(dst)
	if s.none {
		return dst, value.EndOfValue(text, start), false
	}
	for _, member := range s.members {
		from := value.EndOfString(text, i+1) + len(":")
		dst = append(dst, text[i:from]...)
		dst, i = member.inner.value(dst, text, from)
		if member.allowed != nil && !slices.Contains(member.allowed, string(text[from:i])) {
			return dst[:kept], value.EndOfValue(text, start), false
		}
	}
	return append(dst, '}'), i + 1, true
}

// value appends what is left of the object, array of objects or null at i.
func (s *rowFilter) value(dst, text []byte, i int) (_ []byte, end int) {
	var passed bool
	switch {
	case s == nil || text[i] == 'n' || text[i+1] == ']':
		end = value.EndOfValue(text, i)
		return append(dst, text[i:end]...), end
	case text[i] == '{':
		dst, end, passed = s.object(dst, text, i)
		if !passed {
			dst = append(dst, "null"...)
		}
		return dst, end
	}
	dst = append(dst, '[')
	for text[i] != ']' {
		dst, i, passed = s.object(dst, text, i+1)
		if passed {
			dst = append(dst, ',')
		}
	}
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, ']'), i + 1
}

package lookup

import (
	"slices"

	"dossier/model"
	"dossier/model/access"
	"dossier/model/value"
)

// mask says, for each member of an object that one model version shaped, what a caller without PII gets.
// A nil mask hides nothing.
type mask struct{ members []member }

type member struct {
	hidden bool
	inner  *mask // for a nested part
}

// shows reports whether anyone may see the column today.
type shows func(*model.Table, *model.Column) bool

func maskOf(t *model.Table, columns []*model.Column, nest []*model.Place, shown shows) *mask {
	var members []member
	for _, c := range columns {
		members = append(members, member{hidden: !shown(t, c)})
	}
	for _, child := range nest {
		if access.LeaksThroughJoin(child, shown) {
			members = append(members, member{hidden: true})
		} else {
			members = append(members, member{inner: maskOf(child.Table, child.Shown, child.Nest, shown)})
		}
	}
	if !slices.ContainsFunc(members, func(m member) bool { return m != member{} }) {
		return nil
	}
	return &mask{members}
}

// outermost is the mask for a whole document, where the pass can stop after the last member that hides anything.
func (m *mask) outermost() *mask {
	for m != nil && m.members[len(m.members)-1] == (member{}) {
		m.members = m.members[:len(m.members)-1]
	}
	return m
}

// apply appends the JSON with hidden values made null, in one pass. The text
// must be as the renderer wrote it, which the record's hash proves: members
// are told apart by position, so nothing inside a value can pass for one.
func (m *mask) apply(dst, text []byte) []byte {
	pass := maskPass{text: text, out: dst}
	if m != nil {
		pass.value(m, 0)
	}
	return append(pass.out, text[pass.copied:]...)
}

type maskPass struct {
	text, out []byte
	copied    int
}

// value masks the object, array of objects or null at i, and returns where it ends.
func (p *maskPass) value(m *mask, i int) int {
	switch {
	case m == nil || p.text[i] == 'n' || p.text[i+1] == ']':
		return value.EndOfValue(p.text, i)
	case p.text[i] == '[':
		for p.text[i] != ']' {
			i = p.value(m, i+1)
		}
		return i + 1
	}
	for _, member := range m.members {
		start := value.EndOfString(p.text, i+1) + len(":")
		i = p.value(member.inner, start)
		if member.hidden {
			p.out, p.copied = append(append(p.out, p.text[p.copied:start]...), "null"...), i
		}
	}
	return i + 1
}

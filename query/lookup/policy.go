package lookup

import (
	"slices"

	"dossier/model"
	"dossier/model/access"
	"dossier/model/value"
)

// A stored document is masked and filtered in one pass over its JSON, without decoding it:
//
//  1. Once for each document, model version and role, the tree of places becomes a tree of rules. A place that needs no change has no rule.
//  2. The pass walks the text and the rules together. It knows a member by its position and not by its name, so nothing inside a value
//     can pass for one. The text must therefore be as the renderer wrote it, which the record's hash proves.
//  3. A masked value becomes null. A row that fails a filter is left out of its array, or becomes null if it is nested alone.
//     Filters test the stored value, also where that is masked. A row that is not valid on the day asked for fails in the same way.
//  4. Text is copied only when a change is reached, a whole stretch at a time. After the root's last member with a rule, the rest is copied unread.
//
// For example, with name masked and the filter carrier = "A":
//
//	stored   {"carrier":"A","name":"Ann","claims":[{"carrier":"B"},{"carrier":"A"}],"notes":[…]}
//	shown    {"carrier":"A","name":null,"claims":[{"carrier":"A"}],"notes":[…]}

// accessPolicy is how one role sees the records that one model version has built for one document.
type accessPolicy struct {
	// root is nil if the role sees them as they are stored.
	root *rowRule
	// hasPII says that they hold PII, whether or not this role may see it.
	hasPII bool
}

// rowRule applies to each row at one place. A nil rule leaves the row and all below it as they are.
type rowRule struct {
	// rejectsAll says that the role gets no row here, because none can be shown to be its own or because PII chose them.
	rejectsAll bool
	// members are in the order of the JSON: the columns, and then the nested parts.
	members []memberRule
}

type memberRule struct {
	masked bool
	// allowed has the JSON of the values that let the row pass. It is nil for a member that no filter tests.
	allowed []string
	// bound says how the member limits the days on which its row is valid, if the caller asks for one day.
	bound  bound
	nested *rowRule
}

func (m memberRule) hasEffect() bool {
	return m.masked || m.allowed != nil || m.bound != 0 || m.nested != nil
}

// orNil drops a rule that has no effect, so that the pass can skip its rows.
func (r *rowRule) orNil() *rowRule {
	if r.rejectsAll || slices.ContainsFunc(r.members, memberRule.hasEffect) {
		return r
	}
	return nil
}

// policyBuilder is step 1.
type policyBuilder struct {
	visibility access.Visibility
	builtBy    *model.Model
	role       *model.Access
	onDay      bool
	hasPII     bool
	err        error
}

// forDocument gives the policy for live documents with that root.
func (b *policyBuilder) forDocument(root *model.Place) *accessPolicy {
	rule := b.placeRule(root)
	for rule != nil && len(rule.members) > 0 && !rule.members[len(rule.members)-1].hasEffect() {
		rule.members = rule.members[:len(rule.members)-1]
	}
	return &accessPolicy{root: rule, hasPII: b.hasPII}
}

// forConflict gives the policy for a conflict record, whose body is an array of the keys of the root rows that claim the document.
// It filters nothing, since a role with row filters is never shown a conflict.
func (b *policyBuilder) forConflict(root *model.Place) *accessPolicy {
	rule := &rowRule{members: b.columnRules(root.Table, root.Table.KeyColumns())}
	return &accessPolicy{root: rule.orNil(), hasPII: b.hasPII}
}

func (b *policyBuilder) placeRule(p *model.Place) *rowRule {
	rule := &rowRule{rejectsAll: !b.role.PII && !b.visibility.ShowsRows(p.Table), members: b.columnRules(p.Table, p.Shown)}
	for _, f := range b.role.FiltersOn(p.Table) {
		column := f.In(p.Table)
		switch i := slices.Index(p.Shown, column); {
		case access.MixesOwners(b.builtBy, b.role, f, p.Table) || access.LimitMixesOwners(f, p):
			rule.rejectsAll = true
		case i >= 0:
			rule.members[i].allowed = asJSON(column.Type, f.Values)
		case column != nil || p.Parent == nil:
			// The model's check demands that the column is shown here, but an old version may be from before the filter.
			rule.rejectsAll = true
		}
	}
	if b.onDay && p.Parent != nil {
		b.addBounds(rule, p)
	}
	for _, child := range p.Nest {
		if b.masks(access.RevealsPII(child, b.visibility.Shows)) {
			rule.members = append(rule.members, memberRule{masked: true})
		} else {
			rule.members = append(rule.members, memberRule{nested: b.placeRule(child)})
		}
	}
	return rule.orNil()
}

func (b *policyBuilder) columnRules(t *model.Table, columns []*model.Column) (rules []memberRule) {
	for _, c := range columns {
		rules = append(rules, memberRule{masked: b.masks(!b.visibility.Shows(t, c))})
	}
	return rules
}

// masks reports whether a member is masked for the role. It notes PII in any case, because reading that is audited.
func (b *policyBuilder) masks(isPII bool) bool {
	b.hasPII = b.hasPII || isPII
	return isPII && !b.role.PII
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

// apply appends what the role sees of a record's body. It reports false if the root row fails a filter.
func (p *accessPolicy) apply(dst, body []byte, day string) (_ []byte, passed bool) {
	pass := policyPass{text: body, out: dst, day: day}
	switch {
	case p.root == nil:
	case body[0] == '[':
		pass.array(p.root, 0)
	default:
		if _, passed := pass.row(p.root, 0); !passed {
			return nil, false
		}
	}
	return append(pass.out, body[pass.copied:]...), true
}

// policyPass is steps 2 to 4. Out is the result for text[:copied].
type policyPass struct {
	text, out []byte
	copied    int
	day       string
}

func (p *policyPass) replace(start, end int, with string) {
	p.out = append(append(p.out, p.text[p.copied:start]...), with...)
	p.copied = end
}

// row handles the object at i, and returns where it ends. If the row fails a filter, it undoes its changes and returns no end.
func (p *policyPass) row(rule *rowRule, i int) (end int, passed bool) {
	if rule.rejectsAll {
		return 0, false
	}
	text, members := p.text, rule.members
	written, copied := len(p.out), p.copied
	var valid period
	for m := range members {
		member := &members[m]
		start := value.EndOfString(text, i+1) + len(":")
		if member.nested == nil {
			i = value.EndOfValue(text, start)
		} else {
			i = p.part(member.nested, start)
		}
		isOthers := member.allowed != nil && !slices.Contains(member.allowed, string(text[start:i]))
		if isOthers || (member.bound != 0 && !valid.add(member.bound, text[start:i], p.day)) {
			p.out, p.copied = p.out[:written], copied
			return 0, false
		}
		if member.masked {
			p.replace(start, i, "null")
		}
	}
	return i + 1, true
}

// part handles the nested object, array or null at i, and returns where it ends.
func (p *policyPass) part(rule *rowRule, i int) int {
	switch {
	case p.text[i] == 'n' || p.text[i+1] == ']':
		return value.EndOfValue(p.text, i)
	case p.text[i] == '[':
		return p.array(rule, i)
	}
	end, passed := p.row(rule, i)
	if !passed {
		end = value.EndOfValue(p.text, i)
		p.replace(i, end, "null")
	}
	return end
}

// array handles the array at i, which is not empty, and returns where it ends. A row that is left out takes one comma with it.
func (p *policyPass) array(rule *rowRule, i int) int {
	for anyPassed := false; p.text[i] != ']'; {
		start := i + 1
		end, passed := p.row(rule, start)
		if !passed {
			end = value.EndOfValue(p.text, start)
		}
		switch {
		case passed:
			anyPassed = true
		case anyPassed:
			p.replace(start-len(","), end, "")
		case p.text[end] == ',':
			p.replace(start, end+len(","), "")
		default:
			p.replace(start, end, "")
		}
		i = end
	}
	return i + 1
}

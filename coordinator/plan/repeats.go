package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/model"
)

// mark is something by which a delivery can be recognised, and what it stood for in that delivery.
type mark struct{ name, digest string }

// digestOf keeps sightings one size, whatever users call their files.
func digestOf(parts ...any) string {
	text, _ := json.Marshal(parts)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

func nameOf(part catalog.Part) string { return digestOf("name", part.Table, part.Name) }

func bytesOf(part catalog.Part) string { return digestOf("bytes", part.Table, part.SHA256) }

func namedBytesOf(part catalog.Part) string {
	return digestOf("named bytes", part.Table, part.Name, part.SHA256)
}

// nameMarks has one mark for each table and file name in the delivery.
func nameMarks(d *catalog.Delivery) []mark {
	var marks []mark
	index := map[string]int{}
	for _, part := range d.Parts {
		name := nameOf(part)
		if _, seen := index[name]; !seen {
			index[name], marks = len(marks), append(marks, mark{name: name})
		}
		marks[index[name]].digest = digestOf(marks[index[name]].digest, part.SHA256)
	}
	return marks
}

// keyMark leaves file names out, so that a retry may rename its files.
func keyMark(d *catalog.Delivery) (mark, bool) {
	if d.IdempotencyKey == "" {
		return mark{}, false
	}
	var contents []string
	for _, part := range d.Parts {
		contents = append(contents, bytesOf(part))
	}
	slices.Sort(contents)
	return mark{digestOf("key", d.IdempotencyKey), digestOf(contents)}, true
}

func isAppend(m *model.Model, part catalog.Part) bool {
	t := m.TableByID(part.Table)
	return t != nil && t.Mode == model.Append
}

// marksOf lists all that a delivery is remembered by.
func marksOf(m *model.Model, d *catalog.Delivery) []mark {
	marks := nameMarks(d)
	if key, ok := keyMark(d); ok {
		marks = append(marks, key)
	}
	for _, part := range d.Parts {
		if isAppend(m, part) {
			marks = append(marks, mark{name: bytesOf(part)}, mark{name: namedBytesOf(part)})
		}
	}
	return marks
}

func (p *planner) sight(name string, delivery uint64, digest string) {
	p.Sightings.Put(name, &catalog.Sighting{Delivery: delivery, Digest: digest, Revision: p.Revision})
}

// remember records a committed delivery's marks, where no later one has.
func (p *planner) remember(d *catalog.Delivery) {
	for _, m := range marksOf(p.Model(), d) {
		if seen := p.Sightings.Get(m.name); seen == nil || seen.Delivery < d.ID {
			p.sight(m.name, d.ID, m.digest)
		}
	}
}

// repeats knows the pending deliveries that come before the one in hand. Those
// that may yet be rejected cannot be repeated, so a likely repeat waits for them.
type repeats struct {
	*planner
	// Most deliveries never need to look back, so marks are worked out only on demand.
	unindexed []*catalog.Delivery
	undecided map[string][]string // digests by mark
	held      map[string]catalog.Sighting
}

func (p *planner) newRepeats() *repeats {
	return &repeats{planner: p, undecided: map[string][]string{}, held: map[string]catalog.Sighting{}}
}

func (r *repeats) add(d *catalog.Delivery) { r.unindexed = append(r.unindexed, d) }

func (r *repeats) undecidedDigests(name string) []string {
	for _, d := range r.unindexed {
		for _, m := range marksOf(r.Model(), d) {
			switch d.Status {
			case catalog.Accepted:
				r.undecided[m.name] = append(r.undecided[m.name], m.digest)
			case catalog.Held:
				r.held[m.name] = catalog.Sighting{Delivery: d.ID, Digest: m.digest}
			default:
			}
		}
	}
	r.unindexed = nil
	return r.undecided[name]
}

func (r *repeats) isUndecided(m mark) bool { return len(r.undecidedDigests(m.name)) > 0 }

// last is the last decided, unrejected delivery with the mark's name.
func (r *repeats) last(m mark) catalog.Sighting {
	r.undecidedDigests(m.name)
	if seen := r.Sightings.Get(m.name); seen != nil && seen.Delivery >= r.held[m.name].Delivery {
		return *seen
	}
	return r.held[m.name]
}

// admit settles a repeat as a duplicate, admits any other delivery, or leaves it to wait.
func (p *planner) admit(d *catalog.Delivery, earlier *repeats) *catalog.Delivery {
	var original uint64
	key, hasKey := keyMark(d)
	if hasKey {
		if original = earlier.last(key).Delivery; original == 0 && earlier.isUndecided(key) {
			return d
		}
	}
	names := nameMarks(d)
	differs := func(m mark) bool {
		return earlier.last(m).Digest != m.digest && !slices.Contains(earlier.undecidedDigests(m.name), m.digest)
	}
	if original == 0 && !slices.ContainsFunc(names, differs) {
		if slices.ContainsFunc(names, earlier.isUndecided) {
			return d
		}
		for _, m := range names {
			original = max(original, earlier.last(m).Delivery)
		}
	}
	d = p.Pending.Edit(d.ID)
	if d.Admitted = original == 0; d.Admitted {
		return d
	}
	// A held original may yet be discarded, and its key must then be free to try again.
	if held := p.Pending.Get(original); hasKey && (held == nil || held.Status != catalog.Held) {
		p.sight(key.name, original, key.digest)
	}
	d.DuplicateOf = original
	p.settle(d, catalog.Duplicate)
	return d
}

// doubledRows says why the delivery looks as if it would add an append table's
// rows a second time. Under one name, A then B then A is meant, and passes.
func (r *repeats) doubledRows(d *catalog.Delivery) (reason string, undecided bool) {
	own := map[string]bool{}
	for _, part := range d.Parts {
		if !isAppend(r.Model(), part) || part.Rows == 0 {
			continue
		}
		content, name := mark{name: bytesOf(part)}, mark{name: nameOf(part)}
		seen := r.Sightings.Get(content.name)
		switch {
		case own[content.name]:
			return fmt.Sprintf("%s has the same bytes as another file of this delivery, and append table %s would get its rows twice; check that this is meant", part.Name, part.TableName), false
		case r.isUndecided(content) || (seen != nil && r.isUndecided(name)):
			return "", true
		case seen != nil && (r.Sightings.Get(namedBytesOf(part)) == nil || r.last(name).Digest == digestOf("", part.SHA256)):
			return fmt.Sprintf("%s has the same bytes as a file of delivery %d, and append table %s would get its rows twice; check that this is meant",
				part.Name, seen.Delivery, part.TableName), false
		}
		own[content.name] = true
	}
	return "", false
}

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

func nameOf(d *catalog.Delivery, part catalog.Part) string {
	return digestOf("name", d.Sender, part.Table, part.Name)
}

// downloadedNameOf is nameOf for the name that a corrections file was downloaded under, whatever was added to that since.
func downloadedNameOf(d *catalog.Delivery, part catalog.Part) string {
	if id := model.CorrectedDelivery(part.Name); id != 0 {
		part.Name = model.CorrectionsName(part.TableName, id)
	}
	return nameOf(d, part)
}

func bytesOf(d *catalog.Delivery, part catalog.Part) string {
	return digestOf("bytes", d.Sender, part.Table, part.SHA256)
}

func namedBytesOf(d *catalog.Delivery, part catalog.Part) string {
	return digestOf("named bytes", d.Sender, part.Table, part.Name, part.SHA256)
}

// nameMarks has one mark for each table and file name in the delivery.
func nameMarks(d *catalog.Delivery) []mark {
	var marks []mark
	index := map[string]int{}
	for _, part := range d.Parts {
		name := nameOf(d, part)
		if _, seen := index[name]; !seen {
			index[name], marks = len(marks), append(marks, mark{name: name})
		}
		marks[index[name]].digest = digestOf(marks[index[name]].digest, part.SHA256)
	}
	return marks
}

// contentsOf leaves file names out, so that a retry under an Idempotency-Key may rename its files.
func contentsOf(d *catalog.Delivery) string {
	var contents []string
	for _, part := range d.Parts {
		contents = append(contents, bytesOf(d, part))
	}
	slices.Sort(contents)
	return digestOf(contents)
}

func keyMark(d *catalog.Delivery) (mark, bool) {
	return mark{digestOf("key", d.Sender, d.IdempotencyKey), d.KeyDigest}, d.IdempotencyKey != ""
}

func isAppend(m *model.Model, part catalog.Part) bool {
	t := m.TableByID(part.Table)
	return t != nil && t.Mode == model.Append
}

// CallFingerprint gives an entry of catalog.Delivery.Calls.
func CallFingerprint(table int, id string, content []byte) (name, digest string) {
	return digestOf("call", table, id), digestOf(content)
}

func callMarks(d *catalog.Delivery) (marks []mark) {
	for name, digest := range d.Calls {
		marks = append(marks, mark{name, digest})
	}
	return marks
}

// marksOf lists all that a delivery is remembered by.
func marksOf(m *model.Model, d *catalog.Delivery) []mark {
	if d.Source != "" {
		return callMarks(d)
	}
	marks := nameMarks(d)
	if key, ok := keyMark(d); ok {
		marks = append(marks, key)
	}
	for _, part := range d.Parts {
		if isAppend(m, part) {
			marks = append(marks, mark{name: bytesOf(d, part)}, mark{name: namedBytesOf(d, part)})
			if name := downloadedNameOf(d, part); name != nameOf(d, part) {
				marks = append(marks, mark{name, digestOf("", part.SHA256)})
			}
		}
	}
	return marks
}

func (p *planner) sight(name string, delivery uint64, digest string) {
	p.Fingerprints.Put(name, &catalog.FingerprintRecord{Delivery: delivery, Digest: digest, Revision: p.Revision})
}

// remember records a committed delivery's marks, where no later one has.
func (p *planner) remember(d *catalog.Delivery) {
	for _, m := range marksOf(p.Model(), d) {
		if seen := p.Fingerprints.Get(m.name); seen == nil || seen.Delivery < d.ID {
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
	held      map[string]catalog.FingerprintRecord
	// unwrapping has, by sender and name, the files whose marks are not known yet.
	unwrapping map[[2]string]bool
}

func (p *planner) newRepeats() *repeats {
	return &repeats{planner: p, undecided: map[string][]string{}, held: map[string]catalog.FingerprintRecord{}, unwrapping: map[[2]string]bool{}}
}

func (r *repeats) add(d *catalog.Delivery) {
	if d.DryRun {
		return
	}
	if r.unindexed = append(r.unindexed, d); d.Status == catalog.Accepted && d.IsWrapped() {
		for _, part := range d.Parts {
			r.unwrapping[[2]string{d.Sender, part.Name}] = true
		}
	}
}

func (r *repeats) undecidedDigests(name string) []string {
	for _, d := range r.unindexed {
		for _, m := range marksOf(r.Model(), d) {
			switch d.Status {
			case catalog.Accepted:
				r.undecided[m.name] = append(r.undecided[m.name], m.digest)
			case catalog.Held:
				r.held[m.name] = catalog.FingerprintRecord{Delivery: d.ID, Digest: m.digest}
			default:
			}
		}
	}
	r.unindexed = nil
	return r.undecided[name]
}

func (r *repeats) isUndecided(m mark) bool { return len(r.undecidedDigests(m.name)) > 0 }

// last is the last decided, unrejected delivery with the mark's name.
func (r *repeats) last(m mark) catalog.FingerprintRecord {
	r.undecidedDigests(m.name)
	if seen := r.Fingerprints.Get(m.name); seen != nil && seen.Delivery >= r.held[m.name].Delivery {
		return *seen
	}
	return r.held[m.name]
}

// admit settles a repeat as a duplicate, admits any other delivery, or leaves it to wait.
func (p *planner) admit(d *catalog.Delivery, earlier *repeats) *catalog.Delivery {
	if slices.ContainsFunc(d.Originals(), func(part catalog.Part) bool { return earlier.unwrapping[[2]string{d.Sender, part.Name}] }) {
		return d
	}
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
		if slices.ContainsFunc(d.Tables(), func(table int) bool { return p.hasLost(table, original, "") }) {
			original = 0
		}
	}
	d = p.Pending.Edit(d.ID)
	if d.Admitted = original == 0; d.Admitted {
		return d
	}
	// A held original may yet be discarded, and its key must then be free to try again.
	if held := p.Pending.Get(original); held == nil || held.Status != catalog.Held {
		p.noteDelivered(d)
		if hasKey {
			p.sight(key.name, original, key.digest)
		}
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
		if d.Source != "" || !isAppend(r.Model(), part) || part.Rows == 0 {
			continue
		}
		content, name := mark{name: bytesOf(d, part)}, mark{name: nameOf(d, part)}
		// Corrections that say which rows they mend are judged by those.
		saysWhich := slices.ContainsFunc(part.Contents.Corrects, func(c catalog.Correction) bool { return !c.Vague })
		seen, corrects := r.Fingerprints.Get(content.name), model.IsCorrections(part.Name) && !saysWhich
		if seen != nil && (seen.Delivery == 0 || r.hasLost(part.Table, seen.Delivery, part.SHA256)) {
			seen = nil // it was reverted, or given up
		}
		if corrects {
			name = mark{name: downloadedNameOf(d, part)}
		}
		switch {
		case own[content.name]:
			return fmt.Sprintf("%s has the same bytes as another file of this delivery, and append table %s would get its rows twice; check that this is meant", part.Name, part.TableName), false
		case r.isUndecided(content) || ((seen != nil || corrects) && r.isUndecided(name)):
			return "", true
		case corrects && r.last(name).Digest != "":
			return fmt.Sprintf("%s came before as delivery %d, and append table %s would get the rows that were good then twice; send that delivery's corrections instead, or check that this is meant",
				part.Name, r.last(name).Delivery, part.TableName), false
		case seen != nil && (r.Fingerprints.Get(namedBytesOf(d, part)) == nil || slices.Contains([]string{"", digestOf("", part.SHA256)}, r.last(name).Digest)):
			return fmt.Sprintf("%s has the same bytes as a file of delivery %d, and append table %s would get its rows twice; check that this is meant",
				part.Name, seen.Delivery, part.TableName), false
		}
		own[content.name] = true
	}
	return "", false
}

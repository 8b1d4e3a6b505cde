package delivery

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/damage"
)

// A delivery is a repeat, and changes nothing, if its Idempotency-Key has been used by one that was not
// rejected, or if each of its files has the same bytes as the last one with that name. The steps are:
//
//  1. Find the last decided delivery with each fingerprint: the committed one in its record, or a later one that is held.
//  2. If some file differs from that, and from every earlier delivery that is still under way, admit this one.
//  3. Otherwise wait until those earlier deliveries are decided, since any of them may yet be rejected.
//  4. Then it is a duplicate of the last one.
//
// For example, a sender uploads rates.csv four times, with the contents A, A, B and A:
//
//	1  A  admitted
//	2  A  waits for 1; a duplicate if 1 commits, and admitted if 1 is rejected
//	3  B  admitted at once, since it differs from both
//	4  A  waits for 3; admitted if 3 commits, since the sender means to go back to A

// Earlier knows the pending deliveries that come before the one in hand.
type Earlier struct {
	p *plan.Draft
	// Most deliveries never need to look back, so the fingerprints of those that were added are worked out only on demand.
	added []*catalog.Delivery
	// By fingerprint name, undecided has the digests of the deliveries that are under way, and held the last that is held.
	undecided map[string][]string
	held      map[string]catalog.FingerprintRecord
	// unwrapping has the archives whose contents, and so whose fingerprints, are not known yet.
	unwrapping map[senderFile]bool
}

type senderFile struct{ sender, name string }

// NewEarlier starts a walk through the pending deliveries.
func NewEarlier(p *plan.Draft) *Earlier {
	return &Earlier{p: p, undecided: map[string][]string{}, held: map[string]catalog.FingerprintRecord{}, unwrapping: map[senderFile]bool{}}
}

// Add moves past a delivery.
func (e *Earlier) Add(d *catalog.Delivery) {
	if d.DryRun {
		return
	}
	e.added = append(e.added, d)
	if d.Status == catalog.Accepted && d.IsWrapped() {
		for _, part := range d.Parts {
			e.unwrapping[senderFile{d.Sender, part.Name}] = true
		}
	}
}

func (e *Earlier) catchUp() {
	for _, d := range e.added {
		for _, f := range fingerprintsOf(e.p.Model(), d) {
			switch d.Status {
			case catalog.Accepted:
				e.undecided[f.name] = append(e.undecided[f.name], f.digest)
			case catalog.Held:
				e.held[f.name] = catalog.FingerprintRecord{Delivery: d.ID, Digest: f.digest}
			default:
			}
		}
	}
	e.added = nil
}

func (e *Earlier) undecidedDigests(name string) []string {
	e.catchUp()
	return e.undecided[name]
}

func (e *Earlier) isUndecided(name string) bool { return len(e.undecidedDigests(name)) > 0 }

// last is the last delivery with a fingerprint's name that has committed or is held.
func (e *Earlier) last(name string) catalog.FingerprintRecord {
	e.catchUp()
	if known := e.p.Fingerprints.Get(name); known != nil && known.Delivery >= e.held[name].Delivery {
		return *known
	}
	return e.held[name]
}

// originalOf finds the delivery that this one repeats, or 0. It is undecided while that depends on one that is under way.
func (e *Earlier) originalOf(d *catalog.Delivery) (original uint64, undecided bool) {
	if slices.ContainsFunc(d.Originals(), func(part catalog.Part) bool { return e.unwrapping[senderFile{d.Sender, part.Name}] }) {
		return 0, true
	}
	if key, hasKey := keyFingerprint(d); hasKey {
		original = e.last(key.name).Delivery
		if original != 0 || e.isUndecided(key.name) {
			return original, original == 0
		}
	}
	names := nameFingerprints(d)
	for _, f := range names {
		if e.last(f.name).Digest != f.digest && !slices.Contains(e.undecidedDigests(f.name), f.digest) {
			return 0, false
		}
	}
	for _, f := range names {
		if e.isUndecided(f.name) {
			return 0, true
		}
		original = max(original, e.last(f.name).Delivery)
	}
	// A file whose rows were lost to damage is welcome again.
	if slices.ContainsFunc(d.Tables(), func(table int) bool { return damage.HasLost(e.p, table, original, "") }) {
		return 0, false
	}
	return original, false
}

// admit settles a repeat as a duplicate, admits any other delivery, or leaves it to wait.
func admit(p *plan.Draft, d *catalog.Delivery, earlier *Earlier) {
	original, undecided := earlier.originalOf(d)
	if undecided {
		return
	}
	d = p.Pending.Edit(d.ID)
	if original == 0 {
		d.Admitted = true
		return
	}
	// A held original may yet be discarded, and this delivery's key must then be free to try again.
	if pending := p.Pending.Get(original); pending == nil || pending.Status != catalog.Held {
		noteOnTime(p, d)
		if key, hasKey := keyFingerprint(d); hasKey {
			record(p, key, original)
		}
	}
	d.DuplicateOf = original
	Settle(p, d, catalog.Duplicate)
}

package delivery

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"iter"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/model"
)

// A fingerprint is something by which a delivery can be recognised when it comes again. Its name is a hash of what
// is looked up, such as "acme's file claims.csv for the table claim". Its digest is a hash of what that stood for, such
// as the file's bytes. The record of a name holds the digest and the last delivery that committed with it.
//
// Old records move to the archive in the lake. The node that lands a delivery looks its names up
// there and sends what it finds along, so the planner stays pure and no repeat is ever forgotten.
type fingerprint struct{ name, digest string }

// hashOf keeps records one size, whatever users call their files. Its results are stored, so its arguments must not change.
func hashOf(parts ...any) string {
	text, _ := json.Marshal(parts)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// byUpload names these very files in the lake.
func byUpload(d *catalog.Delivery) string { return hashOf("upload", d.Originals()[0].Raw.Name) }

func byName(d *catalog.Delivery, part catalog.Part) string {
	return hashOf("name", d.Sender, part.Table, part.Name)
}

// byDownloadedName is byName for the name that a corrections file was downloaded under, without any " (1)" that was added since.
func byDownloadedName(d *catalog.Delivery, part catalog.Part) string {
	if id := model.CorrectedDelivery(part.Name); id != 0 {
		part.Name = model.CorrectionsName(part.TableName, id)
	}
	return byName(d, part)
}

func byBytes(d *catalog.Delivery, part catalog.Part) string {
	return hashOf("bytes", d.Sender, part.Table, part.SHA256)
}

// nameFingerprints has one for each table and file name in the delivery, which stands for the bytes of all files with that name.
func nameFingerprints(d *catalog.Delivery) (all []fingerprint) {
	at := map[string]int{}
	for _, part := range d.Parts {
		name := byName(d, part)
		if _, found := at[name]; !found {
			at[name] = len(all)
			all = append(all, fingerprint{name: name})
		}
		all[at[name]].digest = hashOf(all[at[name]].digest, part.SHA256)
	}
	return all
}

// contentsDigest leaves file names out, so that a retry under an Idempotency-Key may rename its files.
func contentsDigest(d *catalog.Delivery) string {
	var contents []string
	for _, part := range d.Parts {
		contents = append(contents, byBytes(d, part))
	}
	slices.Sort(contents)
	return hashOf(contents)
}

func keyFingerprint(d *catalog.Delivery) (_ fingerprint, hasKey bool) {
	return fingerprint{hashOf("key", d.Sender, d.IdempotencyKey), d.KeyDigest}, d.IdempotencyKey != ""
}

// CallFingerprint gives an entry of catalog.Delivery.Calls.
func CallFingerprint(table int, id string, content []byte) (name, digest string) {
	return hashOf("call", table, id), hashOf(content)
}

func callFingerprints(d *catalog.Delivery) (all []fingerprint) {
	for name, digest := range d.Calls {
		all = append(all, fingerprint{name, digest})
	}
	return all
}

func isAppend(m *model.Model, part catalog.Part) bool {
	t := m.TableByID(part.Table)
	return t != nil && t.Mode == model.Append
}

// fingerprintsOf lists all that a delivery is remembered by once it commits.
func fingerprintsOf(m *model.Model, d *catalog.Delivery) []fingerprint {
	if d.Source != "" {
		return callFingerprints(d)
	}
	all := nameFingerprints(d)
	if key, hasKey := keyFingerprint(d); hasKey {
		all = append(all, key)
	}
	// Only an append table is harmed by the same bytes under another name.
	for _, part := range d.Parts {
		if isAppend(m, part) {
			all = append(all, fingerprint{name: byBytes(d, part)})
			if name := byDownloadedName(d, part); name != byName(d, part) {
				all = append(all, fingerprint{name, hashOf("", part.SHA256)})
			}
		}
	}
	return all
}

// FingerprintNames lists the records that a delivery is judged by. The first is that of its upload, which only its landing needs.
func FingerprintNames(m *model.Model, d *catalog.Delivery) []string {
	names := []string{byUpload(d)}
	for _, f := range fingerprintsOf(m, d) {
		names = append(names, f.name)
	}
	return names
}

func record(p *plan.Draft, f fingerprint, id uint64) {
	p.Fingerprints.Put(f.name, &catalog.FingerprintRecord{Delivery: id, Digest: f.digest, Revision: p.Revision})
}

// takeLookup refuses a lookup that may have missed records, because they were moving to the archive meanwhile.
func takeLookup(p *plan.Draft, lookup plan.FingerprintLookup) error {
	if lookup.Archived != p.Cluster.Archived {
		return errOutdated
	}
	restoreFingerprints(p, lookup.Found)
	return nil
}

// restoreFingerprints brings archived records back into the state, unless that has newer ones.
func restoreFingerprints(p *plan.Draft, archived map[string]catalog.FingerprintRecord) {
	for name, found := range archived {
		if p.Fingerprints.Get(name) == nil {
			record(p, fingerprint{name, found.Digest}, found.Delivery)
		}
	}
}

func recordFingerprints(p *plan.Draft, d *catalog.Delivery) {
	for _, f := range fingerprintsOf(p.Model(), d) {
		if known := p.Fingerprints.Get(f.name); known == nil || known.Delivery < d.ID {
			record(p, f, d.ID)
		}
	}
}

// forgetFingerprints blanks the records of a reverted delivery. Deleting them would let the archive's copies count again.
func forgetFingerprints(p *plan.Draft, d *catalog.Delivery) {
	key, _ := keyFingerprint(d)
	for _, f := range fingerprintsOf(p.Model(), d) {
		if known := p.Fingerprints.Get(f.name); known == nil || known.Delivery != d.ID {
			continue
		}
		if f.name != key.name { // a key stays bound to its content
			f.digest = ""
		}
		record(p, f, 0)
	}
}

// FingerprintsLeftBy yields the records that a settled delivery has left, for a repair of the archive.
func FingerprintsLeftBy(m *model.Model, d *catalog.Delivery) iter.Seq2[string, catalog.FingerprintRecord] {
	return func(yield func(string, catalog.FingerprintRecord) bool) {
		key, _ := keyFingerprint(d)
		for _, f := range fingerprintsOf(m, d) {
			left := catalog.FingerprintRecord{Delivery: d.ID, Digest: f.digest}
			switch isKey := f.name == key.name; {
			case d.DryRun || (d.Commit == 0 && !isKey):
				continue
			case d.Commit == 0:
				left.Delivery = d.DuplicateOf
			case d.Status == catalog.Reverted && isKey:
				left.Delivery = 0
			case d.Status == catalog.Reverted:
				left = catalog.FingerprintRecord{}
			}
			if !yield(f.name, left) {
				return
			}
		}
	}
}

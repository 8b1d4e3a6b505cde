// Package erased says which rows and values are those of erased people, and takes them out of rows, documents and text. It does no I/O.
//
// A [List] has only keyed hashes, and is kept for good. [Words] are the values themselves, and last only as long as an erasure does.
//
// Invariants:
//   - Everything that erases a row asks a [Judge], so history, later deliveries, pulls and old documents agree on whose it is.
//   - A hash is of a value's text, so it outlasts a change of type or of a column's name.
//   - Erasing what has been erased changes nothing.
package erased

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"slices"

	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
)

// KeyPurpose derives the key of the hashes from the cluster's keys.
const KeyPurpose = "erased people"

// HashBytes is the size of one hash.
const HashBytes = 16

// Hash stands for a value, a row's key, or one version of a row.
type Hash = [HashBytes]byte

// Mark says what it means that a hash is listed. The numbers are stored.
type Mark byte

// The marks.
const (
	// Owned is on what is theirs.
	Owned Mark = iota
	// HandedOver is on a key or a join value that has passed to someone else. Only the versions with their own marks are theirs.
	HandedOver
	// Spared is on a version that names no owner, and is from someone else's time with a key that is Owned.
	Spared
	// Outranked is on someone else's version of a key that is PII. It goes with their later one, or it would become current again.
	Outranked
)

// On gives the hash as it is listed with the mark.
func (m Mark) On(hash Hash) Hash {
	hash[0] ^= byte(m)
	return hash
}

// List has the hashes of the values by which erased people's rows are known. A nil one is empty. It may be shared once nothing is added.
type List struct {
	key    []byte
	hashes map[[HashBytes]byte]struct{}
	// turns has, in order, the deliveries since their erasure with which a value has become theirs or ceased to be; see handovers.go.
	turns map[Hash][]turn
}

// NewList takes hashes as Hasher.Sum gives them, one after another.
func NewList(key []byte, hashes ...[]byte) *List {
	l := &List{key: key, hashes: map[[HashBytes]byte]struct{}{}}
	for _, some := range hashes {
		for one := range slices.Chunk(some, HashBytes) {
			l.Add([HashBytes]byte(one))
		}
	}
	return l
}

// Add reports whether the hash is new.
func (l *List) Add(hash [HashBytes]byte) bool {
	before := len(l.hashes)
	l.hashes[hash] = struct{}{}
	return len(l.hashes) > before
}

// Has reports whether the hash is listed.
func (l *List) Has(hash [HashBytes]byte) bool {
	if l == nil {
		return false
	}
	_, listed := l.hashes[hash]
	return listed
}

// Hasher makes the hashes of one key. It is for one goroutine.
type Hasher struct {
	mac           hash.Hash
	message, text []byte
}

// NewHasher takes the key for KeyPurpose.
func NewHasher(key []byte) *Hasher { return &Hasher{mac: hmac.New(sha256.New, key)} }

// KeyID tells one key from another, and gives nothing of it away.
func KeyID(key []byte) []byte {
	id, _ := NewHasher(key).Sum("", nil, nil)
	return id[:]
}

// Presence is what is known of a value.
type Presence int

// A value is unknown where a document does not show it.
const (
	Present Presence = iota
	Null
	Unknown
)

// Values appends a column's value in one row, as value.AppendText spells it.
type Values func(dst []byte, c *model.Column) ([]byte, Presence)

// In gives the values of a stored row.
func In(row tuple.Fields) Values {
	return func(dst []byte, c *model.Column) ([]byte, Presence) {
		if row[c.Slot].IsNull() {
			return dst, Null
		}
		return value.AppendText(dst, c.Type, row[c.Slot]), Present
	}
}

// Sum hashes what some columns stand for in a domain. The hash counts only if they are all present.
func (h *Hasher) Sum(domain string, columns []*model.Column, values Values) (sum [HashBytes]byte, _ Presence) {
	h.message = append(append(h.message[:0], domain...), 0)
	for _, c := range columns {
		var presence Presence
		h.text, presence = values(h.text[:0], c)
		if presence != Present {
			return sum, presence
		}
		h.message = append(binary.AppendUvarint(h.message, uint64(len(h.text))), h.text...)
	}
	return h.finish(), Present
}

func (h *Hasher) finish() Hash {
	h.mac.Reset()
	_, _ = h.mac.Write(h.message) // a hash never fails
	h.message = h.mac.Sum(h.message[:0])
	return Hash(h.message)
}

// Hasher gives a new one with the list's key.
func (l *List) Hasher() *Hasher { return NewHasher(l.key) }

// A stored row's columns are followed by its delivery, file and line.
const arrivalFields = 3

// Version hashes a stored row's key and arrival.
func (h *Hasher) Version(at *model.Holding, row tuple.Fields) Hash {
	declared := len(at.Table.Stored)
	h.message = row[declared : declared+arrivalFields].Append(append(append(h.message[:0], at.RowDomain()...), 1))
	for _, c := range at.Table.KeyColumns() {
		h.message = append(value.AppendText(h.message, c.Type, row[c.Slot]), 0)
	}
	return h.finish()
}

// Person hashes a subject's key, given as a tuple.
func (h *Hasher) Person(s *model.Subject, key []byte) [HashBytes]byte {
	sum, _ := h.Sum(s.Holdings[0].Domain, s.KeyColumns(), In(RootRow(s, key)))
	return sum
}

// RootRow is a row of the subject's table that has nothing but a key.
func RootRow(s *model.Subject, key []byte) tuple.Fields {
	row := slices.Repeat(tuple.Fields{tuple.Null}, len(s.Holdings[0].Table.Stored))
	for _, c := range s.KeyColumns() {
		row[c.Slot], key = tuple.Next(key)
	}
	return row
}

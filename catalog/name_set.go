package catalog

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"dossier/model"
)

// NameSet is a Bloom filter of names, whatever their letter case. It may claim a name that it was never given, but denies none that it was.
// Nil is the empty set. A set is never changed in place.
type NameSet []byte

// With 20 names in a set, it claims about one other name in 2,000.
const (
	nameSetBytes = 64
	bitsPerName  = 4
)

// AnyName is the set of all names.
func AnyName() NameSet { return bytes.Repeat([]byte{0xFF}, nameSetBytes) }

// NameSetOf is the set of one name.
func NameSetOf(name string) NameSet {
	set, hash := make(NameSet, nameSetBytes), sha256.Sum256([]byte(model.Fold(name)))
	for i := range bitsPerName {
		bit := binary.BigEndian.Uint16(hash[2*i:]) % (8 * nameSetBytes)
		set[bit/8] |= 1 << (bit % 8)
	}
	return set
}

// Union has the names of both.
func (s NameSet) Union(other NameSet) NameSet {
	if s == nil {
		return other
	}
	union := slices.Clone(s)
	for i, bits := range other {
		union[i] |= bits
	}
	return union
}

// MayHave is false only for a name that is not in the set.
func (s NameSet) MayHave(name string) bool { return bytes.Equal(s, s.Union(NameSetOf(name))) }

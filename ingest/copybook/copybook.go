// Package copybook reads a COBOL copybook, and works out where each of its items lies in a record.
//
// It knows nothing of tables: package propose makes those. A clause that it cannot honour is an error, or marks its
// item as unreadable, so that no field is ever placed by a guess.
package copybook

import (
	"cmp"
	"fmt"
	"slices"
)

// Usage is how an item is stored.
type Usage int

// The usages.
const (
	Display        Usage = iota
	Packed               // COMP-3
	UnsignedPacked       // COMP-6, which has no place for a sign
	Binary               // COMP, with its highest byte first
	Native               // COMP-5, in the machine's own order
	Compact              // COMP-X, in as few bytes as hold its digits
	shortFloat
	longFloat
	pointer
)

// Item is one entry: a group of items, or a field.
type Item struct {
	// Name is empty for a FILLER.
	Name     string
	Line     int
	Children []*Item
	// Redefines is the first of the items whose bytes it shares.
	Redefines *Item
	// Occurs is the most times that it comes, or 0. DependsOn names the field that says how often it does.
	Occurs    int
	DependsOn string
	// Value and Conditions come from its VALUE clause and its 88 levels.
	Value      string
	Conditions []Condition

	Usage Usage
	// Digits is 0 unless it is a number. Scale of them come after the implied point.
	Digits, Scale int
	Signed        bool
	// Unreadable says why Dossier cannot read the field, if it cannot.
	Unreadable string

	// Offset counts from 0, and is that of its first occurrence. Size is that of one. Place sets them.
	Offset, Size int

	level, characters                 int
	signLeads, signApart, synchronize bool
}

// Condition is a name for some of a field's values.
type Condition struct {
	Name   string
	Values []string
}

// Compiler says which sizes binary numbers have.
type Compiler int

// The compilers. They differ in a number of one or two digits, for which IBM's takes two bytes and GnuCOBOL one.
const (
	IBM Compiler = iota
	GnuCOBOL
)

// MaxRecordBytes is the longest record that may be described.
const MaxRecordBytes = 1 << 20

// Place gives the item, and all below it, their offsets and sizes.
func (i *Item) Place(compiler Compiler) error { return i.place(0, compiler, false) }

func (i *Item) place(offset int, compiler Compiler, repeated bool) error {
	repeated = repeated || i.Occurs > 0
	i.Offset, i.Size = offset, i.ownSize(compiler)
	if i.synchronize && i.Children == nil && i.Usage >= Binary {
		if repeated || i.Size > 4 {
			return fmt.Errorf("line %d: compilers differ in where SYNC puts %s; take SYNC out, and write its slack bytes as a FILLER", i.Line, i.Name)
		}
		i.Offset += (i.Size - offset%i.Size) % i.Size
	}
	for _, child := range i.Children {
		start := offset + i.Size
		if child.Redefines != nil {
			start = child.Redefines.Offset
		}
		if err := child.place(start, compiler, repeated); err != nil {
			return err
		}
		i.Size = max(i.Size, child.End()-offset)
	}
	if i.End() > MaxRecordBytes {
		return fmt.Errorf("line %d: %s ends past %d bytes, which is the longest record", i.Line, cmp.Or(i.Name, "FILLER"), MaxRecordBytes)
	}
	return nil
}

// End is the offset after its last occurrence.
func (i *Item) End() int { return i.Offset + i.Size*max(1, i.Occurs) }

// compactDigits has the most digits that each number of bytes holds.
var compactDigits = []int{0, 2, 4, 7, 9, 12, 14, 16, 19}

func (i *Item) ownSize(compiler Compiler) int {
	switch {
	case i.Children != nil:
		return 0
	case i.Usage == Display && i.signApart && i.Signed:
		return i.characters + 1
	case i.Usage == Display || (i.Usage == Compact && i.Digits == 0):
		return i.characters
	case i.Usage == Packed || (i.Usage == UnsignedPacked && i.Signed):
		return i.Digits/2 + 1
	case i.Usage == UnsignedPacked:
		return (i.Digits + 1) / 2
	case i.Usage == Compact:
		return slices.IndexFunc(compactDigits, func(most int) bool { return i.Digits <= most })
	case i.Usage == shortFloat || i.Usage == pointer:
		return 4
	case i.Usage == longFloat || i.Digits > 9:
		return 8
	case i.Digits > 4:
		return 4
	case i.Digits > 2 || compiler == IBM:
		return 2
	}
	return 1
}

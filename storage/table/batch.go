package table

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// A record is its key's length, its value's length, the key and the value.
const recordHeader = 8

// batch is records in memory, without a pointer for the garbage collector to follow.
type batch struct {
	records []byte
	entries []entry
}

// entry stands for a record while sorting. Most comparisons need only its eight bytes of key.
type entry struct {
	digits uint64
	offset uint32
	size   uint32
}

const entryBytes = 16

func (b *batch) add(key, value []byte) {
	size := recordHeader + len(key) + len(value)
	// Doubling copies less than append's own growth does.
	if len(b.records)+size > cap(b.records) {
		b.records = slices.Grow(b.records, len(b.records)+size)
	}
	if len(b.entries) == cap(b.entries) {
		b.entries = slices.Grow(b.entries, len(b.entries)+1)
	}
	b.entries = append(b.entries, entry{digitsOf(key), uint32(len(b.records)), uint32(size)})
	b.records = binary.LittleEndian.AppendUint64(b.records, uint64(len(key))|uint64(len(value))<<32)
	b.records = append(append(b.records, key...), value...)
}

// size counts entries twice, for the copy that sorting needs.
func (b *batch) size() int { return len(b.records) + 2*entryBytes*len(b.entries) }

func (b *batch) reset() { b.records, b.entries = b.records[:0], b.entries[:0] }

func (b *batch) record(e entry) []byte { return b.records[e.offset : e.offset+e.size] }

func (b *batch) key(e entry) []byte {
	key, _ := splitRecord(b.record(e))
	return key
}

func splitRecord(record []byte) (key, value []byte) {
	keyEnd := recordHeader + binary.LittleEndian.Uint32(record)
	return record[recordHeader:keyEnd:keyEnd], record[keyEnd:]
}

func digitsOf(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	var padded [8]byte
	copy(padded[:], key)
	return binary.BigEndian.Uint64(padded[:])
}

func (b *batch) sort() []entry {
	b.sortFrom(b.entries, make([]entry, len(b.entries)), 0)
	return b.entries
}

// sortFrom sorts entries whose keys agree before depth, and whose digits are
// the eight bytes there. Those that tie on them go round again, eight deeper.
func (b *batch) sortFrom(entries, spare []entry, depth int) {
	const fewEnough, deepEnough = 48, 64
	if len(entries) <= fewEnough || depth >= deepEnough {
		slices.SortStableFunc(entries, func(x, y entry) int {
			if x.digits != y.digits {
				return cmp.Compare(x.digits, y.digits)
			}
			return bytes.Compare(b.key(x), b.key(y))
		})
		return
	}
	radixSort(entries, spare)
	for start, end := 0, 0; start < len(entries); start = end {
		for end = start + 1; end < len(entries) && entries[end].digits == entries[start].digits; {
			end++
		}
		if end-start == 1 {
			continue
		}
		ties, sameLength, longer := entries[start:end], true, false
		length := len(b.key(ties[0]))
		for i := range ties {
			key := b.key(ties[i])
			ties[i].digits = digitsOf(key[min(len(key), depth+8):])
			sameLength, longer = sameLength && len(key) == length, longer || len(key) > depth+8
		}
		if longer || !sameLength {
			b.sortFrom(ties, spare[start:end], depth+8)
		}
	}
}

// radixSort is a stable sort by digits. It skips the bytes in which they all agree.
func radixSort(entries, spare []entry) {
	var varying uint64
	sorted := true
	for i := 1; i < len(entries); i++ {
		varying |= entries[i].digits ^ entries[0].digits
		sorted = sorted && entries[i-1].digits <= entries[i].digits
	}
	from, to := entries, spare
	for shift := 0; shift < 64 && !sorted; shift += 8 {
		if byte(varying>>shift) == 0 {
			continue
		}
		var next [256]int
		for _, e := range from {
			next[byte(e.digits>>shift)]++
		}
		total := 0
		for digit, count := range next {
			next[digit], total = total, total+count
		}
		for _, e := range from {
			digit := byte(e.digits >> shift)
			to[next[digit]] = e
			next[digit]++
		}
		from, to = to, from
	}
	if &from[0] != &entries[0] {
		copy(entries, from)
	}
}

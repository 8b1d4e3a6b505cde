package extsort

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"runtime"
	"slices"
	"sync"

	"dossier/storage/memory"
)

// A batch is sorted by radix, eight bytes of key at a time:
//
//  1. Each record gets an entry, with the first eight bytes of its key as a number: its digits.
//  2. The entries are sorted by their digits, without touching the records.
//  3. Each group that ties takes the next eight bytes as its digits, and goes back to step 2.
//     A group that is small, or still ties after 64 bytes, is sorted by comparing whole keys instead.
//
// For example, step 2 puts all keys like "claim-7" before "policy-0042" and "policy-0017", which tie on "policy-0".
// Step 3 then sorts that group by "042" and "017".

// A record is its key's length, its value's length, the key and the value.
const recordHeader = 8

// batch is records in memory, without a pointer for the garbage collector to follow.
type batch struct {
	memory.Arena
	count int
}

// entry stands for a record while sorting. Most comparisons need only its eight bytes of key.
type entry struct {
	digits        uint64
	block, offset uint32
}

const entryBytes = 16

var entryPool = sync.Pool{New: func() any { return new([]entry) }}

func (b *batch) add(key, value []byte) {
	record := b.Extend(recordHeader + len(key) + len(value))
	binary.LittleEndian.PutUint64(record, uint64(len(key))|uint64(len(value))<<32)
	copy(record[recordHeader:], key)
	copy(record[recordHeader+len(key):], value)
	b.count++
}

// weight counts the two entries for each record that sorting will need.
func (b *batch) weight() int64 { return b.Size + 2*entryBytes*int64(b.count) }

func (b *batch) reset() {
	b.Reset()
	b.count = 0
}

// recordAt returns the record with which the bytes start.
func recordAt(bytes []byte) []byte {
	lengths := binary.LittleEndian.Uint64(bytes)
	return bytes[:recordHeader+lengths&math.MaxUint32+lengths>>32]
}

func (b *batch) record(e entry) []byte { return recordAt(b.Blocks[e.block][e.offset:]) }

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
	var digits uint64
	for i, b := range key {
		digits |= uint64(b) << (56 - 8*i)
	}
	return digits
}

// keys yields each record's key and entry, in the order added.
func (b *batch) keys(yield func([]byte, entry) bool) {
	for number, block := range b.Blocks {
		for offset := 0; offset < len(block); {
			record := recordAt(block[offset:])
			if key, _ := splitRecord(record); !yield(key, entry{digitsOf(key), uint32(number), uint32(offset)}) {
				return
			}
			offset += len(record)
		}
	}
}

// sorted yields the records in order.
func (b *batch) sorted(yield func(record []byte) bool) {
	pooled := entryPool.Get().(*[]entry)
	defer entryPool.Put(pooled)
	if cap(*pooled) < 2*b.count {
		*pooled = make([]entry, 2*b.count)
	}
	entries := (*pooled)[:0]
	for _, e := range b.keys {
		entries = append(entries, e)
	}
	b.sortFrom(entries, entries[b.count:2*b.count], 0)
	// Finding some records before using any lets the processor wait for all their cache misses at once.
	var records [32][]byte
	for some := range slices.Chunk(entries, len(records)) {
		var last byte
		for i, e := range some {
			records[i] = b.record(e)
			last |= records[i][len(records[i])-1]
		}
		runtime.KeepAlive(last)
		for _, record := range records[:len(some)] {
			if !yield(record) {
				return
			}
		}
	}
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
			sameLength = sameLength && len(key) == length
			longer = longer || len(key) > depth+8
		}
		// Digits are padded with zeros, so keys that have ended here are equal only if their lengths are too.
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

package format

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
)

// Cells that are merged down a column have their value only in the top one. The others are given it too, and are marked as Merged.

type merge struct {
	column      int
	top, bottom int64
	value       Cell
}

// merges has those that are still to come, from the top, and those that the row in hand may be in.
type merges struct{ coming, open []*merge }

var mergedRange = regexp.MustCompile(`^(?:\w+:)?mergeCell\s[^>]*?ref=["']([A-Za-z]{1,3})(\d{1,7}):[A-Za-z]{1,3}(\d{1,7})`)

// A sheet has at most this many cells that Excel itself could show merged in a table.
const mostMerges = 1 << 20

// mergesBelow looks through a sheet for its merged ranges, which come after all its rows. Parsing it twice as XML would double its cost.
func (w *workbook) mergesBelow(sheet sheetEntry, headerLine int64) (found merges, _ error) {
	content, err := w.content(sheet.part)
	for tags := bufio.NewReaderSize(content, 64<<10); err == nil || errors.Is(err, bufio.ErrBufferFull); {
		var tag []byte
		tag, err = tags.ReadSlice('<')
		if !bytes.Contains(tag, []byte("mergeCell")) {
			continue
		}
		match := mergedRange.FindSubmatch(tag)
		if match == nil {
			continue
		}
		m := &merge{column: columnOf(string(match[1])) - 1}
		m.top, _ = strconv.ParseInt(string(match[2]), 10, 64)
		m.bottom, _ = strconv.ParseInt(string(match[3]), 10, 64)
		if m.top > headerLine && m.bottom > m.top {
			found.coming = append(found.coming, m)
		}
		if len(found.coming) > mostMerges {
			return found, problem(0, "the sheet has more than %d merged ranges; save it as CSV, with a value in every row", mostMerges)
		}
	}
	slices.SortFunc(found.coming, func(a, b *merge) int { return cmp.Compare(a.top, b.top) })
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return found, err
}

// fillMerged completes the row in hand.
func (w *sheetReader) fillMerged() []Cell {
	m := &w.merges
	m.open = slices.DeleteFunc(m.open, func(own *merge) bool { return own.bottom < w.line })
	for _, own := range m.open {
		if own.column >= len(w.cells) {
			w.cells = slices.Grow(w.cells, own.column+1-len(w.cells))[:own.column+1]
		}
		if at, isFilled := slices.BinarySearch(w.filled, own.column); !isFilled {
			w.cells[own.column], w.filled = own.value, slices.Insert(w.filled, at, own.column)
		}
	}
	for ; len(m.coming) > 0 && m.coming[0].top <= w.line; m.coming = m.coming[1:] {
		own := m.coming[0]
		overlaps := slices.ContainsFunc(m.open, func(other *merge) bool { return other.column == own.column })
		if own.top == w.line && own.column < len(w.cells) && w.cells[own.column].Text != nil && !overlaps {
			own.value = w.cells[own.column]
			own.value.Merged = true
			m.open = append(m.open, own)
		}
	}
	return w.cells
}

// Package catalog is what Dossier records about itself, as plain data: files,
// tables, deliveries, jobs and tasks. Its JSON form is a stored format.
package catalog

import (
	"crypto/rand"
	"fmt"
	"path"
	"strconv"
	"strings"
)

// Format is the version of everything Dossier stores; see docs/formats.md.
const Format = 1

// The lake's zones.
const (
	RawZone     = "raw"     // bytes as received
	HistoryZone = "history" // every row received
	CurrentZone = "current" // sorted runs
	WorkZone    = "work"    // what one job hands to the next
)

// File is an immutable file in the lake.
type File struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
	Rows  int64  `json:"rows,omitempty"`
	// Every key in the file lies from Low to High. Long keys are cut short, so these are bounds, not keys.
	Low  []byte `json:"low,omitempty"`
	High []byte `json:"high,omitempty"`
	// Samples are the keys of evenly spaced rows, for splitting work.
	Samples [][]byte `json:"samples,omitempty"`
}

// Run is rows sorted by key, in files that do not overlap.
type Run []File

// Stack is a table in one order: runs from oldest to newest. For each key, the newest run wins.
type Stack []Run

// Totals adds up the files' rows and bytes.
func Totals(files []File) (rows, bytes int64) {
	for _, f := range files {
		rows, bytes = rows+f.Rows, bytes+f.Bytes
	}
	return rows, bytes
}

// KeyRange is the keys from From up to but not including To. Nil is open-ended.
type KeyRange struct {
	From []byte `json:"from,omitempty"`
	To   []byte `json:"to,omitempty"`
}

// Before reports whether the key comes before the range's end.
func (r KeyRange) Before(key []byte) bool { return r.To == nil || string(key) < string(r.To) }

// Contains reports whether the key is in the range.
func (r KeyRange) Contains(key []byte) bool { return string(key) >= string(r.From) && r.Before(key) }

// Overlaps reports whether the file may hold a key of the range.
func (r KeyRange) Overlaps(f File) bool { return string(f.High) >= string(r.From) && r.Before(f.Low) }

// NewFileName names a file that a task attempt writes. The name carries the
// attempt's fence, which tells the sweeper whether it could still be committed.
func NewFileName(folder string, fence uint64) string {
	return fmt.Sprintf("%s/%d-%s.parquet", folder, fence, strings.ToLower(rand.Text()[:10]))
}

// FenceOf reads the fence back from a name that NewFileName gave.
func FenceOf(name string) (fence uint64, ok bool) {
	digits, _, found := strings.Cut(path.Base(name), "-")
	fence, err := strconv.ParseUint(digits, 10, 64)
	return fence, found && err == nil && path.Ext(name) == ".parquet"
}

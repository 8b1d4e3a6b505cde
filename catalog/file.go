package catalog

import (
	"crypto/rand"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The lake's zones.
const (
	RawZone     = "raw"     // bytes as received
	LedgerZone  = "ledger"  // old deliveries, with the bytes of their small files
	HistoryZone = "history" // every row received
	CurrentZone = "current" // sorted runs
	WorkZone    = "work"    // what one job hands to the next
	BackupZone  = "backup"  // the state, which lists the files of the others
)

// DataZones are those whose files the state lists.
var DataZones = []string{RawZone, LedgerZone, HistoryZone, CurrentZone, WorkZone}

// File is an immutable file in the lake.
type File struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
	Rows  int64  `json:"rows,omitempty"`
	// Every key in the file lies from Low to High. Long keys are cut short, so these are bounds, not keys.
	Low  []byte `json:"low,omitempty"`
	High []byte `json:"high,omitempty"`
	// Ascending says that each key in a history file is above the one before, so its rows need no sort.
	Ascending bool `json:"ascending,omitempty"`
	// Samples are the keys of evenly spaced rows, at which work on the file can be split.
	Samples [][]byte `json:"samples,omitempty"`
	// Lists, if not 0, makes this a manifest of that many files. The other fields then describe all those files together.
	Lists int `json:"lists,omitempty"`
	// Runs, if not 0, says that a manifest's files make that many runs. It is then the only file of its Run, and stands for them all.
	Runs int `json:"runs,omitempty" since:"2"`
	// Without names the files in a manifest whose loss a person has accepted. Readers pass over them.
	Without []string `json:"without,omitempty" since:"2"`
	// Columns is how many declared columns a typed file has. Those that its table has gained since are null in it.
	// The first release did not count them, and its files have all. A manifest has the least count of its files.
	Columns int `json:"columns,omitempty" since:"2,optional"`
	// Spare has the names of the fields in a history file's originals, other than its columns' own.
	Spare NameSet `json:"spare,omitempty" since:"2,optional"`
	// The deliveries of a history file's rows lie from First to Last. The first release left both 0.
	First uint64 `json:"first,omitempty" since:"2,optional"`
	Last  uint64 `json:"last,omitempty" since:"2,optional"`
	// Tombstones says that a file of a key index has some. Readers of any other are spared the column that tells them.
	Tombstones bool `json:"tombstones,omitempty" since:"2"`
	// Near is the node that wrote a full file, and so may have it cached.
	Near string `json:"near,omitempty" since:"2,optional"`
	// Groups, if not 0, counts the Rows of a history file that each name a group which a delivery has replaced. A file has all such rows or none.
	Groups int64 `json:"groups,omitempty" since:"2"`
	// Packed says that this small file of a delivery is now stored inside the archive, where it is found by its name.
	Packed bool `json:"packed,omitempty"`
	// Gone, if set, is why this file of a delivery has been removed. Its record stays, and history is then the truth for its rows.
	Gone string `json:"gone,omitempty" since:"2"`
	// CompressedBytes, if not 0, is the size of this original as the lake has it, in zstd. Bytes and Checksum still describe it as it was received.
	CompressedBytes int64 `json:"compressed_bytes,omitempty" since:"2"`
	// Checksum is of all its bytes, in hex: a CRC-32C, or for a file as it was received, its SHA-256. The first release wrote none.
	Checksum string `json:"checksum,omitempty" since:"2,optional"`
	// Tail is how many bytes follow a Parquet file's pages, and TailChecksum their CRC-32C.
	// Each page has a checksum of its own, so a keyed read need not read the whole file.
	Tail         int64  `json:"tail,omitempty" since:"2,optional"`
	TailChecksum uint32 `json:"tail_checksum,omitempty" since:"2,optional"`
}

// SpareNames is Spare, or every name for a file of the first release, which did not note what else its originals had.
func (f File) SpareNames() NameSet {
	if f.Columns == 0 {
		return AnyName()
	}
	return f.Spare
}

// Run is rows sorted by key, in files that do not overlap.
type Run []File

// Runs is one index of a table, from the oldest run to the newest. For each key, the newest run wins.
type Runs []Run

// MostListed is how many files of one run, or of one task's result, the state lists one by one. A manifest stands for more.
const MostListed = 2

// Depth counts the runs, with those that a manifest stands for.
func (r Runs) Depth() (depth int) {
	for _, run := range r {
		depth += max(1, run[0].Runs)
	}
	return depth
}

// HasTombstones reports whether any of the files has some.
func HasTombstones(files []File) bool {
	return slices.ContainsFunc(files, func(f File) bool { return f.Tombstones })
}

// Width is how many of a table's stored columns the file has.
func (f File) Width(stored int) int {
	if f.Columns == 0 {
		return stored
	}
	return min(f.Columns, stored)
}

// Totals adds up the files' rows and bytes.
func Totals(files []File) (rows, bytes int64) {
	for _, f := range files {
		rows, bytes = rows+f.Rows, bytes+f.Bytes
	}
	return rows, bytes
}

// Count is the number of files, with those in manifests.
func Count(files []File) (count int) {
	for _, f := range files {
		count += 1 + f.Lists
	}
	return count
}

// RowsReceived adds up the rows of history files, without those that only name a group.
func RowsReceived(history []File) (rows int64) {
	for _, f := range history {
		rows += f.Rows - f.Groups
	}
	return rows
}

// SplitGroups parts history files, none of them a manifest, into those with rows and those that name groups.
func SplitGroups(history []File) (rows, groups []File) {
	for _, f := range history {
		if f.Groups > 0 {
			groups = append(groups, f)
		} else {
			rows = append(rows, f)
		}
	}
	return rows, groups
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

// Overlaps reports whether the file may hold a key of the range. A group may have any key.
func (r KeyRange) Overlaps(f File) bool {
	return f.Groups > 0 || (string(f.High) >= string(r.From) && r.Before(f.Low))
}

// NewFileName names a file that a task attempt or an upload writes. The name
// carries a fence, which tells the sweeper whether it could still be committed.
func NewFileName(folder string, fence uint64, extension string) string {
	return fmt.Sprintf("%s/%d-%s%s", folder, fence, strings.ToLower(rand.Text()[:16]), extension)
}

// Each file that is delivered takes at least one fence, for the task that reads it.
const fencesPerFolder = 1 << 18

// NewRawName names a file of a delivery. Each day has a folder, and a busy one several, to stay below HDFS's limit of 1,048,576 entries.
func NewRawName(fence uint64) string {
	folder := RawZone + "/" + time.Now().UTC().Format(time.DateOnly)
	if number := fence / fencesPerFolder; number > 0 {
		folder += fmt.Sprint(".", number)
	}
	return NewFileName(folder, fence, "")
}

var fencedName = regexp.MustCompile(`^(\d+)-[a-z2-7]{16}(\.parquet|\.json)?$`)

// FenceOf reads the fence back from a name that NewFileName gave, and returns that name too, or "".
// In the work zone such a name may be a folder's, which then stands for all the files in it.
func FenceOf(name string) (fence uint64, given string) {
	if parts := strings.Split(name, "/"); len(parts) > 2 && parts[0] == WorkZone && fencedName.MatchString(parts[1]) {
		name = path.Join(parts[:2]...)
	}
	match := fencedName.FindStringSubmatch(path.Base(name))
	if match == nil {
		return 0, ""
	}
	fence, err := strconv.ParseUint(match[1], 10, 64)
	if err != nil {
		return 0, ""
	}
	return fence, name
}

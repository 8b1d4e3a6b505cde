package catalog

import "time"

// Limits bound what users may send and ask for. Each is a setting of `serve`.
type Limits struct {
	FileBytes     int64
	Files         int // in one delivery
	UnpackedBytes int64
	// UnpackRatio bounds unpacked bytes to packed ones, after the first UnpackFreeBytes.
	UnpackRatio     int64
	UnpackFreeBytes int64
	ArchiveDepth    int
	ArchiveMembers  int
	Columns         int
	LineBytes       int
	JSONDepth       int
	KeyBytes        int
	DocumentBytes   int
}

// DefaultLimits are the limits of a node without settings.
func DefaultLimits() Limits {
	return Limits{
		FileBytes: 256 << 30, Files: 10_000, UnpackedBytes: 2 << 40, UnpackRatio: 1000, UnpackFreeBytes: 1 << 30, ArchiveDepth: 3, ArchiveMembers: 100_000,
		Columns: 10_000, LineBytes: 64 << 20, JSONDepth: 256, KeyBytes: 4 << 10, DocumentBytes: 256 << 20,
	}
}

// Sizes say how work is divided. They change speed and memory, never results.
// Tests shrink them so that a few rows take the paths that billions would.
type Sizes struct {
	PageBytes      int   // rows in a page of a sorted run: the least that a keyed read decodes
	FileBytes      int64 // rows in a file, before compression
	SortBytes      int64 // the most that one sort holds before it spills
	HeldBytes      int64 // what all of a node's sorts and writers hold together
	PageIndexBytes int64 // the page indexes that a node keeps
	StoreBytes     int64 // what the embedded store keeps in memory
	PartitionRows  int64 // rows in one partition of a dedupe or compaction
	RangeBytes     int64 // documents that are assembled together
	BulkRows       int64 // a change of more rows is not small
	ReplayKeys     int64 // a revert of up to so many rows replays only their keys
	RegionBytes    int64 // documents in each region of a store that is split ahead
	CompactAfter   int   // how many runs of a like size are merged
	LedgerFiles    int   // delivered files whose records stay in the state; at twice as many, the older go to the lake
	PackBytes      int64 // a delivered file up to this size goes with its record

	// TidyDelay is how long work that only saves space waits after a delivery. Further deliveries often follow at once, and need the cores.
	TidyDelay time.Duration
}

// LeastMemory is the smallest budget of a node, and SlotMemory what each of its workers needs of it.
const (
	LeastMemory = 512 << 20
	SlotMemory  = 192 << 20
)

// SizesFor divides a node's memory. A third is for what sorts and writers hold, and a
// quarter for the ranges under assembly; the rest is caches, and room for the garbage collector.
func SizesFor(memory int64, slots int) Sizes {
	// A slot may run a large task and a quick one. Each holds up to four ranges about three times over, and two batches for the store.
	const rangesPerSlot = 2 * (4*3 + 2)
	return Sizes{
		PageBytes: 4 << 10, FileBytes: 64 << 20, PartitionRows: 4_000_000,
		SortBytes: min(256<<20, memory/12), HeldBytes: memory / 3, PageIndexBytes: memory / 12, StoreBytes: memory / 16,
		RangeBytes: min(8<<20, memory/4/int64(slots)/rangesPerSlot),
		BulkRows:   20_000, ReplayKeys: 200_000, RegionBytes: 4 << 30, CompactAfter: 4, LedgerFiles: 250, PackBytes: 256 << 10,
		TidyDelay: 20 * time.Second,
	}
}

// DefaultSizes suit a node with two cores.
func DefaultSizes() Sizes { return SizesFor(3<<30, 2) }

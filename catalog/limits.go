package catalog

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

// Sizes say how work is cut up. They change speed and memory, never results;
// tests shrink them so that a few rows take the paths that billions would.
type Sizes struct {
	PageBytes     int   // rows in a page of a sorted run: the least that a keyed read decodes
	FileBytes     int64 // rows in a file, before compression
	SortBytes     int64 // the most that one sort holds before it spills
	HeldBytes     int64 // what all of a node's sorts and writers hold together
	IndexBytes    int64 // the page indexes that a node keeps
	PartitionRows int64 // rows in one dedupe or compaction task
	RangeBytes    int64 // documents that are assembled together
	BulkRows      int64 // a change of more rows is not small
	CompactAfter  int   // how many runs of a like size are merged
	LedgerFiles   int   // delivered files whose records stay in the state; at twice as many, the older go to the lake
	PackBytes     int64 // a delivered file up to this size goes with its record
}

// DefaultSizes suit a node with a few GiB of memory.
func DefaultSizes() Sizes {
	return Sizes{
		PageBytes: 4 << 10, FileBytes: 64 << 20, SortBytes: 256 << 20, HeldBytes: 1200 << 20, IndexBytes: 256 << 20, PartitionRows: 4_000_000,
		RangeBytes: 8 << 20, BulkRows: 20_000, CompactAfter: 4, LedgerFiles: 250, PackBytes: 256 << 10,
	}
}

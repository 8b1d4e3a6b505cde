package catalog

import "slices"

// Contents is what reading some files has shown of them, by which the planner judges whether they are safe to apply.
type Contents struct {
	// Empty has the IDs of the columns that no row has a value for.
	Empty []int `json:"empty,omitempty"`
	// Lacked has those that no row of a JSON file even names, if that file has undeclared fields.
	Lacked []int `json:"lacked,omitempty"`
	// Unended says that a text file's last line has no line end. Ended says that it has one.
	Unended bool `json:"unended,omitempty"`
	Ended   bool `json:"ended,omitempty"`
	// Successors has the undeclared fields of a JSON file that may be taking the place of columns, with those columns' IDs.
	Successors map[string][]int `json:"successors,omitempty"`
	// Sample is taken only for append tables.
	Sample Sample `json:"sample,omitzero"`
	// Keys is the sum of the hashes of all rows' keys, the bad rows' too, where a table with a key has a quarantine.
	Keys uint64 `json:"keys,omitempty"`
	// CopiedBy is a later delivery in the ledger's archive with the same rows.
	CopiedBy uint64 `json:"copied_by,omitempty"`

	// Corrects lists the rows in quarantine that its good rows take the place of.
	Corrects []Correction `json:"corrects,omitempty"`
	// Restated are its own rows in quarantine that were meant as such corrections.
	Restated RowSet `json:"restated,omitempty"`
}

// Fields is what a sender's files to one table have had so far.
type Fields struct {
	// Came has the IDs of the columns that have come with values. Undeclared has the latest other names.
	Came       []int    `json:"came,omitempty"`
	Undeclared []string `json:"undeclared,omitempty"`
	// Successors are as in Contents, of the last file that had each name beside its columns.
	Successors map[string][]int `json:"successors,omitempty"`
	// Ended says that the last text file ended its last line.
	Ended bool `json:"ended,omitempty"`
}

// MostUndeclared is how many of a part's undeclared names the catalog lists. History keeps all their values.
const MostUndeclared = 100

// Sample stands for a file's rows. Their Values outlast saving the file in another way, and their Cells a change of the model.
type Sample struct {
	Values Hashes `json:"values,omitempty"`
	Cells  Hashes `json:"cells,omitempty"`
}

// In says whether at least half of these rows seem to be among the other's.
func (s Sample) In(other Sample) bool { return s.Values.in(other.Values) || s.Cells.in(other.Cells) }

// Hashes is the smallest hashes of some rows, in order. Two files that share most of their rows share most of them.
type Hashes []uint32

const sampleSize = 16

// Add offers a row's hash.
func (s *Hashes) Add(hash uint32) {
	if len(*s) == sampleSize && hash >= (*s)[sampleSize-1] {
		return
	}
	if at, found := slices.BinarySearch(*s, hash); !found {
		*s = slices.Insert(*s, at, hash)[:min(len(*s)+1, sampleSize)]
	}
}

func (s Hashes) in(other Hashes) bool {
	var compared, shared int
	for _, hash := range s {
		if len(other) < sampleSize || hash <= other[sampleSize-1] {
			compared++
		}
		if slices.Contains(other, hash) {
			shared++
		}
	}
	return shared > 0 && 2*shared >= compared
}

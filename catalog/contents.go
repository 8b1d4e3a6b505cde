package catalog

import "slices"

// Contents is what reading some files has shown about them. The planner's guards judge by it whether they are safe to apply.
type Contents struct {
	// Empty has the IDs of the columns that no row has a value for.
	Empty []int `json:"empty,omitempty"`
	// Lacked has the IDs of the columns that no row of a JSON file even names. It is set only if that file has undeclared fields.
	Lacked []int `json:"lacked,omitempty"`
	// Unended says that a text file's last line has no line end, as if its upload had been cut off. Ended says that it has one.
	Unended bool `json:"unended,omitempty"`
	Ended   bool `json:"ended,omitempty"`
	// Successors maps each undeclared field of a JSON file to the IDs of the columns that it may be a new name for.
	// For example, if surname appears where last_name no longer does, it maps "surname" to the ID of last_name.
	Successors map[string][]int `json:"successors,omitempty"`
	// Sample is taken only for append tables.
	Sample Sample `json:"sample,omitzero"`
	// Keys is the sum of the hashes of all rows' keys, bad rows included. It is taken only for a table with a key and a quarantine.
	// A later file with the same sum is taken to be this one, corrected.
	Keys uint64 `json:"keys,omitempty"`
	// CopiedBy is a later, archived delivery that has the same rows.
	CopiedBy uint64 `json:"copied_by,omitempty"`

	// Corrects lists the rows in earlier quarantines that its good rows correct.
	Corrects []Correction `json:"corrects,omitempty"`
	// Restated are those of its own bad rows that were meant as corrections.
	Restated RowSet `json:"restated,omitempty"`
}

// Fields is what one sender's files to one table have looked like so far. The guards compare each new file with it.
type Fields struct {
	// Came has the IDs of the columns that have had values. Undeclared has the latest field names that the model does not declare.
	Came       []int    `json:"came,omitempty"`
	Undeclared []string `json:"undeclared,omitempty"`
	// Successors is as in Contents, carried over from earlier files.
	Successors map[string][]int `json:"successors,omitempty"`
	// Ended says that the last text file ended its last line.
	Ended bool `json:"ended,omitempty"`
}

// MostUndeclared is how many of a part's undeclared names the catalog lists. History keeps all their values.
const MostUndeclared = 100

// Sample is a sketch of a file's rows, by which a file with mostly the same rows is recognised.
// Values hashes the parsed values, so it still matches if the file is saved in another format.
// Cells hashes the text as it was written, so it still matches after the model has changed.
type Sample struct {
	Values Hashes `json:"values,omitempty"`
	Cells  Hashes `json:"cells,omitempty"`
}

// In says whether at least half of these rows seem to be among the other's.
func (s Sample) In(other Sample) bool { return s.Values.in(other.Values) || s.Cells.in(other.Cells) }

// Hashes is a MinHash sketch: the smallest hashes of some rows, in order. Two files that share most of their rows share most of these.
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

package catalog

import (
	"math/bits"
	"slices"
)

// Quarantine tracks the bad rows that one part of a delivery has set aside. They are numbered from 0, in the order of their file.
// Each is open until a delivery corrects it or a person dismisses it.
type Quarantine struct {
	Delivery uint64 `json:"delivery"`
	File     int    `json:"file,omitempty"`
	Table    int    `json:"table"`
	Sender   string `json:"sender,omitempty"`
	Name     string `json:"name"`
	Rows     int64  `json:"rows"`
	// RowsFile is the lake file that has them.
	RowsFile string `json:"kept"`
	// Loaded counts the part's good rows. Sample and Keys are as in its Contents; the first release took neither.
	Loaded int64  `json:"loaded"`
	Sample Sample `json:"sample,omitzero"`
	Keys   uint64 `json:"keys,omitempty"`
	// Recurs says that a person has released a later file with the same rows. So they repeat on purpose, as a standing order's payments do.
	Recurs bool `json:"recurs,omitempty"`
	// Restated are rows that were sent as corrections and are still bad. They count as open in the earlier quarantine, and not here.
	Restated    RowSet       `json:"restated,omitempty"`
	Corrections []Correction `json:"corrections,omitempty"`
	DismissedBy string       `json:"dismissed_by,omitempty"`
}

// Correction is rows of a quarantine that one delivery corrects.
type Correction struct {
	// In Contents.Corrects, Delivery and File name the quarantine that is corrected.
	// In Quarantine.Corrections, Delivery is the one that made the correction.
	Delivery uint64 `json:"delivery"`
	File     int    `json:"file,omitempty"`
	Rows     RowSet `json:"rows,omitempty"`
	// Vague says that its file did not tell which rows it corrects.
	Vague bool `json:"vague,omitempty"`
}

// RowStatus is what has become of a row in quarantine.
type RowStatus string

// The statuses of such a row.
const (
	RowOpen      RowStatus = "open"
	RowCorrected RowStatus = "corrected"
	RowDismissed RowStatus = "dismissed"
	RowClosed    RowStatus = "closed" // one of the last two, too long ago to tell which
)

// Status gives a row's status, and the latest delivery that has corrected it, if any.
func (q *Quarantine) Status(number int) (_ RowStatus, by uint64) {
	for _, c := range slices.Backward(q.Corrections) {
		if c.Rows.Has(number) {
			return RowCorrected, c.Delivery
		}
	}
	if q.DismissedBy != "" {
		return RowDismissed, 0
	}
	return RowOpen, 0
}

// Uncorrected counts its own rows that no delivery has corrected.
func (q *Quarantine) Uncorrected() int64 {
	closed := q.Restated
	for _, c := range q.Corrections {
		closed = closed.Union(c.Rows)
	}
	return q.Rows - closed.Len()
}

// Open counts the rows that need a person.
func (q *Quarantine) Open() int64 {
	if q.DismissedBy != "" {
		return 0
	}
	return q.Uncorrected()
}

// RowSet has a bit for each row's number.
type RowSet []byte

// AllRows is the set of the rows from 0 to count-1.
func AllRows(count int64) (set RowSet) {
	for number := range int(count) {
		set.Add(number)
	}
	return set
}

// Add puts a row in the set.
func (s *RowSet) Add(number int) {
	*s = append(*s, make([]byte, max(0, number/8+1-len(*s)))...)
	(*s)[number/8] |= 1 << (number % 8)
}

// Has reports whether the row is in the set.
func (s RowSet) Has(number int) bool { return number/8 < len(s) && s[number/8]&(1<<(number%8)) != 0 }

// Len counts the rows.
func (s RowSet) Len() (count int64) {
	for _, b := range s {
		count += int64(bits.OnesCount8(b))
	}
	return count
}

// Union returns a new set with the rows of both.
func (s RowSet) Union(other RowSet) RowSet {
	union := make(RowSet, max(len(s), len(other)))
	copy(union, s)
	for i, b := range other {
		union[i] |= b
	}
	return union
}

// Meets reports whether the sets have a row in common.
func (s RowSet) Meets(other RowSet) bool { return s.Union(other).Len() < s.Len()+other.Len() }

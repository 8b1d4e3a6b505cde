package erased

import (
	"slices"
	"strconv"

	"dossier/model"
	"dossier/model/tuple"
)

// Verdict says whose a row is.
type Verdict int

// The verdicts, from the weakest. Only a row in a document can be in doubt.
const (
	Others Verdict = iota
	InDoubt
	Theirs
)

// Judge tells the rows of erased people in one table. It is for one goroutine. A nil one finds none.
type Judge struct {
	list     *List
	hasher   *Hasher
	table    *model.Table
	key      []*model.Column
	holdings []holding
}

type holding struct {
	*model.Holding
	// rowDomain is that of the keys of rows which have been theirs. It is "" where every version of a row says whose it is.
	rowDomain string
}

// Judge is nil if the table is in no subject of that model, or nobody has been erased.
func (l *List) Judge(m *model.Model, table int) *Judge {
	holdings := m.HoldingsIn(table)
	if l == nil || len(l.hashes) == 0 || holdings == nil {
		return nil
	}
	j := &Judge{list: l, hasher: NewHasher(l.key), table: holdings[0].Table, key: holdings[0].Table.KeyColumns()}
	for _, h := range holdings {
		own := holding{Holding: h}
		if h.MayLackOwner() {
			own.rowDomain = h.Domain + "#" + strconv.Itoa(table)
		}
		j.holdings = append(j.holdings, own)
	}
	return j
}

// Slots are those that the verdict depends on.
func (j *Judge) Slots() []int {
	slots := slices.Clone(j.table.KeySlots)
	for _, h := range j.holdings {
		slots = append(slots, model.SlotsOf(h.Own)...)
	}
	return slots
}

// Owns reports whether a stored row is an erased person's.
func (j *Judge) Owns(row tuple.Fields) bool { return j != nil && j.Verdict(In(row)) == Theirs }

// Verdict goes by the owner that the row names. A version that names none is theirs if its key has ever been.
func (j *Judge) Verdict(values Values) (verdict Verdict) {
	for _, h := range j.holdings {
		verdict = max(verdict, j.verdictAt(h, values))
	}
	return verdict
}

func (j *Judge) verdictAt(h holding, values Values) Verdict {
	hash, presence := j.hasher.Sum(h.Domain, h.Own, values)
	isHidden := presence == Unknown
	if presence != Present && h.rowDomain != "" {
		hash, presence = j.hasher.Sum(h.rowDomain, j.key, values)
	}
	switch listed := presence == Present && j.list.Has(hash); {
	case presence == Unknown || (listed && isHidden): // a row that was once theirs may have another owner by now
		return InDoubt
	case listed:
		return Theirs
	}
	return Others
}

// Learn adds to the list what a row leads to, if it is theirs: its key, and the values by which other rows join it. It appends the hashes that are new.
func (j *Judge) Learn(dst []byte, s *model.Subject, row tuple.Fields) []byte {
	add := func(domain string, columns []*model.Column) {
		if hash, presence := j.hasher.Sum(domain, columns, In(row)); presence == Present && j.list.Add(hash) {
			dst = append(dst, hash[:]...)
		}
	}
	for _, h := range j.holdings {
		if j.verdictAt(h, In(row)) != Theirs {
			continue
		}
		if h.rowDomain != "" {
			add(h.rowDomain, j.key)
		}
		for _, child := range s.Holdings {
			if child.Parent == h.Holding {
				add(child.Domain, child.Above)
			}
		}
	}
	return dst
}

// Blank makes null the PII in a row of theirs, and its undeclared values, which are at the given slot. It reports whether it had any.
// If the table has a PII key, the caller must drop the row instead.
func Blank(t *model.Table, row tuple.Fields, extraSlot int) (changed bool) {
	for slot := range row {
		if !row[slot].IsNull() && (slot == extraSlot || (slot < len(t.Stored) && t.Stored[slot].IsErased())) {
			row[slot] = tuple.Null
			changed = true
		}
	}
	return changed
}

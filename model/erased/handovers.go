package erased

import (
	"bytes"
	"maps"
	"math"
	"slices"

	"dossier/model"
	"dossier/model/tuple"
)

// Rows go on changing hands after an erasure. A row that names its owner says whose its ties are, from its delivery on.
//
// For example, A has been erased, address 5 was theirs, and phones join addresses:
//
//	delivery 20   address 5 is B's   5 is lost, so a phone that comes for it now is kept
//	delivery 21   address 9 is A's   9 is gained, so a phone that comes for it now is erased

type turn struct {
	delivery uint64
	isTheirs bool
}

// afterAll is the delivery of a row whose arrival is not known.
const afterAll = math.MaxUint64

// AddHandover takes the hashes that a delivery has made theirs, and those that it has made someone else's. Add them in the order of their deliveries.
func (l *List) AddHandover(delivery uint64, gained, lost []byte) {
	if l.turns == nil {
		l.turns = map[Hash][]turn{}
	}
	for i, hashes := range [][]byte{gained, lost} {
		for hash := range slices.Chunk(hashes, HashBytes) {
			l.turns[Hash(hash)] = append(l.turns[Hash(hash)], turn{delivery, i == 0})
		}
	}
}

// turnAt gives what the last handover up to a delivery has made of a value, if there was any.
func (l *List) turnAt(hash Hash, delivery uint64) (isTheirs, found bool) {
	for _, t := range slices.Backward(l.turns[hash]) {
		if t.delivery <= delivery {
			return t.isTheirs, true
		}
	}
	return false, false
}

func (l *List) hasAt(hash Hash, delivery uint64) bool {
	isTheirs, found := l.turnAt(hash, delivery)
	return isTheirs || (!found && l.Has(hash))
}

// deliveryOf takes a stored row. Those that a pull compares have no delivery yet.
func (j *Judge) deliveryOf(row tuple.Fields) uint64 {
	if delivery := row[len(j.table.Stored)].Int(); delivery > 0 {
		return uint64(delivery)
	}
	return afterAll
}

// claim is whose a tie was before a delivery, and is by the rows so far.
type claim struct{ wasTheirs, isTheirs bool }

// Observe takes each good row of a new delivery, as it was before it was erased.
func (j *Judge) Observe(row tuple.Fields) {
	for i := 0; j != nil && i < len(j.holdings); i++ {
		h := j.holdings[i]
		if h.Ties == nil {
			continue
		}
		if owner, presence := j.hasher.Sum(h.Domain, h.Own, In(row)); presence == Present {
			j.claimTies(h.Ties, row, j.list.hasAt(owner, j.deliveryOf(row)))
		}
	}
}

func (j *Judge) claimTies(ties []model.Tie, row tuple.Fields, isTheirs bool) {
	for _, tie := range ties {
		hash, presence := j.hasher.Sum(tie.Domain, tie.Columns, In(row))
		earlier, isClaimed := j.claims[hash]
		wasTheirs := j.list.hasAt(hash, j.deliveryOf(row)-1)
		if presence != Present || (!isClaimed && !isTheirs && !wasTheirs) {
			continue
		}
		// A key's last row decides. Several rows may share any other value, and one of theirs then makes it theirs.
		isShared := !slices.Equal(tie.Columns, j.key)
		j.claims[hash] = claim{wasTheirs, isTheirs || (isShared && earlier.isTheirs)}
	}
}

// Overrule takes a stored row of a later delivery, which has committed first. It has the last word on the ties whose owner it names.
func (j *Judge) Overrule(row tuple.Fields) {
	for _, h := range j.holdings {
		for _, tie := range h.Ties {
			if hash, presence := j.hasher.Sum(tie.Domain, tie.Columns, In(row)); presence == Present && row.Nulls(model.SlotsOf(h.Own)) == 0 {
				delete(j.claims, hash)
			}
		}
	}
}

// Handover gives, in order, the hashes that the observed rows have made theirs, and those that they have made someone else's.
func (j *Judge) Handover() (gained, lost []byte) {
	if j == nil {
		return nil, nil
	}
	for _, hash := range slices.SortedFunc(maps.Keys(j.claims), func(a, b Hash) int { return bytes.Compare(a[:], b[:]) }) {
		switch c := j.claims[hash]; {
		case c.isTheirs && !c.wasTheirs:
			gained = append(gained, hash[:]...)
		case c.wasTheirs && !c.isTheirs:
			lost = append(lost, hash[:]...)
		}
	}
	return gained, lost
}

// Unlisted gives those of some hashes that the list lacks.
func (l *List) Unlisted(hashes []byte) (others []byte) {
	for hash := range slices.Chunk(hashes, HashBytes) {
		if !l.Has(Hash(hash)) {
			others = append(others, hash...)
		}
	}
	return others
}

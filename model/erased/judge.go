package erased

import (
	"slices"

	"dossier/model"
	"dossier/model/tuple"
)

// Verdict says whose a row is.
type Verdict int

// The verdicts, from the weakest. Only a row that is not stored as one, such as a document's, can be in doubt.
const (
	Others Verdict = iota
	InDoubt
	// OnceTheirs is in doubt too, and its key or its owner's has been theirs at some time.
	OnceTheirs
	Theirs
)

// Judge tells the rows of erased people in one table. It is for one goroutine. A nil one finds none.
type Judge struct {
	list     *List
	hasher   *Hasher
	table    *model.Table
	key      []*model.Column
	holdings []holding
	// rowsGo says that the key is PII.
	rowsGo bool
	claims map[Hash]claim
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
	j := &Judge{list: l, hasher: NewHasher(l.key), table: holdings[0].Table, key: holdings[0].Table.KeyColumns(), claims: map[Hash]claim{}}
	j.rowsGo = j.table.HasPIIKey()
	for _, h := range holdings {
		own := holding{Holding: h}
		if h.MayLackOwner() {
			own.rowDomain = h.RowDomain()
		}
		j.holdings = append(j.holdings, own)
	}
	return j
}

// Slots are those that Owns and Takes depend on.
func (j *Judge) Slots() []int {
	slots := slices.Clone(j.table.KeySlots)
	for _, h := range j.holdings {
		slots = append(slots, model.SlotsOf(h.Own)...)
	}
	for i := range arrivalFields {
		slots = append(slots, len(j.table.Stored)+i)
	}
	return slots
}

// Owns reports whether a stored row is an erased person's.
func (j *Judge) Owns(row tuple.Fields) bool {
	return j != nil && slices.ContainsFunc(j.holdings, func(h holding) bool {
		hash, presence, owner := j.hashAt(h, In(row))
		switch isTheirs, hasTurned := j.list.turnAt(hash, j.deliveryOf(row)); {
		case presence == Present && hasTurned:
			return isTheirs
		case presence != Present || !j.knows(hash):
			return false
		case owner == Present && j.list.Has(hash):
			return true
		}
		version := j.hasher.Version(h.Holding, row)
		return j.list.Has(version) || (j.list.Has(hash) && !j.list.Has(Spared.On(version)))
	})
}

// Takes reports whether erasing changes a stored row: it is theirs, or is Outranked by one that is.
func (j *Judge) Takes(row tuple.Fields) bool {
	return j.Owns(row) || (j != nil && j.rowsGo && slices.ContainsFunc(j.holdings, func(h holding) bool {
		if h.rowDomain == "" {
			return false
		}
		hash, presence := j.hasher.Sum(h.rowDomain, j.key, In(row))
		return presence == Present && j.knows(hash) && j.list.Has(Outranked.On(j.hasher.Version(h.Holding, row)))
	}))
}

func (j *Judge) knows(hash Hash) bool { return j.list.Has(hash) || j.list.Has(HandedOver.On(hash)) }

// hashAt hashes the owner that a row names, or else its key. It also says what is known of the owner.
func (j *Judge) hashAt(h holding, values Values) (hash Hash, presence, owner Presence) {
	hash, owner = j.hasher.Sum(h.Domain, h.Own, values)
	if owner == Present || h.rowDomain == "" {
		return hash, owner, owner
	}
	hash, presence = j.hasher.Sum(h.rowDomain, j.key, values)
	return hash, presence, owner
}

// Verdict is for a row whose arrival is not known. It goes by the owner that the row names, or else by its key.
func (j *Judge) Verdict(values Values) (verdict Verdict) {
	for _, h := range j.holdings {
		switch hash, presence, owner := j.hashAt(h, values); {
		case presence == Unknown:
			verdict = max(verdict, InDoubt)
		case presence == Null:
		case j.list.hasAt(hash, afterAll) && owner != Unknown:
			return Theirs
		case j.knows(hash) || j.list.turns[hash] != nil:
			verdict = OnceTheirs
		}
	}
	return verdict
}

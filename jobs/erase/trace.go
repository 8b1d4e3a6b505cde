package erase

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/erased"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// A row may pass from one person to another, and so may the value by which other rows join it. Going down a subject's tree, at each place:
//
//  1. All versions are read of the keys that have named the people, in the order in which they rank.
//  2. A version that names no owner has that of the version before it.
//  3. A key or a join value that is still theirs is listed as such, for good.
//     One that has passed on is listed as handed over, and each of their versions is listed by itself.
//
// For example, A is erased, and phones join addresses:
//
//	delivery 1   address 5 is A's, with phone 70   both are theirs
//	delivery 2   address 5 has a new street        it is theirs
//	delivery 3   address 5 is B's, with phone 71   neither is, nor is anything later for address 5

// forGood is the end of what nobody else has taken over.
const forGood = math.MaxUint64

// tenure is the time for which a join value was theirs: the deliveries before until, and some that were reverted.
type tenure struct {
	until    uint64
	reverted []uint64
	// isShared says that someone else's row has had the value, or that the row above has been handed over.
	isShared bool
}

type tracer struct {
	work   *table.Workspace
	list   *erased.List
	hasher *erased.Hasher
	learnt []byte
	// handedOver has the join values that are no longer theirs.
	handedOver map[erased.Hash]*tenure
}

// trace adds to the list all that the people's rows are known by, and returns the hashes that are new.
func trace(w *table.Workspace, m *model.Model, list *erased.List, stored func(table int) *catalog.Table) []byte {
	tr := &tracer{work: w, list: list, hasher: list.Hasher(), handedOver: map[erased.Hash]*tenure{}}
	for _, s := range m.Subjects {
		for _, h := range s.Holdings {
			p := &place{tracer: tr, Holding: h, stored: stored(h.Table.ID), tenures: map[erased.Hash]*tenure{}}
			for _, child := range s.Holdings {
				if child.Parent == h && child.Domain != h.Domain {
					p.children = append(p.children, child)
				}
			}
			if h.MayLackOwner() || p.children != nil || (h.Parent != nil && len(tr.handedOver) > 0) {
				p.trace()
			}
		}
	}
	return tr.learnt
}

func (tr *tracer) learn(mark erased.Mark, hash erased.Hash) {
	hash = mark.On(hash)
	if tr.list.Add(hash) {
		tr.learnt = append(tr.learnt, hash[:]...)
	}
}

// place is the work on one holding. Its children are those that join by other values than its own.
type place struct {
	*tracer
	*model.Holding
	stored   *catalog.Table
	children []*model.Holding
	// tenures has the values by which they join.
	tenures map[erased.Hash]*tenure
}

// version is what counts of one history row.
type version struct {
	hash, key erased.Hash
	rank      []byte
	delivery  uint64
	// isNamed says that it names an owner, and isListed that this is theirs for good.
	isNamed, isListed, isReverted bool
	// until is as in tenure, or 0 if it is not theirs.
	until uint64
	// joins has the value for each child, which is zero if it is null.
	joins []erased.Hash
}

func (p *place) trace() {
	for _, versions := range p.read() {
		slices.SortFunc(versions, func(a, b *version) int { return bytes.Compare(a.rank, b.rank) })
		inheritOwners(versions)
		p.markVersions(versions)
		for child := range p.children {
			p.noteTenures(versions, child)
		}
	}
	for value, t := range p.tenures {
		switch {
		case t.until == 0 && t.reverted == nil:
		case t.until == forGood || !t.isShared:
			p.learn(erased.Owned, value)
		default:
			p.learn(erased.HandedOver, value)
			p.handedOver[value] = t
		}
	}
}

// ownerOf says whether a row names an owner, and whether that is or was one of the people.
func (p *place) ownerOf(row tuple.Fields) (isNamed, isListed bool, former *tenure) {
	hash, presence := p.hasher.Sum(p.Domain, p.Own, erased.In(row))
	if presence != erased.Present {
		return false, false, nil
	}
	return true, p.list.Has(hash), p.handedOver[hash]
}

// read is step 1. It also takes other people's rows that have the same join values.
func (p *place) read() map[string][]*version {
	t := p.Table
	history, slots := table.History{Work: p.work, Table: t}, model.SlotsOf(p.Own)
	files, _ := catalog.SplitGroups(p.work.Expand(p.stored.History))
	namesThem := func(row tuple.Fields) bool {
		_, isListed, former := p.ownerOf(row)
		return isListed || former != nil
	}
	links := [][]int{slots}
	if t.Mode != model.Append {
		links[0] = t.KeySlots
	}
	for _, child := range p.children {
		links = append(links, model.SlotsOf(child.Above))
	}
	var fields tuple.Fields
	var picked []byte
	linked := map[string]bool{}
	pick := func(row tuple.Fields, link int) []byte {
		picked = row.Pick(append(picked[:0], byte(link)), links[link])
		return picked
	}
	for row := range history.Where(files, slots, namesThem) {
		fields = fields.Split(row)
		for link := range links {
			if fields.Nulls(links[link]) < len(links[link]) {
				linked[string(pick(fields, link))] = true
			}
		}
	}
	if len(linked) == 0 {
		return nil
	}
	byKey := map[string][]*version{}
	for row := range history.Where(files, slices.Concat(links...), func(row tuple.Fields) (isLinked bool) {
		for link := 0; link < len(links) && !isLinked; link++ {
			isLinked = linked[string(pick(row, link))]
		}
		return isLinked
	}) {
		fields = fields.Split(row)
		key := string(table.AppendKey(nil, t, fields))
		byKey[key] = append(byKey[key], p.versionOf(fields))
	}
	return byKey
}

func (p *place) versionOf(row tuple.Fields) *version {
	t, arrival := p.Table, table.AppendArrival(nil, p.Table, row)
	ranksWith, _ := tuple.Next(arrival)
	v := &version{hash: p.hasher.Version(p.Holding, row), delivery: uint64(ranksWith.Int())}
	v.key, _ = p.hasher.Sum(p.RowDomain(), t.KeyColumns(), erased.In(row))
	v.isReverted = slices.Contains(p.stored.Reverted, v.delivery) || slices.Contains(p.stored.Reverted, uint64(row[len(t.Stored)+table.Delivery].Int()))
	// A file that replaces rows wins even over a higher version, and a null version is the lowest.
	if t.Mode == model.Replace || len(t.Groups) > 0 {
		v.rank = append(v.rank, ranksWith...)
	}
	if t.VersionSlot != model.NoSlot && !row[t.VersionSlot].IsNull() {
		v.rank = append(append(v.rank, 1), row[t.VersionSlot]...)
	}
	v.rank = append(append(v.rank, 0), arrival...)

	var former *tenure
	v.isNamed, v.isListed, former = p.ownerOf(row)
	switch {
	case v.isListed:
		v.until = forGood
	case former == nil:
	case v.delivery < former.until:
		v.until = former.until
	case slices.Contains(former.reverted, v.delivery):
		v.until = v.delivery + 1
	}
	for _, child := range p.children {
		value, _ := p.hasher.Sum(child.Domain, child.Above, erased.In(row))
		v.joins = append(v.joins, value)
	}
	return v
}

// inheritOwners is step 2. A reverted version passes its owner on only to others that are reverted.
func inheritOwners(versions []*version) {
	first := slices.IndexFunc(versions, func(v *version) bool { return v.isNamed })
	if first < 0 {
		return
	}
	standing, last := versions[first], versions[first]
	for _, v := range versions {
		owner := standing
		if v.isReverted {
			owner = last
		}
		switch {
		case !v.isNamed && v.delivery < owner.until:
			v.until = owner.until
		case !v.isNamed:
		case v.isReverted:
			last = v
		default:
			standing, last = v, v
		}
	}
}

// markVersions is step 3 for one key.
func (p *place) markVersions(versions []*version) {
	if !slices.ContainsFunc(versions, func(v *version) bool { return v.until > 0 }) {
		return
	}
	isStillTheirs, theirLast := true, -1
	for i, v := range versions {
		if !v.isReverted {
			isStillTheirs = v.until == forGood
			if v.until > 0 {
				theirLast = i
			}
		}
	}
	if p.MayLackOwner() {
		mark := erased.HandedOver
		if isStillTheirs {
			mark = erased.Owned
		}
		p.learn(mark, versions[0].key)
	}
	for i, v := range versions {
		switch {
		case v.isListed:
		case v.until > 0 && (v.isNamed || !isStillTheirs):
			p.learn(erased.Owned, v.hash)
		case v.until > 0:
		case i < theirLast && p.wouldReturn(v, versions[theirLast]):
			p.learn(erased.Outranked, v.hash)
			fallthrough
		default:
			if !v.isNamed && isStillTheirs {
				p.learn(erased.Spared, v.hash)
			}
		}
	}
}

// wouldReturn reports whether someone else's version becomes current again once a later one of theirs has been erased.
func (p *place) wouldReturn(v, theirs *version) bool {
	isReplaced := p.Table.Mode == model.Replace && len(p.Table.ReplaceSlots) == 0 && len(p.Table.Groups) == 0 && v.delivery < theirs.delivery
	return p.Table.HasPIIKey() && !v.isReverted && !isReplaced
}

// noteTenures takes one key's versions. A value is theirs until a version has another, or another owner.
func (p *place) noteTenures(versions []*version, child int) {
	var next *version
	end := uint64(forGood)
	for _, v := range slices.Backward(versions) {
		value := v.joins[child]
		if value == (erased.Hash{}) && (v.until > 0 || v.isReverted) {
			continue // a partial update may have left it out
		}
		t := cmp.Or(p.tenures[value], &tenure{})
		p.tenures[value] = t
		if v.isReverted {
			if v.until > 0 {
				t.reverted = append(t.reverted, v.delivery)
			}
			continue
		}
		if next != nil && (next.until == 0 || next.joins[child] != value) {
			end = next.delivery
		}
		next = v
		t.until, t.isShared = max(t.until, min(v.until, end)), t.isShared || v.until != forGood
	}
}

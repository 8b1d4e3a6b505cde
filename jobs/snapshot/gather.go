package snapshot

import (
	"bytes"
	"cmp"
	"slices"
	"sync"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/extsort"
	"dossier/storage/table"
)

// A conflict names this many of the root rows that claim a key.
const maxClaimants = 10

// gathering collects the rows of some documents. It goes down the tree from their sorted keys, with one merge join for each place:
//
//  1. The keys are split into ranges of perRange documents. Each key's root row is looked up, and goes to its range.
//  2. For each child place, a row that is found asks for its children: it adds its join value and its range to the child's sorter.
//  3. The child drains that sorter. It looks each value up once, and gives the rows to every range that has asked. Those rows then do step 2.
//
// For example, P1 and P2 are in range 0, and P3 in range 1. All three have product A:
//
//	place    asked for                   range 0 gets      range 1 gets
//	policy   P1, P2, P3                  P1, P2            P3
//	product  (A, 0), (A, 1)              A, once           A
//	claims   (P1, 0), (P2, 0), (P3, 1)   P1's, P2's        P3's
//
// Siblings are never joined to each other, so rows add up and do not multiply.
type gathering struct {
	*attempt
	// ranges is a bound at first, and exact once the root is done.
	ranges int
	// Rows for one range stay in the sorters; those for several go to the lake. Both are by Place.Number.
	toLake  bool
	sorters []*extsort.Sorter
	runs    []catalog.Run
	// reached counts the rows found, each once.
	reached []int64
	// weights has the rows of a document at and below each place.
	weights  []float64
	branches sync.WaitGroup
}

func (g *gathering) fromSorters(p *model.Place) records {
	return recordsIn(g.sorters[p.Number].Drain())
}

func (a *attempt) gather(keys *extsort.Sorter, perRange int) *gathering {
	places, count := len(a.Document.Places), int(keys.Len())
	g := &gathering{
		attempt: a, toLake: count > perRange, ranges: 1 + (count-1)/perRange,
		sorters: make([]*extsort.Sorter, places), runs: make([]catalog.Run, places), reached: make([]int64, places),
		weights: a.Build.RowsPerDocument(a.Document),
	}
	for _, p := range slices.Backward(a.Document.Places[1:]) {
		g.weights[p.Parent.Number] += g.weights[p.Number]
	}
	defer g.branches.Wait()
	g.onCore(func() {
		g.descend(a.Document.Root, int64(count), func(s *step) { g.ranges = s.gatherRoots(keys, perRange) })
	})
	return g
}

// step is the join at one place.
type step struct {
	place *model.Place
	rows  *table.Rows
	out   *partitioner
	// want asks the places below for the row's children, on behalf of a range.
	want func(row tuple.Fields, inRange []byte)
	// wanted holds, for each child, join values followed by the range that wants them.
	wanted  []*extsort.Sorter
	key     []byte
	reached int64
}

// descend runs the join at a place, and then those below it. The child with the most rows goes on
// with this core, since the longest chain of joins sets the time. The other children each wait for a free one.
func (g *gathering) descend(p *model.Place, seeks int64, join func(*step)) {
	s := &step{place: p, rows: g.rows(p, p.Own, seeks, p.Used), out: newPartitioner(g.work, g.ranges)}
	s.want = s.wantChildren
	for range p.Nest {
		s.wanted = append(s.wanted, g.work.NewSorter())
	}
	join(s)
	s.rows.Close()
	g.sorters[p.Number] = s.out.close()
	g.reached[p.Number] = s.reached
	if g.toLake {
		g.runs[p.Number] = g.work.WriteSorted(table.WorkLayout, g.sorters[p.Number])
	}
	if len(p.Nest) == 0 {
		return
	}
	below := func(i int) {
		g.descend(p.Nest[i], s.wanted[i].Len(), func(next *step) { next.gatherChildren(s.wanted[i]) })
	}
	heaviest := slices.MaxFunc(p.Nest, func(x, y *model.Place) int { return cmp.Compare(g.weights[x.Number], g.weights[y.Number]) })
	for i, child := range p.Nest {
		if child != heaviest {
			g.branches.Go(func() { g.work.Run(func() { g.onCore(func() { below(i) }) }) })
		}
	}
	below(slices.Index(p.Nest, heaviest))
}

func (s *step) wantChildren(row tuple.Fields, inRange []byte) {
	for i, child := range s.place.Nest {
		if row.Nulls(child.Above.Slots) == 0 {
			s.key = append(row.Pick(s.key[:0], child.Above.Slots), inRange...)
			s.wanted[i].Add(s.key, nil)
		}
	}
}

// gatherRoots is step 1. It gathers nothing below a key that has no root row, or several.
func (s *step) gatherRoots(keys *extsort.Sorter, perRange int) (ranges int) {
	var inRange []byte
	var fields tuple.Fields
	count := 0
	s.rows.Expect(keys, 0)
	for key := range keys.DrainKeys() {
		ranges = count/perRange + 1
		count++
		inRange = rangeKey(inRange[:0], ranges-1)
		roots := s.chooseRoots(key)
		for _, record := range roots {
			s.out.add(inRange, record)
		}
		if len(roots) == 0 {
			s.out.add(inRange, key)
		} else if len(roots) == 1 {
			fields = fields.Split(roots[0][len(key):])
			s.want(fields, inRange)
		}
	}
	return ranges
}

// chooseRoots returns the records of the rows that claim a key. With `latest`, that is only the first in its order.
func (s *step) chooseRoots(key []byte) (roots [][]byte) {
	var best []byte
	for record, row := range s.rows.With(key) {
		if len(s.place.Order) > 0 {
			sortKey := appendSortKey(nil, s.place.Order, row)
			if best != nil && bytes.Compare(sortKey, best) >= 0 {
				continue
			}
			best = sortKey
			roots = roots[:0]
		}
		roots = append(roots, slices.Concat(key, record))
		if len(roots) == maxClaimants {
			break
		}
	}
	return roots
}

// appendSortKey appends bytes that compare as the rows are to be ordered.
func appendSortKey(dst []byte, order []model.Sort, row tuple.Fields) []byte {
	for _, sort := range order {
		if sort.Descending {
			dst = tuple.AppendReversed(dst, row[sort.Slot])
		} else {
			dst = append(dst, row[sort.Slot]...)
		}
	}
	return dst
}

// gatherChildren is step 3.
func (s *step) gatherChildren(wanted *extsort.Sorter) {
	var joinValue, inRanges []byte
	fetch := func() {
		if len(inRanges) == 0 {
			return
		}
		for record, row := range s.rows.With(joinValue) {
			s.reached++
			for i := 0; i < len(inRanges); i += rangeKeyBytes {
				s.out.add(inRanges[i:i+rangeKeyBytes], record)
				s.want(row, inRanges[i:i+rangeKeyBytes])
			}
		}
	}
	s.rows.Expect(wanted, rangeKeyBytes)
	for key := range wanted.DrainKeys() {
		next, inRange := key[:len(key)-rangeKeyBytes], key[len(key)-rangeKeyBytes:]
		if !bytes.Equal(next, joinValue) {
			fetch()
			joinValue = append(joinValue[:0], next...)
			inRanges = inRanges[:0]
		}
		inRanges = append(inRanges, inRange...)
	}
	fetch()
}

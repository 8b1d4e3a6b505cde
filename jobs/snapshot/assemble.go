package snapshot

import (
	"bytes"
	"cmp"
	"slices"
	"sync"

	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/store"
)

// A place of a range may take this many times Sizes.RangeBytes before the range is split.
const rangeSlack = 2 * rangesAtOnce

// fragments is one place's finished JSON, an array or an object for each join value.
type fragments struct {
	text    []byte
	byValue map[string]span
}

type span struct{ start, end int }

var fragmentPool = sync.Pool{New: func() any { return new([]fragments) }}

const smallMap = 32

// fragmentsOf returns a place's fragments, emptied. It reuses the memory of the range before, since ranges are of a like size.
func (a *attempt) fragmentsOf(p *model.Place) *fragments {
	for len(*a.fragments) < len(a.Document.Places) {
		*a.fragments = append(*a.fragments, fragments{})
	}
	f := &(*a.fragments)[p.Number]
	f.text = f.text[:0]
	// Clearing a map takes time by the largest size that it has had, so one that held little last time is replaced.
	if len(f.byValue) < smallMap {
		f.byValue = map[string]span{}
	}
	clear(f.byValue)
	return f
}

// assembler builds one range's documents from the leaves up:
//
//  1. It renders each row of a place that meets its `where` once, and groups the text by join value into fragments: an array, or for `one` an object.
//  2. A row of the parent place copies in the fragment that has its join value, or else gets [] or null.
//
// For example, the claims' fragments are {P1: `[{"id":10},{"id":11}]`}. So P1 gets that text as its "claims", and P2 gets [].
type assembler struct {
	*attempt
	gathered func(*model.Place) records
	// maxBytes is how many bytes one place may take.
	maxBytes int
}

// claim is a document key and the root rows that have it.
type claim struct {
	key   []byte
	roots [][]byte
}

func (a *attempt) newAssembler(gathered func(*model.Place) records) *assembler {
	return &assembler{attempt: a, gathered: gathered, maxBytes: int(rangeSlack * a.work.Sizes.RangeBytes)}
}

// run hands the range's documents to the sink. If they do not fit, it hands over none and returns their keys.
func (a *assembler) run() (keys [][]byte, fits bool) {
	claims, root := a.readClaims(), a.Document.Root
	if len(claims) == 1 {
		// All that a place holds is in this one document, so a place beyond the limit proves the document too large.
		a.maxBytes = a.Limits.DocumentBytes
	}
	render, fits := a.rendererFor(root)
	if !fits && len(claims) > 1 {
		for _, c := range claims {
			keys = append(keys, c.key)
		}
		return keys, false
	}
	var fields tuple.Fields
	var body []byte
	for _, c := range claims {
		state := store.Live
		body = body[:0]
		switch {
		case len(c.roots) == 0:
			state = store.Removed
		case len(c.roots) > 1:
			state, body = store.Conflict, appendClaimants(body, root.Table, c.roots)
		case fits:
			fields = fields.Split(c.roots[0])
			body = render.appendRow(body, fields)
		}
		if !fits || len(body) > a.Limits.DocumentBytes {
			state, body = store.TooLarge, nil
		}
		a.out.add(value.DocumentKey(a.Document.KeyColumns, c.key), state, body)
	}
	return nil, true
}

func (a *assembler) readClaims() []claim {
	var claims []claim
	for record := range a.gathered(a.Document.Root) {
		record = bytes.Clone(record)
		row := record
		for range a.Document.KeyColumns {
			_, row = tuple.Next(row)
		}
		if key := record[:len(record)-len(row)]; len(claims) == 0 || !bytes.Equal(claims[len(claims)-1].key, key) {
			claims = append(claims, claim{key: key})
		}
		if last := &claims[len(claims)-1]; len(row) > 0 {
			last.roots = append(last.roots, row)
		}
	}
	return claims
}

// appendClaimants lists rows by their table's key, as a JSON array of objects.
func appendClaimants(dst []byte, t *model.Table, rows [][]byte) []byte {
	render := newRenderer(t.KeyColumns(), nil)
	for i, row := range rows {
		dst = render.appendRow(append(dst, "[,"[min(i, 1)]), tuple.Fields(nil).Split(row))
	}
	return append(dst, ']')
}

func (a *assembler) rendererFor(p *model.Place) (_ *renderer, fits bool) {
	render := newRenderer(p.Shown, p.Nest)
	for _, child := range p.Nest {
		part, fits := a.renderPlace(child)
		render.parts = append(render.parts, part)
		if !fits {
			return render, false
		}
	}
	return render, true
}

func (a *assembler) renderPlace(p *model.Place) (_ *fragments, fits bool) {
	render, fits := a.rendererFor(p)
	g := &group{place: p, out: a.fragmentsOf(p)}
	if !fits {
		return g.out, false
	}
	var fields tuple.Fields
	var joinValue []byte
	isWanted := whereOf(p)
	for record := range a.gathered(p) {
		fields = fields.Split(record)
		if !isWanted(fields) {
			continue
		}
		joinValue = fields.Pick(joinValue[:0], p.Own.Slots)
		if !bytes.Equal(joinValue, g.joinValue) {
			g.close()
			g.joinValue = append(g.joinValue[:0], joinValue...)
		}
		g.add(render, fields)
		if len(g.out.text) > a.maxBytes {
			return g.out, false
		}
	}
	g.close()
	return g.out, true
}

// whereOf gives the test of a place's `where`.
func whereOf(p *model.Place) func(tuple.Fields) bool {
	slots, tests := make([]int, len(p.Where)), make([]value.Test, len(p.Where))
	for i, condition := range p.Where {
		column := p.Table.Column(condition.Path)
		slots[i] = column.Slot
		tests[i], _ = value.NewTest(column.Type, condition) // the model's check has refused a value of another type
	}
	return func(row tuple.Fields) bool {
		for i, test := range tests {
			if !test.Holds(row[slots[i]]) {
				return false
			}
		}
		return true
	}
}

// group is the rows of one join value, as they are rendered.
type group struct {
	place     *model.Place
	out       *fragments
	joinValue []byte
	start     int
	rows      int
	// For an array with an order: each element's text and sort key.
	elements               []element
	sortKeys               []byte
	unsorted, unsortedKeys []byte
}

type element struct{ text, sortKey span }

func (g *group) add(render *renderer, row tuple.Fields) {
	switch limit := g.place.Limit; {
	case limit == 0:
	case len(g.place.Order) == 0 && g.rows == limit:
		return
	case g.rows == 2*limit: // so that a long list takes no more memory than its limit calls for
		g.sortAndCut()
	}
	if g.place.Many {
		g.out.text = append(g.out.text, "[,"[min(g.rows, 1)])
	}
	g.rows++
	text, sortKey := len(g.out.text), len(g.sortKeys)
	g.out.text = render.appendRow(g.out.text, row)
	if len(g.place.Order) > 0 {
		g.sortKeys = appendSortKey(g.sortKeys, g.place.Order, row)
		g.elements = append(g.elements, g.elementFrom(text, sortKey))
	}
}

// sortAndCut puts the elements so far in order, and drops those past the limit.
func (g *group) sortAndCut() {
	// Rows come in key order, so a stable sort leaves ties in it.
	slices.SortStableFunc(g.elements, func(x, y element) int {
		return bytes.Compare(g.sortKeys[x.sortKey.start:x.sortKey.end], g.sortKeys[y.sortKey.start:y.sortKey.end])
	})
	g.rows = min(g.rows, cmp.Or(g.place.Limit, g.rows))
	g.elements = g.elements[:g.rows]
	g.unsorted = append(g.unsorted[:0], g.out.text[g.start:]...)
	g.out.text = g.out.text[:g.start]
	g.sortKeys, g.unsortedKeys = g.unsortedKeys[:0], g.sortKeys
	for i, e := range g.elements {
		g.out.text = append(g.out.text, "[,"[min(i, 1)])
		text, sortKey := len(g.out.text), len(g.sortKeys)
		g.out.text = append(g.out.text, g.unsorted[e.text.start:e.text.end]...)
		g.sortKeys = append(g.sortKeys, g.unsortedKeys[e.sortKey.start:e.sortKey.end]...)
		g.elements[i] = g.elementFrom(text, sortKey)
	}
}

// elementFrom is the element whose text and sort key were the last to be appended, from these offsets.
func (g *group) elementFrom(text, sortKey int) element {
	return element{span{text - g.start, len(g.out.text) - g.start}, span{sortKey, len(g.sortKeys)}}
}

func (g *group) close() {
	if g.rows == 0 {
		return
	}
	if len(g.elements) > 1 {
		g.sortAndCut()
	}
	if g.place.Many {
		g.out.text = append(g.out.text, ']')
	}
	g.out.byValue[string(g.joinValue)] = span{g.start, len(g.out.text)}
	g.start, g.rows = len(g.out.text), 0
	g.elements, g.sortKeys = g.elements[:0], g.sortKeys[:0]
}

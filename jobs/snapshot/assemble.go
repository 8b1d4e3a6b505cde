package snapshot

import (
	"bytes"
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

// fragmentsOf gives a place the memory that it had for the range before, which is of the right size.
func (a *attempt) fragmentsOf(p *model.Place) *fragments {
	for len(*a.fragments) < len(a.Document.Places) {
		*a.fragments = append(*a.fragments, fragments{})
	}
	f := &(*a.fragments)[p.Number]
	// Clearing a map costs by the size that it once had.
	f.text = f.text[:0]
	if len(f.byValue) < smallMap {
		f.byValue = map[string]span{}
	}
	clear(f.byValue)
	return f
}

// assembler builds one range's documents from the leaves up, rendering each
// row once and copying finished children into their parents.
type assembler struct {
	*attempt
	gathered func(*model.Place) records
	// room is how many bytes one place may take.
	room int
}

// claim is a document key and the root rows that have it.
type claim struct {
	key   []byte
	roots [][]byte
}

func (a *attempt) newAssembler(gathered func(*model.Place) records) *assembler {
	return &assembler{attempt: a, gathered: gathered, room: int(rangeSlack * a.work.Sizes.RangeBytes)}
}

// run hands the range's documents to the sink. If they do not fit, it hands over none and returns their keys.
func (a *assembler) run() (keys [][]byte, fitted bool) {
	claims, root := a.readClaims(), a.Document.Root
	if len(claims) == 1 {
		// All that a place holds is in this one document, so outgrowing the room proves it too large.
		a.room = a.Limits.DocumentBytes
	}
	render, fitted := a.rendererFor(root)
	if !fitted && len(claims) > 1 {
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
		case fitted:
			fields = fields.Split(c.roots[0])
			body = render.appendRow(body, fields)
		}
		if !fitted || len(body) > a.Limits.DocumentBytes {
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

func (a *assembler) rendererFor(p *model.Place) (_ *renderer, fitted bool) {
	render := newRenderer(p.Shown, p.Nest)
	for _, child := range p.Nest {
		part, fitted := a.renderPlace(child)
		render.parts = append(render.parts, part)
		if !fitted {
			return render, false
		}
	}
	return render, true
}

func (a *assembler) renderPlace(p *model.Place) (_ *fragments, fitted bool) {
	render, fitted := a.rendererFor(p)
	g := &group{place: p, out: a.fragmentsOf(p)}
	if !fitted {
		return g.out, false
	}
	var fields tuple.Fields
	var joinValue []byte
	for record := range a.gathered(p) {
		fields = fields.Split(record)
		joinValue = fields.Pick(joinValue[:0], p.Own.Slots)
		if !bytes.Equal(joinValue, g.joinValue) {
			g.close()
			g.joinValue = append(g.joinValue[:0], joinValue...)
		}
		g.add(render, fields)
		if len(g.out.text) > a.room {
			return g.out, false
		}
	}
	g.close()
	return g.out, true
}

// group is the rows of one join value, as they are rendered.
type group struct {
	place     *model.Place
	out       *fragments
	joinValue []byte
	start     int
	rows      int
	// For an array with an order: each element's text and rank.
	elements []element
	ranks    []byte
	unsorted []byte
}

type element struct{ text, rank span }

func (g *group) add(render *renderer, row tuple.Fields) {
	if g.place.Many {
		g.out.text = append(g.out.text, "[,"[min(g.rows, 1)])
	}
	g.rows++
	text, rank := len(g.out.text), len(g.ranks)
	g.out.text = render.appendRow(g.out.text, row)
	if len(g.place.Order) > 0 {
		g.ranks = appendRank(g.ranks, g.place.Order, row)
		g.elements = append(g.elements, element{span{text - g.start, len(g.out.text) - g.start}, span{rank, len(g.ranks)}})
	}
}

func (g *group) close() {
	if g.rows == 0 {
		return
	}
	if len(g.elements) > 1 {
		// Rows come in key order, so a stable sort leaves ties in it.
		slices.SortStableFunc(g.elements, func(x, y element) int {
			return bytes.Compare(g.ranks[x.rank.start:x.rank.end], g.ranks[y.rank.start:y.rank.end])
		})
		g.unsorted, g.out.text = append(g.unsorted[:0], g.out.text[g.start:]...), g.out.text[:g.start]
		for i, e := range g.elements {
			g.out.text = append(append(g.out.text, "[,"[min(i, 1)]), g.unsorted[e.text.start:e.text.end]...)
		}
	}
	if g.place.Many {
		g.out.text = append(g.out.text, ']')
	}
	g.out.byValue[string(g.joinValue)] = span{g.start, len(g.out.text)}
	g.start, g.rows, g.elements, g.ranks = len(g.out.text), 0, g.elements[:0], g.ranks[:0]
}

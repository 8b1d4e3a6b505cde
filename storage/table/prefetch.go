package table

import "iter"

// Fewer seeks are not worth a hint, and more would crowd the page cache before they are used.
const fewestExpected, mostExpected = 16, 50_000

// Expect has the disk fetch the pages for seeks to these prefixes all at once, where the
// seeks themselves would wait for each in turn. The prefixes may come in any order.
func (c *Cursor) Expect(prefixes iter.Seq[[]byte]) {
	var keyed []*runCursor
	for i := range c.runs {
		if !c.runs[i].mode.Scan {
			keyed = append(keyed, &c.runs[i])
		}
	}
	if len(keyed) == 0 || c.seeks < fewestExpected {
		return
	}
	type page struct {
		file   string
		number int
	}
	asked, count := map[page]bool{}, 0
	for prefix := range prefixes {
		for _, r := range keyed {
			at := r.fileOf(prefix)
			if at == len(r.run) || startsAfter(r.run[at], prefix) {
				continue
			}
			if !r.openFile(at) {
				return
			}
			if p := (page{r.run[at].Name, r.file.PageOf(prefix)}); !asked[p] {
				asked[p] = true
				r.file.Prefetch(p.number)
			}
		}
		count++
		if count == mostExpected {
			return
		}
	}
}

package table

import (
	"iter"

	"golang.org/x/sys/unix"
)

// Fewer seeks are not worth a hint, and more would crowd the page cache before they are used.
const fewestExpected, mostExpected = 16, 50_000

// Expect has the disk fetch the pages for seeks to these prefixes all at once, where the
// seeks themselves would wait for each in turn. The prefixes may come in any order.
func (c *Cursor) Expect(prefixes iter.Seq[[]byte]) {
	var keyed []*runCursor
	for i := range c.runs {
		if !c.runs[i].how.scan {
			keyed = append(keyed, &c.runs[i])
		}
	}
	if len(keyed) == 0 || c.seeks < fewestExpected {
		return
	}
	type place struct {
		file string
		page int
	}
	asked, count := map[place]bool{}, 0
	for prefix := range prefixes {
		for _, r := range keyed {
			at := r.fileOf(prefix)
			if at == len(r.run) || startsAfter(r.run[at], prefix) {
				continue
			}
			if !r.enter(at) {
				return
			}
			if p := (place{r.run[at].Name, r.file.file.pageOf(prefix)}); p.page < r.file.file.pages() && !asked[p] {
				asked[p] = true
				r.file.prefetch(p.page, r.how)
			}
		}
		if count++; count == mostExpected {
			return
		}
	}
}

func (f *fileCursor) prefetch(page int, how reading) {
	for i, c := range f.file.chunks {
		if i == 0 || how.wants(f.file, i-1) {
			_ = unix.Fadvise(int(f.local.Fd()), c.offsets[page], c.offsets[page+1]-c.offsets[page], unix.FADV_WILLNEED) // only a hint
		}
	}
}

package propose

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"dossier/ingest/format"
	"dossier/model"
)

// canIdentify reports whether every row has a value that could be part of a key.
func (c *column) canIdentify() bool {
	return c.filled == c.table.rows && c.files == len(c.table.members) && c.typ.Kind != model.JSON && c.typ.Kind != model.Double
}

func (c *column) isUnique() bool { return c.canIdentify() && int64(len(c.hashes)) == c.table.rows }

// isOwn reports whether the column is named as its table's own identifier.
func (c *column) isOwn() bool {
	about, identifies := subject(c.name)
	return identifies && (about == "" || isNamedFor(c.table.name, about))
}

func (t *table) where(wanted func(*column) bool) []*column {
	return slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool { return !wanted(c) })
}

// chooseKey wants both a name that says so and values that bear it out: a column that is unique by chance would lose rows later.
func (t *table) chooseKey() error {
	for _, c := range t.columns {
		slices.Sort(c.hashes)
		c.hashes = slices.Clip(slices.Compact(c.hashes))
	}
	own := t.where(func(c *column) bool { return c.isOwn() && c.canIdentify() && !c.repeatsInAFile })
	if at := slices.IndexFunc(own, func(c *column) bool { return endsIn(c.name, keyWords) }); len(own) > 0 {
		t.key = own[max(at, 0):][:1]
		if !t.key[0].isUnique() {
			t.note("%s is unique only within each file, so a later file's row takes the place of an earlier one's; "+
				"check that they are exports of the same rows", t.key[0].name)
		}
		return nil
	}
	identifying := t.where(func(c *column) bool { _, identifies := subject(c.name); return identifies && c.canIdentify() })
	const enoughToTrust = 20
	first := t.columns[0]
	likelyKey := t.rows >= enoughToTrust && (slices.Contains(identifying, first) || len(identifying) == 0)
	if first.isUnique() && (len(t.columns) == 1 || likelyKey) {
		t.key = t.columns[:1]
		if len(t.columns) > 1 {
			t.note("%s is unique in these files; check that it always is", first.name)
		}
		return nil
	}
	candidates := [][]*column{identifying}
	for _, c := range t.where(func(c *column) bool {
		return c.canIdentify() && (c.typ.IsTime() || c.typ.Kind == model.Bigint) && !slices.Contains(identifying, c)
	}) {
		if len(candidates) < 4 && (c.typ.IsTime() || sequence.MatchString(c.name)) {
			candidates = append(candidates, append(slices.Clone(identifying), c))
		}
	}
	for _, key := range candidates {
		if len(identifying) == 0 || len(key) > 5 {
			break
		}
		if unique, err := t.areUnique(key); err != nil || unique {
			t.key = key
			t.note("no column is named as its key; the key below is unique in these files, so check that it always is")
			return err
		}
	}
	t.note("no key was found, so every row is kept; if rows get updated, give a key and remove `mode: append`")
	return nil
}

func (t *table) areUnique(key []*column) (bool, error) {
	var hashes []uint64
	err := t.scan(func(header *format.Header, columns []*column, cells []format.Cell) {
		if cells == nil {
			return
		}
		values := make([][]byte, len(key))
		for field, cell := range header.Values(cells) {
			if at := slices.Index(key, columns[field]); at >= 0 {
				values[at] = bytes.TrimSpace(cell.Text)
			}
		}
		hashes = append(hashes, xxhash.Sum64(bytes.Join(values, []byte{0})))
	})
	slices.Sort(hashes)
	return len(slices.Compact(hashes)) == int(t.rows), err
}

var sequence = regexp.MustCompile(`(^|_)(seq|sequence|line|version|term|year|position|index)(_|$)`)

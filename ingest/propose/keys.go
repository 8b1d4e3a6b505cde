package propose

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"dossier/ingest/format"
	"dossier/model"
)

// A key that is unique only by chance would lose rows later, so values alone do not make one. These are tried in turn:
//
//  1. A column that is named as the table's own identifier.
//  2. Among enough rows, any unique column that is named or shaped like an identifier.
//  3. Some columns whose values would have met several times if they were independent, and never do.
//     With 300 policies of two covers each, out of five kinds, 60 would have the same cover twice.
//  4. The identifiers together, or with a column that is named like a date, a place in a sequence, or a kind.

const (
	enoughRows = 20
	// Values that should have met this often, and have not, do so by chance once in a thousand times.
	enoughMeetings = 7
	mostKeyColumns = 4
	mostCandidates = 14
)

var (
	sequence  = regexp.MustCompile(`(^|_)(seq|sequence|line|version|term|year|month|period|lag|position|index|item)(_|$)`)
	kindOfRow = regexp.MustCompile(`(^|_)(role|type|kind|cover|coverage|peril|section)$`)
	// A row's number in one file starts again in the next.
	rowNumber = regexp.MustCompile(`^(column_\d+|unnamed_\d+|index|row|rownames|row_?(number|no|id)|line|x)$`)
)

// canIdentify reports whether every row has a value that could be part of a key.
func (c *column) canIdentify() bool {
	isMeasure := c.typ.Kind == model.Double || (c.typ.Kind == model.Decimal && !c.identifies)
	return c.filled == c.table.rows && c.files == len(c.table.members) && c.typ.Kind != model.JSON && !isMeasure
}

func (c *column) isUnique() bool { return c.canIdentify() && int64(len(c.hashes)) == c.table.rows }

// isOwn reports whether the column is named as its table's own identifier.
func (c *column) isOwn() bool {
	about, identifies := subject(c.name)
	table := withoutNoise(c.table.name)
	return identifies && (about == "" || isNamedFor(c.table.name, about) || (!strings.Contains(table+about, "_") && isShortFor(about, table)))
}

// looksLikeID reports whether it is named like an identifier, or has codes such as BU79786.
func (c *column) looksLikeID() bool {
	isCode := c.typ.Kind == model.Text && c.share(func(example string) bool { return likeACode.MatchString(example) }) == 1
	return (c.identifies || isCode) && (c.notIntegers || c.least > 1 || !rowNumber.MatchString(c.name))
}

var likeACode = regexp.MustCompile(`^[\w/-]*\d[\w/-]*$`)

func (t *table) where(wanted func(*column) bool) []*column {
	return slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool { return !wanted(c) })
}

func (t *table) chooseKey() error {
	t.key = nil
	if t.rows == 0 || t.inherited == nil {
		t.chooseOneColumn()
		if t.key != nil {
			return nil
		}
	}
	candidates := t.namedCombinations()
	if t.inherited == nil {
		candidates = append(t.tellingCombinations(), candidates...)
	}
	for _, key := range candidates {
		if !t.isUniqueInSample(key) {
			continue
		}
		hashes, repeatsInAFile, err := t.hashAll(key)
		if err != nil {
			return err
		} else if len(hashes) == int(t.rows) || (!repeatsInAFile && t.isSentAgain()) {
			t.key, t.keyHashes = key, hashes
			return nil
		}
	}
	return nil
}

// isSentAgain reports whether an earlier table of the series shows that its files are exports of the same rows.
func (t *table) isSentAgain() bool {
	return slices.ContainsFunc(t.tables, func(other *table) bool {
		return len(other.key) == 1 && other.key[0].isOwn() && !other.key[0].isUnique()
	})
}

// keyNote says how sure the key is.
func (t *table) keyNote() string {
	inEachFile := t.where(func(c *column) bool { return c.identifies && c.canIdentify() && !c.repeatsInAFile && !c.isUnique() })
	isKey := func(l *link) bool { return t.hasKey(l.from) }
	switch at := slices.IndexFunc(t.links, isKey); {
	case t.source != nil || (t.records.Repeat > 0 && t.key != nil) || (t.inherited != nil && t.key == nil):
		return ""
	case t.key == nil && len(inEachFile) > 0:
		return "every row is kept; if each file is an export of the same rows, make " + inEachFile[0].name + " the key, and remove `mode: append`"
	case t.key == nil:
		return "no key was found, so every row is kept; if rows get updated, give a key and remove `mode: append`"
	case t.rows == 0:
		return "there are no rows, so the key is a guess from names"
	case at >= 0 && len(t.columns) > len(t.key):
		return "these files have one row for each of " + t.links[at].target().name + "; if there can be more, add a column to the key"
	case len(t.key) > 1:
		return "no column is named as its key; the key below is unique in these files, so check that it always is"
	case !t.key[0].isUnique():
		return t.key[0].name + " is unique only within each file, so a later file's row takes the place of an earlier one's; " +
			"check that they are exports of the same rows"
	case !t.key[0].isOwn() && len(t.columns) > 1:
		return t.key[0].name + " is unique in these files; check that it always is"
	}
	return ""
}

func (t *table) chooseOneColumn() {
	own := t.where(func(c *column) bool { return c.isOwn() && c.canIdentify() && !c.repeatsInAFile })
	others := t.where(func(c *column) bool {
		return c.isUnique() && !c.byChance && (len(t.columns) == 1 || (t.rows >= enoughRows && c.looksLikeID()))
	})
	// A key that is PII would keep most roles from asking for a document.
	rank := func(c *column) int {
		return 4*count(c.pii) + 2*count(!c.identifies) + count(c.isOwn() && !endsIn(c.name, keyWords))
	}
	for _, found := range [][]*column{own, others} {
		if len(found) > 0 && t.key == nil {
			t.key = []*column{slices.MinFunc(found, func(a, b *column) int { return rank(a) - rank(b) })}
		}
	}
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// namedCombinations is step 4. The rows of a nested table need only be told apart within their parent.
func (t *table) namedCombinations() (all [][]*column) {
	base := t.inherited
	if base == nil {
		base = t.where(func(c *column) bool { return c.identifies && c.canIdentify() })
		if len(base) > 1 || (len(base) == 1 && !base[0].byChance) {
			all = append(all, base)
		}
	}
	if len(base) == 0 || len(base) > mostKeyColumns || t.rows == 0 {
		return nil
	}
	for _, isFit := range []func(*column) bool{
		func(c *column) bool { return c.identifies || sequence.MatchString(c.name) },
		func(c *column) bool {
			return kindOfRow.MatchString(c.name) && (t.inherited != nil || t.rows < enoughRows)
		},
		func(c *column) bool { return c.typ.IsTime() && !c.pii && t.inherited == nil && !base[0].byChance },
	} {
		for _, c := range t.where(func(c *column) bool { return isFit(c) && c.canIdentify() && !slices.Contains(base, c) }) {
			all = append(all, append(slices.Clone(base), c))
		}
	}
	return all[:min(len(all), mostKeyColumns)]
}

// tellingCombinations is step 3. It gives the first two, with fewer columns before more, and identifiers before the rest.
func (t *table) tellingCombinations() (found [][]*column) {
	rank := func(c *column) int {
		return slices.Index([]bool{c.identifies, sequence.MatchString(c.name), c.typ.IsTime(), c.typ.Kind == model.Text, true}, true)
	}
	candidates := t.where(func(c *column) bool {
		return c.canIdentify() && len(c.distinct) > 1 && c.repeatsInAFile && c.isDimension()
	})
	slices.SortStableFunc(candidates, func(a, b *column) int { return cmp.Compare(rank(a), rank(b)) })
	candidates = candidates[:min(len(candidates), mostCandidates)]
	chances := make([]float64, len(candidates))
	for i, c := range candidates {
		chances[i] = c.chanceOfMeeting()
	}
	var extend func(key []*column, from, size int, meetings float64)
	extend = func(key []*column, from, size int, meetings float64) {
		if len(key) == size && t.isUniqueInSample(key) {
			found = append(found, slices.Clone(key))
		}
		for i := from; i < len(candidates) && len(key) < size && len(found) < 2; i++ {
			if meetings*chances[i] >= enoughMeetings {
				extend(append(key, candidates[i]), i+1, size, meetings*chances[i])
			}
		}
	}
	for size := 2; size <= mostKeyColumns; size++ {
		extend(nil, 0, size, pairsAmong(int(t.sampled)))
	}
	return found
}

// isDimension reports whether a column may say which row this is, as opposed to what the row measures or whom it is about.
func (c *column) isDimension() bool {
	const widestCount = 500
	switch {
	case c.identifies || sequence.MatchString(c.name):
		return true
	case c.typ.Kind == model.Bigint:
		return float64(c.most)-float64(c.least) < widestCount
	}
	return !c.pii && c.share(isSentence) == 0
}

func pairsAmong(rows int) float64 { return float64(rows) * float64(rows-1) / 2 }

// chanceOfMeeting is the share of all pairs of rows that have the same value.
func (c *column) chanceOfMeeting() float64 {
	counts, pairs := map[uint64]int{}, 0
	for _, hash := range c.sample {
		pairs += counts[hash]
		counts[hash]++
	}
	return float64(pairs) / pairsAmong(len(c.sample))
}

// combine gives one hash for several, in a way that depends on their order.
func combine(sum, hash uint64) uint64 { return (sum<<31|sum>>33)*0x9E3779B97F4A7C15 + hash }

func sampledKey(key []*column, row int) (sum uint64) {
	for _, c := range key {
		sum = combine(sum, c.sample[row])
	}
	return sum
}

func (t *table) isUniqueInSample(key []*column) bool {
	seen := map[uint64]bool{}
	for row := range int(t.sampled) {
		seen[sampledKey(key, row)] = true
		if len(seen) <= row {
			return false
		}
	}
	return true
}

// hashAll gives the hashes of a key's distinct values, in order. It reads the files again unless the sample has all their rows.
func (t *table) hashAll(key []*column) (hashes []uint64, repeatsInAFile bool, err error) {
	if t.rows == t.sampled {
		for row := range int(t.rows) {
			hashes = append(hashes, sampledKey(key, row))
		}
		return sortedOnce(hashes), false, nil
	}
	parts, earlier := make([]uint64, len(key)), 0
	err = t.scan(func(header *format.Header, columns []*column, cells []format.Cell) {
		if cells == nil {
			inThisFile := len(hashes) - earlier
			repeatsInAFile = repeatsInAFile || len(sortedOnce(slices.Clone(hashes[earlier:]))) < inThisFile
			earlier = len(hashes)
			return
		}
		for field, cell := range header.Values(cells) {
			if at := slices.Index(key, columns[field]); at >= 0 {
				parts[at] = xxhash.Sum64(bytes.TrimSpace(cell.Text))
			}
		}
		var sum uint64
		for _, part := range parts {
			sum = combine(sum, part)
		}
		hashes = append(hashes, sum)
	})
	return sortedOnce(hashes), repeatsInAFile, err
}

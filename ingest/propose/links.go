package propose

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"dossier/model"
)

// link says that some columns' values name rows of another table.
type link struct {
	from, to []*column
	note     string
}

func (l *link) target() *table { return l.to[0].table }

func (t *table) hasKey(columns []*column) bool {
	return len(t.key) == len(columns) && !slices.ContainsFunc(columns, func(c *column) bool { return !slices.Contains(t.key, c) })
}

// The share of some values that a target has is judged by this many. The lowest hashes are as good as any drawn by lot.
const probes = 200

// shareFound takes two lists of hashes, each in order.
func shareFound(hashes, target []uint64) float64 {
	n := 0
	hashes = hashes[:min(len(hashes), probes)]
	for _, hash := range hashes {
		_, found := slices.BinarySearch(target, hash)
		n += count(found)
	}
	return float64(n) / float64(max(1, len(hashes)))
}

// How well a column's name says that it points to a target.
const (
	byValuesOnly = 1
	byLikeName   = 40
	bySameName   = 60
	byTableName  = 100
)

func affinity(c, target *column) int {
	about, identifies := subject(c.name)
	targetAbout, _ := subject(target.name)
	// It may have a role before it, as in parent_location_id.
	for rest, score := about, byTableName; identifies && rest != "" && endsIn(c.name, keyWords) == endsIn(target.name, keyWords); score-- {
		if isNamedFor(target.table.name, rest) && (target.isOwn() || target.table.hasKey([]*column{target})) {
			return score
		}
		_, rest, _ = strings.Cut(rest, "_")
	}
	switch {
	case about == "" || c.table == target.table:
		return 0
	case strings.ReplaceAll(c.name, "_", "") == strings.ReplaceAll(target.name, "_", ""):
		return bySameName
	case (identifies && areAlike(about, targetAbout)) || (target.isOwn() && areAlike(about, lastWord(withoutNoise(target.table.name)))):
		return byLikeName
	}
	return 0
}

// isTelling reports whether it cannot well be chance that the target has the column's values. Small numbers are found in any table's.
func isTelling(c, target *column) bool {
	switch {
	case len(c.distinct) < 3 || c.table == target.table || c.typ.IsTime():
		return false
	case target.notIntegers:
		return target.looksLikeID() || target.table.hasKey([]*column{target}) || !c.isUnique()
	case c.isOwn():
		return false
	}
	span := float64(target.most) - float64(target.least) + 1
	covered := (float64(c.most) - float64(c.least) + 1) / span
	isFarFromZero := target.least > 2100 && float64(target.least) > span
	isSparse := float64(len(target.hashes)) < span/2 && covered > 0.5
	return isFarFromZero || (len(c.distinct) >= 10 && (isSparse || (covered > 0.8 && c.identifies && !c.isUnique())))
}

// outranks decides which of two tables that have the same values is the one that the other belongs to.
func outranks(a, b *column, tables []*table) bool {
	rank := func(c *column) []int {
		return []int{count(c.isOwn()), count(policyLike.MatchString(c.table.name)), int(c.table.rows), -slices.Index(tables, c.table)}
	}
	return slices.Compare(rank(a), rank(b)) > 0
}

// findLinks goes by names where the values agree. Values alone count only where they are too peculiar to agree by chance.
func findLinks(tables []*table) (err error) {
	var targets []*column
	for _, t := range tables {
		targets = append(targets, t.where(func(c *column) bool {
			mayBeKey := c.isUnique() && (c.looksLikeID() || (c == t.columns[0] && c.typ.Kind == model.Text && t.key == nil))
			return t.inherited == nil && (mayBeKey || t.hasKey([]*column{c}))
		})...)
	}
	for _, t := range tables {
		for _, c := range t.where(func(c *column) bool {
			return (c.typ.Kind == model.Text || c.typ.Kind == model.Bigint || c.identifies) && !slices.Contains(t.inherited, c)
		}) {
			if l := bestLink(c, targets, tables); l != nil {
				t.links = append(t.links, l)
			}
		}
	}
	for _, t := range tables {
		err = errors.Join(err, t.reviewKey())
	}
	for _, t := range tables {
		for _, target := range tables {
			t.linkToLongKey(target)
		}
	}
	agree(tables)
	return err
}

func bestLink(c *column, targets []*column, tables []*table) (best *link) {
	bestScore := 0.0
	for _, target := range targets {
		score, share, note := affinity(c, target), shareFound(c.distinct, target.hashes), ""
		isMutual := slices.Contains(targets, c) && shareFound(target.distinct, c.hashes) >= 0.5
		switch {
		case target == c || (isMutual && !outranks(target, c, tables)) || (c.table == target.table && c.isOwn()):
			continue
		case c.filled == 0 && score >= bySameName && c.identifies && outranks(target, c, tables):
			note = "by name only: the column is empty"
		case score > 0 && share == 1:
		case score > 0 && share >= 0.5:
			note = fmt.Sprintf("only about %.0f%% of the values are found", min(99, share*100))
		case share >= 0.9 && isTelling(c, target):
			score, note = byValuesOnly, "by values only: the names do not say so"
		default:
			continue
		}
		total := float64(score) + share
		if total > bestScore || (total == bestScore && outranks(target, best.to[0], tables)) {
			best, bestScore = &link{from: []*column{c}, to: []*column{target}, note: note}, total
		}
	}
	return best
}

// reviewKey uses what links show. A column that others point to is a key. One that points to
// another table may be unique by chance, as a claim's policy is while no policy has had two. So may a cover's code, among few rows.
func (t *table) reviewKey() error {
	for _, l := range t.links {
		if target := l.target(); target.key == nil && target.inherited == nil {
			target.key = l.to
		}
	}
	if pair := t.linkedPair(); len(t.key) == 1 && slices.Contains(pair, t.key[0]) && !t.key[0].isOwn() {
		t.key = pair
	}
	for _, l := range t.links {
		meetings := pairsAmong(int(t.rows)) / float64(max(1, l.target().rows))
		if c := l.from[0]; t.hasKey(l.from) && len(t.key) == 1 && !c.isOwn() && t.rows >= enoughRows && meetings < enoughMeetings {
			c.byChance = true
			return t.chooseKey()
		} else if len(t.key) == 1 && t.key[0] != c && c.canIdentify() && t.rows < enoughRows && endsIn(t.key[0].name, []string{"code", "cd"}) {
			t.key = []*column{c, t.key[0]}
		}
	}
	return nil
}

// linkedPair gives the two columns of a table such as policy_party, which is named for the tables that it links.
func (t *table) linkedPair() (pair []*column) {
	for _, l := range t.links {
		if strings.Contains(t.name, singular(l.target().name)) && l.from[0].canIdentify() {
			pair = append(pair, l.from[0])
		}
	}
	if len(pair) != 2 {
		return nil
	}
	return pair
}

// linkToLongKey looks for columns that together have the values of a key of several.
func (t *table) linkToLongKey(target *table) {
	if t == target || len(target.key) < 2 || t.parent == target || slices.ContainsFunc(target.links, func(l *link) bool { return l.target() == t }) {
		return
	}
	l := &link{to: target.key}
	for _, part := range target.key {
		likeness := func(c *column) float64 {
			return float64(count(c.name == part.name)) + shareFound(c.distinct, part.distinct)
		}
		free := t.where(func(c *column) bool { return !slices.Contains(l.from, c) })
		if len(free) == 0 {
			return
		}
		c := slices.MaxFunc(free, func(a, b *column) int { return int(1000 * (likeness(a) - likeness(b))) })
		l.from = append(l.from, c)
		if c.name != part.name {
			l.note = "by values: the names differ"
		}
	}
	var hashes []uint64
	for row := range int(t.sampled) {
		if !slices.ContainsFunc(l.from, func(c *column) bool { return c.sample[row] == 0 }) {
			hashes = append(hashes, sampledKey(l.from, row))
		}
	}
	hashes = sortedOnce(hashes)
	if shareFound(hashes, target.keyHashes) >= 0.9 && (l.note == "" || len(hashes) >= enoughRows) {
		t.links = slices.Insert(t.links, count(t.inherited != nil), l)
	}
}

// agree gives both ends of each link one type and one PII mark. Text loses nothing.
func agree(tables []*table) {
	for changed := true; changed; {
		changed = false
		for _, t := range tables {
			for _, l := range t.links {
				for i, from := range l.from {
					changed = agreeOnType(from, l.to[i]) || changed
					changed = spreadPII(from, l.to[i]) || changed
				}
			}
		}
	}
}

func agreeOnType(from, to *column) (changed bool) {
	switch {
	case from.typ == to.typ:
		return false
	case from.filled == 0:
		from.typ, from.note = to.typ, ""
	default:
		from.typ, to.typ = model.Type{Kind: model.Text}, model.Type{Kind: model.Text}
	}
	return true
}

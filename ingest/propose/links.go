package propose

import (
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

// shareFound is the share of a column's distinct values that the target has.
func shareFound(c, target *column) float64 {
	n := 0
	for _, hash := range c.hashes {
		if _, ok := slices.BinarySearch(target.hashes, hash); ok {
			n++
		}
	}
	return float64(n) / float64(max(1, len(c.hashes)))
}

// affinity is how well a column's name says that it points to the target: 0 not at all.
func affinity(c, target *column) int {
	about, identifies := subject(c.name)
	if !identifies || endsIn(c.name, keyWords) != endsIn(target.name, keyWords) {
		return 0
	}
	// It may have a role before it, as in parent_location_id.
	for rest, score := about, 100; rest != ""; score-- {
		if isNamedFor(target.table.name, rest) {
			return score
		}
		_, rest, _ = strings.Cut(rest, "_")
	}
	return 0
}

// findLinks goes by names where the values agree. Values alone count only where they are too peculiar to agree by chance.
func findLinks(tables []*table) {
	var targets []*column
	for _, t := range tables {
		targets = append(targets, t.where(func(c *column) bool { return c.isUnique() && (c.isOwn() || slices.Equal(t.key, []*column{c})) })...)
	}
	for _, t := range tables {
		for _, c := range t.where(func(c *column) bool { _, identifies := subject(c.name); return identifies && !c.isOwn() }) {
			best, bestScore := &link{from: []*column{c}}, 0
			for _, target := range targets {
				score, share, note := affinity(c, target), shareFound(c, target), ""
				switch {
				case target == c || (score > 0 && c.filled > 0 && share < 0.5):
					continue
				case score > 0 && c.filled == 0:
					note = "by name only: the column is empty"
				case score > 0 && share < 1:
					note = fmt.Sprintf("only %.0f%% of the values are found", share*100-0.5)
				case score == 0 && share >= 0.95 && len(c.hashes) >= 3 && target.isOwn() && target.table != t && target.typ.Kind == model.Text:
					score, note = 1, "by values only: the names differ"
				case score == 0 && share >= 0.95 && c.name == target.name && !target.isOwn() && !c.isUnique():
					score, note = 2, "by name and values; check it"
				}
				if score > bestScore {
					best.to, best.note, bestScore = []*column{target}, note, score
				}
			}
			if best.to != nil {
				t.links = append(t.links, best)
			}
		}
	}
	agreeOnTypes(tables)
}

// agreeOnTypes gives both ends of each link one type. Text loses nothing.
func agreeOnTypes(tables []*table) {
	for changed := true; changed; {
		changed = false
		for _, t := range tables {
			for _, l := range t.links {
				for i, from := range l.from {
					if to := l.to[i]; from.typ != to.typ && from.filled == 0 {
						from.typ, from.note = to.typ, ""
						changed = true
					} else if from.typ != to.typ {
						from.typ, to.typ = model.Type{Kind: model.Text}, model.Type{Kind: model.Text}
						changed = true
					}
				}
			}
		}
	}
}

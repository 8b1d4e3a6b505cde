package propose

import (
	"bytes"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"dossier/ingest/format"
	"dossier/model"
)

const (
	// Keys and links are looked for in this many rows, or fewer of a wide table. A key is then checked in all.
	sampleRows  = 20_000
	sampleCells = 4_000_000
	// What a column is about is judged by this many values, each cut to so many bytes.
	mostExamples = 1000
	exampleBytes = 200
	// A column with no more values than this may be a list of codes.
	mostCodes = 40
)

// column is one field, and what is proposed for it.
type column struct {
	table             *table
	name, description string
	source            model.Field
	unnamed           bool
	// identifies and isAboutTime say what its name suggests. declared is the type that a copybook gives it, if any.
	identifies, isAboutTime bool
	declared                model.Type
	values

	typ  model.Type
	pii  bool
	note string
	// byChance says that it is unique, and need not stay so.
	byChance bool
}

// values is what a column's values show.
type values struct {
	files   int // that have it
	filled  int64
	fitting []guess
	// nulls are the words for no value that it has had, and zeroDates the zeros that are such if it is a date.
	nulls, zeroDates []string
	garbled, nested  bool
	examples         []string
	// codes has all its values while they are few.
	codes map[string]bool
	// patterns has those of the numbers that have been tried.
	patterns map[numberPattern]bool
	// least and most are its range while it has only integers.
	least, most int64
	notIntegers bool

	// sample has a hash for each of the first rows, with 0 for null. distinct is those in order, once each.
	sample, distinct []uint64
	// hashes has every value's, until one file repeats one. earlier is how many of them came before the file in hand.
	hashes         []uint64
	earlier        int
	repeatsInAFile bool
}

func newColumn(t *table, name string, source model.Field) *column {
	c := &column{table: t, name: name, source: source, isAboutTime: aboutTime.MatchString(name)}
	_, c.identifies = subject(name)
	c.reset()
	return c
}

func (c *column) reset() {
	c.values = values{fitting: c.guesses(), codes: map[string]bool{}, patterns: map[numberPattern]bool{}}
}

var nullWords = []string{"NULL", "null", "N/A", "n/a", "NA", "#N/A", "?", "."}

func (c *column) observe(cell format.Cell, commaLocale bool) {
	text := bytes.TrimSpace(cell.Text)
	if len(text) == 0 || string(text) == `\N` || string(text) == "\x00" {
		return
	}
	if len(text) <= 4 && slices.Contains(nullWords, string(text)) {
		c.nulls = withWord(c.nulls, string(text))
		return
	}
	c.filled++
	c.remember(text)
	if c.codes[string(text)] {
		return
	}
	if c.codes != nil && len(c.codes) < mostCodes {
		c.codes[string(text)] = true
	} else {
		c.codes = nil
	}
	if !c.notIntegers {
		c.widenRange(text)
	}
	c.garbled = c.garbled || (cell.JSON == nil && !utf8.Valid(text))
	c.nested = c.nested || ((text[0] == '{' || text[0] == '[') && !bytes.HasPrefix(cell.JSON, []byte(`"`)))
	c.ruleOut(cell, text, commaLocale)
}

func withWord(words []string, word string) []string {
	if slices.Contains(words, word) {
		return words
	}
	return append(words, word)
}

func (c *column) remember(text []byte) {
	if len(c.examples) < mostExamples {
		c.examples = append(c.examples, string(text[:min(len(text), exampleBytes)]))
	}
	t := c.table
	if t.rows == t.sampled && int64(len(c.sample)) < t.rows {
		c.sample = append(append(c.sample, make([]uint64, int(t.rows)-1-len(c.sample))...), xxhash.Sum64(text))
	}
	if !c.repeatsInAFile {
		c.hashes = append(c.hashes, xxhash.Sum64(text))
	}
}

func (c *column) widenRange(text []byte) {
	n, err := strconv.ParseInt(string(text), 10, 64)
	if c.filled == 1 {
		c.least, c.most = n, n
	}
	c.least, c.most, c.notIntegers = min(c.least, n), max(c.most, n), err != nil
}

// dropIfRepeated spares the memory of a column that can be no key.
func (c *column) dropIfRepeated() {
	if own := c.hashes[c.earlier:]; len(sortedOnce(own)) < len(own) {
		c.hashes, c.earlier, c.repeatsInAFile = nil, 0, true
	}
}

func (c *column) endFile() {
	c.dropIfRepeated()
	c.earlier = len(c.hashes)
}

// sortHashes is for when all rows have been read.
func (c *column) sortHashes() {
	c.hashes = sortedOnce(c.hashes)
	c.sample = append(c.sample, make([]uint64, int(c.table.sampled)-len(c.sample))...)
	c.distinct = slices.DeleteFunc(sortedOnce(slices.Clone(c.sample)), func(hash uint64) bool { return hash == 0 })
}

// sortedOnce sorts hashes where they are, and leaves out repeats.
func sortedOnce(hashes []uint64) []uint64 {
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

// share is the part of its examples for which something holds.
func (c *column) share(holds func(example string) bool) float64 {
	n := 0
	for _, example := range c.examples {
		if holds(example) {
			n++
		}
	}
	return float64(n) / float64(max(1, len(c.examples)))
}

// shapeOf has 9 for each digit and A for each letter.
func shapeOf(text string) []byte {
	return bytes.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return '9'
		} else if unicode.IsLetter(r) {
			return 'A'
		}
		return r
	}, []byte(text))
}

// commonShape is nil unless all its examples have one.
func (c *column) commonShape() []byte {
	if c.filled == 0 || slices.ContainsFunc(c.examples, func(example string) bool { return !bytes.Equal(shapeOf(example), shapeOf(c.examples[0])) }) {
		return nil
	}
	return shapeOf(c.examples[0])
}

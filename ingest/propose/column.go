package propose

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/model"
	"dossier/model/value"
)

// guess is a type, and the setting under which the column's values are of it.
type guess struct {
	typ            model.Type
	dates, decimal string
	parser         value.Parser
	// The most digits seen before and after the point.
	whole, places int
}

// A number with more decimal places than this is taken for a double.
const maxScale = 9

// What a column is about is judged by this many values.
const sampled = 1000

// guesses are in order of preference. The parser that loads files decides whether a value fits.
func guesses() (all []guess) {
	add := func(kind model.Kind, f model.Format) {
		g := guess{typ: model.Type{Kind: kind}, dates: f.Dates, decimal: f.Decimal, parser: value.NewParser(f, catalog.DefaultLimits().JSONDepth)}
		if kind == model.Decimal {
			g.typ.Precision, g.typ.Scale = 38, maxScale
		}
		all = append(all, g)
	}
	add(model.Bigint, model.Format{})
	for _, separator := range []string{"", ".", ","} {
		add(model.Decimal, model.Format{Decimal: separator})
	}
	add(model.Double, model.Format{})
	add(model.Boolean, model.Format{})
	for _, kind := range []model.Kind{model.Date, model.Timestamp, model.Timestamptz} {
		for _, order := range []string{"", "dd/mm/yyyy", "mm/dd/yyyy"} {
			add(kind, model.Format{Dates: order})
		}
	}
	add(model.JSON, model.Format{})
	return all
}

// column is what the values of one field show.
type column struct {
	table             *table
	name, description string
	source            model.Field
	unnamed           bool

	files           int // that have it
	filled          int64
	fitting         []guess
	nulls           []string
	garbled, nested bool
	personalValues  int64
	priced          int64 // values with a currency sign
	// hashes has every value's, in a column that may be a key or a link.
	hashes []uint64
	// earlier is how many of them came before the file in hand.
	earlier        int
	repeatsInAFile bool

	typ  model.Type
	pii  bool
	note string
}

func newColumn(t *table, name string, source model.Field) *column {
	c := &column{table: t, name: name, source: source, fitting: guesses()}
	// A policy number or a postcode is a name, even while it happens to be all digits.
	if endsIn(name, numberWords) || (personal.MatchString(name) && !endsIn(name, keyWords) && !aboutAmount.MatchString(name)) {
		c.fitting = slices.DeleteFunc(c.fitting, func(g guess) bool { return g.isNumber() })
	}
	return c
}

func (g *guess) isNumber() bool {
	return g.typ.Kind == model.Bigint || g.typ.Kind == model.Decimal || g.typ.Kind == model.Double
}

var (
	aboutAmount = regexp.MustCompile(`salary|income|latitude|longitude|year|count|amount`)
	nullWords   = []string{"NULL", "null", "N/A", "n/a", "NA", "#N/A", `\N`}
	flagWords   = []string{"true", "false", "yes", "no", "y", "n"}
	// A number would lose a zero or a plus at its start.
	spelledOut = regexp.MustCompile(`^(\+|-?0\d)`)
	allDigits  = regexp.MustCompile(`^\d+$`)
	price      = regexp.MustCompile(`^[-(]?(\p{Sc}\pZ?-?[\d.,]+|[\d.,\pZ]+\p{Sc})\)?$`)
)

func (c *column) observe(cell format.Cell, commaLocale bool) {
	text := bytes.TrimSpace(cell.Text)
	if len(text) == 0 {
		return
	}
	if word := string(text); len(text) <= 4 && slices.Contains(nullWords, word) {
		if !slices.Contains(c.nulls, word) {
			c.nulls = append(c.nulls, word)
		}
		return
	}
	c.garbled = c.garbled || (cell.JSON == nil && !utf8.Valid(text))
	c.nested = c.nested || ((text[0] == '{' || text[0] == '[') && !bytes.HasPrefix(cell.JSON, []byte(`"`)))
	c.filled++
	if c.filled <= sampled && personalValue.Match(text) {
		c.personalValues++
	} else if c.filled <= sampled && price.Match(text) {
		c.priced++
	}
	if _, identifies := subject(c.name); identifies || c == c.table.columns[0] {
		c.hashes = append(c.hashes, xxhash.Sum64(text))
	}
	kept := c.fitting[:0]
	for i := range c.fitting {
		if c.fits(&c.fitting[i], cell, text, commaLocale) {
			kept = append(kept, c.fitting[i])
		}
	}
	c.fitting = kept
}

func (c *column) endFile() {
	own := c.hashes[c.earlier:]
	slices.Sort(own)
	distinct := len(slices.Compact(own))
	c.repeatsInAFile = c.repeatsInAFile || distinct < len(own)
	c.earlier += distinct
	c.hashes = c.hashes[:c.earlier]
}

func (c *column) fits(g *guess, cell format.Cell, text []byte, commaLocale bool) bool {
	parser := &g.parser
	parser.DistrustPoint = commaLocale
	if cell.Exact || cell.AnyZone {
		parser = new(g.parser)
	}
	if cell.Exact {
		parser.Exact, parser.DecimalMark = true, '.'
	}
	if cell.AnyZone {
		parser.Location = time.UTC
	}
	switch {
	case g.typ.Kind == model.JSON && cell.JSON != nil:
		return true
	case g.typ.Kind == model.JSON && text[0] != '{' && text[0] != '[',
		g.typ.Kind == model.Boolean && !slices.Contains(flagWords, strings.ToLower(string(text))),
		g.isNumber() && (spelledOut.Match(text) || (!cell.Exact && bytes.HasPrefix(cell.JSON, []byte(`"`)) && allDigits.Match(text))),
		g.typ.Kind == model.Bigint && len(bytes.Trim(text, "-0123456789")) > 0,
		g.typ.Kind == model.Decimal && bytes.ContainsAny(text, "eE"),
		g.typ.Kind == model.Date && bytes.Contains(text, []byte(":")),
		!g.isNumber() && allDigits.Match(text) && !aboutTime.MatchString(c.name):
		return false
	}
	var buffer [32]byte
	field, err := parser.Append(buffer[:0], g.typ, text)
	if err != nil || parser.MixesMarks() || (g.typ.Kind == model.Double && !cell.Exact && significantDigits(text) > 17) {
		return false
	}
	if g.typ.Kind == model.Decimal {
		whole, fraction, _ := strings.Cut(strings.TrimPrefix(string(value.AppendText(nil, g.typ, field)), "-"), ".")
		g.whole, g.places = max(g.whole, len(whole)), max(g.places, len(strings.TrimRight(fraction, "0")))
		// 12.50 has two places, although one would hold it.
		if separator := bytes.LastIndexAny(text, ".,"); separator >= 0 && strings.HasPrefix(fraction, string(text[separator+1:])) && len(text)-separator != 4 {
			g.places = max(g.places, len(text)-separator-1)
		}
	}
	return true
}

func significantDigits(text []byte) (n int) {
	mantissa, _, _ := bytes.Cut(bytes.ToLower(text), []byte("e"))
	for _, c := range bytes.TrimLeft(mantissa, "-0.,") {
		if c >= '0' && c <= '9' {
			n++
		}
	}
	return n
}

// settleTypes finds the one order of dates, and the one decimal separator, that the table's values leave possible.
func (t *table) settleTypes() {
	only := func(setting func(guess) string) (settled string) {
		for _, c := range t.columns {
			var options []string
			for _, g := range c.fitting {
				if c.filled > 0 && g.typ.Kind == c.fitting[0].typ.Kind {
					options = append(options, setting(g))
				}
			}
			// A value that reads only one way tells how to read those that read two.
			options = slices.DeleteFunc(options, func(option string) bool { return option == "" })
			if len(options) == 1 {
				settled = cmp.Or(settled, options[0])
			}
		}
		return settled
	}
	t.format.Dates, t.format.Decimal = only(func(g guess) string { return g.dates }), only(func(g guess) string { return g.decimal })
	needs := func(setting func(guess) string) bool {
		return slices.ContainsFunc(t.columns, func(c *column) bool { return c.filled > 0 && len(c.fitting) > 0 && setting(c.fitting[0]) != "" })
	}
	if t.format.Decimal == "." && !needs(func(g guess) string { return g.decimal }) {
		t.format.Decimal = ""
	}
	for _, c := range t.columns {
		c.settle()
	}
}

func (c *column) settle() {
	f := c.table.format
	if aboutTime.MatchString(c.name) && slices.ContainsFunc(c.fitting, func(g guess) bool { return g.typ.Kind == model.Date }) {
		c.fitting = slices.DeleteFunc(c.fitting, func(g guess) bool { return g.isNumber() })
	}
	at := slices.IndexFunc(c.fitting, func(g guess) bool {
		switch g.typ.Kind {
		case model.Decimal:
			return g.decimal == f.Decimal
		case model.Double:
			return f.Decimal != ","
		case model.Date, model.Timestamp, model.Timestamptz:
			return g.dates == f.Dates
		case model.JSON:
			return c.nested
		default:
			return true
		}
	})
	c.typ = model.Type{Kind: model.Text}
	switch {
	case c.filled == 0:
		c.note = "no values, so the type is a guess"
	case c.areMost(c.priced):
		c.note = "amounts with a currency sign; to add them up, have it left out of the file, or strip it in a view"
	case at < 0 && len(c.fitting) > 0 && c.fitting[0].dates != "":
		c.note = "dates that read two ways; set format.dates, and make it a " + c.fitting[0].typ.String()
	case at < 0 && len(c.fitting) > 0 && c.fitting[0].decimal != "":
		c.note = "numbers that read two ways; set format.decimal, and make it a decimal"
	case at >= 0:
		c.typ = c.fitting[at].typ
		if c.typ.Kind == model.Decimal {
			c.typ.Scale = max(c.fitting[at].places, 2*min(c.fitting[at].places, 1))
			// It leaves room for larger values than these.
			if c.fitting[at].whole+c.typ.Scale <= 15 {
				c.typ.Precision = 18
			}
		}
	}
	if c.typ.Kind == model.Text && len(c.nulls) > 0 {
		c.note, c.nulls = cmp.Or(c.note, "if "+strings.Join(c.nulls, " or ")+" means no value, add null_if"), nil
	}
	c.markPII()
}

func (c *column) areMost(values int64) bool { return values*2 > min(c.filled, sampled) }

func (c *column) markPII() {
	soundsPersonal := personal.MatchString(c.name) || (c.name == "name" && aboutPeople.MatchString(c.table.name))
	byName := soundsPersonal && (!endsIn(c.name, keyWords) || personalID.MatchString(c.name))
	c.pii = byName || c.areMost(c.personalValues)
	if !c.pii && c.typ.Kind == model.JSON {
		c.note = cmp.Or(c.note, "check whether it holds PII")
	}
}

var personalID = regexp.MustCompile(`tax|national|passport|licen[cs]e`)

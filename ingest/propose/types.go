package propose

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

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

// yearsFrom is the guess for years of two digits. It suits the births of most customers, and ends that are some years ahead.
func yearsFrom() int { return (time.Now().Year() - 80) / 10 * 10 }

// guesses are in order of preference. The parser that loads files decides whether a value fits.
func (c *column) guesses() (all []guess) {
	add := func(kind model.Kind, f model.Format) {
		f.YearsFrom = yearsFrom()
		g := guess{typ: model.Type{Kind: kind}, dates: f.Dates, decimal: f.Decimal, parser: value.NewParser(f, catalog.DefaultLimits().JSONDepth)}
		if kind == model.Decimal {
			g.typ.Precision, g.typ.Scale = model.MaxPrecision, maxScale
		}
		all = append(all, g)
	}
	if !isNameInDigits(c.name) {
		add(model.Bigint, model.Format{})
		for _, separator := range []string{"", ".", ","} {
			add(model.Decimal, model.Format{Decimal: separator})
		}
	}
	// An identifier such as R's 1e+05 is text, which other files spell alike.
	if !isNameInDigits(c.name) && !c.identifies {
		add(model.Double, model.Format{})
	}
	add(model.Boolean, model.Format{})
	for _, kind := range []model.Kind{model.Date, model.Timestamp, model.Timestamptz} {
		for _, order := range []string{"", "dd/mm/yyyy", "mm/dd/yyyy", "yyyyddd"} {
			add(kind, model.Format{Dates: order})
		}
	}
	add(model.JSON, model.Format{})
	return all
}

// isNameInDigits is true of a policy number or a postcode, which is text even while it happens to be all digits.
func isNameInDigits(name string) bool {
	return endsIn(name, numberWords) || (personal.MatchString(name) && !endsIn(name, keyWords) && !aboutAmount.MatchString(name))
}

func (g *guess) isNumber() bool {
	return g.typ.Kind == model.Bigint || g.typ.Kind == model.Decimal || g.typ.Kind == model.Double
}

var (
	aboutAmount = regexp.MustCompile(`salary|income|wage|lat|lon|lng|coord|year|count|amount|amt|bmi|cost|paid|premium|age$`)
	flagWords   = []string{"true", "false", "yes", "no", "y", "n"}
)

func isDigits(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b < '0' || b > '9' })
}

// isSpelledOut reports whether a number would lose a zero or a plus at its start, or take letters for a currency.
func isSpelledOut(text []byte) bool {
	digits := bytes.TrimPrefix(text, []byte("-"))
	return text[0] == '+' || (len(digits) > 1 && digits[0] == '0' && isDigits(digits[1:2])) ||
		(text[0] >= 'A' && text[0] <= 'Z' && text[len(text)-1] <= '9' && !bytes.ContainsAny(text, ".,$ "))
}

func (c *column) ruleOut(cell format.Cell, text []byte, commaLocale bool) {
	isZeroDate := c.isAboutTime && len(bytes.Trim(text, "0-/.: ")) == 0
	if isZeroDate {
		c.zeroDates = withWord(c.zeroDates, string(text))
	}
	if len(c.fitting) == 0 || c.isLikeEarlierNumber(cell, text, commaLocale) {
		return
	}
	// A date that starts with its year reads alike in every order, so one guess of each kind decides for the others.
	isYearFirst := len(text) >= len(time.DateOnly) && text[4] == '-' && text[7] == '-' && isDigits(text[:4])
	var lastKind model.Kind
	kept, fits := 0, false
	for i := range c.fitting {
		g := &c.fitting[i]
		if !isYearFirst || !g.typ.IsTime() || g.typ.Kind != lastKind {
			fits, lastKind = (isZeroDate && g.typ.IsTime()) || c.fits(g, cell, text, commaLocale), g.typ.Kind
		}
		if fits {
			if kept < i {
				c.fitting[kept] = *g
			}
			kept++
		}
	}
	c.fitting = c.fitting[:kept]
}

// numberPattern is all that decides which types of number a short value fits, and how wide they must be.
type numberPattern struct {
	// places has three bits for each byte, which tell zeros and marks from other digits.
	places                             uint64
	isJSON, isString, isExact, isComma bool
}

// isLikeEarlierNumber reports whether a number with the same pattern has been tried. A date in digits has no such shortcut.
func (c *column) isLikeEarlierNumber(cell format.Cell, text []byte, commaLocale bool) bool {
	const longest, mostPatterns = 15, 1 << 12
	for i := range c.fitting {
		if c.fitting[i].typ.IsTime() || len(text) > longest {
			return false
		}
	}
	pattern := numberPattern{isJSON: cell.JSON != nil, isString: bytes.HasPrefix(cell.JSON, []byte(`"`)), isExact: cell.Exact, isComma: commaLocale}
	for _, b := range text {
		kind := 1
		if b < '1' || b > '9' {
			kind = 2 + strings.IndexByte("0.,-", b)
			if kind < 2 {
				return false
			}
		}
		pattern.places = pattern.places<<3 | uint64(kind)
	}
	if c.patterns[pattern] {
		return true
	}
	if len(c.patterns) < mostPatterns {
		c.patterns[pattern] = true
	}
	return false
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
		g.isNumber() && (isSpelledOut(text) || (!cell.Exact && bytes.HasPrefix(cell.JSON, []byte(`"`)) && isDigits(text))),
		g.typ.Kind == model.Bigint && !isDigits(bytes.TrimPrefix(text, []byte("-"))),
		g.typ.Kind == model.Decimal && hasExponent(text),
		g.typ.Kind == model.Date && bytes.Contains(text, []byte(":")),
		!g.isNumber() && isDigits(text) && !c.isAboutTime,
		g.dates == "yyyyddd" && len(text) < len("yyyyddd"):
		return false
	}
	var buffer [32]byte
	field, err := parser.Append(buffer[:0], g.typ, text)
	if err != nil || parser.MixesMarks() || (g.typ.Kind == model.Double && !cell.Exact && significantDigits(text) > 17) {
		return false
	}
	if g.typ.Kind == model.Decimal {
		g.widen(text, value.AppendText(nil, g.typ, field))
	}
	return true
}

func hasExponent(text []byte) bool {
	at := bytes.IndexAny(text, "eE")
	return at > 0 && at+1 < len(text) && text[at+1] <= '9'
}

// widen takes a number as it was written, and as Dossier spells it.
func (g *guess) widen(text, spelled []byte) {
	whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(spelled, []byte("-")), []byte("."))
	g.whole, g.places = max(g.whole, len(whole)), max(g.places, len(bytes.TrimRight(fraction, "0")))
	// 12.50 has two places, although one would hold it.
	if separator := bytes.LastIndexAny(text, ".,"); separator >= 0 && bytes.HasPrefix(fraction, text[separator+1:]) && len(text)-separator != 4 {
		g.places = max(g.places, len(text)-separator-1)
	}
}

func significantDigits(text []byte) (n int) {
	for _, c := range bytes.TrimLeft(text, "-0.,") {
		if c == 'e' || c == 'E' {
			break
		} else if c >= '0' && c <= '9' {
			n++
		}
	}
	return n
}

// settleTypes finds the one order of dates, and the one decimal separator, that the table's values leave possible.
func (t *table) settleTypes() {
	for _, c := range t.columns {
		c.sortHashes()
		c.chooseBetweenDateAndNumber()
	}
	only := func(setting func(guess) string) (settled string) {
		for _, c := range t.columns {
			var options []string
			for _, g := range c.fitting {
				if c.filled > 0 && g.typ.Kind == c.fitting[0].typ.Kind && setting(g) != "" {
					options = append(options, setting(g))
				}
			}
			// A value that reads only one way tells how to read those that read two.
			if len(options) == 1 {
				settled = cmp.Or(settled, options[0])
			}
		}
		return settled
	}
	t.format.Dates, t.format.Decimal = only(func(g guess) string { return g.dates }), only(func(g guess) string { return g.decimal })
	needsMark := func(c *column) bool { return c.filled > 0 && len(c.fitting) > 0 && c.fitting[0].decimal != "" }
	if t.format.Decimal == "." && !slices.ContainsFunc(t.columns, needsMark) {
		t.format.Decimal = ""
	}
	for _, c := range t.columns {
		c.settle()
	}
	for _, c := range t.columns {
		c.settleNulls()
		c.markPII()
	}
}

// chooseBetweenDateAndNumber goes by the name, for digits such as 20260131. Zeros alone show no date.
func (c *column) chooseBetweenDateAndNumber() {
	if c.filled > 0 && len(c.zeroDates) > 0 && len(c.zeroDates) == len(c.codes) {
		c.fitting = slices.DeleteFunc(c.fitting, func(g guess) bool { return g.typ.IsTime() })
	}
	if c.isAboutTime && slices.ContainsFunc(c.fitting, func(g guess) bool { return g.typ.Kind == model.Date }) {
		c.fitting = slices.DeleteFunc(c.fitting, func(g guess) bool { return g.isNumber() })
	}
}

func (c *column) settle() {
	f := c.table.format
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
	case c.declared.Kind == model.Decimal || (c.filled == 0 && c.declared.Kind != 0):
		c.typ = c.declared
	case c.filled == 0:
		c.note = cmp.Or(c.note, "no values, so the type is a guess")
	case at < 0 && len(c.fitting) > 0 && c.fitting[0].dates != "":
		c.note = "dates that read two ways; set format.dates, and make it a " + c.fitting[0].typ.String()
	case at < 0 && len(c.fitting) > 0 && c.fitting[0].decimal != "":
		c.note = "numbers that read two ways; set format.decimal, and make it a decimal"
	case at >= 0:
		c.typ = c.fitting[at].typ
		if c.typ.Kind == model.Decimal {
			c.typ = decimalFor(c.fitting[at].whole, max(c.fitting[at].places, 2*min(c.fitting[at].places, 1)))
		}
	}
}

// decimalFor leaves room for larger values than these.
func decimalFor(whole, places int) model.Type {
	if whole+places <= 15 {
		return model.Type{Kind: model.Decimal, Precision: 18, Scale: places}
	}
	return model.Type{Kind: model.Decimal, Precision: model.MaxPrecision, Scale: places}
}

// settleNulls keeps a word such as NA as text, since it may be Namibia, unless a column where it can be no value has it too.
func (c *column) settleNulls() {
	if c.typ.IsTime() {
		c.nulls = append(c.nulls, c.zeroDates...)
	}
	if c.typ.Kind != model.Text {
		return
	}
	var doubtful []string
	c.nulls = slices.DeleteFunc(c.nulls, func(word string) bool {
		hasIt := func(other *column) bool { return other.typ.Kind != model.Text && slices.Contains(other.nulls, word) }
		if word != "#N/A" && (word == "." || !slices.ContainsFunc(c.table.columns, hasIt)) {
			doubtful = append(doubtful, word)
		}
		return slices.Contains(doubtful, word)
	})
	if doubtful != nil {
		c.note = cmp.Or(c.note, "if "+strings.Join(doubtful, " or ")+" means no value, add null_if")
	}
}

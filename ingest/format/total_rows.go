package format

import (
	"bytes"
	"math"
	"regexp"
	"slices"

	"dossier/model"
)

// Reports have rows of subtotals among their rows, and a total below. A label alone is no proof, since Total is also a kind of loss and
// a company's name. So a row is a total only if it has a number that is the sum of those above it, back to the top or to an earlier total, and:
//
//   - it has such a label, in which case rounding may have moved the sum a little; or
//   - it has nothing but numbers, where the row before had text too, or else all its numbers are such sums.
//
// A row with a formula that adds up the rows above it needs no more proof. Nor does one with gaps, whose label can be nothing else.

var totalLabel = regexp.MustCompile(`(?i)(^|[\s(])((sub|grand)[- ]?)?(totals?|totaal|totale|sum|(zwischen|gesamt|end)?summe|gesamt|ergebnis)([\s:)]|$)`)

var (
	// A company's name may start with Total, but a label such as Motor Total ends with it.
	closingLabel = regexp.MustCompile(`(?i)(^|\s)(totals?|summe):?$|^(sub|grand)[- ]?totals?\b`)
	plainLabel   = regexp.MustCompile(`(?i)^((sub|grand)[- ]?totals?\b.*|(zwischen|gesamt)summe\b.*|(totals?|summe|trailer):?)$`)
)

const mostMarks = 64

// totalRows follows the sums of a file's fields. They are floats, which is close enough to find a row, and nothing is stored from them.
type totalRows struct {
	header *Header
	format model.Format
	// fields are those that have numbers. By field, sums has their sums so far, and inHand those of the record in hand.
	fields       []int
	sums, inHand []float64
	rows         int64
	// marks are the sums at which a later total may start: at the top, and after the last total of each level.
	marks      []totalMark
	lastFilled int
	// hasCodes says that the first field of the last row had digits, so that a word there is out of place.
	hasCodes bool
}

type totalMark struct {
	sums []float64
	rows int64
}

func newTotalRows(header *Header, o Options) *totalRows {
	if o.AsReleased || header.Grows || o.Format.TotalRows == model.KeepRows {
		return nil
	}
	return &totalRows{header: header, format: o.Format}
}

// check reports whether the record is to be passed over, or returns a *BadRecord if the format does not say.
func (t *totalRows) check(cells []Cell, line int64) (skip bool, _ error) {
	switch {
	case t == nil || !t.isTotal(cells):
		return false, nil
	case t.format.TotalRows == model.SkipRows:
		return true, nil
	}
	return false, &BadRecord{Text: joinCells(cells, ','), Problem: problem(line, "this row is the total of those above it; remove it, "+
		"or set the table's format.total_rows to skip, or to keep if it is a row, or declare it as format.trailer_record")}
}

func (t *totalRows) isTotal(cells []Cell) bool {
	if t.marks == nil {
		for field := range max(len(cells), len(t.header.Names)) {
			t.fields = append(t.fields, field)
		}
		t.sums, t.inHand = make([]float64, len(t.fields)), make([]float64, len(t.fields))
		t.marks = []totalMark{{sums: slices.Clone(t.sums)}}
	}
	level, isNumbers, allAddUp := -1, true, true
	for _, field := range t.fields {
		n, isNumber := t.number(cells, field)
		t.inHand[field], isNumbers = n, isNumbers && isNumber
		if n == 0 {
			continue
		}
		at := t.markFor(field, n, 0.004+1e-12*math.Abs(t.sums[field]))
		level, allAddUp = max(level, at), allAddUp && at >= 0
	}
	if t.header.Subtotal || (level >= 0 && t.looksLikeTotal(cells, t.rows-t.marks[level].rows, allAddUp)) || t.isLabelled(cells) {
		t.marks = append(t.marks, totalMark{slices.Clone(t.sums), t.rows})
		t.dropMarksAfter(level)
		return true
	}
	t.add(cells, isNumbers)
	return false
}

// markFor finds the first mark since which a field has added up to about n, or gives -1.
func (t *totalRows) markFor(field int, n, tolerance float64) int {
	for i := range t.marks {
		if math.Abs(n-(t.sums[field]-t.marks[i].sums[field])) < tolerance {
			return i
		}
	}
	return -1
}

// dropMarksAfter forgets the subtotals that a total has covered. It keeps the total's own start, which is that of the level above too.
func (t *totalRows) dropMarksAfter(level int) {
	if level >= 0 {
		t.marks = slices.Delete(t.marks, level+1, len(t.marks)-1)
	}
	// A run of subtotals on one level leaves a mark each, of which only the first few and the last can start a later total.
	if len(t.marks) > mostMarks {
		t.marks = slices.Delete(t.marks, len(t.marks)-2, len(t.marks)-1)
	}
}

func (t *totalRows) add(cells []Cell, isNumbers bool) {
	if !isNumbers {
		t.fields = slices.DeleteFunc(t.fields, func(field int) bool {
			_, isNumber := t.number(cells, field)
			return !isNumber && (t.rows == 0 || t.sums[field] == 0)
		})
	}
	for _, field := range t.fields {
		t.sums[field] += t.inHand[field]
	}
	t.rows++
	t.lastFilled, t.hasCodes = 0, len(cells) > 0 && hasDigit(cells[0].Text)
	for _, cell := range t.header.Values(cells) {
		t.lastFilled += min(1, len(cell.Text))
	}
}

// looksLikeTotal takes a record with a number that is the sum of so many rows.
// That may be chance, as 3 is after 1 and 2, so it must also be emptier than the row before, or have no number that is not a sum.
func (t *totalRows) looksLikeTotal(cells []Cell, rows int64, allAddUp bool) bool {
	first, isEmptier := firstFilled(cells), countFilled(cells) < t.lastFilled
	if totalLabel.Match(bytes.TrimSpace(cells[first].Text)) {
		return isEmptier || (allAddUp && (rows > 1 || closingLabel.Match(bytes.TrimSpace(cells[first].Text))))
	}
	if at := slices.IndexFunc(cells, func(c Cell) bool { return plainLabel.Match(bytes.TrimSpace(c.Text)) }); at >= 0 {
		return (isEmptier && rows > 1) || (allAddUp && isUnmistakable(cells[at].Text))
	}
	for field, cell := range cells {
		if cell.filled() && !slices.Contains(t.fields, field) {
			return false
		}
	}
	return rows > 1 && isEmptier && first > 0 && (allAddUp || len(t.fields) < len(cells))
}

// isLabelled takes a record whose numbers are no exact sums.
func (t *totalRows) isLabelled(cells []Cell) bool {
	first := firstFilled(cells)
	if first < 0 || len(cells[first].Text) < len("total") || hasDigit(cells[first].Text) || !bytes.ContainsAny(cells[first].Text, "tTsS") {
		return false
	}
	isNear := slices.ContainsFunc(t.fields, func(field int) bool { return t.markFor(field, t.inHand[field], math.Abs(t.inHand[field])/100) >= 0 })
	filled, label := countFilled(cells), bytes.TrimSpace(cells[first].Text)
	if isNear && filled < t.lastFilled && closingLabel.Match(label) {
		return true
	}

	hasNumber := slices.ContainsFunc(cells[first+1:], func(c Cell) bool { return numberLike.Match(c.Text) })
	hasGaps := filled < max(t.lastFilled, len(t.header.Names)) || bytes.EqualFold(label, []byte("trailer"))
	return first == 0 && hasGaps && plainLabel.Match(label) && (hasNumber || isUnmistakable(label)) && (isNear || t.rows == 0 || t.hasCodes)
}

func hasDigit(text []byte) bool {
	return slices.ContainsFunc(text, func(b byte) bool { return b >= '0' && b <= '9' })
}

// isUnmistakable takes a plain label. Subtotal is, and Total alone may be a kind of loss.
func isUnmistakable(label []byte) bool { return len(bytes.TrimSpace(label)) > len("totals:") }

// number reads an amount in any spelling, roughly. An empty field is zero.
func (t *totalRows) number(cells []Cell, field int) (n float64, isNumber bool) {
	if field >= len(cells) {
		return 0, true
	}
	var mark byte
	places, negative, marks := 0, false, 0
	for i, b := range cells[field].Text {
		switch {
		case b >= '0' && b <= '9':
			n, places = n*10+float64(b-'0'), places+1
		case b == '.' || b == ',':
			if b != mark {
				marks = 0
			}
			mark, places, marks = b, 0, marks+1
		case b == '(' || (b == '-' && (n == 0 || i == len(cells[field].Text)-1)):
			negative = true
		case b != ' ' && b != ')' && b != '$' && b != '\'' && b < 0x80:
			return 0, false
		}
	}
	decimalMark := byte('.')
	if t.format.Decimal == "," || (t.format.Decimal == "" && t.header.CommaLocale) {
		decimalMark = ','
	}
	if marks == 1 && (places != 3 || mark == decimalMark || cells[field].Exact) {
		n /= math.Pow10(places)
	}
	if negative {
		n = -n
	}
	return n, true
}

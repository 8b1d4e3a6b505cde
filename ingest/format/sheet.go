package format

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/nfp"
)

// richText is a string, whole or in runs. Phonetic guides are not part of it.
type richText struct {
	Text string   `xml:"t"`
	Runs []string `xml:"r>t"`
}

var escapedCharacter = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

func (t richText) String() string {
	return escapedCharacter.ReplaceAllStringFunc(t.Text+strings.Join(t.Runs, ""), func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16)
		return string(rune(code))
	})
}

// numberStyle is what a cell's format says about the meaning of its number.
type numberStyle struct {
	date, clock bool
	// digits is how far a format such as 00000 pads with zeros, as for a postcode.
	digits int
	// mask is a format that pads and has other characters too, such as 000-00-0000. A zero byte stands for each digit.
	mask string
}

// maskOf reads a format's first section. It is "" unless that has only zeros, two at least, and literal characters.
func maskOf(sections []nfp.Section) (mask string) {
	for i := 0; len(sections) > 0 && i < len(sections[0].Items); i++ {
		switch token := sections[0].Items[i]; token.TType {
		case nfp.TokenTypeZeroPlaceHolder:
			mask += strings.Repeat("\x00", len(token.TValue))
		case nfp.TokenTypeLiteral:
			mask += token.TValue
		default:
			return ""
		}
	}
	if strings.Count(mask, "\x00") < 2 {
		return ""
	}
	return mask
}

// fill puts a whole number's digits into a mask, from the right. The first place takes any that are left over.
func fill(mask, digits string) (shown []byte) {
	places := strings.Count(mask, "\x00")
	digits = strings.Repeat("0", max(0, places-len(digits))) + digits
	for _, b := range []byte(mask) {
		if b != 0 {
			shown = append(shown, b)
			continue
		}
		places--
		shown, digits = append(shown, digits[:len(digits)-places]...), digits[len(digits)-places:]
	}
	return shown
}

func styleOf(id int, code string) (style numberStyle) {
	if code == "" {
		// The built-in formats, with those of East Asian and Thai versions.
		style.clock = slices.Contains([]int{18, 19, 20, 21, 32, 33, 45, 47}, id)
		style.date = !style.clock && ((id >= 14 && id <= 22) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58) || (id >= 71 && id <= 81))
		return style
	}
	if strings.Trim(code, "0") == "" {
		return numberStyle{digits: len(code)}
	}
	parser := nfp.NumberFormatParser()
	sections := parser.Parse(code)
	style.mask = maskOf(sections)
	for _, section := range sections {
		for _, token := range section.Items {
			if token.TType == nfp.TokenTypeElapsedDateTimes {
				return numberStyle{}
			} else if letters := strings.ToLower(token.TValue); token.TType == nfp.TokenTypeDateTimes {
				style.date = style.date || strings.ContainsAny(letters, "yd") || strings.HasPrefix(letters, "mmm")
				style.clock = true
			}
		}
	}
	return style
}

func (w *workbook) readStyles(part string) error {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var sheet struct {
		Own   []format `xml:"numFmts>numFmt"`
		Cells []format `xml:"cellXfs>xf"`
	}
	err := w.decode(part, &sheet)
	own := map[int]numberStyle{}
	for _, f := range sheet.Own {
		own[f.ID] = styleOf(f.ID, f.Code)
	}
	for _, f := range sheet.Cells {
		style, found := own[f.ID]
		if !found {
			style = styleOf(f.ID, "")
		}
		w.styles = append(w.styles, style)
	}
	return err
}

type sheetRow struct {
	Number int64 `xml:"r,attr"`
	Cells  []struct {
		Ref     string   `xml:"r,attr"`
		Type    string   `xml:"t,attr"`
		Style   uint     `xml:"s,attr"`
		Value   *string  `xml:"v"`
		Formula *string  `xml:"f"`
		Inline  richText `xml:"is"`
	} `xml:"c"`
}

// sheetReader reads one sheet's rows.
type sheetReader struct {
	*workbook
	stream *xmlStream
	line   int64
	merges merges
	// cells are the row in hand, and filled lists those that have a value. subtotal says that one has a formula that adds up rows.
	cells    []Cell
	filled   []int
	subtotal bool
}

func (w *workbook) rows(sheet sheetEntry) (*sheetReader, error) {
	s, err := w.open(sheet.part)
	return &sheetReader{workbook: w, stream: s}, err
}

func (w *sheetReader) next() (cells []Cell, _ int64, err error) {
	defer asFileFault(&err)
	err = w.stream.each("row", func(start *xml.StartElement) (bool, error) {
		var row sheetRow
		err := w.stream.DecodeElement(&row, start)
		w.line = max(w.line+1, row.Number)
		if err == nil {
			cells, err = w.cellsOf(row, w.line)
		}
		if cells == nil || !slices.ContainsFunc(w.filled, func(field int) bool { return cells[field].filled() }) {
			return true, err
		}
		cells = w.fillMerged()
		return false, err
	})
	return cells, w.line, w.stream.explain(err, w.options)
}

// columnOf reads letters such as AB as a number from 1.
func columnOf(letters string) (column int) {
	for _, letter := range []byte(strings.ToUpper(letters)) {
		column = min(column*26+int(letter-'A')+1, math.MaxInt32)
	}
	return column
}

// A cell such as SUM(C2:C9) adds up a column. SUM(C2:F2) adds up its own row, which is then a row like any other.
var sumOfRows = regexp.MustCompile(`^\s*(?:SUBTOTAL\(\d+,|SUM\()\s*\$?([A-Z]+)\$?\d+:\$?([A-Z]+)\$?(\d+)\)\s*$`)

func addsUpRowsAbove(formula *string, column int, line int64) bool {
	match := sumOfRows.FindStringSubmatch(*cmp.Or(formula, new(string)))
	if match == nil {
		return false
	}
	last, _ := strconv.ParseInt(match[3], 10, 64)
	return match[1] == match[2] && columnOf(match[1]) == column && last < line
}

// cellsOf reuses the cells of the row before, so that a value far to the right does not cost for all the empty ones on its left.
func (w *sheetReader) cellsOf(row sheetRow, line int64) (_ []Cell, err error) {
	for _, field := range w.filled {
		w.cells[field] = Cell{}
	}
	w.cells, w.filled, w.subtotal = w.cells[:0], w.filled[:0], false
	column := 0
	for _, c := range row.Cells {
		column++
		if letters := strings.TrimRight(c.Ref, "0123456789"); letters != "" {
			column = columnOf(letters)
		}
		w.subtotal = w.subtotal || (c.Formula != nil && addsUpRowsAbove(c.Formula, column, line))
		text := *cmp.Or(c.Value, new(string))
		cell := Cell{Text: []byte(text)}
		switch {
		case c.Formula != nil && text == "" && c.Type != "str" && c.Type != "inlineStr":
			fault := problem(line, "cell %.12s has a formula that was never worked out; open the workbook in Excel and save it", c.Ref)
			return nil, &BadRecord{Problem: fault}
		case c.Type == "inlineStr":
			cell.Text = []byte(c.Inline.String())
		case text == "":
		case c.Type == "s":
			cell.Text, err = w.sharedText(text)
		case c.Type == "b":
			cell = exactCell(strconv.AppendBool(nil, text == "1" || text == "true"))
		case c.Type == "" || c.Type == "n":
			var style numberStyle
			if c.Style < uint(len(w.styles)) {
				style = w.styles[c.Style]
			}
			cell = w.number(text, style)
		}
		switch {
		case err != nil:
			return nil, err
		case len(cell.Text) == 0:
		case column > w.options.Limits.Columns:
			return nil, tooManyColumns(line, w.options.Limits)
		case column <= len(w.cells):
			return nil, fmt.Errorf("the cells of row %d are out of order", line)
		default:
			w.cells = slices.Grow(w.cells, column-len(w.cells))[:column]
			w.cells[column-1] = cell
			w.filled = append(w.filled, column-1)
		}
	}
	return w.cells, nil
}

func (w *workbook) sharedText(number string) ([]byte, error) {
	i, err := strconv.Atoi(strings.TrimSpace(number))
	if err != nil || i < 0 || i >= len(w.textEnds) {
		return nil, errors.New("a cell names a text that is not there")
	}
	start := 0
	if i > 0 {
		start = w.textEnds[i-1]
	}
	return w.texts[start:w.textEnds[i]:w.textEnds[i]], nil
}

const (
	millisPerDay = 24 * 60 * 60 * 1000
	lastSerial   = 2958466 // the day after 9999-12-31
)

// number gives what Excel shows: it keeps 15 digits, and writes 17, of which the last two are noise.
func (w *workbook) number(text string, style numberStyle) Cell {
	v, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	switch {
	case err != nil || math.IsNaN(v) || math.IsInf(v, 0):
		return Cell{Text: []byte(text)}
	case (style.date || style.clock) && v >= 0 && v < lastSerial:
		return Cell{Text: []byte(w.moment(v, style))}
	case strings.Trim(text, "0123456789") == "":
		cell := Cell{Text: []byte(strings.Repeat("0", max(0, style.digits-len(text))) + text), Exact: true}
		cell.Cut = len(text) > keptDigits && strings.Trim(text[keptDigits:], "0") == ""
		if style.mask != "" && !w.options.AsReleased {
			cell.Text, cell.JSON, cell.Formatted = fill(style.mask, text), strconv.AppendFloat(nil, v, 'f', -1, 64), true
		}
		return cell
	}
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'e', 14, 64), 64)
	if math.Abs(v) >= 1e15 {
		return Cell{Text: strconv.AppendFloat(nil, v, 'E', -1, 64)} // its last digits are gone, so a bigint must refuse it
	}
	return Cell{Text: strconv.AppendFloat(nil, v, 'f', -1, 64), Exact: true}
}

func (w *workbook) moment(serial float64, style numberStyle) string {
	millis := int64(math.Round(serial * millisPerDay))
	days, clock := int(millis/millisPerDay), time.UnixMilli(millis%millisPerDay).UTC().Format("15:04:05.999")
	if days == 0 && (!style.date || !w.from1904) {
		return clock
	}
	day := time.Date(1899, 12, 30+days, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	switch {
	case w.from1904:
		day = time.Date(1904, 1, 1+days, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	case days == 60:
		day = "1900-02-29" // Excel has this day, and calendars do not
	case days < 60:
		day = time.Date(1899, 12, 31+days, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	}
	if millis%millisPerDay == 0 {
		return day
	}
	return day + "T" + clock
}

// Excel keeps this many digits of a number, and turns the rest into zeros.
const keptDigits = 15

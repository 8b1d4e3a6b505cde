package propose

import (
	"bufio"
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"dossier/catalog"
	"dossier/ingest/unwrap"
	"dossier/model"
)

// Fixed-width text does not say where its fields are. They are guessed from what all lines have at each position, and none is left out.

// linesOf gives the whole lines of a file's start that have anything in them.
func linesOf(start []byte) []string {
	lines := strings.FieldsFunc(strings.TrimPrefix(string(start), "\uFEFF"), func(r rune) bool { return r == '\n' || r == '\r' || r == 0x1A })
	const mostLines = 200
	if len(lines) > mostLines || len(start) >= unwrap.PeekBytes {
		lines = lines[:max(0, min(len(lines)-1, mostLines))]
	}
	return slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
}

// isFromMainframe knows EBCDIC by its spaces and zeros, and packed numbers by their control bytes.
func isFromMainframe(start []byte) bool {
	ebcdic, controls := 0, 0
	for _, b := range start {
		ebcdic += count(b == 0x40 || b == 0xF0)
		controls += count(b < ' ' && !bytes.ContainsRune([]byte("\t\n\r\x01\x1A"), rune(b)))
	}
	isUTF16 := bytes.HasPrefix(start, []byte("\xFF\xFE")) || bytes.HasPrefix(start, []byte("\xFE\xFF"))
	isPacked := bytes.HasPrefix(start, []byte("\xD0\xCF\x11\xE0")) || bytes.HasPrefix(start, []byte("BZh")) ||
		bytes.Contains(start[:min(8, len(start))], []byte("7z"))
	return !isUTF16 && !isPacked && (5*ebcdic > len(start) || (20*controls > len(start) && !isDelimited(linesOf(start))))
}

// isDelimited reports whether most lines have some delimiter equally often.
func isDelimited(lines []string) bool {
	return slices.ContainsFunc([]string{",", ";", "\t", "|", "\x01"}, func(delimiter string) bool {
		with := 0
		for _, line := range lines {
			with += count(strings.Contains(line, delimiter))
		}
		return 2*with > len(lines)
	})
}

func isFixedWidth(lines []string) bool {
	if len(lines) < 2 || bytes.IndexByte([]byte("{[\xFF\xFE"), strings.TrimSpace(lines[0])[0]) >= 0 {
		return false
	}
	// The first lines and the last may be of other kinds.
	body := lines[min(len(lines)/3, 2) : len(lines)-count(len(lines) > 3)]
	lengths, padded := map[int]bool{}, 0
	var p profile
	for _, line := range body {
		lengths[utf8.RuneCountInString(line)] = true
		padded += count(strings.Contains(strings.TrimSpace(line), "  "))
		p.add(line, false)
	}
	if isDelimited(lines) {
		// Names such as "SMITH, JOHN" have their commas anywhere, and a padded export has its delimiters in line.
		return len(lengths) == 1 && padded == len(body) && len(body) > 2 && !slices.ContainsFunc(p.positions, func(k kinds) bool { return k == punctuation })
	}
	const longerThanOneValue = 20
	isLong := len(p.positions) > longerThanOneValue && len(lengths) == 1 && len(lines[0]) >= len(p.positions)
	return len(p.starts(body)) > 1 && (2*padded > len(body) || isLong)
}

// kinds is the set of the kinds of character that a position has had.
type kinds uint8

const (
	blank kinds = 1 << iota
	digit
	letter
	punctuation
)

type profile struct {
	positions []kinds
	// afterBlank counts the lines in which a position is filled, and the one before it is not.
	afterBlank []int
	lines      int
}

func (p *profile) add(line string, inBytes bool) {
	characters := []rune(line)
	if inBytes {
		characters = characters[:0]
		for _, b := range []byte(line) {
			characters = append(characters, min(rune(b), 'z'))
		}
	}
	for len(p.positions) < len(characters) {
		p.positions, p.afterBlank = append(p.positions, blank*kinds(min(p.lines, 1))), append(p.afterBlank, 0)
	}
	for i := range p.positions {
		switch {
		case i >= len(characters) || characters[i] == ' ':
			p.positions[i] |= blank
			continue
		case unicode.IsDigit(characters[i]):
			p.positions[i] |= digit
		case unicode.IsLetter(characters[i]) || characters[i] == utf8.RuneError:
			p.positions[i] |= letter
		default:
			p.positions[i] |= punctuation
		}
		p.afterBlank[i] += count(i > 0 && characters[i-1] == ' ')
	}
	p.lines++
}

// starts gives the position of each field, from 0.
func (p *profile) starts(lines []string) []int {
	starts, at := []int{0}, p.positions
	for i := 1; i < len(at); i++ {
		switch isFull := at[i]&blank == 0; {
		case at[i] == blank:
		case at[i-1] == blank && !isFull && at[i]&letter == 0:
			// Numbers grow to the left, so they get half the gap.
			gap := i - 1
			for gap > 0 && at[gap-1] == blank {
				gap--
			}
			starts = append(starts, (gap+i+1)/2)
		case at[i-1] == blank,
			isFull && at[i-1]&letter != 0 && 2*p.afterBlank[i] > p.lines,
			at[i-1] == digit && at[i]&letter != 0 && at[i]&digit == 0,
			at[i-1] == digit && at[i]&blank != 0 && i+1 < len(at) && at[i+1]&digit != 0 && at[i]&letter == 0,
			at[i] == digit && at[i-1]&(letter|blank) == letter|blank:
			starts = append(starts, i)
		}
		if width := dateAt(lines, i); width > 0 && at[i] == digit {
			starts = append(starts, i, i+width)
			i += width
		}
	}
	starts = slices.DeleteFunc(starts, func(start int) bool {
		return !slices.ContainsFunc(at[min(start, len(at)):], func(k kinds) bool { return k != blank })
	})
	// A field that has only the blanks before the next belongs to that.
	starts = slices.Compact(starts)
	for i := len(starts) - 2; i >= 0; i-- {
		if !slices.ContainsFunc(at[starts[i]:starts[i+1]], func(k kinds) bool { return k != blank }) {
			starts = slices.Delete(starts, i+1, i+2)
		}
	}
	return starts
}

// dateAt gives the width of the date that all lines have at a position, or 0.
func dateAt(lines []string, position int) int {
	for _, spelling := range []string{"20060102", time.DateOnly} {
		if !slices.ContainsFunc(lines, func(line string) bool {
			characters := []rune(line)
			date, err := time.Parse(spelling, string(characters[min(position, len(characters)):min(position+len(spelling), len(characters))]))
			return err != nil || date.Year() < 1900 || date.Year() > 2100
		}) {
			return len(spelling)
		}
	}
	return 0
}

var (
	headerStart  = regexp.MustCompile(`^(HEADER|HDR|H)`)
	trailerStart = regexp.MustCompile(`^(TRAILER|TRL|TLR|T)`)
	ruleLine     = regexp.MustCompile(`^[-= ]+$`)
)

// guessFields takes the first lines of the first file.
func (t *table) guessFields(first []string) error {
	isAlone := func(start string, others []string) bool {
		return start != "" && len(others) > 2 && !slices.ContainsFunc(others, func(line string) bool { return strings.HasPrefix(line, start) })
	}
	var names string
	if !strings.ContainsAny(first[0], "0123456789") && strings.ContainsAny(first[len(first)-1], "0123456789") {
		names, t.format.HeaderRecord = first[0], &model.Control{Starts: strings.Fields(first[0])[0]}
	} else if start := headerStart.FindString(first[0]); isAlone(start, first[1:]) {
		t.format.HeaderRecord = &model.Control{Starts: start}
	}
	body := slices.DeleteFunc(slices.Clone(first[count(t.format.HeaderRecord != nil):]), ruleLine.MatchString)
	hasRule := ruleLine.MatchString(first[1])
	if len(body) > 3 {
		body = body[:len(body)-1]
	}
	hasAccent := func(line string) bool { return utf8.ValidString(line) && len(line) > utf8.RuneCountInString(line) }
	inBytes := slices.ContainsFunc(body, hasAccent) && !slices.ContainsFunc(body, func(line string) bool { return len(line) != len(body[0]) })
	var p profile
	err := t.eachMember(func(m *unwrap.Member) error {
		lines, last := bufio.NewScanner(m), ""
		lines.Buffer(nil, catalog.DefaultLimits().LineBytes)
		for n := 0; lines.Scan(); n++ {
			if line := strings.Trim(lines.Text(), "\uFEFF\x1A"); (n > 0 || t.format.HeaderRecord == nil) && line != "" && !ruleLine.MatchString(line) {
				if last != "" {
					p.add(last, inBytes)
				}
				last = line
			}
		}
		if trailer := trailerStart.FindString(last); isAlone(trailer, body) {
			t.format.TrailerRecord = &model.Control{Starts: trailer}
		} else {
			p.add(last, inBytes)
		}
		return lines.Err()
	})
	if inBytes {
		t.format.Widths = model.InBytes
	}
	t.declareFields(append(p.starts(body), len(p.positions)), names)
	if hasRule {
		field := t.format.Fields[0]
		t.records.Skip = map[string][]string{field.Name: {strings.TrimSpace(first[1][:min(len(first[1]), field.To)])}}
	}
	t.note("the files are fixed width, and the fields are guessed from their blanks; check them against the sender's own description, " +
		"since fields that touch may be taken for one, and digits may have implied decimals")
	return err
}

var aWord = regexp.MustCompile(`\S+`)

// declareFields gives each word of a line of names to the field in which its middle lies.
func (t *table) declareFields(bounds []int, names string) {
	words := make([]string, len(bounds)-1)
	for _, span := range aWord.FindAllStringIndex(names, -1) {
		field, _ := slices.BinarySearch(bounds, utf8.RuneCountInString(names[:(span[0]+span[1])/2])+1)
		words[min(field, len(words))-1] += " " + names[span[0]:span[1]]
	}
	for i, word := range words {
		name := unused(identifier(word, fmt.Sprint("column_", i+1)), t.hasColumn)
		t.declare(name, name).unnamed = word == ""
		t.format.Fields = append(t.format.Fields, model.FixedField{Name: name, From: bounds[i] + 1, To: bounds[i+1]})
	}
}

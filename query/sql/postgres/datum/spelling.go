package datum

import (
	"encoding/json"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
)

// LongestName is how many bytes of a name PostgreSQL keeps.
const LongestName = 63

// Input turns a value from PostgreSQL's spelling into DuckDB's. It does not take arrays, whose elements SplitArray gives.
func Input(k *Kind, text string, zone *time.Location) (_ string, err error) {
	defer Catch(&err)
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		fail("22021", "a value is not UTF-8, or has a zero byte; mend it in the client")
	}
	return input(k, text, zone), nil
}

func failInput(k *Kind) {
	fail(BadText, "a value is not a valid %s; leave it out with CASE or WHERE, or cast it to another type", k.Spelled)
}

var floatForm = regexp.MustCompile(`^(?i:[+-]?(?:(\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf|infinity)|nan)$`)

func input(k *Kind, text string, zone *time.Location) string {
	trimmed := strings.Trim(text, " \t\n\r\v\f")
	switch k {
	case Text, Varchar, Unknown:
		return text
	case Bpchar:
		return strings.TrimRight(text, " ")
	case Name:
		return strings.ToValidUTF8(text[:min(len(text), LongestName)], "")
	case Char:
		return strings.ToValidUTF8(text[:min(len(text), 1)], "")
	case Bool:
		return strconv.FormatBool(parseBool(strings.ToLower(trimmed)))
	case Int2, Int4, Int8, OID:
		n, err := strconv.ParseInt(trimmed, 10, 64)
		if bound := int64(1) << (8*k.Size - 1); err != nil || (k.In(Int2, Int4) && (n < -bound || n >= bound)) {
			failInput(k)
		}
		return strconv.FormatInt(n, 10)
	case Numeric:
		return parseNumber(text).String()
	case Float4, Float8:
		f, err := strconv.ParseFloat(trimmed, 8*int(k.Size))
		if m := floatForm.FindStringSubmatch(trimmed); err != nil || m == nil || (f == 0 && strings.Trim(m[1], "0.") != "") {
			failInput(k)
		}
		return strings.TrimPrefix(strconv.FormatFloat(f, 'e', -1, 8*int(k.Size)), "+")
	case Date, Time, Timestamp, Timestamptz:
		return inputTime(k, text, zone)
	case Interval:
		return parseSpan(text).duck()
	case JSON:
		parseJSON(text)
		return text
	case JSONB:
		return parseJSON(text).normalised()
	case UUID:
		id, err := uuid.Parse(text)
		if err != nil || (len(text) != 32 && len(text) != 36) {
			failInput(k)
		}
		return id.String()
	}
	panic(Unsupported("values of type "+k.Spelled, "use text"))
}

func parseBool(word string) bool {
	abbreviates := func(whole string) bool { return strings.HasPrefix(whole, word) }
	switch {
	case word == "":
	case word == "1", word == "on", abbreviates("true"), abbreviates("yes"):
		return true
	case word == "0", word == "of", word == "off", abbreviates("false"), abbreviates("no"):
		return false
	}
	failInput(Bool)
	return false
}

// Output turns a value from DuckDB's spelling into PostgreSQL's. An array comes as JSON, with each element as a string.
// A regclass or its like comes as its OID, a space and its name.
func Output(t Type, text []byte, zone *time.Location) (_ []byte, err error) {
	if text == nil || isSpelledAlike(t, text) {
		return text, nil
	}
	defer Catch(&err)
	return append([]byte{}, output(t, string(text), zone)...), nil
}

// isSpelledAlike spares most values a copy.
func isSpelledAlike(t Type, text []byte) bool {
	switch t.Kind {
	case Text, Varchar, Name, JSON, JSONB, Int2, Int4, Int8:
		return true
	case Numeric:
		return t.Scale < t.Precision || t.IsFree() // otherwise DuckDB leaves out the zero before the point
	case Date:
		return len(text) == len(time.DateOnly)
	}
	return false
}

func output(t Type, text string, zone *time.Location) string {
	switch t.Kind {
	case Bool:
		return text[:1]
	case Bpchar:
		return text + strings.Repeat(" ", max(t.Length()-utf8.RuneCountInString(text), 0))
	case Numeric:
		return parseNumber(text).String()
	case Float4, Float8:
		return outputFloat(parseFloat(text, t.Kind), t.Kind)
	case Date, Timestamp, Timestamptz:
		if strings.Contains(text, "BC") || strings.Contains(text, "inf") {
			failYear()
		} else if t.Kind == Timestamptz {
			return outputInstant(text, zone)
		}
	case Interval:
		return parseSpan(text).String()
	case Regclass, Regtype, Regproc, Regnamespace:
		_, name, _ := strings.Cut(text, " ")
		return name
	}
	if t.Element == nil {
		return text
	}
	elements := duckList(text)
	for _, element := range elements {
		if element != nil {
			*element = output(t.ElementType(), *element, zone)
		}
	}
	return joinArray(elements, t.IsVector())
}

func duckList(text string) (elements []*string) {
	if err := json.Unmarshal([]byte(text), &elements); err != nil {
		fail(BadText, "an array cannot be read; select its elements")
	}
	return elements
}

// parseFloat reads one as DuckDB writes it.
func parseFloat(text string, k *Kind) float64 {
	f, err := strconv.ParseFloat(text, 8*int(k.Size))
	if err != nil {
		return math.NaN() // Go does not read -nan
	}
	return f
}

// sureDigits is how many decimal digits survive a trip through a float.
func sureDigits(k *Kind) int {
	if k == Float4 {
		return 6
	}
	return 15
}

func outputFloat(f float64, k *Kind) string {
	bits := 8 * int(k.Size)
	text := strconv.FormatFloat(f, 'e', -1, bits)
	_, exponent, finite := strings.Cut(text, "e")
	if !finite {
		return strings.Replace(strings.TrimPrefix(text, "+"), "Inf", "Infinity", 1)
	} else if integer(exponent) >= -4 && integer(exponent) < sureDigits(k) {
		return strconv.FormatFloat(f, 'f', -1, bits)
	}
	return text
}

// floatToNumber keeps only the sure digits, so that 0.1 stays 0.1.
func floatToNumber(text string, k *Kind) number {
	return parseNumber(strconv.FormatFloat(parseFloat(text, k), 'e', sureDigits(k)-1, 64)).trimmed()
}

var (
	arrayElement = regexp.MustCompile(`(?s)^\s*(?:"((?:[^"\\]|\\.)*)"|([^"\\{},\s](?:[^"\\{},]*[^"\\{},\s])?))\s*(,|}$)`)
	escaped      = regexp.MustCompile(`(?s)\\(.)`)
	arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// SplitArray gives the elements of an array of one dimension, such as {1,NULL,"a b"}. A null is nil.
func SplitArray(text string) (elements []*string, err error) {
	rest, opened := strings.CutPrefix(strings.TrimSpace(text), "{")
	for closed := strings.TrimSpace(rest) == "}"; !closed || !opened; {
		m := arrayElement.FindStringSubmatch(rest)
		if m == nil || !opened {
			return nil, Errorf(BadText, "a value is not an array of one dimension; write it like {1,2,3}")
		}
		element := new(m[2] + escaped.ReplaceAllString(m[1], "$1"))
		if strings.EqualFold(m[2], "null") {
			element = nil
		}
		elements, rest, closed = append(elements, element), rest[len(m[0]):], m[3] == "}"
	}
	return elements, nil
}

func joinArray(elements []*string, isVector bool) string {
	texts := make([]string, len(elements))
	for i, element := range elements {
		switch {
		case element == nil:
			texts[i] = "NULL"
		case *element == "" || strings.EqualFold(*element, "null") || strings.ContainsAny(*element, "\"\\{}, \t\n\r\v\f"):
			texts[i] = `"` + arrayEscapes.Replace(*element) + `"`
		default:
			texts[i] = *element
		}
	}
	if isVector {
		return strings.Join(texts, " ")
	}
	return "{" + strings.Join(texts, ",") + "}"
}

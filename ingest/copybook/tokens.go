package copybook

import (
	"regexp"
	"slices"
	"strings"
)

// token is a word, a literal without its quotes, or the period that ends an entry.
type token struct {
	text      string
	line      int
	isLiteral bool
}

func (t token) is(words ...string) bool { return !t.isLiteral && slices.Contains(words, t.text) }

// In the fixed format, six columns are for a sequence number, the seventh marks a comment or a continuation, and those past 72 are ignored.
const (
	indicatorColumn = 6
	lastColumn      = 72
	cardColumns     = 80
)

var (
	// An entry that starts in the columns of the sequence number shows the free format.
	freeEntry = regexp.MustCompile(`(?m)^[ \t]{0,5}\d\d?[ \t]+[A-Za-z]|^\t`)
	// A word ends before a period, comma or semicolon only if a space follows, since a picture may have them inside.
	nextToken = regexp.MustCompile(`^\s*(?:\*>.*|'((?:[^']|'')*)'|"((?:[^"]|"")*)"|([A-Za-z]{1,2}(?:'[^']*'|"[^"]*")|\S+?)([.,;]?)(?:\s|$))`)
)

// sourceLines gives the code of each line. A continued line is joined to the one before, and left empty so that lines keep their numbers.
func sourceLines(text string) []string {
	lines, isFree := strings.Split(strings.TrimPrefix(strings.ReplaceAll(text, "\r", ""), "\uFEFF"), "\n"), freeEntry.MatchString(text)
	continued := &strings.Builder{}
	last := 0
	for i, line := range lines {
		line = strings.TrimRight(line, " \x1A")
		lines[i] = ""
		switch trimmed := strings.TrimSpace(line); {
		case strings.HasPrefix(trimmed, "*") || strings.HasPrefix(trimmed, ">>"):
		case isFree:
			lines[i] = line
		case len(line) <= indicatorColumn || strings.ContainsAny(line[indicatorColumn:indicatorColumn+1], "*/Dd"):
		case line[indicatorColumn] == '-':
			continued.WriteString(strings.TrimLeft(codeOf(line), ` '"`))
			lines[last] = continued.String()
		default:
			lines[i], last, continued = codeOf(line), i, &strings.Builder{}
			continued.WriteString(lines[i])
		}
	}
	return lines
}

func codeOf(line string) string {
	if len(line) <= cardColumns {
		line = line[:min(len(line), lastColumn)]
	}
	return strings.TrimRight(line[indicatorColumn+1:], " ")
}

func tokenize(text string) (tokens []token) {
	for i, line := range sourceLines(text) {
		for match := nextToken.FindStringSubmatch(line); match != nil; match = nextToken.FindStringSubmatch(line) {
			line = line[len(match[0]):]
			switch start, word := strings.TrimSpace(match[0]), strings.ToUpper(match[3]); {
			case strings.HasPrefix(start, "*>"), word == ",", word == ";", slices.Contains([]string{"EJECT", "SKIP1", "SKIP2", "SKIP3"}, word):
			case word == "":
				tokens = append(tokens, token{strings.NewReplacer("''", "'", `""`, `"`).Replace(match[1] + match[2]), i + 1, true})
			case match[4] == ".":
				tokens = append(tokens, token{text: word, line: i + 1}, token{text: ".", line: i + 1})
			default:
				tokens = append(tokens, token{text: word, line: i + 1})
			}
		}
	}
	return tokens
}

package datum

import (
	"regexp"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Pattern is one of PostgreSQL's regular expressions, in the syntax of RE2, which both Go and DuckDB have.
type Pattern struct {
	*regexp.Regexp
	// The two engines agree on whether a text matches. With a lazy quantifier they may differ on where,
	// and with alternatives or repeated groups on what each group takes.
	isLazy, hasChoices bool
}

// Classes follow Unicode, as they do in PostgreSQL with a UTF-8 locale.
var classes = map[string]string{
	`\d`: `0-9`, `\w`: `\pL\p{Nd}_`, `\s`: `\t-\r \x{1680}\x{2000}-\x{2006}\x{2008}-\x{200a}\x{2028}\x{2029}\x{205f}\x{3000}`,
	"[:digit:]": `0-9`, "[:alpha:]": `\pL`, "[:alnum:]": `\pL\p{Nd}`, "[:upper:]": `\p{Lu}`, "[:lower:]": `\p{Ll}`, "[:xdigit:]": `0-9A-Fa-f`,
	"[:space:]": `\t-\r \x{1680}\x{2000}-\x{2006}\x{2008}-\x{200a}\x{2028}\x{2029}\x{205f}\x{3000}`,
}

var (
	patternToken = regexp.MustCompile(`(?s)\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\\.|\(\?.|(?:[*+?]|\{\d{1,3}(?:,\d{0,3})?\})\??|\{\d|.`)
	classToken   = regexp.MustCompile(`(?s)\[[:.=]\w*(?::\])?|\\.`)
	plainEscape  = regexp.MustCompile(`^\\[^\pL\pN]$|^\\[fnrtv]$`)
	// patterns spares a function compiling its pattern for each row.
	patterns, _ = lru.New[[2]string, *Pattern](64)
)

func failPattern() {
	fail("2201B", `a regular expression is not valid, or has what Dossier does not support: back references, lookaround, options, or an escape like \m`)
}

// CompilePattern takes the flags i, c and g.
func CompilePattern(text, flags string) (_ *Pattern, err error) {
	defer Catch(&err)
	return compilePattern(text, flags), nil
}

func compilePattern(text, flags string) *Pattern {
	if p, found := patterns.Get([2]string{text, flags}); found {
		return p
	}
	if strings.Trim(flags, "icg") != "" {
		panic(Unsupported("that flag of a regular expression", "use i, c and g"))
	}
	p, source, last := &Pattern{}, "(?s)", ""
	if strings.LastIndex(flags, "i") > strings.LastIndex(flags, "c") {
		source = "(?si)"
	}
	for _, token := range patternToken.FindAllString(text, -1) {
		if strings.ContainsRune("*+?", rune(token[0])) || strings.HasSuffix(strings.TrimSuffix(token, "?"), "}") && token[0] == '{' {
			p.isLazy = p.isLazy || (len(token) > 1 && strings.HasSuffix(token, "?"))
			p.hasChoices = p.hasChoices || last == ")"
			if last == "" || last == "^" || last == "$" {
				failPattern()
			}
		}
		p.hasChoices = p.hasChoices || token == "|"
		source, last = source+translateToken(token), token
	}
	var err error
	if p.Regexp, err = regexp.Compile(source); err != nil {
		failPattern()
	}
	p.Longest()
	patterns.Add([2]string{text, flags}, p)
	return p
}

func translateToken(token string) string {
	switch {
	case token[0] == '[' && len(token) > 1:
		return "[" + classToken.ReplaceAllStringFunc(token[1:], func(item string) string {
			if classes[item] == "" && !plainEscape.MatchString(item) {
				failPattern()
			}
			return classes[item] + strings.Repeat(item, 1-min(len(classes[item]), 1))
		})
	case classes[token] != "":
		return "[" + classes[token] + "]"
	case token == `\D` || token == `\W` || token == `\S`:
		return "[^" + classes[strings.ToLower(token)] + "]"
	case token[0] == '\\' && !plainEscape.MatchString(token), strings.HasPrefix(token, "(?") && token != "(?:", token[0] == '{' && len(token) == 2:
		failPattern()
	}
	return token
}

// locating refuses a pattern for which PostgreSQL might find another part of the text.
func (p *Pattern) locating(needsGroups bool) *Pattern {
	if p.isLazy || (needsGroups && p.hasChoices && p.NumSubexp() > 0) {
		panic(Unsupported("taking text by a pattern with lazy quantifiers, or by groups among alternatives or repeats", "use classes such as [^,]*"))
	}
	return p
}

// groups gives the first match's groups, or the whole match if the pattern has none. It gives nil if nothing matches.
func (p *Pattern) groups(text string) (found []*string) {
	at := p.locating(true).FindStringSubmatchIndex(text)
	for i := 2 * min(p.NumSubexp(), 1); i < len(at); i += 2 {
		found = append(found, nil)
		if at[i] >= 0 {
			found[len(found)-1] = new(text[at[i]:at[i+1]])
		}
	}
	return found
}

var reference = regexp.MustCompile(`\\[1-9&\\]`)

func replaceMatches(text, pattern, replacement, flags string) string {
	p := compilePattern(pattern, flags).locating(reference.MatchString(replacement))
	matches := p.FindAllStringSubmatchIndex(text, -1)
	if !strings.Contains(flags, "g") {
		matches = matches[:min(len(matches), 1)]
	} else if p.MatchString("") && replacement != "" { // the engines differ on an empty match right after another
		panic(Unsupported("replacing every match of a pattern that can match nothing", "use + in place of *"))
	}
	var out strings.Builder
	end := 0
	for _, at := range matches {
		out.WriteString(text[end:at[0]] + reference.ReplaceAllStringFunc(replacement, func(escape string) string {
			if i := 2 * integer(escape[1:]); escape != `\\` && i < len(at) && at[i] >= 0 {
				return text[at[i]:at[i+1]]
			}
			return strings.Repeat(`\`, strings.Count(escape, `\\`))
		}))
		end = at[1]
	}
	return out.String() + text[end:]
}

// splitAtMatches passes over empty matches at either end of the text, or right after another match.
func splitAtMatches(text, pattern, flags string) (parts []*string) {
	end := 0
	for _, at := range compilePattern(pattern, flags).locating(false).FindAllStringIndex(text, -1) {
		if at[0] < len(text) && at[1] > end {
			parts, end = append(parts, new(text[end:at[0]])), at[1]
		}
	}
	return append(parts, new(text[end:]))
}

// similarToPattern turns the pattern of SIMILAR TO into a regular expression.
func similarToPattern(text, escape string) string {
	var out strings.Builder
	isEscaped, inClass := false, false
	for _, r := range text {
		switch c := string(r); {
		case len(escape) > 1, isEscaped && r == '"', inClass && r == '[':
			failPattern()
		case isEscaped:
			out.WriteString(`\` + c)
			isEscaped = false
		case c == escape:
			isEscaped = true
		case r == '\\', !inClass && strings.ContainsRune(".^$", r):
			out.WriteString(`\` + c)
		case inClass || r == '[':
			out.WriteRune(r)
			inClass = r != ']'
		default:
			out.WriteString(strings.NewReplacer("%", ".*", "_", ".", "(", "(?:").Replace(c))
		}
	}
	return "^(?:" + out.String() + ")$"
}

package datum

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

func initcap(text string) string {
	inWord := false
	return strings.Map(func(r rune) rune {
		change := unicode.ToUpper
		if inWord {
			change = unicode.ToLower
		}
		inWord = unicode.IsLetter(r) || unicode.IsDigit(r)
		return change(r)
	}, text)
}

// Keywords are those of PostgreSQL 15 that cannot stand everywhere as a name without quotes.
var Keywords = strings.Fields(`all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case cast char
	character check coalesce collate collation column concurrently constraint create cross current_catalog current_date current_role current_schema
	current_time current_timestamp current_user dec decimal default deferrable desc distinct do else end except exists extract false fetch float for
	foreign freeze from full grant greatest group grouping having ilike in initially inner inout int integer intersect interval into is isnull join
	lateral leading least left like limit localtime localtimestamp national natural nchar none normalize not notnull null nullif numeric offset on only
	or order out outer overlaps overlay placing position precision primary real references returning right row select session_user setof similar
	smallint some substring symmetric table tablesample then time timestamp to trailing treat trim true union unique user using values varchar variadic
	verbose when where window with xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable`)

var (
	plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
	namePart  = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([\pL_$][\pL\pN_$]*))\s*`)
)

// QuoteName quotes a name only if it needs that.
func QuoteName(name string) string {
	if plainName.MatchString(name) && !slices.Contains(Keywords, name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// SplitNames reads names with a separator between them, as in public."Policy". Those without quotes are put in lower case.
func SplitNames(text, separator string) (names []string, err error) {
	for rest, more := text, true; more; {
		m := namePart.FindStringSubmatch(rest)
		if m != nil {
			names = append(names, strings.ReplaceAll(m[1], `""`, `"`)+lowerASCII(m[2]))
			rest, more = strings.CutPrefix(rest[len(m[0]):], separator)
		}
		if m == nil || (!more && rest != "") {
			return nil, Errorf("42602", "a name is not valid; put it in double quotes")
		}
	}
	return names, nil
}

func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, text)
}

func quoteLiteral(text string) string {
	quoted := "'" + strings.NewReplacer("'", "''", `\`, `\\`).Replace(text) + "'"
	if strings.Contains(text, `\`) {
		return "E" + quoted
	}
	return quoted
}

var specifier = regexp.MustCompile(`(?s)%(?:([1-9]\d?)\$)?(.?)`)

// format is PostgreSQL's, without widths.
func format(template string, values []*string) string {
	next := 0
	return specifier.ReplaceAllStringFunc(template, func(text string) string {
		if text == "%%" {
			return "%"
		}
		m := specifier.FindStringSubmatch(text)
		next++
		if m[1] != "" {
			next = integer(m[1])
		}
		if next > len(values) {
			fail(BadArgument, "format has more specifiers than values; give one for each")
		}
		switch value := values[next-1]; {
		case value == nil && m[2] == "s":
			return ""
		case value == nil && m[2] == "L":
			return "NULL"
		case value != nil && m[2] == "s":
			return *value
		case value != nil && m[2] == "L":
			return quoteLiteral(*value)
		case value != nil && m[2] == "I":
			return QuoteName(*value)
		}
		panic(Unsupported("that specifier of format, or a null for %I", "use %s, %I and %L, without widths"))
	})
}

// splitText is string_to_array.
func splitText(text, separator string) (parts []*string) {
	switch {
	case text == "":
		return nil
	case separator == "":
		return []*string{&text}
	}
	return pointers(strings.Split(text, separator))
}

func pointers[T ~string](texts []T) (list []*string) {
	for _, text := range texts {
		list = append(list, new(string(text)))
	}
	return list
}

// joinTexts leaves out the nulls.
func joinTexts(texts []*string, separator string) string {
	var present []string
	for _, text := range texts {
		if text != nil {
			present = append(present, *text)
		}
	}
	return strings.Join(present, separator)
}

// withBackslashes rewrites a pattern of LIKE that has another escape character, or none.
func withBackslashes(pattern, escape string) string {
	if len([]rune(escape)) > 1 {
		fail("22025", "ESCAPE takes one character or none; give one")
	}
	var out strings.Builder
	isEscaped := false
	for _, r := range pattern {
		switch {
		case !isEscaped && string(r) == escape:
			out.WriteByte('\\')
			isEscaped = true
			continue
		case !isEscaped && r == '\\':
			out.WriteByte('\\')
		}
		out.WriteRune(r)
		isEscaped = false
	}
	return out.String()
}

// prettySize takes the first unit in which the size is below 10,240.
func prettySize(bytes int) string {
	const limit = 10 << 10
	if bytes > -limit && bytes < limit {
		return strconv.Itoa(bytes) + " bytes"
	}
	units, halves := []string{"kB", "MB", "GB", "TB", "PB"}, bytes/512
	for len(units) > 1 && max(halves, -halves) >= 2*limit-1 {
		units, halves = units[1:], halves/1024
	}
	return strconv.Itoa(halves/2+halves%2) + " " + units[0]
}

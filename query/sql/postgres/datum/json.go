package datum

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// document is valid JSON. DuckDB's own functions would respell it, and pass its numbers through floats.
type document string

func parseJSON(text string) document {
	if !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
		failInput(JSON)
	}
	return document(strings.TrimSpace(text))
}

// members gives the values of an array or object as they are written, and an object's names.
func (d document) members() (names []string, values []document) {
	if d[0] != '{' && d[0] != '[' {
		return nil, nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBufferString(string(d)), jsontext.AllowDuplicateNames(true))
	_, _ = decoder.ReadToken() // it is valid, so the only error is at its end
	for value, err := decoder.ReadValue(); err == nil; value, err = decoder.ReadValue() {
		if d[0] == '{' && len(names) == len(values) {
			names = append(names, document(value).text())
		} else {
			values = append(values, document(value))
		}
	}
	return names, values
}

// text is a string's content, or any other value as it is written.
func (d document) text() string {
	if d[0] != '"' {
		return string(d)
	}
	content, _ := jsontext.AppendUnquote(nil, []byte(d))
	if bytes.IndexByte(content, 0) >= 0 {
		fail("22P05", "a JSON string has \\u0000, which text cannot hold; select it as json")
	}
	return string(content)
}

// at follows a path, in which a step is an object's name or an array's index. It gives "" if there is nothing.
func (d document) at(path ...string) document {
	for _, step := range path {
		names, values := d.members()
		i, err := strconv.Atoi(strings.TrimLeft(step, " "))
		switch {
		case d[0] == '{':
			slices.Reverse(names) // the last of one name counts
			i = len(names) - 1 - slices.Index(names, step)
		case err != nil:
			return ""
		case i < 0:
			i += len(values)
		}
		if i < 0 || i >= len(values) {
			return ""
		}
		d = values[i]
	}
	return d
}

func (d document) kind() string {
	return cmp.Or(map[byte]string{'{': "object", '[': "array", '"': "string", 't': "boolean", 'f': "boolean", 'n': "null"}[d[0]], "number")
}

// elements gives an array's values, and refuses any other document.
func (d document) elements() []document {
	if d[0] != '[' {
		fail(BadArgument, "a JSON value is not an array; check json_typeof first")
	}
	_, values := d.members()
	return values
}

// object gives an object's members, and refuses any other document.
func (d document) object() (names []string, values []document) {
	if d[0] != '{' {
		fail(BadArgument, "a JSON value is not an object; check json_typeof first")
	}
	return d.members()
}

// has reports whether the text is one of an object's names, or a string in an array, or the string itself.
func (d document) has(text string) bool {
	isText := func(value document) bool { return value[0] == '"' && value.text() == text }
	names, values := d.members()
	return slices.Contains(names, text) || isText(d) || (d[0] == '[' && slices.ContainsFunc(values, isText))
}

func quoteJSON(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // DuckDB's text is valid UTF-8
	return string(quoted)
}

// normalised is the document as jsonb writes it: names once each, the shorter first, and numbers without exponents.
func (d document) normalised() string { return d.normalisedWithin(200) }

func (d document) normalisedWithin(levels int) string {
	if levels == 0 {
		fail(TooComplex, "a JSON value nests too deeply for jsonb; keep it as json")
	}
	names, values := d.members()
	var parts []string
	switch d.kind() {
	case "string":
		return quoteJSON(d.text())
	case "number":
		return parseNumber(string(d)).String()
	case "array":
		for _, value := range values {
			parts = append(parts, value.normalisedWithin(levels-1))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case "object":
		byName := map[string]document{}
		for i, name := range names {
			byName[name] = values[i]
		}
		for _, name := range slices.SortedFunc(maps.Keys(byName), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }) {
			parts = append(parts, quoteJSON(name)+": "+byName[name].normalisedWithin(levels-1))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return string(d)
}

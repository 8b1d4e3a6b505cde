package lookup

import (
	"slices"
	"strings"

	"dossier/model"
	"dossier/model/value"
)

// Selection is the members to keep, by their quoted names. A nil one keeps all.
type Selection map[string]Selection

// Select reads paths such as claims.reserve.
func Select(d *model.Document, paths []string) (Selection, error) {
	root := Selection{}
	// Given both claims and claims.reserve, all of claims is kept. So shorter paths go last, and overwrite the longer.
	for _, path := range slices.SortedFunc(slices.Values(paths), func(a, b string) int { return len(b) - len(a) }) {
		names := strings.Split(path, ".")
		if place, _ := d.At(names); place == nil {
			return nil, refuse(BadKey, "document %s has no field %q; %s", d.Name, path, model.Suggest(path, d.Paths()))
		}
		at := root
		for i, name := range names {
			quoted := string(value.AppendString(nil, name))
			if i == len(names)-1 {
				at[quoted] = nil
			} else if at[quoted] == nil {
				at[quoted] = Selection{}
			}
			at = at[quoted]
		}
	}
	return root, nil
}

// Apply appends the JSON with only the selected members.
func (s Selection) Apply(dst, text []byte) []byte {
	if s == nil || (text[0] != '{' && text[0] != '[') {
		return append(dst, text...)
	}
	dst = append(dst, text[0])
	start := len(dst)
	for name, inner := range value.Children(text) {
		below, wanted := s[string(name)]
		if name == nil {
			below = s
		} else if !wanted {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if name != nil {
			dst = append(append(dst, name...), ':')
		}
		dst = below.Apply(dst, inner)
	}
	return append(dst, text[len(text)-1])
}

// QuoteNumbers appends the JSON with each number as a string, for readers that would pass it through a float.
func QuoteNumbers(dst, text []byte) []byte {
	for i, end := 0, 0; i < len(text); i = end {
		switch b := text[i]; {
		case b == '"':
			end = value.EndOfString(text, i)
		case b == '-' || (b >= '0' && b <= '9'):
			end = value.EndOfValue(text, i)
			dst = append(append(append(dst, '"'), text[i:end]...), '"')
			continue
		default:
			end = i + 1
		}
		dst = append(dst, text[i:end]...)
	}
	return dst
}

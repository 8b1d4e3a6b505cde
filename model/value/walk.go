package value

import (
	"bytes"
	"iter"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"dossier/model"
)

// These take JSON as Dossier writes it: valid, and without spaces.

// EndOfValue returns the index after the value that starts at i.
func EndOfValue(text []byte, i int) int {
	for depth := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = EndOfString(text, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth < 0 {
				return i
			}
		case ',':
			if depth == 0 {
				return i
			}
		}
	}
	return i
}

// Children yields an object's members, with their names still in quotes, or an array's elements, with nil. Any other value has none.
func Children(text []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, inner []byte) bool) {
		for i := 1; (text[0] == '{' || text[0] == '[') && i < len(text)-1; i++ {
			var name []byte
			if text[0] == '{' {
				name = text[i:EndOfString(text, i)]
				i += len(name) + len(":")
			}
			start := i
			i = EndOfValue(text, i)
			if !yield(name, text[start:i]) {
				return
			}
		}
	}
}

// TextOf is a string's text, and any other value's JSON.
func TextOf(text []byte) []byte {
	switch {
	case len(text) == 0 || text[0] != '"':
		return text
	case bytes.IndexByte(text, '\\') < 0:
		return text[1 : len(text)-1]
	}
	plain, _ := jsontext.AppendUnquote(nil, text) // it has been checked
	return plain
}

// Find follows, in compact JSON, names, in any letter case, and indexes in arrays, from 0.
func Find(text []byte, path []string) []byte {
	for _, step := range path {
		var found []byte
		index := 0
		for name, inner := range Children(text) {
			if name == nil {
				name, index = strconv.AppendInt(nil, int64(index), 10), index+1
			}
			if own := string(TextOf(name)); own == step || (found == nil && model.SameName(own, step)) {
				found = inner
			}
		}
		text = found
		if text == nil {
			return nil
		}
	}
	return text
}

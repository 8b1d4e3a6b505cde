package value

import "iter"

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

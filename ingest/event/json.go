package event

import (
	"dossier/model/value"
)

func notNull(text []byte) []byte {
	if string(text) == "null" {
		return nil
	}
	return text
}

func isObject(text []byte) bool { return len(text) > 0 && text[0] == '{' }

func isString(text []byte) bool { return len(text) > 0 && text[0] == '"' }

func member(object []byte, quoted string) []byte {
	if isObject(object) {
		for name, inner := range value.Children(object) {
			if string(name) == quoted {
				return inner
			}
		}
	}
	return nil
}

// only gives the member of an object that has just one.
func only(object []byte) (name, inner []byte) {
	if isObject(object) {
		for name, inner := range value.Children(object) {
			if len(name)+len(inner)+len("{:}") == len(object) {
				return name, inner
			}
			break
		}
	}
	return nil, nil
}

// embedded gives the JSON inside a string, or nil if that is not JSON.
func embedded(text []byte) []byte {
	if inner := new(Opener); inner.read(value.TextOf(text)) {
		return inner.compact
	}
	return nil
}

// rewrite appends an object or array with each value as each gives it. A member for which that appends nothing is left out.
func rewrite(dst, text []byte, each func(dst, name, inner []byte) []byte) []byte {
	if text[0] != '{' && text[0] != '[' {
		return append(dst, text...)
	}
	dst = append(dst, text[0])
	start := len(dst)
	for name, inner := range value.Children(text) {
		before := len(dst)
		if before > start {
			dst = append(dst, ',')
		}
		if name != nil {
			dst = append(append(dst, name...), ':')
		}
		named := len(dst)
		dst = each(dst, name, inner)
		if len(dst) == named {
			dst = dst[:before]
		}
	}
	return append(dst, text[len(text)-1])
}

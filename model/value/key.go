package value

import (
	"fmt"
	"net/url"
	"strings"

	"dossier/model"
	"dossier/model/tuple"
)

var escapeKeyPart = strings.NewReplacer("%", "%25", "/", "%2F")

// DocumentKey spells a document's key as the store holds it: one column as it
// is, so that the row key is the policy number; several joined by slashes.
func DocumentKey(columns []*model.Column, key []byte) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		var f tuple.Field
		f, key = tuple.Next(key)
		parts[i] = string(AppendText(nil, c.Type, f))
		if len(columns) > 1 {
			parts[i] = escapeKeyPart.Replace(parts[i])
		}
	}
	return strings.Join(parts, "/")
}

// DocumentKeyParts undoes DocumentKey, as far as one text for each column.
func DocumentKeyParts(columns []*model.Column, key string) []string {
	if len(columns) == 1 {
		return []string{key}
	}
	parts := strings.Split(key, "/")
	for i, part := range parts {
		parts[i], _ = url.PathUnescape(part)
	}
	return parts
}

// ParseDocumentKey reads one text for each key column into a tuple.
func ParseDocumentKey(columns []*model.Column, parts []string) ([]byte, error) {
	if len(parts) != len(columns) {
		names := make([]string, len(columns))
		for i, c := range columns {
			names[i] = c.Name
		}
		return nil, fmt.Errorf("the key has %d part(s), %s, and %d were given; in a URL, write a slash inside a part as %%2F",
			len(columns), strings.Join(names, "/"), len(parts))
	}
	var key []byte
	parser := Parser{Exact: true, DecimalMark: '.'}
	for i, c := range columns {
		var err error
		if key, err = parser.Append(key, c.Type, []byte(parts[i])); err != nil {
			return nil, &KeyTypeError{c}
		}
	}
	return key, nil
}

// KeyTypeError says that part of a key is no value of its column's type, so no document can have that key.
type KeyTypeError struct{ Column *model.Column }

func (e *KeyTypeError) Error() string {
	return fmt.Sprintf("%s is a %s, and the key given is not one", e.Column.Name, e.Column.Type)
}

// Package search lays out the collections that the store has beside each kind of document: the search entries, the lists of changed keys,
// and the deliveries behind each build. It also tests a replica's `when` conditions on a document.
//
// Builds write these collections and lookups read them, so the form of their keys is a stored format.
// A search entry is the name of its List, a term and the document's key, with zero bytes between them. A term has no zero byte.
package search

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json/jsontext"

	"dossier/catalog"
	"dossier/model/value"
)

// Terms names a document's collection of search entries.
func Terms(document string) string { return catalog.SearchEntries.Of(document) }

// Builds names a document's collection of the deliveries behind each stamp.
func Builds(document string) string { return catalog.BuildRecords.Of(document) }

// BuildKey is the key of a build's record in Builds.
func BuildKey(stamp uint64) string { return strconv.FormatUint(stamp, 10) }

// CausesKey is the key in Builds of the deliveries by which a build has changed one document. It has only a hash of that document's key, which may be PII.
func CausesKey(stamp uint64, document string) string {
	return BuildKey(stamp) + "-" + CausesHash(document)
}

// CausesHash is what follows the dash in a CausesKey. It has no secret, so a guessed key can be matched to it.
func CausesHash(document string) string { return fmt.Sprintf("%016x", xxhash.Sum64String(document)) }

// Changes names a document's collection of the keys that each build has written.
func Changes(document string) string { return catalog.ChangeLists.Of(document) }

// Collections names all that the store has for a document.
func Collections(document string) (names []string) {
	for _, c := range catalog.Collections {
		names = append(names, c.Of(document))
	}
	return names
}

// ChangesFrom is the prefix of a build's keys in Changes. Its width is fixed, so that they sort by stamp.
func ChangesFrom(stamp uint64) string { return fmt.Sprintf("%016x", stamp) }

// textOf gives a value of a document as text. Null is empty.
func textOf(found []byte) string {
	switch found[0] {
	case '"':
		found, _ = jsontext.AppendUnquote(nil, found) // the renderer's JSON is valid
	case 'n':
		return ""
	}
	return string(found)
}

// walk visits the values at a path of members, through any arrays on the way.
func walk(text []byte, path []string, visit func([]byte)) {
	if len(text) == 0 {
		return
	} else if len(path) == 0 {
		visit(text)
		return
	}
	wanted, _ := jsontext.AppendQuote(nil, path[0])
	for name, inner := range value.Children(text) {
		if name == nil {
			walk(inner, path, visit)
		} else if bytes.Equal(name, wanted) {
			walk(inner, path[1:], visit)
			return
		}
	}
}

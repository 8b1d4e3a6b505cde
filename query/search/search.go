// Package search lays out the collections that the store has beside each kind of document: the search entries, the lists of changed keys,
// and the deliveries behind each build. It also tests a replica's `when` conditions on a document.
//
// Builds write these collections and lookups read them, so the form of their keys is a stored format.
// An entry is the field's name, the folded term and the document's key, with zero bytes between them. A folded term has no zero byte.
package search

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/value"
)

// Terms names a document's collection of search entries.
func Terms(document string) string { return catalog.SearchEntries.Of(document) }

// Builds names a document's collection of the deliveries behind each stamp.
func Builds(document string) string { return catalog.BuildRecords.Of(document) }

// BuildKey is the key of a build's record in Builds.
func BuildKey(stamp uint64) string { return strconv.FormatUint(stamp, 10) }

// Changes names a document's collection of the keys that each build has written.
func Changes(document string) string { return catalog.ChangeLists.Of(document) }

// ChangesFrom is the prefix of a build's keys in Changes. Its width is fixed, so that they sort by stamp.
func ChangesFrom(stamp uint64) string { return fmt.Sprintf("%016x", stamp) }

// An entry has only this much of a term. A longer prefix is checked against the document.
const termBytes = 128

// Fold gives the form in which values are compared: without letter case or outer spaces, and in Unicode's NFC.
func Fold(text string) string {
	return strings.ReplaceAll(norm.NFC.String(cases.Fold().String(strings.TrimSpace(text))), "\x00", " ")
}

// Prefix is what an entry starts with if its term starts with this one.
func Prefix(field model.SearchField, term string) string {
	return model.Fold(field.Name) + "\x00" + term[:min(len(term), termBytes)]
}

// Entry is the key of the record which says that a document has, or once had, a term.
func Entry(field model.SearchField, term, key string) string {
	return Prefix(field, term) + "\x00" + key
}

// KeyOf is the document's key in an entry.
func KeyOf(entry string) string { return strings.SplitN(entry, "\x00", 3)[2] }

// Entries lists the search entries of a document, sorted.
func Entries(d *model.Document, key string, body []byte) (entries []string) {
	for _, field := range d.Find {
		for _, term := range TermsOf(field, body) {
			entries = append(entries, Entry(field, term, key))
		}
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}

// TermsOf gives the folded values of a field in a document.
func TermsOf(field model.SearchField, body []byte) (terms []string) {
	walk(body, field.Path, func(found []byte) {
		switch found[0] {
		case '"':
			found, _ = jsontext.AppendUnquote(nil, found) // the renderer's JSON is valid
		case 'n':
			return
		}
		terms = append(terms, Fold(string(found)))
	})
	return terms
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

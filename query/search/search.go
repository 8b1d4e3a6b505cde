// Package index lays out what the store keeps beside a document: the terms that find it, and the deliveries behind its versions.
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

// Terms names a document's collection of entries.
func Terms(document string) string { return catalog.SearchEntries.Of(document) }

// Builds names its collection of the deliveries behind each stamp.
func Builds(document string) string { return catalog.BuildRecords.Of(document) }

// BuildKey is a key of that collection.
func BuildKey(stamp uint64) string { return strconv.FormatUint(stamp, 10) }

// Changes names its collection of the keys that each build has written.
func Changes(document string) string { return catalog.ChangeLists.Of(document) }

// ChangesFrom is what the keys of that collection start with, for a stamp. They sort by it.
func ChangesFrom(stamp uint64) string { return fmt.Sprintf("%016x", stamp) }

// An entry has only this much of a term. The document has the rest.
const termBytes = 128

// Fold is the form in which values are compared.
func Fold(text string) string {
	return strings.ReplaceAll(norm.NFC.String(cases.Fold().String(strings.TrimSpace(text))), "\x00", " ")
}

// Prefix starts the entries of all terms that start with this one.
func Prefix(field model.SearchField, term string) string {
	return model.Fold(field.Name) + "\x00" + term[:min(len(term), termBytes)]
}

// Entry says that a document has, or once had, a term.
func Entry(field model.SearchField, term, key string) string {
	return Prefix(field, term) + "\x00" + key
}

// KeyOf is the document's key in an entry.
func KeyOf(entry string) string { return strings.SplitN(entry, "\x00", 3)[2] }

// Entries lists a document's, in order.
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
	Walk(body, field.Path, func(found []byte) {
		switch found[0] {
		case '"':
			found, _ = jsontext.AppendUnquote(nil, found) // the renderer quoted it
		case 'n':
			return
		}
		terms = append(terms, Fold(string(found)))
	})
	return terms
}

// Walk visits the values at a path of members, through any arrays on the way.
func Walk(text []byte, path []string, visit func([]byte)) {
	if len(text) == 0 {
		return
	} else if len(path) == 0 {
		visit(text)
		return
	}
	wanted, _ := jsontext.AppendQuote(nil, path[0])
	for name, inner := range value.Children(text) {
		if name == nil {
			Walk(inner, path, visit)
		} else if bytes.Equal(name, wanted) {
			Walk(inner, path[1:], visit)
			return
		}
	}
}

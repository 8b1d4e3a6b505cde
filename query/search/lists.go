package search

import (
	"encoding/hex"
	"slices"
	"strings"

	"dossier/model"
	"dossier/model/value"
)

// An entry has only this much of a term. A longer one is checked against the document.
const termBytes = 128

// Form says what the terms of a List are. It ends the list's name.
type Form string

// The forms.
const (
	// Text terms are folded by Fold. They serve prefixes, and in a text column also whole values and ranges.
	Text Form = "~"
	// Typed terms are a value's tuple field in hex, and so sort as its type does: 9 before 10. A text column needs none.
	Typed Form = "<"
	// CaseOnly terms keep their accents. They are all that format 1 has.
	CaseOnly Form = ""
)

// TextForm is the form of the text terms in a version of catalog.SearchFormat.
func TextForm(format int) Form {
	if format < 2 {
		return CaseOnly
	}
	return Text
}

// List is the entries of one field in one form. They are next to each other in the store, in the order of their terms.
type List struct {
	Field model.SearchField
	Type  model.Type
	Form  Form
}

// ListsOf gives all the lists that a document has in these formats. No formats stand for the first.
func ListsOf(d *model.Document, formats []int) (lists []List) {
	if formats == nil {
		formats = []int{1}
	}
	for _, field := range d.Find {
		_, column := d.At(field.Path)
		for _, format := range formats {
			lists = append(lists, List{field, column.Type, TextForm(format)})
			if format >= 2 && column.Type.Kind != model.Text {
				lists = append(lists, List{field, column.Type, Typed})
			}
		}
	}
	return lists
}

// Term gives a value in the list's form. Only a Typed list refuses any.
func (l List) Term(text string) (string, error) {
	switch l.Form {
	case Typed:
		field, err := value.ParseShown(l.Type, text)
		return hex.EncodeToString(field), err
	case Text:
		return Fold(text), nil
	}
	return foldCase(text), nil
}

// TermsIn gives the terms of the field's values in a document. A value that an earlier model gave another type has no Typed term.
func (l List) TermsIn(body []byte) (terms []string) {
	walk(body, l.Field.Path, func(found []byte) {
		if found[0] == 'n' {
			return
		}
		if term, err := l.Term(textOf(found)); err == nil {
			terms = append(terms, term)
		}
	})
	return terms
}

// Bound is above the entries of all lower terms, and below those of all others, as long as the term is not cut short.
func (l List) Bound(term string) string {
	return model.Fold(l.Field.Name) + string(l.Form) + "\x00" + term
}

// Start is below every entry of this term or a higher one.
func (l List) Start(term string) string { return l.Bound(term[:min(len(term), termBytes)]) }

// Entry is the key of the record which says that a document has, or once had, a term.
func (l List) Entry(term, key string) string { return l.Start(term) + "\x00" + key }

// KeyOf is the document's key in an entry.
func KeyOf(entry string) string { return strings.SplitN(entry, "\x00", 3)[2] }

// Entries lists the search entries of a document, sorted.
func Entries(lists []List, key string, body []byte) (entries []string) {
	for _, l := range lists {
		for _, term := range l.TermsIn(body) {
			entries = append(entries, l.Entry(term, key))
		}
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}

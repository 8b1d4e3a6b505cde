package search

import (
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// plainLetters has the letters that Unicode does not split into a base and an accent, and what people type for an apostrophe.
var plainLetters = strings.NewReplacer(
	"ø", "o", "ł", "l", "đ", "d", "ð", "d", "ħ", "h", "ŧ", "t", "ı", "i", "æ", "ae", "œ", "oe", "þ", "th",
	"’", "'", "‘", "'", "‛", "'", "ʼ", "'", "ʻ", "'", "ʹ", "'", "′", "'", "`", "'", "´", "'", "＇", "'",
)

// Fold gives the form in which texts are compared: without letter case, accents or outer spaces, and with one kind of apostrophe.
func Fold(text string) string {
	unaccented := strings.Map(func(r rune) rune {
		// These are the accents of Latin, Greek and Cyrillic. In other scripts a combining mark is often a vowel, and must stay.
		if r >= 0x300 && r <= 0x36F {
			return -1
		}
		return r
	}, norm.NFD.String(foldCase(text)))
	return plainLetters.Replace(norm.NFC.String(unaccented))
}

func foldCase(text string) string {
	return strings.ReplaceAll(norm.NFC.String(cases.Fold().String(strings.TrimSpace(text))), "\x00", " ")
}

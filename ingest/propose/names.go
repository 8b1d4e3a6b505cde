package propose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	wordBreak   = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	notInAWord  = regexp.MustCompile(`[^\p{L}\p{N}]+`)
	keyWords    = []string{"id", "identifier", "key", "uuid", "guid", "ref"}
	numberWords = []string{"number", "no", "num", "nbr", "nr", "code", "cd", "reference"}

	personal = regexp.MustCompile(`(^|_)(ssn|sin|nino|(ni|nhs)_?(number|no)|tin|tax_?(id|number|no)|social_security|national_(id|insurance)|` +
		`passport|licen[cs]e|e_?mail|(tele)?phone|mobile|fax|` +
		`dob|born|birth[a-z]*|gender|sex|marital|ethnicity|religion|diagnos[a-z]*|medical|salary|income|` +
		`iban|(bank_)?account_(number|no)|routing|sort_code|card|cvv|vin|plate|` +
		`street|address|addr|zip(code)?|post(al)?_?code|latitude|longitude|password|surname|forename|nickname|` +
		`(first|last|middle|given|family|maiden|full|legal|holder|policyholder|insured|customer|contact|driver|` +
		`claimant|beneficiary|party|person|member|owner|payee|witness)_?name)(_|\d|$)|` +
		`^(holder|policyholder|insured|customer|claimant|beneficiary|payee)$`)
	aboutPeople   = regexp.MustCompile(`person|people|part(y|ies)|customer|insured|holder|driver|contact|claimant|beneficiar|member|client|employee|agent`)
	personalValue = regexp.MustCompile(`^([^@\s]+@[^@\s]+\.[a-zA-Z]+|\d{3}-\d\d-\d{4}|[A-Z]{2}( ?\d\d){3} ?[A-D]|` +
		`[A-Z]{2}\d\d( ?[A-Z0-9]{4}){3,7}( ?[A-Z0-9]{1,3})?|\+\d[\d ()-]{7,}|\(\d{3}\) ?\d{3}-\d{4}|(\d{4}[ -]){3}\d{4})$`)
	aboutTime = regexp.MustCompile(`date|(^|_)(dt|on|at|dob|day|born)$`)
)

// identifier makes a name that needs no quotes in SQL or in a URL.
func identifier(text, otherwise string) string {
	if name := strings.Trim(notInAWord.ReplaceAllString(strings.ToLower(wordBreak.ReplaceAllString(text, "${1}_$2")), "_"), "_"); name != "" {
		return name
	}
	return otherwise
}

func unused(name string, taken func(string) bool) string {
	free := name
	for n := 2; taken(free); n++ {
		free = fmt.Sprint(name, "_", n)
	}
	return free
}

func unusedTable(name string, tables []*table) string {
	return unused(name, func(name string) bool {
		return slices.ContainsFunc(tables, func(t *table) bool { return t.name == name })
	})
}

func (t *table) hasColumn(name string) bool {
	return slices.ContainsFunc(t.columns, func(c *column) bool { return c.name == name })
}

// subject is what an identifying name is about: "policy" in policy_id, and "" in id.
func subject(name string) (about string, identifies bool) {
	words := strings.Split(name, "_")
	last := words[len(words)-1]
	return strings.Join(words[:len(words)-1], "_"), slices.Contains(keyWords, last) || slices.Contains(numberWords, last)
}

func endsIn(name string, words []string) bool {
	return slices.Contains(words, name[strings.LastIndexByte(name, '_')+1:])
}

// isNamedFor reports whether a table's name is the word, or its plural.
func isNamedFor(table, word string) bool {
	table, word = strings.ReplaceAll(table, "_", ""), strings.ReplaceAll(word, "_", "")
	return word != "" && slices.Contains([]string{word, word + "s", word + "es", strings.TrimSuffix(word, "y") + "ies"}, table)
}

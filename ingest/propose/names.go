package propose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	wordBreak   = regexp.MustCompile(`(\p{Ll})(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{3})`)
	leadingID   = regexp.MustCompile(`^ID(\p{Ll}{2})`)
	notInAWord  = regexp.MustCompile(`[^\p{L}\p{N}]+`)
	keyWords    = []string{"id", "identifier", "key", "uuid", "guid", "ref"}
	numberWords = []string{"number", "no", "num", "nbr", "nr", "code", "cd", "reference"}

	aboutTime = regexp.MustCompile(`date|datum|birth|incep|expir|effective|(^|_)(dt|dte|on|at|dob|day|born|starts?|ends?|from|to|eff|exp)$`)
	// Some names run their words together, as idpol and policyno do. Some words only look like that.
	gluedID    = regexp.MustCompile(`^id([a-z]{3,})$|^([a-z]{2,}?)(?:id|number|num|nbr|no|nr|code|key)$`)
	plainWords = regexp.MustCompile(`^(ide|idl|idaho)|(aid|valid|void|grid|bid|liquid|acid|brid|rapid|covid|mid|casino|latino|filipino|turkey)$`)
	// These say nothing of what a table is about.
	tableNoise = regexp.MustCompile(`(_?(data|table|tbl|master|file|list|export|extract|details?|records?|rec|info|area|segment|entry|entries))+$`)
)

// identifier makes a name that needs no quotes in SQL or in a URL.
func identifier(text, otherwise string) string {
	broken := wordBreak.ReplaceAllString(leadingID.ReplaceAllString(text, "ID_$1"), "${1}${3}_${2}${4}")
	if name := strings.Trim(notInAWord.ReplaceAllString(strings.ToLower(broken), "_"), "_"); name != "" {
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

// subject is what an identifying name is about: "policy" in policy_id, id_policy and policyno, and "" in id.
func subject(name string) (about string, identifies bool) {
	words := strings.Split(name, "_")
	before, last := words[:len(words)-1], words[len(words)-1]
	switch glued := gluedID.FindStringSubmatch(last); {
	case slices.Contains(keyWords, last) || slices.Contains(numberWords, last):
		return strings.Join(before, "_"), true
	case words[0] == "id":
		return strings.Join(words[1:], "_"), true
	case glued != nil && !plainWords.MatchString(last):
		return strings.Join(append(before, glued[1]+glued[2]), "_"), true
	}
	return name, false
}

func endsIn(name string, words []string) bool { return slices.Contains(words, lastWord(name)) }

func lastWord(name string) string { return name[strings.LastIndexByte(name, '_')+1:] }

func singular(name string) string {
	switch {
	case strings.HasSuffix(name, "ies"):
		return strings.TrimSuffix(name, "ies") + "y"
	case strings.HasSuffix(name, "sses"):
		return strings.TrimSuffix(name, "es")
	case strings.HasSuffix(name, "ss") || strings.HasSuffix(name, "us"):
		return name
	}
	return strings.TrimSuffix(name, "s")
}

func withoutNoise(name string) string {
	if short := tableNoise.ReplaceAllString(name, ""); short != "" {
		return short
	}
	return name
}

// isNamedFor reports whether a table's name is the word, or its plural.
func isNamedFor(table, word string) bool {
	plain := func(name string) string { return strings.ReplaceAll(singular(name), "_", "") }
	return word != "" && (plain(table) == plain(word) || plain(withoutNoise(table)) == plain(word))
}

// isShortFor reports whether a word is the start of another, or that with letters left out and no vowels, as clm is of claim.
func isShortFor(short, long string) bool {
	if len(short) < 3 || strings.HasPrefix(long, short) {
		return len(short) >= 3 || short == long
	}
	if !strings.HasPrefix(long, short[:1]) || strings.ContainsAny(short[1:], "aeiou") {
		return false
	}
	found := true
	for i := 0; found && i < len(short); i++ {
		_, long, found = strings.Cut(long, short[i:i+1])
	}
	return found
}

func areAlike(a, b string) bool {
	a, b = singular(a), singular(b)
	return a != "" && strings.Count(a, "_") == strings.Count(b, "_") && (isShortFor(a, b) || isShortFor(b, a))
}

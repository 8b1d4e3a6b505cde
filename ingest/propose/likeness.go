package propose

import (
	"slices"
	"strings"
)

// Carriers have their own words for the same things. Names are compared as lists of the usual ones.

var phrases = strings.NewReplacer(
	"_sum_insured_", "_limit_", "_insured_value_", "_limit_", "_last_name_", "_surname_", "_family_name_", "_surname_",
	"_first_name_", "_given_", "_given_name_", "_given_", "_post_code_", "_postcode_", "_postal_code_", "_postcode_", "_zip_code_", "_postcode_",
	"_policy_holder_", "_holder_", "_e_mail_", "_email_",
)

// synonyms has the usual word first.
var synonyms = [][]string{
	{"id", "identifier", "number", "no", "num", "nbr", "nr", "ref", "reference", "key"},
	{"code", "cd"}, {"type", "kind"}, {"status", "state"},
	{"surname", "last", "lastname", "lname", "family"}, {"given", "first", "firstname", "fname", "forename"},
	{"start", "inception", "effective", "eff", "from", "begin", "commencement"}, {"end", "expiry", "expiration", "exp", "to", "until"},
	{"birth", "dob", "born", "birthdate"}, {"postcode", "zip", "zipcode"}, {"phone", "tel", "telephone"},
	{"limit", "si", "tiv"}, {"excess", "deductible"}, {"cover", "coverage", "peril", "section"}, {"policy", "contract"},
	{"party", "person", "people", "holder", "policyholder", "insured", "customer", "client"},
}

// fillers say no more than a column's type does, or how its digits are meant.
var fillers = []string{"date", "dt", "on", "at", "of", "the", "amount", "amt", "value", "val", "n", "cents", "pence", "minor"}

// Each of these makes a field something else than a column that lacks the word, as a premium's tax is no premium.
var distinctive = []string{"start", "end", "birth", "tax", "ipt", "fee", "commission", "discount", "excess"}

func meansAnother(field, column string) bool {
	want := usualWords(column)
	return slices.ContainsFunc(usualWords(field), func(word string) bool { return slices.Contains(distinctive, word) && !slices.Contains(want, word) })
}

// generic words name a column only together with its table.
var generic = []string{"id", "code", "type", "name"}

func usualWords(name string) (words []string) {
	if about, identifies := subject(name); identifies && !endsIn(name, keyWords) && !endsIn(name, numberWords) {
		name = about + "_id"
	}
	for word := range strings.SplitSeq(strings.Trim(phrases.Replace("_"+name+"_"), "_"), "_") {
		isIt := func(other string) bool { return other == word || other == singular(word) }
		at := slices.IndexFunc(synonyms, func(same []string) bool { return slices.ContainsFunc(same, isIt) })
		if at < 0 {
			at = slices.IndexFunc(synonyms, func(same []string) bool {
				return slices.ContainsFunc(same, func(long string) bool { return isShortFor(word, long) && !slices.Contains(fillers, word) })
			})
		}
		if at >= 0 {
			word = synonyms[at][0]
		}
		words = append(words, word)
	}
	if telling := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return slices.Contains(fillers, word) }); len(telling) > 0 {
		return telling
	}
	return words
}

// From this likeness on, a field is taken for a column. From sureLikeness on, that needs no comment.
const (
	enoughLikeness = 0.5
	sureLikeness   = 1
)

// likeness is how well a field's name says that it is a column of some table: 1 for the same words, and a little more with the table's too.
func likeness(field, column, table string) float64 {
	have, want, context := usualWords(field), usualWords(column), usualWords(withoutNoise(table))
	found, inContext := sharedWords(want, have), sharedWords(have, context)
	spare := len(have) - sharedWords(have, slices.Concat(want, context))
	isGeneric := len(want) == 1 && slices.Contains(generic, want[0])
	switch {
	case meansAnother(field, column), isGeneric && spare > 0 && inContext == 0:
		return 0
	case isGeneric && found == 0 && inContext > 0 && (spare == 0 || sharedWords(have, generic[:3]) == spare):
		return 0.6
	case !isGeneric && sharedWords(slices.DeleteFunc(slices.Clone(want), func(word string) bool { return slices.Contains(generic, word) }), have) == 0:
		return 0
	}
	return float64(found)/float64(len(want)) - 0.2*float64(spare) + 0.1*float64(min(inContext, 1))
}

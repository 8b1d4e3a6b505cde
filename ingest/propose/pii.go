package propose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"dossier/model"
)

var (
	personal = regexp.MustCompile(
		`(^|_)(ssn|sin|nino|tin|tfn|bsn|(ni|nhs|tax|social|state|driver|national|personal)_?(id|number|no|num|nbr)|` +
			`soc(ial)?_sec[a-z]*|national_insurance|nhs|medicare(_?(id|number|no|num|nbr|beneficiary))|medicare$|medicaid_(id|number|no)|` +
			`hic(n|_?no|_?num)?|mbi|mrn|passport|konto[a-z]*|kennzeichen|geb_?dat[a-z]*|geburt[a-z]*|[a-z]*stra(ss|ß)e|yob|` +
			`li[cs]en[cs]e[a-z]*|lic|dl|e_?mail[a-z]*|(tele)?phone[a-z]*|tel|ph|mobile|cell|fax|ip_?addr[a-z]*|` +
			`dob|dod|born|[a-z]*birth[a-z]*|death|gender|sex|marital|race|ethnic[a-z]*|religion|nationality|` +
			`[a-z]*diagnos[a-z]*|diag|dgns|icd[0-9]*|medical|disab[a-z]*|smoker|bmi|convictions?|salary|income|wages?|` +
			`iban|(bank_)?(account|acct)_?(number|no|num|nbr)|routing|sort_code|card|cvv|vin|plate|reg(istration)?(_no|_number|$)|` +
			`street|address[a-z]*|addr|zip(code)?|post(al)?_?code|plz|lat|lon|lng|long$|latitude|longitude|` +
			`coord[a-z]*|geo(code|point|location|hash)|easting|northing|password|` +
			`surname|forenames?|nickname|[flm]name|(vor|nach)name|nom|prenom|nombre|apellidos?|initials|` +
			`(first|last|middle|given|family|maiden|full|legal|holder|policyholder|insured|customer|contact|driver|patient|` +
			`claimant|beneficiary|party|person|member|owner|payee|witness)_?(names?|nm))(_|\d|$)|` +
			`(^|_)(holder|policyholder|insured|customer|claimant|beneficiary|payee|person|spouse)_(first|last|given|family)$`,
	)
	aboutHealth = regexp.MustCompile(`alzh|cancer|cncr|esrd|chronic|disease|diabet|depress|copd|stroke|kidney|renal|osteop|pregnan|hiv(_|$)|^sp_`)
	// A name that ends like a key is a stand-in for a person, unless it is one of these.
	personalID  = regexp.MustCompile(`tax|national|personal|social|state_id|passport|li[cs]en[cs]e|medicare|medicaid|(^|_)(hic|mbi|mrn)|mail`)
	aboutPeople = regexp.MustCompile(`person|people|part(y|ies)|customer|insured|holder|driver|contact|claimant|beneficiar|member|client|employee|agent|` +
		`patient|payee|owner|witness|spouse|adjuster|handler|physician|doctor|kunde`)
	// aboutThings are words that make a name, or a capitalised value, something other than a person's.
	aboutThings = regexp.MustCompile(
		`(^|_)(status|stat|type|kind|role|class|category|cat|code|cd|product|plan|cover|coverage|peril|cause|currency|country|state|` +
			`region|area|make|model|brand|colou?r|company|carrier|insurer|organi[sz]ation|channel|method|frequency|level|severity|tier|line|event|file|unit|` +
			`month|weekday|group|catastrophe|agreement)s?(_|\d|$)`,
	)
	aboutRemarks = regexp.MustCompile(`(^|_)(notes?|comments?|remarks?|narrative|memo|details?|description|desc|text|summary|message)$`)

	// Each of these values is personal whatever its column is called: an e-mail address, a US or UK tax number, an IBAN, a telephone or card
	// number, a Medicare number of either kind, a VIN, a UK postcode, an IP address, a point on a map, or a street address.
	personalValue = regexp.MustCompile(`[^@\s]+@[^@\s]+\.[a-zA-Z]+|\b\d{3}-\d\d-\d{4}\b|^([A-Z]{2}( ?\d\d){3} ?[A-D]|` +
		`[A-Z]{2}\d\d( ?[A-Z0-9]{4}){3,7}( ?[A-Z0-9]{1,3})?|` +
		`\+\d[\d ()-]{7,}|0\d{2,4} \d{3,4} ?\d{3,4}|\(\d{3}\) ?\d{3}-\d{4}|\d{3}[-.]\d{3}[-.]\d{4}|(\d{4}[ -]){3}\d{4}|` +
		`[1-9][A-Z][A-Z\d]\d-?[A-Z][A-Z\d]\d-?[A-Z]{2}\d\d|\d{9}[A-Z][A-Z\d]?|[A-HJ-NPR-Z\d]{3}[A-HJ-NPR-Z][A-HJ-NPR-Z\d]{8}\d{5}|` +
		`(?i:.+(str\.|stra(ss|ß)e|weg|platz|straat) \d+[a-z]?)|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|` +
		`(\d{1,3}\.){3}\d{1,3}|(POINT ?)?\(?-?\d{1,3}\.\d{3,},? +-?\d{1,3}\.\d{3,}\)?|` +
		`(?i:\d+[a-z]? .+ (st|street|rd|road|ave|avenue|lane|ln|drive|dr|way|blvd|court|ct|close)\b.*))$`)
	likeAName      = regexp.MustCompile(`^\p{Lu}[\p{L}'’.-]+(,? +[\p{L}'’.-]+){0,4}$`)
	likeCoordinate = regexp.MustCompile(`^-?(\d\d?|1[0-7]\d)[.,]\d{4,}$`)
)

// markPII marks what is surely personal, and as a precaution what may be.
func (c *column) markPII() {
	byName := personal.MatchString(c.name) && (!endsIn(c.name, keyWords) || personalID.MatchString(c.name))
	c.pii = byName || c.share(personalValue.MatchString) > 0.5
	if c.pii {
		return
	}
	if why := c.whyItMayBePII(); why != "" {
		c.pii = true
		c.note = strings.TrimSuffix("marked as pii since it may hold "+why+"; "+c.note, "; ")
	}
}

func (c *column) whyItMayBePII() string {
	isText, isAboutThings := c.typ.Kind == model.Text, aboutThings.MatchString(c.name)
	isAboutPeople := aboutPeople.MatchString(c.name) || (aboutPeople.MatchString(c.table.name) && !strings.Contains(c.name, "_"))
	// Few values among many rows are a list of kinds.
	isVaried := len(c.distinct) > mostCodes || 3*len(c.distinct) > int(c.table.sampled)
	hasNames := isText && !c.identifies && !isAboutThings && c.share(likeAName.MatchString) > 0.7
	switch {
	case c.typ.Kind == model.JSON:
		return "anything"
	case aboutHealth.MatchString(c.name):
		return "facts about a person's health"
	case isText && c.name == "contact":
		return "personal numbers or addresses"
	case isText && slices.ContainsFunc(c.examples, func(example string) bool { return strings.Contains(example, "@") && personalValue.MatchString(example) }),
		isText && c.share(personalValue.MatchString) > 0.1:
		return "personal numbers or addresses"
	case isText && endsIn(c.name, []string{"name", "names", "nm"}) && !isAboutThings && (c.name != "name" || !aboutThings.MatchString(c.table.name)),
		hasNames && (isVaried || isAboutPeople || c.unnamed),
		isText && c.filled == 0 && aboutPeople.MatchString(lastWord(c.name)):
		return "people's names"
	case isText && isVaried && (c.share(isSentence) > 0.2 || (aboutRemarks.MatchString(c.name) && !aboutThings.MatchString(c.table.name))):
		return "remarks about people"
	case c.share(likeCoordinate.MatchString) > 0.8 && (c.unnamed || endsIn(c.name, []string{"x", "y", "location", "position"})):
		return "a place on a map"
	case c.unnamed && isVaried && !slices.Contains([]model.Kind{model.Decimal, model.Double, model.Boolean}, c.typ.Kind) && c != c.table.columns[0]:
		return "anything, having no name"
	}
	return ""
}

func isSentence(text string) bool { return strings.Count(text, " ") >= 4 }

// spreadPII marks both ends of each link alike, since they hold the same values.
func spreadPII(from, to *column) (changed bool) {
	if from.pii == to.pii {
		return false
	}
	marked, other := from, to
	if to.pii {
		marked, other = to, from
	}
	other.pii, other.note = true, cmp.Or(other.note, "marked as pii since it has the values of "+marked.table.name+"."+marked.name)
	return true
}

package datum

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// The templates of to_char, to_date and to_timestamp. Of PostgreSQL's many fields, those that reports use are here, and the others are refused.

var timeField = regexp.MustCompile(`(?s)"[^"\\]*"|(FM|fm)?(?:(MONTH|Month|month|MON|Mon|mon|DAY|Day|day|DY|Dy|dy|AM|am|PM|pm)|(HH24|hh24|HH12|hh12|` +
	`HH|hh|YYYY|yyyy|YYY|yyy|YY|yy|IYYY|iyyy|IDDD|iddd|IW|iw|ID|id|MM|mm|MI|mi|MS|ms|US|us|SSSSS?|sssss?|SS|ss|DDD|ddd|DD|dd|D|d|WW|ww|W|w|Q|q|OF))|.`)

// isTemplateText is true of what a template passes on as it is. A letter may begin a field that is not supported.
func isTemplateText(token string) bool {
	const special = `"\ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz`
	return len(token) > 1 || !strings.Contains(special, token)
}

func failTemplate() {
	panic(Unsupported("a field of that template", `use YYYY, MM, DD, HH24, MI, SS and their like, and put other letters in double quotes`))
}

// eachField calls one function for a template's text, and another for its fields.
func eachField(template string, text func(string), field func(name string, trimmed bool)) {
	for template != "" {
		m := timeField.FindStringSubmatch(template)
		template = template[len(m[0]):]
		switch {
		case m[2]+m[3] != "":
			field(m[2]+strings.ToUpper(m[3]), m[1] != "")
		case isTemplateText(m[0]):
			text(strings.Trim(m[0], `"`))
		default:
			failTemplate()
		}
	}
}

// numberedField gives a field's value and its width, which is 0 for a field that is no number.
func numberedField(name string, t time.Time) (value, width int) {
	isoYear, isoWeek := t.ISOWeek()
	switch name {
	case "YYYY":
		return t.Year(), 4
	case "YY":
		return t.Year() % 100, 2
	case "IYYY":
		return isoYear, 4
	case "Q":
		return (int(t.Month()) + 2) / 3, 1
	case "MM":
		return int(t.Month()), 2
	case "IW":
		return isoWeek, 2
	case "WW":
		return (t.YearDay() + 6) / 7, 2
	case "W":
		return (t.Day() + 6) / 7, 1
	case "DDD":
		return t.YearDay(), 3
	case "DD":
		return t.Day(), 2
	case "D":
		return int(t.Weekday()) + 1, 1
	case "ID":
		return (int(t.Weekday())+6)%7 + 1, 1
	case "HH24":
		return t.Hour(), 2
	case "HH", "HH12":
		return (t.Hour()+11)%12 + 1, 2
	case "MI":
		return t.Minute(), 2
	case "SS":
		return t.Second(), 2
	case "MS":
		return t.Nanosecond() / 1e6, 3
	case "US":
		return t.Nanosecond() / 1e3, 6
	}
	return 0, 0
}

// Go's layouts for the fields that are words.
var wordFields = map[string]string{"MONTH": "January", "MON": "Jan", "DAY": "Monday", "DY": "Mon", "AM": "PM", "PM": "PM"}

func formatTime(t time.Time, template string) string {
	if t.Year() < 1 {
		failYear()
	}
	var out strings.Builder
	eachField(template, func(text string) { out.WriteString(text) }, func(name string, trimmed bool) {
		value, width := numberedField(name, t)
		layout := wordFields[strings.ToUpper(name)]
		word := t.Format(layout)
		switch _, offset := t.Zone(); {
		case width > 0 && trimmed && name != "MS" && name != "US":
			word = fmt.Sprint(value)
		case width > 0:
			word = fmt.Sprintf("%0*d", width, value)
		case name == "OF" && !trimmed:
			word = spellOffset(offset - offset%60)
		case layout == "":
			failTemplate()
		case name == strings.ToUpper(name):
			word = strings.ToUpper(word)
		case name == strings.ToLower(name):
			word = strings.ToLower(word)
		}
		if len(layout) > len("Jan") && !trimmed {
			word = fmt.Sprintf("%-9s", word)
		}
		out.WriteString(word)
	})
	return out.String()
}

var (
	leadingDigits = regexp.MustCompile(`^\d*`)
	readFields    = []string{"YYYY", "MM", "DD", "HH24", "HH", "HH12", "MI", "SS", "MS", "US"}
)

// readTime takes only text that follows the template closely. PostgreSQL takes more, by rules that are easy to get wrong.
func readTime(text, template string) (day time.Time, clock time.Duration) {
	mismatch := func() { fail(BadTime, "a value does not follow its template; give the template that it is written in") }
	got := map[string]int{}
	short := false // the last field had fewer digits than it may
	eachField(template, func(literal string) {
		if text != "" && !strings.HasPrefix(text, literal) {
			mismatch()
		}
		text, short = strings.TrimPrefix(text, literal), false
	}, func(name string, _ bool) {
		name = strings.ToUpper(name)
		_, width := numberedField(name, time.Time{})
		digits := leadingDigits.FindString(text[:min(width, len(text))])
		value, length := integer(digits), len(digits)
		switch {
		case text == "":
			return
		case name == "MON" || name == "MONTH" || name == "AM" || name == "PM":
			name, value, length = readWord(text, name)
		case !slices.Contains(readFields, name):
			failTemplate()
		case name == "MS" || name == "US":
			name, value = "US", integer((digits + "00000")[:6])
		}
		if _, repeated := got[name]; repeated || length == 0 || short || (name == "YYYY" && length < width) {
			mismatch()
		}
		got[name], text, short = value, text[length:], length < width
	})
	_, hasHalf := got["PM"]
	_, has24 := got["HH24"]
	hour := got["HH"] + got["HH12"]
	if text != "" || hour > 12 || (has24 && (hasHalf || hour > 0)) || (hour == 0 && !has24 && strings.Contains(strings.ToUpper(template), "HH12")) {
		mismatch()
	}
	clock = timeOfDay(hour%12+got["HH24"]+12*got["PM"], got["MI"], float64(got["SS"])) + time.Duration(got["US"])*time.Microsecond
	return calendarDay(got["YYYY"], max(got["MM"], 1), max(got["DD"], 1)), clock
}

// readWord reads a month's name as the field MM, or the half of the day as PM. The length is 0 if the text begins with no such word.
func readWord(text, field string) (name string, value, length int) {
	for month := 1; month <= 12; month++ {
		sample := time.Date(1, time.Month(month), 1, 12*(month%2), 0, 0, 0, time.UTC)
		word := sample.Format(wordFields[field])
		if !strings.EqualFold(text[:min(len(word), len(text))], word) {
			continue
		}
		if wordFields[field] == "PM" {
			return "PM", month % 2, len(word)
		}
		return "MM", month, len(word)
	}
	return field, 0, 0
}

var numberTemplate = regexp.MustCompile(`^(FM)?([$£€]?)([09](?:[09,G]*[09])?)(?:[.D](0*9*))?(%?)$`)

func formatNumber(n number, template string) string {
	m := numberTemplate.FindStringSubmatch(strings.ToUpper(template))
	if m == nil || (m[4] == "" && strings.ContainsAny(m[0], ".D")) {
		panic(Unsupported("that template for a number", "use one like FM999,990.00"))
	}
	trimmed, slots, fractionSlots := m[1] != "", strings.ReplaceAll(m[3], "G", ","), m[4]
	n = n.rescaled(len(fractionSlots))
	digits, fraction, _ := strings.Cut(strings.TrimPrefix(n.String(), "-"), ".")
	if trimmed {
		kept := strings.Count(fractionSlots, "0")
		fraction = fraction[:kept] + strings.TrimRight(fraction[kept:], "0")
	}
	if digits == "0" && fraction != "" {
		digits = ""
	}
	written, firstZero := "", strings.Index(slots+"0", "0")
	for i := len(slots) - 1; i >= 0 && (digits != "" || i >= firstZero); i-- {
		switch {
		case slots[i] == ',':
			written = "," + written
		case digits == "":
			written = "0" + written
		default:
			written, digits = digits[len(digits)-1:]+written, digits[:len(digits)-1]
		}
	}
	if digits != "" {
		fail(OutOfRange, "a number has more digits than its template; add some 9s")
	}
	if n.units.Sign() < 0 {
		written = "-" + written
	}
	if !trimmed {
		written = fmt.Sprintf("%*s", len(slots)+1, written)
	}
	if fractionSlots != "" {
		written += "." + fraction
	}
	return m[2] + written + m[5]
}

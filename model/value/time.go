package value

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"dossier/model"
	"dossier/model/tuple"
)

const (
	secondsPerDay = 24 * 60 * 60
	microsPerSec  = 1_000_000
	firstSecond   = -62135596800 // 0001-01-01T00:00:00
	lastSecond    = 253402300799 // 9999-12-31T23:59:59
)

// moment is a date and time as written.
type moment struct {
	year, month, day     int
	hour, minute, second int
	micros               int
	offset               int // seconds east of UTC
	zoned                bool
}

// wall is the moment in seconds since 1970, ignoring its offset.
func (m *moment) wall() int64 {
	// Years start in March here, so that a leap day is the last of its year.
	year, month := m.year, m.month-3
	if month < 0 {
		year, month = year-1, month+12
	}
	const daysTo1970 = 719468
	days := 365*year + year/4 - year/100 + year/400 + (153*month+2)/5 + m.day - 1 - daysTo1970
	return int64(days)*secondsPerDay + int64(m.hour*3600+m.minute*60+m.second)
}

var monthDays = [...]int{0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func (m *moment) valid() bool {
	if m.month == 2 && m.day == 29 && (m.year%4 != 0 || (m.year%100 == 0 && m.year%400 != 0)) {
		return false
	}
	return m.year >= 1 && m.month >= 1 && m.month <= 12 && m.day >= 1 && m.day <= monthDays[m.month] &&
		m.hour < 24 && m.minute < 60 && m.second < 60 && max(m.offset, -m.offset) < secondsPerDay
}

func (p *Parser) appendTime(dst []byte, kind model.Kind, text []byte) ([]byte, error) {
	var m moment
	if kind == model.Date && len(text) > len(time.DateOnly) && zonedDate.Match(text) {
		text = text[:len(time.DateOnly)]
	}
	if !m.scanISO(text) {
		var err error
		if m, err = p.scanOrRecall(text); err != nil {
			return dst, err
		}
	}
	// Db2 and ISO 8601 may write the end of a day as 24:00.
	dayEnds := m.hour == 24 && m.minute|m.second|m.micros == 0
	if dayEnds {
		m.hour = 0
	}
	if !m.valid() {
		return dst, errors.New("is not a day and time that exists; correct it, list it under the column's null_if, or check the table's format.dates")
	}
	seconds := m.wall()
	if dayEnds {
		seconds += secondsPerDay
	}
	switch {
	case kind == model.Date && (seconds%secondsPerDay != 0 || m.micros != 0):
		return dst, errors.New("has a time of day, which a date would lose; declare the column as timestamp or timestamptz")
	case kind == model.Date:
		return tuple.AppendInt(dst, seconds/secondsPerDay), nil
	case kind == model.Timestamp && m.zoned:
		return dst, errors.New("has a time zone, which a timestamp would lose; declare the column as timestamptz")
	case kind == model.Timestamptz && !m.zoned:
		var err error
		if m.offset, err = p.offsetAt(seconds); err != nil {
			return dst, err
		}
	}
	seconds -= int64(m.offset)
	if seconds < firstSecond || seconds > lastSecond {
		return dst, errors.New("falls outside the years 1 to 9999 in UTC; correct it, or list it under the column's null_if")
	}
	return tuple.AppendInt(dst, seconds*microsPerSec+int64(m.micros)), nil
}

// offsetAt finds the one offset at which the table's zone shows this wall time.
func (p *Parser) offsetAt(wall int64) (int, error) {
	if p.Location == nil {
		return 0, errors.New("has no offset from UTC; add one, set the table's format.timezone, or declare the column as timestamp")
	}
	offset := func(instant int64) int {
		_, seconds := time.Unix(instant, 0).In(p.Location).Zone()
		return seconds
	}
	before, after := offset(wall-secondsPerDay), offset(wall+secondsPerDay)
	fitsBefore, fitsAfter := offset(wall-int64(before)) == before, offset(wall-int64(after)) == after
	switch {
	case fitsBefore && fitsAfter && before != after:
		return 0, fmt.Errorf("happens twice in %s, as the clocks go back; add its offset, or declare the column as timestamp", p.Location)
	case fitsBefore:
		return before, nil
	case fitsAfter:
		return after, nil
	}
	return 0, fmt.Errorf("does not exist in %s, as the clocks go forward; add its offset, or declare the column as timestamp", p.Location)
}

// scanISO is the quick way for 2024-01-31 and 2024-01-31T10:00:00, with or without microseconds, and Z or +00.
func (m *moment) scanISO(text []byte) bool {
	if len(text) < 10 || text[4] != '-' || text[7] != '-' {
		return false
	}
	century, year := twoDigits(text[0:]), twoDigits(text[2:])
	m.year, m.month, m.day = century*100+year, twoDigits(text[5:]), twoDigits(text[8:])
	if ok := century|year|m.month|m.day >= 0; !ok || len(text) == 10 {
		return ok
	}
	whole := len(text)
	if text[whole-1] == 'Z' {
		text = text[:whole-1]
	} else if string(text[whole-3:]) == "+00" {
		text = text[:whole-3]
	}
	m.zoned = len(text) < whole
	if len(text) < 19 || len(text) > 26 || (text[10] != 'T' && text[10] != ' ') || text[13] != ':' || text[16] != ':' {
		return false
	}
	m.hour, m.minute, m.second = twoDigits(text[11:]), twoDigits(text[14:]), twoDigits(text[17:])
	if ok := m.hour|m.minute|m.second >= 0; !ok || len(text) == 19 {
		return ok
	}
	fraction := []byte("000000")
	copy(fraction, text[20:])
	a, b, c := twoDigits(fraction), twoDigits(fraction[2:]), twoDigits(fraction[4:])
	m.micros = a*10_000 + b*100 + c
	return text[19] == '.' && a|b|c >= 0
}

// twoDigits gives -1 for anything else.
func twoDigits(text []byte) int {
	tens, ones := text[0]-'0', text[1]-'0'
	if tens > 9 || ones > 9 {
		return -1
	}
	return int(tens)*10 + int(ones)
}

var (
	// Besides the usual spellings, this has SAS's 31JAN2024:10:30:00, Db2's 2024-01-31-10.30.00,
	// Oracle's 31-JAN-24 10.30.00 AM and SQL Server's Jan 31 2024 10:30AM.
	spelledTime = regexp.MustCompile(`(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?` +
		`(?:(\d{8}|\d{6}|\d{1,2}[a-z]{3}\d{2}(?:\d{2})?)|(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/. ] ?(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ] ?(\d{1,4}))` +
		`(?:(?:[-T:]|,? +)(\d{1,2})[:.](\d\d)(?:[:.](\d\d)(?:[.,](\d+)|:(\d{3}))?)? ?(am|pm)? ?(z|utc|gmt|[-+]\d\d(?::?[0-5]\d)?)?)?$`)
	dayOfYear = regexp.MustCompile(`^(\d{0,4}?)[-/. ]?(\d{3})$`)
	// XML Schema lets a date say in which zone it is that day.
	zonedDate = regexp.MustCompile(`^\d{4}-\d\d-\d\d(Z|[-+]\d\d:\d\d)$`)
	zeroDate  = regexp.MustCompile(`^0[-0/.: ]*$`)

	errNoCentury = errors.New("has no four-digit year, so its century is unknown; " +
		"export the year in full, or set the table's format.years_from, such as 1950, and its format.dates")
	errNotDate = errors.New("is not a date; write it as 2024-01-31 or 2024-01-31T10:00:00, or list it under the column's null_if")
)

// A parser remembers this many days, which is most of a century.
const mostDays = 1 << 15

func (p *Parser) scanOrRecall(text []byte) (moment, error) {
	if m, known := p.days[string(text)]; known {
		return m, nil
	}
	m, err := p.scanOtherSpellings(string(text))
	if err == nil && len(text) <= len("31 Jan, 2024") && len(p.days) < mostDays {
		if p.days == nil {
			p.days = map[string]moment{}
		}
		p.days[string(text)] = m
	}
	return m, err
}

// scanOtherSpellings reads the other spellings that have only one meaning.
func (p *Parser) scanOtherSpellings(text string) (moment, error) {
	if zeroDate.MatchString(text) {
		return moment{}, errors.New("is all zeros, and so no date; list it under the column's null_if, or the table's format.nulls")
	}
	if parts := dayOfYear.FindStringSubmatch(text); parts != nil && p.Dates == model.DayOfYear {
		return p.onDayOfYear(parts[1], atoi(parts[2]))
	}
	match := spelledTime.FindStringSubmatch(text)
	// A time with points needs its seconds, and one after a dash needs points. Otherwise 2024-01-31-05:00, a date and an offset, would pass for a time.
	if match == nil || hasDoubtfulClock.MatchString(text) {
		return moment{}, errNotDate
	}
	parts := match[2:5]
	if match[1] != "" {
		parts = p.cutPacked(match[1])
	}
	p.hintsAtGroups = p.hintsAtGroups || strings.HasPrefix(text, parts[0]+".")
	m, err := p.arrange(parts[0], parts[1], parts[2])
	if err != nil {
		return m, err
	}
	m.hour, m.minute, m.second = atoi(match[5]), atoi(match[6]), atoi(match[7])
	fraction := strings.TrimRight(match[8]+match[9], "0")
	if len(fraction) > 6 && p.Round == "" {
		return m, errors.New("is finer than a microsecond, which would be lost; set the table's format.round, or declare the column as text")
	}
	micros := number{digits: fraction, exponent: -len(fraction)}.rounded(6, p.Round)
	m.micros = atoi(micros.digits + strings.Repeat("0", 6+micros.exponent))
	if half := strings.ToLower(match[10]); half != "" {
		if m.hour > 12 {
			return m, errNotDate
		}
		m.hour %= 12
		if half == "pm" {
			m.hour += 12
		}
	}
	zone := strings.ReplaceAll(match[11], ":", "")
	m.zoned = zone != ""
	if m.zoned && (zone[0] == '+' || zone[0] == '-') {
		m.offset = atoi(zone[1:3])*3600 + atoi(zone[3:])*60
		if zone[0] == '-' {
			m.offset = -m.offset
		}
	}
	return m, nil
}

var hasDoubtfulClock = regexp.MustCompile(`\d-\d\d:\d\d$|[ T]\d{1,2}\.\d\d$`)

// cutPacked takes a date without separators apart.
func (p *Parser) cutPacked(date string) []string {
	if letters := strings.IndexFunc(date, unicode.IsLetter); letters > 0 {
		return []string{date[:letters], date[letters : letters+3], date[letters+3:]}
	}
	dayOrMonthFirst := p.Dates == model.DayFirst || p.Dates == model.MonthFirst
	if len(date) == 6 || (dayOrMonthFirst && atoi(date[4:6]) > 12) {
		return []string{date[:2], date[2:4], date[4:]}
	}
	return []string{date[:4], date[4:6], date[6:]}
}

func (p *Parser) fullYear(twoDigits int) int {
	return p.YearsFrom + (twoDigits-p.YearsFrom%100+100)%100
}

// onDayOfYear reads a mainframe's Julian date. As a number, one with a two-digit year may have lost its leading zeros.
func (p *Parser) onDayOfYear(yearText string, day int) (moment, error) {
	year := atoi(yearText)
	switch {
	case len(yearText) == 4:
	case len(yearText) == 3 || p.YearsFrom == 0:
		return moment{}, errNoCentury
	default:
		year = p.fullYear(year)
	}
	date := time.Date(year, 1, day, 0, 0, 0, 0, time.UTC)
	if date.Year() != year {
		return moment{}, nil // which does not exist
	}
	return moment{year: year, month: int(date.Month()), day: date.Day()}, nil
}

// arrange decides which of a date's three parts is which.
func (p *Parser) arrange(a, b, c string) (moment, error) {
	x, y, z := atoi(a), atoi(b), atoi(c)
	switch hasShortYear := len(c) == 2 && len(a) != 4 && p.YearsFrom != 0; {
	case hasShortYear && p.Dates == model.YearFirst:
		return moment{year: p.fullYear(x), month: y + monthNamed(b), day: z}, nil
	case hasShortYear && (p.Dates == model.DayFirst || p.Dates == model.MonthFirst || monthNamed(a)+monthNamed(b) > 0):
		return p.arrange(a, b, fmt.Sprintf("%04d", p.fullYear(z)))
	case len(a) == 4 && x > 0:
		return moment{year: x, month: y + monthNamed(b), day: z}, nil
	case len(c) != 4:
		return moment{}, errNoCentury
	case monthNamed(a) > 0:
		return moment{year: z, month: monthNamed(a), day: y}, nil
	case monthNamed(b) > 0:
		return moment{year: z, month: monthNamed(b), day: x}, nil
	case p.Dates == model.MonthFirst, p.Dates != model.DayFirst && y > 12:
		return moment{year: z, month: x, day: y}, nil
	case p.Dates == model.DayFirst, x > 12, x == y, x == 0, y == 0:
		return moment{year: z, month: y, day: x}, nil
	}
	return moment{}, errors.New("reads two ways, day first or month first; set the table's format.dates to dd/mm/yyyy or mm/dd/yyyy")
}

func monthNamed(name string) int {
	for month := time.January; month <= time.December && len(name) >= 3; month++ {
		if full := month.String(); len(name) <= len(full) && strings.EqualFold(name, full[:len(name)]) {
			return int(month)
		}
	}
	return 0
}

// atoi reads digits that a pattern has matched. Anything else is 0.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

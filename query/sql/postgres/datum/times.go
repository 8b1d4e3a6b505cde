package datum

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	clockForm = `(\d\d?):(\d\d?)(?::(\d\d?)(\.\d+)?)?`
	// timestampLayout is how both PostgreSQL and DuckDB write a timestamp.
	timestampLayout = "2006-01-02 15:04:05.999999"
)

var (
	// A date is year first, or month first as DateStyle MDY has it. Then come a time of day and a zone, each if it likes.
	momentForm = regexp.MustCompile(`^(?:(\d{4})-(\d\d?)-(\d\d?)|(\d{4})/(\d\d?)/(\d\d?)|(\d{4})(\d\d)(\d\d)|(\d\d?)/(\d\d?)/(\d{4}))` +
		`(?:(?:T| +)` + clockForm + `)?( *[A-Za-z+].*| *-.*)?$`)
	timeForm   = regexp.MustCompile(`^` + clockForm + `(?: ?(?:Z|[+-](?:0\d|1[0-5])(?::[0-5]\d)?))?$`)
	offsetForm = regexp.MustCompile(`^([+-])(?:(0?\d|1[0-5])(?::([0-5]\d)(?::([0-5]\d))?)?|(0\d|1[0-5])([0-5]\d))$`)
)

func failTime() {
	fail(BadTime, "a value is not a date or time that Dossier reads; write it like 2026-01-31 14:30:00+01, or use to_date or to_timestamp")
}

// calendarDay refuses a day that the calendar lacks.
func calendarDay(year, month, day int) time.Time {
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if year < 1 || year > 9999 || int(t.Month()) != month || t.Day() != day {
		fail("22008", "a date is not in the calendar of the years 1 to 9999; check its month and day")
	}
	return t
}

func timeOfDay(hour, minute int, second float64) time.Duration {
	if hour < 0 || hour > 23 || minute < 0 || minute > 59 || !(second >= 0 && second < 60) {
		fail("22008", "a time of day is not between 00:00:00 and 23:59:59; check its fields")
	}
	return time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute + time.Duration(math.RoundToEven(second*1e6))*time.Microsecond
}

// clockOf takes the groups of clockForm.
func clockOf(parts []string) time.Duration {
	fraction, _ := strconv.ParseFloat("0"+parts[3], 64)
	return timeOfDay(integer(parts[0]), integer(parts[1]), float64(integer(parts[2]))) + time.Duration(math.RoundToEven(fraction*1e6))*time.Microsecond
}

// parseMoment gives the day and the time of day that the text shows, and its zone if it has one.
func parseMoment(text string) (day time.Time, clock time.Duration, zone *time.Location) {
	m := momentForm.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil || (m[13] == "" && strings.HasPrefix(m[17], "-")) {
		failTime()
	}
	day = calendarDay(integer(m[1]+m[4]+m[7]+m[12]), integer(m[2]+m[5]+m[8]+m[10]), integer(m[3]+m[6]+m[9]+m[11]))
	name := strings.TrimSpace(m[17])
	_, isAbbreviation := abbreviations[strings.ToUpper(name)]
	switch offset := offsetForm.FindStringSubmatch(name); {
	case offset != nil:
		zone = time.FixedZone("", offsetOf(offset[1], offset[2]+offset[5], offset[3]+offset[6], offset[4]))
	case isAbbreviation || strings.Contains(name, "/"):
		zone = zoneOrAbbreviation(name)
	case name != "":
		failTime()
	}
	return day, clockOf(m[13:]), zone
}

// ParseInstant reads a timestamp with time zone. One that names no zone is in the given one.
func ParseInstant(text string, zone *time.Location) (_ time.Time, err error) {
	defer Catch(&err)
	day, clock, own := parseMoment(text)
	return instantOf(day.Add(clock), cmp.Or(own, zone)), nil
}

func inputTime(k *Kind, text string, zone *time.Location) string {
	if k == Timestamptz {
		return Must(ParseInstant(text, zone)).Format(timestampLayout) + "+00"
	}
	if m := timeForm.FindStringSubmatch(strings.TrimSpace(text)); m != nil && k == Time && clockOf(m[1:]) < 24*time.Hour {
		return time.Time{}.Add(clockOf(m[1:])).Format("15:04:05.999999")
	}
	day, clock, _ := parseMoment(text)
	switch k {
	case Date:
		return day.Format(time.DateOnly)
	case Time:
		failTime()
	}
	return day.Add(clock).Format(timestampLayout)
}

func failYear() {
	fail("22008", "a date is outside the years 1 to 9999; leave it out with CASE or WHERE")
}

// duckMoment reads a timestamp as DuckDB writes it, which is in UTC if it has a zone.
func duckMoment(text string) time.Time {
	t, err := time.Parse(time.DateTime, strings.TrimSuffix(text, "+00"))
	if err != nil {
		failYear()
	}
	return t
}

func outputInstant(text string, zone *time.Location) string {
	if zone == time.UTC {
		return text
	}
	local := duckMoment(text).In(zone)
	if local.Year() < 1 {
		failYear()
	}
	_, offset := local.Zone()
	return local.Format(timestampLayout) + spellOffset(offset)
}

// spellOffset leaves out minutes and seconds that are zero.
func spellOffset(seconds int) string {
	sign := "+"
	if seconds < 0 {
		sign, seconds = "-", -seconds
	}
	text := fmt.Sprintf("%s%02d:%02d:%02d", sign, seconds/3600, seconds/60%60, seconds%60)
	return strings.TrimSuffix(strings.TrimSuffix(text, ":00"), ":00")
}

// addInZone adds months and days by the zone's clocks, so that a day may have 23 hours, and then the time.
func addInZone(instant time.Time, s span, zone *time.Location) time.Time {
	if s.months != 0 {
		wall := wallClock(instant, zone)
		moved := wall.AddDate(0, int(s.months), 0)
		if moved.Day() != wall.Day() { // the month is too short, so take its last day
			moved = moved.AddDate(0, 0, -moved.Day())
		}
		instant = instantOf(moved, zone)
	}
	if s.days != 0 {
		instant = instantOf(wallClock(instant, zone).AddDate(0, 0, int(s.days)), zone)
	}
	return time.UnixMicro(instant.UnixMicro() + s.micros).UTC()
}

// series lists the microseconds of the instants from start to stop.
func series(start, stop time.Time, step span, zone *time.Location) []string {
	const mostSteps = 1_000_000
	direction := cmp.Compare(step.length(), 0)
	if direction == 0 {
		fail(BadArgument, "the step of a series is zero; give another")
	}
	var list []string
	for at := start; at.Compare(stop) != direction; at = addInZone(at, step, zone) {
		list = append(list, strconv.FormatInt(at.UnixMicro(), 10))
		if len(list) > mostSteps {
			fail(TooManyOfAThing, "a series of times has over a million steps; take longer steps")
		}
	}
	return list
}

// age is the time from one timestamp to another in months, days and hours. A borrowed month is as long as that of the earlier timestamp.
func age(later, earlier time.Time) span {
	if later.Before(earlier) {
		s := age(earlier, later)
		return span{-s.months, -s.days, -s.micros}
	}
	sinceMidnight := func(t time.Time) int64 { return t.Sub(t.Truncate(24 * time.Hour)).Microseconds() }
	s := span{
		months: int64(12*(later.Year()-earlier.Year()) + int(later.Month()-earlier.Month())),
		days:   int64(later.Day() - earlier.Day()), micros: sinceMidnight(later) - sinceMidnight(earlier),
	}
	if s.micros < 0 {
		s.micros, s.days = s.micros+dayMicros, s.days-1
	}
	for s.days < 0 {
		s.days, s.months = s.days+int64(time.Date(earlier.Year(), earlier.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day()), s.months-1
	}
	return s
}

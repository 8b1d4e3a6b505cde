package datum

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // a host may have no zone files
)

// Abbreviations stand for one offset all year, here in minutes east of Greenwich. They take precedence over zones of the same name, such as CET.
var abbreviations = map[string]int{
	"Z": 0, "UTC": 0, "UCT": 0, "GMT": 0, "ZULU": 0, "WET": 0, "BST": 60, "CET": 60, "MET": 60, "CEST": 120, "EET": 120, "EEST": 180, "JST": 540,
	"AEST": 600, "AEDT": 660, "EST": -300, "EDT": -240, "CST": -360, "CDT": -300, "MST": -420, "MDT": -360, "PST": -480, "PDT": -420, "HST": -600,
}

var (
	// In POSIX's notation, as in UTC+2, the offset counts to the west.
	posixZone = regexp.MustCompile(`^(?i:UTC|GMT|<[^>]*>)?([+-]?)(\d\d?)(?::([0-5]\d))?$`)
	zoneName  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_+/-]*$`)
	zoneWord  = regexp.MustCompile(`[A-Za-z]+`)
	// zones has each *time.Location that has been loaded, by its name.
	zones sync.Map
)

// LoadZone finds a zone as the setting TimeZone names it: Europe/London, or an offset in POSIX's notation.
func LoadZone(name string) (*time.Location, error) {
	if zone, found := zones.Load(name); found {
		return zone.(*time.Location), nil
	}
	if match := posixZone.FindStringSubmatch(name); match != nil {
		return time.FixedZone(name, -offsetOf(match[1], match[2], match[3], "")), nil
	}
	// PostgreSQL ignores the case of a zone's name, and zone files do not.
	titled := zoneWord.ReplaceAllStringFunc(name, initcap)
	inUS := strings.Replace(titled, "Us/", "US/", 1)
	for _, spelling := range []string{name, titled, strings.ToUpper(name), strings.Replace(strings.ToUpper(name), "ETC/", "Etc/", 1), inUS} {
		if !zoneName.MatchString(spelling) || spelling == "Local" || spelling == "localtime" {
			continue
		}
		if zone, err := time.LoadLocation(spelling); err == nil {
			zones.Store(spelling, zone)
			return zone, nil
		}
	}
	return nil, Errorf(BadArgument, "a time zone is not known; name one like Europe/London or UTC")
}

// zoneOrAbbreviation finds a zone as AT TIME ZONE names it.
func zoneOrAbbreviation(name string) *time.Location {
	if minutes, found := abbreviations[strings.ToUpper(name)]; found {
		return time.FixedZone(strings.ToUpper(name), 60*minutes)
	}
	return Must(LoadZone(name))
}

// ZoneNamedBy gives the name that LoadZone takes for what AT TIME ZONE takes.
func ZoneNamedBy(name string) (_ string, err error) {
	defer Catch(&err)
	if minutes, found := abbreviations[strings.ToUpper(name)]; found {
		return strconv.Itoa(-minutes / 60), nil
	}
	return zoneOrAbbreviation(name).String(), nil
}

// FixedOffset gives how far a zone is ahead of UTC, if that never changes.
func FixedOffset(zone *time.Location) (_ time.Duration, isFixed bool) {
	then := time.Unix(0, 0).In(zone)
	start, end := then.ZoneBounds()
	_, offset := then.Zone()
	return time.Duration(offset) * time.Second, start.IsZero() && end.IsZero()
}

// offsetOf gives seconds. The parts are digits, or empty.
func offsetOf(sign, hours, minutes, seconds string) int {
	offset := 3600*integer(hours) + 60*integer(minutes) + integer(seconds)
	if sign == "-" {
		return -offset
	}
	return offset
}

// integer reads digits that are known to fit. No digits are 0.
func integer(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// wallClock is what the zone's clocks show at an instant, as a time in UTC.
func wallClock(instant time.Time, zone *time.Location) time.Time {
	_, offset := instant.In(zone).Zone()
	return instant.Add(time.Duration(offset) * time.Second).UTC()
}

// instantOf is the reverse. A time that the clocks show twice is the later instant, and one that they skip has the offset from before.
func instantOf(wall time.Time, zone *time.Location) time.Time {
	at := func(near time.Time) time.Time { return wall.Add(-wallClock(near, zone).Sub(near)) }
	if after := at(wall.Add(24 * time.Hour)); wallClock(after, zone).Equal(wall) {
		return after
	}
	return at(wall.Add(-24 * time.Hour))
}

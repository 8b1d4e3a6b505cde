package datum

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// span is an interval. Its three parts are apart because months and days differ in length.
type span struct{ months, days, micros int64 }

const (
	secondMicros = 1_000_000
	daySeconds   = 86_400
	dayMicros    = daySeconds * secondMicros
	monthDays    = 30
)

var spanUnits = func() map[string]span {
	units := map[string]span{}
	for names, unit := range map[string]span{
		"millennium millennia": {months: 12_000}, "century centuries": {months: 1200}, "decade decades": {months: 120},
		"y yr yrs year years": {months: 12}, "mon mons month months": {months: 1}, "w week weeks": {days: 7}, "d day days": {days: 1},
		"h hr hrs hour hours": {micros: 3600 * secondMicros}, "m min mins minute minutes": {micros: 60 * secondMicros},
		"s sec secs second seconds": {micros: secondMicros}, "ms msec msecs millisecond milliseconds": {micros: 1000},
		"us usec usecs microsecond microseconds": {micros: 1},
	} {
		for name := range strings.FieldsSeq(names) {
			units[name] = unit
		}
	}
	return units
}()

var (
	spanField = regexp.MustCompile(`^(?:([+-]?)(\d+):([0-5]\d)(?::([0-5]\d)(\.\d+)?)?|([+-]?)(\d+)(\.\d+)? *([a-z]*))(?: +|$)`)
	isoSpan   = regexp.MustCompile(`^P(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)W)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?)?$`)
)

func failSpan() {
	fail(BadTime, "a value is not an interval that Dossier reads; write it like '1 year 2 months 3 days 04:05:06'")
}

// parseSpan reads an interval as PostgreSQL or DuckDB writes it, or in ISO 8601's form.
func parseSpan(text string) (s span) {
	if m := isoSpan.FindStringSubmatch(text); m != nil && len(text) > len("PT") {
		text = fmt.Sprintf("0%s y 0%s mon 0%s w 0%s d 0%s h 0%s m 0%s s", m[1], m[2], m[3], m[4], m[5], m[6], m[7])
	}
	rest, ago := strings.CutSuffix(strings.ToLower(strings.TrimSpace(text)), " ago")
	seen := map[span]bool{}
	add := func(sign, count, fraction, name string) {
		unit, known := spanUnits[name]
		if !known || seen[unit] || (fraction != "" && name[0] == 's' && (seen[spanUnits["ms"]] || seen[spanUnits["us"]])) {
			failSpan()
		}
		seen[unit] = true
		s = s.plus(unit.counted(sign+count, sign+"0"+fraction))
	}
	for rest != "" || len(seen) == 0 {
		m := spanField.FindStringSubmatch(rest)
		switch {
		case m == nil:
			failSpan()
		case m[2] != "" && len(m[0]) == len(rest):
			add(m[1], m[2], "", "h")
			add(m[1], m[3], "", "m")
			add(m[1], "0"+m[4], m[5], "s")
		case m[9] == "" && len(m[0]) == len(rest):
			add(m[6], m[7], m[8], "s")
		default:
			add(m[6], m[7], m[8], m[9])
		}
		rest = rest[len(m[0]):]
	}
	if ago {
		return span{-s.months, -s.days, -s.micros}
	}
	return s
}

// counted is so many of a unit. A fraction of a month or a day goes to the smaller parts, and one of a year is rounded to months.
func (s span) counted(wholeText, fractionText string) span {
	count, _ := strconv.ParseFloat(wholeText, 64)
	fraction, _ := strconv.ParseFloat(fractionText, 64)
	total := checkedSpan(count*float64(s.months), count*float64(s.days), count*float64(s.micros))
	days := fraction * float64(s.days)
	if s.months == 1 {
		days = fraction * monthDays
	} else {
		total.months += int64(math.RoundToEven(fraction * float64(s.months)))
	}
	micros := (days-math.Trunc(days))*dayMicros + fraction*float64(s.micros)
	if rest := micros - math.Trunc(micros); math.Abs(rest) > 0.5 {
		micros += math.Copysign(1, rest)
	}
	return total.plus(span{days: int64(days), micros: int64(micros)})
}

// checkedSpan takes only what a float holds exactly.
func checkedSpan(months, days, micros float64) span {
	if !(math.Abs(months) <= math.MaxInt32 && math.Abs(days) <= math.MaxInt32 && math.Abs(micros) <= 1<<56) {
		fail("22008", "an interval is too long; use larger units")
	}
	return span{int64(months), int64(days), int64(micros)}
}

func (s span) plus(other span) span {
	return span{s.months + other.months, s.days + other.days, s.micros + other.micros}
}

// length is in microseconds, with months of 30 days.
func (s span) length() float64 {
	return float64(s.months*monthDays+s.days)*dayMicros + float64(s.micros)
}

// scaled multiplies or divides each part, and passes what is left of months and days down. The roundings are where PostgreSQL has them.
func (s span) scaled(scale func(float64) float64) span {
	toMicros := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	months, days := scale(float64(s.months)), scale(float64(s.days))
	spareDays := toMicros((months - math.Trunc(months)) * monthDays)
	spareSeconds := toMicros((days - math.Trunc(days) + spareDays - math.Trunc(spareDays)) * daySeconds)
	carried := math.Trunc(spareSeconds / daySeconds)
	spareSeconds -= carried * daySeconds
	micros := math.RoundToEven(float64(scale(float64(s.micros))) + float64(spareSeconds*secondMicros))
	return checkedSpan(math.Trunc(months), math.Trunc(days)+carried+math.Trunc(spareDays), micros)
}

// duck spells it so that DuckDB reads each part as it is.
func (s span) duck() string {
	return fmt.Sprintf("%d months %d days %d microseconds", s.months, s.days, s.micros)
}

// String spells it in IntervalStyle postgres, where a part that follows a negative one always has a sign.
func (s span) String() string {
	var parts []string
	plus := ""
	for i, count := range []int64{s.months / 12, s.months % 12, s.days} {
		unit := []string{"year", "mon", "day"}[i]
		if count != 1 {
			unit += "s"
		}
		if count < 0 {
			parts, plus = append(parts, fmt.Sprint(count, " ", unit)), "+"
		} else if count > 0 {
			parts, plus = append(parts, fmt.Sprint(plus, count, " ", unit)), ""
		}
	}
	if s.micros < 0 {
		plus, s.micros = "-", -s.micros
	}
	if s.micros != 0 || parts == nil {
		const hour = 3600 * secondMicros
		parts = append(parts, fmt.Sprintf("%s%02d:%s", plus, s.micros/hour, time.UnixMicro(s.micros%hour).UTC().Format("04:05.999999")))
	}
	return strings.Join(parts, " ")
}

package model

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Schedule says when something runs: at an interval, or by cron.
type Schedule struct {
	Every    time.Duration `json:"every,omitempty"`
	Cron     string        `json:"cron,omitempty"`
	Timezone string        `json:"timezone,omitempty"`
	// Start is the first run. Without it, that is at once.
	Start time.Time `json:"start,omitzero"`
	// Priority decides who gets a connection first: the highest.
	Priority int `json:"priority,omitempty"`
}

// ParseCron reads Cron, in the schedule's time zone.
func (s Schedule) ParseCron() (cron.Schedule, error) {
	return cron.ParseStandard("CRON_TZ=" + cmp.Or(s.Timezone, "UTC") + " " + s.Cron)
}

// Next is when the run after last is due. A zero last asks for the first run.
// Intervals count from Start or from 1970, so that tables with the same interval are due together.
func (s Schedule) Next(last time.Time) time.Time {
	switch {
	case last.IsZero() || last.Before(s.Start):
		return s.Start
	case s.Cron != "":
		times, _ := s.ParseCron() // the check has passed it
		return times.Next(last).UTC()
	}
	return last.Add(s.Every - last.Sub(cmp.Or(s.Start, time.Unix(0, 0)))%s.Every)
}

func (s Schedule) String() string {
	text := strings.TrimSpace(s.Cron + " " + s.Timezone)
	if s.Every != 0 {
		text = "every " + s.Every.String()
	}
	if !s.Start.IsZero() {
		text += " from " + s.Start.Format(time.RFC3339)
	}
	if s.Priority != 0 {
		text += fmt.Sprint(", priority ", s.Priority)
	}
	return text
}

// ParsePeriod reads a length of time, such as 12h, 90d or 7y. Years count as many days as they can have, so a period is never short of its anniversary.
func ParsePeriod(text string) (time.Duration, error) {
	if number, inYears := strings.CutSuffix(text, "y"); inYears {
		if years, err := strconv.ParseUint(number, 10, 8); err == nil && years > 0 {
			return time.Duration(years*365+(years+3)/4) * 24 * time.Hour, nil
		}
	}
	days, inDays := strings.CutSuffix(text, "d")
	d, err := time.ParseDuration(text)
	// Only a plain number counts as days: another unit would be multiplied too, and a negative one may overflow.
	if inDays && strings.Trim(days, "+.0123456789") == "" {
		d, err = time.ParseDuration(days + "h")
		if d < math.MaxInt64/24 {
			d *= 24
		} else {
			d = 0
		}
	}
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%q is not a length of time, such as 30m, 12h, 90d or 7y", text)
	}
	return d, nil
}

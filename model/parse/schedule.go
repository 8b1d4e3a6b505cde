package parse

import (
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"dossier/model"
)

func (r *reader) interval(into *time.Duration) func(*yaml.Node) {
	return func(n *yaml.Node) {
		r.period(into)(n)
		if *into > 0 && (*into < time.Second || *into > 24*time.Hour) {
			r.fail(n, "every is from 1s to 1d; use `cron` for what is rarer")
		}
	}
}

// schedule reads a mapping that has a schedule's settings among others.
func (r *reader) schedule(n *yaml.Node, what string, s *model.Schedule, more settings) {
	more["every"], more["cron"], more["timezone"] = r.interval(&s.Every), r.text(&s.Cron), r.text(&s.Timezone)
	more["priority"] = r.number(&s.Priority, -100, 100)
	more["start"] = func(n *yaml.Node) {
		start, err := time.Parse(time.RFC3339, r.scalar(n))
		s.Start = start.UTC()
		if err != nil || start.Year() < 1970 || start.Year() > 2200 {
			r.fail(n, "start is a time with an offset, such as 2026-01-31T02:00:00Z")
		}
	}
	r.read(n, what, more)
	switch {
	case s.Cron == "" && s.Timezone != "":
		r.fail(n, "%s: timezone is for `cron`; for values without an offset, use the table's format.timezone", what)
	case s.Cron == "":
	case s.Every != 0 || strings.HasPrefix(s.Cron, "@every"):
		r.fail(n, "%s: give either `every` or `cron`", what)
	default:
		if times, err := s.ParseCron(); err != nil {
			r.fail(n, "%s: cron has five fields, as in \"30 6 * * 1-5\", and timezone a name such as Europe/Berlin: %v", what, err)
		} else if times.Next(time.Unix(0, 0)).IsZero() {
			r.fail(n, "%s: cron %q never comes; check its day and month", what, s.Cron)
		}
	}
}

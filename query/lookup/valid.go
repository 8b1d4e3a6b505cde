package lookup

import (
	"bytes"
	"slices"
	"time"

	"dossier/model"
)

// A stored document has the rows of all times, and a lookup leaves out those that are not valid on its day.
// So `valid` goes by today's model, also for old versions, and declaring it rebuilds nothing.

// bound has a bit for each way in which a column limits a row's days. One column may be both ends, for rows that are valid on a single day.
type bound uint8

const (
	validFrom bound = 1 << iota
	validBefore
	validThrough
)

// period collects a row's bounds, as the document writes them without quotes and zone. A null bound stays empty, and is open.
type period struct{ from, before, through []byte }

// add takes one member, and reports whether the row may still be valid on the day. A row that is valid for any part of the day counts.
func (p *period) add(b bound, text []byte, day string) bool {
	if text[0] != '"' {
		return true
	}
	text = bytes.Trim(text, `"Z`)
	date, clock := string(text[:len(time.DateOnly)]), text[len(time.DateOnly):]
	if b&validFrom != 0 {
		p.from = text
	}
	if b&validBefore != 0 {
		p.before = text
	}
	if b&validThrough != 0 {
		p.through = text
	}
	startsLater := b&validFrom != 0 && date > day
	endsEarlier := b&(validBefore|validThrough) != 0 && date < day
	endsAsDayBegins := b&validBefore != 0 && date == day && len(bytes.Trim(clock, "T0:.")) == 0
	return !startsLater && !endsEarlier && !endsAsDayBegins && !p.isEmpty()
}

// isEmpty finds a row that was never in force, such as a cover that was cancelled from its start.
func (p *period) isEmpty() bool {
	// A `through` that is a date includes all of that day, so only as much of `from` is compared.
	from := p.from
	if len(p.through) == len(time.DateOnly) {
		from = from[:min(len(from), len(time.DateOnly))]
	}
	return (p.before != nil && bytes.Compare(p.from, p.before) >= 0) || (p.through != nil && bytes.Compare(from, p.through) > 0)
}

// admitDay refuses a day that is misspelt, or that the document cannot go by. An answer with all rows would pass for that day's.
func (r Request) admitDay(d *model.Document) error {
	if _, err := time.Parse(time.DateOnly, r.On); err != nil {
		return refuse(BadKey, "on must be a day, such as 2026-04-11")
	}
	if !slices.ContainsFunc(d.Places[1:], func(p *model.Place) bool { return p.Table.Valid != nil }) {
		return refuse(BadKey, "no table that document %s nests says when its rows are valid; give one `valid`, or leave `on` out", d.Name)
	}
	builder := policyBuilder{visibility: r.Rules.Visibility, builtBy: r.Rules.Active, role: r.Access, onDay: true}
	builder.placeRule(d.Root)
	return builder.err
}

// addBounds has a place's rule test the day.
func (b *policyBuilder) addBounds(rule *rowRule, p *model.Place) {
	today := b.visibility.Active.TableByID(p.Table.ID)
	if today == nil || today.Valid == nil {
		return
	}
	for bit, name := range map[bound]string{validFrom: today.Valid.From, validBefore: today.Valid.Before, validThrough: today.Valid.Through} {
		if name == "" {
			continue
		}
		then := p.Table.Predecessor(today.Column(name))
		switch i := slices.Index(p.Shown, then); {
		case i < 0 || !then.Type.IsTime():
			b.err = refuse(Expired, "this version of %s does not have %s as a date, so it cannot tell which rows are valid on a day; "+
				"ask for a later version, or leave `on` out", p.Path, name)
		case rule.members[i].masked:
			b.err = refuse(Forbidden, "%s of %s is PII, so asking for a day would reveal it; use a role that may see PII", name, p.Path)
		default:
			rule.members[i].bound |= bit
		}
	}
}

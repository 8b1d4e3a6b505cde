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

// admits takes a date or timestamp as JSON. Null is open, and a row that is valid for part of the day counts.
func (b bound) admits(text []byte, day string) bool {
	if text[0] != '"' {
		return true
	}
	text = text[1 : len(text)-1]
	date, clock := string(text[:len(time.DateOnly)]), text[len(time.DateOnly):]
	endsAtMidnight := len(bytes.Trim(clock, "T0:.Z")) == 0
	switch {
	case b&validFrom != 0 && date > day:
		return false
	case b&(validBefore|validThrough) != 0 && date < day:
		return false
	}
	return b&validBefore == 0 || date != day || !endsAtMidnight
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

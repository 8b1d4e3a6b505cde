package main

import "time"

// changesADay is the same for a book of any size, so that the cost of a change can be compared between them.
const changesADay = 1000

// day writes one day's traffic: new, changed, stale, moved and deleted rows, each for a policy drawn at random.
func (b *book) day(on time.Time) {
	for range changesADay {
		id := b.between(1, len(b.terms))
		switch roll := b.IntN(100); {
		case roll < 2:
			b.policy()
		case roll < 3:
			b.policyRow(id, "void", on, true)
		case roll < 5:
			b.policyRow(id, "quoted", today.AddDate(-20, 0, 0), false)
		case roll < 25:
			b.policyRow(id, pick(b, "in force", "lapsed", "cancelled"), on, false)
		case roll < 30:
			b.row("vehicle", b.between(1, max(1, b.ids["vehicle"])), id, b.letters(7), "Ford Transit", 2020, b.pounds(8_000, 20_000))
		case roll < 40:
			b.row("contact", b.between(1, b.ids["party"]), "email", b.letters(9)+"@example.org", true)
		case roll < 50:
			b.endorsement(id, on)
		case roll < 55:
			b.claim(id, b.terms[id-1].line, on)
		case roll < 80:
			b.row("payment", b.between(1, b.ids["invoice"]), date(on), b.pounds(10, 90), "transfer", "")
		default:
			b.row("policy_event", id, b.during(on), "called", `{"channel":"phone"}`)
		}
	}
}

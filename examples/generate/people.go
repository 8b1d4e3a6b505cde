package main

import (
	"fmt"
	"strings"
)

var (
	givenNames = strings.Fields("Aisha Alun Bethan Callum Chloé Daniel Eilidh Farhan Grace Hamza Imogen " +
		"Jakub Kwame Leah Mei Niamh Oliver Priya Rhys Siobhán Tomasz Zara")
	familyNames = strings.Fields("Adeyemi Baker Campbell Chen Davies Evans Fraser Green Hussain Jones " +
		"Kowalski MacLeod Murphy O'Brien Patel Roberts Singh Taylor Walker Wright")
	towns       = strings.Fields("Bath Belfast Bristol Cardiff Derby Dundee Exeter Glasgow Leeds Lincoln Norwich Oxford Preston Swansea York")
	streets     = []string{"Church Lane", "High Street", "Mill Road", "Orchard Close", "Park Avenue", "Station Road", "The Green", "Victoria Terrace"}
	occupations = []string{"accountant", "bus driver", "chef", "electrician", "engineer", "nurse", "retired", "shop manager", "student", "teacher"}
)

func (b *book) name() string { return pick(b, givenNames...) + " " + pick(b, familyNames...) }

func (b *book) letters(n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = "ABDEFGHJLNPRSTWXY"[b.IntN(17)]
	}
	return string(text)
}

// reference writes the tables that policies share.
func (b *book) reference() {
	for _, p := range products {
		b.row("product", p.code, p.name, p.line)
	}
	for _, c := range covers {
		b.row("coverage_type", c.code, c.name, c.compulsory)
	}
	agencies := 1 + b.staff/4
	for range agencies {
		b.identified("agency", pick(b, familyNames...)+pick(b, " & Co", " Brokers", " Insurance Services"),
			pick(b, towns...), pick(b, "0.1000", "0.1250", "0.1500"))
	}
	for i := range b.staff {
		b.identified("agent", b.between(1, agencies), b.name(), fmt.Sprintf("agent%d@example.com", i+1))
		b.identified("adjuster", b.name(), pick[pence](b, 10_000_00, 50_000_00, 250_000_00))
		trade := pick(b, "Bodyworks", "Glazing", "Builders", "Restoration")
		b.identified("supplier", pick(b, towns...)+" "+trade, strings.ToLower(trade))
	}
}

func (b *book) address() int {
	town := pick(b, towns...)
	postcode := fmt.Sprintf("%s%d %d%s", strings.ToUpper(town[:2]), b.between(1, 29), b.IntN(10), b.letters(2))
	return b.identified("address", fmt.Sprint(b.between(1, 180), " ", pick(b, streets...)), town, postcode)
}

func (b *book) person(family string, address int, drives bool) int {
	born := b.dayBetween(today.AddDate(-80, 0, 0), today.AddDate(-22, 0, 0))
	party := b.identified("party", pick(b, givenNames...), family, date(born), pick(b, occupations...), address, b.during(today.AddDate(-2, 0, 0)))
	b.row("contact", party, "email", fmt.Sprintf("customer%d@example.org", party), b.chance(40))
	if b.chance(70) {
		b.row("contact", party, "mobile", fmt.Sprintf("07700 900%03d", b.IntN(1000)), b.chance(20))
	}
	if !drives {
		return party
	}
	passed := b.dayBetween(born.AddDate(17, 0, 0), born.AddDate(20, 0, 0))
	b.row("licence", party, fmt.Sprintf("%s%06d%s", b.letters(5), b.IntN(1e6), b.letters(2)), date(passed))
	for b.chance(12) {
		b.identified("conviction", party, pick(b, "SP30", "SP50", "TS10"), 3, date(b.dayBetween(today.AddDate(-2, 0, 0), today)))
	}
	return party
}

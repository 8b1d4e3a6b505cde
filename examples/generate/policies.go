package main

import (
	"fmt"
	"time"
)

const motor, home = "motor", "home"

var products = []struct{ code, name, line string }{
	{"MOT-STD", "Motor Standard", motor}, {"MOT-PLUS", "Motor Plus", motor}, {"HOM-STD", "Home Standard", home},
}

var covers = []struct {
	code, name, line string
	compulsory       bool
	limit            pence
	// The premium lies between these many pounds.
	low, high int
}{
	{"TPL", "Third-party liability", motor, true, 20_000_000_00, 180, 620},
	{"OWN", "Own damage", motor, false, 75_000_00, 90, 480},
	{"GLS", "Windscreen", motor, false, 1_500_00, 12, 30},
	{"BLD", "Buildings", home, true, 1_000_000_00, 140, 420},
	{"CON", "Contents", home, false, 80_000_00, 50, 190},
	{"EMG", "Home emergency", home, false, 1_000_00, 25, 60},
}

// term is a policy's latest year.
type term struct {
	product, line string
	starts        time.Time
	premium       pence
}

func (t term) lastDay() time.Time {
	if ends := t.starts.AddDate(1, 0, -1); ends.Before(today) {
		return ends
	}
	return today
}

func (b *book) policy() {
	id, product := len(b.terms)+1, pick(b, products...)
	t, status := term{product: product.code, line: product.line, starts: b.dayBetween(today.AddDate(-1, -2, 0), today)}, "in force"
	if t.lastDay() != today {
		status = "expired"
	}
	b.household(id, t.line)
	t.premium = b.coverages(id, t.line)
	b.terms = append(b.terms, t)
	b.policyRow(id, status, t.starts, false)
	if b.chance(45) {
		b.row("discount", id, pick(b, "no claims", "multi-policy", "renewal"), pick(b, "0.0500", "0.1000", "0.2500"))
	}
}

func carrierOf(policy int) string { return []string{"ACME", "BIRCH", "CEDAR"}[policy%3] }

func (b *book) policyRow(id int, status string, updated time.Time, deleted bool) {
	t := b.terms[id-1]
	b.row("policy", id, fmt.Sprintf("P-%08d", id), carrierOf(id), t.product, b.between(1, b.staff), status,
		date(t.starts), date(t.starts.AddDate(1, 0, -1)), t.premium, b.during(updated), deleted)
}

// year writes what happened to every policy in one term, so a policy's rows are scattered over each file as they are in life.
func (b *book) year(ago int) {
	for i, t := range b.terms {
		id := i + 1
		t.starts = t.starts.AddDate(-ago, 0, 0)
		b.row("policy_event", id, b.during(t.starts.AddDate(0, 0, -b.between(2, 20))), "quoted",
			fmt.Sprintf(`{"channel":%q}`, pick(b, "web", "phone", "branch")))
		b.row("policy_event", id, b.during(t.starts), "issued", fmt.Sprintf(`{"premium":%s}`, t.premium))
		for b.chance(20) {
			b.endorsement(id, b.dayBetween(t.starts, t.lastDay()))
		}
		b.billing(id, t.starts, t.premium)
		for b.chance(18) {
			b.claim(id, t.line, b.dayBetween(t.starts, t.lastDay()))
		}
	}
}

func (b *book) endorsement(policy int, day time.Time) {
	b.identified("endorsement", policy, date(day), pick(b, "Excess raised by 100", "Security device required", "Business use, by agreement"))
}

func (b *book) household(policy int, line string) {
	family, address := pick(b, familyNames...), b.address()
	b.row("policy_party", policy, b.person(family, address, line == motor), "policyholder")
	for b.chance(35) {
		b.row("policy_party", policy, b.person(family, address, line == motor), map[string]string{motor: "named driver", home: "joint insured"}[line])
	}
	if line == home {
		b.identified("dwelling", policy, address, pick(b, "terraced", "semi-detached", "detached", "flat"), b.between(1880, 2024),
			b.pounds(120_000, 650_000), float64(b.IntN(1000))/1000)
		return
	}
	for first := true; first || b.chance(15); first = false {
		year := b.between(2012, 2025)
		b.identified("vehicle", policy, fmt.Sprintf("%s%02d %s", b.letters(2), year%100, b.letters(3)),
			pick(b, "Ford Focus", "Kia Sportage", "Nissan Qashqai", "Škoda Octavia", "Toyota Yaris", "VW Golf"),
			year, b.pounds(2_000, 4_000)*pence(year-2011)/2)
	}
}

func (b *book) coverages(policy int, line string) (total pence) {
	for _, c := range covers {
		if c.line == line && (c.compulsory || b.chance(70)) {
			premium := b.pounds(c.low, c.high)
			b.row("coverage", policy, c.code, c.limit, pick[pence](b, 0, 100_00, 250_00), premium)
			total += premium
		}
	}
	return total
}

// billing splits the premium into instalments that add up to it, and pays nearly all that are due.
func (b *book) billing(policy int, starts time.Time, premium pence) {
	instalments, method := pick(b, 1, 4, 12), pick(b, "direct debit", "card")
	for i := range instalments {
		due, amount := starts.AddDate(0, i*12/instalments, 0), premium/pence(instalments-i)
		premium -= amount
		invoice := b.identified("invoice", policy, date(due), amount)
		if !due.After(today) && b.chance(97) {
			b.row("payment", invoice, date(due), amount, method, map[string]string{"card": "4111111111111111"}[method])
		}
	}
}

func (b *book) claim(policy int, line string, loss time.Time) {
	causes := map[string][]string{motor: {"collision", "theft", "windscreen"}, home: {"escape of water", "storm", "burglary"}}
	cause, cost, settled := pick(b, causes[line]...), b.pounds(150, 9_000), loss.AddDate(0, 0, b.between(10, 90))
	status, updated := "settled", settled
	if settled.After(today) {
		status, updated = "open", loss
	}
	claim := b.identified("claim", fmt.Sprintf("C-%08d", b.ids["claim"]+1), policy, carrierOf(policy),
		b.between(1, b.staff), cause, status, date(loss), b.during(updated))
	b.row("claim_note", claim, b.during(loss), fmt.Sprintf("Customer rang to report %s.\nPhotographs requested.", cause))
	if status == "settled" {
		b.identified("claim_payment", claim, b.between(1, b.staff), date(settled), cost)
		b.row("claim_note", claim, b.during(settled), "Repairs signed off, and the supplier paid.")
		cost = 0
	}
	b.row("claim_reserve", claim, "indemnity", cost)
	b.row("claim_reserve", claim, "expenses", cost/12)
}

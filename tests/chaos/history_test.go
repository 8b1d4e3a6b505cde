package chaos

import (
	"fmt"
	"strings"
	"testing"
)

func document(last int, debits, credits string) []byte {
	list := func(digits string) string {
		var rows []string
		for _, digit := range digits {
			rows = append(rows, fmt.Sprintf(`{"delivery":%c}`, digit))
		}
		return strings.Join(rows, ",")
	}
	return fmt.Appendf(nil, `{"id":7,"last":%d,"debits":[%s],"credits":[%s]}`, last, list(debits), list(credits))
}

// Policy 7 was sent deliveries 1 to 3. The first two were acknowledged, and a client has seen the first.
func TestTheOracleNamesEachViolation(t *testing.T) {
	for _, c := range []struct {
		body []byte
		last bool
		want Violation
	}{
		{document(1, "1", "1"), false, ""},
		{document(3, "13", "13"), false, ""},
		{document(2, "12", "12"), true, ""},
		{document(1, "1", "1"), true, Lost},
		{document(2, "2", "2"), false, Backwards},
		{nil, false, Missing},
		{nil, true, Missing},
		{document(2, "12", "1"), false, Torn},
		{document(2, "1", "1"), false, Torn},
		{document(2, "122", "122"), true, Twice},
		{document(4, "14", "14"), false, Invented},
	} {
		h := NewHistory()
		for range 3 {
			h.Send(7)
		}
		h.Acknowledge(1)
		h.Acknowledge(2)
		h.Read(7, false)(document(1, "1", "1"))
		h.Read(7, c.last)(c.body)
		if got, _, _ := strings.Cut(strings.Join(h.Violations(), ""), ":"); got != string(c.want) {
			t.Errorf("%s gave %q, want %q", c.body, h.Violations(), c.want)
		}
	}
}

func TestTheOracleChecksATotalAgainstTheSameLookupsRows(t *testing.T) {
	for total, want := range map[string]int{`{"entries":4,"sum":6}`: 0, `{"entries":2,"sum":2}`: 1, `null`: 1} {
		h := NewHistory()
		h.HasTotals = true
		h.Send(7)
		h.Send(7)
		h.Read(7, false)([]byte(strings.Replace(string(document(2, "12", "12")), "{", `{"total":`+total+",", 1)))
		if len(h.Violations()) != want {
			t.Errorf("the total %s gave %q", total, h.Violations())
		}
	}
}

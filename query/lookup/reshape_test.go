package lookup

import (
	"strings"
	"testing"
)

func TestSelectKeepsOnlyTheNamedMembers(t *testing.T) {
	d := newFixture(t).active().Document("policy")
	for paths, want := range map[string]string{
		"holder carrier":    `{"carrier":"A","holder":"Ann"}`,
		"claims.ref broker": `{"claims":[{"ref":"A1"}],"broker":null}`,
		"claims claims.ref": `{"claims":[{"ref":"A1","injury":null,"carrier":"A"}]}`,
		"claims.unknown":    "bad key",
	} {
		selection, err := Select(d, strings.Fields(paths))
		if got := outcome(string(selection.Apply(nil, []byte(policy("A", "Ann", "A1")))), err); got != want {
			t.Errorf("%s gave %s, want %s", paths, got, want)
		}
	}
}

func TestQuoteNumbersLeavesStringsAlone(t *testing.T) {
	const want = `{"a1":"-1.50","b":["2","\"3",null,true]}`
	if got := QuoteNumbers(nil, []byte(`{"a1":-1.50,"b":[2,"\"3",null,true]}`)); string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

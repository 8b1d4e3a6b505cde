package lookup

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"dossier/model"
	"dossier/storage/store"
)

// typedFixture has documents with a broker, a premium, a day and a time to search by.
func typedFixture(t *testing.T) *fixture {
	f := newFixture(t)
	f.apply(
		"holder: {type: text, pii: true}}}", `code: text, premium: "decimal(8,2)", ends: date, seen: timestamptz}}`,
		"columns: [carrier, holder]", "columns: [carrier, code, premium, ends, seen]",
		"find: {holder: holder, ref: claims.ref}", "find: [code, premium, ends, seen, claims.ref]",
	)
	return f
}

func typedPolicy(code, premium, ends, seen string, refs ...string) string {
	var claims []string
	for _, ref := range refs {
		claims = append(claims, fmt.Sprintf(`{"ref":%q,"injury":null,"carrier":"A"}`, ref))
	}
	return fmt.Sprintf(`{"carrier":"A","code":%q,"premium":%s,"ends":%q,"seen":%q,"claims":[%s],"broker":null}`,
		code, premium, ends, seen, strings.Join(claims, ","))
}

// search gives the keys of all pages, in order.
func (f *fixture) search(r Request, query string, limit int) string {
	values, err := url.ParseQuery(query)
	check(f.t, err)
	parameters := map[string]string{}
	for name := range values {
		parameters[name] = values.Get(name)
	}
	var keys []string
	var page Found
	for more := true; more; more = page.Last != "" {
		page, err = f.Find(f.t.Context(), r, parameters, page.Last, limit)
		for _, shown := range page.Documents {
			keys = append(keys, shown.Key)
		}
	}
	return outcome(strings.Join(keys, " "), err)
}

func TestWholeValuesAndRanges(t *testing.T) {
	f, long := typedFixture(t), strings.Repeat("x", 200)
	f.build(10,
		"P1", typedPolicy("BR1", "9.50", "2027-02-01", "2027-01-01T10:00:00Z", "a", "z"),
		"P2", typedPolicy("BR10", "100.00", "2027-02-28", "2027-01-01T10:00:00.500000Z", "m"),
		"P3", typedPolicy("br1", "-20.00", "2027-03-01", "2027-01-02T00:00:00Z"),
		"P4", typedPolicy(long, "null", "2026-12-31", "2026-01-01T00:00:00Z"),
		"P5", typedPolicy(long+"y", "0.00", "2026-12-31", "2026-01-01T00:00:00Z"))
	for query, want := range map[string]string{
		"code=BR1":                       "P1 P3 P2",
		"code.is=BR1":                    "P1 P3",
		"code.is=" + long:                "P4",
		"code.from=" + long + "a":        "P5",
		"code.from=br1&code.before=br10": "P1 P3",
		"premium.is=9.5":                 "P1",
		"premium.from=0":                 "P5 P1 P2",
		"premium.before=10":              "P3 P5 P1",
		"premium=9":                      "P1",
		"ends.from=2027-02-01&ends.before=2027-03-01": "P1 P2",
		"ends.from=2027-03-01&ends.before=2027-02-01": "bad key",
		"ends=01.02.2027":                             "bad key",
		"ends=20270201":                               "bad key",
		"premium=abc":                                 "bad key",
		"premium=-2":                                  "P3",
		"ends.is=2027-02-28":                          "P2",
		"seen=2027-01-01T10:00:00.5":                  "P2",
		"seen.is=2027-01-01":                          "P1 P2",
		"seen.is=2027-01-01T12:00:00+02:00":           "P1",
		"ends=2027-02":                                "P1 P2",
		"code.is=br1&ends.before=2027-03-01":          "P1",
		"seen.from=2027-01-01T10:00:00.1Z":            "P2 P3",
		"seen.from=2027-01-01&seen.before=2027-01-02": "P1 P2",
		"seen.is=2027-01-01T12:00:00%2B02:00":         "P1",
		"ref.from=b&ref.before=y":                     "P2", // P1 has one value above b, and another below y
		"ends=2027-02-01..2027-03-01":                 "bad key",
		"premium=>10":                                 "bad key",
		"ends.to=2027-03-01":                          "bad key",
		"ends.from=February":                          "bad key",
		"premium.is=":                                 "bad key",
	} {
		for _, limit := range []int{1, 10} {
			if got := f.search(f.as("plain"), query, limit); got != want {
				t.Errorf("%s by %d found %q, want %q", query, limit, got, want)
			}
		}
	}
}

func TestASearchSaysWhatIsWrongWithIt(t *testing.T) {
	f := typedFixture(t)
	for _, c := range []struct{ parameter, text, cursor, want string }{
		{"ends.from", "2027-02", "", "ends is date, and what was given for ends.from is not"},
		{"premium.is", "9.999", "", "write it as documents show it"},
		{"code.is", "BR1", "premium~\x009.50\x00P1", "of another search"},
	} {
		_, err := f.Find(t.Context(), f.as("plain"), map[string]string{c.parameter: c.text}, c.cursor, 10)
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s=%s gave %v", c.parameter, c.text, err)
		}
	}
}

func TestSearchWaitsOnlyForTheEntriesThatItNeeds(t *testing.T) {
	f := typedFixture(t)
	f.build(10, "P1", typedPolicy("Müller", "9.50", "2027-02-01", "2027-01-01T10:00:00Z"))
	oldFormat := f.as("plain")
	oldFormat.SearchFormat = 0
	before := f.active()
	f.apply("holder: {type: text, pii: true}}}", `code: text, premium: double, ends: date, seen: timestamptz}}`,
		"columns: [carrier, holder]", "columns: [carrier, code, premium, ends, seen]", "find: {holder: holder, ref: claims.ref}", "find: [code, premium]")
	newType := f.as("plain")
	newType.SearchModel = before
	for _, c := range []struct {
		r           Request
		query, want string
	}{
		{oldFormat, "code=müll", "P1"},
		{oldFormat, "code.is=MÜLLER", "P1"},
		{oldFormat, "premium.from=1", "not built"},
		{newType, "code=mull", "P1"},
		{newType, "premium.from=1", "not built"},
	} {
		if got := f.search(c.r, c.query, 10); got != c.want {
			t.Errorf("%s in format %d found %q, want %q", c.query, c.r.SearchFormat, got, c.want)
		}
	}
}

type countedStore struct {
	store.Store
	gets *int
}

func (s countedStore) Get(ctx context.Context, collection, key string, asOf uint64) (store.Record, error) {
	*s.gets++
	return s.Store.Get(ctx, collection, key, asOf)
}

func TestARangeFindsExactlyItsDocumentsAndReadsNoOthers(t *testing.T) {
	f, random, gets := typedFixture(t), rand.New(rand.NewPCG(1, 0)), 0
	premiums := map[string]int{}
	for i := range 60 {
		key := fmt.Sprint("P", i)
		premiums[key] = (random.IntN(400) - 200) * []int{1, 500}[random.IntN(2)]
		f.build(10, key, typedPolicy("x", fmt.Sprintf("%d.00", premiums[key]), "2027-02-01", "2027-01-01T10:00:00Z"))
	}
	f.Store = countedStore{f.Store, &gets}
	for range 100 {
		from := random.IntN(600) - 300
		before := from + random.IntN(50_000)
		var want []string
		for key, premium := range premiums {
			if from <= premium && premium < before {
				want = append(want, key)
			}
		}
		gets = 0
		got := strings.Fields(f.search(f.as("plain"), fmt.Sprintf("premium.from=%d&premium.before=%d", from, before), 7))
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) || gets != len(want) {
			t.Fatalf("from %d before %d found %v in %d reads, want %v", from, before, got, gets, want)
		}
	}
}

func TestRowsThatAreValidOnADay(t *testing.T) {
	for _, c := range []struct {
		kind, valid, from, to string
		want                  bool
	}{
		{"date", "from: a, before: b", `"2026-04-11"`, `"2026-04-12"`, true},
		{"date", "from: a, before: b", `"2026-01-01"`, `"2026-04-11"`, false},
		{"date", "from: a, through: b", `"2026-01-01"`, `"2026-04-11"`, true},
		{"date", "from: a, through: b", `"2026-01-01"`, `"2026-04-10"`, false},
		{"date", "from: a, before: b", `"2026-04-12"`, `null`, false},
		{"date", "from: a, before: b", `null`, `null`, true},
		{"date", "before: b", `"2027-01-01"`, `"2026-04-12"`, true},
		{"date", "from: a, through: a", `"2026-04-10"`, `null`, false},
		{"timestamp", "from: a, before: b", `"2026-04-11T23:00:00"`, `null`, true},
		{"timestamp", "from: a, before: b", `null`, `"2026-04-11T00:00:00"`, false},
		{"timestamptz", "from: a, before: b", `"2026-04-11T12:00:00Z"`, `"2026-04-11T12:00:00Z"`, false},
		{"timestamptz", "from: a, before: b", `"2026-04-11T12:00:00Z"`, `"2026-04-11T12:00:00.500000Z"`, true},
		{"timestamptz", "from: b, through: a", `"2026-04-11T09:00:00Z"`, `"2026-04-11T15:00:00Z"`, false},
		{"timestamptz", "from: a, through: b", `"2026-04-11T09:00:00Z"`, `"2026-04-11T09:00:00Z"`, true},
		{"timestamptz", "from: a, before: b", `null`, `"2026-04-11T00:00:00.000001Z"`, true},
	} {
		f := newFixture(t)
		f.apply("broker: {key: [id], columns: {", fmt.Sprintf("broker: {key: [id], valid: {%s}, columns: {a: %s, b: %[2]s, ", c.valid, c.kind),
			"columns: [carrier]}", "columns: [a, b, carrier]}")
		row := fmt.Sprintf(`{"a":%s,"b":%s,"carrier":"A"}`, c.from, c.to)
		f.build(10, "P1", `{"carrier":"A","holder":null,"claims":[],"broker":`+row+`}`)
		r := f.as("acme")
		r.On = "2026-04-11"
		if got := f.get(r, "P1"); strings.Contains(got, row) != c.want || strings.HasSuffix(got, `"broker":null}`) == c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestADayThatCannotBeGoneByIsRefused(t *testing.T) {
	f := newFixture(t)
	on := func(role model.Role, day string) string {
		r := f.as(role)
		r.On = day
		return f.get(r, "P1")
	}
	f.build(10, "P1", policy("A", "Ann"))
	withoutValid := on(model.Admin, "2026-04-11")
	f.apply("broker: {key: [id], columns: {", "broker: {key: [id], valid: {from: born}, columns: {born: {type: date, pii: true}, ",
		"columns: [carrier]}", "columns: [born, carrier]}")
	got := []string{withoutValid, on(model.Admin, "11/04/2026"), on("plain", "2026-04-11"), on(model.Admin, "2026-04-11")}
	if want := []string{"bad key", "bad key", "forbidden", "expired"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

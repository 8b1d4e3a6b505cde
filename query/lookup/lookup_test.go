package lookup

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"dossier/catalog"
	"dossier/model"
	"dossier/storage/store"
)

func TestEachRoleSeesItsOwnRowsAndColumns(t *testing.T) {
	const stored = `{"carrier":"A","holder":"Ann \"],{","claims":[{"ref":"1","injury":"arm","carrier":"B"},{"ref":"2","injury":"leg","carrier":"A"}],` +
		`"broker":{"carrier":"B"}}`
	const maskedClaims = `[{"ref":"1","injury":null,"carrier":"B"},{"ref":"2","injury":null,"carrier":"A"}]`
	f := newFixture(t)
	f.build(10, "P1", stored)
	for role, want := range map[model.Role]string{
		model.Admin:   stored,
		"plain":       `{"carrier":"A","holder":null,"claims":` + maskedClaims + `,"broker":{"carrier":"B"}}`,
		"acme":        `{"carrier":"A","holder":null,"claims":[{"ref":"2","injury":null,"carrier":"A"}],"broker":null}`,
		"acme_pii":    `{"carrier":"A","holder":"Ann \"],{","claims":[{"ref":"2","injury":"leg","carrier":"A"}],"broker":null}`,
		"acme_shared": `{"carrier":"A","holder":null,"claims":` + maskedClaims + `,"broker":null}`,
	} {
		f.audited = nil
		shown, err := f.Get(t.Context(), f.as(role), []string{"P1"}, []byte("a used buffer"))
		if err != nil || string(shown.Body) != want || shown.Hash != xxhash.Sum64String(want) {
			t.Errorf("%s got %s with hash %x (%v), want %s", role, shown.Body, shown.Hash, err, want)
		}
		if slices.Equal(f.audited, []string{"P1"}) != strings.Contains(want, "Ann") {
			t.Errorf("%s was audited for %q", role, f.audited)
		}
	}
}

func TestAnyRowsCanBeLeftOutOfAnArray(t *testing.T) {
	f := newFixture(t)
	r := f.as("acme")
	// The bits after the highest one say which rows are the role's, so this is every array of up to four rows.
	for bits := 1; bits < 32; bits++ {
		var all, own []string
		for i := 0; bits>>i > 1; i++ {
			all = append(all, fmt.Sprintf("%c%d", "BA"[bits>>i&1], i))
			if bits>>i&1 == 1 {
				own = append(own, all[i])
			}
		}
		record := store.NewRecord("P1", 10, store.Live, 1, []byte(policy("A", "Ann", all...)))
		shown, err := f.present(r, f.active().Document("policy"), record, nil)
		if want := strings.Replace(policy("A", "Ann", own...), `"Ann"`, "null", 1); err != nil || string(shown.Body) != want {
			t.Errorf("%v gave %s (%v)", all, shown.Body, err)
		}
	}
}

func TestWhyThereIsNoDocument(t *testing.T) {
	f := newFixture(t)
	f.build(10, "own", policy("A", "Ann"), "other", policy("B", "Bo"), "removed", "", "conflict", `[{"id":1},{"id":2}]`)
	damaged := store.NewRecord("damaged", 10, store.Live, 1, []byte(policy("A", "Ann")))
	damaged.Hash++
	f.put("policy", damaged, store.NewRecord("large", 10, store.TooLarge, 1, nil), store.NewRecord("newer", 10, store.Live, 2, damaged.Body))
	for _, c := range []struct {
		role      model.Role
		key, want string
		adjust    func(*Request)
	}{
		{"plain", "unknown", "not found", nil},
		{"plain", "removed", "not found", nil},
		{"plain", "conflict", "conflict", nil},
		{"plain", "large", "too large", nil},
		{"plain", "damaged", "unreadable", nil},
		{"plain", "newer", "unreadable", nil},
		{"plain", strings.Repeat("k", f.Limits.KeyBytes+1), "key too long", nil},
		{"outsider", "own", "not found", nil},
		{"acme", "other", "not found", nil},
		{"acme", "conflict", "not found", nil},
		{"acme", "large", "not found", nil},
		{"acme", "other", "not built", func(r *Request) { r.Built = false }},
		{"acme_pii", "own", "failed", func(r *Request) { r.PIIWithheld = errors.New("no audit log") }},
		{"acme_pii", "own", "failed", func(r *Request) { r.SawPII = func(string) error { return errors.New("the disk is full") } }},
		{"acme_pii", "other", "not found", func(r *Request) { r.PIIWithheld = errors.New("no audit log") }},
		{"plain", "own", "not found", func(r *Request) { r.Outdated = 11 }},
		{"plain", "unknown", "failed", func(r *Request) { r.Generations = map[catalog.Collection]uint64{"": 7} }},
	} {
		r := f.as(c.role)
		if c.adjust != nil {
			c.adjust(&r)
		}
		if got := f.get(r, c.key); got != c.want {
			t.Errorf("%s asked for %.20s and got %s, want %s", c.role, c.key, got, c.want)
		}
	}
	if f.damaged != 1 || f.audited != nil {
		t.Errorf("%d reports of damage, and audited for %q", f.damaged, f.audited)
	}
}

func TestAConflictMasksTheKeysOfItsRows(t *testing.T) {
	f := newFixture(t)
	f.apply("policy: {key: [id]", "policy: {key: [holder, id]")
	f.build(10, "P1", `[{"holder":"Ann","id":1},{"holder":"Bo","id":2}]`)
	for role, want := range map[model.Role]string{
		model.Admin: `[{"holder":"Ann","id":1},{"holder":"Bo","id":2}]`,
		"plain":     `[{"holder":null,"id":1},{"holder":null,"id":2}]`,
	} {
		if _, err := f.Get(t.Context(), f.as(role), []string{"P1"}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s got %v, want %s in it", role, err, want)
		}
	}
}

func TestAnOldDocumentIsReadByItsOwnShapeAndTodaysRules(t *testing.T) {
	const stored = `{"carrier":"A","holder":"Ann","claims":[{"ref":"1","injury":"arm","carrier":"A"}],"broker":null}`
	const pii = "{type: text, pii: true}"
	noFilters := []string{"rows: {carrier: A}, shared: [claim]", "pii: false", "rows: {carrier: A}", "description: none"}
	for name, c := range map[string]struct {
		then, now    []string
		role         model.Role
		stored, want string
	}{
		"columns were reordered": {
			now: []string{"carrier: text, holder: " + pii, "holder: " + pii + ", carrier: text"}, role: "acme",
			want: `{"carrier":"A","holder":null,"claims":[{"ref":"1","injury":null,"carrier":"A"}],"broker":null}`,
		},
		"a mark has moved": {
			now: []string{"ref: text", "ref: " + pii, "injury: " + pii, "injury: text"}, role: "plain",
			want: `{"carrier":"A","holder":null,"claims":[{"ref":null,"injury":"arm","carrier":"A"}],"broker":null}`,
		},
		"one side of a join is PII": {
			now: []string{"policy: bigint", "policy: {type: bigint, pii: true}"}, role: "plain",
			want: `{"carrier":"A","holder":null,"claims":null,"broker":null}`,
		},
		"the key is PII": {now: []string{"number: text", "number: " + pii}, role: "plain", want: "forbidden"},
		"the key was one that is PII": {
			then: []string{"key: [number]", "key: [holder]"}, role: "plain", want: "not found",
		},
		"the root lacks the filter's column": {
			then: append(noFilters, "[carrier, holder]", "[holder]"), role: "acme",
			stored: `{"holder":"Ann","claims":[],"broker":null}`, want: "not found",
		},
		"a part lacks the filter's column": {
			then: append(noFilters, "[ref, injury, carrier]", "[ref]"), role: "acme",
			stored: `{"carrier":"A","holder":"Ann","claims":[{"ref":"1"}],"broker":null}`,
			want:   `{"carrier":"A","holder":null,"claims":[],"broker":null}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.apply(c.then...)
			f.build(10, "P1", cmp.Or(c.stored, stored))
			f.apply(c.now...)
			if got := f.get(f.as(c.role), "P1"); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestAsOfGivesTheVersionOfThatTime(t *testing.T) {
	f := newFixture(t)
	first, second := policy("A", "Ann"), policy("A", "Anna")
	f.build(10, "P1", first)
	f.build(20, "P1", second)
	f.build(30, "P1", "")
	for _, c := range []struct {
		asOf         int64
		pruned, lost uint64
		want         string
	}{
		{asOf: 4, want: "expired"}, {asOf: 9, want: "not found"}, {asOf: 10, want: first}, {asOf: 19, want: first},
		{asOf: 20, want: second}, {asOf: 30, want: "not found"}, {asOf: 19, pruned: 20, want: "expired"}, {asOf: 9, lost: 10, want: "expired"},
	} {
		r := f.as(model.Admin)
		r.AsOf, r.Pruned, r.Lost = new(time.UnixMilli(c.asOf)), c.pruned, c.lost
		if got := f.get(r, "P1"); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAnExportHasWhatLookupsWouldGive(t *testing.T) {
	f := newFixture(t)
	f.build(10, "P1", policy("A", "Ann", "A1", "B1"), "P2", policy("B", "Bo"), "P3", `[{"id":1},{"id":2}]`, "P4", policy("A", "Di"), "P5", "")
	for role, c := range map[model.Role]struct {
		keys    []string
		skipped int
	}{"plain": {[]string{"P1", "P2", "P4"}, 1}, "acme": {[]string{"P1", "P4"}, 0}} {
		var want strings.Builder
		for _, key := range c.keys {
			want.WriteString(f.get(f.as(role), key) + "\n")
		}
		page, err := f.Export(t.Context(), f.as(role), "")
		if err != nil || string(page.Lines) != want.String() || len(page.Skipped) != c.skipped || page.Last != "P5" {
			t.Errorf("%s got %s and %q up to %s (%v)", role, page.Lines, page.Skipped, page.Last, err)
		}
	}
}

func TestSearchHitsAreJudgedOnTheVisibleDocument(t *testing.T) {
	f := newFixture(t)
	f.build(10, "P1", policy("A", "Ann", "A1", "A2", "B1"), "P2", policy("B", "Andy", "A3", "B2"), "P3", policy("A", "Cy", "A4"))
	f.build(20, "P3", policy("A", "Cy", "A5"))
	type prefixes = map[string]string
	for _, c := range []struct {
		role model.Role
		ask  prefixes
		want string
	}{
		{"plain", prefixes{"ref": "a"}, "P1 P2 P3"},
		{"plain", prefixes{"ref": "B"}, "P1 P2"},
		{"plain", prefixes{"ref": "A4"}, ""},
		{"acme", prefixes{"ref": "a"}, "P1 P3"},
		{"acme", prefixes{"ref": "b"}, ""},
		{model.Admin, prefixes{"holder": "AN", "ref": "b2"}, "P2"},
		{"plain", prefixes{"holder": "an"}, "forbidden"},
		{"plain", prefixes{"ref": " "}, "bad key"},
		{"plain", prefixes{"carrier": "A"}, "bad key"},
	} {
		for _, limit := range []int{1, 10} {
			var keys []string
			var page Found
			var err error
			for more := true; more; more = page.Last != "" {
				page, err = f.Find(t.Context(), f.as(c.role), c.ask, page.Last, limit)
				for _, shown := range page.Documents {
					keys = append(keys, shown.Key)
				}
			}
			if got := outcome(strings.Join(keys, " "), err); got != c.want {
				t.Errorf("%s searched %v by %d and got %q, want %q", c.role, c.ask, limit, got, c.want)
			}
		}
	}
}

func BenchmarkMaskAndFilter(b *testing.B) {
	f := newFixture(b)
	record := store.NewRecord("P1", 10, store.Live, 1, []byte(policy("A", "Ann", slices.Repeat([]string{"A1", "B1"}, 20)...)))
	for _, role := range []model.Role{model.Admin, "plain", "acme"} {
		b.Run(string(role), func(b *testing.B) {
			r, d, buffer := f.as(role), f.active().Document("policy"), make([]byte, 4096)
			for b.Loop() {
				if _, err := f.present(r, d, record, buffer); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

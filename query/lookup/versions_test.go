package lookup

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/jobs/jobstest"
	"dossier/model"
	"dossier/query/search"
	"dossier/storage/store"
)

// newHistory has changes that only some roles can see.
func newHistory(t *testing.T) *fixture {
	f := newFixture(t)
	f.build(10, "P1", policy("A", "Ann"), "P2", policy("B", "Bo"))
	f.build(20, "P1", policy("A", "Anna"))
	f.build(30, "P1", policy("A", "Anna", "B1"), "P2", policy("A", "Bo"))
	f.build(40, "P1", "", "P2", `[{"id":1},{"id":2}]`)
	return f
}

func TestVersionsAreThoseThatTheRoleCanTellApart(t *testing.T) {
	f := newHistory(t)
	byTable := fmt.Appendf(nil, `{"%d":[7],"%d":[8]}`, f.active().Table("claim").ID, f.active().Table("broker").ID)
	f.put(search.Builds("policy"), store.NewRecord(search.BuildKey(30), 30, store.Live, 1, byTable))
	for role, want := range map[model.Role]string{
		model.Admin: "40 removed, 30 claims[0] by 7, 20 holder, 10",
		"plain":     "40 removed, 30 claims[0] by 7, 10",
		"acme":      "40 removed, 10",
	} {
		for _, limit := range []int{1, 10} {
			var got []string
			for r := f.as(role); r.AsOf == nil || !r.AsOf.IsZero(); {
				versions, next, err := f.Versions(t.Context(), r, []string{"P1"}, limit)
				check(t, err)
				for _, v := range versions {
					got = append(got, describeVersion(v))
				}
				r.AsOf = &next
			}
			if strings.Join(got, ", ") != want {
				t.Errorf("%s got %q by %d, want %s", role, got, limit, want)
			}
		}
	}
}

func describeVersion(v Version) string {
	text := fmt.Sprint(v.At.UnixMilli())
	if v.Removed {
		text += " removed"
	}
	for _, c := range v.Changes {
		text += " " + c.Path
	}
	for _, id := range v.Deliveries {
		text += fmt.Sprint(" by ", id)
	}
	return text
}

func TestAVersionFromBeforeTheRetentionIsNamedByTheNext(t *testing.T) {
	f := newHistory(t)
	r := f.as(model.Admin)
	r.Pruned = 15
	versions, _, err := f.Versions(t.Context(), r, []string{"P1"}, 10)
	check(t, err)
	last := versions[len(versions)-1]
	r.AsOf = new(last.At.Add(-time.Millisecond))
	if last.Follows.UnixMilli() != 10 || !versions[0].Follows.IsZero() || f.get(r, "P1") != policy("A", "Ann") {
		t.Errorf("the versions are %+v, and before them is %s", versions, f.get(r, "P1"))
	}
}

func TestRowsArePairedByTheirKey(t *testing.T) {
	d := jobstest.Model(t, `
tables:
  policy: {key: [id], columns: {id: bigint}}
  cover: {key: [policy, code], columns: {limit: bigint, policy: bigint, code: text, premium: bigint}}
documents:
  policy: {table: policy, key: [id], nest: {covers: {many: cover, join: {id: policy}, nest: {other: {one: policy, join: {limit: id}}}}}}
`).Document("policy")
	for _, c := range []struct{ before, after, want string }{
		{
			`{"limit":1,"code":"A","premium":5},{"limit":2,"code":"B","premium":7}`, `{"limit":2,"code":"A","premium":6},{"limit":3,"code":"B","premium":7}`,
			`covers[0].limit [{"code":"A"}], covers[0].premium [{"code":"A"}], covers[1].limit [{"code":"B"}]`,
		},
		{`{"premium":5,"other":{"id":1}}`, `{"premium":5,"other":{"id":2}}`, `covers[0] [], covers[0] []`},
		{`{"limit":1,"code":"A","premium":5}`, `{"limit":1,"code":"B","premium":5}`, `covers[0] [{"code":"B"}], covers[0] [{"code":"A"}]`},
		{
			`{"limit":1,"code":null,"premium":5},{"limit":2,"code":null,"premium":7}`,
			`{"limit":8,"code":null,"premium":7},{"limit":9,"code":null,"premium":5}`,
			`covers[0].limit [], covers[1].limit []`,
		},
	} {
		var got []string
		for _, change := range Compare(d, []byte(`{"covers":[`+c.before+`]}`), []byte(`{"covers":[`+c.after+`]}`)) {
			got = append(got, fmt.Sprintf("%s [%s]", change.Path, []byte(change.Keys[0])))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("from %s to %s: got %q, want %s", c.before, c.after, got, c.want)
		}
	}
}

func TestCompareNamesEachDifference(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{`{"a":1}`, `{"a":1}`, ``},
		{`{"a":1,"b":{"c":"x"}}`, `{"a":2,"b":{"c":null}}`, `a 1>2, b.c "x">null`},
		{`{"a":1}`, `{"b":1}`, `b >1, a 1>`},
		{`{"a":null}`, `{"a":{"b":1}}`, `a null>{"b":1}`},
		{`{"r":[{"id":2}]}`, `{"r":[{"id":1},{"id":2}]}`, `r[0] >{"id":1}`},
		{`{"r":[{"id":1,"n":5},{"id":2,"n":7}]}`, `{"r":[{"id":2,"n":9}]}`, `r[0].n 7>9, r[0] {"id":1,"n":5}>`},
		{`{"r":[1,2]}`, `{"r":[2,1]}`, `r [1,2]>[2,1]`},
	} {
		var got []string
		for _, change := range Compare(&model.Document{}, []byte(c.before), []byte(c.after)) {
			got = append(got, fmt.Sprintf("%s %s>%s", change.Path, []byte(change.Before), []byte(change.After)))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("from %s to %s: got %q, want %s", c.before, c.after, got, c.want)
		}
	}
}

// readFeed reads to the end. It spells a change as P1@10, with - for a removal and ! for an error, and gives the position after each.
func (f *fixture) readFeed(role model.Role, feed Feed, at FeedPosition, limit int) (got []string, after []FeedPosition) {
	for {
		changes, next, err := f.Changes(f.t.Context(), f.as(role), feed, at, limit)
		check(f.t, err)
		if next == at {
			return got, after
		}
		seen := map[string]bool{}
		for _, c := range changes {
			r := f.as(role)
			r.AsOf = &c.At
			if seen[c.Key] || (c.Body != nil && string(c.Body) != f.get(r, c.Key)) {
				f.t.Errorf("%s is twice on a page, or a lookup does not give %s", c.Key, c.Body)
			}
			seen[c.Key] = true
			text := fmt.Sprint(c.Key, "@", c.At.UnixMilli())
			if c.Unservable != nil {
				text += "!"
			} else if c.Body == nil {
				text += "-"
			}
			got, after = append(got, text), append(after, c.Next)
		}
		at = next
	}
}

func TestTheFeedHasWhatTheRoleCanSeeAndResumesAfterAnyChange(t *testing.T) {
	f := newHistory(t)
	for _, c := range []struct {
		role    model.Role
		from    FeedPosition
		written uint64
		want    string
	}{
		{model.Admin, FeedPosition{}, 40, "P1@10 P2@10 P1@20 P1@30 P2@30 P1@40- P2@40!"},
		{"plain", FeedPosition{}, 40, "P1@10 P2@10 P1@30 P2@30 P1@40- P2@40!"},
		{"acme", FeedPosition{}, 40, "P1@10 P2@30 P1@40- P2@40-"},
		{model.Admin, FeedPosition{Stamp: 10}, 29, "P1@20"},
		{"plain", Feed{Written: 20}.Start(true), 30, "P1@20 P2@10 P1@30 P2@30"},
		{"acme", Feed{Written: 20}.Start(true), 30, "P1@20 P2@30"},
		{"plain", Feed{Written: 40}.Start(false), 40, ""},
	} {
		for _, limit := range []int{1, 2, 100} {
			got, after := f.readFeed(c.role, Feed{Written: c.written}, c.from, limit)
			if strings.Join(got, " ") != c.want {
				t.Errorf("%+v by %d: got %v", c, limit, got)
			}
			for i, at := range after {
				if rest, _ := f.readFeed(c.role, Feed{Written: c.written}, at, limit); !slices.Equal(rest, got[i+1:]) {
					t.Errorf("%+v by %d: after %s came %v", c, limit, got[i], rest)
				}
			}
		}
	}
}

func TestAPositionBeforeTheForgottenChangesHasExpired(t *testing.T) {
	f := newHistory(t)
	for stamp, want := range map[uint64]string{19: "expired", 20: "read"} {
		if _, _, err := f.Changes(t.Context(), f.as("plain"), Feed{Forgotten: 20, Written: 40}, FeedPosition{Stamp: stamp}, 10); outcome("read", err) != want {
			t.Errorf("from %d: %v, want %s", stamp, err, want)
		}
	}
}

func TestConditionsLookPastAConflict(t *testing.T) {
	f := newHistory(t)
	f.build(50, "P2", policy("A", "Bob"))
	changes, _, err := f.Changes(t.Context(), f.as("acme_pii"), Feed{Written: 50}, FeedPosition{Stamp: 40}, 10)
	check(t, err)
	if c := changes[0]; !c.At.Equal(time.UnixMilli(50)) || c.Before != nil || string(c.Last) != policy("A", "Bo") {
		t.Errorf("at %v, before is %s and last is %s", c.At, c.Before, c.Last)
	}
}

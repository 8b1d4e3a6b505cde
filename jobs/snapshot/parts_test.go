package snapshot_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/jobs/jobstest"
)

// The part shows neither the column that it tests nor the one that it sorts by, so a change to those alone must still reach the document.
const events = `
tables:
  policy: {key: [id], columns: {id: bigint}}
  event: {key: [id], columns: {id: bigint, policy: bigint, size: bigint, at: bigint}}
documents:
  policy: {table: policy, key: [id], nest: {events: {many: event, join: {id: policy}, columns: [id], %s}}}
`

func TestWhereAndLimitFollowEveryChange(t *testing.T) {
	type event struct{ id, policy, size, at int }
	for name, c := range map[string]struct {
		settings string
		meets    func(event) bool
		sorted   bool
		limit    int
	}{
		"a list":        {"where: {size: [1, 3]}", func(e event) bool { return e.size == 1 || e.size == 3 }, false, 99},
		"two bounds":    {"where: {size: {above: 0}, at: {below: 3}}", func(e event) bool { return e.size > 0 && e.at < 3 }, false, 99},
		"the first":     {"limit: 2", func(event) bool { return true }, false, 2},
		"the last":      {"order: [at desc], limit: 1", func(event) bool { return true }, true, 1},
		"all the three": {"where: {size: {below: 3}}, order: [at desc], limit: 3", func(e event) bool { return e.size < 3 }, true, 3},
	} {
		b, random, stored := newBuilder(t, fmt.Sprintf(events, c.settings)), rand.New(rand.NewPCG(1, 0)), map[int]event{}
		b.deliver("policy 0 1")
		b.build(catalog.RebuildJob)
		for range 15 {
			rows := "event"
			for range 1 + random.IntN(8) {
				e := event{random.IntN(30), random.IntN(2), random.IntN(4), random.IntN(5)}
				stored[e.id] = e
				rows += fmt.Sprintf(" %d,%d,%d,%d", e.id, e.policy, e.size, e.at)
			}
			b.build(catalog.SnapshotJob, b.deliver(rows)...)
			all := slices.SortedFunc(maps.Values(stored), func(x, y event) int {
				if c.sorted {
					return cmp.Or(y.at-x.at, x.id-y.id)
				}
				return x.id - y.id
			})
			want := ""
			for policy := range 2 {
				var shown []string
				for _, e := range all {
					if e.policy == policy && c.meets(e) && len(shown) < c.limit {
						shown = append(shown, fmt.Sprintf(`{"id":%d}`, e.id))
					}
				}
				want += fmt.Sprintf("\n%d live {\"id\":%[1]d,\"events\":[%s]}", policy, strings.Join(shown, ","))
			}
			jobstest.Equal(t, name, b.documents(), want)
		}
	}
}

func TestRowsPastALimitDoNotMakeADocumentTooLarge(t *testing.T) {
	b, rows := newBuilder(t, fmt.Sprintf(events, "order: [at desc], limit: 2")), "policy 0 ; event"
	for id := range 1000 {
		rows += fmt.Sprintf(" %d,0,0,%d", id, id%500)
	}
	b.deliver(rows)
	b.limits.DocumentBytes = 100
	b.build(catalog.RebuildJob)
	jobstest.Equal(t, "the document", b.documents(), "\n"+`0 live {"id":0,"events":[{"id":499},{"id":999}]}`)
}

package snapshot_test

import (
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/jobs/jobstest"
	"dossier/jobs/snapshot"
	"dossier/query/search"
	"dossier/storage/lake/local"
	"dossier/storage/store"
	"dossier/storage/store/embedded"
	"dossier/storage/table"
)

// A product is shared by policies, and its note is in no document.
const policies = `
tables:
  policy: {key: [id], deleted: gone, columns: {id: bigint, number: text, product: text, gone: boolean}}
  product: {key: [code], columns: {code: text, name: text, note: text}}
  claim: {key: [id], deleted: gone, columns: {id: bigint, policy: bigint, amount: bigint, gone: boolean}}
  payment: {key: [id], deleted: gone, columns: {id: bigint, claim: bigint, gone: boolean}}
documents:
  policy:
    table: policy
    key: [number]
    columns: [id]
    nest:
      cover: {one: product, join: {product: code}, columns: [name]}
      claims:
        many: claim
        join: {id: policy}
        order: [amount desc]
        columns: [id, amount]
        nest:
          payments: {many: payment, join: {id: claim}, columns: [id]}
`

// builder stands in for the planner: it pins the tables, gives each build a stamp, and runs its tasks.
type builder struct {
	*jobstest.Fixture
	t      *testing.T
	store  store.Store
	limits catalog.Limits
	quick  bool
	stamp  uint64
}

func newBuilder(t *testing.T, yaml string) *builder {
	opened, err := embedded.Open(t.TempDir(), 8<<20, slog.New(slog.DiscardHandler))
	jobstest.Check(t, err)
	t.Cleanup(func() { jobstest.Check(t, opened.Close()) })
	return &builder{Fixture: jobstest.New(t, local.Open, jobstest.Model(t, yaml)), t: t, store: opened, limits: catalog.DefaultLimits()}
}

// newPolicies has built three documents. Claim 90 and payment 900 are orphans.
func newPolicies(t *testing.T) *builder {
	b := newBuilder(t, policies)
	b.deliver("policy 1,P1,car, 2,P2,car, 3,P3,, ; product car,Car, home,Home, ; claim 10,1,5, 11,1,7, 20,2,, 90,9,, ; payment 100,10, 900,99,")
	b.build(catalog.RebuildJob)
	return b
}

// deliver takes "TABLE ROWS ; TABLE ROWS", and makes a commit of each.
func (b *builder) deliver(deliveries string) (changes []catalog.Change) {
	for delivery := range strings.SplitSeq(deliveries, " ; ") {
		name, rows, _ := strings.Cut(delivery, " ")
		changes = append(changes, b.Deliver(name, rows))
	}
	return changes
}

// build returns the gather task's result, with the tallies of the assemble tasks added.
func (b *builder) build(kind catalog.JobKind, changes ...catalog.Change) (result *catalog.Result) {
	b.stamp++
	pinned := &catalog.Build{Document: "policy", Stamp: b.stamp, Tables: map[int]catalog.Current{}, Changes: changes}
	for id, stored := range b.Tables {
		pinned.Tables[id] = stored.Current
	}
	job := snapshot.Job{
		Job:      &catalog.Job{JobSummary: catalog.JobSummary{Kind: kind}, Model: 1, Build: pinned},
		Document: b.Model.Document("policy"), Store: b.store, Limits: b.limits, Quick: b.quick,
	}
	b.Run(func(w *table.Workspace) { result = job.Gather(w, &catalog.GatherTask{MostTasks: 3}) })
	pinned.Gathered = result.Gathered
	for _, task := range result.Assemble {
		b.Run(func(w *table.Workspace) { result.Tally = result.Tally.Plus(job.Assemble(w, &task).Tally) })
	}
	return result
}

func (b *builder) records() []store.Record {
	records, err := b.store.Scan(b.t.Context(), "policy", store.Scan{AsOf: store.Latest})
	jobstest.Check(b.t, err)
	return records
}

// written lists the keys that the last build wrote, each with its state unless that is live.
func (b *builder) written() string {
	var keys []string
	for _, r := range b.records() {
		if r.Stamp == b.stamp {
			keys = append(keys, strings.TrimSuffix(r.Key+":"+string(r.State), ":"+string(store.Live)))
		}
	}
	return strings.Join(keys, " ")
}

func TestEachDocumentHasTheDeliveriesThatChangedIt(t *testing.T) {
	b := newPolicies(t)
	claims := b.Model.Table("claim")
	// One commit has three deliveries of claims. The last deletes one, and sends another again as it is.
	var history []catalog.File
	for _, d := range []jobstest.Delivery{{ID: 11, Rows: "10,1,6,"}, {ID: 12, Rows: "30,3,1,"}, {ID: 13, Rows: "20,2,,true 11,1,7,"}} {
		history = append(history, b.History(claims, d)...)
	}
	result := b.Dedupe(claims, catalog.DedupeTask{History: history})[0]
	together := catalog.Change{Commit: 20, Table: claims.ID, Added: result.Added, Removed: result.Removed, Deliveries: []uint64{11, 12, 13}}
	b.build(catalog.SnapshotJob, together, b.Deliver("payment", "300,30,"))
	for key, want := range map[string]string{"P1": "[11]", "P2": "[13]", "P3": "[5,12]"} {
		record, err := b.store.Get(t.Context(), search.Builds("policy"), search.CausesKey(b.stamp, key), store.Latest)
		jobstest.Check(t, err)
		jobstest.Equal(t, key, string(record.Body), want)
	}
}

// documents has a line for each key that is not removed.
func (b *builder) documents() (lines string) {
	for _, r := range b.records() {
		if r.State != store.Removed {
			lines += fmt.Sprintf("\n%s %s %s", r.Key, r.State, r.Body)
		}
	}
	return lines
}

// mustEqualARebuild checks the store, and the orphans that the builds so far have added up to.
func (b *builder) mustEqualARebuild(orphans map[string]int64) {
	b.t.Helper()
	before := b.documents()
	rebuilt := b.build(catalog.RebuildJob)
	jobstest.Equal(b.t, "the documents, against a rebuild's", before, b.documents())
	maps.DeleteFunc(orphans, func(_ string, count int64) bool { return count == 0 })
	jobstest.Equal(b.t, "the orphans, against a rebuild's", fmt.Sprint(orphans), fmt.Sprint(rebuilt.Orphans))
}

func add(orphans, more map[string]int64) map[string]int64 {
	for path, count := range more {
		orphans[path] += count
	}
	return orphans
}

func TestTheJSONThatIsWritten(t *testing.T) {
	b := newPolicies(t)
	b.build(catalog.SnapshotJob, b.deliver("claim 12,1,, 13,1,5,")...)
	// Claims are in their order, with ties by key and nulls last.
	claims := `{"id":11,"amount":7,"payments":[]},{"id":10,"amount":5,"payments":[{"id":100}]},` +
		`{"id":13,"amount":5,"payments":[]},{"id":12,"amount":null,"payments":[]}`
	jobstest.Equal(t, "the documents", b.documents(), `
P1 live {"id":1,"cover":{"name":"Car"},"claims":[`+claims+`]}
P2 live {"id":2,"cover":{"name":"Car"},"claims":[{"id":20,"amount":null,"payments":[]}]}
P3 live {"id":3,"cover":null,"claims":[]}`)
}

func TestWhichKeysAChangeReaches(t *testing.T) {
	const root, claims, payments = "policy", "policy.claims", "policy.claims.payments"
	type orphans = map[string]int64
	for _, c := range []struct {
		name, deliveries, want string
		moreOrphans            orphans
	}{
		{"a new root row", "policy 4,P4,home,", "P4", nil},
		{"a new row two levels down", "payment 200,20,", "P2", nil},
		{"a changed row", "claim 11,1,8,", "P1", nil},
		{"a moved row", "claim 10,3,5,", "P1 P3", nil},
		{"a moved row two levels down", "payment 100,20,", "P1 P2", nil},
		{"a row and its parent, both moved", "payment 100,20, ; claim 10,3,5,", "P1 P2 P3", nil},
		{"a row that is moved and moved back", "claim 20,3,, ; claim 20,2,,", "P2 P3", nil},
		{"a deleted row", "claim 10,1,5,true", "P1", orphans{payments: 1}},
		{"a shared row", "product car,Motor,", "P1 P2", nil},
		{"a row that nothing joins", "product home,House,", "", nil},
		{"a column that no document uses", "product car,Car,noted", "", nil},
		{"a row that is sent again", "claim 11,1,7,", "", nil},
		{"a deleted root row", "policy 1,P1,car,true", "P1:removed", orphans{claims: 2}},
		{"a root row with a new key", "policy 2,P7,car,", "P2:removed P7", nil},
		{"a root row that loses its key", "policy 3,,,", "P3:removed", orphans{root: 1}},
		{"a second root row", "policy 4,P3,,", "P3:conflict", nil},
		{"rows without a parent", "claim 91,9,, 92,,,", "", orphans{claims: 2}},
		{"a late parent", "policy 9,P9,, ; claim 91,9,,", "P9", orphans{claims: -1}},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newPolicies(t)
			result := b.build(catalog.SnapshotJob, b.deliver(c.deliveries)...)
			jobstest.Equal(t, "the keys written", b.written(), c.want)
			jobstest.Equal(t, "the change in orphans", fmt.Sprint(result.Orphans), fmt.Sprint(c.moreOrphans))
			b.mustEqualARebuild(add(orphans{claims: 1, payments: 1}, result.Orphans))
		})
	}
}

func TestTwoRootRowsWithOneKey(t *testing.T) {
	for _, c := range []struct{ name, setting, want string }{
		{"are a conflict", "", `P1 conflict [{"id":1},{"id":2}]`},
		{"are decided by latest", "    latest: [id desc]\n", `P1 live {"id":2,"cover":null,"claims":[]}`},
	} {
		b := newBuilder(t, policies+c.setting)
		b.build(catalog.SnapshotJob, b.deliver("policy 1,P1,, 2,P1,,")...)
		jobstest.Equal(t, "they "+c.name, b.documents(), "\n"+c.want)
		b.build(catalog.SnapshotJob, b.deliver("policy 2,P1,,true")...)
		jobstest.Equal(t, "once one is deleted", b.documents(), "\n"+`P1 live {"id":1,"cover":null,"claims":[]}`)
	}
}

func TestVerifyFindsWhatARebuildMends(t *testing.T) {
	b := newPolicies(t)
	b.deliver("policy 3,P3,,true ; claim 20,2,1,")
	tally := b.build(catalog.VerifyJob).Tally
	jobstest.Equal(t, "the keys that differ", strings.Join(tally.Examples, " "), "P2 P3")
	jobstest.Equal(t, "the keys that verify wrote", b.written(), "")
	b.build(catalog.RebuildJob)
	jobstest.Equal(t, "the keys that the rebuild wrote", b.written(), "P1 P2 P3:removed")
	if tally := b.build(catalog.VerifyJob).Tally; tally.Different != 0 || tally.Documents != 2 {
		t.Errorf("after the rebuild, got %+v", tally)
	}
}

func TestOnlyTheDocumentPastTheLimitIsTooLarge(t *testing.T) {
	b := newPolicies(t)
	b.limits.DocumentBytes = 100
	b.build(catalog.RebuildJob)
	jobstest.Equal(t, "the keys written", b.written(), "P1:too-large P2 P3")
}

func TestTheQuickLaneLeavesOutAChangeThatFansOut(t *testing.T) {
	b := newPolicies(t)
	b.build(catalog.SnapshotJob, b.deliver("policy 4,P4,car, 5,P5,car, 6,P6,car, 7,P7,car, 8,P8,car, 9,P9,car,")...)
	b.quick = true
	b.Files.Sizes.BulkRows = 0
	result := b.build(catalog.SnapshotJob, b.deliver("claim 30,3,, ; product car,Motor,")...)
	jobstest.Equal(t, "the keys written", b.written(), "P3")
	if !slices.Equal(result.Wide, []int{1}) {
		t.Errorf("got the wide changes %v, want only the product's", result.Wide)
	}
}

func TestIncrementsEqualARebuild(t *testing.T) {
	// Small ranges send the gathered rows through the lake, to several assemble tasks.
	for seed, rangeBytes := range []int64{1 << 20, 400, 10} {
		t.Run(fmt.Sprintf("seed %d, ranges of %d bytes", seed, rangeBytes), func(t *testing.T) {
			b, random := newBuilder(t, policies), rand.New(rand.NewPCG(uint64(seed), 0))
			orphans := map[string]int64{}
			for range 8 {
				changes := b.deliver(randomDelivery(random) + " ; " + randomDelivery(random) + " ; " + randomDelivery(random))
				b.Files.Sizes.RangeBytes = rangeBytes
				add(orphans, b.build(catalog.SnapshotJob, changes...).Orphans)
				b.Files.Sizes.RangeBytes = 1 << 20
				b.mustEqualARebuild(orphans)
			}
		})
	}
}

// randomDelivery draws from few values, so that rows often move, collide and lose their parents.
func randomDelivery(random *rand.Rand) string {
	id := func() int { return random.IntN(12) }
	orNull := func(value any) any { return []any{"", value, value, value, value, value}[random.IntN(6)] }
	name := []string{"policy", "product", "claim", "payment"}[random.IntN(4)]
	delivery := name
	for range 1 + random.IntN(10) {
		gone := random.IntN(6) == 0
		switch name {
		case "policy":
			delivery += fmt.Sprintf(" %d,%v,%v,%t", id(), orNull(random.IntN(30)), orNull(id()%3), gone)
		case "product":
			delivery += fmt.Sprintf(" %d,%d,%d", id()%3, id()%2, id())
		case "claim":
			delivery += fmt.Sprintf(" %d,%v,%v,%t", id(), orNull(id()), orNull(id()%3), gone)
		case "payment":
			delivery += fmt.Sprintf(" %d,%v,%t", id(), orNull(id()), gone)
		}
	}
	return delivery
}

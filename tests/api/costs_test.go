package api

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

const sites = `
tables:
  site: {key: [id], columns: {id: bigint, owner: bigint, name: {type: text, pii: true}}}
  owner: {key: [id], columns: {id: bigint}}
documents:
  owner: {table: owner, key: [id], nest: {sites: {many: site, join: {id: owner}}}}
`

func withZone(declared string) string {
	return strings.Replace(sites, "pii: true}", "pii: true}, zone: "+declared, 1)
}

// startWithSites gives a table whose runs and history are in manifests.
func startWithSites(t *testing.T, configure ...func(*node.Config)) *harness.Node {
	t.Parallel()
	n := harness.Start(t, append(configure, func(c *node.Config) { c.Sizes.PageBytes, c.Sizes.FileBytes = 16, 4<<10 })...)
	n.UseModel(sites)
	rows := "id,owner,name\n"
	for id := range 1000 {
		rows += fmt.Sprintf("%d,%d,n%[1]d\n", id, id)
	}
	n.Load("site.csv", rows, "owner.csv", "id\n1\n2\n")
	return n
}

func siteRecord(n *harness.Node) *catalog.Table {
	s := n.AwaitIdle()
	return s.Table(s.Model().Table("site").ID)
}

func revertAndWait(t *testing.T, n *harness.Node, id uint64) {
	t.Helper()
	harness.Eventually(t, "the revert is taken", func() bool {
		_, err := n.Revert(harness.Context(t), id)
		return err == nil
	})
	if d := n.Settled(id); d.Status != catalog.Reverted {
		t.Fatalf("got %+v", d)
	}
}

func owner(n *harness.Node, id int) harness.Response {
	return n.Request("GET", fmt.Sprint("/v1/documents/owner/", id), "")
}

func expectRows(t *testing.T, n *harness.Node, query, want string) {
	t.Helper()
	if got := n.Rows(query); got != want {
		t.Errorf("%s\n got %s\nwant %s", query, got, want)
	}
}

func TestARevertRewritesOnlyTheKeysThatItReaches(t *testing.T) {
	n := startWithSites(t)
	base := siteRecord(n).Indexes[model.KeyIndex][0]
	moved := n.Load("site-2.csv", "id,owner,name\n1,2,moved\n5000,2,new\n")
	revertAndWait(t, n, moved.ID)

	runs := siteRecord(n).Indexes[model.KeyIndex]
	if rows, _ := catalog.Totals(runs[len(runs)-1]); len(base) != 1 || base[0].Lists < 3 || runs[0][0].Name != base[0].Name || rows != 2 {
		t.Errorf("the run was %+v, and the runs are %+v", base, runs)
	}
	expect(t, owner(n, 1), 200, `"name":"n1"`)
	expect(t, owner(n, 2), 200, `"name":"n2"`, "!moved", "!new")
	expectRows(t, n, "select count(*), max(id) from site", "1000,999")
	n.Verified("owner")
}

func TestANewColumnReadsFilesAgainOnlyIfOneMayHaveIt(t *testing.T) {
	for name, c := range map[string]struct {
		file, content, column string
		readsAgain            bool
		want                  string
	}{
		"no file has it":           {"site-2.csv", "id,owner,name\n1,1,a\n", "{type: text, optional: true}", false, "null"},
		"a file has another field": {"site-2.csv", "id,owner,name,floors\n1,1,a,3\n", "text", false, "null"},
		"a file has it":            {"site-2.csv", "id,owner,name,ZONE\n1,1,a,wet\n", "text", true, `"wet"`},
		"a JSON line has it": {
			"site-2.ndjson", `{"id":7,"owner":7,"name":"b"}` + "\n" + `{"id":1,"owner":1,"name":"a","zone":"wet"}`, "text", true, `"wet"`,
		},
		"it is from a spare field":    {"site-2.csv", "id,owner,name,risk\n1,1,a,wet\n", "{type: text, from: risk}", true, `"wet"`},
		"it is from another column":   {"site-2.csv", "id,owner,name\n1,1,a\n", "{type: text, from: owner}", true, `"1"`},
		"it is from inside an object": {"site-2.ndjson", `{"id":1,"owner":1,"name":"a","risk":{"zone":"wet"}}`, "{type: text, from: risk.zone}", true, `"wet"`},
		"it is a constant":            {"site-2.csv", "id,owner,name\n1,1,a\n", "{type: text, from: {value: dry}}", true, `"dry"`},
	} {
		t.Run(name, func(t *testing.T) {
			n := startWithSites(t)
			n.Load(c.file, c.content)
			before := state.FilesOf(siteRecord(n))
			n.UseModel(withZone(c.column))
			if kept := maps.EqualFunc(before, state.FilesOf(siteRecord(n)), func(_, _ catalog.File) bool { return true }); kept == c.readsAgain {
				t.Errorf("whether the files are kept is %v", kept)
			}
			expect(t, owner(n, 1), 200, `"zone":`+c.want)
			n.Verified("owner")
		})
	}
}

func TestOldFilesAndNewOnesReadAsOneTableAfterAColumnIsAdded(t *testing.T) {
	n := startWithSites(t)
	n.UseModel(withZone("{type: text, optional: true}"))
	expectRows(t, n, "select count(*), count(zone) from site", "1000,0")
	wet := n.Load("site-2.csv", "id,owner,name,zone\n1,1,a,wet\n2,2,b,wet\n")
	n.Load("site-3.csv", "id,owner,name\n1,1,c\n")
	expect(t, owner(n, 1), 200, `"name":"c","zone":"wet"`)
	expectRows(t, n, "select count(*), count(zone) from site", "1000,2")
	expectRows(t, n.As(model.Reader), "select count(*), count(zone), count(name) from history.site", "1003,2,0")

	revertAndWait(t, n, wet.ID)
	expect(t, owner(n, 1), 200, `"name":"c","zone":null`)
	expect(t, owner(n, 2), 200, `"name":"n2","zone":null`)
	for i := range 20 { // so that old and new files are merged
		n.Load(fmt.Sprintf("site-4%d.csv", i), fmt.Sprintf("id,owner,name,zone\n%d,3,d,dry\n", 10+i))
	}
	n.AwaitIdle()
	expectRows(t, n, "select count(*), count(zone) from site", "1000,20")
	n.Verified("owner")
}

func TestOldRevertsLeaveTheStateAndStillCount(t *testing.T) {
	n := startWithSites(t, func(c *node.Config) { c.Sizes.LedgerFiles = 2 })
	for i := range 8 {
		revertAndWait(t, n, n.Load(fmt.Sprintf("site-%d.csv", i), fmt.Sprintf("id,owner,name,zone\n1,1,wrong%d,unreadable\n", i)).ID)
	}
	if listed := siteRecord(n).Reverted; len(listed) > 2 {
		t.Errorf("the state lists %v", listed)
	}
	expectRows(t, n, "select count(*) from history.site", "1000")
	revertAndWait(t, n, n.Load("site-9.csv", "id,owner,name\n1,1,wrong\n").ID)
	expect(t, owner(n, 1), 200, `"name":"n1"`)
	// The reverted files would not fit this model, if they were read.
	n.UseModel(withZone("{type: bigint, optional: true}"))
	expect(t, owner(n, 1), 200, `"name":"n1","zone":null`)
}

func TestOldReplacementsLeaveTheStateAndStillCount(t *testing.T) {
	t.Parallel()
	n := harness.Start(t, func(c *node.Config) { c.Sizes.LedgerFiles = 2 })
	const monthly = "tables: {rate: {mode: replace, replace_by: [month], key: [month, code], columns: {month: bigint, code: text}}}"
	n.UseModel(monthly)
	var second []uint64
	for month := range 15 {
		n.Load(fmt.Sprintf("rate-1%d.csv", month), fmt.Sprintf("month,code\n%d,old\n", month))
		second = append(second, n.Load(fmt.Sprintf("rate-2%d.csv", month), fmt.Sprintf("month,code\n%d,new\n", month)).ID)
	}
	s := n.AwaitIdle()
	if listed := s.Table(s.Model().Table("rate").ID).Replaces; len(listed) > 8 {
		t.Errorf("the state lists %v", listed)
	}
	revertAndWait(t, n, second[0])
	expectRows(t, n, "select count(*), sum(month) filter (code = 'old'), count(*) filter (code = 'old') from rate", "15,0,1")
	n.UseModel(strings.Replace(monthly, "month: bigint", `month: "decimal(4,0)"`, 1))
	expectRows(t, n, "select count(*), count(*) filter (code = 'old') from rate", "15,1")
}

func TestAnOlderFileIsHeldAlthoughTheNewerOneIsArchived(t *testing.T) {
	t.Parallel()
	n := harness.Start(t, func(c *node.Config) { c.Sizes.LedgerFiles = 2 })
	n.UseModel("tables: {rate: {mode: replace, replace_by: [zone], files: 'rate*_{day}.csv', key: [zone], columns: {zone: bigint, day: date}}}")
	rate := func(zone int, day string) client.Delivery {
		return n.Send(fmt.Sprintf("rate%d_%s.csv", zone, day), fmt.Sprintf("zone\n%d\n", zone))
	}
	rate(1, "2026-02-01")
	may := rate(1, "2026-05-01")
	for zone := range 12 {
		rate(2+zone, "2026-06-01")
	}
	if s := n.AwaitIdle(); s.Table(s.Model().Table("rate").ID).Replays().HasReplacement(may.ID) {
		t.Fatal("the state still has the replacement")
	}
	expectHeld := func(day, newer string) {
		t.Helper()
		d := rate(1, day)
		if d.Status != catalog.Held || !strings.Contains(d.Error.Detail, "as of "+newer) {
			t.Fatalf("the file of %s is %s: %+v", day, d.Status, d.Error)
		}
		expect(t, n.Request("POST", fmt.Sprintf("/v1/deliveries/%d/discard", d.ID), ""), 200)
	}
	expectHeld("2026-03-01", "2026-05-01")
	revertAndWait(t, n, may.ID)
	expectHeld("2026-01-01", "2026-02-01")
	if rate(1, "2026-04-01").Status != catalog.Served || rate(99, "2020-01-01").Status != catalog.Served {
		t.Error("a file that replaces no newer one is not served")
	}
}

func TestModelsThatShapedADocumentLeaveTheStateToo(t *testing.T) {
	t.Parallel()
	n := harness.Start(t, forgetful)
	for i := range 12 {
		n.UseModel(
			fmt.Sprintf("tables: {t: {key: [id], columns: {id: bigint}}}\ndocuments: {t: {table: t, key: [id], nest: {n%d: {one: t, join: {id: id}}}}}", i),
		)
	}
	if s := n.AwaitIdle(); s.Models.Len() > 6 {
		t.Errorf("the state has %d versions", s.Models.Len())
	}
}

func TestOldModelsLeaveTheStateAndStillCount(t *testing.T) {
	n := startWithSites(t, forgetful)
	described := func(text string, i int) string {
		return strings.Replace(text, "owner: {key", fmt.Sprintf("owner: {description: take %d, key", i), 1)
	}
	n.UseModel(described(withZone("text"), 0))
	zone := n.AwaitIdle().Model().Table("site").Column("zone").ID
	n.UseModel(described(sites, 1))
	n.UseModel(described(sites, 2))
	n.Load("site-2.csv", "id,owner,name\n1,1,secret\n")
	builtBy := n.AwaitIdle().Cluster.Model
	for i := range 10 {
		n.UseModel(described(sites, 3+i))
	}
	if s := n.AwaitIdle(); s.Models.Len() > 6 || s.ModelAt(builtBy) != nil {
		t.Fatalf("the state has %d versions: %v", s.Models.Len(), slices.Collect(s.Models.All()))
	}
	n.Restart()
	expect(t, owner(n.As(model.Reader), 1), 200, `"name":null`)
	n.UseModel(strings.Replace(withZone("text"), "owner: bigint", "owner: bigint, site_id: {type: bigint, from: id}", 1))
	expect(t, owner(n, 1), 200, `"site_id":1`, "secret")
	if again := n.AwaitIdle().Model().Table("site").Column("zone").ID; again != zone {
		t.Errorf("the column had the ID %d, and now has %d", zone, again)
	}
}

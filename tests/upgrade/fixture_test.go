package upgrade

import (
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/node"
	"dossier/query/search"
	"dossier/query/sql/duck"
	"dossier/storage/store"
	"dossier/storage/store/embedded"
	"dossier/tests/harness"
)

func TestMain(m *testing.M) {
	duck.ServeIfChild()
	os.Exit(m.Run())
}

// fixture is a node of today's code, on a copy of the folder that the release wrote.
type fixture struct {
	*harness.Node
	released record
	backup   string
}

// copyFixture does not start the node.
func copyFixture(t *testing.T) fixture {
	t.Parallel()
	folder := unpack(t, folderFile)
	n := harness.New(t, func(c *node.Config) {
		// The fixture's old versions grow older each day, and must not be pruned.
		c.Data, c.Retention = filepath.Join(folder, "data"), century
	})
	return fixture{n, readRecord(t), filepath.Join(folder, "dossier.backup")}
}

func (f fixture) policy(number string) harness.Response {
	return f.Request("GET", "/v1/documents/policy/"+number, "")
}

// awaitView waits until the materialised view, and the documents that nest it, have followed the payments.
func awaitView(t *testing.T, n *harness.Node) {
	n.AwaitRows("select policy, paid from totals order by 1", n.Rows("select policy, sum(amount) from payment group by 1 order by 1"))
	harness.Eventually(t, "no job runs", func() bool { return n.Rows("select count(*) from system.jobs where status = 'running'") == "0" })
}

func revert(t *testing.T, n *harness.Node, id uint64) {
	_, err := n.Revert(harness.Context(t), id)
	harness.Check(t, err)
	if d := n.Settled(id); d.Status != catalog.Reverted {
		t.Fatalf("delivery %d is %s: %+v", id, d.Status, d.Error)
	}
}

func TestTheReleasesFolderGivesTheSameAnswers(t *testing.T) {
	f := copyFixture(t)
	// The second start reads whatever the first has migrated.
	for range 2 {
		f.Restart()
		f.released.requireSameAnswers(t, f.Node)
		f.Verified("policy")
	}
}

func TestTheReleasesSearchEntriesAreReplacedByThemselves(t *testing.T) {
	f := copyFixture(t)
	f.Restart()
	f.Await("the old entries are gone", func(s *state.State) bool {
		document := s.Documents.Get("policy")
		return document.SearchFormat == 2 && !document.HasOldEntries && s.Jobs.Len() == 0
	})
	harness.Expect(t, f.Request("GET", "/v1/documents/policy?town.is=léeds", ""), http.StatusOK, "P-1")
	harness.Check(t, f.Stop())
	stored, err := embedded.Open(filepath.Join(f.Config.Data, "store"), 8<<20, slog.New(slog.DiscardHandler))
	harness.Check(t, err)
	defer stored.Close()
	entries, err := stored.Scan(t.Context(), search.Terms("policy"), store.Scan{AsOf: store.Latest})
	if err != nil || len(entries) == 0 || slices.ContainsFunc(entries, func(r store.Record) bool { return !strings.Contains(r.Key, "~\x00") }) {
		t.Errorf("the store has %+v (%v)", entries, err)
	}
}

func TestTheReleasesViewBecomesIncrementalByItself(t *testing.T) {
	f := copyFixture(t)
	f.Restart()
	f.AwaitRows("select is_incremental, is_current from system.views where name = 'totals'", "true,true")
	f.released.requireSameAnswers(t, f.Node)
	job, err := f.Run(harness.Context(t), client.NewJob{Kind: catalog.VerifyViewJob, View: "totals"})
	if err != nil || job.Error != "" || job.Tally.Rows == 0 || job.Tally.Different > 0 {
		t.Errorf("%+v, %v", job, err)
	}
}

func TestAScrubGivesTheReleasesFilesTheirChecksums(t *testing.T) {
	f := copyFixture(t)
	f.Restart()
	scrub := func() {
		job, err := f.Scrub(harness.Context(t), false)
		if err != nil || job.Status != client.JobDone {
			t.Fatalf("%+v, %v", job, err)
		}
	}
	scrub()
	s := f.AwaitIdle()
	if s.Cluster.Repairs != 0 {
		t.Fatal("the release's files were taken for damaged ones")
	}
	// Parquet has no checksum over its footer, which ends eight bytes before the file does.
	path := filepath.Join(f.Config.Data, "lake", s.Table(s.Model().Table("policy").ID).Indexes["key"][0][0].Name)
	content, err := os.ReadFile(path)
	harness.Check(t, err)
	content[len(content)-12] ^= 1
	harness.Check(t, os.WriteFile(path, content, 0o600))
	scrub()
	if f.AwaitIdle().Cluster.Repairs != 1 {
		t.Error("the damage was not found")
	}
	f.released.requireSameAnswers(t, f.Node)
}

func TestTheReleasesFolderOpensYearsLater(t *testing.T) {
	f := copyFixture(t)
	f.Config.Clock = func() time.Time { return time.Now().AddDate(10, 0, 0) }
	f.Restart()
	f.released.requireSameAnswers(t, f.Node)
	_, err := f.TrustClock(harness.Context(t))
	harness.Check(t, err)
	f.AwaitIdle()
	f.released.requireSameAnswers(t, f.Node)
	f.Load("payment-6.csv", paymentHeader+"2,66.00\n")
	harness.Expect(t, f.policy("P-2"), http.StatusOK, `{"amount":66.00}`)
}

func TestTheReleasesBackupIsRestored(t *testing.T) {
	f := copyFixture(t)
	f.LoseState()
	found, err := f.Restore(node.RestoreOptions{File: f.backup})
	if err != nil || found.FileDelivery >= found.LastDelivery || found.LastDelivery != f.released.Deliveries["reverted"] {
		t.Fatalf("the restore must go on from the file to the journal's last delivery: %+v, %v", found, err)
	}
	f.Restart()
	f.UseModel(book)
	f.AwaitIdle()
	f.released.requireSameAnswers(t, f.Node)
	f.Load("payment-6.csv", paymentHeader+"2,66.00\n")
	harness.Expect(t, f.policy("P-2"), http.StatusOK, `{"amount":66.00}`)
	f.Verified("policy")
}

func TestTheReleasesFolderGoesOnWorking(t *testing.T) {
	f := copyFixture(t)
	f.Restart()
	ids := f.released.Deliveries
	shows := func(number string, parts ...string) {
		t.Helper()
		awaitView(t, f.Node)
		harness.Expect(t, f.policy(number), http.StatusOK, parts...)
		f.Verified("policy")
	}

	t.Log("a repeat of an archived file")
	if d := f.Send("payment-1.csv", firstPayments); d.Status != catalog.Duplicate || d.DuplicateOf != ids["first"] {
		t.Fatalf("got %+v", d)
	}

	t.Log("a delivery, whose rows meet the release's versions and deletes")
	f.Load("policy.csv", policyHeader+"\n1,P-1,ACME,1,1.00,2024-01-31,1\n2,P-2,BIRCH,1,95.00,2024-02-29,3\n3,P-3,ACME,3,1.00,1999-12-31,1\n")
	shows("P-1", `"premium":1300.00`)
	shows("P-2", `"premium":95.00`, "Silva")
	harness.Expect(t, f.policy("P-3"), http.StatusNotFound)
	harness.Expect(t, f.Request("GET", "/v1/documents/policy?town=lee", ""), http.StatusOK, "P-1", "P-2")
	harness.Expect(t, f.Request("GET", "/v1/documents/policy?town=york", ""), http.StatusOK, "!P-2")

	t.Log("corrections, in a file that the release gave and in one that is made now")
	f.Load(fmt.Sprintf("payment_%d.corrections.csv", ids["quarantined"]), strings.ReplaceAll(f.released.Corrections, "six", "6.00"))
	shows("P-1", `{"amount":6.00}`, `"paid":21.75`)
	var corrections strings.Builder
	harness.Check(t, f.Corrections(harness.Context(t), ids["quarantined early"], "payment", &corrections))
	f.Load(fmt.Sprintf("payment_%d.corrections.csv", ids["quarantined early"]), strings.ReplaceAll(corrections.String(), "four", "4.00"))
	shows("P-2", `{"amount":4.00}`, `"paid":514.00`)

	for _, id := range []uint64{ids["quarantined"], ids["quarantined early"]} {
		again := "policy,amount,_from_file,_from_line,_error\n2,4.0,,,\n"
		if d := f.Send(fmt.Sprintf("payment_%d.corrections (1).csv", id), again); d.Status != catalog.Held {
			t.Fatalf("a second copy of the corrections to delivery %d is %s", id, d.Status)
		}
	}

	t.Log("a revert of an archived delivery")
	revert(t, f.Node, ids["to revert"])
	shows("P-2", "!500.00", `"paid":14.00`)

	t.Log("a change of columns, which reads the archived originals again")
	f.UseModel(strings.NewReplacer(
		"      revision: bigint\n", "      revision: bigint\n      broker: {type: text, optional: true}\n",
		`"decimal(8,2)"`, `"decimal(9,3)"`).Replace(book))
	shows("P-1", `"broker":"Hale"`, `{"amount":10.500}`, `"paid":21.750`, "!9000")
	shows("P-2", `"broker":"Ives"`, `"paid":14.000`)

	t.Log("the release of the held delivery")
	_, err := f.Release(harness.Context(t), ids["held"])
	harness.Check(t, err)
	if d := f.Settled(ids["held"]); d.Status != catalog.Served {
		t.Fatalf("got %+v", d)
	}
	f.Restart()
	shows("P-1", `"covers":[]`, `"paid":21.750`)
}

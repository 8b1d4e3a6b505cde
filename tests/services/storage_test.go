//go:build services

package services

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"dossier/model"
	"dossier/node"
	"dossier/storage/lake/hdfs"
	"dossier/storage/lake/laketest"
	"dossier/storage/store/hbase"
	"dossier/storage/store/storetest"
	"dossier/tests/harness"
	"dossier/tests/property"
)

func TestHDFSMeetsTheContract(t *testing.T) {
	laketest.Run(t, servers(t).Lake(unusedName()), hdfs.Site{})
}

func TestHBaseMeetsTheContract(t *testing.T) {
	storetest.Run(t, servers(t).Store(unusedName()), hbase.Site{})
}

func TestRandomDeliveriesOnHadoop(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { property.Play(t, 1000+seed, onHadoop(t)) })
	}
}

func TestADocumentLargerThanAnHBaseCell(t *testing.T) {
	n := harness.Start(t, onHadoop(t))
	n.UseModel(`
tables:
  fleet: {key: [id], columns: {id: bigint}}
  note: {key: [id], columns: {id: bigint, fleet: bigint, body: text, author: {type: text, pii: true}}}
documents:
  fleet: {table: fleet, key: [id], nest: {notes: {many: note, join: {id: fleet}}}}
`)
	var notes strings.Builder
	for i := range 2400 {
		fmt.Fprintf(&notes, "%d,1,%s,secret\n", i, strings.Repeat("x", 10_000))
	}
	n.Load("fleet.csv", "id\n1\n", "note.csv", "id,fleet,body,author\n"+notes.String())

	whole, masked := n.Request("GET", "/v1/documents/fleet/1", ""), n.As(model.Reader).Request("GET", "/v1/documents/fleet/1", "")
	if strings.Count(whole.Body, `"author":"secret"`) != 2400 || strings.Count(masked.Body, `"author":null`) != 2400 {
		t.Fatalf("got %d bytes, and %d masked", len(whole.Body), len(masked.Body))
	}
	if exported, _ := n.Exported("fleet"); exported != whole.Body+"\n" {
		t.Error("the export differs from the lookup")
	}
	n.Verified("fleet")
}

func TestACopyOfTheLakeIsNotRestoredOverTheOriginalsStore(t *testing.T) {
	n := startWithPolicies(t, func(c *node.Config) { c.Store = servers(t).Store(unusedName()) })
	harness.Check(t, n.Stop())
	n.Config.Lake = t.TempDir()
	harness.Check(t, os.CopyFS(n.Config.Lake, os.DirFS(n.Config.Data+"/lake")))
	if _, err := n.Restore(node.RestoreOptions{}); err == nil || !strings.Contains(err.Error(), "still the original's") {
		t.Fatalf("got %v", err)
	}
}

func TestASingleHostMovesToHadoop(t *testing.T) {
	harness.MovesWhole(t, servers(t).Lake(unusedName()), servers(t).Store(unusedName()))
}

func TestAFirstBuildSplitsItsTableAndCompressesIt(t *testing.T) {
	prefix := unusedName()
	n := harness.Start(t, onHadoop(t), func(c *node.Config) {
		c.Store, c.Sizes.BulkRows, c.Sizes.RegionBytes = servers(t).Store(prefix), 100, 4<<10
	})
	n.UseModel("tables: {policy: {key: [id], columns: {id: bigint}}}\ndocuments: {policy: {table: policy, key: [id]}}")
	rows := "id\n"
	var keys []string
	for id := range 2000 {
		rows, keys = rows+fmt.Sprintln(id), append(keys, fmt.Sprint(id))
	}
	n.Load("policy.csv", rows)
	n.Verified("policy")

	regions, err := servers(t).KeysByRegion(harness.Context(t), prefix+".policy", keys)
	if counts := slices.Collect(maps.Values(regions)); err != nil || len(counts) < 8 || slices.Max(counts) > 2*slices.Min(counts) {
		t.Errorf("the regions have %v keys; %v", regions, err)
	}
	if compression, err := servers(t).Compression(prefix + ".policy"); err != nil || compression == "NONE" {
		t.Errorf("the table's compression is %q; %v", compression, err)
	}
}

//go:build services

package services

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tsuna/gohbase"
	"github.com/tsuna/gohbase/hrpc"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/tests/damage"
	"dossier/tests/harness"
)

var damageSeed = flag.Uint64("damage-seed", 1, "chooses the files, the cells and the bits")

func TestDamageInHDFS(t *testing.T) {
	t.Parallel()
	damage.HarmLake(t, *damageSeed, onHadoop(t))
}

// bookOnHadoop also gives ZooKeeper's address, and the start of the tables' names.
func bookOnHadoop(t *testing.T) (b *damage.Book, quorum, prefix string) {
	t.Parallel()
	b = damage.Fill(t, harness.Start(t, onHadoop(t), damage.Small), *damageSeed)
	location, err := url.Parse(b.Config.Store)
	harness.Check(t, err)
	return b, location.Host, strings.Trim(location.Path, "/") + "."
}

func TestDamageByALostHBaseTableIsAnErrorUntilItIsFilledAgain(t *testing.T) {
	b, _, prefix := bookOnHadoop(t)
	collections := []string{"_cluster"}
	for _, collection := range []catalog.Collection{catalog.Versions, catalog.SearchEntries, catalog.BuildRecords, catalog.ChangeLists} {
		collections = append(collections, collection.Of("policy"))
	}
	for i, collection := range collections {
		for how, lose := range []func(context.Context, string) error{servers(t).DropTable, servers(t).TruncateTable} {
			t.Logf("%s is %s", collection, []string{"dropped", "truncated"}[how])
			mark := b.AwaitIdle().Cluster.Store
			harness.Check(t, lose(harness.Context(t), prefix+collection))
			if collection == "_cluster" { // no lookup reads it, so only the node's watch on the store finds the loss
				b.Await("the store is marked again", func(s *state.State) bool { return s.Cluster.Store != mark })
			}
			harness.Eventually(t, "the answers come back without a scrub", func() bool {
				b.IsNeverWrong()
				return b.Ready() && b.Request("GET", b.Lasting[0], "").StatusCode == http.StatusOK &&
					b.Request("GET", b.Lasting[1], "").StatusCode == http.StatusOK
			})
			b.IsMended()
			// A delivery writes to each table, so that the next one to be lost is there and has rows.
			b.Load(fmt.Sprintf("pay_9%d%d.csv", i, how), fmt.Sprintf("id,policy,amount,ref\n1,1,%d,%d\n", i, how))
			b.Historic = nil
			b.Learn()
		}
	}
}

// HBase checks its own files. These cells are changed above that, as a faulty memory or a stray client would do it.
func TestDamageInAnHBaseCellIsNeverServed(t *testing.T) {
	b, quorum, prefix := bookOnHadoop(t)
	hbase := gohbase.NewClient(quorum)
	defer hbase.Close()
	for _, column := range []string{"json", "meta"} {
		for _, harm := range damage.Harms {
			key := fmt.Sprint(b.IntN(10))
			t.Logf("%s of %s is %s", column, key, harm.Name)
			get, err := hrpc.NewGetStr(t.Context(), prefix+"policy", key, hrpc.Families(map[string][]string{"d": {column}}))
			harness.Check(t, err)
			found, err := hbase.Get(get)
			harness.Check(t, err)
			cell := found.Cells[0]
			cells := map[string]map[string][]byte{"d": {column: harm.Do(b.Rand, bytes.Clone(cell.Value))}}
			put, err := hrpc.NewPutStr(t.Context(), prefix+"policy", key, cells, hrpc.TimestampUint64(*cell.Timestamp))
			harness.Check(t, err)
			_, err = hbase.Put(put)
			harness.Check(t, err)
			if b.IsNeverWrong() == 0 {
				t.Fatal("no question met the damage")
			}
			b.IsMended()
		}
	}
}

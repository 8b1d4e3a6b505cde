package replicas

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"dossier/client"
	"dossier/tests/erasure"
	"dossier/tests/google"
	"dossier/tests/harness"
)

const holders = "subjects: {person: {table: policy}}\n"

var changeTables = regexp.MustCompile(`\w+_changes_\d+`)

var marks = []string{erasure.Mark("first"), erasure.Mark("second")}

// giveTwoVersions changes policies 1 and 2 twice. Arrived says whether the replica has a text.
func (s site) giveTwoVersions(arrived func(text string) bool) {
	for i, mark := range marks {
		s.policies("1,ACME,active,"+mark+",", fmt.Sprintf("2,BIRCH,active,Bob %d,", i))
		harness.Eventually(s.t, "the replica has the change", func() bool { return arrived(mark) })
	}
}

func (s site) erase(want client.ErasureStatus) client.Receipt {
	receipt, err := s.Erase(harness.Context(s.t), "person", client.People{Keys: [][]string{{"1"}}, Reason: "a test"})
	harness.Check(s.t, err)
	return s.awaitReceipt(receipt.ID, want)
}

func (s site) awaitReceipt(id uint64, want client.ErasureStatus) (receipt client.Receipt) {
	s.await("true", func() string {
		receipt, _ = s.Receipt(harness.Context(s.t), id)
		if receipt.Status != want {
			return fmt.Sprint(receipt)
		}
		return "true"
	})
	return receipt
}

func TestBigQueryIsPurgedByANewCopy(t *testing.T) {
	t.Parallel()
	bq := google.StartBigQuery(t)
	s := start(t, holders+"replicas: {bq: {tables: [policy, claim], documents: [policy], pii: true, every: 1s, bigquery: "+bq.Settings()+"}}")
	everything := func() (all string) {
		for _, table := range changeTables.FindAllString(bq.Tables(), -1) {
			all += bq.Rows("select t::text from {" + table + "} t")
		}
		return all
	}
	s.giveTwoVersions(func(text string) bool { return strings.Count(everything(), text) == 2 })
	claims := regexp.MustCompile(`claim_changes_\d+`).FindAllString(bq.Tables(), 1)[0]
	has(t, fmt.Sprint(s.erase(client.ErasureDone).Places), "replica bq done")
	has(t, everything(), "!"+marks[0], "!"+marks[1], "Bob 1")
	has(t, bq.Tables(), claims)
}

func TestAPausedIcebergReplicaKeepsTheReceiptWaiting(t *testing.T) {
	t.Parallel()
	path := t.TempDir()
	s := start(t, holders+"replicas: {lake: {tables: [policy], documents: [policy], pii: true, every: 1s, iceberg: {namespace: book, path: "+path+"}}}")
	s.giveTwoVersions(func(text string) bool {
		return strings.Contains(s.iceberg("policy", "holder"), text) && strings.Contains(s.iceberg("policy_documents", "document"), text)
	})
	s.steer("lake", "pause")
	receipt := s.erase(client.ErasureWaiting)
	has(t, fmt.Sprint(receipt.Places), "replica lake waiting")
	s.Restart()
	s.steer("lake", "resume")
	s.awaitReceipt(receipt.ID, client.ErasureDone)
	found := erasure.Search(t, append([]string{"Bob 0"}, marks...), path, s.Config.Data)
	if len(found) != 1 || len(erasure.Search(t, []string{"Bob 0"}, path)) == 0 {
		t.Errorf("want only someone else's old version: %v", found)
	}
}

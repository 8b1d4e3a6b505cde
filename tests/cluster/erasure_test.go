package cluster

import (
	"fmt"
	"testing"

	"dossier/client"
	"dossier/tests/erasure"
	"dossier/tests/harness"
)

func TestAnErasureWaitsForANodeThatIsDown(t *testing.T) {
	c := start(t, "abc")
	leader, mark := c.leader(), erasure.Mark("a key")
	leader.UseModel(`
tables:
  policy: {key: [id], columns: {id: bigint, holder: {type: text, pii: true}}}
  login: {key: [email], columns: {email: {type: text, pii: true}}}
subjects: {person: {table: login}}
`)
	leader.Load("login.csv", "email\n"+mark+"\n")
	down := c.others(leader)[0]
	expect(t, down.Request("GET", "/v1/deliveries", ""), 200, "login.csv")
	harness.Check(t, down.Stop())
	if erasure.Search(t, []string{mark}, down.Config.Data)[mark] == nil {
		t.Fatal("the node's log should have the key, in the bounds of a file")
	}

	receipt, err := leader.Erase(harness.Context(t), "person", client.People{Keys: [][]string{{mark}}, Reason: "a test"})
	harness.Check(t, err)
	receipt, err = leader.AwaitReceipt(harness.Context(t), receipt.ID)
	harness.Check(t, err)
	harness.Has(t, fmt.Sprint(receipt.Status, receipt.Places), "waiting[{answers done", "{nodes waiting node "+down.id()+" is down")
	leader.Load("login.csv", "email\nbob@example.com\n")

	down.launch()
	harness.Eventually(t, "the receipt says done", func() bool {
		receipt, err = c.leader().Receipt(harness.Context(t), receipt.ID)
		return err == nil && receipt.Status == client.ErasureDone
	})
	folders := []string{c.lake}
	for _, m := range c.nodes {
		folders = append(folders, m.Config.Data)
	}
	if found := erasure.Search(t, []string{mark}, folders...); len(found) > 0 {
		t.Errorf("the key is still in %v", found)
	}
	down.Load("login.csv", "email\ncy@example.com\n")
}

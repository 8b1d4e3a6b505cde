package cluster

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"dossier/node"
	"dossier/tests/harness"
)

func TestABatchOutlivesItsNodeAndEveryNodeHasOneHostKeyAndOutbox(t *testing.T) {
	c := start(t, "abc", func(config *node.Config) { config.SFTP = "127.0.0.1:0" })
	key, hostKey := harness.NewSSHKey(), c.nodes[0].HostKey()
	c.nodes[0].UseModel(book + fmt.Sprintf(`senders: {acme: {ssh_keys: [%q], tables: [policy, event], marker: "*.done"}}`, key.Public))
	login := func(m *member) *harness.Session {
		session, err := m.DialSFTP(t, "acme", key, hostKey)
		harness.Check(t, err)
		return session
	}
	lost := c.leader()
	first, others := login(lost), c.others(lost)
	unfinished, err := first.Create("event-2.csv")
	harness.Check(t, errors.Join(err, first.Put("event-1.csv", "policy,what\n2,staged\n")))
	_, err = unfinished.Write([]byte("policy,what\n2,cut off\n"))
	harness.Check(t, err)
	lost.kill()

	second := login(others[0])
	harness.Eventually(t, "a file is taken", func() bool { return second.Put("policy.csv", "id,holder\n2,Bo\n") == nil })
	harness.Check(t, second.Put("night.done", ""))
	if receipt := login(others[1]).Receipt(t, "event-1.csv.2.json"); !strings.Contains(receipt, `"new": 2`) {
		t.Errorf("got %s", receipt)
	}
	expect(t, others[1].get(2), 200, `{"id":2,"holder":"Bo","events":[{"what":"staged"}]}`)
}

package erasure

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"dossier/client"
	"dossier/node"
	"dossier/tests/harness"
)

// office is a node on which party 1 gets erased, and everyone else must keep what they have.
type office struct {
	*harness.Node
	t *testing.T
}

func openOffice(t *testing.T, book string, configure ...func(*node.Config)) office {
	t.Parallel()
	o := office{harness.Start(t, configure...), t}
	o.UseModel(book)
	return o
}

func (o office) ask(key string) uint64 {
	o.t.Helper()
	receipt, err := o.Erase(harness.Context(o.t), "person", client.People{Keys: [][]string{{key}}, Reason: "a test", EvenIfUnknown: true})
	harness.Check(o.t, err)
	return receipt.ID
}

func (o office) await(request uint64) {
	o.t.Helper()
	if receipt, err := o.AwaitReceipt(harness.Context(o.t), request); err != nil || receipt.Status != client.ErasureDone {
		o.t.Fatalf("the receipt is %+v, %v", receipt, err)
	}
}

func (o office) erase(key string) { o.t.Helper(); o.await(o.ask(key)) }

func (o office) expect(query, want string) {
	o.t.Helper()
	if got := o.Rows(query); got != want {
		o.t.Errorf("%s\n got %s\nwant %s", query, got, want)
	}
}

func (o office) revert(d client.Delivery) {
	harness.Eventually(o.t, "the revert is taken", func() bool { _, err := o.Revert(harness.Context(o.t), d.ID); return err == nil })
	o.Settled(d.ID)
}

func (o office) original(d client.Delivery) harness.Response {
	return o.Request("GET", fmt.Sprintf("/v1/deliveries/%d/files/1", d.ID), "")
}

func (o office) now() time.Time {
	return time.UnixMilli(int64(o.Running.Coordinator.State().Cluster.Stamp))
}

func (o office) exported(document string, at time.Time) string {
	o.t.Helper()
	var lines strings.Builder
	_, err := o.Export(harness.Context(o.t), document, at, &lines)
	harness.Check(o.t, err)
	return lines.String()
}

func (o office) hasNoByteOf(marks ...string) {
	o.t.Helper()
	if found := Search(o.t, marks, o.Config.Data); len(found) > 0 {
		o.t.Errorf("still stored: %v", found)
	}
}

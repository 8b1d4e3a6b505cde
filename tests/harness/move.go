package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dossier/model"
	"dossier/node"
)

// MovesWhole takes an embedded node to that lake and store, after tries that are cut off, and requires the same answers from it.
func MovesWhole(t *testing.T, lake, store string) {
	n := Start(t)
	n.UseModel(`
tables: {policy: {key: [id], columns: {id: bigint, town: text, holder: {type: text, pii: true}}}}
documents: {policy: {table: policy, key: [id], find: {town: town}}}
`)
	requests := []string{"/v1/exports/policy", "/v1/versions/policy/1", "/v1/documents/policy?town=town4", "/v1/deliveries/1/files/1", "/v1/documents/policy/7"}
	for day := range 5 {
		n.Load(fmt.Sprintf("policy-%d.csv", day), fmt.Sprintf("id,town,holder\n1,town%d,a\n%d,town,b\n", day, 2+day))
		requests = append(requests, "/v1/exports/policy?as_of="+time.Now().UTC().Format(time.RFC3339Nano))
	}
	answers := func() (all string) {
		for _, path := range requests {
			response := n.Request("GET", path, "")
			all += fmt.Sprintln(path, response.StatusCode, response.Body)
		}
		return all + n.As(model.Reader).Rows("select * from history.policy order by all")
	}
	moved := n.Config
	moved.Lake, moved.Store = lake, store
	refusal := func(want string) {
		t.Helper()
		if _, err := node.Move(t.Context(), moved, node.MoveOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("got %v, want %q", err, want)
		}
	}
	refusal("another node is using")
	moved.Lake = n.Config.Data + "/./lake/new"
	refusal("outside the old ones")
	moved.Lake = lake

	// A link to nowhere stops the copy after the store, and partway through the lake. The node then goes on where it was.
	Check(t, n.Stop())
	broken := filepath.Join(n.Config.Data, "lake", "history", "broken")
	Check(t, os.Symlink("nowhere", broken))
	refusal("start the node with its old settings")
	Check(t, os.Remove(broken))
	other := Start(t)
	Check(t, other.Stop())
	other.Config.Lake, other.Config.Store = t.TempDir(), store
	if _, err := node.Move(t.Context(), other.Config, node.MoveOptions{}); err == nil || !strings.Contains(err.Error(), "belongs to cluster") {
		t.Fatalf("another node's move into half a copy gives %v", err)
	}
	n.Restart()
	n.Load("policy-5.csv", "id,town,holder\n1,later,c\n")
	want := answers()
	Check(t, n.Stop())

	found, err := node.Move(t.Context(), moved, node.MoveOptions{})
	if err != nil || found.Versions != 11 || len(found.Aside) != 2 {
		t.Fatalf("%+v, %v", found, err)
	}
	refusal("moved already")
	n.Config.Lake = lake
	if _, err := n.Launch(); err == nil || !strings.Contains(err.Error(), "--store "+store) {
		t.Fatalf("a start without the new store gives %v", err)
	}
	n.Config = moved
	n.Restart()
	if got := answers(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	n.Load("policy-6.csv", "id,town,holder\n1,moved,c\n")
	job, err := n.Scrub(Context(t), false)
	if s := n.AwaitIdle(); err != nil || job.Error != "" || s.Cluster.Repairs != 0 || len(s.Documents.Get("policy").FullRebuilds) != 1 {
		t.Errorf("%+v, %v; %d repairs", job, err, s.Cluster.Repairs)
	}
}

package api

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/node"
	"dossier/tests/harness"
)

const notes = `
tables:
  policy: {key: [id], columns: {id: bigint, name: text, note: text}}
documents:
  policy: {table: policy, key: [id], find: [name]}
`

// A document of this size is more than the kernel buffers for a client that does not read.
const largeBytes = 24 << 20

func startWithLittleMemory(t *testing.T, patience time.Duration) *harness.Node {
	t.Parallel()
	n := harness.Start(t, func(c *node.Config) { c.Sizes.HeldBytes, c.ReadPatience = 16<<20, patience })
	n.UseModel(notes)
	n.Load("policy.csv", "id,name,note\n1,large,"+strings.Repeat("x", largeBytes)+"\n2,medium,"+strings.Repeat("y", 100<<10)+"\n3,small,z\n")
	return n
}

// stall asks for the large document, and takes only the start of the answer.
func stall(t *testing.T, n *harness.Node) io.ReadCloser {
	request, _ := http.NewRequest(http.MethodGet, n.Address+"/v1/documents/policy/1", nil)
	request.Header.Set("Authorization", "Bearer "+n.Token)
	response, err := n.HTTP.Do(request)
	harness.Check(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		t.Fatal(response.Status)
	}
	return response.Body
}

func largeReads() []string {
	now := time.Now().UTC().Format(time.RFC3339Nano)
	return []string{
		"/v1/documents/policy/1", "/v1/documents/policy?key=3&key=1", "/v1/documents/policy?name=large", "/v1/versions/policy/1",
		"/v1/differences/policy/1?from=" + now, "/v1/exports/policy", "/v1/changes",
	}
}

func TestAnAnswerThatIsNotTakenKeepsItsRoom(t *testing.T) {
	n := startWithLittleMemory(t, time.Millisecond)
	slow := stall(t, n)
	for _, path := range largeReads() {
		expect(t, n.Request("GET", path, ""), 503, "no memory free to read 24 MiB", "--memory")
	}
	for _, path := range []string{"/2", "/3", "?key=2&key=3", "?name=medium"} {
		expect(t, n.Request("GET", "/v1/documents/policy"+path, ""), 200)
	}
	harness.Check(t, slow.Close())
	// Each of these gets room only if the one before has given it back.
	for _, path := range largeReads() {
		harness.Eventually(t, path+" is answered", func() bool { return n.Request("GET", path, "").StatusCode == http.StatusOK })
		harness.Eventually(t, "its head is answered", func() bool { return n.Request("HEAD", path, "").StatusCode == http.StatusOK })
	}
}

func TestLargeReadsTakeTurns(t *testing.T) {
	n := startWithLittleMemory(t, harness.Patience)
	slow, statuses := stall(t, n), make(chan int)
	for _, path := range largeReads() {
		go func() { statuses <- n.Request("GET", path, "").StatusCode }()
	}
	if taken, err := io.Copy(io.Discard, slow); err != nil || taken < largeBytes {
		t.Fatalf("took %d bytes: %v", taken, err)
	}
	for range largeReads() {
		if status := <-statuses; status != 200 {
			t.Errorf("a read got %d", status)
		}
	}
}

func TestAPageOfTheFeedHasAtMostOneLargeDocument(t *testing.T) {
	t.Parallel()
	n := harness.Start(t)
	n.UseModel(notes)
	n.Load("policy.csv", "id,name,note\n0,first,\n")
	page, err := n.Changes(harness.Context(t), url.Values{"start": {"now"}})
	harness.Check(t, err)
	rows := "id,name,note\n"
	for id, bytes := range []int{1, 9 << 20, 9 << 20, 1, 300 << 10, 9 << 20, 1} {
		rows += fmt.Sprintf("%d,n,%s\n", id+1, strings.Repeat("x", bytes))
	}
	n.Load("policy.csv", rows)
	var keys []string
	for more := true; more; more = page.More {
		page, err = n.Changes(harness.Context(t), url.Values{"cursor": {page.Cursor}})
		harness.Check(t, err)
		large := 0
		for _, change := range page.Changes {
			keys, large = append(keys, change.Key), large+len(change.Document)/(9<<20)
		}
		if large > 1 {
			t.Errorf("a page has %d large documents", large)
		}
	}
	slices.Sort(keys)
	if got := strings.Join(keys, ""); got != "1234567" {
		t.Errorf("the feed gave the keys %s", got)
	}
}

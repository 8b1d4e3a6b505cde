package cluster

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"dossier/coordinator/state"
	"dossier/model"
	"dossier/tests/harness"
)

func TestTheSchedulerGoesOnUnderANewLeader(t *testing.T) {
	c := start(t, "abc")
	// Nothing listens there, so each run fails, and is counted.
	url := harness.SecretFile(t, "host="+t.TempDir())
	c.nodes[0].UseModel("sources: {pas: {postgres: {url_file: " + url + "}}}\ntables: {party: {from: pas}}")
	failures := func(s *state.State) int {
		return s.Connectors.Get(model.ConnectorOf(s.Model().Table("party").ID)).Failures
	}
	old := c.leader()
	before := failures(old.Await("it has run", func(s *state.State) bool { return s.Model().Table("party") != nil && failures(s) > 0 }))
	old.kill()
	other := c.nodes[slices.IndexFunc(c.nodes, func(m *member) bool { return m != old })]
	other.Await("it runs again, and again", func(s *state.State) bool { return s.Model().Table("party") != nil && failures(s) >= before+2 })
	expect(t, other.Request("GET", "/v1/sources", ""), 200, `"state":"failing"`, "failed to connect")
}

func TestALostNodeIsToldOfWhoeverWasWatching(t *testing.T) {
	c, messages := start(t, "abc"), make(chan string, 10)
	slack := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		messages <- string(body)
	}))
	defer slack.Close()
	c.nodes[0].UseModel(book + "alerts: {ops: {slack: {url_file: " + harness.SecretFile(t, slack.URL) + "}}}")
	shifts := slices.Collect(c.nodes[0].Await("a node watches", func(s *state.State) bool { return s.Assignments.Len() == 1 }).Assignments.All())
	watcher := c.nodes[slices.IndexFunc(c.nodes, func(m *member) bool { return m.id() == shifts[0].Node })]
	watcher.kill()
	harness.Has(t, <-messages, "Started: Node "+watcher.id(), "is lost")
	watcher.launch()
	harness.Has(t, <-messages, "Ended: Node "+watcher.id())
}

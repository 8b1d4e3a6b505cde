package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

func TestAnyNodeTakesAnyRequestAndTasksSpread(t *testing.T) {
	c := start(t, "abc")
	for i, m := range c.nodes {
		next := c.nodes[(i+1)%3]
		expect(t, m.put(fmt.Sprint(i, ".csv"), fmt.Sprint("via-", i)), 200, "served")
		expect(t, next.get(1), 200, fmt.Sprint("via-", i))
		expect(t, next.put(fmt.Sprint(i, ".csv"), fmt.Sprint("via-", i)), 200, "duplicate")

		token, err := m.CreateToken(harness.Context(t), client.NewToken{Role: model.Reader})
		harness.Check(t, err)
		reader := next.WithToken(token.Secret)
		expect(t, reader.Request("GET", "/v1/documents/policy/1", ""), 200, "!Ada")
		_, err = m.RevokeToken(harness.Context(t), token.ID)
		harness.Check(t, err)
		expect(t, reader.Request("GET", "/v1/documents/policy/1", ""), 401)
	}

	// Tiny files would all be read on the node that took them.
	var files []string
	for i := range 12 {
		files = append(files, fmt.Sprintf("event-%d.csv", i), fmt.Sprintf("policy,what\n2,e%020000d\n", i))
	}
	d := c.nodes[1].Load(files...)
	jobs, err := c.nodes[2].Jobs(harness.Context(t), 100)
	harness.Check(t, err)
	convert := jobs[slices.IndexFunc(jobs, func(j client.Job) bool {
		return j.Kind == catalog.ConvertJob && j.Subject == fmt.Sprint("delivery ", d.ID)
	})]
	if len(convert.Nodes) != 3 {
		t.Errorf("twelve files were converted on %v", convert.Nodes)
	}
}

func TestDeliveriesGoOnWhenTheLeaderDies(t *testing.T) {
	c := start(t, "abc")
	lost := c.leader()
	lost.kill()
	survivor := c.others(lost)[0]
	harness.Eventually(t, "a delivery is taken", func() bool { return survivor.put("after.csv", "after").StatusCode == http.StatusOK })
	survivor.awaitHealth("the loss shows", func(h client.Health) bool {
		return !h.Healthy && h.FailureTolerance == 0 && shown(h, lost).State == "unreachable"
	})
	harness.Eventually(t, "the third node has reported to the new leader", func() bool {
		answer := survivor.Request("GET", "/v1/admin/safe-to-stop", "")
		expect(t, answer, 409)
		return strings.Contains(answer.Body, "quorum")
	})

	// It comes back at another address.
	lost.Config.Cluster = "127.0.0.1:0"
	lost.launch()
	lost.awaitHealth("all is well", healthy(3, 1))
	expect(t, lost.get(1), 200, `"events":[{"what":"after"}]`)
}

func TestASilentWorkersTaskMovesOn(t *testing.T) {
	c := start(t, "abc")
	leader := c.leader()
	slow := c.others(leader)[0]
	entered, resume := make(chan struct{}), make(chan struct{})
	trap := func(_ context.Context, name string) {
		if strings.HasPrefix(name, catalog.RawZone) && slow.onOpen.Swap(nil) != nil {
			slow.cutOff()
			close(entered)
			<-resume
		}
	}
	slow.onOpen.Store(&trap)
	var sending sync.WaitGroup
	// The node that takes a file is the first choice for reading it.
	sending.Go(func() { slow.Request("PUT", "/v1/tables/event/files/1.csv", "policy,what\n1,once\n") })
	<-entered
	expect(t, leader.Request("GET", "/v1/deliveries/2?wait=true", ""), 200, "served")

	close(resume)
	slow.frozen.Store(nil)
	sending.Wait()
	h := leader.awaitHealth("all is well", healthy(3, 1))
	expect(t, slow.get(1), 200, `"events":[{"what":"once"}]`)
	if h.Tables[1].HistoryRows != 1 {
		t.Errorf("history has %d rows", h.Tables[1].HistoryRows)
	}
}

func TestLookupsGoOnWithoutALeader(t *testing.T) {
	c := start(t, "abc", func(config *node.Config) { config.PIIPatience = 3 * time.Second })
	last := c.nodes[0]
	reader := last.As(model.Reader).Token
	for _, m := range c.others(last) {
		m.kill()
	}
	harness.Eventually(t, "PII stops", func() bool { return last.get(1).StatusCode == http.StatusServiceUnavailable })
	check := func() {
		expect(t, last.get(1), 503, "PII", "!Ada")
		expect(t, last.WithToken(reader).Request("GET", "/v1/documents/policy/1", ""), 200, `"holder":null`)
		expect(t, last.Request("GET", "/readyz", ""), 503, `"name":"leader","ok":false`)
		expect(t, last.put("1.csv", "x"), 503, "no leader")
		expect(t, last.Request("GET", "/v1/deliveries/1", ""), 200, "served")
		expect(t, last.Request("GET", "/v1/deliveries/99", ""), 503)
		expect(t, last.Request("GET", "/v1/admin/health", ""), 200, `"leader":""`, `"healthy":false`)
	}
	check()

	last.kill()
	last.launch()
	harness.Eventually(t, "lookups are served", func() bool { return last.Request("GET", "/readyz?for=lookups", "").StatusCode == http.StatusOK })
	check()

	c.nodes[1].launch()
	harness.Eventually(t, "PII is back", func() bool { return strings.Contains(last.get(1).Body, "Ada") })
}

func TestANodeThatIsCutOffLearnsFromTheStoreThatAccessHasNarrowed(t *testing.T) {
	c := start(t, "abc")
	leader := c.leader()
	apart := c.others(leader)[0]
	token, err := leader.CreateToken(harness.Context(t), client.NewToken{Role: model.Reader})
	harness.Check(t, err)
	look := func() int {
		return apart.WithToken(token.Secret).Request("GET", "/v1/documents/policy/1", "").StatusCode
	}
	if look() != 200 {
		t.Fatal("the token does not work")
	}
	apart.cutOff()
	_, err = leader.RevokeToken(harness.Context(t), token.ID)
	harness.Check(t, err)
	harness.Eventually(t, "the node refuses", func() bool { return look() == 503 })
	apart.frozen.Store(nil)
	harness.Eventually(t, "it knows why", func() bool { return look() == 401 })
}

func TestOutagesAreReportedRefusedAndCaughtUp(t *testing.T) {
	c := start(t, "abc")
	m := c.nodes[1]
	c.storeDown.Store(true)
	expect(t, m.get(1), 503, "no route to host")
	expect(t, m.Request("PUT", "/v1/tables/event/files/1.csv", "policy,what\n1,waited\n"), 202)
	m.Await("the rows are in the table", func(s *state.State) bool { return s.Delivery(2).Status == catalog.Committed })
	m.awaitHealth("the store shows as down", func(h client.Health) bool {
		return !h.Store.OK && !h.Healthy && shown(h, c.nodes[0]).State == "impaired"
	})

	c.lakeDown.Store(true)
	if refused := m.put("2.csv", "refused"); refused.StatusCode != http.StatusServiceUnavailable || refused.Header.Get("Retry-After") == "" {
		t.Fatalf("got %+v", refused)
	}
	m.awaitHealth("the lake shows as down, although it can be listed", func(h client.Health) bool { return !h.Lake.OK })
	expect(t, m.Request("POST", "/v1/admin/doctor", ""), 200, `"check":"lake","level":"failure"`, `"check":"store","level":"failure"`, c.nodes[2].id())

	c.lakeDown.Store(false)
	c.storeDown.Store(false)
	expect(t, m.Request("GET", "/v1/deliveries/2?wait=true", ""), 200, "served")
	m.awaitHealth("all is well", healthy(3, 1))
	expect(t, m.get(1), 200, "waited", "!refused")
	expect(t, m.Request("POST", "/v1/admin/doctor", ""), 200, "!failure", `"certificate","level":"ok"`, `"clock","level":"ok"`, `!"lake","level":"warning"`)
}

// Each stage of the huge delivery is held in turn, on the very table that the small ones go to.
func TestSmallDeliveriesPassAHugeOneAndARebuild(t *testing.T) {
	c := start(t, "a", func(config *node.Config) { config.Sizes.BulkRows, config.Sizes.RangeBytes = 50, 500 })
	m := c.nodes[0]
	// hold waits until the next large task that reads from the zone has started, and keeps it there until released.
	hold := func(zone string, begin func()) (release func()) {
		entered, resume := make(chan struct{}), make(chan struct{})
		trap := func(_ context.Context, name string) {
			if strings.HasPrefix(name, zone) && m.onOpen.Swap(nil) != nil {
				close(entered)
				<-resume
			}
		}
		m.onOpen.Store(&trap)
		begin()
		<-entered
		return func() { close(resume) }
	}
	small := func(id int, holder string) {
		m.Load(fmt.Sprintf("policy-%d-%s.csv", id, holder), fmt.Sprintf("id,holder\n%d,%s\n", id, holder))
		expect(t, m.get(id), 200, holder)
	}
	huge := "id,holder\n"
	for id := range 400 {
		huge += fmt.Sprintf("%d,huge\n", id)
	}

	release := hold(catalog.RawZone, func() { expect(t, m.Request("PUT", "/v1/tables/policy/files/huge.csv", huge), 202) })
	small(1, "during-convert")
	m.Await("only the huge one is at work", func(s *state.State) bool { return s.Jobs.Len() == 1 })
	release = hold(catalog.HistoryZone, release)
	small(2, "during-dedupe")
	small(2, "and-again")
	small(500, "new")
	release()
	m.Settled(2)
	m.AwaitIdle()

	release = hold(catalog.WorkZone, func() { expect(t, m.Request("POST", "/v1/jobs", `{"kind":"rebuild","document":"policy"}`), 200) })
	var feed struct{ Cursor string }
	harness.Check(t, json.Unmarshal([]byte(m.Request("GET", "/v1/changes?start=now", "").Body), &feed))
	small(3, "during-rebuild")
	expect(t, m.Request("GET", "/v1/changes?cursor="+feed.Cursor, ""), 200, "during-rebuild")
	release()
	m.AwaitIdle()
	for id, holder := range map[int]string{1: "during-convert", 2: "and-again", 3: "during-rebuild", 4: "huge", 500: "new"} {
		expect(t, m.get(id), 200, holder)
	}
	m.Verified("policy")
	if h := m.awaitHealth("all is well", healthy(1, 0)); h.Tables[0].Rows != 401 {
		t.Errorf("the table has %d rows", h.Tables[0].Rows)
	}
}

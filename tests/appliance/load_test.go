//go:build appliance

package appliance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"dossier/client"
	"dossier/tests/harness"
)

// callers ask the next node when one fails, and give up once they have asked each.
type callers struct {
	nodes []*client.Client
	// acknowledged has the events that a node has taken.
	acknowledged []string
	sent         int
}

func newCallers(t *testing.T, hosts []*host, caFile string) *callers {
	c, token := &callers{}, hosts[0].dossier(t, "token create --role admin")
	for _, h := range hosts {
		node := &client.Client{Address: "https://" + h.name + ":7450", Token: token}
		harness.Check(t, node.Trust(caFile))
		node.HTTP.Transport.(*http.Transport).Proxy = nil
		c.nodes = append(c.nodes, node)
	}
	return c
}

func (c *callers) inTurn(first int, ask func(context.Context, *client.Client) error) (moved bool, err error) {
	for i := range c.nodes {
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
		failure := ask(ctx, c.nodes[(first+i)%len(c.nodes)])
		cancel()
		if failure == nil {
			return i > 0, nil
		}
		err = errors.Join(err, failure)
	}
	return true, err
}

func (c *callers) deliver() (bool, error) {
	c.sent++
	what := fmt.Sprint("e", c.sent)
	moved, err := c.inTurn(c.sent, func(ctx context.Context, node *client.Client) error {
		_, err := node.Deliver(ctx, harness.Uploads(fmt.Sprintf("event_%d.csv", c.sent), "policy,what\nP-1,"+what+"\n"), client.DeliverOptions{})
		return err
	})
	if err == nil {
		c.acknowledged = append(c.acknowledged, what)
	}
	return moved, err
}

func events(ctx context.Context, node *client.Client) (map[string]int, error) {
	var policy struct{ Events []struct{ What string } }
	text, err := node.Get(ctx, "policy", []string{"P-1"}, time.Time{})
	if err == nil {
		err = json.Unmarshal(text, &policy)
	}
	counts := map[string]int{}
	for _, event := range policy.Events {
		counts[event.What]++
	}
	return counts, err
}

// during keeps up deliveries and lookups, none of which may fail on every node, and no document go back.
func (c *callers) during(t *testing.T, act func()) {
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	repeat := func(name string, pause time.Duration, call func(number int) (moved bool, err error)) {
		running.Go(func() {
			calls, moves, longest := 0, 0, time.Duration(0)
			for ; ctx.Err() == nil; time.Sleep(pause) {
				began := time.Now()
				moved, err := call(calls)
				calls, longest = calls+1, max(longest, time.Since(began))
				if err != nil {
					t.Errorf("one of the %s failed: %v", name, err)
				} else if moved {
					moves++
				}
			}
			t.Logf("%d %s, of which %d went to another node; the longest took %s", calls, name, moves, longest.Round(time.Millisecond))
		})
	}
	most := 0
	repeat("deliveries", 500*time.Millisecond, func(int) (bool, error) { return c.deliver() })
	repeat("lookups", 25*time.Millisecond, func(number int) (bool, error) {
		return c.inTurn(number, func(ctx context.Context, node *client.Client) error {
			seen, err := events(ctx, node)
			if err == nil && len(seen) < most {
				t.Errorf("the document went back from %d events to %d", most, len(seen))
			}
			most = max(most, len(seen))
			return err
		})
	})
	defer running.Wait()
	defer stop()
	act()
}

// checkAll requires every node to show each acknowledged event once.
func (c *callers) checkAll(t *testing.T) {
	t.Helper()
	for _, node := range c.nodes {
		var seen map[string]int
		harness.Eventually(t, node.Address+" has served all deliveries", func() bool {
			time.Sleep(200 * time.Millisecond) // asking costs the nodes more than it does the test
			health, err := node.Health(harness.Context(t))
			if err == nil && health.Healthy && health.Backlog.Deliveries == 0 {
				seen, err = events(harness.Context(t), node)
				return err == nil
			}
			return false
		})
		for _, what := range c.acknowledged {
			if seen[what] != 1 {
				t.Fatalf("%s shows event %s %d times", node.Address, what, seen[what])
			}
		}
	}
}

package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/model"
	"dossier/tests/harness"
)

const (
	policies         = 60
	writers, readers = 2, 2
	writeEvery       = 600 * time.Millisecond
	readEvery        = 50 * time.Millisecond
	// A client gives a node this long before it tries another.
	clientPatience = 3 * time.Second
)

// Load is the clients. They know nothing of the faults, and try any node.
type Load struct {
	History *History
	// Deliveries counts those that were acknowledged, and Lookups the answers that were judged.
	Deliveries, Lookups atomic.Int64

	t     testing.TB
	nodes []*client.Client
	// receipts has the number of the delivery behind each ID that was acknowledged.
	receipts sync.Map
}

// NewLoad applies one of the two models and delivers every policy once, so that no 404 is right from then on.
func NewLoad(t testing.TB, nodes []*client.Client, yaml string) *Load {
	l := &Load{History: NewHistory(), t: t, nodes: nodes}
	l.History.HasTotals = yaml == ModelWithTotals
	change, err := nodes[0].Apply(harness.Context(t), []model.File{{Name: "model.yaml", Text: yaml}}, false)
	harness.Check(t, err)
	_, err = nodes[0].AwaitModel(harness.Context(t), change.Version)
	harness.Check(t, err)
	dice := rand.New(rand.NewPCG(0, 0))
	if !l.Serve(nodes, dice, dice.Perm(policies)...) {
		t.Fatal("the first delivery was not served:", l.History.Violations())
	}
	return l
}

func status(err error) int {
	if problem, ok := errors.AsType[*client.Problem](err); ok {
		return problem.Status
	}
	return 0
}

// insist tries nodes until one answers, and reports whether one did before the context ended. The only refusal allowed is 503.
func (l *Load) insist(ctx context.Context, nodes []*client.Client, call func(context.Context, *client.Client) error) bool {
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		node := nodes[rand.IntN(len(nodes))]
		callCtx, cancel := context.WithTimeout(ctx, clientPatience)
		err := call(callCtx, node)
		cancel()
		if code := status(err); err == nil {
			return true
		} else if code != 0 && code != http.StatusServiceUnavailable {
			l.History.Violate(Refused, "%s answered %d: %v", node.Address, code, err)
			return false
		}
	}
	return false
}

// deliver sends a new delivery until it is acknowledged. Half of them carry a key; the rest are known again by their names.
func (l *Load) deliver(ctx context.Context, nodes []*client.Client, dice *rand.Rand, policies []int) (id uint64, ok bool) {
	number, files := l.History.Send(policies...)
	var options client.DeliverOptions
	if dice.IntN(2) == 0 {
		options.IdempotencyKey = strconv.Itoa(number)
	}
	ok = l.insist(ctx, nodes, func(ctx context.Context, node *client.Client) error {
		d, err := node.Deliver(ctx, harness.Uploads(files...), options)
		id = d.ID
		return err
	})
	if ok {
		l.History.Acknowledge(number)
		if other, taken := l.receipts.LoadOrStore(id, number); taken {
			l.History.Violate(Lost, "deliveries %d and %d both got the ID %d", other, number, id)
		}
		l.Deliveries.Add(1)
	}
	return id, ok
}

// awaitServed releases a delivery that was held because three kills happened to hit its task, as an operator would.
func (l *Load) awaitServed(ctx context.Context, nodes []*client.Client, id uint64) bool {
	number, _ := l.receipts.Load(id)
	return l.insist(ctx, nodes, func(ctx context.Context, node *client.Client) error {
		d, err := node.AwaitDelivery(ctx, id)
		switch {
		case err != nil:
			return err
		case d.Status == catalog.Duplicate:
			id = d.DuplicateOf
		case d.Status == catalog.Held:
			l.t.Logf("releasing delivery %d: %s", id, d.Error.Detail)
			_, _ = node.Release(ctx, id)
		case d.Status != catalog.Served || d.Files[0].Name != fmt.Sprintf("policy-%d.csv", number):
			l.History.Violate(Lost, "delivery %d is %+v", number, d)
			return nil
		default:
			l.History.Served(number.(int))
			return nil
		}
		return errors.New("not served yet")
	})
}

// Serve sends one more delivery for the policies through those nodes, and reports whether it was served in time.
func (l *Load) Serve(nodes []*client.Client, dice *rand.Rand, policies ...int) bool {
	id, ok := l.deliver(harness.Context(l.t), nodes, dice, policies)
	return ok && l.awaitServed(harness.Context(l.t), nodes, id)
}

func (l *Load) look(ctx context.Context, node *client.Client, policy int, last bool) error {
	answered := l.History.Read(policy, last)
	body, err := node.Get(ctx, "policy", []string{strconv.Itoa(policy)}, time.Time{})
	if status(err) == http.StatusNotFound {
		body, err = nil, nil
	}
	if err == nil {
		answered(body)
		l.Lookups.Add(1)
	}
	return err
}

// LookUpAll waits until each policy can be looked up.
func (l *Load) LookUpAll() {
	for policy := range policies {
		look := func(ctx context.Context, node *client.Client) error { return l.look(ctx, node, policy, false) }
		if !l.insist(harness.Context(l.t), l.nodes, look) && len(l.History.Violations()) == 0 {
			l.t.Fatalf("policy %d cannot be looked up", policy)
		}
	}
}

// Start runs the steady load. Stopping it lets each delivery under way be acknowledged first.
func (l *Load) Start(seed uint64) (stop func()) {
	steady, cancel := context.WithCancel(l.t.Context())
	var clients sync.WaitGroup
	every := func(interval time.Duration, stream int, act func(*rand.Rand)) {
		clients.Go(func() {
			ticks, dice := time.NewTicker(interval), rand.New(rand.NewPCG(seed, uint64(stream)))
			defer ticks.Stop()
			for ; steady.Err() == nil; <-ticks.C {
				act(dice)
			}
		})
	}
	for i := range writers {
		every(writeEvery, 100+i, func(dice *rand.Rand) { l.deliver(l.t.Context(), l.nodes, dice, dice.Perm(policies)[:1+dice.IntN(3)]) })
	}
	for i := range readers {
		every(readEvery, 200+i, func(dice *rand.Rand) {
			policy := dice.IntN(policies)
			l.insist(steady, l.nodes, func(ctx context.Context, node *client.Client) error { return l.look(ctx, node, policy, false) })
		})
	}
	stop = func() { cancel(); clients.Wait() }
	l.t.Cleanup(stop)
	return stop
}

// Audit follows up every receipt, and reads every document from every node. The load must have stopped.
func (l *Load) Audit() {
	for id := range l.receipts.Range {
		if !l.awaitServed(harness.Context(l.t), l.nodes, id.(uint64)) && len(l.History.Violations()) == 0 {
			l.t.Fatalf("delivery %d is not served", id)
		}
	}
	for _, node := range l.nodes {
		for policy := range policies {
			harness.Check(l.t, l.look(harness.Context(l.t), node, policy, true))
		}
	}
	health, err := l.nodes[0].Health(harness.Context(l.t))
	harness.Check(l.t, err)
	for _, table := range health.Tables {
		if want := l.History.Rows(); table.HistoryRows != want {
			kind := map[bool]Violation{true: Twice, false: Lost}[table.HistoryRows > want]
			l.History.Violate(kind, "%s has %d rows of history, and %d were sent", table.Name, table.HistoryRows, want)
		}
	}
	verified, err := l.nodes[0].RunJob(harness.Context(l.t), catalog.VerifyJob, "policy")
	harness.Check(l.t, err)
	if verified.Tally.Different > 0 {
		l.History.Violate(Torn, "%d documents differ from a rebuild", verified.Tally.Different)
	}
}

// RequireNoViolations ends the test if a promise has been broken.
func RequireNoViolations(t testing.TB, violations []string) {
	t.Helper()
	if len(violations) > 0 {
		t.Fatalf("%d violations, starting with:\n%s", len(violations), strings.Join(violations[:min(10, len(violations))], "\n"))
	}
}

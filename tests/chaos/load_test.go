//go:build chaos

package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"dossier/catalog"
	"dossier/client"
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

// load is the clients. They know nothing of the faults, and try any node.
type load struct {
	*fleet
	history *History
	// receipts has the number of the delivery behind each ID that was acknowledged.
	receipts            sync.Map
	deliveries, lookups atomic.Int64
}

func status(err error) int {
	if problem, ok := errors.AsType[*client.Problem](err); ok {
		return problem.Status
	}
	return 0
}

// insist tries nodes until one answers, and reports whether one did before the context ended.
func (l *load) insist(ctx context.Context, hosts []*host, call func(context.Context, *host) error) bool {
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		callCtx, cancel := context.WithTimeout(ctx, clientPatience)
		err := call(callCtx, hosts[rand.IntN(len(hosts))])
		cancel()
		if code := status(err); err == nil {
			return true
		} else if code != 0 && code != http.StatusServiceUnavailable {
			l.history.Violate(Lost, "a node answered %d: %v", code, err)
			return false
		}
	}
	return false
}

// deliver sends a new delivery until it is acknowledged. Half of them carry a key; the rest are known again by their names.
func (l *load) deliver(ctx context.Context, hosts []*host, dice *rand.Rand) (id uint64, ok bool) {
	number, files := l.history.Send(dice.Perm(policies)[:1+dice.IntN(3)]...)
	var options client.DeliverOptions
	if dice.IntN(2) == 0 {
		options.IdempotencyKey = strconv.Itoa(number)
	}
	ok = l.insist(ctx, hosts, func(ctx context.Context, h *host) error {
		d, err := h.Deliver(ctx, harness.Uploads(files...), options)
		id = d.ID
		return err
	})
	if ok {
		l.history.Acknowledge(number)
		if other, taken := l.receipts.LoadOrStore(id, number); taken {
			l.history.Violate(Lost, "deliveries %d and %d both got the ID %d", other, number, id)
		}
		l.deliveries.Add(1)
	}
	return id, ok
}

// awaitServed releases a delivery that was held because three kills happened to hit its task, as an operator would.
func (l *load) awaitServed(ctx context.Context, hosts []*host, id uint64) bool {
	number, _ := l.receipts.Load(id)
	return l.insist(ctx, hosts, func(ctx context.Context, h *host) error {
		d, err := h.AwaitDelivery(ctx, id)
		switch {
		case err != nil:
			return err
		case d.Status == catalog.Duplicate:
			id = d.DuplicateOf
		case d.Status == catalog.Held:
			l.Logf("releasing delivery %d: %s", id, d.Error.Detail)
			_, _ = h.Release(ctx, id)
		case d.Status != catalog.Served || d.Files[0].Name != fmt.Sprintf("policy-%d.csv", number):
			l.history.Violate(Lost, "delivery %d is %+v", number, d)
			return nil
		default:
			l.history.Served(number.(int))
			return nil
		}
		return errors.New("not served yet")
	})
}

func (l *load) look(ctx context.Context, h *host, policy int, last bool) error {
	answered := l.history.Read(policy, last)
	body, err := h.Get(ctx, "policy", []string{strconv.Itoa(policy)}, time.Time{})
	if status(err) == http.StatusNotFound {
		body, err = nil, nil
	}
	if err == nil {
		answered(body)
		l.lookups.Add(1)
	}
	return err
}

// start runs the steady load. Stopping it lets each delivery under way be acknowledged first.
func (l *load) start(seed uint64) (stop func()) {
	steady, cancel := context.WithCancel(l.Context())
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
		every(writeEvery, 100+i, func(dice *rand.Rand) { l.deliver(l.Context(), l.hosts, dice) })
	}
	for i := range readers {
		every(readEvery, 200+i, func(dice *rand.Rand) {
			policy := dice.IntN(policies)
			l.insist(steady, l.hosts, func(ctx context.Context, h *host) error { return l.look(ctx, h, policy, false) })
		})
	}
	stop = func() { cancel(); clients.Wait() }
	l.Cleanup(stop)
	return stop
}

// audit follows up every receipt, and reads every document from every node.
func (l *load) audit() {
	for id := range l.receipts.Range {
		if !l.awaitServed(harness.Context(l), l.hosts, id.(uint64)) && len(l.history.Violations()) == 0 {
			l.Fatalf("delivery %d is not served", id)
		}
	}
	for _, h := range l.hosts {
		for policy := range policies {
			harness.Check(l, l.look(harness.Context(l), h, policy, true))
		}
	}
	health, err := l.hosts[0].Health(harness.Context(l))
	harness.Check(l, err)
	for _, table := range health.Tables {
		if want := l.history.Rows(); table.HistoryRows != want {
			l.history.Violate(map[bool]Violation{true: Twice, false: Lost}[table.HistoryRows > want], "%s has %d rows of history, and %d were sent", table.Name, table.HistoryRows, want)
		}
	}
	verified, err := l.hosts[0].RunJob(harness.Context(l), catalog.VerifyJob, "policy")
	if harness.Check(l, err); verified.Tally.Different > 0 {
		l.history.Violate(Torn, "%d documents differ from a rebuild", verified.Tally.Different)
	}
}

package health

import (
	"context"
	"sync"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator"
	"dossier/coordinator/state"
)

const (
	keptMinutes  = 24 * 60
	samplePeriod = 250 * time.Millisecond
)

// Activity is the cluster's backlog and throughput as this node has seen them. It lives in memory; Prometheus is for a longer past.
type Activity struct {
	Coordinator *coordinator.Coordinator

	mu      sync.Mutex
	minutes []client.Minute
}

// Run samples the state until the context ends.
func (a *Activity) Run(ctx context.Context) {
	var before *state.State
	for ticks := time.Tick(samplePeriod); ctx.Err() == nil; {
		// What a node catches up on at its start is not throughput.
		if before != nil || a.Coordinator.Sync(ctx) == nil {
			now := a.Coordinator.State()
			a.note(time.Now(), backlogOf(now), rowsTakenIn(before, now))
			before = now
		}
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

func rowsTakenIn(before, now *state.State) (rows int64) {
	if before == nil || before == now {
		return 0
	}
	for _, t := range now.Model().Tables {
		if earlier, later := before.Tables.Get(t.ID), now.Tables.Get(t.ID); earlier != later {
			had := catalog.RowsReceived(before.Table(t.ID).History)
			has := catalog.RowsReceived(now.Table(t.ID).History)
			rows += max(0, has-had)
		}
	}
	return rows
}

func (a *Activity) note(at time.Time, backlog client.Backlog, rows int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	at = at.UTC().Truncate(time.Minute)
	if len(a.minutes) == 0 || at.After(a.minutes[len(a.minutes)-1].At) {
		a.minutes = append(a.minutes[max(0, len(a.minutes)+1-keptMinutes):], client.Minute{At: at})
	}
	m := &a.minutes[len(a.minutes)-1]
	m.Rows += rows
	m.Backlog = max(m.Backlog, backlog.Deliveries)
	m.OldestSeconds = max(m.OldestSeconds, backlog.OldestSeconds)
}

// Minutes gives the oldest first.
func (a *Activity) Minutes() []client.Minute {
	a.mu.Lock()
	defer a.mu.Unlock()
	return append([]client.Minute{}, a.minutes...)
}

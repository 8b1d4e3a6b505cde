package plan

import "time"

// The state notes the time at least this often.
const timeStep = time.Hour

// stamp is the time in milliseconds, forced above every earlier stamp.
func (p *planner) stamp() uint64 {
	p.noteTime()
	p.Cluster.Stamp = max(p.Cluster.Stamp+1, uint64(p.now.UnixMilli()))
	return p.Cluster.Stamp
}

// noteTime lets the cluster age at up to twice the speed at which it runs. So it
// catches up after a shutdown, and a clock that jumps ahead adds two steps at most.
func (p *planner) noteTime() {
	elapsed := p.now.Sub(p.Cluster.Seen)
	if !p.has(2) || elapsed <= 0 {
		return
	}
	aged := earlier(p.now, p.Cluster.Aged.Add(2*min(elapsed, timeStep)))
	p.Cluster.Seen, p.Cluster.Aged = p.now, aged
}

// safeNow is the time by which things are removed for their age.
func (p *planner) safeNow() time.Time {
	if !p.has(2) {
		return p.now
	}
	return earlier(p.now, p.Cluster.Aged.Add(2*timeStep))
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// TrustClock is a person's word that the leader's clock is right, however far it is from the cluster's time.
type TrustClock struct{}

func (p *planner) trustClock() {
	p.Cluster.Seen, p.Cluster.Aged = p.now, earlier(p.now, p.Cluster.Aged)
}

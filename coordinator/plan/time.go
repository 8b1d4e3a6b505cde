package plan

import "time"

// The state has two times. Cluster.Seen follows the leader's clock. Cluster.Aged follows it too, but at no more than
// twice the speed at which the cluster runs, and only that one decides what is old enough to be removed.
// So if the clock jumps a year ahead, tokens and old versions age by a few hours, and nothing is lost.

// TimeStep is how often the state notes the time when nothing else happens.
const TimeStep = time.Hour

// NewStamp is the time in milliseconds, forced above every earlier stamp.
func (p *Draft) NewStamp() uint64 {
	p.NoteTime()
	p.Cluster.Stamp = max(p.Cluster.Stamp+1, uint64(p.Now.UnixMilli()))
	return p.Cluster.Stamp
}

// CommitTime is the time that a commit is recorded with. It does not go back with the clock, so the commits up to any time are a state that has existed.
func (p *Draft) CommitTime() time.Time {
	p.NoteTime()
	if p.Cluster.Seen.After(p.Now) {
		return p.Cluster.Seen
	}
	return p.Now
}

// NoteTime moves both of the state's times on.
func (p *Draft) NoteTime() {
	elapsed := p.Now.Sub(p.Cluster.Seen)
	if !p.HasVersion(2) || elapsed <= 0 {
		return
	}
	p.Cluster.Seen = p.Now
	p.Cluster.Aged = Earlier(p.Now, p.Cluster.Aged.Add(2*min(elapsed, TimeStep)))
}

// SafeNow is the time by which things are removed for their age.
func (p *Draft) SafeNow() time.Time {
	if !p.HasVersion(2) {
		return p.Now
	}
	return Earlier(p.Now, p.Cluster.Aged.Add(2*TimeStep))
}

// TrustClock takes the leader's clock for right, however far it is from the cluster's time.
func (p *Draft) TrustClock() {
	p.Cluster.Seen = p.Now
	p.Cluster.Aged = Earlier(p.Now, p.Cluster.Aged)
}

// RetryAt doubles the first pause for each earlier failure, up to the longest.
func (p *Draft) RetryAt(failures int, first, longest time.Duration) time.Time {
	return p.Now.Add(min(first<<min(failures, 10), longest))
}

// Earlier is min for times.
func Earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

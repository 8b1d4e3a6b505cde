package coordinator

import (
	"context"
	"time"
)

const (
	// A wall clock that moves more than this against the monotonic one has jumped.
	maxJump = time.Minute
	// A jump that lasts this long is taken to be a correction of the clock, and is accepted.
	jumpPatience = time.Hour
	// A larger jump, or a longer shutdown, is accepted only when an operator confirms it.
	longestGap = 7 * 24 * time.Hour
)

// clock is the cluster's time: the wall clock, guarded against jumps. Stamps
// only grow, so one taken in the year 2099 would put every later version there
// too. While the wall clock is doubted, time goes on by the monotonic one.
type clock struct {
	// trusted is a wall time that was believed when the monotonic clock read at.
	trusted time.Time
	at      time.Duration
	// doubtedSince is when the wall clock was first seen to be off, or 0.
	doubtedSince time.Duration
	// synced is false while the time comes only from the state that the node started with, which may be behind its log.
	synced bool
}

// trust sets the time. A follower takes the leader's, so that it doubts a wrong clock of its own when it comes to lead.
func (c *clock) trust(now time.Time, monotonic time.Duration) {
	c.trusted, c.at = now, monotonic
	c.doubtedSince = 0
}

// start sets the time when a node starts. A clock that is far from when the cluster last ran may be wrong, so time goes on from then.
func (c *clock) start(wall, lastSeen time.Time, monotonic time.Duration) {
	if !lastSeen.IsZero() && wall.Sub(lastSeen).Abs() > longestGap {
		wall = lastSeen
	}
	c.trust(wall, monotonic)
}

// now gives the cluster's time from a reading of each clock. The monotonic reading must be above zero, since 0 in doubtedSince means no doubt.
func (c *clock) now(wall time.Time, monotonic time.Duration) time.Time {
	expected := c.trusted.Add(monotonic - c.at)
	if jump := wall.Sub(expected).Abs(); jump > maxJump {
		if c.doubtedSince == 0 {
			c.doubtedSince = monotonic
		}
		if jump > longestGap || monotonic-c.doubtedSince < jumpPatience {
			return expected
		}
	}
	c.trust(wall, monotonic)
	return wall
}

// takeLead returns once this node leads and has all its log in its state. Only then does it know when the cluster last ran.
func (c *Coordinator) takeLead(ctx context.Context) error {
	if err := c.log.Lead(ctx); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.clock.synced {
		c.clock.start(c.wall(), c.State().LastSeen(), c.monotonic())
		c.clock.synced = true
	}
	return nil
}

func (c *Coordinator) monotonic() time.Duration { return 1 + time.Since(c.started) }

func (c *Coordinator) wall() time.Time { return c.Clock().Round(0) }

// now reads the wall clock, and gives the cluster's time.
func (c *Coordinator) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	monotonic := c.monotonic()
	now := c.clock.now(c.wall(), monotonic)
	c.origin.Store(now.Add(-monotonic).UnixNano())
	return now
}

// Now is the cluster's time, as of the last reading of the wall clock. It takes no lock.
func (c *Coordinator) Now() time.Time { return time.Unix(0, c.origin.Load()).Add(c.monotonic()) }

// Latest is the later of the cluster's time and the node's own. Tokens expire by it, so that neither clock, by running behind, can make an expired token valid.
func (c *Coordinator) Latest() time.Time {
	now, wall := c.Now(), c.wall()
	if wall.After(now) {
		return wall
	}
	return now
}

func (c *Coordinator) trustWallClock() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clock.trust(c.wall(), c.monotonic())
}

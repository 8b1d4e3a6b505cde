package coordinator

import "time"

const (
	// A wall clock that gains more than this on the monotonic one has jumped.
	maxJump = time.Minute
	// A jump that lasts this long was a correction.
	jumpPatience = time.Hour
)

// clock is the wall clock, guarded against jumps forward. Stamps only grow, so
// one taken in the year 2099 would put every later version there too. A jump
// back needs no guard: stamps then grow a millisecond at a time.
type clock struct {
	// trusted is a wall time that was believed when the monotonic clock read at.
	trusted time.Time
	at      time.Duration
	// doubtedSince is when the wall clock was first seen ahead, or 0.
	doubtedSince time.Duration
}

// follow trusts the leader's time, so that a node whose own clock is far ahead doubts it when it comes to lead.
func (c *clock) follow(leaders time.Time, monotonic time.Duration) {
	c.trusted, c.at, c.doubtedSince = leaders, monotonic, 0
}

// now takes both clocks' readings. The monotonic one is above zero.
func (c *clock) now(wall time.Time, monotonic time.Duration) time.Time {
	expected := c.trusted.Add(monotonic - c.at)
	if !c.trusted.IsZero() && wall.Sub(expected) > maxJump {
		if c.doubtedSince == 0 {
			c.doubtedSince = monotonic
		}
		if monotonic-c.doubtedSince < jumpPatience {
			return expected
		}
	}
	c.trusted, c.at, c.doubtedSince = wall, monotonic, 0
	return wall
}

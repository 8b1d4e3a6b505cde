package coordinator

import (
	"testing"
	"time"
)

const day, year = 24 * time.Hour, 365 * 24 * time.Hour

var someTime = time.Unix(1_800_000_000, 0)

func TestAJumpIsBelievedOnlyIfItIsSmallAndLasts(t *testing.T) {
	var c clock
	c.start(someTime, time.Time{}, 0)
	for _, step := range []struct{ monotonic, wallAhead, wantAhead time.Duration }{
		{time.Second, 0, 0},
		{time.Minute, day, 0},
		{2 * time.Minute, 0, 0},
		{3 * time.Minute, -year, 0},
		{4 * time.Minute, 0, 0},
		{time.Hour, day, 0},
		{2*time.Hour - time.Second, day, 0},
		{2 * time.Hour, day, day},
		{3 * time.Hour, year, day},
		{30 * day, year, day},
	} {
		got := c.now(someTime.Add(step.monotonic+step.wallAhead), step.monotonic)
		if !got.Equal(someTime.Add(step.monotonic + step.wantAhead)) {
			t.Errorf("at %v the time is %v", step.monotonic, got)
		}
	}
}

func TestAStartFarFromTheLastRunGoesOnFromThen(t *testing.T) {
	for gap, want := range map[time.Duration]time.Duration{3 * day: 3 * day, year: 0, -year: 0} {
		var c clock
		c.start(someTime.Add(gap), someTime, time.Second)
		if got := c.now(someTime.Add(gap+time.Second), 2*time.Second); !got.Equal(someTime.Add(want + time.Second)) {
			t.Errorf("after a gap of %v the time is %v", gap, got)
		}
	}
}

package coordinator

import (
	"testing"
	"time"
)

func TestAJumpForwardIsBelievedOnlyIfItLasts(t *testing.T) {
	var c clock
	start, year := time.Unix(1_800_000_000, 0), 365*24*time.Hour
	for _, step := range []struct{ monotonic, wallAhead, wantAhead time.Duration }{
		{time.Second, 0, 0},
		{time.Minute, year, 0},
		{2 * time.Minute, 0, 0},
		{time.Hour, year, 0},
		{2*time.Hour - time.Second, year, 0},
		{2 * time.Hour, year, year},
	} {
		if got := c.now(start.Add(step.monotonic+step.wallAhead), step.monotonic); !got.Equal(start.Add(step.monotonic + step.wantAhead)) {
			t.Errorf("at %v the time is %v", step.monotonic, got)
		}
	}
}

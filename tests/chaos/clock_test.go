//go:build chaos

package chaos

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"dossier/tests/harness"
)

const (
	year = 365 * 24 * time.Hour
	// clockVariable names the file with the offset of a node's clock.
	clockVariable = "CHAOS_CLOCK_FILE"
)

// settableClock returns an overlay for the build, since all hosts share the machine's real clock.
// It moves node.Config.Clock, and not what reads the time by itself, such as TLS.
func settableClock(t *testing.T) string {
	source, err := filepath.Abs("../../node/config.go")
	harness.Check(t, err)
	return harness.Plant(t, source, "Clock: time.Now,", `Clock: func() time.Time {
		text, _ := os.ReadFile(os.Getenv("`+clockVariable+`"))
		offset, _ := time.ParseDuration(string(text))
		return time.Now().Round(0).Add(offset)
	},`)
}

func (h *host) clockFile() string { return filepath.Join(h.folder, h.name+".clock") }

// clockJump sets the clock a year ahead or behind. Before it is set right, the cluster must report it.
func clockJump(h *host, dice *rand.Rand) func() {
	offset := []time.Duration{year, -year}[dice.IntN(2)]
	h.Logf("the clock of %s is off by %s", h.name, offset)
	harness.Check(h, os.WriteFile(h.clockFile(), []byte(offset.String()), 0o600))
	return func() {
		harness.Eventually(h, "the wrong clock of "+h.name+" is reported", func() bool { return h.isReportedOffBy(offset) })
		harness.Check(h, os.Remove(h.clockFile()))
	}
}

func wrongClockAtStart(h *host, dice *rand.Rand) func() {
	h.kill()
	mend := clockJump(h, dice)
	h.start()
	return mend
}

func (h *host) isReportedOffBy(offset time.Duration) bool {
	health, _ := h.Health(harness.Context(h))
	for _, n := range health.Nodes {
		if skew := time.Duration(n.ClockSkewSeconds * float64(time.Second)); n.URL == h.Address && (skew-offset).Abs() < time.Minute {
			return !health.Healthy
		}
	}
	return false
}

//go:build chaos

package chaos

import (
	"math/rand/v2"
	"os"
	"syscall"

	"dossier/tests/harness"
)

func kill(h *host, _ *rand.Rand) func() {
	h.kill()
	return h.start
}

func pause(h *host, _ *rand.Rand) func() {
	harness.Check(h, h.process.Signal(syscall.SIGSTOP))
	return func() { harness.Check(h, h.process.Signal(syscall.SIGCONT)) }
}

// partition cuts the node off from the others both ways, or one way only, and half the time from Hadoop too.
func partition(h *host, dice *rand.Rand) func() {
	way := dice.IntN(4)
	for _, other := range h.others(h) {
		if way != 0 {
			h.cut(other.ip)
		}
		if way != 1 {
			other.cut(h.ip)
		}
	}
	if dice.IntN(2) == 0 {
		h.cut(hadoopIP)
	}
	return func() {
		for _, each := range h.hosts {
			each.mend()
		}
	}
}

// A node may exit when it cannot write its vote, or replace an entry.
func fullDisk(h *host, _ *rand.Rand) func() {
	h.fillDisk()
	return func() {
		h.emptyDisk()
		h.supervised = true
	}
}

func wipe(h *host, _ *rand.Rand) func() {
	h.kill()
	harness.Check(h, os.RemoveAll(h.disk+"/data"))
	return func() {
		h.invite()
		h.start()
	}
}

func powerCut(h *host, _ *rand.Rand) func() {
	h.kill()
	h.dropUnsyncedWrites()
	return h.start
}

// blackout leaves no node that remembers what another failed to sync. Hadoop keeps its power.
func blackout(h *host, _ *rand.Rand) func() {
	for _, each := range h.hosts {
		harness.Check(h, each.process.Signal(syscall.SIGSTOP))
	}
	for _, each := range h.hosts {
		each.kill()
		each.dropUnsyncedWrites()
	}
	return func() {
		for _, each := range h.hosts {
			each.start()
		}
	}
}

//go:build chaos

package chaos

import (
	"fmt"
	"math/rand/v2"

	"dossier/tests/daemon"
	"dossier/tests/harness"
)

func killServer(h *host, server *daemon.Daemon) func() {
	server.Kill()
	return func() { harness.Check(h, daemon.Start(server)) }
}

func killZooKeeper(h *host, _ *rand.Rand) func() { return killServer(h, site.ZooKeeper) }

func killMaster(h *host, _ *rand.Rand) func() { return killServer(h, site.Master) }

func killDataNode(h *host, dice *rand.Rand) func() {
	return killServer(h, site.DataNodes[dice.IntN(len(site.DataNodes))])
}

// A RegionServer starts only once it has found a master, which another fault may have made abort.
func killRegionServer(h *host, dice *rand.Rand) func() {
	site.RegionServers[dice.IntN(len(site.RegionServers))].Kill()
	return func() { harness.Check(h, site.ReviveHBase()) }
}

func failOver(h *host, _ *rand.Rand) func() {
	lost, err := site.FailOver()
	harness.Check(h, err)
	return func() { harness.Check(h, daemon.Start(lost)) }
}

// freezeActiveNameNode leaves a server that takes connections and never answers.
// It is never thawed but killed, as fencing would do, since it would still take itself for the active one.
func freezeActiveNameNode(h *host, _ *rand.Rand) func() {
	frozen := site.ActiveNameNode()
	harness.Check(h, frozen.Freeze())
	harness.Check(h, site.ActivateStandby())
	return func() {
		frozen.Kill()
		harness.Check(h, daemon.Start(frozen))
	}
}

// freezeStandbyNameNode also restarts a node, because only a new client has to find out which NameNode is active.
func freezeStandbyNameNode(h *host, _ *rand.Rand) func() {
	frozen := site.StandbyNameNode()
	harness.Check(h, frozen.Freeze())
	h.kill()
	h.start()
	return func() {
		harness.Eventually(h, h.name+" is ready while the standby NameNode is frozen", h.ready)
		harness.Check(h, frozen.Thaw())
	}
}

// moveRegions moves hbase:meta first, so that the nodes find both it and the region gone from where they were.
func moveRegions(h *host, dice *rand.Rand) func() {
	harness.Check(h, site.MoveMeta(harness.Context(h)))
	for range 3 {
		harness.Check(h, site.MoveRegion(harness.Context(h), h.label+".policy", fmt.Sprint(dice.IntN(policies))))
	}
	return func() {}
}

// splitRegion cuts between two policies, at a key where no region is likely to start already.
func splitRegion(h *host, dice *rand.Rand) func() {
	harness.Check(h, site.SplitRegion(harness.Context(h), h.label+".policy", fmt.Sprint(dice.IntN(policies), "-", dice.Uint32())))
	return func() {}
}

// Nobody mends a lost table: the cluster must fill it again by itself.
func dropTable(h *host, _ *rand.Rand) func() {
	harness.Check(h, site.DropTable(harness.Context(h), h.label+".policy"))
	return func() {}
}

func truncateTable(h *host, _ *rand.Rand) func() {
	harness.Check(h, site.TruncateTable(harness.Context(h), h.label+".policy"))
	return func() {}
}

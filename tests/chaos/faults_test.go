//go:build chaos

package chaos

import (
	"math/rand/v2"
	"time"
)

// A lease is 5 s, so this is well past one.
const pastALease = 7 * time.Second

// part is what a fault strikes.
type part int

const (
	// aNode is out of service until it is mended.
	aNode part = iota
	everyNode
	// aClock is a node's, which serves on.
	aClock
	aNameNode
	aDataNode
	zooKeeper
	hbaseMaster
	aRegionServer
	theTable
	aRegion
)

func (p part) isHadoop() bool { return p >= aNameNode }

// fault breaks something, and returns the way to mend it. It is held until the
// cluster has served a new delivery through the nodes that it spares, and for at least lasts.
type fault struct {
	name    string
	weight  int
	strikes part
	// onLeader aims it at the leader, and not at another node.
	onLeader bool
	lasts    time.Duration
	// outage says that work may stop while it lasts. It is held for just that long, and work must then resume.
	outage  bool
	inflict func(target *host, dice *rand.Rand) (mend func())
}

// faults are in the order in which two are mended: a server comes before those that need it to start.
// The slow ones have low weights.
var faults = []fault{
	{name: "loss of ZooKeeper", weight: 1, strikes: zooKeeper, lasts: pastALease, outage: true, inflict: killZooKeeper},
	{name: "restart of a DataNode", weight: 3, strikes: aDataNode, inflict: killDataNode},
	{name: "NameNode failover", weight: 2, strikes: aNameNode, inflict: failOver},
	{name: "freeze of the active NameNode", weight: 1, strikes: aNameNode, lasts: pastALease, inflict: freezeActiveNameNode},
	{name: "kill -9 of the HBase master", weight: 1, strikes: hbaseMaster, lasts: pastALease, inflict: killMaster},
	{name: "kill -9 of a RegionServer", weight: 1, strikes: aRegionServer, inflict: killRegionServer},
	{name: "drop of the HBase table", weight: 1, strikes: theTable, inflict: dropTable},
	{name: "truncation of the HBase table", weight: 1, strikes: theTable, inflict: truncateTable},
	{name: "moves of HBase regions", weight: 3, strikes: aRegion, inflict: moveRegions},
	{name: "split of an HBase region", weight: 2, strikes: aRegion, inflict: splitRegion},

	{name: powerCutOf + "every node", weight: 3, strikes: everyNode, outage: true, inflict: blackout},
	{name: "clock jump on the leader", weight: 2, strikes: aClock, onLeader: true, lasts: 3 * time.Second, inflict: clockJump},
	{name: "clock jump on a worker", weight: 2, strikes: aClock, lasts: 3 * time.Second, inflict: clockJump},
	{name: "clock jump over a restart of the leader", weight: 2, strikes: aClock, onLeader: true, lasts: pastALease, inflict: wrongClockAtStart},
	{name: "clock jump over a restart of a worker", weight: 2, strikes: aClock, lasts: pastALease, inflict: wrongClockAtStart},

	{name: "kill -9 of the leader", weight: 10, onLeader: true, inflict: kill},
	{name: "kill -9 of a worker", weight: 10, inflict: kill},
	{name: "pause of the leader", weight: 4, onLeader: true, lasts: pastALease, inflict: pause},
	{name: "pause of a worker", weight: 4, lasts: pastALease, inflict: pause},
	{name: "partition of the leader", weight: 4, onLeader: true, lasts: pastALease, inflict: partition},
	{name: "partition of a worker", weight: 4, lasts: pastALease, inflict: partition},
	{name: "full disk on the leader", weight: 2, onLeader: true, lasts: 2 * time.Second, inflict: fullDisk},
	{name: "full disk on a worker", weight: 2, lasts: 2 * time.Second, inflict: fullDisk},
	{name: powerCutOf + "the leader", weight: 4, onLeader: true, inflict: powerCut},
	{name: powerCutOf + "a worker", weight: 4, inflict: powerCut},
	{name: "wipe of the leader", weight: 2, onLeader: true, inflict: wipe},
	{name: "wipe of a worker", weight: 2, inflict: wipe},

	// Its mending waits for a node to be ready, so all else must be mended before.
	{name: "freeze of the standby NameNode", weight: 1, strikes: aNameNode, lasts: pastALease, inflict: freezeStandbyNameNode},
}

const powerCutOf = "power cut of "

package node

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"dossier/coordinator/raftlog"
	"dossier/node/backup"
	"dossier/node/health"
)

// Survivor is a stopped node whose cluster has lost its quorum.
type Survivor struct {
	Node, Cluster string
	// Term and Index are those of its last Raft entry. Of two survivors, the later term has more of the log, and then the higher index.
	Term, Index uint64
}

// checkUser keeps root from leaving files that the service cannot read.
func checkUser(data string) error {
	var folder syscall.Stat_t
	if syscall.Stat(data, &folder) != nil {
		_ = syscall.Stat(filepath.Dir(data), &folder) // without either, the folder is the caller's
	}
	if os.Geteuid() == 0 && folder.Uid != 0 {
		return fmt.Errorf("%s is not root's; run this as its user, as with `sudo -u dossier`", data)
	}
	return nil
}

// Recover describes a stopped node, and if told to, makes it its cluster's only member, in a new epoch.
func Recover(data string, change bool) (s Survivor, err error) {
	if _, err := os.Stat(filepath.Join(data, identityFile)); err != nil {
		return s, fmt.Errorf("%s is not a node's data folder: %w", data, err)
	}
	if err := checkUser(data); err != nil {
		return s, err
	}
	f, err := openFolder(data)
	if err != nil {
		return s, err
	}
	defer f.Close()
	s.Node, s.Cluster = f.identity.Node, f.identity.Cluster
	s.Term, s.Index, err = raftlog.Position(f.raft(), s.Node)
	if err != nil || !change {
		return s, err
	}
	// The epoch comes first: with it alone the node speaks to nobody, and this can be run again.
	f.identity.Epoch++
	f.identity.Founder = s.Node
	if err := f.saveIdentity(); err != nil {
		return s, err
	}
	return s, raftlog.Recover(f.raft(), s.Node)
}

// catchUp gives a recovered or restored node all that the cluster acknowledged after the state that it has.
func (n *Node) catchUp(ctx context.Context) error {
	if err := n.Coordinator.AwaitLead(ctx); err != nil || n.Coordinator.State().Cluster.Epoch >= n.site.Owner.Epoch {
		return err
	}
	// The label comes first, since it stops any node of the old epoch from acknowledging more.
	if err := n.waitFor(ctx, "the lake", func() error { return n.site.LabelLake(ctx, n.Coordinator.State().Cluster.LakeClaimed) }); err != nil {
		return err
	}
	latest, err := backup.Replay(ctx, n.site.Lake)
	if err == nil && backup.IsNewer(latest.State, n.Coordinator.State()) {
		from, to := n.Coordinator.State().Cluster.Delivery, latest.State.Cluster.Delivery
		n.config.Log.Info("catching up from the lake's backup", "from_delivery", from, "to_delivery", to)
		err = n.Coordinator.Adopt(ctx, latest.State)
	}
	if err != nil {
		return err
	}
	// Until it sees the label, such a node may write documents, which only a later rebuild puts right.
	for other := range n.Coordinator.State().Nodes.All() {
		if other.ID != n.Coordinator.Node && other.Session != "" {
			time.Sleep(health.NoticesLabelWithin)
			break
		}
	}
	return nil
}

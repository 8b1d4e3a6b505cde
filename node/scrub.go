package node

import (
	"context"

	"dossier/catalog"
	"dossier/node/health"
)

// scrub checks the node's own files and the store. A running node has its identity and its state in memory, and so can write them again.
func (n *Node) scrub(ctx context.Context, monitor *health.Monitor) (repaired int, err error) {
	for _, repair := range []func() (bool, error){n.folder.repairIdentity, n.raft.Repair} {
		changed, err := repair()
		if err != nil {
			return 0, &catalog.Problem{Reason: err.Error()}
		} else if changed {
			repaired++
		}
	}
	inStore, err := monitor.RepairStore(ctx, true)
	return repaired + inStore, err
}

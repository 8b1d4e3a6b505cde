package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"dossier/catalog"
	"dossier/coordinator/peer"
	"dossier/coordinator/plan"
	"dossier/coordinator/raftlog"
	"dossier/coordinator/trust"
	"dossier/model"
	"dossier/node/auth"
	"dossier/node/health"
)

// enrol founds or joins a cluster, on a node's first start.
func (n *Node) enrol(ctx context.Context, port *peer.Port, site *trust.Credential, known *peer.Addresses) (err error) {
	identity, joins := &n.folder.identity, len(n.config.Join) > 0
	invitation, invitationErr := n.readInvitation()
	if identity.Cluster != "" {
		if invitationErr == nil && invitation.Cluster != identity.Cluster {
			return fmt.Errorf("%s belongs to cluster %s, and the join token is for %s; give --data an empty folder",
				n.folder.root, identity.Cluster, invitation.Cluster)
		}
		return nil
	}
	if joins && invitationErr != nil {
		return invitationErr
	}
	// Only storage can tell a wiped member from the first node of a new cluster, so a first start waits for it.
	if port != nil {
		if err := n.waitFor(ctx, "HDFS and HBase", func() error { return n.site.CheckOwner(ctx, invitation.Cluster) }); err != nil {
			return err
		}
	}
	if joins {
		request := peer.JoinRequest{Secret: invitation.Secret, Node: identity.Node, Address: port.Address, Format: catalog.StateFormat.Latest()}
		err = n.join(ctx, invitation, site, request, known)
	} else {
		identity.Cluster, identity.Founder = auth.NewID(), identity.Node
		identity.Keys, err = trust.NewKeys(identity.Cluster)
	}
	if err == nil {
		err = raftlog.Create(n.folder.raft(), identity.Node, !joins)
	}
	if err != nil {
		return err
	}
	return n.folder.saveIdentity()
}

func (n *Node) readInvitation() (invitation peer.Invitation, err error) {
	text, err := os.ReadFile(n.config.JoinTokenFile)
	if err == nil {
		invitation, err = peer.ParseInvitation(string(text))
	}
	if err != nil {
		err = fmt.Errorf("--join-token-file %s: %w", n.config.JoinTokenFile, err)
	}
	return invitation, err
}

func (n *Node) join(ctx context.Context, invitation peer.Invitation, site *trust.Credential, request peer.JoinRequest, known *peer.Addresses) error {
	members := slices.DeleteFunc(slices.Clone(n.config.Join), func(address string) bool { return address == request.Address })
	if len(members) == 0 {
		return fmt.Errorf("--join %s is this node's own address; give that of a member that runs", request.Address)
	}
	attempt := 0
	return n.waitFor(ctx, "the cluster", func() (err error) {
		address := members[attempt%len(members)]
		attempt++
		if n.folder.identity.Membership, err = peer.Join(ctx, address, invitation, site, request, known); err != nil {
			err = fmt.Errorf("join the cluster at %s: %w", address, err)
		}
		return err
	})
}

// waitFor retries something that a start cannot do without. It gives up only on a refusal, on another cluster's storage, or when the context ends.
func (n *Node) waitFor(ctx context.Context, what string, try func() error) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 1.5, MaxInterval: 5 * time.Second}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := try()
		if errors.As(err, new(*health.WrongStorageError)) || errors.As(err, new(*peer.RefusedError)) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(err error, _ time.Duration) {
		n.config.Log.Warn("waiting for "+what, "error", err)
	}))
	return err
}

// joinHandler answers the network's questions about other nodes.
type joinHandler struct{ *Node }

func (h joinHandler) Removed(node string) bool { return h.Coordinator.State().Removed.Get(node) != nil }

func (h joinHandler) Admit(ctx context.Context, request peer.JoinRequest) error {
	if err := h.Coordinator.Sync(ctx); err != nil {
		return err
	}
	token, err := auth.AuthenticateToken(h.Coordinator.State(), []byte("Bearer "+request.Secret), h.Coordinator.Latest())
	if err != nil || token.Role != model.Joiner {
		return &peer.RefusedError{Reason: "the join token has expired or been revoked; make a new one with `dossier cluster token`"}
	}
	if used := h.Coordinator.State().Cluster.StateVersion(); max(1, request.Format) < used {
		return &peer.RefusedError{Reason: fmt.Sprintf("the cluster uses version %d of the state, which this node's release cannot read; "+
			"install the release that its members run", used)}
	}
	_, err = h.Coordinator.Do(ctx, plan.Command{Admit: &plan.Admit{Node: request.Node, Address: request.Address}})
	if refusal, ok := errors.AsType[*plan.Refusal](err); ok && refusal.Reason != plan.Outdated {
		return &peer.RefusedError{Reason: refusal.Detail}
	} else if err == nil {
		h.config.Log.Info("a node has joined", "node", request.Node, "address", request.Address, "token", token.ID)
	}
	return err
}

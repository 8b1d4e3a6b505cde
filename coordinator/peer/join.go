package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"dossier/coordinator/trust"
)

// Invitation is a join token: a secret that the cluster knows, and what a new node needs to know the cluster by.
type Invitation struct{ Secret, Cluster, Pin string }

func (i Invitation) String() string { return i.Secret + "." + i.Cluster + "." + i.Pin }

// ParseInvitation reads what String wrote.
func ParseInvitation(text string) (Invitation, error) {
	parts := strings.Split(strings.TrimSpace(text), ".")
	if len(parts) != 3 {
		return Invitation{}, errors.New("it does not hold a join token; put the output of `dossier cluster token` there")
	}
	return Invitation{parts[0], parts[1], parts[2]}, nil
}

// JoinRequest asks for a node to be let in.
type JoinRequest struct {
	Secret, Node, Address string
	// Format is the latest version of the state that the node knows. Releases with only version 1 leave it out.
	Format int `json:",omitempty"`
}

// Welcome is what a new member is given.
type Welcome struct {
	Membership
	Addresses map[string]string
}

// RefusedError says that a node may not join, and that asking again will not help.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return e.Reason }

// Join asks the member at the address to let a node in, and notes where the members are. A node
// with a certificate of its site's checks the member by that CA, and any other by the invitation's pin.
func Join(ctx context.Context, address string, invitation Invitation, site *trust.Credential, request JoinRequest, known *Addresses) (Membership, error) {
	config := trust.PinnedConfig(invitation.Pin)
	if site != nil {
		config = site.ClientConfig(address)
	}
	conn, err := connect(ctx, address, config, joinProtocol, func(conn net.Conn) net.Conn { return conn })
	switch {
	case errors.Is(err, trust.ErrWrongCA) || errors.As(err, new(*tls.CertificateVerificationError)):
		return Membership{}, &RefusedError{err.Error()}
	case errors.As(err, new(tls.RecordHeaderError)):
		return Membership{}, &RefusedError{"that is not a cluster port; give --join a member's --cluster address, not its --http address"}
	case err != nil:
		return Membership{}, err
	}
	defer conn.Close()
	var a answer
	if err := errors.Join(send(conn, request), receive(conn, &a)); err != nil {
		return Membership{}, fmt.Errorf("it gave no answer, as when the cluster has no leader: %w", err)
	}
	if a.Welcome == nil {
		return Membership{}, &RefusedError{a.Refusal}
	}
	for node, address := range a.Welcome.Addresses {
		known.set(node, address)
	}
	return a.Welcome.Membership, nil
}

// answerJoin sends a welcome or a refusal. After a temporary failure it sends neither, so that the node asks again.
func (n *Network) answerJoin(conn net.Conn) error {
	var request JoinRequest
	if err := receive(conn, &request); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(n.ctx, handshakeTimeout)
	defer cancel()
	if err := n.host.Admit(ctx, request); errors.As(err, new(*RefusedError)) {
		return send(conn, answer{Refusal: err.Error()})
	} else if err != nil {
		return err
	}
	n.Addresses.set(request.Node, request.Address)
	return send(conn, answer{Welcome: &Welcome{n.Membership, n.Addresses.All()}})
}

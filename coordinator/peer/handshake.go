package peer

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// protocol is what a connection carries. It is agreed by ALPN.
type protocol string

const (
	raftProtocol   protocol = "dossier-raft/1"
	gossipProtocol protocol = "dossier-gossip/1"
	callProtocol   protocol = "dossier-call/1"
	joinProtocol   protocol = "dossier-join/1"
)

const (
	handshakeTimeout = 10 * time.Second
	maxGreeting      = 1 << 20
)

// hello opens a member's connection. A site's CA also signs for hosts that are
// not members, so the caller proves that it has the cluster's secret too.
type hello struct {
	Label, From, Address, To string
	Proof                    []byte
}

// answer is the reply to a hello or to a JoinRequest.
type answer struct {
	Refusal string   `json:",omitempty"`
	Removed bool     `json:",omitempty"`
	Welcome *Welcome `json:",omitempty"`
}

// proof shows that this node has the cluster's secret. It is bound to the TLS session, so it cannot be replayed on another.
func (n *Network) proof(conn *tls.Conn) ([]byte, error) {
	state := conn.ConnectionState()
	session, err := state.ExportKeyingMaterial("EXPORTER-dossier-member", nil, 32)
	mac := hmac.New(sha256.New, n.Keys.Derive("member"))
	mac.Write(session)
	return mac.Sum(nil), err
}

func send(conn net.Conn, message any) error {
	text, _ := json.Marshal(message)
	_, err := conn.Write(text)
	return err
}

// receive can drop its decoder's buffer, because each side waits for the other's message before it sends more.
func receive(conn net.Conn, message any) error {
	return json.NewDecoder(io.LimitReader(conn, maxGreeting)).Decode(message)
}

func (n *Network) serverConfig(client *tls.ClientHelloInfo) (*tls.Config, error) {
	config := n.Credential.ServerConfig(tls.RequireAndVerifyClientCert)
	config.MinVersion, config.NextProtos = tls.VersionTLS13, []string{string(raftProtocol), string(gossipProtocol), string(callProtocol)}
	if slices.Contains(client.SupportedProtos, string(joinProtocol)) {
		config.ClientAuth, config.NextProtos = tls.NoClientCert, []string{string(joinProtocol)}
	}
	return config, nil
}

// greet checks an incoming connection and hands it to its protocol.
func (n *Network) greet(conn *tls.Conn) error {
	if err := errors.Join(conn.SetDeadline(time.Now().Add(handshakeTimeout)), conn.Handshake()); err != nil {
		return err
	}
	agreed := protocol(conn.ConnectionState().NegotiatedProtocol)
	if agreed == joinProtocol {
		return errors.Join(n.answerJoin(conn), conn.Close())
	}
	var h hello
	proof, err := n.proof(conn)
	if err = errors.Join(err, receive(conn, &h)); err != nil {
		return err
	}
	var a answer
	switch {
	case n.streams[agreed] == nil || !hmac.Equal(h.Proof, proof):
		a.Refusal = "it belongs to another cluster"
	case n.host.Removed(h.From):
		a.Refusal, a.Removed = "it knows this node as removed", true
	case h.Label != n.label():
		a.Refusal = "one of the two was left behind when the cluster was recovered"
	case h.To != n.Node:
		a.Refusal = "another node has that address now"
	}
	if err := errors.Join(send(conn, a), conn.SetDeadline(time.Time{})); err != nil || a.Refusal != "" {
		return errors.Join(err, errors.New(a.Refusal))
	}
	n.Addresses.set(h.From, h.Address)
	select {
	case n.streams[agreed].accepted <- conn:
		return nil
	case <-n.ctx.Done():
		return net.ErrClosed
	}
}

// connect returns a TLS connection whose deadline is the handshake's.
func connect(ctx context.Context, address string, config *tls.Config, p protocol, own func(net.Conn) net.Conn) (*tls.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	plain, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	config.NextProtos = []string{string(p)}
	conn := tls.Client(own(plain), config)
	deadline, _ := ctx.Deadline()
	if err := errors.Join(conn.SetDeadline(deadline), conn.HandshakeContext(ctx)); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func (n *Network) dial(ctx context.Context, node string, p protocol) (net.Conn, error) {
	address := n.Addresses.All()[node]
	if address == "" {
		return nil, fmt.Errorf("the address of node %s is not known yet", node)
	}
	conn, err := connect(ctx, address, n.Credential.ClientConfig(address), p, n.closingWithNetwork)
	if err != nil {
		return nil, fmt.Errorf("reach node %s at %s: %w", node, address, err)
	}
	var a answer
	proof, err := n.proof(conn)
	if err == nil {
		greeting := hello{Label: n.label(), From: n.Node, Address: n.port.Address, To: node, Proof: proof}
		err = errors.Join(send(conn, greeting), receive(conn, &a), conn.SetDeadline(time.Time{}))
	}
	if a.Removed {
		n.expel.Do(func() { close(n.Expelled) })
	}
	if err == nil && a.Refusal != "" {
		err = errors.New(a.Refusal)
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("greet node %s at %s: %w", node, address, err)
	}
	return conn, nil
}

// Raft adapts the network to Raft's transport.
func (n *Network) Raft() raft.StreamLayer { return raftStreams{n.streams[raftProtocol]} }

type raftStreams struct{ *streams }

// Dial keeps trying until its time is up. Raft backs off for up to ten seconds
// after quick failures, and would leave a node that has come back waiting as long.
func (s raftStreams) Dial(node raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(s.network.ctx, timeout)
	defer cancel()
	for {
		conn, err := s.network.dial(ctx, string(node), raftProtocol)
		if err == nil || ctx.Err() != nil || !s.network.pause(100*time.Millisecond) {
			return conn, err
		}
	}
}

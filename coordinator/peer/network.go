// Package peer connects the nodes of a cluster. Each has one port: TCP with
// mutual TLS for Raft, calls and gossip, and UDP for gossip's encrypted probes.
//
// Invariants:
//   - A connection reaches Raft, gossip or a call only after the caller has shown a certificate, proved that it has
//     the cluster's secret, and named the same cluster and epoch. A removed node is refused.
//   - Only a request to join needs no certificate. It must bring a join token instead.
//   - Nodes are dialled by ID, so a node may change its address without a change of membership.
package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"dossier/coordinator/trust"
)

// Port is the bound address of a node, which may not know its cluster yet.
type Port struct {
	// Address is what other nodes dial.
	Address string
	tcp     *net.TCPListener
	udp     *net.UDPConn
}

// Bind takes HOST:PORT for both TCP and UDP.
func Bind(address string) (*Port, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--cluster: %w; give HOST:PORT", err)
	}
	if resolved.IP == nil || resolved.IP.IsUnspecified() {
		return nil, fmt.Errorf("--cluster %s: give the name or address at which other nodes reach this one", address)
	}
	p := &Port{}
	if p.tcp, err = net.ListenTCP("tcp", resolved); err != nil {
		return nil, fmt.Errorf("%w; stop what has that port, or give --cluster another", err)
	}
	port := p.tcp.Addr().(*net.TCPAddr).Port
	if p.udp, err = net.ListenUDP("udp", &net.UDPAddr{IP: resolved.IP, Port: port}); err != nil {
		return nil, errors.Join(fmt.Errorf("%w; stop what has that port, or give --cluster another", err), p.tcp.Close())
	}
	host, _, _ := net.SplitHostPort(address)
	p.Address = net.JoinHostPort(host, fmt.Sprint(port))
	return p, nil
}

// Close frees the port.
func (p *Port) Close() error { return errors.Join(p.tcp.Close(), p.udp.Close()) }

// Membership is what makes a node one of a cluster.
type Membership struct {
	Cluster string `json:"cluster"`
	// Epoch counts recoveries from a lost quorum. Nodes of different epochs do not speak.
	Epoch uint64 `json:"epoch"`
	// Founder is the node that began the epoch.
	Founder string     `json:"founder"`
	Keys    trust.Keys `json:"keys"`
}

func (m Membership) label() string { return fmt.Sprintf("%s.%d.%s", m.Cluster, m.Epoch, m.Founder) }

// Options describe a member.
type Options struct {
	Membership
	Node       string
	Credential *trust.Credential
	Addresses  *Addresses
	// Lease is how long a node may be silent; gossip and timeouts are scaled to it.
	Lease time.Duration
	Log   *slog.Logger
}

// Host is what the network asks of its node.
type Host interface {
	// Removed reports whether a node has been put out of the cluster.
	Removed(node string) bool
	// Admit lets a node in, if its token is good.
	Admit(ctx context.Context, request JoinRequest) error
}

// Network is one member's connections to the others.
type Network struct {
	Options
	port    *Port
	host    Host
	streams map[protocol]*streams
	calls   *http.ServeMux
	client  *http.Client
	gossip  *gossip

	ctx     context.Context // ends when the network is closed
	cancel  context.CancelFunc
	running sync.WaitGroup
	expel   sync.Once
	// Expelled closes when another node says that this one has been removed.
	Expelled chan struct{}
}

// New prepares the network. It can dial at once, and answers from Start on.
func New(port *Port, options Options) *Network {
	n := &Network{Options: options, port: port, calls: http.NewServeMux(), streams: map[protocol]*streams{}, Expelled: make(chan struct{})}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	for _, p := range []protocol{raftProtocol, gossipProtocol, callProtocol} {
		n.streams[p] = &streams{network: n, accepted: make(chan net.Conn)}
	}
	n.client, n.gossip = n.newCallClient(), newGossip(n)
	return n
}

// Start answers other nodes, and looks for them.
func (n *Network) Start(host Host) error {
	n.host = host
	n.running.Go(n.accept)
	n.running.Go(n.serveCalls)
	return n.gossip.start()
}

// Close ends every connection.
func (n *Network) Close() error {
	err := n.gossip.stop()
	n.cancel()
	n.client.CloseIdleConnections()
	err = errors.Join(err, n.port.Close())
	n.running.Wait()
	return err
}

func (n *Network) accept() {
	for n.ctx.Err() == nil {
		conn, err := n.port.tcp.Accept()
		if err != nil {
			n.pause(50 * time.Millisecond) // out of files, or closed
			continue
		}
		n.running.Go(func() {
			secure := tls.Server(n.closingWithNetwork(conn), &tls.Config{GetConfigForClient: n.serverConfig})
			if err := n.greet(secure); err != nil {
				n.Log.Debug("refused a connection", "from", conn.RemoteAddr(), "error", err)
				_ = secure.Close()
			}
		})
	}
}

// pause sleeps, and returns false if the network closes first.
func (n *Network) pause(d time.Duration) bool {
	select {
	case <-n.ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// ownedConn ends with its network, so that nothing stays blocked on it.
type ownedConn struct {
	net.Conn
	disown func() bool
}

func (n *Network) closingWithNetwork(conn net.Conn) net.Conn {
	return ownedConn{conn, context.AfterFunc(n.ctx, func() { _ = conn.Close() })}
}

func (c ownedConn) Close() error {
	c.disown()
	return c.Conn.Close()
}

// streams is a net.Listener for the connections of one protocol.
type streams struct {
	network  *Network
	accepted chan net.Conn
}

func (s *streams) Accept() (net.Conn, error) {
	select {
	case conn := <-s.accepted:
		return conn, nil
	case <-s.network.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (s *streams) Close() error { return nil }

// Addr is the node's ID. Raft knows nodes by nothing else, so one may move without a change of membership.
func (s *streams) Addr() net.Addr { return &net.UnixAddr{Net: "node", Name: s.network.Node} }

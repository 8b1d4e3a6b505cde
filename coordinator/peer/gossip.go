package peer

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

// gossip finds nodes and says which of them answer, with or without a leader.
// It is only a hint: gossip alone never gives a node a vote or takes one away.
type gossip struct {
	*Network
	list    *memberlist.Memberlist
	packets chan *memberlist.Packet
	alive   sync.Map // by node: whether it answers
}

func newGossip(n *Network) *gossip {
	return &gossip{Network: n, packets: make(chan *memberlist.Packet)}
}

// Heard reports whether gossip finds the node alive, and whether it has ever heard of it.
func (n *Network) Heard(node string) (alive, known bool) {
	value, known := n.gossip.alive.Load(node)
	return known && value.(bool), known
}

func (g *gossip) start() (err error) {
	config := memberlist.DefaultLANConfig()
	config.Name, config.Label, config.SecretKey = g.Node, g.label(), g.Keys.Derive("gossip")
	config.Transport, config.Delegate, config.Events, config.RequireNodeNames = g, g, g, true
	config.ProbeInterval, config.ProbeTimeout, config.TCPTimeout = g.Lease/10, g.Lease/20, g.Lease
	config.SuspicionMaxTimeoutMult, config.DeadNodeReclaimTime = 2, time.Millisecond
	config.Logger = slog.NewLogLogger(g.Log.Handler(), slog.LevelDebug)
	g.running.Go(g.receivePackets)
	g.list, err = memberlist.Create(config)
	if err == nil {
		g.running.Go(g.rejoinSilentNodes)
	}
	return err
}

func (g *gossip) stop() error {
	if g.list == nil {
		return nil
	}
	return g.list.Shutdown()
}

// rejoinSilentNodes calls silent nodes again and again, since memberlist forgets them and would never heal a partition.
func (g *gossip) rejoinSilentNodes() {
	for open := true; open; open = g.pause(g.Lease / 5) {
		var calls sync.WaitGroup
		for node, address := range g.Addresses.All() {
			if alive, _ := g.Heard(node); g.host.Removed(node) && node != g.Node {
				g.Addresses.set(node, "")
			} else if !alive {
				calls.Go(func() { _, _ = g.list.Join([]string{node + "/" + address}) }) // it is tried again
			}
		}
		calls.Wait()
	}
}

// NotifyJoin implements memberlist.EventDelegate.
func (g *gossip) NotifyJoin(node *memberlist.Node) {
	g.alive.Store(node.Name, true)
	g.Addresses.set(node.Name, string(node.Meta))
}

// NotifyUpdate implements memberlist.EventDelegate.
func (g *gossip) NotifyUpdate(node *memberlist.Node) { g.NotifyJoin(node) }

// NotifyLeave implements memberlist.EventDelegate.
func (g *gossip) NotifyLeave(node *memberlist.Node) { g.alive.Store(node.Name, false) }

// NodeMeta implements memberlist.Delegate. It is the address as given, since a certificate may name only the host.
func (g *gossip) NodeMeta(int) []byte { return []byte(g.port.Address) }

// Nothing else is gossiped.
func (*gossip) NotifyMsg([]byte)                {}
func (*gossip) GetBroadcasts(_, _ int) [][]byte { return nil }
func (*gossip) LocalState(bool) []byte          { return nil }
func (*gossip) MergeRemoteState([]byte, bool)   {}

// The rest implements memberlist.NodeAwareTransport on the node's one port.

func (g *gossip) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	bound := g.port.udp.LocalAddr().(*net.UDPAddr)
	return bound.IP, bound.Port, nil
}

func (g *gossip) receivePackets() {
	buffer := make([]byte, 64<<10)
	for {
		size, from, err := g.port.udp.ReadFrom(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if size == 0 {
			continue
		}
		select {
		case g.packets <- &memberlist.Packet{Buf: bytes.Clone(buffer[:size]), From: from, Timestamp: time.Now()}:
		case <-g.ctx.Done():
			return
		}
	}
}

func (g *gossip) PacketCh() <-chan *memberlist.Packet { return g.packets }

func (g *gossip) StreamCh() <-chan net.Conn { return g.streams[gossipProtocol].accepted }

func (g *gossip) WriteTo(packet []byte, address string) (time.Time, error) {
	to, err := net.ResolveUDPAddr("udp", address)
	if err == nil {
		_, err = g.port.udp.WriteTo(packet, to)
	}
	return time.Now(), err
}

func (g *gossip) WriteToAddress(packet []byte, to memberlist.Address) (time.Time, error) {
	return g.WriteTo(packet, to.Addr)
}

func (g *gossip) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(g.ctx, timeout)
	defer cancel()
	return g.dial(ctx, to.Name, gossipProtocol)
}

func (g *gossip) DialTimeout(string, time.Duration) (net.Conn, error) {
	return nil, errors.New("nodes are dialled by name")
}

func (g *gossip) Shutdown() error { return nil }

package health

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator"
	"dossier/coordinator/plan/membership"
	"dossier/coordinator/state"
)

const (
	// Stamps come from the cluster's time, so skew shifts as_of. It never reorders versions.
	worryingSkew = 5 * time.Second
	// A node that is more entries behind than this is still catching up.
	worryingLag = 250
)

// member is a node as this one sees it.
type member struct {
	client.NodeHealth
	record  *catalog.Node
	contact coordinator.Contact
	up      bool
}

// members lists the nodes. Whether one is up goes by its heartbeats, or by gossip when there is no leader to receive them.
func (m *Monitor) members() (members []member) {
	c := m.Coordinator
	s, contacts, votes, led := c.State(), c.Contacts(), c.Votes(), m.hasLeader() == nil
	own := contacts[c.Node]
	own.Heartbeat, own.Silence = m.Heartbeat(), 0
	contacts[c.Node] = own
	for node := range s.Nodes.All() {
		contact, heard := contacts[node.ID]
		n := member{record: node, contact: contact, NodeHealth: client.NodeHealth{
			ID: node.ID, Role: "worker", Host: node.Host, Address: node.Address, URL: node.URL, Rack: node.Rack, Lag: contact.Lag, Version: contact.Version,
			Disk:             client.Disk{FreeBytes: contact.FreeBytes, TotalBytes: contact.TotalBytes},
			ClockSkewSeconds: contact.Skew.Round(time.Millisecond).Seconds(), CertificateExpiry: contact.CertificateExpiry, LastContact: node.AwaySince,
		}}
		if heard {
			n.LastContact = time.Now().Add(-contact.Silence).UTC()
		}
		n.up, _ = c.Heard(node.ID)
		if led && node.ID != c.Node {
			n.up = node.Present() && heard && contact.Silence < c.Lease/2
		}
		if led && node.ID == c.Leader() {
			n.Role = "leader"
		} else if votes[node.ID] {
			n.Role = "voter"
		}
		for task := range s.Tasks.All() {
			if task.Fence != 0 && task.Worker == node.ID {
				n.Tasks++
			}
		}
		n.State = n.state()
		members = append(members, n)
	}
	return members
}

func (n member) state() string {
	switch {
	case !n.up && n.record.Session == "":
		return "stopped"
	case !n.up:
		return "unreachable"
	case n.record.Draining && (n.Tasks > 0 || n.Role == "leader"):
		return "draining"
	case n.record.Draining:
		return "drained"
	case len(n.contact.Problems) > 0:
		return "impaired"
	}
	return "up"
}

func (n member) problems() (lines []string) {
	say := func(format string, args ...any) {
		lines = append(lines, fmt.Sprintf("node %s (%s) ", n.ID, n.Host)+fmt.Sprintf(format, args...))
	}
	if !n.up {
		say("is %s; start it or run `dossier doctor`, or if it is gone for good, run `dossier cluster remove %s`", n.State, n.ID)
		return lines
	}
	for _, problem := range n.contact.Problems {
		say("has trouble with its %s", problem)
	}
	if n.contact.Skew.Abs() > worryingSkew {
		say("%s", wrongClock(n.contact.Skew))
	}
	if expiry := n.CertificateExpiry; !expiry.IsZero() && time.Until(expiry) < 0 {
		say("has a certificate that expired at %s; replace the files of --tls-cert and --tls-key", expiry.Format(time.RFC3339))
	}
	return lines
}

func wrongClock(skew time.Duration) string {
	way := "ahead of"
	if skew < 0 {
		way = "behind"
	}
	return fmt.Sprintf("has a clock that is %s %s the cluster's time; keep all clocks by NTP, "+
		"or if the leader's clock is right, as after a long shutdown, run `dossier cluster trust-clock`", skew.Abs().Round(time.Second), way)
}

// oldMembers says which members keep the cluster from using this release's formats, if any.
func oldMembers(s *state.State, members []member) (lines []string) {
	for _, n := range members {
		if latest := catalog.StateFormat.Latest(); s.Cluster.StateVersion() < latest && n.contact.Format < latest && n.contact.Version != "" {
			lines = append(lines, fmt.Sprintf("node %s (%s) runs %s, so the cluster keeps to format %d; upgrade it",
				n.ID, n.Host, n.Version, s.Cluster.StateVersion()))
		}
	}
	return lines
}

// Nodes lists the members.
func (m *Monitor) Nodes() (nodes []client.NodeHealth) {
	for _, n := range m.members() {
		nodes = append(nodes, n.NodeHealth)
	}
	return nodes
}

// isCurrent reports whether the node is among the members, up, and has the log.
func isCurrent(members []member) func(node string) bool {
	return func(node string) bool {
		return slices.ContainsFunc(members, func(n member) bool { return n.ID == node && n.up && n.Lag < worryingLag })
	}
}

// CanSpare returns the reason why the cluster could not go on without the node, or nil.
// A node that is to be removed no longer counts toward a quorum either.
func (m *Monitor) CanSpare(node string, forGood bool) error {
	if err := m.hasLeader(); err != nil {
		return err
	}
	members, votes := m.members(), m.Coordinator.Votes()
	if forGood {
		delete(votes, node)
	}
	others := slices.DeleteFunc(members, func(n member) bool { return n.ID == node || !n.up })
	switch {
	case len(others) == 0:
		return errors.New("no other node is up")
	case membership.Tolerance(votes, isCurrent(others)) < 0:
		return errors.New("the voters that would be left are no quorum; bring back or add a node first, and see `dossier cluster members`")
	case !slices.ContainsFunc(others, func(n member) bool { return n.State == "up" }):
		return errors.New("every other node is drained or impaired; see `dossier status`")
	}
	return nil
}

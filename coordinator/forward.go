package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

// LeaderCall is the name under which a node must answer other nodes with Answer.
const LeaderCall = "leader"

const retryAfter = 10 * time.Millisecond

// Question is a request to the leader. At most one of its last four fields is set; with none, it asks only for the leader's revision.
type Question struct {
	// Revision is the asker's. A leader that has less has been replaced, and does not know it yet.
	Revision  uint64
	Command   *plan.Command `json:",omitempty"`
	Heartbeat *Heartbeat    `json:"Pulse,omitempty"`
	// Spread waits until every node with a lease has the asker's revision.
	Spread bool `json:",omitempty"`
	// SyncJournal waits until the journal has the asker's revision.
	SyncJournal bool `json:"Keep,omitempty"`
}

// Reply is the leader's answer to a Question. Contacts and Time come only with the answer to a heartbeat.
type Reply struct {
	Revision uint64
	ID       uint64             `json:",omitempty"`
	Refusal  *plan.Refusal      `json:",omitempty"`
	Contacts map[string]Contact `json:",omitempty"`
	Time     time.Time          `json:",omitzero"`
}

// Answer is the leader's side of every question.
func (c *Coordinator) Answer(ctx context.Context, q Question) (reply Reply, err error) {
	if err := c.takeLead(ctx); err != nil || c.State().Revision < q.Revision {
		return reply, cmp.Or(err, state.ErrNotLeader)
	}
	switch {
	case q.Command != nil:
		reply.ID, err = c.decide(ctx, *q.Command)
	case q.Heartbeat != nil:
		err = c.takeHeartbeat(ctx, *q.Heartbeat)
		reply.Contacts, reply.Time = c.Contacts(), c.now()
	case q.Spread:
		err = c.awaitSpread(ctx, q.Revision)
	case q.SyncJournal:
		err = c.writeJournal(ctx, q.Revision)
	default:
		err = c.log.Confirm(ctx)
	}
	if errors.As(err, &reply.Refusal) {
		err = nil
	}
	reply.Revision = c.State().Revision
	return reply, err
}

// ask puts the question to whoever leads, again if need be, and returns once this node's state is as new as the reply.
func (c *Coordinator) ask(ctx context.Context, q Question) (Reply, error) {
	q.Revision = c.State().Revision
	reply, err := c.askOnce(ctx, q)
	for errors.Is(err, state.ErrNotLeader) && pause(ctx, retryAfter) {
		reply, err = c.askOnce(ctx, q)
	}
	if err != nil {
		return reply, err
	}
	if q.Heartbeat != nil {
		c.follow(reply)
	}
	if _, err := c.Await(ctx, func(s *state.State) bool { return s.Revision >= reply.Revision }); err != nil {
		return reply, fmt.Errorf("this node has not caught up with the leader: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heardLeader = time.Now()
	if reply.Refusal != nil {
		return reply, reply.Refusal
	}
	return reply, nil
}

func (c *Coordinator) askOnce(ctx context.Context, q Question) (reply Reply, err error) {
	leader := c.log.Leader()
	switch leader {
	case "":
		return reply, state.ErrNotLeader
	case c.Node:
		return c.Answer(ctx, q)
	}
	// A leader that is frozen or unreachable neither answers nor hangs up, so the call is cancelled once Raft no longer names it.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for pause(ctx, 5*retryAfter) && c.log.Leader() == leader {
		}
		cancel()
	}()
	if err := c.Peers.Call(ctx, leader, LeaderCall, q, &reply); err != nil {
		return reply, fmt.Errorf("%w (%w)", state.ErrNotLeader, err)
	}
	return reply, nil
}

// Do carries out a command and returns the ID of what it made. A *plan.Refusal
// changed nothing; after any other error the command may or may not have taken effect.
func (c *Coordinator) Do(ctx context.Context, command plan.Command) (uint64, error) {
	command, err := command.For(c.State().Cluster.StateVersion())
	if err != nil {
		return 0, err
	}
	reply, err := c.ask(ctx, Question{Command: &command})
	return reply.ID, err
}

// Sync returns once this node's state has all that was committed before the
// call. It waits out an election, but not a leader that has long been missing.
func (c *Coordinator) Sync(ctx context.Context) error {
	if c.log.Leader() == "" && min(c.LeaderSilence(), time.Since(c.started)) > c.Lease {
		return state.ErrNotLeader
	}
	ctx, cancel := context.WithTimeout(ctx, c.Lease)
	defer cancel()
	_, err := c.ask(ctx, Question{})
	return err
}

// Spread returns once every node that holds a lease has this node's state.
func (c *Coordinator) Spread(ctx context.Context) error {
	_, err := c.ask(ctx, Question{Spread: true})
	return err
}

// LeaderSilence is how long ago this node was last known to be current. It is very long if it has not been since it started.
func (c *Coordinator) LeaderSilence() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.heardLeader)
}

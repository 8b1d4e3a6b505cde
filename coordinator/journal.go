package coordinator

import (
	"context"
	"errors"
	"time"

	"dossier/coordinator/state"
)

const journalEvery = time.Second

// Journal keeps the state where it outlasts all the nodes.
type Journal interface {
	// Write returns once the journal has the state, which was read in that Raft term. Calls come one at a time, and only on the leader.
	Write(ctx context.Context, s *state.State, term uint64) error
}

// MismatchError says that the state and the journal are from different times. Waiting will not help.
type MismatchError string

func (e MismatchError) Error() string { return string(e) }

// SyncJournal returns once the journal has this node's state, or a later one.
func (c *Coordinator) SyncJournal(ctx context.Context) error {
	_, err := c.ask(ctx, Question{SyncJournal: true})
	return err
}

// writeJournal lets all who wait meanwhile share the next write.
func (c *Coordinator) writeJournal(ctx context.Context, revision uint64) error {
	select {
	case c.journalTurn <- struct{}{}:
		defer func() { <-c.journalTurn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.journaled >= revision {
		return nil
	}
	term := c.log.Term()
	// A new leader's state may not have all of the log yet.
	if term != c.journaledTerm {
		if err := c.takeLead(ctx); err != nil {
			return err
		}
	}
	s, at := c.State(), time.Now()
	if err := c.takeLead(ctx); err != nil {
		return err
	}
	if err := c.Journal.Write(ctx, s, term); err != nil {
		if errors.As(err, new(MismatchError)) && (c.log.Confirm(ctx) != nil || c.log.Term() != term) {
			return errors.New("another node has led meanwhile")
		}
		return err
	}
	c.journaled, c.journaledTerm = s.Revision, term
	c.journaledAt.Store(&at)
	return nil
}

// JournaledAt is when this node last found, as the leader, that the journal had all its state.
func (c *Coordinator) JournaledAt() time.Time { return *c.journaledAt.Load() }

// RunJournal has the leader write what nobody waits for, such as tokens and finished jobs. It returns early only with a MismatchError.
func (c *Coordinator) RunJournal(ctx context.Context) error {
	for failing := false; pause(ctx, journalEvery); {
		if c.log.Leader() != c.Node || !c.State().Cluster.LakeClaimed {
			continue
		}
		err := c.writeJournal(ctx, c.State().Revision+1)
		if errors.As(err, new(MismatchError)) {
			return err
		} else if err != nil && !failing && ctx.Err() == nil {
			c.Logger.Warn("the backup in the lake is behind", "error", err)
		}
		failing = err != nil
	}
	return nil
}

// AwaitLead returns once this node, which must be the only voter, leads and has all its log in its state.
func (c *Coordinator) AwaitLead(ctx context.Context) error {
	_, err := c.ask(ctx, Question{})
	return err
}

// Adopt puts another state in the place of this node's, which must be the only voter.
func (c *Coordinator) Adopt(ctx context.Context, s *state.State) error {
	entry := s.Since(c.State())
	entry.Revision = max(entry.Revision, entry.Base+1)
	return c.log.Commit(ctx, entry)
}

package coordinator

import (
	"context"
	"errors"
	"time"

	"dossier/coordinator/state"
)

// The journal is a copy of the state in the lake, so that what was acknowledged outlasts the loss of every node's disk.
// This file decides when it is written. Package node/backup has its files, its epochs and recovery.
//
//  1. A node that is about to acknowledge a delivery, or to sweep files, calls SyncJournal. That sends its revision to the leader.
//  2. The leader makes one write at a time, always of its latest state. So all callers that have queued up share the next write.
//  3. It takes that state only while it leads and has all its log. Otherwise the journal could be ahead of it for no bad reason.
//  4. Once a second, it also writes what nobody has waited for.
//  5. If the journal turns out to be ahead of the state, either this node has been deposed without knowing, or its data folder was
//     put back from a copy. It asks a quorum which, and only the second is a MismatchError.
//
// For example, three deliveries land at revisions 41, 42 and 43, and each calls SyncJournal:
//
//	41 has the turn     writes 41, while 42 and 43 land and queue up
//	42 has the turn     writes the latest state, which is 43
//	43 has the turn     finds that 43 is written, and returns at once
//
// Invariant: the journal gets only committed states, so a restore never brings back a change that Raft went on to drop.

const journalEvery = time.Second

// Journal saves the state where it outlasts all the nodes.
type Journal interface {
	// Write returns once the journal has the state, which was read in that Raft term. Calls come one at a time, and only on the leader.
	Write(ctx context.Context, s *state.State, term uint64) error
}

// MismatchError says that the data folder or the lake was put back from an older copy, so that the two no longer fit. Retrying will not help.
type MismatchError string

func (e MismatchError) Error() string { return string(e) }

// SyncJournal returns once the journal has this node's state, or a later one.
func (c *Coordinator) SyncJournal(ctx context.Context) error {
	_, err := c.ask(ctx, Question{SyncJournal: true})
	return err
}

// writeJournal writes the leader's latest state, unless this node has already written that revision or a later one.
func (c *Coordinator) writeJournal(ctx context.Context, revision uint64) error {
	select {
	case c.journalTurn <- struct{}{}:
		defer func() { <-c.journalTurn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.journaledRevision >= revision {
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
	c.journaledRevision, c.journaledTerm = s.Revision, term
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
		// Asking for a revision that does not exist yet forces a call of Write, which may have a whole state due although nothing is new.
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

// Adopt replaces the state with one from the journal, in a single entry. This node must be the only voter.
func (c *Coordinator) Adopt(ctx context.Context, s *state.State) error {
	entry := s.Since(c.State())
	entry.Revision = max(entry.Revision, entry.Base+1)
	return c.log.Commit(ctx, entry)
}

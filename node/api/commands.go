package api

import (
	"context"
	"errors"
	"fmt"
	"time"

	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

// refresh moves the request on to the leader's state, if there is a leader.
func (s *Server) refresh(r *request) {
	r.Stale = s.Coordinator.Sync(s.working)
	r.State = s.Coordinator.State()
}

// do carries out a command, and moves the request on to the state after it. If
// the command narrows who may see what, it also waits until all nodes go by that.
func (s *Server) do(r *request, command plan.Command) (uint64, error) {
	if r.Stale != nil {
		return 0, r.Stale
	}
	ctx, cancel := context.WithTimeout(s.working, commandTimeout)
	defer cancel()
	id, err := s.Coordinator.Do(ctx, command)
	if err == nil && s.Coordinator.State().Cluster.Access != r.State.Cluster.Access {
		err = s.Coordinator.Spread(ctx)
	}
	if err == nil && s.Health.LakeError() == nil {
		_ = s.syncJournal(ctx) // a command must not depend on the lake, and the journal catches up
	}
	r.State = s.Coordinator.State()
	if err != nil && !errors.As(err, new(*plan.Refusal)) {
		err = fmt.Errorf("the cluster did not confirm the request, which may or may not have taken effect: %w", err)
	}
	return id, err
}

func (s *Server) syncJournal(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, journalPatience)
	defer cancel()
	return s.Coordinator.SyncJournal(ctx)
}

// waitIfAsked moves the request on to a state that satisfies the condition, if it has ?wait=true.
func (s *Server) waitIfAsked(r *request, condition func(*state.State) bool) (asked bool, err error) {
	asked, err = r.flag("wait")
	if asked {
		timeout := context.DeadlineExceeded
		for started := time.Now(); errors.Is(timeout, context.DeadlineExceeded) && time.Since(started) < longestWait; {
			// A node that has lost the leader would never see the condition come true, so each second it checks for that.
			if s.Coordinator.LeaderSilence() > longestSilence {
				s.refresh(r)
				if !condition(r.State) && r.Stale != nil {
					return asked, errCutOff
				}
			}
			ctx, cancel := context.WithTimeout(s.stopping, time.Second)
			r.State, timeout = s.Coordinator.Await(ctx, condition)
			cancel()
		}
	}
	return asked, err
}

var errCutOff = fmt.Errorf("%w, so it cannot tell how things stand; ask another node", state.ErrNotLeader)

package coordinator

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"dossier/coordinator/plan"
	"dossier/coordinator/plan/planner"
	"dossier/coordinator/state"
)

// Commands that wait while an entry is being committed share the next one, and so one pass of the planner and one sync:
//
//  1. A caller puts its request in the queue, and waits for its turn or for its answer.
//  2. Whoever gets the turn takes its own request out of the queue, and if that may join a group, all the others that may.
//  3. It plans them on one draft, commits that, and answers them all.
//  4. If one is refused, the draft is dropped and each is decided by itself, so that a refusal is only its own caller's.

// mostInGroup bounds an entry, and how long the first of a group waits for the planning of the last.
const mostInGroup = 64

type request struct {
	command plan.Command
	// id and err are set before answered is closed.
	id       uint64
	err      error
	answered chan struct{}
}

// queue has the requests that nobody has taken yet, in the order in which they came.
type queue struct {
	mu      sync.Mutex
	waiting []*request
}

func (q *queue) add(command plan.Command) *request {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, &request{command: command, answered: make(chan struct{})})
	return q.waiting[len(q.waiting)-1]
}

// take removes a request, and up to so many others that may join it. It gives nil if the request has been taken already.
func (q *queue) take(own *request, others int) (group []*request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !slices.Contains(q.waiting, own) {
		return nil
	}
	q.waiting = slices.DeleteFunc(q.waiting, func(r *request) bool {
		joins := r != own && others > 0 && planner.MayJoinGroup(own.command) && planner.MayJoinGroup(r.command)
		if joins {
			others--
		}
		if joins || r == own {
			group = append(group, r)
		}
		return joins || r == own
	})
	return group
}

// decide carries out a command as the leader. Once its request has been taken, it waits for the answer whatever becomes
// of the context. A worker's context ends as soon as its report shows in the state, which is before the commit returns.
func (c *Coordinator) decide(ctx context.Context, command plan.Command) (uint64, error) {
	own := c.queue.add(command)
	var err error
	select {
	case c.turn <- struct{}{}:
		if err = c.takeLead(ctx); err == nil {
			c.answer(ctx, c.queue.take(own, mostInGroup-1))
		}
		<-c.turn
	case <-ctx.Done():
		err = ctx.Err()
	case <-own.answered:
	}
	if err != nil && c.queue.take(own, 0) != nil {
		return 0, err
	}
	<-own.answered
	return own.id, own.err
}

func (c *Coordinator) answer(ctx context.Context, group []*request) {
	if len(group) == 0 {
		return
	}
	var commands []plan.Command
	for _, r := range group {
		commands = append(commands, r.command)
	}
	ids, isRefused, err := c.commit(ctx, commands)
	for i, r := range group {
		switch {
		case isRefused && len(group) > 1:
			c.answer(ctx, group[i:i+1])
			continue
		case err == nil:
			r.id = ids[i]
		}
		r.err = err
		close(r.answered)
	}
}

// commit plans some commands as one entry, again if the state has changed meanwhile.
func (c *Coordinator) commit(ctx context.Context, commands []plan.Command) (ids []uint64, isRefused bool, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	for {
		base := c.State()
		draft := base.Draft()
		// After a recovery, stamps must pass those of the entries that were lost, which only the wall clock can tell.
		if first := commands[0]; first.TrustClock != nil || (first.Found != nil && first.Found.Epoch > base.Cluster.Epoch) {
			c.trustWallClock()
		}
		if ids, err = c.plan(draft, commands); err != nil {
			return nil, true, err
		}
		if entry := draft.EntryFrom(base); entry != nil {
			if err = c.log.Commit(ctx, entry); err == nil {
				c.Decided(base, draft)
			}
		}
		if !errors.Is(err, state.ErrStale) {
			return ids, false, err
		}
		if err := c.takeLead(ctx); err != nil {
			return nil, false, err
		}
	}
}

// plan turns a panic in the planner into a refusal. The draft is dropped, so the state is sound, and lookups go on.
func (c *Coordinator) plan(draft *state.State, commands []plan.Command) (ids []uint64, err error) {
	defer func() {
		if value := recover(); value != nil {
			c.Logger.Error("the planner crashed", "error", fmt.Sprint(value), "stack", string(debug.Stack()))
			err = &plan.Refusal{Reason: plan.Outdated, Detail: "the leader failed on this command; its log has the cause"}
		}
	}()
	return planner.Run(draft, commands, c.now(), c.Settings)
}

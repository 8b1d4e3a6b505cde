package intake

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"dossier/coordinator/plan/delivery"
	"dossier/coordinator/state"
	"dossier/ingest/source/webhook"
	"dossier/model"
	"dossier/storage/ledger"
)

// Webhooks lands the events of webhooks. A table lands one delivery at a time, and the calls that come meanwhile share its next one.
type Webhooks struct {
	*Intake

	queuing sync.Mutex
	queues  map[string]*webhookQueue // by connector
}

type webhookQueue struct {
	landing sync.Mutex
	open    *webhookBatch
}

type webhookBatch struct {
	calls []*webhook.Call
	done  chan struct{}
	err   error
}

// Take returns once the call's events are durable.
func (h *Webhooks) Take(ctx context.Context, s *state.State, connector *model.Connector, call *webhook.Call) error {
	h.queuing.Lock()
	if h.queues == nil {
		h.queues = map[string]*webhookQueue{}
	}
	if h.queues[connector.Name] == nil {
		h.queues[connector.Name] = &webhookQueue{}
	}
	q := h.queues[connector.Name]
	first := q.open == nil
	if first {
		q.open = &webhookBatch{done: make(chan struct{})}
	}
	batch := q.open
	batch.calls = append(batch.calls, call)
	h.queuing.Unlock()
	if first {
		h.landBatch(ctx, s, connector, q, batch)
	}
	<-batch.done
	return batch.err
}

var errLandingCrashed = errors.New("the landing of the events crashed")

func (h *Webhooks) landBatch(ctx context.Context, s *state.State, connector *model.Connector, q *webhookQueue, batch *webhookBatch) {
	defer close(batch.done)
	q.landing.Lock()
	defer q.landing.Unlock()
	h.queuing.Lock()
	q.open = nil
	h.queuing.Unlock()
	batch.err = errLandingCrashed // stays after a panic, so that the batch's other senders are not told that it is durable
	batch.err = h.landCalls(ctx, s, connector, batch.calls)
}

// landCalls leaves out the calls that have come before. A sender that got no answer sends
// its call again, which must neither add a second row nor undo a later call.
func (h *Webhooks) landCalls(ctx context.Context, s *state.State, connector *model.Connector, calls []*webhook.Call) error {
	known, err := h.earlierCalls(ctx, connector.Table.ID, calls)
	if err != nil {
		return err
	}
	assignment, port := h.newAssignment(s, s.Model(), []string{connector.Name}, 0)
	port.calls = map[string]string{}
	repeated := false
	for _, call := range calls {
		if call.ID != "" {
			name, digest := delivery.CallFingerprint(connector.Table.ID, call.ID, call.Content)
			if known[name] == digest {
				repeated = true
				continue
			}
			known[name], port.calls[name] = digest, digest
		}
		for _, e := range call.Events {
			assignment.AddEvent(assignment.Tables[0], e)
			if assignment.Full() {
				assignment.Spill(ctx)
			}
		}
	}
	if err := assignment.Land(ctx); err != nil || !repeated {
		return err
	}
	return h.syncJournal(ctx) // the first call may have gone unanswered because the journal did not take it
}

// earlierCalls finds what the cluster has of these calls' IDs, in the form of catalog.Delivery.Calls.
func (h *Webhooks) earlierCalls(ctx context.Context, table int, calls []*webhook.Call) (known map[string]string, err error) {
	var names []string
	for _, call := range calls {
		name, _ := delivery.CallFingerprint(table, call.ID, nil)
		names = append(names, name)
	}
	err = h.ReadLedger(ctx, func(s *state.State, archive ledger.Reader) error {
		known = map[string]string{}
		archived := archive.Fingerprints(names)
		for _, name := range names {
			known[name] = cmp.Or(s.Fingerprints.Get(name), new(archived[name])).Digest
		}
		return nil
	})
	return known, err
}

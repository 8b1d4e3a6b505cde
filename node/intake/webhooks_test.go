package intake

import "testing"

func TestACrashedLandingFailsItsBatchAndFreesTheQueue(t *testing.T) {
	batch := &webhookBatch{done: make(chan struct{})}
	q := &webhookQueue{open: batch}
	defer func() {
		if recover() == nil {
			t.Fatal("a landing without a state was meant to panic")
		}
		select {
		case <-batch.done:
		default:
			t.Error("the batch's other senders still wait")
		}
		if batch.err == nil {
			t.Error("the batch's other senders are told that it is durable")
		}
		if !q.landing.TryLock() {
			t.Error("no later batch can land")
		}
	}()
	new(Webhooks).landBatch(t.Context(), nil, nil, q, batch)
}

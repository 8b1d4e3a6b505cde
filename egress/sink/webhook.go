// Package sink has the replicas that take documents: webhooks, Kafka, search and S3.
//
// A change may be sent twice, also by a node that has lost its assignment. Each sink allows for that in its own way: a webhook call keeps its ID,
// Kafka fences off the earlier producer, a search index keeps the higher stamp, and an S3 file is named for where it ends.
package sink

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"dossier/egress"
	"dossier/query/lookup"
)

// A page has each key once, so its calls may overlap.
const callsAtOnce = 8

type webhookSink struct {
	*egress.Caller
	run *egress.Replication
}

// Webhook posts each change.
func Webhook(ctx context.Context, r *egress.Replication) error {
	return r.Follow(ctx, func(context.Context, *egress.Replication, bool) (egress.Sink, error) {
		caller, err := r.NewCaller()
		return webhookSink{caller, r}, err
	})
}

// Send starts no call after a failure, or once it is time to save.
func (w webhookSink) Send(ctx context.Context, changes []lookup.Changed) (int, error) {
	var calls errgroup.Group
	var failed atomic.Bool
	arrived, slots, started := make([]bool, len(changes)+1), make(chan struct{}, callsAtOnce), time.Now()
	for i := range changes {
		slots <- struct{}{}
		if failed.Load() || (i > 0 && time.Since(started) > egress.SaveEvery) {
			break
		}
		post := func() error {
			c := &changes[i]
			id := sha256.Sum256(fmt.Appendln(nil, w.run.Cluster, w.run.Name, w.run.State.Since, c.At.UnixMilli(), c.Key))
			_, err := w.Post(ctx, fmt.Sprintf("msg_%.16x", id), c.AppendJSON(nil, w.run.Document.Name, nil))
			arrived[i] = err == nil
			failed.CompareAndSwap(false, err != nil)
			<-slots
			return err
		}
		// After a failure, the page starts with the change that failed. It goes alone, so that the others are not sent again each time that it fails.
		if i > 0 || w.run.State.Error == "" {
			calls.Go(post)
		} else if err := post(); err != nil {
			return 0, err
		}
	}
	err := calls.Wait()
	return slices.Index(arrived, false), err
}

func (webhookSink) Copied(context.Context) error { return nil }

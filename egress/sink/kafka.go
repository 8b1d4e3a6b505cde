package sink

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"dossier/egress"
	"dossier/ingest/brokers"
	"dossier/query/lookup"
)

// A broker takes a megabyte by default.
const largestMessage = 900_000

type kafkaSink struct {
	*kgo.Client
	run *egress.Replication
}

// Kafka sends each page in a transaction, whose ID fences off a node that has lost the assignment and does not know it yet.
func Kafka(ctx context.Context, r *egress.Replication) error {
	return r.Follow(ctx, func(ctx context.Context, _ *egress.Replication, _ bool) (egress.Sink, error) {
		id := kgo.TransactionalID("dossier-" + r.Cluster + "-" + r.Replica.Name)
		client, err := brokers.Connect(r.Replica.Brokers, &r.Reader, kgo.DefaultProduceTopic(r.Replica.Topic), id)
		if err != nil {
			return nil, err
		}
		t := kafkaSink{client, r}
		return t, t.withTimeout(ctx, func() error {
			_, _, err := client.ProducerID(ctx)
			return err
		})
	})
}

// withTimeout runs a step, and closes the client if that fails or takes too long, since a producer would otherwise go on trying.
func (t kafkaSink) withTimeout(ctx context.Context, step func() error) error {
	ctx, cancel := context.WithTimeout(ctx, egress.CallTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, t.Close)
	err := step()
	if !stop() {
		return fmt.Errorf("the brokers did not answer in time: %w", ctx.Err())
	} else if err != nil {
		t.Close()
		return fmt.Errorf("topic %s: %w", t.run.Replica.Topic, err)
	}
	return nil
}

func (t kafkaSink) Send(ctx context.Context, changes []lookup.Changed) (int, error) {
	records := make([]*kgo.Record, len(changes))
	for i, c := range changes {
		var more []byte
		if len(c.Body) > largestMessage {
			c.Body, more = []byte("null"), []byte(`,"too_large":true`)
		}
		records[i] = &kgo.Record{Key: []byte(c.Key)}
		if !egress.Absent(&c) {
			records[i].Value = c.AppendJSON(nil, t.run.Document.Name, more)
		}
	}
	err := t.withTimeout(ctx, func() error {
		err := t.BeginTransaction()
		if err == nil {
			err = t.ProduceSync(ctx, records...).FirstErr()
		}
		if err != nil {
			return err // the next producer ends the transaction
		}
		return t.EndTransaction(ctx, kgo.TryCommit)
	})
	if err != nil {
		return 0, err
	}
	return len(changes), nil
}

func (kafkaSink) Copied(context.Context) error { return nil }

package kafka

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"dossier/ingest/event"
	"dossier/model"
	"dossier/storage/table"
)

// A changed key comes as a delete and a create, perhaps in two partitions, and the create lacks the large values that
// did not change. They are taken from the deleted row. So the create waits for the delete, and any next use of
// the old key waits for the create. Each waits only for an earlier event, so they cannot wait for each other.

const (
	oldKeyHeader = "__debezium.oldkey"
	newKeyHeader = "__debezium.newkey"
	// The other half may never come, as when it has expired.
	moveTimeout = 30 * time.Second
)

var errWait = errors.New("the record must be tried again later")

// moves has the changed keys of which one half has been read.
type moves struct {
	// halves has, by log position, the old key, or "" if the create came first.
	halves map[string]string
	// vacated has the old keys whose delete has been read, and whose create has not.
	vacated map[string]bool
}

func header(r *kgo.Record, name string) []byte {
	if i := slices.IndexFunc(r.Headers, func(h kgo.RecordHeader) bool { return h.Key == name }); i >= 0 {
		return r.Headers[i].Value
	}
	return nil
}

func (m *moves) note(r *kgo.Record, message *event.Message) {
	delete(m.vacated, string(r.Key))
	if header(r, oldKeyHeader) == nil && header(r, newKeyHeader) == nil {
		return
	}
	if m.halves == nil {
		m.halves, m.vacated = map[string]string{}, map[string]bool{}
	}
	position := string(message.LogPosition())
	if key, found := m.halves[position]; found {
		delete(m.halves, position)
		delete(m.vacated, key)
	} else if message.Op == event.Delete {
		m.halves[position] = string(r.Key)
		m.vacated[string(r.Key)] = true
	} else {
		m.halves[position] = ""
	}
}

func (m *moves) awaits(r *kgo.Record) bool { return r.Value != nil && m.vacated[string(r.Key)] }

func (t *topic) mayWait(r *kgo.Record) bool {
	p := t.Partitions[r.Partition]
	if p.waitingSince.IsZero() {
		p.waitingSince = time.Now()
	}
	return len(t.Partitions) > 1 && time.Since(p.waitingSince) < moveTimeout
}

// departed gives the record that a create's row had under its old key, or nil if that is not known.
func (c *consumer) departed(ctx context.Context, t *topic, r *kgo.Record, e *event.Event) (record []byte, err error) {
	oldKey := header(r, oldKeyHeader)
	look := func(w *table.Workspace) {
		record = c.Convert.Departed(w, t.Table.Table, c.Stored(t.ID).Indexes[model.KeyIndex], e, oldKey)
	}
	if oldKey == nil || (c.Work(ctx).Read(ctx, look) == nil && record != nil) {
		return record, nil
	}
	if err := errors.Join(c.land(ctx), c.Await(ctx, 0)); err != nil {
		return nil, err
	}
	err = c.Work(ctx).Read(ctx, look)
	if err == nil && record == nil && t.mayWait(r) {
		err = errWait
	}
	return record, err
}

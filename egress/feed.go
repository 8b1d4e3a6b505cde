package egress

import (
	"context"
	"slices"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/model"
	"dossier/query/lookup"
	"dossier/query/search"
)

const (
	pageChanges = 1000
	// Small changes gather for this long, so that a replica adds few entries to the log.
	pace = 100 * time.Millisecond
	// heartbeat is how often a quiet replica says that it is current.
	heartbeat = time.Minute
	// SaveEvery is about how long a slow sink goes on before its progress and its lag are saved.
	SaveEvery = 2 * time.Second
)

// Start is a new replica's place. Its copy waits for the builds of the model that brought it.
func (r *Replication) Start() lookup.Position {
	if feed, _ := r.Feed(r.Document.Name); r.Replica.Copy {
		return lookup.Position{Stamp: max(feed.Written, r.State.Since), Copying: true}
	}
	return lookup.Position{Stamp: r.State.Since}
}

// Page is the next changes as the replica gets them: with its fields, and by its conditions.
func (r *Replication) Page(ctx context.Context, feed lookup.Feed, at lookup.Position) ([]lookup.Changed, lookup.Position, error) {
	changes, next, err := r.chosen(ctx, feed, at)
	if r.Replica.Fields == nil {
		return changes, next, err
	}
	selection, _ := lookup.Select(r.Document, r.Replica.Fields) // the model's check has passed them
	for i := range changes {
		for _, body := range []*[]byte{&changes[i].Body, &changes[i].Before} {
			if *body != nil {
				*body = selection.Apply(nil, *body)
			}
		}
	}
	return slices.DeleteFunc(changes, func(c lookup.Changed) bool {
		return r.Replica.When == nil && c.Body != nil && slices.Equal(c.Body, c.Before)
	}), next, err
}

// chosen keeps to documents that come to meet the conditions. It passes over remakes, which bring no new data.
func (r *Replication) chosen(ctx context.Context, feed lookup.Feed, at lookup.Position) ([]lookup.Changed, lookup.Position, error) {
	if r.Replica.When == nil {
		return r.Changes(ctx, r.Connector, feed, at, pageChanges)
	}
	judge, remakes := r.Connector, r.FullRebuilds(r.Document.Name)
	if i := slices.IndexFunc(remakes, func(m catalog.FullRebuild) bool { return m.Stamp > at.Stamp }); i >= 0 && !at.Copying && at.Stamp >= feed.Forgotten {
		stamp, then := remakes[i].Stamp, r.Model(remakes[i].Before)
		if at.Stamp == stamp-1 && stamp <= feed.Written {
			return nil, lookup.Position{Stamp: stamp}, nil
		}
		// Changes from before it may lack a field of today's conditions, so those of their own time must do.
		feed.Written = min(feed.Written, stamp-1)
		if was := then.Connector(r.Name); was != nil && was.Replica.When != nil && slices.ContainsFunc(r.Replica.When, func(c model.Condition) bool {
			_, column := was.Document.At(strings.Split(c.Path, "."))
			return column == nil
		}) {
			judge, feed.Under = was, then
		}
	}
	changes, next, err := r.Changes(ctx, r.Connector, feed, at, pageChanges)
	return slices.DeleteFunc(changes, func(c lookup.Changed) bool {
		return !search.Meets(judge.Document, judge.Replica.When, c.Now) || search.Meets(judge.Document, judge.Replica.When, c.Last)
	}), next, err
}

// Collect passes changes on, up to the feed's end or about so many bytes. The same bounds always give the same changes.
func (r *Replication) Collect(ctx context.Context, feed lookup.Feed, at lookup.Position, bytes int64, each func(*lookup.Changed)) (_ lookup.Position, done bool, _ error) {
	for {
		changes, next, err := r.Page(ctx, feed, at)
		if err != nil || next == at {
			return at, !at.Copying, err
		}
		for i := range changes {
			each(&changes[i])
			bytes -= int64(len(changes[i].Body) + len(changes[i].Key))
			if bytes <= 0 {
				return changes[i].Next, false, nil
			}
		}
		at = next
	}
}

// StatusAt describes a place. One that has caught up is current as of a time before the feed was read.
func StatusAt(at lookup.Position, caughtUp bool, asOf time.Time) catalog.ConnectorStatus {
	stamp := time.UnixMilli(int64(at.Stamp)).UTC()
	switch {
	case at.Copying:
		return catalog.ConnectorStatus{Shown: "copying", Behind: 1}
	case caughtUp:
		return catalog.ConnectorStatus{Shown: stamp.Format(time.RFC3339), CurrentAt: asOf}
	}
	return catalog.ConnectorStatus{Shown: stamp.Format(time.RFC3339), CurrentAt: stamp, Behind: 1}
}

// Absent reports whether a key is gone. One that has rows and no document is not, and its replicas are told why.
func Absent(c *lookup.Changed) bool { return c.Body == nil && c.Unservable == nil }

// Sink takes changes as they come.
type Sink interface {
	// Send gets each key at most once, and says how many from the first on have arrived: at least one, unless it fails. The rest will come again.
	Send(ctx context.Context, changes []lookup.Changed) (int, error)
	// Copied is called when a first copy is complete, perhaps more than once.
	Copied(ctx context.Context) error
	Close()
}

// position is a follower's. While Since is not yet the flow's, a new copy is due, and Place is among the removals that go first.
type position struct {
	lookup.Position
	Since uint64 `json:"since"`
}

// Follow sends a document's changes, page by page, until it fails. A page that is sent again starts at the same place and has the same versions, so no key goes back.
func (r *Replication) Follow(ctx context.Context, open func(ctx context.Context, r *Replication, fresh bool) (Sink, error)) error {
	var at position
	fresh := !r.Position(&at)
	sink, err := open(ctx, r, fresh)
	if err != nil {
		return err
	}
	defer sink.Close()
	if fresh {
		at = position{r.Start(), r.State.Since}
	} else if at.Since != r.State.Since && at.Copying {
		at.Position = lookup.Position{Stamp: at.Stamp}
	}
	// Only a person may give up on changes that are gone.
	if feed, _ := r.Feed(r.Document.Name); r.State.Backfill != "" && at.Stamp < feed.Forgotten {
		at.Position = lookup.Position{Stamp: feed.Forgotten}
	}
	// This also shows that the shift still stands, now that the sink has shut out any before it.
	if err := r.Report(ctx, at, catalog.Progress{Interim: true, Backfilled: true}); err != nil {
		return err
	}
	for savedAt, behind := (time.Time{}), false; ; {
		now := time.Now()
		feed, further := r.Feed(r.Document.Name)
		next, sent, err := r.forward(ctx, sink, feed, at)
		caughtUp := next.Stamp >= feed.Written && !next.Copying
		if err == nil && caughtUp && r.owesCopy(at) && next.Stamp >= r.State.Since {
			next, caughtUp = position{lookup.Position{Stamp: next.Stamp, Copying: true}, r.State.Since}, false
		}
		if err != nil && sent > 0 {
			_ = r.Report(ctx, next, catalog.Progress{Interim: true, Moved: true}) // at worst they are sent again
		} else if err == nil && (sent > 0 || (behind && caughtUp) || now.Sub(savedAt) >= heartbeat) {
			savedAt, behind = now, !caughtUp
			err = r.Report(ctx, next, catalog.Progress{ConnectorStatus: StatusAt(next.Position, caughtUp, now), Moved: sent > 0})
		}
		if err != nil {
			return err
		}
		stalled := next == at
		at = next
		if caughtUp || stalled {
			time.Sleep(time.Until(now.Add(pace)))
			select {
			case <-further:
			case <-time.After(heartbeat):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

func (r *Replication) owesCopy(at position) bool { return r.Replica.Copy && at.Since != r.State.Since }

func (r *Replication) forward(ctx context.Context, sink Sink, feed lookup.Feed, at position) (_ position, sent int, _ error) {
	changes, next, err := r.Page(ctx, feed, at.Position)
	if r.owesCopy(at) {
		changes = slices.DeleteFunc(changes, func(c lookup.Changed) bool { return !Absent(&c) }) // the copy has those
	}
	for err == nil && len(changes) > 0 {
		sent, err = r.send(ctx, sink, at, changes)
		if sent > 0 {
			at.Position, changes = changes[sent-1].Next, changes[sent:]
		}
		if err != nil {
			return at, sent, err
		} else if len(changes) > 0 {
			err = r.Report(ctx, at, catalog.Progress{ConnectorStatus: statusBefore(at, changes), Moved: true})
		}
	}
	if err == nil && at.Copying && !next.Copying {
		err = sink.Copied(ctx)
	}
	if err != nil {
		return at, 0, err
	}
	return position{next, at.Since}, sent, nil
}

// send says that the replica is behind if the sink takes long, since one that has caught up is shown without lag.
func (r *Replication) send(ctx context.Context, sink Sink, at position, changes []lookup.Changed) (int, error) {
	if r.State.Error == "" && r.State.Behind == 0 {
		said := make(chan struct{})
		timer := time.AfterFunc(SaveEvery, func() {
			defer close(said)
			_, _ = r.Save(ctx, catalog.Progress{Connector: r.Name, ConnectorStatus: statusBefore(at, changes)}) // the next save would fail too
		})
		defer func() {
			if !timer.Stop() {
				<-said
			}
		}()
	}
	return sink.Send(ctx, changes)
}

func statusBefore(at position, waiting []lookup.Changed) catalog.ConnectorStatus {
	return StatusAt(lookup.Position{Stamp: uint64(waiting[0].At.UnixMilli()), Copying: at.Copying}, false, time.Time{})
}

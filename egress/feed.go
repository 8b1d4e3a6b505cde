package egress

import (
	"context"
	"fmt"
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
	// idleSaveEvery is how often a replica without changes saves that it is current.
	idleSaveEvery = time.Minute
	// SaveEvery is about how long a slow sink goes on before its progress and its lag are saved.
	SaveEvery = 2 * time.Second
)

// Start is a new replica's position. Its copy waits for the builds of the model that brought it.
func (r *Replication) Start() lookup.FeedPosition {
	if feed, _ := r.Feed(r.Document.Name); r.Replica.Copy {
		return lookup.FeedPosition{Stamp: max(feed.Written, r.State.Since), Copying: true}
	}
	return lookup.FeedPosition{Stamp: r.State.Since}
}

// Page is the next changes as the replica gets them: with its fields, and by its conditions.
func (r *Replication) Page(ctx context.Context, feed lookup.Feed, at lookup.FeedPosition) ([]lookup.Changed, lookup.FeedPosition, error) {
	changes, next, err := r.matchingChanges(ctx, feed, at)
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

// matchingChanges gives all changes, or with `when`, those by which a document comes to meet the conditions.
// It then skips full rebuilds, which change documents without any new data.
func (r *Replication) matchingChanges(ctx context.Context, feed lookup.Feed, at lookup.FeedPosition) ([]lookup.Changed, lookup.FeedPosition, error) {
	if r.Replica.When == nil {
		return r.Changes(ctx, r.Connector, feed, at, pageChanges)
	}
	judge, rebuilds := r.Connector, r.FullRebuilds(r.Document.Name)
	i := slices.IndexFunc(rebuilds, func(rebuild catalog.FullRebuild) bool { return rebuild.Stamp > at.Stamp })
	if i >= 0 && !at.Copying && at.Stamp >= feed.Forgotten {
		stamp, earlier := rebuilds[i].Stamp, r.Model(rebuilds[i].Before)
		if at.Stamp == stamp-1 && stamp <= feed.Written {
			return nil, lookup.FeedPosition{Stamp: stamp}, nil
		}
		if earlier == nil {
			return nil, at, fmt.Errorf("version %d of the model cannot be read from the lake", rebuilds[i].Before)
		}
		feed.Written = min(feed.Written, stamp-1)
		// Documents from before the rebuild may lack a field that today's conditions test. Then the conditions of their own time apply.
		if was := earlier.Connector(r.Name); was != nil && was.Replica.When != nil && lacksField(was.Document, r.Replica.When) {
			judge = was
			feed.Under = earlier
		}
	}
	changes, next, err := r.Changes(ctx, r.Connector, feed, at, pageChanges)
	return slices.DeleteFunc(changes, func(c lookup.Changed) bool {
		return !search.Meets(judge.Document, judge.Replica.When, c.Now) || search.Meets(judge.Document, judge.Replica.When, c.Last)
	}), next, err
}

func lacksField(d *model.Document, when []model.Condition) bool {
	return slices.ContainsFunc(when, func(c model.Condition) bool {
		_, column := d.At(strings.Split(c.Path, "."))
		return column == nil
	})
}

// Collect passes changes on, up to the feed's end or about so many bytes. The same bounds always give the same changes.
func (r *Replication) Collect(
	ctx context.Context, feed lookup.Feed, at lookup.FeedPosition, bytes int64, each func(*lookup.Changed),
) (_ lookup.FeedPosition, done bool, _ error) {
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

// StatusAt gives the status of a replica at a position. If it has caught up, it is current as of asOf, which must be from before the feed was read.
func StatusAt(at lookup.FeedPosition, caughtUp bool, asOf time.Time) catalog.ConnectorStatus {
	stamp := time.UnixMilli(int64(at.Stamp)).UTC()
	switch {
	case at.Copying:
		return catalog.ConnectorStatus{Shown: "copying", Behind: 1}
	case caughtUp:
		return catalog.ConnectorStatus{Shown: stamp.Format(time.RFC3339), CurrentAt: asOf}
	}
	return catalog.ConnectorStatus{Shown: stamp.Format(time.RFC3339), CurrentAt: stamp, Behind: 1}
}

// Absent reports whether the change removes its key. A conflict or a document that is too large is no removal: replicas get its error instead.
func Absent(c *lookup.Changed) bool { return c.Body == nil && c.Unservable == nil }

// DropIfOver puts an error in the place of a document that the receiver would refuse at every attempt, so that the later ones still arrive.
func DropIfOver(bytes int, c *lookup.Changed) {
	if len(c.Body) > bytes {
		c.Body, c.Unservable = nil, fmt.Errorf("the document is over the %d MB that this replica takes; look it up", bytes/1_000_000)
	}
}

// Sink takes changes as they come.
type Sink interface {
	// Send gets each key at most once, and says how many from the first on have arrived: at least one, unless it fails. The rest will come again.
	Send(ctx context.Context, changes []lookup.Changed) (int, error)
	// Copied is called when a first copy is complete, perhaps more than once.
	Copied(ctx context.Context) error
	Close()
}

// position is what Follow saves. If Since differs from the connector's, a new copy is due. The receiver must first hear of the
// documents that were removed since it last got any, and Position is then how far the sending of those removals has come.
type position struct {
	lookup.FeedPosition
	Since uint64 `json:"since"`
}

// Follow sends a document's changes to a sink, until it fails or the context ends:
//
//  1. It opens the sink, and saves its position. That fails if the assignment has passed to another node.
//  2. It sends a page, and saves the position after what has arrived. With nothing to send, it waits for the feed.
//  3. If a new copy is due, it sends only removals until it has caught up, since a copy does not say what is gone. Then it starts the copy.
//
// A page that is sent again starts at the same position and has the same versions. So if P1 at stamp 10 has arrived but was not saved,
// it is sent again before P1 at stamp 20, and never after it.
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
		at.FeedPosition = lookup.FeedPosition{Stamp: at.Stamp}
	}
	// Changes that the store no longer has are skipped only if a person has asked for that.
	if feed, _ := r.Feed(r.Document.Name); r.State.Backfill != "" && at.Stamp < feed.Forgotten {
		at.FeedPosition = lookup.FeedPosition{Stamp: feed.Forgotten}
	}
	// Opening the sink has fenced off earlier writers. This save proves that the assignment was still this node's after that.
	if err := r.Report(ctx, at, catalog.Progress{Interim: true, Backfilled: true}); err != nil {
		return err
	}
	for savedAt, behind := (time.Time{}), false; ; {
		now := time.Now()
		feed, further := r.Feed(r.Document.Name)
		next, sent, err := r.sendPage(ctx, sink, feed, at)
		caughtUp := next.Stamp >= feed.Written && !next.Copying
		if err == nil && caughtUp && r.owesCopy(at) && next.Stamp >= r.State.Since {
			next = position{lookup.FeedPosition{Stamp: next.Stamp, Copying: true}, r.State.Since}
			caughtUp = false
		}
		if err != nil && sent > 0 {
			_ = r.Report(ctx, next, catalog.Progress{Interim: true, Moved: true}) // at worst they are sent again
		} else if err == nil && (sent > 0 || (behind && caughtUp) || now.Sub(savedAt) >= idleSaveEvery) {
			savedAt = now
			behind = !caughtUp
			err = r.Report(ctx, next, catalog.Progress{ConnectorStatus: StatusAt(next.FeedPosition, caughtUp, now), Moved: sent > 0})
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
			case <-time.After(idleSaveEvery):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

func (r *Replication) owesCopy(at position) bool { return r.Replica.Copy && at.Since != r.State.Since }

// sendPage sends the next page, and gives the position after what has arrived, also with an error.
func (r *Replication) sendPage(ctx context.Context, sink Sink, feed lookup.Feed, at position) (_ position, sent int, _ error) {
	changes, next, err := r.Page(ctx, feed, at.FeedPosition)
	if r.owesCopy(at) {
		changes = slices.DeleteFunc(changes, func(c lookup.Changed) bool { return !Absent(&c) }) // the copy will bring the others
	}
	for err == nil && len(changes) > 0 {
		sent, err = r.send(ctx, sink, at, changes)
		if sent > 0 {
			at.FeedPosition = changes[sent-1].Next
			changes = changes[sent:]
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

// send calls the sink. If that takes long, it saves that the replica is behind, which would otherwise still be shown as caught up.
func (r *Replication) send(ctx context.Context, sink Sink, at position, changes []lookup.Changed) (int, error) {
	if r.State.Error == "" && r.State.Behind == 0 {
		saved := make(chan struct{})
		timer := time.AfterFunc(SaveEvery, func() {
			defer close(saved)
			_, _ = r.Save(ctx, catalog.Progress{Connector: r.Name, ConnectorStatus: statusBefore(at, changes)}) // the next save would fail too
		})
		defer func() {
			if !timer.Stop() {
				<-saved
			}
		}()
	}
	return sink.Send(ctx, changes)
}

func statusBefore(at position, waiting []lookup.Changed) catalog.ConnectorStatus {
	return StatusAt(lookup.FeedPosition{Stamp: uint64(waiting[0].At.UnixMilli()), Copying: at.Copying}, false, time.Time{})
}

package mongodb

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"dossier/catalog"
	"dossier/ingest/event"
	"dossier/ingest/source"
)

var operations = map[string]byte{"insert": event.Create, "update": event.Update, "replace": event.Update, "delete": event.Delete}

type change struct {
	OperationType string `bson:"operationType"`
	NS, To        struct{ Coll string }
	DocumentKey   bson.RawValue `bson:"documentKey"`
	FullDocument  bson.RawValue `bson:"fullDocument"`
	WallTime      time.Time     `bson:"wallTime"`
}

// collection has its own token, since it may have been copied or paused at its own time.
type collection struct {
	*source.Table
	at      token
	moved   bool
	trailed bool
	twins   twins
}

// follow reads one stream for all. It returns nil when a collection has to be copied again.
func follow(ctx context.Context, s *source.Assignment, db *mongo.Database) error {
	var all []*collection
	var oldest token
	for _, t := range s.Tables {
		c := &collection{Table: t}
		t.Position(&c.at)
		all, oldest = append(all, c), min(cmp.Or(oldest, c.at), c.at)
	}
	// A time serves in the token's place, since the token may be of a collection that this stream does not have.
	changes, err := watch(ctx, s, db, oldest.time())
	if err == nil {
		defer changes.Close(ctx)
		err = stream(ctx, s, db, changes, all)
	}
	if !hasCode(err, historyLost) {
		return err
	}
	for _, c := range all {
		// What is held has no position to go with it, and is read again.
		c.Discard()
		if c.at.time().Compare(*oldest.time()) == 0 {
			c.Report(nil, catalog.ConnectorStatus{Stopped: true, Error: fmt.Sprintf(
				"changes of collection %s left the oplog before they were read; run `dossier sources backfill %s` to copy it again", c.From.Object, c.Name)})
		}
	}
	return errors.Join(err, s.Land(ctx))
}

func stream(ctx context.Context, s *source.Assignment, db *mongo.Database, changes *mongo.ChangeStream, all []*collection) error {
	for beatAt := time.Now(); ; {
		got, over := changes.TryNext(ctx), false
		if err := changes.Err(); err != nil {
			return err
		}
		at := tokenOf(changes.ResumeToken())
		if got {
			var err error
			if over, err = take(s, changes.Current, at, all); err != nil {
				return err
			}
		}
		beats := !time.Now().Before(beatAt)
		if !over && !beats && (time.Now().Before(s.DueAt()) || (got && !s.Holds())) {
			continue
		} else if beats {
			beatAt = time.Now().Add(source.ReportEvery)
		}
		standing := at.status()
		standing.Behind = int64(changes.RemainingBatchLength())
		if !got {
			standing.CurrentAt = time.Now()
		}
		for _, c := range all {
			stopped, err := c.twins.stopIfFound(ctx, db, c.Table)
			if err != nil {
				return err
			}
			over = over || stopped
			if !stopped && c.at != "" && (c.moved || c.trailed || beats) {
				c.at, c.moved, c.trailed = max(c.at, at), false, standing.Behind > 0
				c.Report(c.at, standing)
			}
		}
		if err := s.Land(ctx); err != nil || over || changes.ID() == 0 {
			return err
		}
	}
}

// take reports whether the change has dropped or renamed a collection.
func take(s *source.Assignment, raw bson.Raw, at token, all []*collection) (over bool, _ error) {
	var ch change
	if err := bson.Unmarshal(raw, &ch); err != nil {
		return false, err
	}
	op := operations[ch.OperationType]
	for _, c := range all {
		switch name := c.From.Object; {
		case at <= c.at || (ch.NS.Coll != name && ch.To.Coll != name && ch.NS.Coll != ""):
		case op == 0:
			c.at, over = "", true
			c.Report(json.RawMessage("null"), catalog.ConnectorStatus{})
		default:
			document, _ := ch.FullDocument.DocumentOK()
			e, err := eventOf(op, ch.DocumentKey.Document(), document, cmp.Or(ch.WallTime, at.status().CurrentAt))
			if err != nil {
				return false, err
			}
			e.Position, c.moved = at.status().Shown, true
			s.AddEvent(c.Table, e)
			c.twins.add(ch.DocumentKey.Document().Lookup("_id"))
		}
	}
	return over, nil
}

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
	at token
	// changed says that it has events to land. wasBehind says that its last status showed a lag, which the next must update.
	changed, wasBehind bool
	aliases            idAliases
}

// follow reads one stream for all. It returns nil when a collection has to be copied again.
func follow(ctx context.Context, a *source.Assignment, db *mongo.Database) error {
	var all []*collection
	var oldest token
	for _, t := range a.Tables {
		c := &collection{Table: t}
		t.Position(&c.at)
		all = append(all, c)
		oldest = min(cmp.Or(oldest, c.at), c.at)
	}
	// The stream starts at the token's time and not at the token, since the token may be of a collection that this stream does not have.
	changes, err := watch(ctx, a, db, oldest.time())
	if err == nil {
		defer changes.Close(ctx)
		err = stream(ctx, a, db, changes, all)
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
	return errors.Join(err, a.Land(ctx))
}

func stream(ctx context.Context, a *source.Assignment, db *mongo.Database, changes *mongo.ChangeStream, all []*collection) error {
	for reportAt := time.Now(); ; {
		got, over := changes.TryNext(ctx), false
		if err := changes.Err(); err != nil {
			return err
		}
		at := tokenOf(changes.ResumeToken())
		if got {
			var err error
			if over, err = take(a, changes.Current, at, all); err != nil {
				return err
			}
		}
		reportDue := !time.Now().Before(reportAt)
		if !over && !reportDue && (time.Now().Before(a.DueAt()) || (got && !a.Holds())) {
			continue
		}
		if reportDue {
			reportAt = time.Now().Add(source.ReportEvery)
		}
		status := at.status()
		status.Behind = int64(changes.RemainingBatchLength())
		if !got {
			status.CurrentAt = time.Now()
		}
		for _, c := range all {
			stopped, err := c.aliases.stopIfFound(ctx, db, c.Table)
			if err != nil {
				return err
			}
			over = over || stopped
			if !stopped && c.at != "" && (c.changed || c.wasBehind || reportDue) {
				c.at = max(c.at, at)
				c.changed = false
				c.wasBehind = status.Behind > 0
				c.Report(c.at, status)
			}
		}
		if err := a.Land(ctx); err != nil || over || changes.ID() == 0 {
			return err
		}
	}
}

// take reports whether the change has dropped or renamed a collection.
func take(a *source.Assignment, raw bson.Raw, at token, all []*collection) (over bool, _ error) {
	var ch change
	if err := bson.Unmarshal(raw, &ch); err != nil {
		return false, err
	}
	op := operations[ch.OperationType]
	for _, c := range all {
		switch name := c.From.Object; {
		case at <= c.at || (ch.NS.Coll != name && ch.To.Coll != name && ch.NS.Coll != ""):
		case op == 0:
			c.at = ""
			over = true
			c.Report(json.RawMessage("null"), catalog.ConnectorStatus{})
		default:
			document, _ := ch.FullDocument.DocumentOK()
			e, err := eventOf(op, ch.DocumentKey.Document(), document, cmp.Or(ch.WallTime, at.status().CurrentAt))
			if err != nil {
				return false, err
			}
			e.Position = at.status().Shown
			c.changed = true
			a.AddEvent(c.Table, e)
			c.aliases.add(ch.DocumentKey.Document().Lookup("_id"))
		}
	}
	return over, nil
}

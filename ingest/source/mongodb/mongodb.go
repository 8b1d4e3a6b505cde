// Package mongodb reads collections: a first copy, and then their change stream.
//
// Invariants:
//
//  1. The stream starts from a token taken before the copy, so no change falls between the two.
//  2. Changes are written as Debezium's events, so that one decoder reads both.
//  3. A table stops if the oplog has moved past its token, or two documents would get the same key.
package mongodb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"

	"dossier/catalog"
	"dossier/ingest/event"
	"dossier/ingest/source"
	"dossier/model/value"
)

// token is a resume token's data. Tokens sort as their events do.
type token string

func tokenOf(raw bson.Raw) token {
	data, _ := raw.Lookup("_data").StringValueOK()
	return token(data)
}

// time is the cluster time that every token starts with, after a byte for its type.
func (t token) time() *bson.Timestamp {
	both, _ := strconv.ParseUint(string(t[min(len(t), 2):min(len(t), 18)]), 16, 64)
	return &bson.Timestamp{T: uint32(both >> 32), I: uint32(both)}
}

func (t token) status() catalog.ConnectorStatus {
	return catalog.ConnectorStatus{Shown: fmt.Sprintf("cluster time %d.%d", t.time().T, t.time().I), CurrentAt: time.Unix(int64(t.time().T), 0)}
}

// Read copies a collection that has no position, or else follows the assignment's collections.
func Read(ctx context.Context, a *source.Assignment) error {
	url, err := a.Read(a.Source.Secret)
	if err != nil {
		return err
	}
	settings := options.Client().SetAppName("dossier").SetServerSelectionTimeout(15 * time.Second).ApplyURI(url).SetReadConcern(readconcern.Majority())
	if settings.Validate() != nil {
		return errors.New("the URL cannot be read or resolved; write it as mongodb://USER:PASSWORD@HOST:27017/?replicaSet=NAME, " +
			"with percent-escapes in the password")
	}
	client, err := mongo.Connect(settings)
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = client.Disconnect(ctx) // the server ends what is left
	}()
	read := follow
	if !a.Tables[0].Position(new(token)) {
		read = copyFirst
	}
	err = read(ctx, a, client.Database(a.Source.Database))
	if hasCode(err, notAReplicaSet) {
		return errors.New("MongoDB has change streams only in a replica set; one member is enough")
	}
	return err
}

const notAReplicaSet, historyLost = 40573, 286

func hasCode(err error, code int) bool {
	failure, ok := errors.AsType[mongo.ServerError](err)
	return ok && failure.HasErrorCode(code)
}

func watch(ctx context.Context, a *source.Assignment, db *mongo.Database, from *bson.Timestamp) (*mongo.ChangeStream, error) {
	var names []string
	for _, t := range a.Tables {
		names = append(names, t.From.Object)
	}
	among := bson.M{"$in": names}
	return db.Watch(ctx, bson.A{
		bson.M{"$match": bson.M{"$or": bson.A{bson.M{"ns.coll": among}, bson.M{"to.coll": among}, bson.M{"operationType": "dropDatabase"}}}},
		bson.M{"$project": bson.M{"updateDescription": 0}}, // with it, an event could pass 16 MiB
	}, options.ChangeStream().SetFullDocument(options.UpdateLookup).SetMaxAwaitTime(source.Pace).SetStartAtOperationTime(from))
}

// copyFirst lands the whole collection as one delivery. What changes meanwhile comes again in the stream.
func copyFirst(ctx context.Context, a *source.Assignment, db *mongo.Database) error {
	t := a.Tables[0]
	// In one session, the copy sees at least all that came before the token.
	session, err := db.Client().StartSession()
	if err != nil {
		return err
	}
	defer session.EndSession(ctx)
	inSession := mongo.NewSessionContext(ctx, session)
	changes, err := watch(inSession, a, db, nil)
	if err != nil {
		return err
	}
	changes.TryNext(inSession)
	before := tokenOf(changes.ResumeToken())
	if err := errors.Join(changes.Err(), changes.Close(inSession)); err != nil {
		return err
	}
	names, err := db.ListCollectionNames(ctx, bson.M{"type": "collection"}, options.ListCollections().SetAuthorizedCollections(true))
	if err != nil {
		return err
	} else if !slices.Contains(names, t.From.Object) && a.Stored(t.ID).Latest == 0 {
		return fmt.Errorf("database %s has no collection %s; check its name, in which letter case counts", db.Name(), t.From.Object)
	}
	documents, err := db.Collection(t.From.Object).Find(inSession, bson.D{})
	if err != nil {
		return err
	}
	defer documents.Close(inSession)
	var others idAliases
	for n := 1; documents.Next(inSession); n++ {
		others.add(documents.Current.Lookup("_id"))
		if len(others) >= maxAliases {
			if stopped, err := others.stopIfFound(inSession, db, t); stopped || err != nil {
				return err
			}
		}
		e, err := eventOf(event.Copy, documents.Current, documents.Current, time.Now())
		if err != nil {
			return err
		}
		e.Position = fmt.Sprint("document ", n, " of a copy")
		a.AddEvent(t, e)
		if a.Full() {
			a.Spill(ctx)
		}
	}
	if stopped, err := others.stopIfFound(inSession, db, t); stopped || err != nil {
		return err
	}
	t.SetWhole()
	t.Report(before, before.status())
	return documents.Err()
}

// eventOf writes a change as Debezium would, so that one decoder reads both.
func eventOf(op byte, key, document bson.Raw, at time.Time) (*event.Event, error) {
	id, err := bson.MarshalExtJSON(bson.D{{Key: "id", Value: key.Lookup("_id")}}, true, false)
	after := []byte("null")
	if err == nil && document != nil {
		after, err = bson.MarshalExtJSON(document, true, false)
	}
	if err != nil {
		return nil, fmt.Errorf("write a document as JSON: %w", err)
	}
	return &event.Event{
		At: at, Key: fmt.Appendf(nil, `{"id":%s}`, value.AppendString(nil, id[len(`{"id":`):len(id)-1])),
		Value: fmt.Appendf(nil, `{"op":"%c","after":%s,"source":{"connector":"mongodb"}}`, op, after),
	}, nil
}

//go:build upstream

package sources

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"dossier/client"
	"dossier/tests/daemon"
	"dossier/tests/harness"
	"dossier/tests/upstream"
)

func startMongoDB(t *testing.T) (server *upstream.MongoDB, db *mongo.Database, source string) {
	server, err := upstream.StartMongoDB(t.Context(), t.TempDir())
	harness.Check(t, err)
	t.Cleanup(server.Kill)
	db = server.Client.Database("claims")
	harness.Eventually(t, "it is the primary", func() bool { return db.CreateCollection(t.Context(), "claim") == nil })
	return server, db, "sources: {docs: {mongodb: {database: claims, url_file: " + secretFile(t, server.URL) + "}}}\n"
}

func TestACollectionEndsEqualThroughKillsAndRestarts(t *testing.T) {
	server, db, source := startMongoDB(t)
	n, claims := harness.Spawn(t), db.Collection("claim")
	var stamps atomic.Int64
	write := func(ctx context.Context, random *rand.Rand) (err error) {
		if id := (bson.M{"_id": random.IntN(300)}); random.IntN(5) == 0 {
			_, err = claims.DeleteOne(ctx, id)
		} else {
			_, err = claims.UpdateOne(ctx, id, bson.M{"$set": bson.M{"loss.stamp": stamps.Add(1)}}, options.UpdateOne().SetUpsert(true))
		}
		return err
	}
	underLoad(t, write, func() {
		n.UseModel(source + "tables: {claim: {from: docs, columns: {_id: bigint, stamp: {type: bigint, from: loss.stamp}}}}")
		n.AwaitRows("select count(*) > 0 from claim", "true")
	}, n.Crash, func() { server.Kill(); harness.Check(t, daemon.Start(server.Daemon)) }, n.Crash, n.Crash)

	var documents []struct {
		ID   int `bson:"_id"`
		Loss struct{ Stamp int }
	}
	found, err := claims.Find(t.Context(), bson.D{}, options.Find().SetSort(bson.M{"_id": 1}))
	harness.Check(t, err)
	harness.Check(t, found.All(t.Context(), &documents))
	var want []string
	for _, d := range documents {
		want = append(want, fmt.Sprint(d.ID, ",", d.Loss.Stamp))
	}
	n.AwaitRows("select _id, stamp from claim order by 1", strings.Join(want, " "))

	// History's changes are the oplog's last, with none left out and none twice.
	events := strings.Fields(n.Rows("select _id, _op from history.claim where _op <> 'r' order by _delivery, _file, _line"))
	var logged []struct {
		Op    string
		O, O2 struct {
			ID int `bson:"_id"`
		}
	}
	found, err = server.Client.Database("local").Collection("oplog.rs").Find(t.Context(), bson.M{"ns": "claims.claim"})
	harness.Check(t, err)
	harness.Check(t, found.All(t.Context(), &logged))
	want = nil
	for _, entry := range logged {
		want = append(want, fmt.Sprintf(`%d,"%s"`, max(entry.O.ID, entry.O2.ID), strings.Replace(entry.Op, "i", "c", 1)))
	}
	if len(events) < 1000 || !strings.HasSuffix(strings.Join(want, " "), strings.Join(events, " ")) {
		t.Errorf("history's %d events are not the last of the oplog's %d", len(events), len(want))
	}
}

func TestACollectionNeedsOnlyItsNameAndSurvivesDropsButNotALostOplog(t *testing.T) {
	server, db, source := startMongoDB(t)
	insert := func(collection string, document any) {
		_, err := db.Collection(collection).InsertOne(t.Context(), document)
		harness.Check(t, err)
	}
	id, _ := bson.ObjectIDFromHex("596e275826f08b2730779e1f")
	amount, _ := bson.ParseDecimal128("12.50")
	insert("claim", bson.D{
		{
			Key:   "_id",
			Value: id,
		},
		{Key: "paid", Value: amount},
		{Key: "big", Value: int64(1) << 60},
		{Key: "at", Value: time.Date(1960, 1, 2, 3, 4, 5, 0, time.UTC)},
		{Key: "ref", Value: bson.Binary{Subtype: 4, Data: make([]byte, 16)}},
		{Key: "parts", Value: bson.A{1.5, bson.M{"n": 1}}},
	})
	insert("note", bson.M{"_id": "a"})
	s := start(t, source+"tables: {claim: {from: docs}, note: {from: docs}, typo: {from: docs}}\ndocuments: {claim: {table: claim, key: [_id]}}")
	s.AwaitRows("select count(*) from system.deliveries where status = 'served'", "2")
	harness.Expect(t, s.Request("GET", "/v1/documents/claim/"+id.Hex(), ""), 200,
		`{"_id":"596e275826f08b2730779e1f","state":{"_id":"596e275826f08b2730779e1f","paid":12.50,`+
			`"big":1152921504606846976,"at":"1960-01-02T03:04:05Z","ref":"00000000-0000-0000-0000-000000000000","parts":[1.5,{"n":1}]}}`,
	)
	s.awaitState("typo", client.ConnectorFailing, "no collection typo")

	insert("staged", bson.M{"_id": "b"})
	harness.Check(t, server.Client.Database("admin").RunCommand(t.Context(), bson.D{
		{Key: "renameCollection", Value: "claims.staged"}, {Key: "to", Value: "claims.note"}, {Key: "dropTarget", Value: true},
	}).Err())
	s.AwaitRows("select _id from note", `"b"`)
	harness.Check(t, db.Drop(t.Context()))
	s.AwaitRows("select _id from note union all select _id from claim", "")
	insert("note", bson.M{"_id": "c"})
	s.AwaitRows("select _id from note", `"c"`)

	s.steer("docs", "pause")
	insert("note", bson.M{"_id": "d"})
	harness.Eventually(t, "the oplog has moved on", func() bool {
		insert("filler", bson.M{"text": strings.Repeat("x", 1<<20)})
		return server.Client.Database("local").Collection("oplog.rs").FindOne(t.Context(), bson.M{"ns": "claims.note"}).Err() != nil
	})
	s.steer("note", "resume")
	s.awaitState("note", client.ConnectorStopped, "left the oplog")
	s.steer("note", "backfill")
	s.AwaitRows("select _id from note order by 1", `"c" "d"`)
}

func TestIDsThatDifferOnlyInTypeStopTheTable(t *testing.T) {
	_, db, source := startMongoDB(t)
	object := bson.NewObjectID()
	_, err := db.Collection("claim").InsertMany(t.Context(), []bson.M{{"_id": object}, {"_id": object.Hex()}})
	harness.Check(t, err)
	_, err = db.Collection("note").InsertMany(t.Context(), []bson.M{{"_id": 7, "n": 1}, {"_id": "07", "n": 2}})
	harness.Check(t, err)
	s := start(t, source+"tables: {claim: {from: docs}, note: {from: docs, columns: {n: bigint}}}")
	s.awaitState("claim", client.ConnectorStopped, "differs only in type")
	s.AwaitRows("select n from note order by 1", "1 2")

	_, err = db.Collection("note").InsertOne(t.Context(), bson.M{"_id": "7", "n": 3})
	harness.Check(t, err)
	s.awaitState("note", client.ConnectorStopped, "differs only in type")
	s.AwaitRows("select n from note order by 1", "1 2")
	_, err = db.Collection("note").DeleteOne(t.Context(), bson.M{"_id": 7})
	harness.Check(t, err)
	s.steer("note", "backfill")
	s.AwaitRows("select n from note order by 1", "2 3")
}

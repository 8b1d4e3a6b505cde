package mongodb

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"dossier/catalog"
	"dossier/ingest/event"
	"dossier/ingest/source"
)

// idAliases collects the other spellings of the _ids that have been read. MongoDB tells 7 from "7",
// and an ObjectId from its hex. A table's key is text, so one such document would overwrite the other.
type idAliases bson.A

// maxAliases keeps the query for them far below MongoDB's limit on a command's size.
const maxAliases = 10_000

func (t *idAliases) add(id bson.RawValue) {
	text, isText := id.StringValueOK()
	if !isText {
		*t = append(*t, textOf(id))
		return
	}
	// Each value that the text may stand for is an alias, if it gives that text again.
	number, _ := bson.ParseDecimal128(text)
	double, _ := strconv.ParseFloat(text, 64)
	object, _ := bson.ObjectIDFromHex(text)
	unique, _ := uuid.Parse(text)
	at, _ := time.Parse(time.RFC3339, text)
	for _, candidate := range []any{number, double, object, bson.Binary{Subtype: bson.TypeBinaryUUID, Data: unique[:]}, at} {
		if kind, data, err := bson.MarshalValue(candidate); err == nil && textOf(bson.RawValue{Type: kind, Value: data}) == text {
			*t = append(*t, candidate)
		}
	}
}

// textOf gives an _id as a table's key has it.
func textOf(id bson.RawValue) string { return event.PlainText([]byte(id.String())) }

// stopIfFound looks the aliases up, and forgets them. If one exists, it drops what the table has been given and stops it.
func (t *idAliases) stopIfFound(ctx context.Context, db *mongo.Database, table *source.Table) (stopped bool, _ error) {
	if len(*t) == 0 {
		return false, nil
	}
	filter := bson.M{"_id": bson.M{"$in": bson.A(*t)}}
	*t = nil
	err := db.Collection(table.From.Object).FindOne(ctx, filter, options.FindOne().SetProjection(bson.M{"_id": 1})).Err()
	if errors.Is(err, mongo.ErrNoDocuments) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	table.Discard()
	table.Report(nil, catalog.ConnectorStatus{Stopped: true, Error: fmt.Sprintf(
		`collection %s has had two documents whose _id differs only in type, like 7 and "7"; leave only one, and run `+"`dossier sources backfill %s`",
		table.From.Object, table.Name)})
	return true, nil
}

package mongodb

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/google/uuid"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"dossier/catalog"
	"dossier/ingest/source"
)

// idAliases collects the other spellings of the _ids that have been read. MongoDB tells 7 from "7",
// and an ObjectId from its hex. A table's key is text, so one such document would overwrite the other.
type idAliases bson.A

// maxAliases keeps the query for them far below MongoDB's limit on a command's size.
const maxAliases = 10_000

func (t *idAliases) add(id bson.RawValue) {
	if text, ok := id.StringValueOK(); ok {
		if number, err := bson.ParseDecimal128(text); err == nil && number.String() == text {
			*t = append(*t, number)
		}
		if object, err := bson.ObjectIDFromHex(text); err == nil && object.Hex() == text {
			*t = append(*t, object)
		}
		if parsed, err := uuid.Parse(text); err == nil && parsed.String() == text {
			*t = append(*t, bson.Binary{Subtype: bson.TypeBinaryUUID, Data: parsed[:]})
		}
	} else if object, ok := id.ObjectIDOK(); ok {
		*t = append(*t, object.Hex())
	} else if subtype, data, ok := id.BinaryOK(); ok && subtype == bson.TypeBinaryUUID && len(data) == len(uuid.UUID{}) {
		*t = append(*t, uuid.UUID(data).String())
	} else if number, ok := id.AsInt64OK(); ok && id.Type != bson.TypeDouble {
		*t = append(*t, strconv.FormatInt(number, 10))
	}
}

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

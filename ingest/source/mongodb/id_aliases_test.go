package mongodb

import (
	"slices"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
)

func TestIDsWithOneTextAreAliasesOfEachOther(t *testing.T) {
	aliasesOf := func(id any) (texts []string, types []bson.Type) {
		var aliases idAliases
		kind, data, _ := bson.MarshalValue(id)
		aliases.add(bson.RawValue{Type: kind, Value: data})
		for _, alias := range aliases {
			kind, data, _ = bson.MarshalValue(alias)
			texts, types = append(texts, textOf(bson.RawValue{Type: kind, Value: data})), append(types, kind)
		}
		return texts, types
	}
	decimal, _ := bson.ParseDecimal128("12.50")
	for text, id := range map[string]any{
		"12.50": decimal, "0.1": 0.1, "2026-01-31T10:00:00Z": time.Date(2026, 1, 31, 10, 0, 0, 0, time.UTC),
		"010000000000000000000000":             bson.ObjectID{1},
		"00000000-0000-0000-0000-000000000000": bson.Binary{Subtype: bson.TypeBinaryUUID, Data: make([]byte, 16)},
	} {
		kind, _, _ := bson.MarshalValue(id)
		texts, _ := aliasesOf(id)
		if _, types := aliasesOf(text); !slices.Equal(texts, []string{text}) || !slices.Contains(types, kind) {
			t.Errorf("%v has the aliases %q, and its text has those of the types %v", id, texts, types)
		}
	}
	for _, text := range []string{"07", "P-1", ""} {
		if texts, _ := aliasesOf(text); texts != nil {
			t.Errorf("%q has the aliases %q", text, texts)
		}
	}
}

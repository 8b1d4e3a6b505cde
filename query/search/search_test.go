package search

import (
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"dossier/model"
	"dossier/model/parse"
	"dossier/model/tuple"
)

func document(t *testing.T) *model.Document {
	m, err := parse.Model([]model.File{{Text: `
tables:
  policy: {key: [id], columns: {id: bigint, holder: text}}
  claim: {key: [id], columns: {id: bigint, policy: bigint, status: text, paid: "decimal(9,2)", opened: date}}
documents:
  policy: {table: policy, key: [id], find: {Name: holder, claim: claims.id}, nest: {claims: {many: claim, join: {id: policy}}}}
`}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return m.Documents[0]
}

// Entries are stored, so a change to these needs a migration.
func TestEntriesOfADocument(t *testing.T) {
	d := document(t)
	for body, want := range map[string][]string{
		``:                            nil,
		`{"holder":null,"claims":[]}`: nil,
		`{"holder":" Straße "}`:       {"name\x00strasse\x00K"},
		`{"holder":"E\u0301\u0000x"}`: {"name\x00é x\x00K"},
		`{"id":5,"claims":[{"id":2},{"id":10},{"id":2}]}`: {"claim\x0010\x00K", "claim\x002\x00K"},
		`{"holder":"` + strings.Repeat("a", 200) + `"}`:   {"name\x00" + strings.Repeat("a", 128) + "\x00K"},
	} {
		if got := Entries(ListsOf(d, nil), "K", []byte(body)); !slices.Equal(got, want) {
			t.Errorf("%s has %q, want %q", body, got, want)
		}
	}
	lists := ListsOf(d, []int{2})
	got := Entries(lists, "K", []byte(`{"holder":"Zoë","claims":[{"id":10}]}`))
	if want := []string{
		"claim<\x00" + hex.EncodeToString(tuple.AppendInt(nil, 10)) + "\x00K",
		"claim~\x0010\x00K",
		"name~\x00zoe\x00K",
	}; !slices.Equal(
		got,
		want,
	) {
		t.Errorf("format 2 has %q, want %q", got, want)
	}
	if key := KeyOf(lists[0].Entry(Fold("a\x00b"), "K\x001")); key != "K\x001" {
		t.Errorf("the key came back as %q", key)
	}
}

func TestSpellingsThatFindEachOther(t *testing.T) {
	for want, spellings := range map[string][]string{
		"muller":   {"Müller", "MULLER", "Mu\u0308ller"},
		"o'brien":  {"O’Brien", "O`Brien", "O´Brien", "Oʼbrien"},
		"lodz":     {"Łódź"},
		"sorensen": {"Sørensen"},
		"isik":     {"Işık", "İŞIK"},
		"nguyen":   {"Nguyễn"},
		"strasse":  {"Straße"},
		"σοφια":    {"Σοφία"},
		"कुमार":    {"कुमार"},
		"ガス":       {"ガス"},
	} {
		for _, spelling := range spellings {
			if got := Fold(spelling); got != want {
				t.Errorf("%s became %s, want %s", spelling, got, want)
			}
		}
	}
}

func TestListsOfChangesSortByStamp(t *testing.T) {
	if !slices.IsSorted([]string{ChangesFrom(9), ChangesFrom(15), ChangesFrom(16), ChangesFrom(1 << 40)}) {
		t.Error("they do not")
	}
}

func TestConditionsCompareByType(t *testing.T) {
	const body = `{"holder":null,"claims":[{"status":"open","paid":9.50,"opened":"2026-01-31"},{"status":"shut","paid":100.00,"opened":null}]}`
	type when = []model.Condition
	d, isOpen := document(t), model.Condition{Path: "claims.status", Values: []string{"new", "open"}}
	for _, c := range []struct {
		when when
		want bool
	}{
		{nil, true},
		{when{isOpen}, true},
		{when{{Path: "claims.status", Values: []string{"OPEN"}}}, false},
		{when{{Path: "claims.paid", Values: []string{"9.5"}}}, true},
		{when{{Path: "claims.paid", Above: "20"}}, true},
		{when{{Path: "claims.paid", Above: "9.5", Below: "100"}}, false},
		{when{{Path: "claims.opened", Below: "2026-01-31"}}, false},
		{when{{Path: "claims.opened", Below: "2026-02-01"}}, true},
		{when{isOpen, {Path: "claims.paid", Above: "20"}}, true}, // different rows may meet them
		{when{isOpen, {Path: "holder", Values: []string{"Ann"}}}, false},
	} {
		if got := Meets(d, c.when, []byte(body)); got != c.want {
			t.Errorf("%+v: got %t", c.when, got)
		}
	}
	if Meets(d, when{isOpen}, nil) {
		t.Error("a missing document meets a condition")
	}
}

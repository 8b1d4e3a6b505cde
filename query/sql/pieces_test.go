package sql

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dossier/model"
)

// piecesMadeBy runs a query, and gives the sizes of the pieces that it has added to the cache.
func (f *fixture) piecesMadeBy(r Request, want string) (sizes []int64) {
	f.t.Helper()
	pattern := filepath.Join(f.Engine.Folder, "shown-*")
	before, _ := filepath.Glob(pattern)
	f.expect(r, want)
	after, _ := filepath.Glob(pattern)
	for _, path := range after {
		if info, err := os.Stat(path); err == nil && !slices.Contains(before, path) {
			sizes = append(sizes, info.Size())
		}
	}
	return sizes
}

func TestAChangeCostsOnlyItsOwnPieces(t *testing.T) {
	f := newFixture(t)
	var policies, claims []string
	for id := 100; id < 5100; id++ {
		policies, claims = append(policies, fmt.Sprintf("%d,A,Holder,", id)), append(claims, fmt.Sprintf("%d,1,1.00,2026-01-01", id))
	}
	f.deliver(4, "policy", policies...)
	f.deliver(5, "claim", claims...)
	const large = 5000
	r := f.request("acme", "select (select count(*) from policy), (select count(*) from history.policy), (select sum(paid) from claim)")
	if made := f.piecesMadeBy(r, "5001,5004,5001.01"); slices.Max(made) < large {
		t.Fatalf("the first copy has pieces of %v bytes", made)
	}
	if made := f.piecesMadeBy(r, "5001,5004,5001.01"); made != nil {
		t.Errorf("without a change, it made pieces of %v bytes", made)
	}
	// Of the large pieces, only the list of the role's policies is made again, and is found to be the same.
	f.deliver(6, "policy", "7,B,New,", "200,A,Renamed,")
	f.deliver(7, "claim", "300,1,3.00,2026-01-01")
	made := f.piecesMadeBy(r, "5001,5005,5003.01")
	if len(slices.DeleteFunc(slices.Clone(made), func(size int64) bool { return size < large })) != 1 {
		t.Errorf("after three rows, it made pieces of %v bytes", made)
	}
	// A new policy of the role's own, whose claim came first, leaves the other claims' piece as it is too.
	f.deliver(8, "claim", "9000,9000,4.00,2026-01-01")
	f.deliver(9, "policy", "9000,A,Gained,")
	made = f.piecesMadeBy(r, "5002,5006,5007.01")
	if len(slices.DeleteFunc(slices.Clone(made), func(size int64) bool { return size < large })) != 1 {
		t.Errorf("after a new policy, it made pieces of %v bytes", made)
	}
}

// sessionHolds reports whether a file that the caller's SQL could reach has the text. Short texts are not compressed.
func (f *fixture) sessionHolds(r Request, text string) bool {
	result, err := f.Query(f.t.Context(), r)
	must(f.t, err)
	defer result.Close()
	paths, _ := filepath.Glob(filepath.Join(f.Engine.Folder, "sql-*", "files", "*.parquet"))
	return slices.ContainsFunc(paths, func(path string) bool {
		content, err := os.ReadFile(path)
		must(f.t, err)
		return bytes.Contains(content, []byte(text))
	})
}

func TestWhatIsHiddenIsInNoFileOfTheSession(t *testing.T) {
	f := newFixture(t)
	r := f.request("acme", "select count(*) from policy, note, person")
	holds := func(want bool, texts ...string) {
		t.Helper()
		for _, text := range texts {
			if f.sessionHolds(r, text) != want {
				t.Errorf("whether the session has %s should be %t", text, want)
			}
		}
	}
	f.deliver(4, "note", "FOREIGN-KEY,2,foreign-text", "MOVING-KEY,1,moving-text", "OWN-KEY,1,own-text")
	f.deliver(5, "person", "SECRET-1,A,Leeds", "SECRET-2,A,York")
	f.deliver(6, "note", "FOREIGN-KEY,2,foreign-again", "MISTAKEN-KEY,1,mistaken-text", "MOVING-KEY,2,moved-text")
	f.deliver(7, "person", "SECRET-1,A,Hull", "SECRET-2,B,Foreigntown")
	f.expect(f.request("acme", "select name, town from person"), "-,Hull")
	f.expect(f.request("acme", "select text from note"), "mistaken-text own-text")
	holds(true, "own-text", "mistaken-text", "Hull")
	holds(false, "FOREIGN-KEY", "foreign-", "moved-text", "SECRET", "Foreigntown", "Anna")

	f.tables[f.model.Table("note").ID].Reverted = []uint64{6}
	holds(false, "mistaken-text")
	f.deliver(8, "policy", "1,B,Anna,")
	holds(false, "own-text", "OWN-KEY")
}

func TestACopyEqualsTheFilteredTableAfterEveryChange(t *testing.T) {
	f, dice := newFixture(t), rand.New(rand.NewPCG(1, 22))
	keys := f.tables[f.model.Table("policy").ID].Indexes
	for delivery := int64(4); delivery < 24; delivery++ {
		name := []string{"policy", "claim", "person"}[dice.IntN(3)]
		var rows []string
		for id := 1; id < 10; id++ {
			carrier := string("AB"[dice.IntN(2)])
			row := map[string]string{
				"policy": fmt.Sprintf("%d,%s,x,%t", id, carrier, dice.IntN(5) == 0),
				"claim":  fmt.Sprintf("%d,%d,%d.00,", id, dice.IntN(10), delivery),
				"person": fmt.Sprintf("p%d,%s,t%d", id, carrier, delivery),
			}[name]
			if dice.IntN(3) == 0 || (id == 9 && rows == nil) {
				rows = append(rows, row)
			}
		}
		f.deliver(delivery, name, rows...)
		if dice.IntN(6) == 0 && len(keys[model.KeyIndex]) > 1 { // as when a replay has taken the place of the oldest run
			keys[model.KeyIndex] = keys[model.KeyIndex][1:]
		}
		const query = "select id::text from policy where OWN union all select 'in ' || town from person where OWN union all " +
			"select id || ':' || paid from claim where policy in (select id from policy where OWN)"
		want, err := f.rows(f.request(model.Admin, strings.ReplaceAll(query, "OWN", "carrier = 'A'")))
		must(t, err)
		f.expect(f.request("acme", strings.NewReplacer("policy in (select id from policy where OWN)", "true", "OWN", "true").Replace(query)), want)
	}
}

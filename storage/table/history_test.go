package table

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/parse"
	"dossier/model/tuple"
	"dossier/storage/lake"
)

func tableWith(t *testing.T, columns string) *model.Table {
	m, err := parse.Model([]model.File{{Text: "tables: {t: {key: [id], columns: {" + columns + "}}}"}}, nil)
	check(t, err)
	return m.Tables[0]
}

func historyRow(id, delivery int64, absent string) []byte {
	row := tuple.AppendText(tuple.AppendInt(nil, id), []byte("a note of some length"))
	row = tuple.AppendInt(tuple.AppendNull(tuple.AppendInt(tuple.AppendInt(tuple.AppendInt(row, delivery), 0), 0)), 0)
	if absent == "" {
		return tuple.AppendNull(row)
	}
	return tuple.AppendText(row, []byte(absent))
}

func TestSearchesOfHistoryAgreeWithAScan(t *testing.T) {
	declared := tableWith(t, "id: bigint, note: text")
	for seed := range uint64(60) {
		random, sizes := rand.New(rand.NewPCG(seed, 0)), catalog.DefaultSizes()
		sizes.PageBytes, sizes.FileBytes = 1+random.IntN(4), 500<<random.IntN(8)
		w := workspace(t, t.TempDir(), sizes)
		var files []catalog.File
		for delivery := range int64(4) {
			ids, out := random.Perm(400)[:random.IntN(400)], w.NewWriter(HistoryLayout(declared))
			if random.IntN(2) == 0 {
				slices.Sort(ids)
			}
			for _, id := range ids {
				out.Add(tuple.AppendInt(nil, int64(id)), historyRow(int64(id), 1+delivery, ""))
			}
			files = append(files, out.Close()...)
		}
		check(t, w.Settle())
		var keys []string
		for _, id := range slices.Sorted(slices.Values(random.Perm(410)[:random.IntN(20)])) {
			keys = append(keys, string(tuple.AppendInt(nil, int64(id))))
		}
		h := History{Work: w, Table: declared}
		var withKeys, from, wantWithKeys, wantFrom []string
		for row := range h.All(files) {
			fields := tuple.Fields(nil).Split(row)
			if slices.Contains(keys, string(fields[0])) {
				wantWithKeys = append(wantWithKeys, string(row))
			}
			if fields[2+Delivery].Int() == 3 {
				wantFrom = append(wantFrom, string(row))
			}
		}
		for row := range h.WithKeys(files, keys) {
			withKeys = append(withKeys, string(row))
		}
		for row := range h.From(files, []uint64{3}) {
			from = append(from, string(row))
		}
		if !slices.Equal(withKeys, wantWithKeys) || !slices.Equal(from, wantFrom) || w.Err() != nil {
			t.Fatalf("seed %d: %d rows by key, want %d; %d by delivery, want %d; %v", seed, len(withKeys), len(wantWithKeys), len(from), len(wantFrom), w.Err())
		}
	}
}

func TestOldHistoryHasANewColumnAsAbsent(t *testing.T) {
	before, after := tableWith(t, "id: bigint, note: text"), tableWith(t, "id: bigint, note: text, zone: text")
	w, id := workspace(t, t.TempDir(), catalog.DefaultSizes()), after.Stored[2].ID
	out := w.NewWriter(HistoryLayout(before))
	for i, absent := range []string{"", "[3]", `{"mends":[1,0,2]}`, `{"mends":[1,0,2],"absent":[3]}`} {
		out.Add(tuple.AppendInt(nil, int64(i)), historyRow(int64(i), 5, absent))
	}
	files := out.Close()
	check(t, w.Settle())
	var got string
	for row := range (History{Work: w, Table: after}).All(files) {
		fields := tuple.Fields(nil).Split(row)
		got += fmt.Sprintf("%v %d %s\n", fields[2].IsNull(), fields[3+Delivery].Int(), fields[3+Absent].Text())
	}
	want := fmt.Sprintf(`true 5 [%d]
true 5 [3,%[1]d]
true 5 {"mends":[1,0,2],"absent":[%[1]d]}
true 5 {"mends":[1,0,2],"absent":[3,%[1]d]}
`, id)
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

// remoteLake counts the bytes that a lake without local copies would have to fetch.
type remoteLake struct {
	lake.Lake
	fetched, copies int
}

func (l *remoteLake) HasLocal(string) bool { return l.copies > 0 }

func (l *remoteLake) Open(ctx context.Context, name string) (*os.File, error) {
	l.copies++
	return l.Lake.Open(ctx, name)
}

func (l *remoteLake) ReadAt(ctx context.Context, name string, into []byte, offset int64) (int, error) {
	l.fetched += len(into)
	return l.Lake.ReadAt(ctx, name, into, offset)
}

func TestAColdKeyedReadFetchesItsPagesUntilACopyIsCheaper(t *testing.T) {
	folder, sizes := t.TempDir(), catalog.DefaultSizes()
	writing, row := workspace(t, folder, sizes), make([]byte, 1000)
	out := writing.NewWriter(&Layout{folder: "current", sorted: true, columns: packedColumns, pageFactor: 1})
	for id := range int64(16_000) {
		out.Add(tuple.AppendInt(nil, id), row)
	}
	run := out.Close()
	check(t, writing.Settle())

	w := workspace(t, folder, sizes)
	remote := &remoteLake{Lake: w.Lake}
	w.Lake = remote
	find := func(id int64) {
		cursor := w.NewCursor(catalog.Runs{run}, 1)
		defer cursor.Close()
		if key := tuple.AppendInt(nil, id); !cursor.Seek(key) || !slices.Equal(cursor.Key(), key) || len(cursor.Row()) != len(row) {
			t.Fatalf("key %d is not found: %v", id, w.Err())
		}
	}
	find(9000)
	if remote.copies > 0 || int64(remote.fetched) > run[0].Bytes/50 {
		t.Errorf("one read fetched %d of %d bytes, and made %d copies", remote.fetched, run[0].Bytes, remote.copies)
	}
	for id := range int64(100) {
		find(100 * id)
	}
	if remote.copies == 0 || int64(remote.fetched) > run[0].Bytes/10 {
		t.Errorf("a hundred reads fetched %d bytes, and made %d copies", remote.fetched, remote.copies)
	}
}

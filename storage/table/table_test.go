package table

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/parse"
	"dossier/model/tuple"
	"dossier/storage/lake"
	"dossier/storage/lake/local"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// workspace has a cache of its own, so it must parse the files that another wrote.
func workspace(t *testing.T, folder string, sizes catalog.Sizes) *Workspace {
	local, err := local.Open(folder)
	check(t, err)
	w := NewFiles(local, t.TempDir(), sizes).NewWorkspace(t.Context(), 1)
	t.Cleanup(w.Close)
	return w
}

// randomRows are current rows with the keys 0, 2, 4 and so on.
func randomRows(t *testing.T, random *rand.Rand) (declared *model.Table, keys, rows [][]byte) {
	m, err := parse.Model([]model.File{{Text: "tables: {t: {key: [id], columns: {id: bigint, note: text}}}"}}, nil)
	check(t, err)
	for id := range 1 + random.IntN(600) {
		key := tuple.AppendInt(nil, int64(2*id))
		note := tuple.AppendText(nil, bytes.Repeat([]byte("x"), random.IntN(200)))
		keys = append(keys, key)
		rows = append(rows, slices.Concat(key, note, key, key, key, tuple.AppendNull(nil)))
	}
	return m.Tables[0], keys, rows
}

func TestSeeksFindTheirRowsInARunOfManyFiles(t *testing.T) {
	for seed := range uint64(20) {
		random, folder, sizes := rand.New(rand.NewPCG(seed, 0)), t.TempDir(), catalog.DefaultSizes()
		sizes.PageBytes, sizes.FileBytes = 1<<random.IntN(12), 2000<<random.IntN(10)
		declared, keys, rows := randomRows(t, random)
		writing := workspace(t, folder, sizes)
		out := writing.NewWriter(IndexLayout(declared, model.KeyIndex))
		for i := range rows {
			out.Add(keys[i], rows[i])
		}
		run := out.Close()
		check(t, writing.Settle())

		for _, w := range []*Workspace{writing, workspace(t, folder, sizes)} {
			for _, seeks := range []int64{1, fewestExpected, Everything} {
				cursor := w.NewCursor(catalog.Runs{run}, seeks)
				cursor.Expect(slices.Values(keys))
				for _, i := range random.Perm(len(rows))[:min(len(rows), 50)] {
					if !cursor.Seek(tuple.AppendInt(nil, int64(2*i-random.IntN(2)))) || !bytes.Equal(cursor.Row(), rows[i]) {
						t.Fatalf("seed %d: row %d differs: %v", seed, i, w.Err())
					}
				}
				cursor.Close()
			}
		}
	}
}

// This is the example in cursor.go.
func TestTheNewestRunWinsEachKey(t *testing.T) {
	w := workspace(t, t.TempDir(), catalog.DefaultSizes())
	var runs catalog.Runs
	for _, run := range []string{"a=1 b=1 c=1", "b=2 d=2", "c="} {
		out := w.NewWriter(WorkLayout)
		for pair := range strings.FieldsSeq(run) {
			key, row, _ := strings.Cut(pair, "=")
			out.Add([]byte(key), []byte(row))
		}
		runs = append(runs, out.Close())
	}
	check(t, w.Settle())
	cursor := w.NewCursor(runs, 1)
	defer cursor.Close()
	for _, c := range []struct{ from, all, withPrefix string }{
		{"c", "c= d=2", ""},
		{"", "a=1 b=2 c= d=2", "a=1 b=2 d=2"},
		{"e", "", ""},
		{"b", "b=2 c= d=2", "b=2"},
	} {
		var all, withPrefix []string
		for more := cursor.Seek([]byte(c.from)); more; more = cursor.Next() {
			all = append(all, fmt.Sprintf("%s=%s", cursor.Key(), cursor.Row()))
		}
		for key, row := range cursor.Prefix([]byte(c.from)) {
			withPrefix = append(withPrefix, fmt.Sprintf("%s=%s", key, row))
		}
		if strings.Join(all, " ") != c.all || strings.Join(withPrefix, " ") != c.withPrefix {
			t.Errorf("from %q: Seek and Next give %v, and Prefix gives %v; want [%s] and [%s]", c.from, all, withPrefix, c.all, c.withPrefix)
		}
	}
	check(t, w.Err())
}

func TestAFlippedBitIsNeverReadAsARow(t *testing.T) {
	folder := t.TempDir()
	w := workspace(t, folder, catalog.DefaultSizes())
	out := w.NewWriter(WorkLayout)
	out.Add([]byte("key"), []byte("the only row"))
	files := out.Close()
	check(t, w.Settle())
	path := filepath.Join(folder, files[0].Name)
	content, err := os.ReadFile(path)
	check(t, err)
	check(t, os.WriteFile(path, bytes.Replace(content, []byte("only"), []byte("onlx"), 1), 0o600))
	for row := range w.Scan(files...) {
		t.Errorf("got %q", row)
	}
	if !errors.As(w.Err(), new(*lake.DamageError)) {
		t.Errorf("got %v", w.Err())
	}
}

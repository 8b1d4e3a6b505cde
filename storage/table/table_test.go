package table

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/parse"
	"dossier/model/tuple"
	"dossier/model/value"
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

var samples = map[string][]string{
	"bigint": {"0", "-1", "255", "-9223372036854775808", "9223372036854775807"}, "text": {"a", "é\x00\x01", strings.Repeat("long", 30_000)},
	"boolean": {"true", "false"}, "double": {"0.1", "-Infinity"}, "date": {"0001-01-01", "2024-02-29"}, "timestamp": {"1969-12-31T23:59:59.999999"},
	"decimal(5,2)": {"-999.99", "1"}, "decimal(30,2)": {"-1234567890123456789012345678.90", "7"},
}

// randomRows are current rows in key order, with stretches where a column is always null, never, or sometimes.
func randomRows(t *testing.T, random *rand.Rand) (declared *model.Table, keys, rows [][]byte) {
	yaml := "tables: {t: {key: [id], columns: {id: bigint"
	for i, kind := range slices.Sorted(maps.Keys(samples)) {
		yaml += fmt.Sprintf(", c%d: %q", i, kind)
	}
	m, err := parse.Model([]model.File{{Text: yaml + "}}}"}}, nil)
	check(t, err)
	declared = m.Tables[0]
	for id := range 1 + random.IntN(600) {
		key := tuple.AppendInt(nil, int64(2*id))
		row := bytes.Clone(key)
		for i, c := range declared.Stored[1:] {
			texts, text := samples[c.Type.String()], ""
			if random.IntN(2) < (id/100+i)%3 {
				text = texts[random.IntN(len(texts))]
			}
			if len(text) > 100 && id%50 != 0 {
				text = text[:100]
			}
			row, err = new(value.Parser).Append(row, c.Type, []byte(text))
			check(t, err)
		}
		keys, rows = append(keys, key), append(rows, tuple.AppendNull(slices.Concat(row, key, key, key)))
	}
	return declared, keys, rows
}

func TestRowsReadBackByScanAndByKeyAndAnotherReaderAgrees(t *testing.T) {
	for seed := range uint64(40) {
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
		for _, file := range run {
			for _, values := range readWithLibrary(t, filepath.Join(folder, file.Name), file.Rows) {
				for i, field := range tuple.Fields(nil).Split(rows[0]) {
					if v := values[1+i]; v.IsNull() != field.IsNull() || (v.Kind() == parquet.Int64 && v.Int64() != field.Int()) || (v.Kind() == parquet.ByteArray && !bytes.Equal(v.ByteArray(), field.Text())) {
						t.Fatalf("seed %d: parquet-go reads %v for %x", seed, v, field)
					}
				}
				rows = rows[1:]
			}
		}
		if len(rows) > 0 {
			t.Fatalf("seed %d: parquet-go misses %d rows", seed, len(rows))
		}
	}
}

func readWithLibrary(t *testing.T, path string, count int64) (rows []parquet.Row) {
	content, err := os.ReadFile(path)
	check(t, err)
	reader := parquet.NewReader(bytes.NewReader(content))
	for range count {
		row := make([]parquet.Row, 1)
		if n, err := reader.ReadRows(row); n == 0 {
			t.Fatal(err)
		}
		rows = append(rows, row[0].Clone())
	}
	return rows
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

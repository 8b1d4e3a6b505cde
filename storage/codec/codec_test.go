package codec

import (
	"bytes"
	"cmp"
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
	"github.com/parquet-go/parquet-go/format"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/parse"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/lake"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var samples = map[string][]string{
	"bigint":        {"0", "-1", "255", "-9223372036854775808", "9223372036854775807"},
	"text":          {"a", "é\x00\x01", strings.Repeat("long", 30_000)},
	"boolean":       {"true", "false"},
	"double":        {"0.1", "-Infinity"},
	"date":          {"0001-01-01", "2024-02-29"},
	"timestamp":     {"1969-12-31T23:59:59.999999"},
	"decimal(5,2)":  {"-999.99", "1"},
	"decimal(30,2)": {"-1234567890123456789012345678.90", "7"},
}

// keyOf gives the rows even keys, so that there is an absent key between any two.
func keyOf(row int) []byte { return tuple.AppendInt(nil, int64(2*row)) }

// randomRows have a column of each type, with stretches where it is always null, never, or sometimes.
func randomRows(t *testing.T, random *rand.Rand) (schema []Column, rows [][]byte) {
	yaml := "tables: {t: {key: [id], columns: {id: bigint"
	for i, kind := range slices.Sorted(maps.Keys(samples)) {
		yaml += fmt.Sprintf(", c%d: %q", i, kind)
	}
	m, err := parse.Model([]model.File{{Text: yaml + "}}}"}}, nil)
	check(t, err)
	schema = []Column{KeyColumn}
	for _, c := range m.Tables[0].Stored {
		schema = append(schema, Column{Name: c.Name, ID: c.ID, Type: c.Type})
	}
	for id := range 1 + random.IntN(600) {
		row := keyOf(id)
		for i, c := range schema[2:] {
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
		rows = append(rows, row)
	}
	return schema, rows
}

// write makes a local file, whose path is also its name.
func write(t *testing.T, e *Encoder, rows [][]byte, pageRows int) (catalog.File, *PageIndex) {
	for i, row := range rows {
		e.Add(keyOf(i), row)
		if (i+1)%pageRows == 0 || i == len(rows)-1 {
			check(t, e.FinishPage(keyOf(i)))
		}
	}
	file := catalog.File{Name: filepath.Join(t.TempDir(), "file.parquet"), Rows: int64(len(rows))}
	var content bytes.Buffer
	index, err := e.WriteFile(&content, catalog.ParquetFormat.Latest(), &file)
	check(t, errors.Join(err, os.WriteFile(file.Name, content.Bytes(), 0o600)))
	return file, index
}

func open(t *testing.T, file catalog.File) *os.File {
	local, err := os.Open(file.Name)
	check(t, err)
	return local
}

// scan parses the file's index, and reads all its rows.
func scan(t *testing.T, file catalog.File) (rows [][]byte, err error) {
	local := open(t, file)
	index, err := ReadPageIndex(local, file)
	if err != nil {
		return nil, errors.Join(err, local.Close())
	}
	c := NewCursor(local, index, ReadMode{Scan: true}, func(failure error) bool {
		err = cmp.Or(err, failure)
		return err != nil
	})
	defer c.Close()
	for c.Next() {
		if row, ok := c.Value(); ok {
			rows = append(rows, bytes.Clone(row))
		}
	}
	return rows, err
}

func TestRowsReadBackByScanAndByKeyAndAnotherReaderAgrees(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			schema, rows := randomRows(t, random)
			compression := []format.CompressionCodec{format.Uncompressed, format.Snappy, format.Zstd}[seed%3]
			file, index := write(t, NewEncoder(schema, Style{compression, seed%2 == 0}), rows, 1+random.IntN(1<<random.IntN(10)))

			if scanned, err := scan(t, file); err != nil || !slices.EqualFunc(scanned, rows, bytes.Equal) {
				t.Fatalf("a scan gives %d rows that are not the %d written: %v", len(scanned), len(rows), err)
			}

			c := NewCursor(open(t, file), index, ReadMode{}, func(err error) bool { check(t, err); return false })
			defer c.Close()
			for _, i := range random.Perm(len(rows))[:min(len(rows), 50)] {
				found := c.Seek(tuple.AppendInt(nil, int64(2*i-random.IntN(2))))
				if row, _ := c.Value(); !found || !bytes.Equal(c.Key(), keyOf(i)) || !bytes.Equal(row, rows[i]) {
					t.Fatalf("a seek does not find row %d", i)
				}
			}
			if c.Seek(keyOf(len(rows))) {
				t.Error("a seek past the last key finds a row")
			}

			compareWithLibrary(t, file, rows)
		})
	}
}

func compareWithLibrary(t *testing.T, file catalog.File, rows [][]byte) {
	local := open(t, file)
	defer local.Close()
	reader := parquet.NewReader(local)
	for number, row := range rows {
		read := make([]parquet.Row, 1)
		if n, err := reader.ReadRows(read); n == 0 {
			t.Fatalf("parquet-go misses row %d: %v", number, err)
		}
		for i, field := range tuple.Fields(nil).Split(row) {
			v := read[0][1+i]
			wrongInt := v.Kind() == parquet.Int64 && v.Int64() != field.Int()
			wrongText := v.Kind() == parquet.ByteArray && !bytes.Equal(v.ByteArray(), field.Text())
			if v.IsNull() != field.IsNull() || wrongInt || wrongText {
				t.Fatalf("in row %d, parquet-go reads %v for %x", number, v, field)
			}
		}
	}
}

// Some bytes, such as a page header's statistics, are not used in reading. Damage to those may go unnoticed.
func TestDamageToAnyByteIsReportedOrHarmless(t *testing.T) {
	rows := [][]byte{[]byte("first"), []byte("second"), []byte("third")}
	file, _ := write(t, NewEncoder([]Column{KeyColumn, PackedColumn}, Style{Deltas: true}), rows, 2)
	content, err := os.ReadFile(file.Name)
	check(t, err)
	for at := range content {
		damaged := bytes.Clone(content)
		damaged[at] ^= 1 << (at % 8)
		check(t, os.WriteFile(file.Name, damaged, 0o600))
		scanned, err := scan(t, file)
		harmless := err == nil && slices.EqualFunc(scanned, rows, bytes.Equal)
		if !harmless && !errors.As(err, new(*lake.DamageError)) {
			t.Errorf("with byte %d damaged, a scan gives %q, %v", at, scanned, err)
		}
	}
}

func TestFloorAndCeilingBoundAKey(t *testing.T) {
	long := strings.Repeat("k", boundBytes)
	for _, c := range []struct{ key, floor, ceiling string }{
		{"short", "short", "short"},
		{long, long, long},
		{long + "abc", long, long + "b"},
		{long + "\xFFabc", long, long + "\xFFb"},
		{long + "\xFF\xFF", long, long + "\xFF\xFF"},
	} {
		if floor, ceiling := Floor([]byte(c.key)), Ceiling([]byte(c.key)); string(floor) != c.floor || string(ceiling) != c.ceiling {
			t.Errorf("%q has the bounds %q and %q", c.key, floor, ceiling)
		}
	}
}

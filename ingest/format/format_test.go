package format_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/text/encoding/unicode"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/ingest/unwrap"
	"dossier/model"
	"dossier/model/parse"
	"dossier/tests/harness"
)

// read returns each record as name=value pairs, or "!" and the problem.
func read(t *testing.T, name, content string) string { return readAs(t, "{}", name, content) }

// readAs takes the format as a model has it.
func readAs(t testing.TB, yaml, name, content string) string {
	t.Helper()
	return readEach(t, yaml, "", name, content)
}

// readEach reads the elements at a path, if one is given.
func readEach(t testing.TB, yaml, each, name, content string) string {
	t.Helper()
	m, err := parse.Model([]model.File{{Text: "tables: {t: {mode: append, format: " + yaml + ", columns: {n: {type: bigint, from: 1}}}}"}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "file"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	file, _ := os.Open(filepath.Join(folder, "file"))
	defer file.Close()
	limits := catalog.DefaultLimits()
	limits.LineBytes, limits.UnpackedBytes = 4<<20, 64<<20
	var text strings.Builder
	options := unwrap.Options{Limits: limits, TempFile: func() (*os.File, error) { return os.CreateTemp(folder, "") }}
	err = unwrap.Walk(file, name, options, func(member *unwrap.Member) error {
		expected := map[string]bool{"id": true, "note": true}
		if each != "" {
			expected["../ref"], expected["@code"] = true, true
		}
		records, err := format.Open(member, format.Options{Format: m.Tables[0].Format, Records: model.Records{Each: each}, Expected: expected, Limits: limits})
		for err == nil && text.Len() < 8<<20 {
			var cells []format.Cell
			if cells, _, err = records.Next(); err != nil {
				cells = nil
			}
			for i, cell := range cells {
				if cell.Unreadable {
					return &catalog.Problem{Column: records.Header().Names[i], Reason: string(cell.Text)}
				}
				if len(cell.Text) > 0 {
					fmt.Fprintf(&text, "%s=%s;", model.Fold(records.Header().Names[i]), cell.Text)
				}
			}
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
		for _, stated := range records.Header().Stated {
			fmt.Fprintf(&text, "%s(%s)=%s;", stated.Record, stated.Column, stated.Value.Text)
		}
		return nil
	})
	if errors.As(err, new(*catalog.Problem)) {
		return "!" + err.Error()
	} else if err != nil {
		t.Fatal(err)
	}
	return text.String()
}

var gzipped = harness.Gzip

func asParquet[T any](rows ...T) string {
	var file bytes.Buffer
	_ = parquet.Write(&file, rows)
	return file.String()
}

type note struct {
	ID   int32  `parquet:"id"`
	Note string `parquet:"note"`
}

func TestEveryWayOfSavingGivesTheSameRows(t *testing.T) {
	const clean = "id,note\n1,\"a, \"\"b\"\"\"\n2,é\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, content := range map[string]string{
		"clean.csv": clean, "bom.csv": "\uFEFF" + clean, "utf16.csv": utf16, "no-last-line-end.csv": strings.TrimSpace(clean),
		"crlf.csv": strings.ReplaceAll(clean, "\n", "\r\n"), "cr.csv": strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons.csv": "ID; Note \n1;\"a, \"\"b\"\"\"\n2;é\n", "tabs.txt": "id\tnote\n1\ta, \"b\"\n2\té\n",
		"title.csv": "Notes for March\n\n" + clean, "empty-rows.csv": clean + "\n,\n", "spare-delimiter.csv": strings.ReplaceAll(clean, "\n", ",\n"),
		"padded.csv":    "id, \"note\"\n1, \"a, \"\"b\"\"\"\n2, é\n",
		"packed.csv.gz": gzipped(clean), "two-members.gz": gzipped(clean[:11]) + gzipped(clean[11:]), "packed-unsaid.csv": gzipped(clean),
		"lines.ndjson":  `{"id":1,"note":"a, \"b\""}` + "\n\n" + `{"id":2,"note":"\u00e9","other":null}`,
		"typed.parquet": asParquet(note{1, `a, "b"`}, note{2, "é"}), "typed.parquet.gz": gzipped(asParquet(note{1, `a, "b"`}, note{2, "é"})),
	} {
		if got, want := read(t, name, content), `id=1;note=a, "b";id=2;note=é;`; got != want {
			t.Errorf("%s gave %s", name, got)
		}
	}
}

func TestDamageIsNamedWithItsLine(t *testing.T) {
	whole := gzipped("id,note\n1,a\n")
	for _, c := range [][3]string{
		{"a.csv", "", "the file is empty"},
		{"a.csv", "id,note\n1,a\n2,b,c\n", "line 3: the row has 3 fields"},
		{"a.csv", "id,note\n1,\"two\nlines\"\n2\n", "line 4: the row has 1 fields"},
		{"a.csv", "id,note\n1,\"never closed\n2,b\n", "line 2"},
		{"a.csv", "1,a\nid,note\n2,b\n", "line 1: this looks like a row of data"},
		{"a.csv.gz", whole[:len(whole)-3], "cut short"},
		{"a.ndjson", "{\"id\":1}\n{\"id\":", "line 2"},
		{"a.ndjson", "{\"id\":1,\"id\":2}\n", "line 1"},
		{"a.parquet", asParquet(note{1, "a"})[:100], "cut short"},
	} {
		if got := read(t, c[0], c[1]); !strings.HasPrefix(got, "!") || !strings.Contains(got, c[2]) {
			t.Errorf("%q gave %s, want %s", c[1], got, c[2])
		}
	}
}

func TestParquetValuesKeepTheirMeaning(t *testing.T) {
	type row struct {
		Money int64     `parquet:"money,decimal(2:10)"`
		Day   int32     `parquet:"day,date"`
		At    time.Time `parquet:"at,timestamp(millisecond)"`
		Big   uint64    `parquet:"big"`
		Parts []note    `parquet:"parts,list"`
	}
	got := read(t, "a.parquet", asParquet(row{-120050, 19753, time.UnixMilli(1500), 1 << 63, []note{{1, "a"}, {2, "b"}}}))
	const want = `money=-1200.50;day=2024-01-31;at=1970-01-01T00:00:01.500000Z;big=9223372036854775808;parts=[{"id":1,"note":"a"},{"id":2,"note":"b"}];`
	if got != want {
		t.Errorf("got %s", got)
	}
}

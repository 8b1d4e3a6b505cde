package format

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"dossier/catalog"
)

func TestALongRowIsScannedOnlyAsOftenAsItsBufferDoubles(t *testing.T) {
	const length = 1 << 20
	scanner, _ := newScanner(iotest.OneByteReader(strings.NewReader(strings.Repeat("x", length)+"\n")), catalog.DefaultLimits())
	scanned := 0
	scanner.Split(func(text []byte, atEnd bool) (int, []byte, error) {
		scanned += len(text)
		if scanned > 4*length {
			t.Fatalf("a row of %d bytes has been scanned for %d", length, scanned)
		}
		return scanAnyLines(text, atEnd)
	})
	if !scanner.Scan() || len(scanner.Bytes()) != length {
		t.Fatalf("got %d bytes: %v", len(scanner.Bytes()), scanner.Err())
	}
}

func TestAJSONRecordListsOnlyItsOwnFields(t *testing.T) {
	text := `{"a":1,"b":2}` + "\n" + `{"c":3,"b":null,"a":4}` + "\n" + `{"b":5,"c":` + "\n{}\n" + `{"d":6}`
	records := newJSON(strings.NewReader(text), []byte(text), catalog.DefaultLimits())
	var got []string
	for {
		cells, _, err := records.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			continue
		}
		row := ""
		for field, cell := range records.Header().Values(cells) {
			row += fmt.Sprintf("%s=%s;", records.Header().Names[field], cell.Text)
		}
		if countFilled(cells) != len(records.Header().Filled) {
			t.Errorf("%s has values left from an earlier record", row)
		}
		got = append(got, row)
	}
	if want := []string{"a=1;b=2;", "a=4;c=3;", "", "d=6;"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

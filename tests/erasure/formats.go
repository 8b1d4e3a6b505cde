package erasure

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"github.com/xuri/excelize/v2"

	"dossier/tests/harness"
)

func asAvro(t testing.TB, party map[string]any) string {
	const schema = `{"type": "record", "name": "party", "fields": [
		{"name": "party_id", "type": "string"}, {"name": "name", "type": "string"}, {"name": "score", "type": "long"}]}`
	var file bytes.Buffer
	out, err := ocf.NewWriter(&file, avro.MustParse(schema))
	harness.Check(t, err)
	harness.Check(t, errors.Join(out.Encode(party), out.Close()))
	return file.String()
}

func asWorkbook(t testing.TB, rows ...[]any) string {
	book := excelize.NewFile()
	for i, row := range rows {
		harness.Check(t, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	file, err := book.WriteToBuffer()
	harness.Check(t, err)
	return file.String()
}

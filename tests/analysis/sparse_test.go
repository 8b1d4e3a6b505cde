package analysis

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"dossier/tests/harness"
)

const sparseModel = "tables: {note: {key: [id], columns: {id: bigint, text_of_the_note: text, j: json}}}"

func lines(count int, line func(i int) string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

// spelling gives the name in a different mix of letter cases for each number.
func spelling(name string, n int) string {
	letters := []byte(name)
	for i, letter := range letters {
		if letter != '_' {
			letters[i], n = letter-byte(n%2)*('a'-'A'), n/2
		}
	}
	return string(letters)
}

func TestEachJSONRowKeepsItsOwnFields(t *testing.T) {
	t.Parallel()
	n := harness.Start(t)
	n.UseModel(sparseModel)
	n.Load("note.ndjson", lines(3000, func(i int) string {
		return fmt.Sprintf(`{"k%d":%d,"id":%[2]d,"%s":"n%[2]d","k0":true}`, i+1, i, spelling("text_of_the_note", i))
	}))
	n.AwaitRows(`select count(*) from history.note
		where text_of_the_note = 'n' || id and _extra::varchar in ('{"k0":true,"k' || id + 1 || '":' || id || '}', '{"k1":0,"k0":true}')`, "3000")
	harness.Expect(t, n.Request("PUT", "/v1/tables/note/files/twice.ndjson?wait=true", `{"id":1,"TEXT_of_the_note":"a"}
		{"id":2,"text_OF_the_note":"a"}
		{"id":3,"text_of_THE_note":"a"}
		{"id":4,"text_of_the_NOTE":"a","TEXT_of_the_note":"b"}`), 422, `"line":4`, "given twice")
}

// BenchmarkAwkwardJSON reports how many times as long a file takes as a plain one of about its size.
func BenchmarkAwkwardJSON(b *testing.B) {
	const rows = 9000
	plain := lines(rows, func(i int) string { return fmt.Sprintf(`{"id":%d,"text_of_the_note":"a","k":1}`, i) })
	large := `{"id":1,"j":[` + strings.Repeat("1,", 4<<20) + "1]}"
	small := lines(2048, func(i int) string { return fmt.Sprintf(`{"id":%d,"j":[%s1]}`, i, strings.Repeat("1,", 2048)) })
	for name, files := range map[string][2]string{
		"own fields": {plain, lines(rows, func(i int) string { return fmt.Sprintf(`{"id":%d,"text_of_the_note":"a","k%[1]d":1}`, i) })},
		"own spellings": {plain, lines(rows, func(i int) string {
			return fmt.Sprintf(`{"id":%d,"%s":"a","k":1}`, i, spelling("text_of_the_note", i))
		})},
		"large line":    {small, large},
		"large element": {small, "[" + large + "]"},
	} {
		b.Run(name, func(b *testing.B) {
			n := harness.Start(b, harness.Quiet)
			n.UseModel(sparseModel)
			var spent [2]time.Duration
			for b.Loop() {
				for i, content := range files {
					started := time.Now()
					n.Load("note.json", content)
					spent[i] += time.Since(started)
				}
			}
			b.ReportMetric(float64(spent[1])/float64(spent[0]), "x-plain")
		})
	}
}

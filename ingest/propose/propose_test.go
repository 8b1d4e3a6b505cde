package propose

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhatIsDoubtfulGetsANote(t *testing.T) {
	for _, c := range []struct{ content, want, unwanted string }{
		{",name,,kind\n1,a,1.5,x\n2,b,2.5,y\n", "column_3: {type: 'decimal(", "header"},
		{"Claims,Acme,,\nid,name,paid,kind\n1,a,1.5,x\n2,b,2.5,y\n", "line 2 is taken for the header", "acme"},
		{"2026-01-31,7\n2026-02-01,8\n", "set `header: false`", "is taken for"},
		{"id,paid\n1,\"£1,001.00\"\n2,12 €\n", "paid: text # Unsure: amounts with a currency sign", "decimal"},
		{"id,note\n1,owes £5\n2,$\n", "note: text", "currency"},
	} {
		path := filepath.Join(t.TempDir(), "claim.csv")
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := Model([]File{{path, "claim.csv"}})
		if err != nil || !strings.Contains(got, c.want) || strings.Contains(got, c.unwanted) {
			t.Errorf("for %q: %v\n%s", c.content, err, got)
		}
	}
}

func TestNightlyExportsOfTheSameRowsGetTheirKey(t *testing.T) {
	var files []File
	for _, name := range []string{"policy_2026-01-30.csv", "policy_2026-01-31.csv"} {
		files = append(files, File{filepath.Join(t.TempDir(), name), name})
		if err := os.WriteFile(files[len(files)-1].Path, []byte("policy_id|premium\n1|1.200\n2|1.200,50\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got, err := Model(files)
	for _, want := range []string{"key: [policy_id]", "unique only within each file", "decimal: ','"} {
		if err != nil || !strings.Contains(got, want) {
			t.Errorf("no %q: %v\n%s", want, err, got)
		}
	}
}

func TestRowsWithFieldsOfTheirOwnGetAColumnEach(t *testing.T) {
	path := filepath.Join(t.TempDir(), "claim.ndjson")
	content := `{"id":1,"paid!":1}` + "\n" + `{"ID":2,"paid_2":true}` + "\n" + `{"paid?":"2026-01-31","id":3}` + "\n" + `{"id":4,"paid#":"x"}`
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := Model([]File{{path, "claim.ndjson"}})
	for _, want := range []string{"key: [id]", "paid: {type: bigint", "paid_2: boolean", "paid_3: {type: date", "paid_4: {type: text"} {
		if err != nil || !strings.Contains(got, want) {
			t.Errorf("no %q: %v\n%s", want, err, got)
		}
	}
}

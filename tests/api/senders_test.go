package api

import (
	"fmt"
	"strings"
	"testing"

	"dossier/client"
	"dossier/tests/harness"
)

const carriers = `
tables:
  book:
    mode: replace
    replace_by: [carrier]
    key: [carrier, number]
    version: as_of
    files: "BOOK_{as_of}.csv"
    columns: {carrier: text, number: text, premium: "decimal(8,2)", as_of: date}
  claim: {key: [id], columns: {id: bigint, carrier: text}}
  rate: {key: [id], columns: {id: bigint}}
documents:
  book: {table: book, key: [carrier, number]}
senders:
  acme: {tables: [book, claim], set: {carrier: ACME}}
  birch:
    set: {carrier: BIRCH}
    tables:
      claim:
      book:
        files: "B{as_of}.DAT"
        from: {number: pol}
        format:
          fields: {pol: 1-4, premium: {at: 5-10, decimals: 2}}
          trailer_record: {starts: "9999", count: 5-7, totals: {premium: {at: 8-15, decimals: 2}}}
`

func startCarriers(t *testing.T) (admin, acme, birch *harness.Node) {
	t.Parallel()
	admin = harness.Start(t)
	admin.UseModel(carriers)
	as := func(sender string) *harness.Node {
		token, err := admin.CreateToken(harness.Context(t), client.NewToken{Sender: sender})
		harness.Check(t, err)
		return admin.WithToken(token.Secret)
	}
	return admin, as("acme"), as("Birch")
}

func exported(t *testing.T, n *harness.Node, want ...string) {
	t.Helper()
	var lines string
	for _, row := range want {
		f := strings.Fields(row)
		lines += fmt.Sprintf(`{"carrier":%q,"number":%q,"premium":%s,"as_of":%q}`+"\n", f[0], f[1], f[2], f[3])
	}
	if got, _ := n.Exported("book"); got != lines {
		t.Fatalf("got\n%swant\n%s", got, lines)
	}
}

func TestSendersShareATableAndCannotTouchEachOthersRows(t *testing.T) {
	admin, acme, birch := startCarriers(t)
	expect(t, put(acme, "book", "BOOK_2026-01-30.csv", "number,premium,carrier\nP1,10,BIRCH\nP2,20,BIRCH\n"), 200, `"sender":"acme"`)
	expect(t, put(birch, "book", "B20260131.DAT", "P1  01205{\n999900100012050\n"), 200, `"new":1`)
	expect(t, put(acme, "book", "BOOK_2026-01-31.csv", "number,premium\nP2,21\n"), 200, `"deleted":1`)
	exported(t, admin, "ACME P2 21.00 2026-01-31", "BIRCH P1 120.50 2026-01-31")
	expect(t, put(birch, "book", "B20260201.DAT", "999900000000000\n"), 409, "would empty its part of table book")

	expect(t, put(acme, "claim", "c.csv", "id\n1\n"), 200, "served")
	expect(t, put(birch, "claim", "c.csv", "id\n2\n1\n"), 422, "line 3", "belongs to another carrier")
	expect(t, put(acme, "rate", "r.csv", "id\n1\n"), 403, "may not feed")
	expect(t, acme.Request("PUT", "/v1/tables/claim/files/c.csv?sender=birch", "id\n3\n"), 403, "only an admin")
	expect(t, admin.Request("PUT", "/v1/tables/claim/files/c.csv?sender=birch&wait=true", "id\n3\n"), 200, `"sender":"birch"`)
	expect(t, acme.Request("GET", "/v1/deliveries", ""), 200, "acme", "!birch")
	expect(t, acme.Request("GET", "/v1/deliveries/2", ""), 404)
	expect(t, acme.Request("GET", "/v1/model", ""), 403)
	expect(t, acme.Request("GET", "/v1/documents/book/ACME/P2", ""), 403)

	// Each file is read again as its sender wrote it, also once the sender is gone.
	without, _, _ := strings.Cut(carriers, "  birch:")
	admin.UseModel(strings.Replace(without, "decimal(8,2)", "decimal(9,2)", 1))
	exported(t, admin, "ACME P2 21.00 2026-01-31", "BIRCH P1 120.50 2026-01-31")
	expect(t, birch.Request("GET", "/v1/deliveries", ""), 401, "no longer has")
}

func TestAWrongCountOrTotalRejectsTheFile(t *testing.T) {
	admin, _, birch := startCarriers(t)
	expect(t, put(birch, "book", "B20260131.DAT", "P1  01205{\n999900200012050\n"), 422, "line 2", "count of rows as 2, and the file has 1")
	expect(t, put(birch, "book", "B20260131.DAT", "P1  01205{\n999900100012051\n"), 422, "total of premium as 120.51, and the file has 120.50")
	expect(t, put(birch, "book", "B20260131.DAT", "P1  01205{\n"), 422, "trailer record")
	exported(t, admin)
}

func TestAnOlderFullFileIsHeldAndAWrongOneReverted(t *testing.T) {
	admin, acme, birch := startCarriers(t)
	expect(t, put(acme, "book", "BOOK_2026-01-30.csv", "number,premium\nP1,1\nP2,2\n"), 200)
	expect(t, put(acme, "book", "BOOK_2062-01-31.csv", "number,premium\nP3,3\n"), 200)
	expect(t, put(birch, "book", "B20260101.DAT", "P1  000100\n999900100000100\n"), 200)
	expect(t, put(acme, "book", "BOOK_2026-02-01.csv", "number,premium\nP1,4\n"), 409, "as of 2026-02-01, which is older than delivery 2")
	expect(t, put(acme, "book", "book.csv", "number,premium\nP1,4\n"), 422, "name is not like BOOK_{as_of}.csv")

	expect(t, admin.Request("POST", "/v1/deliveries/2/revert?wait=true", ""), 200, `"status":"reverted"`)
	exported(t, admin, "ACME P1 1.00 2026-01-30", "ACME P2 2.00 2026-01-30", "BIRCH P1 1.00 2026-01-01")
	expect(t, put(acme, "book", "BOOK_2026-01-31.csv", "number,premium\nP1,5\n"), 200)
	expect(t, admin.Request("POST", "/v1/deliveries/4/revert", ""), 409, "only a served one")
	admin.Verified("book")
}

func TestFullFilesOfSeveralDatesAreNotMerged(t *testing.T) {
	admin, _, _ := startCarriers(t)
	const header = "carrier,number,premium\n"
	for _, c := range []struct {
		held  string
		files []string
	}{
		{"as of 2026-01-01 and 2026-01-02", []string{"BOOK_2026-01-01.csv", header + "A,P1,1\nA,P2,2\n", "BOOK_2026-01-02.csv", header + "A,P1,1\n"}},
		{"", []string{"BOOK_2026-01-01.csv", header + "A,P1,1\n", "BOOK_2026-01-09.csv", header + "B,P1,1\n"}},
		{"", []string{"BOOK_2026-01-02.csv", header + "A,P1,2\n"}},
		{"as of 2026-01-03, which is older", []string{"BOOK_2026-01-03.csv", header + "B,P1,3\n", "BOOK_2026-01-10.csv", header + "A,P1,3\n"}},
	} {
		response := put(admin, "book", "books.zip", harness.Zip(c.files...))
		if c.held == "" {
			expect(t, response, 200, "served")
		} else {
			expect(t, response, 409, c.held)
		}
	}
	expect(t, put(admin, "book", "book_1.corrections.csv", "carrier,number,premium,as_of\nA,P9,9,2026-02-01\n"), 422, "no `bad_rows: quarantine`")
	exported(t, admin, "A P1 2.00 2026-01-02", "B P1 1.00 2026-01-09")
}

func TestASenderWithoutSetCannotPassForAnother(t *testing.T) {
	admin, acme, _ := startCarriers(t)
	admin.UseModel(carriers + "  broker: {tables: [claim]}\n")
	asBroker := func(content string) harness.Response {
		return admin.Request("PUT", "/v1/tables/claim/files/c.csv?sender=broker&wait=true", content)
	}
	expect(t, put(acme, "claim", "c.csv", "id\n1\n"), 200)
	expect(t, asBroker("id,carrier\n2,ELM\n1,ACME\n"), 422, "line 3, column carrier", "another sender's")
	expect(t, asBroker("id,carrier\n1,ELM\n"), 422, "belongs to another carrier")
	expect(t, asBroker("id,carrier\n2,ELM\n"), 200, "served")
}

package api

import (
	"fmt"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

func forgetful(c *node.Config) { c.Sizes.LedgerFiles = 1 }

// archive sends other deliveries until this one's record has left the state.
func archive(n *harness.Node, id uint64) {
	for i := range 3 {
		n.Load(fmt.Sprintf("rate-%d-%d.csv", id, i), "code\n1\n")
	}
	n.Await("it is archived", func(s *state.State) bool { return s.Delivery(id) == nil })
}

func TestBadRowsAreSetAsideListedCorrectedAndSentAgain(t *testing.T) {
	n := start(t, forgetful)
	lenient := strings.Replace(
		book,
		"claim: {key: [id],",
		`claim: {key: [id], bad_rows: quarantine, max_bad_rows: 3, format: {delimiter: "|", decimal: ","},`,
		1,
	)
	n.UseModel(lenient)
	d := n.Load("claim.csv", "id|policy|amount|witness\n1|1|1,5|\n2|one|2,5|=Bo()\n3|1|3,5\n4|1|4,555|\n")
	if d.Rows != (catalog.Counts{New: 1, Bad: 3}) {
		t.Errorf("got %+v", d.Rows)
	}
	archive(n, d.ID)
	loader := n.As(model.Loader)
	expect(t, loader.Request("GET", "/v1/deliveries/2/bad-rows", ""), 200,
		"claim.csv, line 3, column policy",
		"line 4: the row has 3 fields",
		"line 5",
		"!Bo",
		`!\"one`,
	)
	expect(t, n.Request("GET", "/v1/deliveries/2/bad-rows", ""), 200, `line 3, column policy: \"one\"`)
	expect(t, loader.Request("GET", "/v1/deliveries/2/corrections/claim", ""), 403)
	corrections := n.Request("GET", "/v1/deliveries/2/corrections/claim", "")
	expect(t, corrections, 200, "id,policy,amount,witness,_from_file", "\n2,one,2.50,'=Bo(),claim.csv,3,", `"3|1|3,5"`)

	// With three places, line 5 would now fit. It stays aside, since it may have been sent again.
	n.UseModel(strings.Replace(lenient, "decimal(8,2)", "decimal(8,3)", 1))
	expect(t, get(n, "P-1"), 200, `"claims":[{"amount":1.500,"witness":null}]`)
	d = n.Load("claim_2.corrections.csv", strings.NewReplacer("2,one", "2,1", `1,"4,555",`, "1,4.555,").Replace(corrections.Body))
	if d.Rows != (catalog.Counts{New: 2, Bad: 1}) || len(d.Files[0].Undeclared) > 0 {
		t.Errorf("got %+v", d)
	}
	expect(t, get(n, "P-1"), 200, `{"amount":2.500,"witness":"=Bo()"},{"amount":4.555`)

	expect(t, put(n, "claim", "c.csv", "id|policy|amount\n5|1|1\n"+strings.Repeat("x|1|1\n", 4)), 422, "line 3", "max_bad_rows")
	expect(t, put(n, "claim", "c.csv", "id|policy|amount\nx|1|1\n"), 422, "line 2")
	n.UseModel(strings.Replace(strings.Replace(lenient, "max_bad_rows: 3", "max_bad_rows: 40%", 1), "decimal(8,2)", "decimal(8,3)", 1))
	expect(t, put(n, "claim", "c.csv", "id|policy|amount\n5|1|1\nx|1|1\n"), 422, "40%")
}

func TestARetryKeepsItsPlaceAndARevertLeavesNoTrace(t *testing.T) {
	n := start(t, forgetful)
	expect(t, put(n, "claim", "early.csv", "id,policy,amount\n1,1,1.001\n2,1,2\n"), 422)
	expect(t, put(n, "claim", "later.csv", "id,policy,amount\n1,1,9\n"), 200)
	expect(t, put(n, "event", "wrong.csv", "policy,what\n1,wrong\n"), 200)
	archive(n, 4)
	wider := strings.Replace(book, "decimal(8,2)", "decimal(8,3)", 1)
	n.UseModel(wider)
	n.AwaitIdle()
	expect(t, n.Request("POST", "/v1/deliveries/2/retry?wait=true", ""), 200, `"id":"2","status":"served"`)
	expect(t, n.Request("POST", "/v1/deliveries/2/retry", ""), 409, "only a rejected one")
	expect(t, get(n, "P-1"), 200, `[{"amount":9.000,"witness":null},{"amount":2.000`, "wrong")

	for _, id := range []string{"3", "4", "4"} {
		n.AwaitIdle()
		expect(t, n.Request("POST", "/v1/deliveries/"+id+"/revert?wait=true", ""), 200, "reverted")
	}
	expect(t, n.Request("GET", "/v1/deliveries?status=served", ""), 200, "!wrong.csv")
	n.UseModel(strings.Replace(wider, "what: text", "what: bigint", 1)) // the reverted value would not fit
	expect(t, get(n, "P-1"), 200, `[{"amount":1.001,`, `"events":[]`)
	archive(n, 3)
	expect(t, put(n, "claim", "later.csv", "id,policy,amount\n1,1,9\n"), 200, `"status":"served"`)
	n.Verified("policy")
}

func TestADryRunCountsAndChangesNothing(t *testing.T) {
	n := start(t)
	n.Load("rate.csv", "code\n1\n")
	dry := func(table, name, content string) harness.Response {
		return n.Request("PUT", "/v1/tables/"+table+"/files/"+name+"?wait=true&dry_run=true", content)
	}
	const change = "id,number,holder,ver\n1,P-1,Bo,6\n2,P-2,Cy,1\n"
	expect(t, dry("policy", "p.csv", change), 200, `"status":"checked"`, `"new":1,"changed":1`)
	expect(t, dry("policy", "p.csv", "id,number\nx,P-3\n"), 422, "line 2")
	expect(t, dry("rate", "rate.csv", "code\n"), 409, "would empty")
	expect(t, dry("rate", "rate.csv", "code\n1\n"), 200, "duplicate")
	expect(t, get(n, "P-1"), 200, firstPolicy)
	expect(t, n.Request("GET", "/v1/deliveries", ""), 200, "!p.csv", "!held")
	expect(t, put(n, "policy", "p.csv", change), 200, `"status":"served"`, `"new":1,"changed":1`)
}

func TestADryRunListsTheRowsThatItWouldSetAside(t *testing.T) {
	n := start(t)
	n.UseModel(strings.Replace(book, "mode: append,", "mode: append, bad_rows: quarantine,", 1))
	expect(t, n.Request("PUT", "/v1/tables/event/files/e.csv?wait=true&dry_run=true", "policy,what\n1,a\nx,b\n"), 200, `"id":"2"`, `"bad":1`)
	expect(t, n.Request("GET", "/v1/deliveries/2/bad-rows", ""), 200, "e.csv, line 3, column policy")
	expect(t, n.Request("GET", "/v1/deliveries/2/corrections/event", ""), 404)
	n.UseModel(strings.Replace(book, "what: text", "what: text, later: text", 1)) // which reads the table's files again
	expect(t, get(n, "P-1"), 200, firstPolicy)
}

func TestCorrectionsDoNotAddAnAppendTablesRowsTwice(t *testing.T) {
	n := start(t)
	n.UseModel(strings.Replace(book, "mode: append,", "mode: append, bad_rows: quarantine,", 1))
	expect(t, put(n, "event", "event_2.corrections.csv", "policy,what\n1,a\nx,b\n"), 200, `"bad":1`)
	expect(t, put(n, "event", "event_2.corrections.csv", "policy,what\n1,a\n1,b\n"), 409, "came before as delivery 2")
}

func TestWhatQuarantineCannotSettleRejectsTheFile(t *testing.T) {
	n := start(t)
	n.UseModel(strings.NewReplacer(
		"claim: {key: [id],", "claim: {key: [id], bad_rows: quarantine, format: {trailer_record: {starts: T, totals: {amount: 2}}},",
		"mode: append,", "mode: append, bad_rows: quarantine,").Replace(book))
	const header = "id|policy|amount\n"
	expect(t, put(n, "claim", "c.csv", header+"1|1|10\n2|1|1O\nT|20\n"), 422, "line 3, column amount", "does not add up without it")
	expect(t, put(n, "claim", "c.csv", header+"1|1|10\n2|x|10\nT|21\n"), 422, "as 21.00, and the file has 20.00")
	expect(t, put(n, "claim", "c.csv", header+"1|1|1.200\n2|1|1.200,50\nT|0\n"), 422, "line 3", "format.decimal")
	expect(t, put(n, "claim", "c.csv", header+"1|1|0,5\n2|1|1.200\nT|1.7\n"), 422, "line 3", "format.decimal")
	expect(t, put(n, "claim", "c.csv", header+"1|1|0.500\n2|1|1.200\nT|1.7\n"), 200, `"new":2`)
	expect(t, put(n, "event", "e.json", `{"data":[{"policy":1,"what":"a"}]}`), 422, "send that array alone")
}

package api

import (
	"fmt"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/client"
	"dossier/tests/harness"
)

func TestEveryRowIsCounted(t *testing.T) {
	n := start(t)
	n.Load("policy.csv", "id,number,ver\n2,P-2,1\n3,P-3,1\n4,P-4,1\n")
	d := n.Load("policy.csv", "id,number,ver,gone\n1,too old,4,\n2,P-2,1,\n3,first,2,\n3,second,2,\n4,P-4,2,true\n5,P-5,1,\n")
	if want := (catalog.Counts{New: 1, Changed: 1, Unchanged: 1, Deleted: 1, Superseded: 2}); d.Rows != want {
		t.Errorf("counted %+v, want %+v", d.Rows, want)
	}
}

func TestOneBadRowRejectsAllFilesAndKeepsTheirBytes(t *testing.T) {
	n := start(t)
	bad := "id,policy,amount\n1,1,10\n2,1,10.005\n3,1,ten\n"
	d := n.Send("event.csv", "policy,what\n1,renewed\n", "claim.csv", bad)
	if d.Status != catalog.Rejected || d.Rows.Bad != 2 || d.Error.File != "claim.csv" || d.Error.Line != 3 || d.Error.Column != "amount" ||
		!strings.Contains(d.Error.Detail, "give the column more places") {
		t.Fatalf("%+v: %+v", d, d.Error)
	}
	expect(t, get(n, "P-1"), 200, firstPolicy)
	if kept := n.Request("GET", fmt.Sprint("/v1/deliveries/", d.ID, "/files/2"), ""); kept.Body != bad {
		t.Errorf("the original came back as %q", kept.Body)
	}
}

func TestRepeats(t *testing.T) {
	n := start(t)
	a, b := "policy,what\n1,a\n", "policy,what\n1,b\n"
	for _, step := range []struct{ content, status string }{{a, "served"}, {a, "duplicate"}, {b, "served"}} {
		expect(t, put(n, "event", "daily.csv", step.content), 200, `"status":"`+step.status)
	}
	expect(t, put(n, "event", "daily.csv", a), 409, "same bytes", "deliveries release")
	expect(t, put(n, "event", "renamed.csv", b), 409, "same bytes", "deliveries release")
	expect(t, get(n, "P-1"), 200, `"events":[{"what":"a"},{"what":"b"}]`)
}

func TestIdempotencyKeys(t *testing.T) {
	n := start(t)
	expect(t, put(n, "event", "1.csv", "policy,what\n1,a\n", "Idempotency-Key", "k"), 200, "served")
	n.Restart()
	expect(t, put(n, "event", "2.csv", "policy,what\n1,a\n", "Idempotency-Key", "k"), 200, `"duplicate_of":"2"`)
	expect(t, put(n, "event", "3.csv", "policy,what\n1,b\n", "Idempotency-Key", "k"), 422, "other bytes")
	expect(t, get(n, "P-1"), 200, `"events":[{"what":"a"}]`)
}

func rates(count int) string {
	var text strings.Builder
	for code := range count {
		fmt.Fprintln(&text, code)
	}
	return "code\n" + text.String()
}

func TestAReplaceThatRemovesMuchIsHeld(t *testing.T) {
	n := start(t)
	n.Load("rate.csv", rates(10_000))
	n.Load("rate.csv", rates(8000))
	n.Load("rate.csv", rates(6400))
	shrinking, emptying := n.Send("rate.csv", rates(3000)), n.Send("rate.csv", rates(0))
	if shrinking.Status != catalog.Held || emptying.Status != catalog.Held {
		t.Fatalf("they are %s and %s", shrinking.Status, emptying.Status)
	}
	n.Load("claim.csv", "id,policy,amount\n1,1,5\n") // a held delivery blocks nothing
	expect(t, n.Request("POST", fmt.Sprint("/v1/deliveries/", emptying.ID, "/discard"), ""), 200, "rejected", "discarded by admin")
	expect(t, n.Request("POST", fmt.Sprint("/v1/deliveries/", shrinking.ID, "/release?wait=true"), ""), 200, "served", `"deleted":3400`)
	expect(t, n.Request("POST", fmt.Sprint("/v1/deliveries/", shrinking.ID, "/release"), ""), 409, "not held")
}

func TestUndeclaredValuesComeInOnceDeclared(t *testing.T) {
	n := start(t)
	if d := n.Load("event.csv", "policy,what,Channel\n1,a,web\n"); fmt.Sprint(d.Files[0].Undeclared) != "[Channel]" {
		t.Errorf("reported %v", d.Files[0].Undeclared)
	}
	expect(t, get(n, "P-1"), 200, "!web")
	n.UseModel(strings.NewReplacer("what: text", "what: text, channel: text", "[what]", "[channel]").Replace(book))
	expect(t, get(n, "P-1"), 200, `[{"channel":"web"}]`)
}

func TestAModelThatStoredValuesDoNotFitIsRefused(t *testing.T) {
	n := start(t)
	change := n.TryModel(strings.Replace(book, "number: text", "number: bigint", 1))
	if change.Error == nil || !strings.Contains(change.Error.Detail, "policy.csv of delivery 1, line 2, column number") {
		t.Fatalf("%+v", change)
	}
	expect(t, get(n, "P-1"), 200, firstPolicy)
	n.Load("policy.csv", "id,number\n2,P-2\n")
}

func TestFilesWithoutATableAreRefused(t *testing.T) {
	n := start(t)
	expect(t, put(n, "polcy", "x.csv", "id\n"), 404, `did you mean \"policy\"`)
	_, err := n.Deliver(t.Context(), harness.Uploads("policy_notes.csv", "id,number\n2,P-2\n"), client.DeliverOptions{})
	if err == nil || !strings.Contains(err.Error(), "matches no table") {
		t.Errorf("got %v", err)
	}
}

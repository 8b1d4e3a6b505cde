package analysis

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

// codes reads each payee as a number, once its policy is above 10.
const codes = `  codes:
    layer: reporting
    materialize: true
    key: [policy]
    sql: select policy, max(payee::int) as code from payment where policy > 10 group by policy`

// post is Send without the wait.
func (s site) post(name, content string) client.Delivery {
	d, err := s.Deliver(harness.Context(s.t), harness.Uploads(name, content), client.DeliverOptions{})
	harness.Check(s.t, err)
	return d
}

func (s site) heldFor(d client.Delivery, texts ...string) {
	s.t.Helper()
	d = s.Settled(d.ID)
	if d.Status != catalog.Held {
		s.t.Fatalf("delivery %d is %s", d.ID, d.Status)
	}
	harness.Has(s.t, d.Error.Detail, texts...)
}

func TestADeliveryThatBreaksAViewIsHeldAndOthersGoOn(t *testing.T) {
	s := start(t)
	s.UseModel(withViews(codes))
	rows := "policy,amount,payee\n11,1,5\n12,1,SECRET\n13,1,7\n"
	tried, err := s.Deliver(harness.Context(t), harness.Uploads("payment.csv", rows), client.DeliverOptions{DryRun: true})
	harness.Check(t, err)
	s.heldFor(tried, "payment.csv, line 3, at policy = 12", "view codes", "!discard")

	// Sent together, they share a job at first.
	var sent []client.Delivery
	for i, own := range []string{"policy,amount,payee\n14,1,1\n", "policy,amount,payee\n15,1,2\n", rows, "policy,amount,payee\n12,1,3\n"} {
		sent = append(sent, s.post(fmt.Sprintf("payment_%d.csv", i), own))
	}
	bad := sent[2]
	s.heldFor(bad, "payment_2.csv, line 3, at policy = 12", "view codes failed (Conversion Error)", "'SECRET'", "discard")
	s.AwaitRows("from codes order by 1", "12,3 14,1 15,2")
	s.gives("select count(*) from payment where policy in (11, 13)", "[0]")
	expect(t, s.as(model.Loader).get(fmt.Sprint("deliveries/", bad.ID)), 200, "line 3", "view codes", "!SECRET", "!policy = 12")

	_, err = s.Release(harness.Context(t), bad.ID)
	harness.Check(t, err)
	s.heldFor(bad, "view codes")
	s.UseModel(withViews(strings.Replace(codes, "payee::int", "try_cast(payee as int)", 1)))
	expect(t, s.Request("POST", fmt.Sprintf("/v1/deliveries/%d/release?wait=true", bad.ID), ""), 200, "served", "!error")
	s.gives("from codes order by 1", "[11,5] [12,3] [13,7] [14,1] [15,2]")
}

func TestASecondRowForAViewsKeyIsHeld(t *testing.T) {
	s := start(t)
	s.UseModel(withViews(`  numbers: {layer: source, materialize: true, key: [number], sql: "select lower(number) as number from policy"}`))
	const header = "id,number,carrier,holder,note\n"
	s.heldFor(s.Send("policy.csv", header+"7,P-7,ACME,1,x\n8,p-1,ACME,1,x\n"), "line 3, at number = p-1", "view numbers would have two rows with one key")
	s.heldFor(s.Send("policy_2.csv", header+"7,P-7,ACME,1,x\n8,P-8,ACME,1,x\n9,p-7,ACME,1,x\n"), "line 4, at number = p-7")
	s.heldFor(s.Send("policy_4.csv", header+"1,P-3,ACME,1,x\n3,P-1,ACME,1,x\n9,foreign-2,ACME,1,x\n"), "line 4, at number = foreign-2")
	s.Load("policy_3.csv", header+"1,P-3,ACME,1,x\n3,P-1,ACME,1,x\n") // two rows may swap their keys
	s.gives("select count(*) from numbers", "[3]")
}

func TestARevertThatWouldBreakAViewIsCalledOff(t *testing.T) {
	s := start(t)
	s.Load("claim.csv", "id,policy,carrier,cause\n9,1,ACME,nine\n")
	mending := s.Load("claim_2.csv", "id,policy,carrier,cause\n9,1,ACME,9\n")
	s.UseModel(withViews(`  nines: {layer: source, materialize: true, key: [id], sql: "select id, cause::int as n from claim where id = 9"}`))
	expect(t, s.Request("POST", fmt.Sprintf("/v1/deliveries/%d/revert?wait=true", mending.ID), ""), 200, `"served"`, "it was not reverted", "view nines")
	s.gives("from nines", "[9,9]")
}

func TestAViewThatRunsOutOfTimeIsRetriedWhileOthersPass(t *testing.T) {
	s := start(t, func(c *node.Config) { c.SQLTimeout = 2 * time.Second })
	slow := `  slow:
    layer: reporting
    materialize: true
    key: [policy]
    sql: select policy, count(*) as n from payment where payee = 'slow' and sleep_ms((amount * 1000)::bigint) is null group by policy`
	s.UseModel(withViews(slow))
	stuck := s.post("payment_9.csv", "policy,amount,payee\n1,4,slow\n")
	s.Await("it has stepped aside", func(now *state.State) bool { return now.Delivery(stuck.ID).Retries > 0 })
	s.Load("payment.csv", "policy,amount,payee\n3,1,quick\n")
	lookup := s.get("documents/policy/P-3")
	expect(t, lookup, 200, `"paid":1.00`)
	if lookup.Header.Get(client.LagHeader) == "0.000" {
		t.Error("the delivery that waits does not show as lag")
	}
	expect(t, s.get(fmt.Sprint("deliveries/", stuck.ID)), 200, `"accepted"`, "view slow", "--sql-timeout")
	s.Config.SQLTimeout = time.Minute
	s.Restart()
	expect(t, s.get(fmt.Sprintf("deliveries/%d?wait=true", stuck.ID)), 200, `"served"`, "!error")
	s.gives("from slow", "[1,1]")
}

func TestASlowViewHoldsUpOnlyItsOwnSenderWhereOrderMatters(t *testing.T) {
	t.Parallel()
	s := site{harness.Start(t, func(c *node.Config) { c.SQLTimeout = 2 * time.Second }), t}
	s.UseModel(`
tables: {book: {mode: replace, replace_by: [carrier], key: [carrier, id], columns: {carrier: text, id: bigint}}}
senders: {slow: {set: {carrier: S}, tables: [book]}, quick: {set: {carrier: Q}, tables: [book]}}
views: {v: {layer: source, materialize: true, key: [carrier, id], sql: "select * from book where sleep_ms(id * 1000) is null"}}`)
	expect(t, s.Request("PUT", "/v1/tables/book/files/book.csv?sender=slow", "id\n9\n"), 202)
	expect(t, s.Request("PUT", "/v1/tables/book/files/book.csv?sender=quick&wait=true", "id\n0\n"), 200, "served")
	s.gives("from v", `["Q",0]`)
}

func TestAModelThatMendsASlowViewDoesNotWaitForIt(t *testing.T) {
	s := start(t, func(c *node.Config) { c.SQLTimeout = 2 * time.Second })
	const view = `  slow: {layer: reporting, materialize: true, key: [payee], sql: "select payee, count(*) as n from payment where %s group by payee"}`
	s.UseModel(withViews(fmt.Sprintf(view, "amount > 99 and sleep_ms((amount * 100)::bigint) is null and random() < 2")))
	stuck := s.post("payment.csv", "policy,amount,payee\n1,100,x\n")
	s.Await("it has stepped aside", func(now *state.State) bool { return now.Delivery(stuck.ID).Retries > 0 })
	s.UseModel(withViews(fmt.Sprintf(view, "amount > 99"))) // which needs an index on the delivery's table
	expect(t, s.get(fmt.Sprintf("deliveries/%d?wait=true", stuck.ID)), 200, `"served"`)
	s.gives("from slow", `["x",1]`)
}

func TestAViewThatFailsByItselfHoldsNoDeliveryButShowsAsLag(t *testing.T) {
	s := start(t)
	expires := time.Now().Add(3 * time.Second)
	s.UseModel(strings.Replace(book, "sum(amount) as paid",
		fmt.Sprintf("if(epoch_ms(now()) < %d, sum(amount), error('expired')) as paid", expires.UnixMilli()), 1))
	harness.Eventually(t, "the view has expired", func() bool { return time.Now().After(expires) })
	s.Load("payment.csv", "policy,amount,payee\n3,1,x\n")
	expect(t, s.get("admin/health"), 200, `"healthy":false`, "view totals keeps its old rows")
	harness.Eventually(t, "it shows as lag", func() bool { return s.get("documents/policy/P-3").Header.Get(client.LagHeader) != "0.000" })
	if lag := s.get("documents/account/3").Header.Get(client.LagHeader); lag != "0.000" {
		t.Errorf("a document without the view lags by %s", lag)
	}
}

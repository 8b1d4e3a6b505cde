package api

import (
	"fmt"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/client"
	"dossier/node"
	"dossier/tests/harness"
)

const payments = `
tables:
  pay: {mode: append, bad_rows: quarantine, columns: {day: date, amount: bigint, memo: text}}
  cover: {key: [id], bad_rows: quarantine, columns: {id: bigint, amount: bigint}}
  fee: {mode: append, columns: {day: date, amount: "decimal(8,2)"}}
  rate: {mode: replace, key: [code], columns: {code: bigint}}
senders:
  acme: {tables: [pay]}
  zenith: {tables: [pay]}
`

// september has one good row and two bad ones, of which the second is short.
const september = "day,amount,memo\n2026-09-01,500,rent\n2026-09-31,7,=refund\n2026-09-02,9\n"

func startPayments(t *testing.T, configure ...func(*node.Config)) *harness.Node {
	t.Parallel()
	n := harness.Start(t, configure...)
	n.UseModel(payments)
	return n
}

func corrections(n *harness.Node, id uint64, table string) harness.Response {
	return n.Request("GET", fmt.Sprintf("/v1/deliveries/%d/corrections/%s", id, table), "")
}

func act(n *harness.Node, action string, id uint64) harness.Response {
	n.AwaitIdle()
	return n.Request("POST", fmt.Sprintf("/v1/deliveries/%d/%s?wait=true", id, action), "")
}

func attention(t *testing.T, n *harness.Node) string {
	health, err := n.Health(harness.Context(t))
	harness.Check(t, err)
	return strings.Join(health.Attention, "\n")
}

func isHeld(t *testing.T, d client.Delivery, texts ...string) client.Delivery {
	t.Helper()
	if d.Status != catalog.Held {
		t.Fatalf("delivery %d is %s, want held: %+v", d.ID, d.Status, d.Error)
	}
	harness.Has(t, d.Error.Detail, texts...)
	return d
}

const paid = "select string_agg(amount || ' ' || memo, ', ' order by amount) from pay"

func TestARowInQuarantineIsOpenUntilItIsCorrectedOrDismissed(t *testing.T) {
	n := startPayments(t)
	first := n.Load("pay_9.csv", september).ID
	harness.Has(t, attention(t, n), "table pay has open rows in quarantine: 2")

	// The short row is left as it is, and the browser has renamed the file.
	round1 := strings.Replace(corrections(n, first, "pay").Body, "2026-09-31", "2026-09-30", 1)
	second := n.Load("pay_1.corrections (1).csv", round1).ID
	n.AwaitRows(paid, `"7 =refund, 500 rent"`)
	expect(t, n.Request("GET", "/v1/deliveries/1", ""), 200, `"quarantine":{"open":1,"corrected":1,"dismissed":0,"corrected_by":["2"]}`)
	expect(t, n.Request("GET", "/v1/deliveries/1/bad-rows", ""), 200, `"status":"corrected","corrected_by":"2"`, `"status":"open"`)
	for _, id := range []uint64{first, second} {
		expect(t, corrections(n, id, "pay"), 200, `"2026-09-02,9"`, "q1-0-4-1-", "!refund")
	}
	round2 := corrections(n, second, "pay").Body
	expect(t, put(n, "pay", "blank.csv", strings.Replace(round2, `"2026-09-02,9"`, "", 1)), 422, "has no values")
	expect(
		t,
		put(n, "pay", "filled.csv", strings.NewReplacer("q1-0-4-1-", "q1-0-5-1-", `"2026-09-02,9"`, "", "\n,,,", "\n2026-09-02,9,x,").Replace(round2)),
		422,
		"names no row",
	)

	again := isHeld(t, n.Send("pay_77.csv", strings.Replace(round1, "2026-09-30,7", "2026-09-30,8", 1)), "delivery 2 may have corrected already")
	expect(t, act(n, "release", again.ID), 200, `"changed":1`)
	n.AwaitRows(paid, `"8 =refund, 500 rent"`)

	expect(t, act(n, "dismiss", first), 200, `"open":0,"corrected":1,"dismissed":1`)
	expect(t, corrections(n, first, "pay"), 404, "no open rows")
	harness.Has(t, attention(t, n), "!quarantine")

	// All of it is the same when the table is read again, and a revert of either delivery leaves no trace.
	n.UseModel(strings.Replace(payments, "memo: text}", "memo: text, later: date}", 1))
	n.AwaitRows(paid, `"8 =refund, 500 rent"`)
	expect(t, act(n, "revert", again.ID), 200)
	n.AwaitRows(paid, `"7 =refund, 500 rent"`)
	expect(t, act(n, "revert", first), 200)
	n.UseModel(payments)
	n.AwaitRows(paid, "null")
	expect(t, put(n, "pay", "late.csv", round1), 422, "may have been reverted")
}

func TestACorrectionRanksAsTheRowThatItMends(t *testing.T) {
	n := startPayments(t)
	first := n.Load("cover.csv", "id,amount\n1,ten\n2,twenty\n3,30\n3,thirty-one\n4,forty\n4,41\n").ID
	n.Load("cover_2.csv", "id,amount\n1,11\n")
	mended := strings.NewReplacer(",ten,", ",10,", ",twenty,", ",20,", ",thirty-one,", ",31,", ",forty,", ",40,").Replace(corrections(n, first, "cover").Body)
	second := n.Load("cover_1.corrections.csv", mended)
	const covers = "select string_agg(amount::text, ' ' order by id) from cover"
	n.AwaitRows(covers, `"11 20 31 41"`)
	n.AwaitRows(fmt.Sprint("select count(*) from history.cover where _delivery = ", second.ID), "4")
	expect(t, act(n, "revert", second.ID), 200)
	harness.Has(t, attention(t, n), "open rows in quarantine: 4")

	n.Load("cover_1.corrections.csv", "id,amount\n1,10\n2,20\n") // as a program might write it
	n.AwaitRows(covers, `"11 20 30 41"`)
}

func TestASenderCorrectsOnlyItsOwnRows(t *testing.T) {
	n := startPayments(t)
	send := func(sender, name, content string) harness.Response {
		return n.Request("PUT", "/v1/tables/pay/files/"+name+"?wait=true&sender="+sender, content)
	}
	expect(t, send("acme", "pay.csv", september), 200)
	mended := strings.Replace(corrections(n, 1, "pay").Body, "2026-09-31", "2026-09-30", 1)
	expect(t, send("zenith", "fix.csv", mended), 422, "no such rows")
	expect(t, send("acme", "fix.csv", mended), 200, `"new":1`)
}

func TestAMendedCopyDoesNotDoubleAnAppendTablesRows(t *testing.T) {
	n := startPayments(t)
	first := n.Load("pay.csv", september).ID
	n.Load("pay.csv", "day,amount,memo\n2026-10-01,501,october\n") // the next file under that name is no copy
	mended := strings.NewReplacer("09-31", "09-30", ",9\n", ",9,late\n").Replace(september)
	copied := isHeld(t, n.Send("pay_9_fixed.csv", mended), "delivery 1 has loaded already", "revert 1")
	expect(t, act(n, "revert", first), 200)
	expect(t, act(n, "release", copied.ID), 200, `"served"`)
	n.AwaitRows(paid, `"7 =refund, 9 late, 500 rent, 501 october"`)

	// A table with a key takes it, and its rows in quarantine count as corrected.
	n.Load("cover.csv", "id,amount\n1,10\n2,twenty\n")
	n.Load("cover.csv", "id,amount\n1,10\n3,30\n")
	harness.Has(t, attention(t, n), "quarantine")
	n.Load("cover_2.csv", "id,amount\n2,20\n1,10\n")
	harness.Has(t, attention(t, n), "!quarantine")
}

func TestAMendedCopyIsKnownFromAnOperatorAndUnderAnotherModel(t *testing.T) {
	n := startPayments(t)
	expect(t, n.Request("PUT", "/v1/tables/pay/files/pay.csv?wait=true&sender=acme", september), 200)
	n.UseModel(strings.Replace(payments, "memo: text", "memo: text, branch: {type: text, optional: true}", 1))
	isHeld(t, n.Send("pay.csv", strings.Replace(september, "09-31", "09-30", 1)), "delivery 1 has loaded already")
}

func TestRowsThatRecurAreHeldOnlyOnce(t *testing.T) {
	n := startPayments(t)
	orders := "day,amount,memo\n"
	for number := range 30 {
		orders += fmt.Sprintf(",%d,standing order\n", number)
	}
	n.Load("pay_1.csv", orders+",none,bad\n")
	expect(t, act(n, "release", isHeld(t, n.Send("pay_2.csv", orders+",2,february\n"), "release it").ID), 200, `"served"`)
	n.Load("pay_3.csv", orders+",3,march\n")
	harness.Has(t, attention(t, n), "open rows in quarantine: 1")
}

func TestRowsThatDifferOnlyByTheirFilesNameAreNoCopies(t *testing.T) {
	t.Parallel()
	n := harness.Start(t)
	n.UseModel(`tables: {snap: {mode: append, bad_rows: quarantine, files: "snap_{day}.csv", columns: {day: date, amount: bigint}}}`)
	n.Load("snap_2026-09-01.csv", "amount\n1\n2\nnone\n")
	n.Load("snap_2026-09-02.csv", "amount\n1\n2\n3\n")
	n.AwaitRows("select count(*) from snap", "5")
}

func TestARowWithoutAKeyIsCorrectedByNoOtherFile(t *testing.T) {
	n := startPayments(t)
	n.Load("cover_1.csv", "id,amount\n1,10\n2,20\n3\n")
	n.Load("cover_2.csv", "id,amount\n1,11\n2,21\n4,1,1\n")
	harness.Has(t, attention(t, n), "open rows in quarantine: 2")
}

func TestALargeFileIsNoCopyOfASmallOneOfItsName(t *testing.T) {
	n := startPayments(t)
	n.Load("pay.csv", september)
	rows := "day,amount,memo\n"
	for number := range 5000 {
		rows += fmt.Sprintf("2026-10-01,%d,other\n", number)
	}
	n.Load("pay.csv", rows)
	n.AwaitRows("select count(*) from pay", "5001")
}

func TestARetryDoesNotDoubleItsMendedCopy(t *testing.T) {
	for _, name := range []string{"fee.csv", "fee_2_mended.csv"} {
		for _, archived := range []bool{false, true} {
			t.Run(fmt.Sprint(name, archived), func(t *testing.T) {
				n := startPayments(t, func(c *node.Config) {
					if archived {
						forgetful(c)
					}
				})
				const rows = "day,amount\n2026-09-01,500\n2026-09-02,6\n2026-09-03,"
				rejected, mended := n.Send("fee.csv", rows+"none\n").ID, n.Load(name, rows+"7\n").ID
				if archived {
					archive(n, mended)
				}
				n.UseModel(strings.Replace(payments, `"decimal(8,2)"`, `{type: "decimal(8,2)", null_if: [none]}`, 1))
				expect(t, act(n, "retry", rejected), 200, `"status":"held"`, fmt.Sprint("a copy of a file of delivery ", mended))
				n.AwaitRows("select count(*) from fee", "3")
			})
		}
	}
}

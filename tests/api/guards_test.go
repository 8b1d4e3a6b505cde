package api

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

func codes(from, to int) string {
	rows := "code\n"
	for code := from; code < to; code++ {
		rows += fmt.Sprintln(code)
	}
	return rows
}

func TestASmallTableIsHeldOnlyIfMostOfItWouldGo(t *testing.T) {
	n := start(t)
	for i, step := range []struct {
		rows string
		want catalog.Status
	}{
		{codes(0, 9), catalog.Served},
		{codes(0, 1), catalog.Served},
		{codes(0, 30), catalog.Served},
		{codes(100, 128), catalog.Served}, // every row is another, as in a work list
		{codes(100, 110), catalog.Held},
		{codes(0, 900), catalog.Served},
		{codes(0, 1), catalog.Held},
		{codes(0, 700), catalog.Served},
	} {
		if d := n.Send(fmt.Sprintf("rate_%d.csv", i), step.rows); d.Status != step.want {
			t.Errorf("step %d is %s: %+v", i, d.Status, d.Error)
		}
	}
	expect(t, put(n, "rate", "rate_1.corrections.csv", codes(0, 1)), 422, "in the whole file", "!rename")
}

func TestOnePartOfAReplaceTableCannotShrinkBehindAnother(t *testing.T) {
	t.Parallel()
	n := harness.Start(t)
	n.UseModel("tables: {rate: {mode: replace, replace_by: [carrier], key: [carrier, code], columns: {carrier: text, code: bigint}}}")
	parts := func(a, b int) string {
		rows := "carrier,code\n"
		for code := range a + b {
			rows += fmt.Sprintf("%s,%d\n", map[bool]string{true: "A", false: "B"}[code < a], code)
		}
		return rows
	}
	n.Load("rate_1.csv", parts(900, 100))
	n.Load("rate_2.csv", parts(800, 80))
	isHeld(t, n.Send("rate_3.csv", parts(800, 1)), "leave 1 of the 80 rows of one carrier")
}

func TestAJSONFieldThatIsRenamedByStepsIsHeld(t *testing.T) {
	row := func(id int, fields string) string { return fmt.Sprintf(`{"id":%d,"policy":1,%s}`+"\n", id, fields) }
	old := row(2, `"amount":1`) + row(3, `"amount":1`) + row(4, `"amount":1`)
	for name, story := range map[string]struct {
		between string
		want    catalog.Status
	}{
		"both names":         {row(2, `"amount":6,"gross":6`), catalog.Held},
		"both null at first": {row(5, `"amount":null,"gross":null`) + row(2, `"amount":6,"gross":6`), catalog.Held},
		"within a file":      {old + row(5, `"gross":6`) + row(6, `"gross":7`), catalog.Held},
		"another field":      {row(2, `"amount":6,"gross":6`) + row(3, `"amount":6,"gross":7`), catalog.Served},
		"sparse, by turns":   {old + row(5, `"gross":6`) + row(6, `"amount":7`), catalog.Served},
	} {
		t.Run(name, func(t *testing.T) {
			n := start(t)
			n.Load("claim_1.ndjson", row(1, `"amount":5`))
			n.Load("claim_2.ndjson", story.between)
			if d := n.Send("claim_3.ndjson", row(1, `"gross":7`)); d.Status != story.want {
				t.Errorf("it is %s", d.Status)
			}
		})
	}
}

func TestARenamedJSONFieldIsHeldAndSparseJSONLoads(t *testing.T) {
	n := start(t)
	n.Load("claim_1.ndjson", `{"id":1,"policy":1,"amount":5,"region":"north"}`)
	n.Load("claim_2.ndjson", `{"id":2,"policy":1,"region":"south"}`)
	n.Load("claim_3.ndjson", `{"id":3,"policy":1,"amount":6,"channel":"web"}`) // no witness has ever come
	n.Load("claim_4.ndjson", `{"id":4,"policy":1,"amount":null,"team":"b"}`)
	held := isHeld(t, n.Send("claim_5.json", `[{"id":1,"policy":1,"gross":7},{"id":3,"policy":1,"gross":8}]`), "has amount", "gross is new", "`from`")
	n.AwaitRows("select sum(amount)::int from claim", "11")
	n.UseModel(strings.Replace(book, `amount: "decimal(8,2)"`, `amount: {type: "decimal(8,2)", from: gross}`, 1))
	expect(t, act(n, "release", held.ID), 200, `"served"`)
	n.AwaitRows("select sum(amount)::int from claim", "15")
}

func TestASenderIsOnTimeOnlyByWhatIsApplied(t *testing.T) {
	n := startPayments(t)
	last := func() time.Time { return n.AwaitIdle().Senders.Get("acme").LastAt }
	send := func(content string) harness.Response {
		return n.Request("PUT", "/v1/tables/pay/files/pay.csv?wait=true&sender=acme", content)
	}
	expect(t, send("day,amount,memo\nnever,1,a\n"), 422)
	rejected := last()
	expect(t, send("day,amount,memo\n2026-09-01,1,a\n"), 200, `"served"`)
	served := last()
	expect(t, send("day,amount,memo\n2026-09-01,1,a\n"), 200, `"duplicate"`)
	if !rejected.IsZero() || served.IsZero() || !last().After(served) {
		t.Errorf("it last delivered at %v, then %v, then %v", rejected, served, last())
	}
}

func TestAnSFTPFileThatEndsInMidLineIsHeld(t *testing.T) {
	t.Parallel()
	key, n := harness.NewSSHKey(), harness.Start(t, func(c *node.Config) { c.SFTP = "127.0.0.1:0" })
	n.UseModel(strings.Replace(payments, "acme: {tables: [pay]}", fmt.Sprintf("acme: {tables: [fee], ssh_keys: [%q]}", key.Public), 1))
	session, err := n.DialSFTP(t, "acme", key, n.HostKey())
	harness.Check(t, err)
	for i, amount := range []string{"1", "2\n", "12"} {
		harness.Check(t, session.Put(fmt.Sprintf("fee_%d.csv", i), "day,amount\n2026-09-01,"+amount))
		if d := n.Settled(uint64(i + 1)); (d.Status == catalog.Held) != (i == 2) {
			t.Errorf("file %d is %s: %+v", i, d.Status, d.Error)
		}
	}
}

func TestAWrongClockDestroysNothingAndIsReported(t *testing.T) {
	n := start(t)
	token, err := n.CreateToken(harness.Context(t), client.NewToken{Role: model.Reader, TTLSeconds: 3600})
	harness.Check(t, err)
	then := asOf(n.AwaitIdle().Cluster.Stamp)
	for i, years := range []int{1, -1, 1} {
		harness.Check(t, n.Stop())
		if i == 2 { // a power cut loses this file, and the node then starts with an empty state
			harness.Check(t, os.Truncate(filepath.Join(n.Config.Data, "raft", "applied"), 0))
		}
		n.Config.Clock = func() time.Time { return time.Now().AddDate(years, 0, 0) }
		n.Restart()
		harness.Eventually(t, "the clock is reported", func() bool { return strings.Contains(attention(t, n), "trust-clock") })
		n.Load("policy.csv", fmt.Sprintf("id,number,holder,ver\n1,P-1,Bea %d,6\n", i))
		expect(t, get(n, "P-1"+then), 200, "Ada")
	}
	n.Config.Clock = time.Now
	n.Restart()
	expect(t, get(n.WithToken(token.Secret), "P-1"+then), 200)
	expect(t, get(n, "P-1"+asOf(uint64(time.Now().UnixMilli()))), 200, "Bea 2")
	harness.Has(t, attention(t, n), "!clock")

	// After a real shutdown of a year, a person confirms the time, and even then nothing goes at once.
	n.Config.Clock = func() time.Time { return time.Now().AddDate(1, 0, 0) }
	n.Restart()
	clock, err := n.TrustClock(harness.Context(t))
	harness.Check(t, err)
	n.Load("policy.csv", "id,number,holder,ver\n1,P-1,Cy,7\n")
	s := n.AwaitIdle()
	if time.Until(clock.Time) < 360*24*time.Hour || s.Cluster.Stamp < uint64(clock.Time.UnixMilli()) || s.Tokens.Get(token.ID) == nil ||
		s.Documents.Get("policy").Pruned != 0 {
		t.Errorf("at %v the cluster is %+v", clock.Time, s.Cluster)
	}
	harness.Eventually(t, "the clock is no longer reported", func() bool { return !strings.Contains(attention(t, n), "clock") })
}

func TestAFeedsCursorEndsWhenItsRoleSeesOtherThings(t *testing.T) {
	n := start(t)
	reader := n.As(model.Reader)
	var page struct{ Cursor string }
	harness.Check(t, json.Unmarshal([]byte(reader.Request("GET", "/v1/changes", "").Body), &page))
	next := "/v1/changes?cursor=" + url.QueryEscape(page.Cursor)
	expect(t, reader.Request("GET", next, ""), 200)
	n.UseModel(strings.Replace(book, "what: text", "what: {type: text, pii: true}", 1))
	expect(t, reader.Request("GET", next, ""), 410, "start again")
}

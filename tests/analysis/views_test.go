package analysis

import (
	"fmt"
	"net/http"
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

func withViews(views string) string { return book + "---\nviews:\n" + views }

func TestTheCheckFindsWhatIsWrongWithViewsAndRoles(t *testing.T) {
	t.Parallel()
	for text, complaint := range map[string]string{
		withViews("  a: {layer: source, sql: from polcy}"):                                `view a: there is no table or view "polcy"; did you mean "policy"?`,
		withViews("  a: {layer: source, sql: select nothing from policy}"):                "nothing",
		withViews("  a: {layer: source, sql: from b}\n  b: {layer: source, sql: from a}"): "a → b → a",
		withViews("  a: {layer: unified, sql: from totals}"):                              "from the higher layer reporting",
		withViews("  a: {layer: gold, sql: select 1}"):                                    "layer is source",
		withViews("  policy: {layer: source, sql: select 1}"):                             "already declared",
		withViews("  a: {layer: source, sql: 'select 1 n, 2 n'}"):                         "two columns named n",
		withViews(`  a: {layer: source, sql: "from read_text('/etc/hostname')"}`):         "not available",
		withViews("  a: {layer: source, sql: select 1 n, key: [n]}"):                      "need `materialize: true`",
		withViews("  a: {layer: source, sql: select 1 n, checks: [{unique: m}]}"):         "check unique(m) of a",
		strings.Replace(book, "one: totals", "one: people", 1):                            "needs `materialize: true` and a `key`",
		strings.Replace(book, "shared: [product], ", "", 1):                               "add `shared: [product]`",
		strings.Replace(book, "[id, carrier, cause]", "[id, cause]", 1):                   "policy.claims must show carrier",
		strings.Replace(book, "    per: [carrier]\n", "", 1):                              "may mix the rows of every carrier",
		strings.Replace(book, "holder.town", "holder.twon", 1):                            `did you mean "holder.town"?`,
	} {
		_, err := node.ParseModel(t.Context(), []model.File{{Name: "model.yaml", Text: text}})
		refused(t, err, complaint)
	}
}

func TestADocumentHasItsTotalOnceTheDeliveryIsServed(t *testing.T) {
	s := start(t)
	for i := 1; i <= 5; i++ {
		s.Load("payment.csv", fmt.Sprintf("policy,amount,payee\n3,1.00,p%d\n", i))
		expect(t, s.get("documents/policy/P-3"), 200, fmt.Sprintf(`"totals":{"paid":%d.00,"payee":"p%[1]d"}`, i))
	}
	jobs, err := s.Jobs(harness.Context(t), 100)
	harness.Check(t, err)
	for _, job := range jobs {
		if job.Kind == catalog.SnapshotJob && job.Subject == "policy" {
			if job.Tally.Documents != 1 {
				t.Errorf("one total changed, and %d documents were built", job.Tally.Documents)
			}
			break
		}
	}
	expect(t, s.get("versions/policy/P-3?limit=1"), 200, `"changed":["totals.paid","totals.payee"],"deliveries":["6"]`)
	s.Verified("policy")

	s.UseModel(strings.Replace(book, "sum(amount)", "-sum(amount)::double", 1))
	expect(t, s.get("documents/policy/P-3"), 200, `"paid":-5,`)
	s.UseModel(strings.Replace(book, `amount: "decimal(8,2)"`, `amount: "decimal(9,3)"`, 1))
	expect(t, s.get("documents/policy/P-3"), 200, `"paid":5.000,`)
	for broken, complaint := range map[string]string{
		"policy, payee, amount": "whose key another row has", "policy having max(payee)::int > 0": "Conversion Error",
	} {
		change := s.TryModel(strings.Replace(book, "group by policy", "group by "+broken, 1))
		if change.Status != client.ModelRefused || !strings.Contains(change.Error.Detail, complaint) {
			t.Errorf("got %+v, %+v", change, change.Error)
		}
	}
	expect(t, s.get("documents/policy/P-3"), 200, `"paid":5.000,`)
}

func (s site) awaitViews() {
	harness.Eventually(s.t, "the views are current", func() bool { return !strings.Contains(s.get("views").Body, `"current":false`) })
}

func TestAViewWaitsForThoseThatItReads(t *testing.T) {
	s := start(t)
	// The difference is 0 unless it is worked out between the payments and their totals. Then the view fails.
	s.UseModel(withViews(`  gap:
    layer: reporting
    materialize: true
    sql: select if(sum(amount) = (select sum(paid) from totals), sum(amount), error('torn')) as total from payment`))
	for i := range 4 {
		s.Load("payment.csv", fmt.Sprintf("policy,amount,payee\n1,1.00,p%d\n", i))
		s.AwaitIdle()
		s.gives("from gap", fmt.Sprintf("[%d.75]", 18+i))
	}
	s.gives("select count(*) from system.jobs where subject = 'gap' and status = 'failed'", "[0]")
}

func TestAViewKeepsItsScheduleAndOutlastsAFailure(t *testing.T) {
	s := start(t)
	s.UseModel(withViews(`  daily: {layer: reporting, materialize: true, every: 24h, sql: select count(*) n from history.product}
  often: {layer: reporting, materialize: true, every: 1s, sql: select now() as made}
  numbers: {layer: reporting, materialize: true, every: 1s, sql: "select code::int n from product where code <> 'motor'"}`))
	s.Load("product.csv", "code\n7\n")
	first := s.query("from often").Body
	harness.Eventually(t, "the frequent one is refreshed", func() bool { time.Sleep(50 * time.Millisecond); return s.query("from often").Body != first })
	s.gives("from daily", "[1]")
	s.gives("select is_current, lag_seconds > 0, upkeep from system.views where name = 'daily'", `[false,true,"worked out whole every 24h0m0s"]`)
	if s.query("from daily").Header.Get(client.LagHeader) == "0.000" || s.query("from totals").Header.Get(client.LagHeader) != "0.000" {
		t.Error("only an answer that is made from the stale view must show its age")
	}
	expect(t, s.Request("POST", "/v1/views/daily/refresh?wait=true", ""), 200, `"current":true`)
	s.gives("from daily", "[2]")
	harness.Eventually(t, "the number is there", func() bool { return strings.Contains(s.query("from numbers").Body, "[7]") })

	bad := s.Load("product.csv", "code\nseven\n")
	s.Await("the view has failed", func(now *state.State) bool { return now.Table(now.Model().Relation("numbers").ID).Problem != nil })
	s.gives("from numbers", "[7]")
	expect(t, s.get("admin/health"), 200, `"healthy":false`, "view numbers keeps its old rows", "!seven")
	expect(t, s.get("views"), 200, "seven")
	expect(t, s.Request("POST", fmt.Sprintf("/v1/deliveries/%d/revert?wait=true", bad.ID), ""), 200)
	expect(t, s.Request("POST", "/v1/views/daily/refresh?wait=true", ""), 200)
	harness.Eventually(t, "it is mended", func() bool { return strings.Contains(s.get("admin/health").Body, `"healthy":true`) })
}

func TestAViewThatReadsTheClockIsRefreshedEachHour(t *testing.T) {
	s := start(t)
	s.UseModel(withViews(`  aged: {layer: reporting, materialize: true, sql: "select random() as r, now() as made from product"}`))
	s.AwaitIdle()
	first := s.query("select made from aged").Body
	harness.Check(t, s.Stop())
	s.Config.Clock = func() time.Time { return time.Now().Add(time.Hour) }
	s.Restart()
	harness.Eventually(t, "it is refreshed", func() bool {
		now := s.query("select made from aged")
		return now.StatusCode == http.StatusOK && now.Body != first
	})
}

func TestChecksCountTheRowsAtFault(t *testing.T) {
	s := start(t)
	s.UseModel(strings.Replace(book, "    deleted: gone\n", `    deleted: gone
    checks:
      - not_null: [number, note]
      - unique: holder
      - references: {holder: party.id}
      - accepted_values: {carrier: [ACME, "O'Neil"]}
      - {name: paid_something, sql: "from totals where paid < 10"}
      - {name: broken, sql: "from policy where note::int > 0"}
`, 1))
	s.Load("policy.csv", "id,number,carrier,holder,note\n4,P-4,O'Neil,9,\n5,P-5,ACME,9,x\n6,P-6,ACME,,x\n7,P-7,ACME,,x\n")
	s.awaitViews()
	_, err := s.RunChecks(harness.Context(t))
	harness.Check(t, err)
	s.gives(
		"select name, failing_rows, error is not null from system.checks where status = 'failed'",
		`["not_null(number, note)",1,false] ["unique(holder)",2,false] ["references(holder)",2,false] ["accepted_values(carrier)",1,false] `+
			`["paid_something",1,false] ["broken",0,true]`,
	)
	expect(t, s.get("admin/health"), 200, `"healthy":true`, "check unique(holder) of policy fails")
}

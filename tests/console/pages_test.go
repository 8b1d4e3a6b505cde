//go:build console

package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

const book = `
tables:
  policy: {key: [id], columns: {id: bigint, number: text, carrier: text, holder: {type: text, pii: true, description: Who is insured.},
    premium: "decimal(20,2)"}}
  claim: {key: [id], bad_rows: quarantine, columns: {id: bigint, policy: bigint, cause: text, reserve: "decimal(12,2)"}}
  payment: {mode: append, columns: {claim: bigint, amount: bigint}}
documents:
  policy:
    table: policy
    key: [number]
    find: {surname: holder, cause: claims.cause}
    nest: {claims: {many: claim, join: {id: policy}, nest: {payments: {many: payment, join: {id: claim}}}}}
roles: {acme: {read: [policy], rows: {carrier: ACME}, groups: [acme-staff]}}
`

const (
	policies = "id,number,carrier,holder,premium\n"
	claims   = "id,policy,cause,reserve\n"
)

func start(t testing.TB, configure ...func(*node.Config)) *harness.Node {
	n := harness.Start(t, append(configure, harness.Quiet)...)
	n.UseModel(book)
	n.Load("policy.csv", policies+"1,P/1,ACME,Silva SECRET,123456789012345678.90\n2,P-2,BIRCH,Okoro SECRET,10.00\n", "claim.csv", claims+"1,1,flood,100\n")
	return n
}

func TestADroppedFileChangesThePolicyAndCanBeReverted(t *testing.T) {
	b := signedIn(t, start(t))
	b.sees("All is well", "Leader")
	b.drop("claim.csv", claims+"1,1,flood,250\n2,1,storm,7\n")
	b.sees("Delivery 2", "Served")
	b.press("Documents")
	b.submit("[name=surname]", "sil")
	b.sees("Silva SECRET", "!Okoro")
	b.press("P/1")
	b.sees("storm", "123456789012345678.90", "Claims 1 · reserve", "100.00", "250.00", "Claims 2, added", "By delivery 2", "Created")
	b.press("JSON")
	b.sees(`"premium": 123456789012345678.90`)
	b.eval(`document.querySelector(".timeline li:last-child a").click()`)
	b.sees("This is the version that was served", "flood")
	b.await(`!document.querySelector(".sections").innerText.includes("storm")`)
	b.press("delivery 2")
	b.confirm("Revert")
	b.sees("It has been undone")
	b.sees("Reverted", "by admin")
	b.open("documents/policy/P%2F1", "Claims 2, removed")
	b.open("overview", "Peak: ", "!Peak: 0 rows")
}

func TestBadRowsAreMarkedAndDeliveriesAreSetRight(t *testing.T) {
	n := start(t)
	b := signedIn(t, n)
	marked := func(want string) {
		t.Helper()
		b.await(fmt.Sprintf(`[...document.querySelectorAll(".marked")].map((e) => e.textContent).join() == %q`, want))
	}
	b.drop("claim.csv", claims+"3,1,hail,5\n4,1,=SUM(A1),lots\n")
	b.sees("1 row in quarantine", "line 3")
	marked("reserve,lots")
	b.press("Download claim rows")
	harness.Has(t, b.downloaded("claim_2.corrections.csv"), "4,1,'=SUM(A1),lots")

	b.drop("policy.csv", policies+"3,P-3,ACME,Ito,1\n4,P-4,ACME,Haddad,1.234\n")
	b.sees("Rejected", "The first bad row", "Haddad")
	marked("premium,1.234")
	n.UseModel(strings.Replace(book, "decimal(20,2)", "decimal(24,3)", 1))
	b.confirm("Retry")
	b.sees("Served", "Retried", "!bad row")

	n.Load("payment.csv", "claim,amount\n1,5\n")
	b.drop("payment_2.csv", "claim,amount\n1,5\n")
	b.sees("Held", "It waits for a person")
	b.open("overview", "2 things need a person", "Held deliveries: 1", "open rows in quarantine: 1")
	b.press("Open")
	b.press("No. 5")
	b.confirm("Release")
	b.sees("Served")
	b.open("documents/policy/P%2F1", "hail")
	b.press("Payments (2)")
	b.sees("Amount")

	b.drop("nothing.csv", "a\n1\n")
	b.await(`document.querySelector(".drop [role=alert]").innerText.includes("nothing.csv")`)
	b.open("deliveries?status=open", "No. 2", "!No. 3", "nothing.csv")

	loader := signedIn(t, n.As(model.Loader))
	loader.open("deliveries/2", "1 row in quarantine", "column reserve", "!SUM", "!Download", "!Revert", "!Documents")
}

func TestTheRowShownIsTheOneThatRejectedTheDelivery(t *testing.T) {
	n := start(t)
	const good, bad = policies + "5,P-5,ACME,Ito,1\n", policies + "6,P-6,ACME,Novak,oops\n"
	for _, files := range [][]string{{"policy.csv", good, "policy.csv", bad}, {"book.zip", harness.Zip("claim.csv", claims+"9,1,ice,1\n", "policy.csv", bad)}} {
		id := n.Settled(n.Send(files...).ID).ID
		harness.Expect(t, n.Request("GET", fmt.Sprint("/v1/deliveries/", id, "/bad-rows/values"), ""), 200, "Novak", "!Ito")
	}
}

func TestARoleSeesMasksAndOnlyItsOwnRowsAndPages(t *testing.T) {
	n := start(t)
	n.Load("policy.csv", policies+"1,P/1,ACME,Reyes SECRET,5\n")
	b := signedIn(t, n.As("acme"))
	b.sees("acme, no PII", "Find a policy", "!Overview", "!Deliveries")
	b.await(`document.querySelector("[name=surname]").disabled`)
	b.submit("[name=key]", "P-2")
	b.sees("No policy has that key")
	b.submit("[name=key]", "P/1")
	b.sees("masked", "flood", "123456789012345678.90", "!SECRET")
	b.press("JSON")
	b.sees(`"holder": null`, "!SECRET")
	b.open("sql", "Run")
	b.query("select number, holder from policy")
	b.sees("1 row", "P/1", "!SECRET")
	b.open("jobs", "may not open this page")
}

func TestMarkupAndFormulasStayText(t *testing.T) {
	const markup = `<img src=x onerror=window.ran=1><b>bold`
	n := start(t)
	b := signedIn(t, n)
	plain := func(page string, texts ...string) {
		t.Helper()
		if page != "" {
			b.open(page)
		}
		b.sees(append(texts, markup)...)
		b.await(`!window.ran && !document.querySelector("main :is(img, b)")`)
	}
	harness.Expect(
		t,
		n.Request("PUT", "/v1/tables/claim/files/"+url.PathEscape(markup)+"?wait=true", claims+"1,1,"+markup+",1\n2,1,=1+1,2\n3,1,fire,"+markup+"\n"),
		200,
	)
	plain("deliveries/2", "in quarantine")
	plain("deliveries")
	plain("documents/policy/P%2F1", "Claims 1 · cause")
	n.Load("policy.csv", policies+"3,"+markup+",ACME,Zed,1\n")
	b.open("documents")
	b.submit("[name=surname]", "zed")
	b.press(markup)
	plain("", "Versions")
	b.open("sql")
	b.query(`select cause as "` + markup + `" from claim order by id`)
	plain("", "2 rows")
	b.press("Download CSV")
	if got, want := b.downloaded("query.csv"), "\uFEFF"+markup+"\n"+markup+"\n'=1+1\n"; got != want {
		t.Errorf("the download is %q", got)
	}
	harness.Has(t, b.eval(`(() => { try { document.body.innerHTML = "<b>"; } catch (error) { return error; } })()`), "TrustedHTML")
}

func TestTheSQLPageStopsEarlyAndShowsErrors(t *testing.T) {
	b := signedIn(t, start(t))
	b.open("catalog", "payment")
	b.enter(".filter", "insured")
	b.sees("holder", "!payment")
	b.press("holder")
	b.sees("Lineage of holder", "Who is insured.")
	b.await(`[...document.querySelectorAll(".point")].map((e) => e.textContent).join() == "table · PIIpolicy.holder,document · PIIpolicy.holder"`)
	b.open("catalog/table/claim")
	b.press("Query it")
	b.press("Run")
	b.sees("1 row in", "flood")
	b.query("select * from range(1000000000)")
	b.sees("The first 1,000 rows")
	b.query("select nothing from claim")
	b.await(`document.querySelector("[role=alert]").innerText.includes("nothing")`)
	b.enter("textarea", "select if(range < 3000000, range, error('late')) from range(3000001)")
	b.press("Run")
	b.sees("The first 1,000 rows")
	b.press("Download CSV")
	b.sees("cut short, so nothing was saved")
}

func TestEmptyPagesSayWhatToDoAndAnOutageShows(t *testing.T) {
	n := harness.Start(t, harness.Quiet)
	b := signedIn(t, n)
	for page, advice := range map[string]string{
		"documents": "No documents yet", "deliveries": "Nothing has been delivered yet", "jobs": "No job has run yet", "sources": "No sources",
		"replicas": "No replicas", "views": "No views", "senders": "No senders",
		"catalog": "dossier init", "sql": "Ask with one SELECT", "nowhere": "no such page", "deliveries/9": "no such delivery",
	} {
		b.open(page, advice)
	}
	b.open("overview", "There is no model yet")
	harness.Check(t, n.Stop())
	b.sees("may be out of date", "does not answer")
}

func TestSourcesAndReplicasShowErrorsAndCanBePaused(t *testing.T) {
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	t.Cleanup(down.Close)
	n := start(t)
	n.UseModel(book + `---
sources: {crm: {postgres: {url_env: NO_SUCH_VARIABLE}}}
tables: {contact: {from: crm, key: [id], columns: {id: bigint}}}
replicas: {portal: {document: policy, webhook: {url: "` + down.URL + `"}}}`)
	b := signedIn(t, n)
	for page, cause := range map[string]string{"sources": "NO_SUCH_VARIABLE", "replicas": "502"} {
		b.open(page, cause, "Retry now")
		b.press("Pause")
		b.sees("Paused", "Resume")
	}
	b.open("jobs", "Convert", "Done")
	b.confirm("Check and repair")
	b.sees("Scrub")
}

func withLongPolicy(t testing.TB) *tab {
	n := start(t)
	rows := []string{claims}
	for i := range 10_000 {
		rows = append(rows, fmt.Sprintf("%d,2,cause %05d,%d\n", i+2, i, i))
	}
	n.Load("claim.csv", strings.Join(rows, ""))
	return signedIn(t, n)
}

func TestAPolicyWithTenThousandRowsDrawsOnlyAFew(t *testing.T) {
	b := withLongPolicy(t)
	b.open("documents/policy/P-2", "25 of 10,000", "And 9,900 more")
	b.await(`document.querySelectorAll("*").length < 2500`)
	b.press("Show more")
	b.sees("275 of 10,000")
	b.enter(".filter", "cause 09999")
	b.sees("9999.00", "!of 10,000")
}

// BenchmarkOpening reports the time from a policy's address to its first paint, with one nested row and with 10,000.
func BenchmarkOpening(t *testing.B) {
	b := withLongPolicy(t)
	for name, key := range map[string]string{"1": "P%2F1", "10000": "P-2"} {
		t.Run(name, func(t *testing.B) {
			for t.Loop() {
				b.eval(`new Promise((painted) => {
					document.querySelector("main").replaceChildren();
					location.hash = "#/documents/policy/` + key + `?" + performance.now();
					const look = () => (document.querySelector(".sections") ? setTimeout(painted) : requestAnimationFrame(look));
					look();
				})`)
			}
		})
	}
}

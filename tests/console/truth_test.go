//go:build console

package console

import (
	"fmt"
	"strings"
	"testing"

	"dossier/client"
	"dossier/model"
	"dossier/tests/harness"
)

const motor = `
tables:
  policy: {key: [id], columns: {id: bigint, ends_on: date, seen: bigint, paid_to_date: bigint}}
  cover:
    key: [policy, code]
    valid: {from: starts_on, before: ends_on}
    columns: {limit: bigint, policy: bigint, code: text, starts_on: date, ends_on: date}
  driver: {key: [id], columns: {id: bigint, policy: bigint, person: bigint, role: text}}
  person: {key: [id], columns: {id: bigint, surname: text}}
views:
  limits: {layer: reporting, materialize: true, key: [policy], sql: 'select policy, sum("limit") as total from cover group by policy'}
documents:
  policy:
    table: policy
    key: [id]
    find: {ends_on: ends_on, code: covers.code}
    nest:
      covers: {many: cover, join: {id: policy}}
      drivers: {many: driver, join: {id: policy}, columns: [role], nest: {person: {one: person, join: {person: id}}}}
senders:
  acme:
    tables:
      person: {files: "ACME_*", from: {id: REF, surname: {field: NAME, map: {S: Smith}}}}
`

const covers = "limit,policy,code,starts_on,ends_on\n"

func startMotor(t *testing.T) (*harness.Node, *tab) {
	n := harness.Start(t, harness.Quiet)
	n.UseModel(motor)
	n.Load("policy.csv", "id,ends_on,seen,paid_to_date\n1,2027-02-10,1700000000,0\n2,2027-05-01,,0\n", "person.csv", "id,surname\n7,Okoro\n",
		"cover.csv", covers+"1,1,A,2026-01-01,2026-06-01\n2,1,B,2026-06-01,\n3,1,C,2026-06-01,\n4,1,D,2026-06-01,\n5,1,WIND,2026-06-01,\n")
	return n, signedIn(t, n)
}

func TestVersionsSayWhichRowChangedAndWhoWasAdded(t *testing.T) {
	n, b := startMotor(t)
	b.open("documents/policy/1", "WIND", "Created")
	n.Load("cover.csv", covers+"2,1,A,2026-01-01,2026-06-01\n3,1,B,2026-06-01,\n", "driver.csv", "id,policy,person,role\n1,1,7,named driver\n")
	b.press("Show it")
	b.sees("Covers A · limit", "Covers B · limit", "Person · surname: Okoro", "!· code", "!removed")

	b.eval(`document.querySelector("[name=on]").value = "2026-03-01"`)
	b.press("Show that day")
	b.sees("in force on 2026-03-01")
	b.await(`!document.querySelector(".sections").innerText.includes("WIND")`)

	n.UseModel(strings.Replace(motor, "seen: bigint", "seen: {type: timestamp, from: ends_on}", 1))
	b.open("documents/policy/1", "2027-02-10 00:00:00")
	b.await(`(document.querySelector(".timeline li:nth-child(3) a").click(), true)`)
	b.sees("This is the version", "1700000000", "!not a function")
}

func TestASearchTakesRangesShowsWhatMatchedAndOutlastsASlowerOne(t *testing.T) {
	_, b := startMotor(t)
	b.open("documents")
	b.submit("[name=code]", "wi")
	b.await(`document.querySelector("td strong").innerText === "WIND"`)
	// The answer to the next search is held back until that of a later one has been shown.
	b.eval(`(() => {
		const plain = fetch;
		window.fetch = async (url, options) => {
			if (!url.includes("code=a")) return plain(url, options);
			const answer = await plain(url, { ...options, signal: undefined });
			const text = await answer.text();
			await new Promise((release) => { window.release = release; });
			return { ok: true, text: async () => text };
		};
	})()`)
	b.submit("[name=code]", "a")
	b.await("window.release !== undefined")
	b.eval(`document.querySelector("[name='ends_on.from']").value = "2027-03-01"`)
	b.submit("[name=code]", " ")
	b.sees("2027-05-01")
	b.eval("new Promise((done) => { release(); setTimeout(done); })")
	b.sees("2027-05-01", "!2027-02-10")

	b.open("catalog")
	b.enter(".filter", "paid to date")
	b.sees("paid_to_date", "!person")
	b.open("views", "limits", "Incremental", "Current")
}

func TestTheSQLPageKeepsAnEditAndDownloadsWhatItShows(t *testing.T) {
	_, b := startMotor(t)
	b.open("catalog/table/person")
	b.press("Query it")
	b.query("select 'shown' as a")
	b.sees("1 row")
	b.enter("textarea", "select 'edited' as a")
	b.press("Download CSV")
	harness.Has(t, b.downloaded("query.csv"), "shown", "!edited")
	b.press("Catalog")
	b.sees("Dictionary")
	b.eval("history.back()")
	b.await(`document.querySelector("textarea").value.includes("edited")`)
}

func TestASendersMappingIsShownAndTried(t *testing.T) {
	n, b := startMotor(t)
	b.open("senders")
	b.press("acme")
	b.sees("ACME_*", "NAME", "1 code")
	b.dropHere("ACME_1.csv", "REF,NAME\n"+strings.Repeat("8,S\n", 5000))
	b.sees("Check 2", "The first rows for person", "Smith")
	b.await(`document.querySelectorAll("tbody")[0].rows.length === 20`)
	harness.Has(t, n.Rows("select count(*) from person"), "1")

	token, err := n.CreateToken(t.Context(), client.NewToken{Role: model.Loader, Sender: "acme"})
	harness.Check(t, err)
	own := signedIn(t, n.WithToken(token.Secret))
	own.await(`[...document.querySelectorAll(".drop option")].slice(1).map((e) => e.value).join() === "person"`)
}

func TestCorrectionsAreTakenOnTheDeliverysPageAndLinkedBothWays(t *testing.T) {
	b := signedIn(t, start(t))
	b.drop("claim.csv", claims+"3,1,hail,5\n4,1,fire,lots\n")
	b.sees("1 still open")
	b.press("Download claim rows")
	b.dropHere("claim_2.corrections.csv", strings.Replace(b.downloaded("claim_2.corrections.csv"), "fire,lots", "fire,9", 1))
	b.sees("None is open. 1 corrected by delivery 3", "!Download claim rows")
	b.press("delivery 3")
	b.sees("Corrects rows of", "delivery 2")
	b.open("deliveries?status=open", "None here")
}

func TestUploadsRunSideBySideAndALiveListKeepsItsFocus(t *testing.T) {
	n := start(t)
	n.Load("payment.csv", "claim,amount\n1,5\n")
	b := signedIn(t, n)
	b.open("deliveries", "No. 2")
	b.eval(`document.querySelector("tbody a").focus()`)
	n.Load("claim.csv", claims+"2,1,ice,1\n")
	b.sees("No. 3")
	harness.Has(t, b.eval("document.activeElement.textContent"), "No. 2")

	b.eval(`(() => {
		const send = XMLHttpRequest.prototype.send;
		window.held = [];
		XMLHttpRequest.prototype.send = function (body) { held.push(() => send.call(this, body)); };
	})()`)
	for i := range 2 {
		b.dropHere(fmt.Sprintf("claim_%d.csv", i), fmt.Sprintf("%s1%d,1,ice,1\n", claims, i))
	}
	b.sees("Sending claim_0.csv", "Sending claim_1.csv")
	b.eval("held.splice(0).forEach((send) => send())")
	b.sees("Sent claim_0.csv", "Sent claim_1.csv", "No. 5")

	b.eval(`document.querySelector(".check input").click()`)
	b.dropHere("payment_2.csv", "claim,amount\n1,5\n")
	b.await("held.length === 1")
	b.eval("held[0]()")
	b.press("delivery 6")
	b.sees("Would be held", "nothing waits", "!waits for a person")
}

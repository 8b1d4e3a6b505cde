package upgrade

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/model"
	"dossier/tests/harness"
)

var recordWith = flag.String("record", "", "write the fixture anew with this binary, which must be the release's; give its absolute path")

const (
	folderFile  = "testdata/" + Released + ".tar.zst"
	answersFile = "testdata/" + Released + ".json"
	admin       = "admin"
	century     = 100 * 365 * 24 * time.Hour
	// The state keeps up to 500 delivered files, and Raft takes a snapshot after 1,024 entries. This many days, of two files each, pass both.
	days = 260
)

// All people and companies in the fixture are made up.
const book = `
tables:
  policy:
    key: [id]
    version: revision
    deleted: gone
    columns:
      id: bigint
      number: text
      carrier: text
      holder: bigint
      premium: decimal(10,2)
      starts: date
      revision: bigint
      gone: {type: boolean, optional: true}
  party: {key: [id], columns: {id: bigint, surname: {type: text, pii: true}, town: text, seen: timestamptz, score: double, notes: json}}
  payment: {mode: append, bad_rows: quarantine, columns: {policy: bigint, amount: "decimal(8,2)"}}
  cover: {mode: replace, key: [policy, peril], columns: {policy: bigint, peril: text}}
  rate: {key: [code], columns: {code: text, day: bigint}}
  visit: {mode: append, columns: {day: bigint}}
views:
  totals: {layer: reporting, materialize: true, key: [policy], sql: "select policy, sum(amount) as paid from payment group by policy"}
  towns: {layer: reporting, sql: "select town, max(surname) as surname from party group by town"}
documents:
  policy:
    table: policy
    key: [number]
    find: {surname: party.surname, town: party.town}
    nest:
      party: {one: party, join: {holder: id}}
      payments: {many: payment, join: {id: policy}, columns: [amount]}
      covers: {many: cover, join: {id: policy}, columns: [peril], order: [peril]}
      totals: {one: totals, join: {id: policy}, columns: [paid]}
roles:
  acme: {read: [policy], rows: {carrier: ACME}, shared: [totals]}
`

const (
	policyHeader  = "id,number,carrier,holder,premium,starts,revision"
	paymentHeader = "policy,amount\n"
	firstPayments = paymentHeader + "1,10.50\n1,0.25\n2,7.00\n"
)

// recorder has the released program live through the fixture's story.
type recorder struct {
	record
	*harness.Process
	t *testing.T
	// moments are times at which documents were different.
	moments []time.Time
}

// Run it with: go test ./tests/upgrade -run RecordTheFixture -record /path/to/dossier
func TestRecordTheFixture(t *testing.T) {
	if *recordWith == "" {
		t.Skip("the fixture is written once for each release, with -record")
	}
	r := &recorder{record{Tokens: map[string]string{}, Deliveries: map[string]uint64{}}, harness.SpawnBinary(t, *recordWith), t, nil}
	r.UseModel(book)
	r.makeTokens()
	r.earlyDeliveries()
	for day := range days {
		r.Load("rate.csv", fmt.Sprintf("code,day\nbase,%d\n", day), fmt.Sprintf("visit-%d.csv", day), fmt.Sprintf("day\n%d\n", day))
	}
	data := filepath.Join(r.Folder, "data")
	has := func(pattern string) bool {
		found, _ := filepath.Glob(filepath.Join(data, pattern))
		return len(found) > 0
	}
	harness.Eventually(t, "the ledger is archived", func() bool { return has("lake/ledger/*/*.parquet") })
	harness.Eventually(t, "Raft has a snapshot", func() bool { return has("raft/snapshots/*[0-9]/state.bin") })

	// What follows is in neither the snapshot nor the backup file, so the log and the lake's journal must be read too.
	fixture := t.TempDir()
	harness.Check(t, os.Rename(r.SaveBackup(), filepath.Join(fixture, "dossier.backup")))
	r.lateDeliveries()
	harness.Eventually(t, "the sweeper has caught up", func() bool { return !has("lake/work/*") })
	r.askAll()
	r.Terminate()

	harness.Check(t, os.Rename(data, filepath.Join(fixture, "data")))
	pack(t, fixture, folderFile)
	text, err := json.MarshalIndent(r.record, "", " ")
	harness.Check(t, err)
	harness.Check(t, os.WriteFile(answersFile, append(text, '\n'), 0o644))
}

func (r *recorder) makeTokens() {
	for _, request := range []client.NewToken{
		{Name: "reader", Role: model.Reader},
		{Name: "acme", Role: "acme", TTLSeconds: int64(century.Seconds())},
		{Name: "revoked", Role: model.Admin},
	} {
		token, err := r.CreateToken(harness.Context(r.t), request)
		harness.Check(r.t, err)
		r.Tokens[request.Name] = token.Secret
	}
	_, err := r.RevokeToken(harness.Context(r.t), "revoked")
	harness.Check(r.t, err)
}

// deliver names a delivery that must end with that status, and waits until the view and the documents have followed.
func (r *recorder) deliver(name string, want catalog.Status, namesAndContents ...string) {
	d := r.Send(namesAndContents...)
	if d.Status != want {
		r.t.Fatalf("the delivery %q is %s: %+v", name, d.Status, d.Error)
	}
	r.Deliveries[name] = d.ID
	awaitView(r.t, r.Node)
	r.moments = append(r.moments, time.Now())
}

// earlyDeliveries end up in the archived ledger.
func (r *recorder) earlyDeliveries() {
	r.deliver("first", catalog.Served,
		"policy.csv", policyHeader+",broker\n"+
			"1,P-1,ACME,1,1200.50,2024-01-31,1,Hale\n2,P-2,BIRCH,2,80.00,2024-02-29,1,Ives\n3,P-3,ACME,3,0.01,1999-12-31,1,Joyce\n",
		"party.ndjson", `{"id":1,"surname":"Silva","town":"Leeds","seen":"2024-01-31T10:00:00.25+02:00","score":0.1,"notes":{"pets":[1.50]}}`+"\n"+
			`{"id":2,"surname":"Silk","town":"Łódź"}`+"\n"+`{"id":3,"surname":"Stone","town":"Leeds"}`+"\n",
		"payment-1.csv", firstPayments,
		"cover.csv", "policy,peril\n1,fire\n1,flood\n2,theft\n")
	r.deliver("changed", catalog.Served, "policy.csv",
		policyHeader+",gone\n1,P-1,ACME,1,1300.00,2024-01-31,2,false\n3,P-3,ACME,3,0.01,1999-12-31,2,true\n")
	r.deliver("quarantined early", catalog.Served, "payment-2.csv", paymentHeader+"2,3.00\n2,four\n")
	r.deliver("to revert", catalog.Served, "payment-3.csv", paymentHeader+"2,500.00\n")
}

func (r *recorder) lateDeliveries() {
	r.deliver("moved", catalog.Served, "party.csv", "id,surname,town,seen,score,notes\n2,Marsh,York,,,\n")
	r.deliver("quarantined", catalog.Served, "payment-4.csv", paymentHeader+"1,5.00\n1,six\n")
	r.deliver("rejected", catalog.Rejected, "policy.csv", policyHeader+"\n4,P-4,ACME,1,9.99,someday,1\n")
	r.deliver("held", catalog.Held, "cover.csv", "policy,peril\n")
	r.deliver("reverted", catalog.Served, "payment-5.csv", paymentHeader+"1,9000.00\n")
	revert(r.t, r.Node, r.Deliveries["reverted"])
	awaitView(r.t, r.Node)

	var corrections strings.Builder
	harness.Check(r.t, r.Process.Corrections(harness.Context(r.t), r.Deliveries["quarantined"], "payment", &corrections))
	r.record.Corrections = corrections.String() //nolint:staticcheck // the client has a method of that name
}

func (r *recorder) askAll() {
	ask := func(caller string, requests ...string) {
		for _, request := range requests {
			r.Answers = append(r.Answers, r.ask(r.Node, caller, request))
		}
	}
	ask("revoked", "/v1/documents/policy/P-1")
	for _, caller := range []string{admin, "reader", "acme"} {
		ask(caller, "/v1/exports/policy", "/v1/documents/policy/P-1", "/v1/documents/policy/P-2", "/v1/documents/policy/P-3",
			"/v1/documents/policy/P-3?as_of="+r.moments[0].UTC().Format(time.RFC3339Nano),
			"/v1/versions/policy/P-1", "/v1/versions/policy/P-2", "/v1/versions/policy/P-3",
			"/v1/documents/policy?surname=sil", "/v1/documents/policy?town=lee", "/v1/documents/policy?town=york",
			"select * from policy order by id", "select * from party order by id", "select * from towns order by town",
			"select * from totals order by policy")
	}
	for _, moment := range r.moments {
		ask(admin, "/v1/exports/policy?as_of="+moment.UTC().Format(time.RFC3339Nano))
	}
	ask(admin, "select * from payment order by all", "select * from cover order by all", "select * from rate",
		"select count(*), sum(day) from visit", "select count(*), sum(day) from history.rate",
		"select id, premium, gone, _delivery, _file, _line, _loaded_at, _extra from history.policy order by all",
		"select policy, amount, _delivery from history.payment order by all",
		"select status, count(*) from system.deliveries group by all order by all")
	for _, name := range []string{"first", "changed", "quarantined early", "quarantined", "rejected", "held", "reverted"} {
		path := fmt.Sprint("/v1/deliveries/", r.Deliveries[name])
		ask(admin, path, path+"/files/1")
		if strings.HasPrefix(name, "quarantined") {
			ask(admin, path+"/bad-rows", path+"/bad-rows/values")
		}
	}
	ask(admin, fmt.Sprintf("/v1/deliveries/%d/files/2", r.Deliveries["first"]))
}

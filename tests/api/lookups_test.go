package api

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/model"
	"dossier/node"
	"dossier/storage/store"
	"dossier/tests/harness"
)

func TestTheETagFollowsWhatTheCallerSees(t *testing.T) {
	n := start(t)
	reader := n.As(model.Reader)
	whole, masked := get(n, "P-1").Header.Get("ETag"), get(reader, "P-1").Header.Get("ETag")
	expect(t, get(n, "P-1", "If-None-Match", whole), 304)
	n.Load("policy.csv", "id,number,holder,ver\n1,P-1,Bea,6\n")
	expect(t, get(n, "P-1", "If-None-Match", whole), 200, "Bea")
	expect(t, get(reader, "P-1", "If-None-Match", masked), 304)
}

func asOf(stamp uint64) string {
	return "?as_of=" + url.QueryEscape(time.UnixMilli(int64(stamp)).Format(time.RFC3339Nano))
}

func TestAsOfGivesEachEarlierVersion(t *testing.T) {
	n := start(t)
	first := n.AwaitIdle().Cluster.Stamp
	n.Load("policy.csv", "id,number,holder,ver\n1,P-1,Bea,6\n")
	second := n.AwaitIdle().Cluster.Stamp
	n.Load("policy.csv", "id,number,ver,gone\n1,P-1,7,true\n")

	expect(t, get(n, "P-1"+asOf(first-1)), 404)
	expect(t, get(n, "P-1"+asOf(first)), 200, firstPolicy)
	expect(t, get(n, "P-1"+asOf(second)), 200, "Bea")
	expect(t, get(n, "P-1"), 404)
	expect(t, get(n, "P-1?as_of=2001-01-01T00:00:00Z"), 410, "--retention")
	expect(t, get(n, "P-1?as_of=yesterday"), 400, "as_of")
}

func TestPIIIsMaskedEverywhereFromTheMomentItIsMarked(t *testing.T) {
	n := start(t)
	reader, loader := n.As(model.Reader), n.As(model.Loader)
	n.Load("claim.csv", "id,policy,amount,witness\n1,1,77.5,\"Wit \"\"ness\"\"\"\n")
	then := asOf(n.AwaitIdle().Cluster.Stamp)
	expect(t, get(reader, "P-1"), 200, `{"number":"P-1","holder":null,"claims":[{"amount":77.50,"witness":null}]`)
	expect(t, put(loader, "policy", "p.csv", "id,number,born\n2,P-2,secret\n"), 422, "column born", "!secret")
	expect(t, put(loader, "claim", "c.csv", "id,policy,amount\n2,1,secret\n"), 422, "column amount", "!secret") // it may be the witness's
	expect(t, put(loader, "event", "e.csv", "policy,what,ssn\nsecret,a,1\n"), 422, "column policy", "!secret")
	expect(t, put(loader, "event", "e.csv", "policy,what\nplain,a\n"), 422, "plain")
	expect(t, n.Request("GET", "/v1/deliveries/4/bad-rows/values", ""), 200, "secret")
	if kept, _ := json.Marshal(n.AwaitIdle().Snapshot()); strings.Contains(string(kept), "secret") {
		t.Error("the state keeps a value that may be PII")
	}

	n.UseModel(
		strings.NewReplacer(`amount: "decimal(8,2)"`, `amount: {type: "decimal(8,2)", pii: true}`, "what: text", "what: {type: text, pii: true}").Replace(book),
	)
	for _, path := range []string{"/v1/documents/policy/P-1", "/v1/documents/policy/P-1" + then, "/v1/exports/policy"} {
		expect(t, reader.Request("GET", path, ""), 200, `"amount":null`, "!Ada", "!Wit")
		expect(t, n.Request("GET", path, ""), 200, `"amount":77.50`)
	}
	expect(t, loader.Request("GET", "/v1/deliveries", ""), 200, "column amount", "!secret", "!plain")
}

func TestKeysAreAnyText(t *testing.T) {
	n := start(t)
	for _, key := range []string{"a/b", "..", "100%", "a b?c#d", "é", "%2F"} {
		n.Load("policy.csv", "id,number\n2,"+key+"\n")
		expect(t, get(n, url.PathEscape(key)), 200, `"number":"`+key+`"`)
	}
	expect(t, get(n, "a/b"), 400, "%2F")
}

func TestTwoRootRowsAreAConflictForThatKeyAlone(t *testing.T) {
	n := start(t)
	n.Load("policy.csv", "id,number,holder\n2,P-2,old\n3,P-2,new\n")
	expect(t, get(n, "P-2"), 409, `{\"id\":2}`, `{\"id\":3}`, "latest")
	expect(t, get(n, "P-1"), 200)
	n.UseModel(strings.Replace(book, "key: [number]", "key: [number]\n    latest: [id desc]", 1))
	expect(t, get(n, "P-2"), 200, "new")
}

func TestEachRoleDoesOnlyItsOwnWork(t *testing.T) {
	n := start(t)
	reader, loader := n.As(model.Reader), n.As(model.Loader)
	expect(t, get(n.WithToken(""), "P-1"), 401, "admin.token")
	expect(t, get(n.WithToken(n.Token+"x"), "P-1"), 401)
	expect(t, get(loader, "P-1"), 403, "role reader")
	expect(t, put(reader, "event", "e.csv", "policy,what\n"), 403, "role loader")
	for _, path := range []string{"/v1/admin/tokens", "/v1/admin/health", "/v1/jobs", "/v1/deliveries/1/files/1"} {
		expect(t, reader.Request("GET", path, ""), 403)
		expect(t, loader.Request("GET", path, ""), 403)
	}
	expect(t, n.WithToken("").Request("GET", "/healthz", ""), 200)
}

func TestTokensEnd(t *testing.T) {
	n := start(t)
	brief, err := n.CreateToken(t.Context(), client.NewToken{Role: model.Reader, TTLSeconds: 1})
	harness.Check(t, err)
	named, err := n.CreateToken(t.Context(), client.NewToken{Role: model.Reader, Name: "dashboard"})
	harness.Check(t, err)
	expect(t, n.Request("GET", "/v1/admin/tokens", ""), 200, "dashboard", "!"+named.Secret)
	expect(t, get(n.WithToken(named.Secret), "P-1"), 200)
	expect(t, n.Request("DELETE", "/v1/admin/tokens/dashboard", ""), 200)
	expect(t, get(n.WithToken(named.Secret), "P-1"), 401, "revoked")
	harness.Eventually(t, "the token expires", func() bool { return strings.Contains(get(n.WithToken(brief.Secret), "P-1").Body, "expired") })
}

func TestVerifyFindsAndRebuildRepairsATamperedStore(t *testing.T) {
	var documents store.Store
	n := start(t, func(c *node.Config) { c.Wrap = func(b *node.Backends) { documents = b.Store } })
	stamp := n.AwaitIdle().Cluster.Stamp + 1
	harness.Check(t, documents.Put(t.Context(), "policy", []store.Record{
		store.NewRecord("P-1", stamp, store.Live, 1, []byte(`{}`)), store.NewRecord("P-9", stamp, store.Live, 1, []byte(`{}`)),
	}))
	job, err := n.RunJob(t.Context(), catalog.VerifyJob, "policy")
	harness.Check(t, err)
	if job.Tally.Different != 2 {
		t.Fatalf("verify found %+v", job.Tally)
	}
	_, err = n.RunJob(t.Context(), catalog.RebuildJob, "policy")
	harness.Check(t, err)
	n.Verified("policy")
	expect(t, get(n, "P-1"), 200, firstPolicy)
	expect(t, get(n, "P-9"), 404)
}

func TestAKeyThatWasPIIStaysHiddenAfterTheKeyChanges(t *testing.T) {
	t.Parallel()
	const people = `
tables: {person: {key: [id], columns: {id: bigint, ssn: {type: text, pii: true}}}}
documents: {person: {table: person, key: [ssn]}}`
	n := harness.Start(t)
	n.UseModel(people)
	n.Load("person.csv", "id,ssn\n1,111-22\n2,999-88\n3,999-88\n")
	then := "?as_of=" + time.UnixMilli(int64(n.AwaitIdle().Cluster.Stamp)).UTC().Format(time.RFC3339Nano)
	n.UseModel(strings.Replace(people, "key: [ssn]", "key: [id]", 1))
	n.UseModel(strings.Replace(strings.Replace(people, "key: [ssn]", "key: [id]", 1), "id: bigint", "id: text", 1))

	reader := n.As(model.Reader)
	expect(t, n.Request("GET", "/v1/documents/person/111-22"+then, ""), 200, "111-22")
	expect(t, reader.Request("GET", "/v1/documents/person/111-22"+then, ""), 404)
	for _, query := range []string{"", then} {
		page := reader.Request("GET", "/v1/exports/person"+query, "")
		cursor, _ := base64.RawURLEncoding.DecodeString(page.Header.Get("Dossier-Next"))
		if shown := fmt.Sprint(page, string(cursor)); page.StatusCode != http.StatusOK || strings.Contains(shown, "999-88") {
			t.Errorf("the export gave %s", shown)
		}
	}
}

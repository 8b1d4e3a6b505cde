package replicas

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"dossier/client"
	"dossier/model"
	"dossier/tests/harness"
)

func TestAWebhookGetsACopyAndThenSignedChanges(t *testing.T) {
	t.Parallel()
	crm := newReceiver(t)
	declared := "replicas: {crm: {document: policy, fields: [status, holder], webhook: {url: " + crm.URL + "}}}"
	s := start(t, declared)
	got := func() string { return byKey(crm.changes()) }
	s.await("1={status:active,holder:null} 2={status:active,holder:null}", got)
	s.policies("1,OTHER,active,other,", "2,BIRCH,lapsed,SECRET,")
	s.steer("crm", "pause")
	s.policies("2,BIRCH,lapsed,SECRET,true")
	s.Restart()
	s.steer("crm", "resume")
	s.await("1={status:active,holder:null} 2={status:active,holder:null} 2={status:lapsed,holder:null} -2", func() string {
		seen := map[string]bool{} // a pause may cut a page short, which is then sent again
		var changes []client.Changed
		for i, c := range crm.changes() {
			if id := crm.got()[i].Get("Webhook-Id"); !seen[id] {
				seen[id], changes = true, append(changes, c)
			}
		}
		return byKey(changes)
	})
	secret, err := s.SigningKey(t.Context(), "crm")
	harness.Check(t, err)
	verifier, _ := standard.NewWebhook(secret)
	for _, c := range crm.got() {
		harness.Check(t, verifier.Verify([]byte(c.body), c.Header))
	}
	s.await("0", func() string { return fmt.Sprint(*s.replica("crm", "policy").LagSeconds) })

	// What is now PII has to be overwritten, although no document has changed.
	before := len(crm.got())
	s.UseModel(strings.Replace(book, "status: text", "status: {type: text, pii: true}", 1) + declared)
	s.await("1={status:null,holder:null}", func() string { return byKey(crm.changes()[before:]) })
}

func TestANewCopyFollowsTheRemovalsThatWereWaiting(t *testing.T) {
	t.Parallel()
	crm := newReceiver(t)
	declared := "replicas: {crm: {document: policy, fields: [status], webhook: {url: " + crm.URL + "}}}"
	s := start(t, declared)
	s.await("2", func() string { return fmt.Sprint(len(crm.got())) })
	for i, renew := range []func(){
		func() {
			s.UseModel(strings.Replace(book, "status: text", "status: {type: text, pii: true}", 1) + declared)
		},
		func() { s.steer("crm", "resync") },
	} {
		s.await("0", func() string { return fmt.Sprint(*cmp.Or(s.replica("crm", "").LagSeconds, new(1.0))) })
		s.steer("crm", "pause")
		before := len(crm.got())
		s.policies(fmt.Sprint(i+1, ",ACME,active,,true"))
		renew()
		s.steer("crm", "resume")
		s.await([]string{"-1 2={status:null}", "-2"}[i], func() string { return byKey(crm.changes()[before:]) })
	}
}

func TestAConditionFiresOnceWhenADocumentComesToMeetIt(t *testing.T) {
	t.Parallel()
	campaign := newReceiver(t)
	s := start(
		t,
		`replicas: {campaign: {document: policy, role: acme, fields: [id], when: {status: [active, new], claims.reserve: {above: 999.99}}, webhook: `+
			`{url: `+campaign.URL+`}}}`,
	)
	s.policies("3,ACME,lapsed,,", "4,ACME,new,,")
	s.load("claim", "id,policy,reserve", "1,1,999.99", "2,2,5000", "3,3,5000")
	s.load("claim", "id,policy,reserve", "4,1,1000")
	s.load("claim", "id,policy,reserve", "4,1,2000")
	s.policies("3,ACME,active,,")
	s.policies("3,ACME,new,,", "1,ACME,active,,true")
	s.load("claim", "id,policy,reserve", "5,4,10000")
	s.await("1={id:1} 3={id:3} 4={id:4}", func() string { return byKey(campaign.changes()) })
}

func TestARenamedColumnFiresNoConditionAndLosesNoBacklog(t *testing.T) {
	t.Parallel()
	campaign := newReceiver(t)
	declared := "replicas: {campaign: {document: policy, when: {status: active}, webhook: {url: " + campaign.URL + "}}}"
	s := start(t, declared)
	s.steer("campaign", "pause")
	s.policies("3,ACME,active,,")
	s.UseModel(strings.NewReplacer("status: text", "state: {type: text, from: status}", "status", "state").Replace(book + declared))
	s.steer("campaign", "resume")
	s.policies("4,ACME,active,,")
	// A column that is no longer declared counts as PII.
	s.await(
		"3={id:3,carrier:ACME,status:null,holder:null,claims:[]} 4={id:4,carrier:ACME,state:active,holder:null,claims:[]}",
		func() string { return byKey(campaign.changes()) },
	)
}

func TestAResyncWithoutACopyKeepsTheBacklog(t *testing.T) {
	t.Parallel()
	campaign := newReceiver(t)
	s := start(t, "replicas: {campaign: {document: policy, fields: [id], when: {status: active}, webhook: {url: "+campaign.URL+"}}}")
	s.steer("campaign", "pause")
	s.policies("3,ACME,active,,")
	_, err := s.SteerReplica(t.Context(), "campaign", "", "resync")
	has(t, fmt.Sprint(err), "gets no copy")
	s.steer("campaign", "resume")
	s.await("3={id:3}", func() string { return byKey(campaign.changes()) })
	s.await("false", func() string { return fmt.Sprint(s.replica("campaign", "").MovedAt.IsZero()) })

	harness.Check(t, s.Stop())
	harness.Check(t, os.RemoveAll(s.Config.Data+"/store"))
	s.Restart()
	s.awaitState("campaign", "", client.ConnectorStopped, "resync")
	s.policies("4,ACME,active,,")
	s.steer("campaign", "resync")
	s.await("3={id:3} 4={id:4}", func() string { return byKey(campaign.changes()) })
}

// byHolder has a document whose key several rows can claim.
var byHolder = strings.NewReplacer("key: [id], columns: [id,", "key: [holder], columns: [id,", "{type: text, pii: true}", "text").Replace(book)

func TestASecondRootRowThatComesAndGoesFiresNoCondition(t *testing.T) {
	t.Parallel()
	for _, role := range []string{"", "role: acme,"} {
		campaign, s := newReceiver(t), site{harness.Start(t, harness.Quiet), t, new(int)}
		s.UseModel(
			byHolder + "replicas: {campaign: {document: policy, " + role + " fields: [id], when: {status: active}, webhook: {url: " + campaign.URL + "}}}",
		)
		s.policies("1,ACME,active,a,", "2,ACME,new,b,")
		s.policies("3,ACME,active,a,", "4,ACME,new,b,")
		s.policies("3,ACME,active,a,true", "4,ACME,new,b,true", "2,ACME,active,b,")
		s.policies("5,ACME,active,c,")
		s.await("a={id:1} b={id:2} c={id:5}", func() string { return byKey(campaign.changes()) })
	}
}

func TestASlowReceiverShowsItsLagAndItsProgressIsSaved(t *testing.T) {
	t.Parallel()
	var answered atomic.Int64
	open := make(chan struct{})
	crm := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		// The first calls wait for the test, and those after the twentieth for ever.
		gate := open
		if answered.Add(1) > 20 {
			gate = nil
		}
		select {
		case <-gate:
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(crm.Close)
	s := start(t, "replicas: {crm: {document: policy, copy: false, max_lag: 1s, webhook: {url: "+crm.URL+"}}}")
	s.await("0", func() string { return fmt.Sprint(*cmp.Or(s.replica("crm", "").LagSeconds, new(1.0))) })
	var rows []string
	for i := range 300 {
		rows = append(rows, fmt.Sprint(10+i, ",ACME,new,,"))
	}
	s.policies(rows...)
	shown := func() string {
		r := s.replica("crm", "")
		return fmt.Sprint(r.State, " lags:", r.Lagging, " moved:", !r.MovedAt.IsZero())
	}
	s.await("running lags:true moved:false", shown)
	close(open)
	s.await("running lags:true moved:true", shown)
}

func TestAReplicaThatIsDownForAThousandDeliveriesCatchesUpInOrder(t *testing.T) {
	t.Parallel()
	crm := newReceiver(t)
	s := start(t, "replicas: {crm: {document: policy, copy: false, max_lag: 1s, webhook: {url: "+crm.URL+"}}}")
	crm.refuse(all)
	for i := range 1000 {
		s.policies(fmt.Sprintf("%d,ACME,%d,,", i%7, i))
	}
	s.awaitState("crm", "policy", client.ConnectorFailing, "503")
	health, _ := s.Health(t.Context())
	has(t, strings.Join(health.Attention, "\n"), "replica crm fails for document policy")
	if r := s.replica("crm", "policy"); !r.Lagging || !health.Healthy {
		t.Errorf("%+v", r)
	}
	refusals := 0
	crm.refuse(func(body string) bool {
		refusals += strings.Count(body, `"status":"500"`)
		return refusals == 1 && strings.Contains(body, `"status":"500"`)
	})
	s.steer("crm", "resume")
	next := map[string]int{}
	s.await("1000", func() string {
		clear(next)
		count := 0
		for _, c := range crm.changes() {
			var document struct {
				ID     int
				Status int `json:",string"`
			}
			harness.Check(t, json.Unmarshal(c.Document, &document))
			if want := document.ID + 7*next[c.Key]; document.Status == want {
				next[c.Key], count = next[c.Key]+1, count+1
			} else if document.Status != want-7 {
				t.Fatalf("key %s got version %d in the place of %d", c.Key, document.Status, want)
			}
		}
		return fmt.Sprint(count)
	})
}

func TestAModelLetsNothingOutByMistake(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	const hook, bigquery = "webhook: {url: 'https://example.com'}", "bigquery: {project: p, dataset: d, credentials_file: /key}"
	for text, want := range map[string]string{
		"r: {document: policy, when: {holder: x}, " + hook + "}":                 "holder is PII",
		"r: {document: policy, when: {id: {above: x}}, " + hook + "}":            `id is bigint, and \"x\" is not`,
		"r: {document: policy, fields: [stats], " + hook + "}":                   `did you mean \"status\"`,
		"r: {document: policy, pii: true, webhook: {url: 'http://example.com'}}": "plain HTTP",
		"r: {document: policy, pii: true, kafka: {brokers: ['k:1'], topic: t}}":  "in the clear",
		"r: {document: policy, webhook: {url: 'https://u:p@example.com'}}":       "holds no secrets",
		"r: {document: policy, pii: true, role: acme, " + hook + "}":             "may see no PII",
		"r: {tables: [policy], " + hook + "}":                                    "only BigQuery and Iceberg take tables",
		"r: {tables: '*', iceberg: {path: warehouse, namespace: b}}":             "needs a path such as",
		"r: {tables: '*', iceberg: {path: /w, namespace: Book}}":                 "a namespace of small letters",
		"r: {tables: '*', role: acme, iceberg: {path: /w, namespace: b}}":        "filters documents only",
		"r: {tables: [policy], undeclared: true, " + bigquery + "}":              "pii: true",
		"r: {tables: [policy], role: acme, " + bigquery + "}":                    "filters documents only",
		"r: {tables: '*', " + bigquery + "}, q: {tables: '*', " + bigquery + "}": "write over",

		"r: {tables: '*', iceberg: {path: /w, namespace: a}}, q: {tables: '*', iceberg: {path: /w/, namespace: b}}": "write over",
		"r: {tables: '*', iceberg: {path: /v, namespace: b}}, q: {tables: '*', iceberg: {path: /w, namespace: b}}":  "shares namespace b",
	} {
		body, _ := json.Marshal(client.ModelFiles{Files: []model.File{{Name: "m.yaml", Text: book + "replicas: {" + text + "}"}}})
		harness.Expect(t, s.Request("PUT", "/v1/model?dry_run=true", string(body)), 422, want)
	}
}

func TestAPausedReplicaPastItsMaxLagNeedsAttention(t *testing.T) {
	t.Parallel()
	s := start(t, "replicas: {crm: {document: policy, copy: false, max_lag: 1s, webhook: {url: "+newReceiver(t).URL+"}}}")
	lags := func() string {
		health, _ := s.Health(t.Context())
		return fmt.Sprint(strings.Contains(fmt.Sprint(health.Attention), "is paused, and lags"), s.replica("crm", "").Lagging)
	}
	s.await("0", func() string { return fmt.Sprint(*cmp.Or(s.replica("crm", "").LagSeconds, new(1.0))) })
	s.steer("crm", "pause")
	s.policies("3,ACME,new,,")
	s.await("true true", lags)
	s.steer("crm", "resume")
	s.await("false false", lags)
}

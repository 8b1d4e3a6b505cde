package api

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"dossier/client"
	"dossier/node"
	"dossier/tests/harness"
)

func TestMetricsFollowDeliveriesAndHaveAllThatTheRulesAndTheDashboardUse(t *testing.T) {
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)
	n := start(t, func(c *node.Config) { c.HTTP = "0.0.0.0:0" })
	n.UseModel(book + `---
senders: {acme: {tables: [event], expect_every: 24h}}
sources: {crm: {webhook: {secret_file: ` + harness.SecretFile(t, "key") + `}}}
tables: {contact: {from: crm}}
roles: {prometheus: {read: [system.metrics]}}
replicas: {portal: {webhook: {url: "` + receiver.URL + `"}, document: policy}}`)
	expect(t, n.Request("PUT", "/v1/tables/event/files/1.csv?wait=true&sender=acme", "policy,what\n1,a\n"), 200)
	expect(t, put(n, "event", "2.csv", "policy,what\nx,a\n"), 422)
	expect(t, put(n, "event", "3.csv", "policy,what\n1,b\n"), 200)
	expect(t, put(n, "event", "4.csv", "policy,what\n1,b\n"), 409)
	expect(t, get(n, "P-1"), 200)
	expect(t, get(n, "P-2"), 404)
	// The leader counts an outcome just after the state shows it.
	var metrics harness.Response
	scraper, err := n.CreateToken(t.Context(), client.NewToken{Role: "prometheus"})
	harness.Check(t, err)
	harness.Eventually(t, "the last delivery is counted", func() bool {
		metrics = n.WithToken(scraper.Secret).Request("GET", "/metrics", "")
		return strings.Contains(metrics.Body, `{status="held"} 1`) && strings.Contains(metrics.Body, `_count{kind="convert"} 5`)
	})
	expect(t, metrics, 200,
		`dossier_deliveries_total{status="served"} 3`, `dossier_deliveries_total{status="rejected"} 1`, `dossier_deliveries_total{status="held"} 1`,
		`dossier_bad_rows_total{table="event"} 1`, "dossier_held_deliveries 1", `dossier_table_rows{table="event"} 2`,
		`dossier_sender_expected_interval_seconds{sender="acme"} 86400`, `dossier_job_duration_seconds_count{kind="convert"} 5`,
		"dossier_lookup_duration_seconds_count 2", `dossier_http_responses_total{code="404",route="GET /v1/documents/{document}/{key...}"} 1`,
		"dossier_leader 1", "dossier_failure_tolerance 0", "!P-1")
	reader, err := n.CreateToken(t.Context(), client.NewToken{Role: "reader"})
	harness.Check(t, err)
	for _, token := range []string{"", "wrong", reader.Secret} {
		expect(t, n.WithToken(token).Request("GET", "/metrics", ""), 200, "dossier_leader 1",
			`!="acme"`, `!="event"`, `!="policy"`, `!="portal"`, `!="contact"`)
	}
	for _, file := range []string{"alerts.yml", "dashboard.json"} {
		text, err := os.ReadFile(filepath.Join("../../monitoring", file))
		harness.Check(t, err)
		for _, name := range regexp.MustCompile(`dossier_[a-z_]+`).FindAllString(string(text), -1) {
			if !regexp.MustCompile(`(?m)^` + name + `[ {]`).MatchString(metrics.Body) {
				t.Errorf("%s uses %s, which the node does not give", file, name)
			}
		}
	}
}

func TestTheLogHoldsNoValueKeyFileNameOrSecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log, err := os.Create(path)
	harness.Check(t, err)
	defer log.Close()
	n := start(t, func(c *node.Config) {
		c.SFTP, c.Log = "127.0.0.1:0", slog.New(slog.NewJSONHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	})
	o := office{n, t, map[string]harness.SSHKey{"acme": harness.NewSSHKey(), "birch": harness.NewSSHKey()}}
	n.UseModel(o.model())
	expect(t, put(n, "policy", "PLANTED.csv", "id,number,holder,PLANTED\n2,PLANTED,PLANTED,PLANTED\n3,PLANTED,PLANTED,\n"), 200)
	expect(t, put(n, "policy", "PLANTED.csv", "id,number,born\n2,P-2,PLANTED\n"), 422)
	expect(t, put(n, "policy", "PLANTED.json", `{"id": PLANTED`), 422)
	expect(t, put(n, "policy", "PLANTED.gz", "\x1f\x8b\x08PLANTED"), 422)
	expect(t, get(n, "PLANTED"), 409)
	expect(t, n.WithToken("PLANTED").Request("GET", "/v1/PLANTED", ""), 401)
	session := o.login("acme")
	if session.Put("PLANTED.csv", "PLANTED") == nil || session.Put(strings.Repeat("PLANTED", 40), "PLANTED") == nil {
		t.Error("a file without a table was taken")
	}
	n.SaveBackup()
	harness.Check(t, n.Stop())

	text, _ := os.ReadFile(path)
	if bytes.Contains(text, []byte("PLANTED")) || bytes.Contains(text, []byte(n.Token)) || !bytes.Contains(text, []byte(`"delivery":3,"status":"rejected"`)) {
		t.Errorf("the log is:\n%s", text)
	}
	for line := range bytes.Lines(text) {
		if !json.Valid(line) {
			t.Errorf("not JSON: %s", line)
		}
	}
}

// The console and the playbooks take these for lists.
func TestAHealthyNodesListsAreEmptyAndNotNull(t *testing.T) {
	expect(t, start(t).Request("GET", "/v1/admin/health", ""), 200, `"attention":[]`, "!null")
}

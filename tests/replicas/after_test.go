package replicas

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/client"
	"dossier/node"
	"dossier/tests/google"
	"dossier/tests/harness"
)

// afters gives the jobs of one `after` that have ended, oldest first.
func (s site) afters(name string) []client.Job {
	jobs, err := s.Jobs(harness.Context(s.t), 500)
	harness.Check(s.t, err)
	slices.Reverse(jobs)
	return slices.DeleteFunc(jobs, func(j client.Job) bool { return j.Kind != catalog.HookJob || j.Subject != name || j.EndedAt.IsZero() })
}

func (s site) awaitAfters(name, want string) {
	s.t.Helper()
	s.await(want, func() (text string) {
		for _, j := range s.afters(name) {
			text += fmt.Sprintf("[%s %d %s%s]", j.Status, j.Retries, j.Error, j.Output)
		}
		return text
	})
}

func TestACommandRunsAfterNewDataWithRetriesAndItsOutput(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	for name, script := range map[string]string{
		"dbt":    `[ -e ` + folder + `/tried ] || { touch ` + folder + `/tried; exit 1; }; echo "built $DOSSIER_TABLES"`,
		"broken": "echo no such model >&2; exit 2",
		"slow":   "sleep 100",
	} {
		harness.Check(t, os.WriteFile(filepath.Join(folder, name), []byte("#!/bin/sh\n"+script), 0o700))
	}
	s := start(t, `
after:
  dbt: {tables: [claim], command: dbt}
  broken: {tables: [policy], command: broken, retries: 1}
  slow: {tables: [policy], command: slow, retries: 0, timeout: 1s}
  barred: {tables: [policy], command: sh, retries: 0}`, func(c *node.Config) { c.AfterDir = folder })
	s.load("claim", "id,policy,reserve", "1,1,5")
	s.awaitAfters("dbt", "[done 1 built claim]")
	s.load("claim", "id,policy,reserve", "1,1,5.00")
	s.policies("3,ACME,new,,")
	s.awaitAfters("broken", "[failed 1 broken failed (exit status 2), and it has no retries leftno such model]")
	s.awaitAfters("slow", "[failed 0 slow ran for more than 1s; raise its `timeout`, and it has no retries left]")
	has(t, s.afters("barred")[0].Error, "--after-dir")
	s.awaitAfters("dbt", "[done 1 built claim]")
}

func TestACallWaitsUntilBigQueryHasTheData(t *testing.T) {
	t.Parallel()
	bq, dbt := google.StartBigQuery(t), newReceiver(t)
	var seen []string
	dbt.refuse(func(string) bool { seen = append(seen, bq.Rows("select count(*) from {policy}")); return false })
	s := start(t, fmt.Sprintf(`
replicas: {bq: {tables: '*', every: 1s, bigquery: %s}}
after: {dbt: {tables: [policy], replica: bq, url: %s, authorization_file: %s}}`, bq.Settings(), dbt.URL, harness.SecretFile(t, "Token abc")))
	s.awaitAfters("dbt", "[done 0 thanks]")
	s.policies("3,ACME,new,,")
	s.awaitAfters("dbt", "[done 0 thanks][done 0 thanks]")
	last := dbt.got()[1]
	has(t, strings.Join(seen, " ")+last.body+last.Get("Authorization")+last.Get("Webhook-Signature"), "2 3{", `"tables":["policy"]`, "Token abcv1,")
}

func TestAnAnswerThatEchoesTheRequestLeavesNoSecretOrPII(t *testing.T) {
	t.Parallel()
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		http.Error(
			w,
			fmt.Sprintln("echo", r.URL, r.URL.Query(), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer"), string(body)),
			http.StatusBadRequest,
		)
	}))
	t.Cleanup(echo.Close)
	s := start(t, fmt.Sprintf(`
replicas: {crm: {document: policy, pii: true, webhook: {url_file: %s}}}
after: {dbt: {tables: [policy], url_file: %[1]s, authorization_file: %s, retries: 0}}`,
		harness.SecretFile(t, echo.URL+"/hooks/SECRET1?v=1&key=SECRET%2B2"), harness.SecretFile(t, "Bearer SECRET3")))
	s.policies("3,ACME,new,SECRET,")
	s.awaitState("crm", "", client.ConnectorFailing, "400")
	s.await("1", func() string { return fmt.Sprint(len(s.afters("dbt"))) })
	has(t, fmt.Sprint(s.replica("crm", ""), s.afters("dbt")), "echo /hooks/***", "!SECRET")
}

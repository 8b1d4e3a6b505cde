//go:build services

package services

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"dossier/model"
	"dossier/tests/harness"
)

const clientsModel = `
sources:
  portal: {webhook: {secret_env: PORTAL_SECRET}}
tables:
  policy:
    key: [id]
    columns: {id: bigint, holder: {type: text, pii: true}, premium: "decimal(8,2)", starts: date, seen: timestamptz, live: boolean}
  claim: {key: [id], columns: {id: bigint, policy: bigint, paid: "decimal(8,2)", risk: double, opened: timestamp, terms: json}}
  quote: {from: portal, key: [id], columns: {id: bigint}}
views:
  income: {layer: reporting, materialize: true, key: [id], sql: "select id, round(premium / 12, 2) as monthly from policy"}
documents:
  policy:
    table: policy
    key: [id]
    find: [holder]
    nest: {claims: {many: claim, join: {id: policy}}, income: {one: income, join: {id: id}}}
`

func TestAGeneratedClientUploadsQueriesAndReadsATypedPolicy(t *testing.T) {
	t.Setenv("PORTAL_SECRET", "hush")
	n, folder := harness.Start(t), t.TempDir()
	n.UseModel(clientsModel)
	n.Load("claim.csv", "id,policy,paid,risk,opened,terms\n1,7,10.50,NaN,2024-02-01T10:00:00,[1]\n")
	reader := n.As(model.Reader)

	// The generator would otherwise run a formatter, which may not be on the path.
	settings := filepath.Join(folder, "settings.yaml")
	harness.Check(t, os.WriteFile(settings, []byte("post_hooks: []\n"), 0o600))
	for name, file := range map[string]harness.Response{
		"loader": n.Request("GET", "/openapi.yaml", ""), "reader": reader.Request("GET", "/openapi.yaml?numbers=string", ""),
	} {
		harness.Expect(t, file, http.StatusOK)
		path := filepath.Join(folder, name+".yaml")
		harness.Check(t, os.WriteFile(path, []byte(file.Body), 0o600))
		output, err := exec.Command(python, "-m", "openapi_python_client", "generate",
			"--path", path, "--config", settings, "--meta", "none", "--output-path", filepath.Join(folder, name)).CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		harness.Has(t, string(output), "!will not be generated", "!Unable to process")
	}

	use := exec.Command(python, "use_generated_client.py", n.Address, n.Token, reader.Token, "hush")
	use.Env = append(os.Environ(), "PYTHONPATH="+folder, "NO_PROXY=127.0.0.1")
	prints(t, use,
		"delivery served 1", "query [[7, 33.34]]", "earlier [[0]]",
		"PolicyDocument 7 'Ann' datetime.date(2024, 1, 31) 2024-01-31T08:00:00+00:00 True",
		"PolicyDocumentClaims 10.5 PolicyDocumentIncome 33.34", "found [7]", "reader '400.02' None", "events 1")
}

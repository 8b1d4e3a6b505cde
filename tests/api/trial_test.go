package api

import (
	"fmt"
	"strings"
	"testing"

	"dossier/client"
	"dossier/model"
	"dossier/tests/harness"
)

func TestADryRunTriesTheModelOnTheStoredDataAndChangesNothing(t *testing.T) {
	const book = `
tables:
  policy: {key: [id], columns: {id: bigint, code: text, premium: "decimal(9,2)", born: {type: text, pii: true}}}
documents:
  policy: {table: policy, key: [id]}
`
	n := harness.Start(t, harness.Quiet)
	n.UseModel(book)
	n.Load("policy.csv", "id,code,premium,born\n1,7,10.50,01975\n2,7,,\n3,X,3,\n")
	before, _ := n.Exported("policy")
	try := func(from, to string) client.ModelChange {
		change, err := n.Try(t.Context(), []model.File{{Name: "model.yaml", Text: strings.Replace(book, from, to, 1)}}, false)
		harness.Check(t, err)
		change, err = n.AwaitModel(harness.Context(t), change.Version)
		harness.Check(t, err)
		return change
	}
	for to, cause := range map[string]string{
		"code: bigint": "line 4",
		"code: text, premium: \"decimal(9,2)\", born: {type: text, pii: true}}}\nviews:\n" +
			"  codes: {layer: reporting, materialize: true, key: [code], sql: select code from policy}\n#": "codes",
	} {
		if change := try("code: text", to); change.Status != client.ModelRefused || !strings.Contains(change.Error.Detail, cause) {
			t.Errorf("with %s, it is %s: %+v", to, change.Status, change.Error)
		}
	}
	change := try(`"decimal(9,2)", born: {type: text`, `"decimal(9,3)", born: {type: bigint`)
	harness.Has(t, fmt.Sprintf("%s %+v", change.Status, change.Compared), "tried", "Documents:3 Different:2",
		"policy 1: premium goes from 10.50 to 10.500; born changes", "policy 3: premium goes from 3.00 to 3.000", "!1975")

	if after, _ := n.Exported("policy"); after != before || n.AwaitIdle().Cluster.Model != 1 {
		t.Errorf("the documents are now %s", after)
	}
	n.Load("policy.csv", "id,code,premium,born\n4,Y,1,\n")
	n.Verified("policy")
}

// Package api tests a node through its HTTP API, as its users meet it.
package api

import (
	"testing"

	"dossier/node"
	"dossier/tests/harness"
)

const book = `
tables:
  policy:
    key: [id]
    version: ver
    deleted: gone
    columns:
      id: bigint
      number: text
      holder: {type: text, pii: true, optional: true}
      born: {type: date, pii: true, optional: true}
      ver: {type: bigint, optional: true}
      gone: {type: boolean, optional: true}
  claim: {key: [id], columns: {id: bigint, policy: bigint, amount: "decimal(8,2)", witness: {type: text, pii: true, optional: true}}}
  event: {mode: append, columns: {policy: bigint, what: text}}
  rate: {mode: replace, key: [code], columns: {code: bigint}}
documents:
  policy:
    table: policy
    key: [number]
    columns: [number, holder]
    nest:
      claims: {many: claim, join: {id: policy}, columns: [amount, witness]}
      events: {many: event, join: {id: policy}, columns: [what]}
`

// start runs a node with the book's model and one policy, P-1.
func start(t *testing.T, configure ...func(*node.Config)) *harness.Node {
	t.Parallel()
	n := harness.Start(t, configure...)
	n.UseModel(book)
	n.Load("policy.csv", "id,number,holder,ver\n1,P-1,Ada,5\n")
	return n
}

const firstPolicy = `{"number":"P-1","holder":"Ada","claims":[],"events":[]}`

func get(n *harness.Node, key string, headers ...string) harness.Response {
	return n.Request("GET", "/v1/documents/policy/"+key, "", headers...)
}

func put(n *harness.Node, table, name, content string, headers ...string) harness.Response {
	return n.Request("PUT", "/v1/tables/"+table+"/files/"+name+"?wait=true", content, headers...)
}

var expect = harness.Expect

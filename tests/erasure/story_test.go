package erasure

import (
	"fmt"
	"net/http"
	"os"
	"testing"

	"dossier/client"
	"dossier/model"
	"dossier/query/sql/duck"
	"dossier/tests/harness"
)

func TestMain(m *testing.M) {
	duck.ServeIfChild()
	os.Exit(m.Run())
}

func TestAPersonWhoCameByEveryWayInIsInNoAnswerAndNoByte(t *testing.T) {
	t.Parallel()
	Story(t, func(n *harness.Node) []string { return []string{n.Config.Data} })
}

const small = `
tables:
  party: {key: [id], columns: {id: bigint, name: {type: text, pii: true}}}
  address: {key: [id], columns: {id: bigint, party: bigint, street: {type: text, pii: true}}}
documents:
  party: {table: party, key: [id], nest: {addresses: {many: address, join: {id: party}}}}
`

const person = "subjects: {person: {table: party, nest: {addresses: {many: address, join: {id: party}}}}}\n"

func TestShowHoldAndPreview(t *testing.T) {
	t.Parallel()
	n := harness.Start(t)
	post := func(action, body string) harness.Response {
		return n.Request("POST", "/v1/subjects/person/"+action, body)
	}
	n.UseModel(small)
	harness.Expect(t, post("show", `{"keys": [["1"]]}`), http.StatusNotFound, "no `subjects`")
	n.UseModel(small + person)
	n.Load("party.csv", "id,name,pet\n1,Ann,Tom\n2,Bob,Rex\n", "address.csv", "id,party,street\n5,1,First\n6,1,Second\n")
	n.Load("address.csv", "id,party,street\n5,2,Third\n")
	harness.Expect(t, n.Request("GET", "/v1/documents/party/1", ""), http.StatusOK)
	harness.Expect(t, n.Request("GET", "/v1/documents/party/2", ""), http.StatusOK)
	n.Rows("select count(*) from system.audit") // which has the entries written

	shown, err := n.ShowSubject(harness.Context(t), "person", []string{"1"})
	harness.Check(t, err)
	if addresses := shown.Tables[1]; len(addresses.Current) != 1 || len(addresses.Received) != 2 || len(shown.Deliveries) != 2 {
		t.Errorf("want one address now, two ever, and two files: %+v", shown)
	}
	if len(shown.Reads) != 1 || !shown.Reads[0].Certain {
		t.Errorf("want the one lookup of their document: %+v", shown.Reads)
	}
	harness.Expect(t, post("show", `{"keys": [["1"]]}`), http.StatusOK, "Ann", "Tom", "First", "Second", "!Bob", "!Third")
	harness.Expect(t, n.As(model.Reader).Request("POST", "/v1/subjects/person/show", `{"keys": [["1"]]}`), http.StatusForbidden)
	harness.Expect(t, n.As(model.Loader).Request("POST", "/v1/subjects/person/erase", `{"keys": [["1"]], "reason": "r"}`), http.StatusForbidden)
	harness.Expect(t, post("erase", `{"keys": [["1"]]}`), http.StatusUnprocessableEntity, "reason")
	harness.Expect(t, post("erase", `{"keys": [["one"]], "reason": "r"}`), http.StatusUnprocessableEntity, "bigint")
	harness.Expect(t, post("erase", `{"keys": [[""]], "reason": "r"}`), http.StatusUnprocessableEntity)

	harness.Expect(t, post("erase", `{"keys": [["1"], ["7"]], "reason": "r"}`), http.StatusNotFound, "key 2 of those given", "--even-if-unknown")
	harness.Expect(t, post("hold", `{"keys": [["7"]], "reason": "r"}`), http.StatusNotFound)
	harness.Expect(t, post("release", `{"keys": [["1"]], "reason": "r"}`), http.StatusNotFound)
	harness.Expect(t, post("preview", `{"keys": [["7"], ["1"]]}`), http.StatusOK, `"unknown":[1]`)

	harness.Expect(t, post("hold", `{"keys": [["01"]], "reason": "case 12"}`), http.StatusOK)
	harness.Expect(t, post("erase", `{"keys": [["2"], ["1"]], "reason": "r"}`), http.StatusConflict, "key 2 of the 2", "case 12")
	harness.Expect(t, post("preview", `{"keys": [["1"]]}`), http.StatusOK, `"held":1`, `"table":"address","rows":2,"columns":["street"]`)
	harness.Expect(t, n.Request("GET", "/v1/documents/party/2", ""), http.StatusOK, "Bob")
	harness.Expect(t, post("release", `{"keys": [["1"]], "reason": "settled"}`), http.StatusOK, "case 12")

	receipt, err := n.Erase(harness.Context(t), "person", client.People{Keys: [][]string{{"1"}}, Reason: "request 4"})
	harness.Check(t, err)
	receipt, err = n.AwaitReceipt(harness.Context(t), receipt.ID)
	if err != nil || receipt.Status != client.ErasureDone {
		t.Fatalf("the receipt is %+v, %v", receipt, err)
	}
	harness.Expect(t, post("show", `{"keys": [["1"]]}`), http.StatusOK, `"erased":true`, "!Ann", "!Tom", "!First")
	harness.Has(t, n.Rows("select action, detail from system.audit"), `"hold","1: case 12"`, `"erase","erasure 1: request 4"`)
	_, err = n.Apply(harness.Context(t), []model.File{{Name: "model.yaml", Text: small}}, false)
	harness.Has(t, fmt.Sprint(err), "could come back")
}

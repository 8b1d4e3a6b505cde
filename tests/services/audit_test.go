//go:build services

package services

import (
	"fmt"
	"net/http"
	"testing"

	"dossier/tests/harness"
)

func TestAKilledNodeLosesNoRecordOfPIIThatItHasShown(t *testing.T) {
	p := harness.Spawn(t)
	p.UseModel(`
tables:
  party: {key: [id], columns: {id: bigint, surname: {type: text, pii: true}}}
documents:
  party: {table: party, key: [id]}
`)
	p.Load("party.csv", "id,surname\n1,A\n2,B\n3,C\n")
	for id := 1; id <= 3; id++ {
		harness.Expect(t, p.Request("GET", fmt.Sprint("/v1/documents/party/", id), ""), http.StatusOK)
		p.Rows(fmt.Sprint("select surname from party where id = ", id))
		p.Crash()
	}
	p.AwaitRows("select count(distinct detail) from system.audit where action = 'read' or (action = 'sql' and object = 'party')", "6")
}

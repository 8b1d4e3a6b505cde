package analysis

import (
	"fmt"
	"net/http"
	"testing"

	"go.yaml.in/yaml/v3"

	"dossier/model"
	"dossier/tests/harness"
)

func TestTheOpenAPIFileTypesWhatTheRoleSees(t *testing.T) {
	s := start(t)
	s.UseModel(openBook + `---
documents: {person: {table: party, key: [surname]}, per_son: {table: claim, key: [carrier, id]}}`)
	file := func(caller site, query string) harness.Response {
		return caller.Request("GET", "/openapi.yaml"+query, "")
	}
	typeOf := func(caller site, query, schema, member string) string {
		var parsed struct {
			Components struct {
				Schemas map[string]struct{ Properties map[string]struct{ Type any } }
			}
		}
		harness.Check(t, yaml.Unmarshal([]byte(file(caller, query).Body), &parsed))
		return fmt.Sprint(parsed.Components.Schemas[schema].Properties[member].Type)
	}
	reader := s.as(model.Reader)
	got := fmt.Sprintln(typeOf(s, "", "PolicyDocumentHolder", "surname"), typeOf(reader, "", "PolicyDocumentHolder", "surname"),
		typeOf(reader, "", "PolicyDocument", "claims"), typeOf(reader, "", "PolicyDocumentTotals", "paid"),
		typeOf(reader, "?numbers=string", "PolicyDocumentTotals", "paid"), typeOf(reader, "", "PolicyDocument", "gone"))
	if want := "[string null] null array [number null] [string null] <nil>\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
	expect(t, file(s, ""), http.StatusOK, "surname.is", "The family name.", "/v1/documents/person/{key}", "/v1/documents/per_son/{key1}/{key2}", "Document2")
	expect(t, file(reader, ""), http.StatusOK, "town.is", "!surname.is", "!/v1/documents/person/")
	for _, caller := range []site{s.as("finance"), s.as(model.Loader)} {
		expect(t, file(caller, ""), http.StatusOK, "runQuery", "!PolicyDocument", "!carrier")
	}
	expect(t, s.Request("GET", "/openapi.yaml", "", "Authorization", ""), http.StatusOK, "runQuery", "!PolicyDocument")
	expect(t, file(site{s.WithToken("dossier_wrong"), t}, ""), http.StatusUnauthorized)
	expect(t, file(s, "?numbers=float"), http.StatusBadRequest)
}

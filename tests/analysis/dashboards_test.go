package analysis

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

func (s site) finds(query string, want ...string) {
	s.t.Helper()
	values, _ := url.ParseQuery(query)
	var keys []string
	for {
		page, err := s.Find(harness.Context(s.t), "policy", values)
		harness.Check(s.t, err)
		for _, found := range page.Documents {
			keys = append(keys, found.Key)
		}
		values.Set("cursor", page.Next)
		if page.Next == "" {
			break
		}
	}
	if !slices.Equal(keys, want) {
		s.t.Errorf("%s finds %v, want %v", query, keys, want)
	}
}

func TestASearchGoesByPrefixAndFollowsTheDocuments(t *testing.T) {
	s := start(t)
	s.finds("surname=sIL&limit=1", "FOREIGN-2", "P-1")
	s.finds("town=ŁÓD", "P-3")
	s.finds("cause=f&limit=1", "P-1", "FOREIGN-2")
	s.finds("surname=s&town=lee", "P-1")
	s.as("acme").finds("cause=foreign")
	expect(t, s.as(model.Reader).get("documents/policy?surname=sil"), 403, "is PII")
	expect(t, s.get("documents/policy?surnam=sil"), 400, `did you mean \"surname\"`)
	expect(t, s.get("documents/policy"), 400)

	long := strings.Repeat("é", 100)
	s.Load(
		"party.csv",
		"id,surname,town\n1,"+long+"a,Leeds\n3,"+long+"b,York\n",
		"policy.csv",
		"id,number,carrier,holder,note,gone\n2,FOREIGN-2,BIRCH,2,,true\n",
	)
	s.finds("surname=s")
	s.finds("surname="+long+"B", "P-3")
	s.UseModel(strings.Replace(book, "town: holder.town", "town: note", 1))
	s.finds("town=own", "P-1", "P-3")
	s.finds("town=york")
}

func TestSeveralKeysFieldsAndNumbers(t *testing.T) {
	s := start(t, func(c *node.Config) { c.CORSOrigins = []string{"https://crm.example.com"} })
	expect(t, s.get("documents/policy?key=P-3&key=P-9&key=P-1&fields=claims.id,totals,totals.paid&numbers=string"), 200,
		`{"key":"P-3","document":{"claims":[],"totals":null}},{"key":"P-9","error":{`,
		`{"key":"P-1","document":{"claims":[{"id":"1"},{"id":"2"}],"totals":{"paid":"10.75","payee":"garage"}}}`,
	)
	whole, part := s.get("documents/policy/P-1"), s.get("documents/policy/P-1?fields=number")
	if part.Body != `{"number":"P-1"}` || part.Header.Get("ETag") == whole.Header.Get("ETag") || whole.Header.Get("Dossier-Lag") != "0.000" {
		t.Errorf("got %+v and %+v", part, whole.Header)
	}
	expect(t, s.get("documents/policy/P-1?fields=claims.case"), 400, "claims.cause")
	for origin, allowed := range map[string]string{"https://crm.example.com": "https://crm.example.com", "https://crm.example.com.other.example": ""} {
		for _, r := range []harness.Response{
			s.WithToken("").Request("OPTIONS", "/v1/sql", "", "Origin", origin), s.Request("GET", "/v1/documents/policy/P-9", "", "Origin", origin),
		} {
			if r.Header.Get("Access-Control-Allow-Origin") != allowed || r.Header.Get("Vary") != "Origin" {
				t.Errorf("%s: %v", origin, r.Header)
			}
		}
	}
}

func TestVersionsHaveTheirDeliveriesAndDifferences(t *testing.T) {
	s := start(t)
	s.Load("claim.csv", "id,policy,carrier,cause\n0,1,ACME,hail\n1,1,ACME,smoke\n", "product.csv", "code\nhome\n")
	s.Load("party.csv", "id,surname,town\n1,Married SECRET,Leeds\n")
	s.Load("policy.csv", "id,number,carrier,holder,note,gone\n1,P-1,ACME,1,,true\n")
	told := func(caller site) (lines []string, times []time.Time) {
		page, err := caller.Versions(harness.Context(t), "policy", []string{"P-1"}, time.Time{})
		harness.Check(t, err)
		for _, v := range page.Versions {
			lines, times = append(lines, fmt.Sprint(v.Removed, v.Changed, v.Deliveries)), append(times, v.At)
		}
		return lines, times
	}
	lines, times := told(s)
	if want := []string{"true [] [4]", "false [holder.surname] [3]", "false [claims[0] claims[1].cause] [2]"}; !slices.Equal(lines[:3], want) {
		t.Fatalf("got %q", lines)
	}
	if masked, _ := told(s.as(model.Reader)); len(masked) != len(lines)-1 {
		t.Errorf("a reader is told of a change to PII: %q", masked)
	}
	expect(t, s.get(fmt.Sprintf("differences/policy/P-1?from=%s&to=%s", times[3].Format(time.RFC3339Nano), times[2].Format(time.RFC3339Nano))), 200,
		`{"changes":[{"path":"claims[0]","keys":[{"id":0}],"after":{"id":0,"carrier":"ACME","cause":"hail"}},`+
			`{"path":"claims[1].cause","keys":[{"id":1}],"before":"fire","after":"smoke"}]}`)
	expect(t, s.get("versions/policy/P-9"), 404)
}

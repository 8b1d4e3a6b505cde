package analysis

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

func TestARestrictedRoleFindsNoWayToWhatIsHidden(t *testing.T) {
	s := start(t)
	first := time.Now().Format(time.RFC3339Nano)
	began := url.QueryEscape(first)
	mistake := s.Load("party_2.csv", "id,surname,town\n1,SECRET mistake,Leeds\n2,SECRET,FOREIGN mistake\n",
		"payment_2.csv", "policy,amount,payee\n2,1.00,FOREIGN mistake\n")
	mistaken := time.Now().Format(time.RFC3339Nano)
	s.revert(mistake.ID)
	s.Load("party.csv", "id,surname,town\n1,Silva SECRET 2,Leeds\n", "claim.csv", "id,policy,carrier,cause\n2,1,BIRCH,FOREIGN again\n",
		"policy.csv", "id,number,carrier,holder,note\n8,FOREIGN-8,BIRCH,2,FOREIGN\n9,FOREIGN-8,BIRCH,2,FOREIGN\n")
	s.Send("party.csv", "id,surname,town\nSECRET FOREIGN,SECRET,FOREIGN\n")
	s.awaitViews()
	paths := []string{
		"exports/policy",
		"exports/policy?as_of=" + began,
		"dictionary",
		"lineage",
		"model",
		"views",
		"checks",
		"jobs",
		"deliveries",
		"deliveries/4",
		"deliveries/1/files/2",
		"admin/health",
		"admin/backup",
		"documents/policy?town=f",
		"documents/policy?cause=f",
		"documents/policy?surname=s",
		"documents/policy?town=l&surname=s",
	}
	for _, key := range []string{"P-1", "P-3", "foreign-2", "foreign-8"} {
		for _, form := range []string{
			"documents/policy/%s", "documents/policy/%s?as_of=" + began, "documents/policy/%s?fields=holder,claims.cause&numbers=string",
			"documents/policy?key=%s",
			"versions/policy/%s", "differences/policy/%s?from=" + began,
		} {
			paths = append(paths, strings.Replace(form, "%s", strings.ToUpper(key), 1))
		}
	}
	queries := []string{
		"from system.audit",
		"from system.deliveries",
		"from information_schema.columns",
		"from parquet_metadata('files/*')",
		"from 'files/shown-0.parquet'",
	}
	relations := []string{
		"policy", "party", "claim", "payment", "people", "totals", "causes", "silvas", "history.policy", "history.party", "history.claim", "history.payment",
	}
	for _, name := range relations {
		for _, form := range []string{
			"from %s", "summarize from %s", "select stats(columns(*)) from %s", "from %s t where error(t::text)",
			"from %s t where t::text::int > 0", "select columns(*)::text::date from %s where random() < 2",
		} {
			queries = append(queries, fmt.Sprintf(form, name))
		}
	}
	everything := func(caller site) string {
		var all strings.Builder
		for _, path := range paths {
			r := caller.get(path)
			fmt.Fprintln(&all, strings.ReplaceAll(r.Body, `"key":"FOREIGN`, ""), r.Header) // the caller's own words come back
		}
		earlier, _ := url.QueryUnescape(began)
		all.WriteString(everythingOnThePort(caller, append(relations, "system.audit", "system.deliveries"), earlier, first, mistaken))
		for _, query := range queries {
			fmt.Fprintln(&all, caller.query(query).Body)
			// These forms show the rows, or quote them in errors.
			if strings.HasPrefix(query, "from ") {
				fmt.Fprintln(&all, caller.queryAsOf(first, query).Body, caller.queryAsOf(mistaken, query).Body)
			}
		}
		fmt.Fprintln(&all, caller.Request("GET", "/openapi.yaml", "").Body)
		return all.String()
	}
	for role, hidden := range map[model.Role][]string{"acme": {"SECRET", "FOREIGN", "BIRCH"}, model.Reader: {"SECRET"}, "finance": {"SECRET", "Leeds"}} {
		all := everything(s.as(role))
		for _, text := range hidden {
			if at := strings.Index(all, text); at >= 0 {
				t.Errorf("%s sees %s in: %s", role, text, all[max(0, at-300):at+20])
			}
		}
		if !strings.Contains(all, "10.75") {
			t.Errorf("%s sees nothing at all", role)
		}
	}
	expect(t, s.queryAsOf(mistaken, "from party"), http.StatusOK, "SECRET mistake", "FOREIGN mistake")
}

func TestARoleSeesAllThatIsItsOwn(t *testing.T) {
	s := start(t)
	acme := s.as("acme")
	expect(t, acme.get("documents/policy/P-1"), 200,
		`{"number":"P-1","carrier":"ACME","note":"own","holder":{"surname":null,"town":"Leeds"},"claims":[{"id":1,"carrier":"ACME","cause":"fire"}],`+
			`"totals":{"paid":10.75,"payee":"garage"}}`,
	)
	other, none := acme.get("documents/policy/FOREIGN-2"), acme.get("documents/policy/P-9")
	if other.StatusCode != http.StatusNotFound || other.Body != none.Body {
		t.Errorf("another's policy gives %s, and none %s", other.Body, none.Body)
	}
	acme.gives("select id, town from party order by 1", `[1,"Leeds"] [3,"Łódź"]`)
	acme.gives("select (from causes), (from product), (select sum(paid) from totals)", `["fire","motor",10.75]`)
	acme.gives("select count(*) from party a join people b using (id) where a.surname like 'S%' or b.surname is not null", "[0]")
	expect(t, acme.query("from silvas"), 403, "by PII")
	s.as("finance").gives("select string_agg(table_name) from information_schema.tables", `["totals"]`)

	// A policy that moves takes its rows along.
	s.Load("policy.csv", "id,number,carrier,holder,note\n1,P-1,BIRCH,1,moved\n")
	expect(t, acme.get("documents/policy/P-1"), 404)
	acme.gives("select (select list(id) from party), (select count(*) from payment)", "[[3],0]")
	s.UseModel(strings.Replace(book, "shared: [product]", "shared: [product, causes]", 1))
	acme.gives("select causes like '%theft', (select count(*) from claim) from causes", "[true,1]")
	s.UseModel(strings.Replace(book, "  acme: {", "  other: {", 1))
	expect(t, acme.get("documents/policy/P-3"), 403)
}

func TestTheAuditLogHasWhoReadPIIOrChangedTheModel(t *testing.T) {
	s := start(t, func(c *node.Config) { c.SweepEvery = 20 * time.Millisecond })
	s.as(model.Reader).gives("select count(surname) from party", "[0]")
	for range 3 {
		expect(t, s.get("documents/policy/P-1"), 200)
	}
	s.gives("select count(*) from party where town = 'Leeds'", "[1]")
	s.gives("select count(*) from people where surname > $1", "[3]", `"A"`)
	expect(t, s.get("exports/policy"), 200)
	expect(t, s.get("deliveries/1/files/2"), 200)
	s.Restart()
	s.gives(
		`select who, address, action, object, if(action in ('read', 'sql'), detail, ''), sum(times) from system.audit where action <> 'create token' `+
			`group by all order by action`,
		`["admin","127.0.0.1","apply","model 1","",1] ["admin","127.0.0.1","download","/v1/deliveries/1/files/2","",1] `+
			`["admin","127.0.0.1","export","policy","",3] `+
			`["admin","127.0.0.1","read","policy","P-1",3] ["admin","127.0.0.1","sql","people","select count(*) from people where surname > $1 -- [\"A\"]",1]`,
	)
	// Enough writes that their files are merged.
	for i := range 20 {
		expect(t, s.get("documents/policy/P-3"), 200)
		s.gives("select count(*) from system.audit where action = 'read'", fmt.Sprintf("[%d]", i+2))
	}
	if files := s.AwaitIdle().Table(model.Audit.ID).History; len(files) > 16 {
		t.Errorf("the log has %d files", len(files))
	}
}

func TestAProvidersGroupsGiveRoles(t *testing.T) {
	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	stranger, _ := rsa.GenerateKey(rand.Reader, 2048)
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.RS256}}}
	server := httptest.NewServer(provider)
	t.Cleanup(server.Close)
	provider.SetIssuer(server.URL)
	s := start(t, func(c *node.Config) { c.OIDCIssuer, c.OIDCAudience = server.URL, "dossier" })
	bearer := func(signer *rsa.PrivateKey, audience, group string, life time.Duration) site {
		claims := fmt.Sprintf(
			`{"iss":%q,"aud":%q,"sub":"7","email":"analyst@example.com","exp":%d,"groups":["staff",%q]}`,
			server.URL,
			audience,
			time.Now().Add(life).Unix(),
			group,
		)
		return site{s.WithToken(oidctest.SignIDToken(signer, "k", oidc.RS256, claims)), t}
	}
	bearer(key, "dossier", "acme-staff", time.Hour).gives("select count(*), current_user from policy", `[2,"acme"]`)
	expect(t, bearer(key, "dossier", "operations", time.Hour).get("documents/policy/P-1"), 200, "SECRET")
	s.gives("select who, token from system.audit where action = 'read'", `["analyst@example.com","oidc:7"]`)
	for complaint, caller := range map[string]site{
		"signature": bearer(stranger, "dossier", "operations", time.Hour), "audience": bearer(key, "other", "operations", time.Hour),
		"expired": bearer(key, "dossier", "operations", -time.Hour), "no role": bearer(key, "dossier", "visitors", time.Hour),
	} {
		expect(t, caller.get("documents/policy/P-1"), http.StatusUnauthorized, complaint)
	}
}

func TestAJoinOrAnErrorGivesNoMaskedValueAway(t *testing.T) {
	s := start(t)
	s.UseModel(openBook + `---
tables: {family: {key: [name], columns: {name: text, size: bigint}}}
views: {numbers: {layer: source, materialize: true, every: 1s, sql: "select surname::int n from party where id > 3"}}
documents: {person: {table: party, key: [id], nest: {family: {one: family, join: {surname: name}}}}}
roles: {watcher: {read: [product, system.views], pii: true}}`)
	s.Load("family.csv", "name,size\nSilva SECRET,4\n", "party.csv", "id,surname,town\n4,SECRET,Hull\n")
	expect(t, s.get("documents/person/1"), 200, `"size":4`)
	expect(t, s.as(model.Reader).get("documents/person/1"), 200, `"family":null`, "!SECRET")
	harness.Eventually(t, "the view has failed", func() bool { return strings.Contains(s.query("from system.views").Body, "SECRET") })
	expect(t, s.as("watcher").query("from system.views"), 200, "numbers failed", "!SECRET")
}

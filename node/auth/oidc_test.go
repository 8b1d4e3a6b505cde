package auth

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"dossier/catalog"
	"dossier/model"
)

type claims = map[string]any

// provider signs tokens of any shape. The tests give them those that each service documents.
type provider struct {
	*testing.T
	OIDC
	key *rsa.PrivateKey
}

var staffModel = &model.Model{Roles: []*model.Access{{Name: "acme", Groups: []string{"staff"}}}}

func newProvider(t *testing.T, audience, clientID, groupsClaim string) *provider {
	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	keys, mux := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.RS256}}}, http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	keys.SetIssuer(server.URL)
	mux.Handle("/", keys)
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("client_id") != "console" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		id, access, _ := strings.Cut(r.FormValue("code"), " ")
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(claims{"token_type": "Bearer", "id_token": id, "access_token": access})
	})
	return &provider{t, OIDC{Issuer: server.URL, Audience: audience, ClientID: clientID, GroupsClaim: groupsClaim}, key}
}

func (p *provider) sign(own claims) string {
	all := claims{"iss": p.Issuer, "sub": "7", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, own)
	text, _ := json.Marshal(all)
	return oidctest.SignIDToken(p.key, "k", oidc.RS256, string(text))
}

func outcome(token *catalog.Token, err error) string {
	if err != nil {
		return err.Error()
	}
	return "role " + string(token.Role)
}

func (p *provider) bearerGets(want string, token claims) {
	p.Helper()
	if got := outcome(p.Authenticate(p.Context(), staffModel, p.sign(token))); !strings.Contains(got, want) {
		p.Errorf("got %q, want %q", got, want)
	}
}

// signInGets has the provider answer with those tokens, which travel as the code.
func (p *provider) signInGets(want string, id claims, accessToken string) {
	p.Helper()
	if got := outcome(p.Finish(p.Context(), staffModel, Attempt{Code: p.sign(id) + " " + accessToken})); !strings.Contains(got, want) {
		p.Errorf("got %q, want %q", got, want)
	}
}

func TestKeycloaksRolesAreOnlyInTheAccessToken(t *testing.T) {
	p := newProvider(t, "console", "", "realm_access.roles")
	id, roles := claims{"aud": "console"}, claims{"roles": []string{"offline_access", "staff"}}
	access := claims{"aud": "account", "azp": "console", "realm_access": roles}
	p.signInGets("role acme", id, p.sign(access))

	const none = `no groups in the claim "realm_access.roles"`
	p.signInGets(none, id, "opaque")
	p.signInGets(none, id, p.sign(claims{"sub": "another", "realm_access": roles}))
	p.signInGets(none, id, newProvider(t, "", "", "").sign(claims{"iss": p.Issuer, "realm_access": roles}))
	p.signInGets("no role of the model", claims{"aud": "console", "realm_access": claims{"roles": []string{"visitors"}}}, p.sign(access))

	// As a bearer's, the same token may have been given to any other service.
	p.bearerGets(`audience ["account"]`, access)
	p.bearerGets("role acme", claims{"aud": []string{"console", "account"}, "realm_access": roles})
}

func TestOktasAccessTokensHaveAnotherAudienceThanItsIDTokens(t *testing.T) {
	p := newProvider(t, "api://default", "console", "groups")
	id, access := claims{"aud": "console", "groups": []string{"staff"}}, claims{"aud": "api://default", "cid": "portal", "groups": []string{"staff"}}
	p.bearerGets("role acme", access)
	p.signInGets("role acme", id, "opaque")
	p.bearerGets("--oidc-audience", id)
	p.bearerGets("--oidc-audience", claims{"groups": []string{"staff"}})
	p.signInGets("--oidc-client-id", access, "opaque")
	if started, err := p.Start(t.Context(), "https://dossier.example.com/"); err != nil || !strings.Contains(started.URL, "client_id=console") {
		t.Errorf("a sign-in starts at %s (%v)", started.URL, err)
	}
}

func TestEntraLeavesOutTooManyGroups(t *testing.T) {
	p := newProvider(t, "api", "console", "groups")
	groups := []string{"staff"}
	for i := range 199 {
		groups = append(groups, fmt.Sprintf("00000000-0000-0000-0000-%012d", i))
	}
	p.bearerGets("role acme", claims{"aud": "api", "groups": groups})

	const remedy = "only the groups that are assigned to the application"
	tooMany := func(own claims) claims {
		own["_claim_names"], own["_claim_sources"] = claims{"groups": "src1"}, claims{"src1": claims{"endpoint": p.Issuer + "/getMemberObjects"}}
		return own
	}
	p.bearerGets(remedy, tooMany(claims{"aud": "api"}))
	p.bearerGets(remedy, claims{"aud": "api", "hasgroups": true})
	p.signInGets(remedy, tooMany(claims{"aud": "console"}), "opaque")
	p.bearerGets("requestedAccessTokenVersion", claims{"iss": p.Issuer + "/v1", "aud": "api://api", "groups": groups})

	p.GroupsClaim = "roles"
	p.bearerGets("role acme", tooMany(claims{"aud": "api", "roles": []string{"staff"}}))
}

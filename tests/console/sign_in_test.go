//go:build console

package console

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"

	"dossier/client"
	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

func TestATokenSignsInAndIsNotKept(t *testing.T) {
	n := start(t)
	token, err := n.CreateToken(t.Context(), client.NewToken{Role: model.Admin, Name: "night shift"})
	harness.Check(t, err)
	b := browse(t, n)
	b.do(chromedp.Navigate(n.Address + "/#/jobs"))
	b.sees("Sign in to Dossier", "!organisation")
	b.submit("[name=token]", "dossier_wrong")
	b.sees("unknown or revoked")
	b.submit("[name=token]", token.Secret)
	b.sees("night shift", "Convert")
	harness.Has(t, b.eval("JSON.stringify([localStorage, sessionStorage, document.cookie, location.href])"), "dossier-pass_", "!"+token.Secret)
	pass := n.WithToken(b.eval(`localStorage.getItem("dossier.pass")`))
	harness.Expect(t, pass.Request("GET", "/v1/session", ""), 200)
	b.press("Sign out")
	b.sees("Sign in to Dossier")
	harness.Expect(t, pass.Request("GET", "/v1/session", ""), 401, "signed out")
	harness.Has(t, b.eval("JSON.stringify(localStorage)"), "theme", "!dossier-pass_")
	b.submit("[name=token]", token.Secret)
	b.sees("All is well")
	b.open("documents")
	b.submit("[name=surname]", "Silva")
	b.open("sql")
	b.enter("textarea", "select 'Silva'")
	_, err = n.RevokeToken(t.Context(), token.ID)
	harness.Check(t, err)
	b.sees("Sign in to Dossier", "unknown or revoked")

	b.submit("[name=token]", n.As(model.Reader).Token)
	b.await(`document.querySelector("textarea").value === ""`)
	b.eval("history.back()")
	b.await(`document.querySelector("[name=surname]").value === ""`)
}

func TestAnOpenPageFollowsItsRoleAndABrokenLinkLeavesItSignedIn(t *testing.T) {
	n := start(t)
	n.UseModel(strings.Replace(book, "read: [policy],", "read: [policy], pii: true,", 1))
	b := signedIn(t, n.As("acme"))
	b.open("documents/policy/P%2F1", "SECRET")
	n.UseModel(book)
	b.sees("masked", "!SECRET")
	b.eval(`location.hash = "#pass=dossier-pass_cut"`)
	b.sees("Still signed in as", "has expired", "Sign out", "!Sign in to Dossier")
}

// provider signs everybody in as a member of acme-staff, if the client has its secret and the code's verifier.
func provider(t *testing.T) string {
	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	keys, mux := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.RS256}}}, http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	keys.SetIssuer(server.URL)
	var challenges sync.Map
	mux.Handle("/", keys)
	mux.HandleFunc("/auth", func(w http.ResponseWriter, r *http.Request) {
		code := rand.Text()
		challenges.Store(code, r.FormValue("code_challenge"))
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+url.Values{"code": {code}, "state": {r.FormValue("state")}}.Encode(), http.StatusFound)
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		_, secret, _ := r.BasicAuth()
		challenge, _ := challenges.LoadAndDelete(r.FormValue("code"))
		if secret != "hush" || challenge != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		claims := fmt.Sprintf(
			`{"iss":%q,"aud":"dossier","sub":"7","email":"analyst@example.com","exp":%d,"groups":["acme-staff"]}`,
			server.URL,
			time.Now().Add(time.Minute).Unix(),
		)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"access_token":"unused","token_type":"Bearer","id_token":%q}`, oidctest.SignIDToken(key, "k", oidc.RS256, claims))
	})
	return server.URL
}

func TestAProviderSignsInWithTheRoleOfTodaysModel(t *testing.T) {
	n := start(t, func(c *node.Config) {
		c.OIDCIssuer, c.OIDCAudience, c.OIDCSecretFile = provider(t), "dossier", harness.SecretFile(t, "hush\n")
	})
	b := browse(t, n)
	b.do(chromedp.Navigate(n.Address + "/?code=another&state=persons"))
	b.sees("was not started in this tab")
	b.eval(`location.hash = "#/documents/policy/P%2F1"`)
	b.press("Sign in with your organisation")
	b.sees("analyst@example.com", "acme, no PII", "flood", "Created")
	harness.Has(t, b.eval("location.href"), "#/documents", "!code=")
	harness.Expect(t, n.Request("POST", "/sign-in", `{"code": "guessed", "verifier": "x"}`), 401, "refused the sign-in")
	n.UseModel(strings.Replace(book, "acme-staff", "others", 1))
	b.sees("Sign in to Dossier", "No role of the model has a group")
}

func TestAnotherSiteCannotActForASignedInBrowser(t *testing.T) {
	n := start(t)
	b := signedIn(t, n)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<html><form method="post" action="%s/v1/deliveries/1/revert"><button>Win</button></form>`, n.Address)
	}))
	t.Cleanup(other.Close)
	b.do(chromedp.Navigate(other.URL))
	harness.Has(t, b.eval(`fetch("`+n.Address+`/v1/documents/policy/P-2", {credentials: "include"}).then(() => "read", () => "refused")`), "refused")
	b.press("Win")
	harness.Eventually(t, "the form has been refused", func() bool {
		return strings.Contains(n.Request("GET", "/metrics", "").Body, `code="401",route="POST /v1/deliveries/{id}/revert"`)
	})
	harness.Has(t, n.Request("GET", "/", "").Header.Get("Content-Security-Policy"), "frame-ancestors 'none'", "default-src 'none'", "!unsafe")
}

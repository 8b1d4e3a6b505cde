package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/access"
)

const providerTimeout = 10 * time.Second

var providerClient = &http.Client{Timeout: providerTimeout}

// OIDC takes the signed tokens of a site's identity provider.
type OIDC struct {
	// Audience is what a bearer's token must be for.
	Issuer, Audience, GroupsClaim string
	// ClientID is the console's, which is the audience of a sign-in's ID token. It is Audience if empty.
	ClientID string
	// SecretFile has the client's secret, where the provider wants one for a sign-in.
	SecretFile string

	mu       sync.Mutex
	provider *oidc.Provider
}

// ErrProviderDown says that a token could be neither accepted nor refused.
var ErrProviderDown = errors.New("the identity provider cannot be reached")

// discover fetches the provider's settings when they are first needed, so that a node starts while the provider is down.
func (o *OIDC) discover(ctx context.Context) (_ *oidc.Provider, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.provider == nil {
		if o.provider, err = oidc.NewProvider(oidc.ClientContext(ctx, providerClient), o.Issuer); err != nil {
			return nil, fmt.Errorf("%w: %w; check --oidc-issuer", ErrProviderDown, err)
		}
	}
	return o.provider, nil
}

// isProviderToken reports whether the text has the form of a JWT, and not of a token of Dossier's.
func isProviderToken(text string) bool {
	return !strings.HasPrefix(text, tokenPrefix) && strings.Count(text, ".") == 2
}

// signedToken is a token that the provider has signed, and that has not expired. Its audience is yet to be checked.
type signedToken struct {
	*oidc.IDToken
	claims map[string]any
}

func (o *OIDC) verify(ctx context.Context, text string) (t signedToken, err error) {
	provider, err := o.discover(ctx)
	if err != nil {
		return t, err
	}
	t.IDToken, err = provider.Verifier(&oidc.Config{SkipClientIDCheck: true}).Verify(ctx, text)
	switch { // the library wraps nothing
	case err == nil:
		return t, t.Claims(&t.claims)
	case strings.Contains(err.Error(), "fetching keys"):
		return t, fmt.Errorf("%w: %w", ErrProviderDown, err)
	case strings.Contains(err.Error(), "different provider"):
		return t, fmt.Errorf("the token is not accepted: %w; check --oidc-issuer, "+
			"and for Entra ID set the application's requestedAccessTokenVersion to 2", err)
	}
	return t, fmt.Errorf("the token is not accepted: %w", err)
}

// Authenticate gives the bearer the first role of the model that has one of their groups.
func (o *OIDC) Authenticate(ctx context.Context, m *model.Model, text string) (*catalog.Token, error) {
	signed, err := o.verify(ctx, text)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(signed.Audience, o.Audience) {
		return nil, fmt.Errorf("the token is for the audience %q, and not for %q; ask the provider for one that is, "+
			"or set --oidc-audience to that of its access tokens and --oidc-client-id to the console's client", signed.Audience, o.Audience)
	}
	token, err := o.tokenOf(m, signed, signed.claims)
	if err == nil {
		token.ExpiresAt = signed.Expiry
	}
	return token, err
}

// tokenOf takes the person from a token, and their groups from the claims.
func (o *OIDC) tokenOf(m *model.Model, person signedToken, claims map[string]any) (*catalog.Token, error) {
	email, _ := person.claims["email"].(string)
	groups := groupsIn(claims, o.GroupsClaim)
	switch {
	case groups == nil && hasTooManyGroups(claims, o.GroupsClaim):
		return nil, errors.New("the provider left the groups out of the token, as Entra ID does above 200; " +
			"have it send only the groups that are assigned to the application, or use app roles with --oidc-groups-claim roles")
	case groups == nil:
		return nil, fmt.Errorf("the token has no groups in the claim %q; "+
			"have the provider add them, or name another claim with --oidc-groups-claim", o.GroupsClaim)
	}
	return tokenForGroups(m, "oidc:"+person.Subject, cmp.Or(email, person.Subject), groups)
}

// hasTooManyGroups reports whether the token only says where the groups could be fetched. Dossier has no credentials to do that with.
func hasTooManyGroups(claims map[string]any, claim string) bool {
	elsewhere, _ := claims["_claim_names"].(map[string]any)
	return elsewhere[claim] != nil || (claim == "groups" && claims["hasgroups"] == true)
}

func tokenForGroups(m *model.Model, id, name string, groups []string) (*catalog.Token, error) {
	role := access.RoleOf(m, groups)
	if role == "" {
		return nil, fmt.Errorf("no role of the model has a group of %s; add the group to a role's `groups`", name)
	}
	return &catalog.Token{ID: id, Name: name, Role: role, Groups: groups}, nil
}

// groupsIn takes a claim's own name, or a path such as realm_access.roles.
func groupsIn(claims map[string]any, claim string) (groups []string) {
	switch found := claims[claim].(type) {
	case string:
		return []string{found}
	case []any:
		for _, group := range found {
			groups = append(groups, fmt.Sprint(group))
		}
		return groups
	}
	outer, inner, _ := strings.Cut(claim, ".")
	if nested, ok := claims[outer].(map[string]any); ok {
		return groupsIn(nested, inner)
	}
	return nil
}

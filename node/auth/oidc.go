package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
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
	Issuer, Audience, GroupsClaim string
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

// Authenticate gives the bearer the first role of the model that has one of their groups.
func (o *OIDC) Authenticate(ctx context.Context, m *model.Model, text string) (*catalog.Token, error) {
	provider, err := o.discover(ctx)
	if err != nil {
		return nil, err
	}
	verified, err := provider.Verifier(&oidc.Config{ClientID: o.Audience}).Verify(ctx, text)
	var claims map[string]any
	if err == nil {
		err = verified.Claims(&claims)
	} else if strings.Contains(err.Error(), "fetching keys") { // the library wraps nothing
		return nil, fmt.Errorf("%w: %w", ErrProviderDown, err)
	}
	if err != nil {
		return nil, fmt.Errorf("the token is not accepted: %w", err)
	}
	email, _ := claims["email"].(string)
	token, err := tokenForGroups(m, "oidc:"+verified.Subject, cmp.Or(email, verified.Subject), groupsIn(claims, o.GroupsClaim))
	if err != nil {
		return nil, fmt.Errorf("%w, or name another claim than %q with --oidc-groups-claim", err, o.GroupsClaim)
	}
	token.ExpiresAt = verified.Expiry
	return token, nil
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

package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"dossier/catalog"
	"dossier/model"
)

// Attempt is one sign-in at the provider, by authorisation code and PKCE. The browser holds it, so any node can finish it.
type Attempt struct {
	// Redirect is the console's address, which the provider checks against those registered.
	Redirect string `json:"redirect"`
	URL      string `json:"url,omitempty"`
	State    string `json:"state,omitempty"`
	Verifier string `json:"verifier,omitempty"`
	Code     string `json:"code,omitempty"`
}

func (o *OIDC) client(ctx context.Context, redirect string) (*oauth2.Config, error) {
	provider, err := o.discover(ctx)
	if err != nil {
		return nil, err
	}
	config := &oauth2.Config{
		ClientID: cmp.Or(o.ClientID, o.Audience), Endpoint: provider.Endpoint(), RedirectURL: redirect, Scopes: []string{oidc.ScopeOpenID, "email"},
	}
	// Some providers give groups only under this scope, and others refuse a scope that they do not know.
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	if provider.Claims(&offered) == nil && slices.Contains(offered.Scopes, "groups") {
		config.Scopes = append(config.Scopes, "groups")
	}
	return config, nil
}

// Start gives the provider's page to send the browser to.
func (o *OIDC) Start(ctx context.Context, redirect string) (Attempt, error) {
	config, err := o.client(ctx, redirect)
	if err != nil {
		return Attempt{}, err
	}
	a := Attempt{Redirect: redirect, State: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	a.URL = config.AuthCodeURL(a.State, oauth2.S256ChallengeOption(a.Verifier))
	return a, nil
}

// Finish exchanges the code that the browser came back with.
func (o *OIDC) Finish(ctx context.Context, m *model.Model, a Attempt) (*catalog.Token, error) {
	config, err := o.client(ctx, a.Redirect)
	if err != nil {
		return nil, err
	}
	if o.SecretFile == "" {
		config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	} else {
		secret, err := os.ReadFile(o.SecretFile)
		if err != nil {
			return nil, errors.New("this node cannot read its --oidc-secret-file")
		}
		config.ClientSecret = strings.TrimSpace(string(secret))
	}
	answer, err := config.Exchange(oidc.ClientContext(ctx, providerClient), a.Code, oauth2.VerifierOption(a.Verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its body may quote the request, and so the secret
		return nil, fmt.Errorf("the identity provider refused the sign-in (%s %s); "+
			"try again, or check --oidc-client-id and --oidc-secret-file", refusal.Response.Status, refusal.ErrorCode)
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrProviderDown, err)
	}
	text, _ := answer.Extra("id_token").(string)
	person, err := o.verify(ctx, text)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(person.Audience, config.ClientID) {
		return nil, fmt.Errorf("the ID token is for the audience %q, and not for the client %q; check --oidc-client-id", person.Audience, config.ClientID)
	}
	// The token gets no expiry, since an ID token lasts minutes and says nothing of the session.
	return o.tokenOf(m, person, o.claimsWithGroups(ctx, person, answer.AccessToken))
}

// claimsWithGroups falls back on the access token, since Keycloak by default puts roles only there.
// That has come straight from the provider for this sign-in, so it may be for any audience. One that cannot be verified is passed over, as many are opaque.
func (o *OIDC) claimsWithGroups(ctx context.Context, person signedToken, accessToken string) map[string]any {
	if groupsIn(person.claims, o.GroupsClaim) != nil || hasTooManyGroups(person.claims, o.GroupsClaim) {
		return person.claims
	}
	if access, err := o.verify(ctx, accessToken); err == nil && access.Subject == person.Subject {
		return access.claims
	}
	return person.claims
}

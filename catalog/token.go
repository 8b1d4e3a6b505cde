package catalog

import (
	"time"

	"dossier/model"
)

// Token is an API credential. Only the hash of its secret is kept.
type Token struct {
	ID   string     `json:"id"`
	Name string     `json:"name"`
	Role model.Role `json:"role"`
	// Sender, if set, is whose deliveries it makes and sees.
	Sender    string    `json:"sender,omitempty"`
	SHA256    []byte    `json:"sha256"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// Groups is set only for a token from the identity provider. Such a token is never stored.
	Groups []string `json:"-"`
	// SignIn is set only for a token that a pass stands in for. It names that sign-in.
	SignIn string `json:"-"`
}

// SignOut ends a sign-in, whose passes nothing else records.
type SignOut struct {
	SignIn string `json:"sign_in"`
	// Until is when they would have expired anyway.
	Until time.Time `json:"until"`
}

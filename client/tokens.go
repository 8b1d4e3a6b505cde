package client

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"dossier/model"
)

// Session is who the caller is.
type Session struct {
	Name string     `json:"name"`
	Role model.Role `json:"role"`
	// May has those of read, pii, deliver and administer that the role has.
	May []string `json:"may"`
	// Rules is a digest of what the role may see. When it changes, a client should drop what it has read.
	Rules     string    `json:"rules"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// Pass serves as a bearer token until then. It is given once, when it is made.
	Pass string `json:"pass,omitempty"`
}

// ConsoleLink gives an address that signs a browser in with this client's role, for a short while.
func (c *Client) ConsoleLink(ctx context.Context) (string, error) {
	session, err := call[Session](ctx, c, http.MethodPost, "/v1/session?link=true", nil)
	return c.Address + "/#pass=" + session.Pass, err
}

// NewToken asks for a token.
type NewToken struct {
	Role       model.Role `json:"role"`
	Sender     string     `json:"sender,omitempty"`
	Name       string     `json:"name,omitempty"`
	TTLSeconds int64      `json:"ttl_seconds,omitempty"`
}

// Token describes a token. Its secret is given once, when it is made.
type Token struct {
	ID        string     `json:"id"`
	Name      string     `json:"name"`
	Role      model.Role `json:"role"`
	Sender    string     `json:"sender,omitempty"`
	CreatedAt time.Time  `json:"created_at"`
	ExpiresAt time.Time  `json:"expires_at,omitzero"`
	Secret    string     `json:"token,omitempty"`
}

// CreateToken makes a token.
func (c *Client) CreateToken(ctx context.Context, request NewToken) (Token, error) {
	return call[Token](ctx, c, http.MethodPost, "/v1/admin/tokens", request)
}

// Tokens lists the tokens.
func (c *Client) Tokens(ctx context.Context) ([]Token, error) {
	return call[[]Token](ctx, c, http.MethodGet, "/v1/admin/tokens", nil)
}

// RevokeToken removes a token, given by ID or by a name that only it has.
func (c *Client) RevokeToken(ctx context.Context, idOrName string) (Token, error) {
	return call[Token](ctx, c, http.MethodDelete, "/v1/admin/tokens/"+url.PathEscape(idOrName), nil)
}

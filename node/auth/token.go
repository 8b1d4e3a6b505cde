package auth

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
)

// A token reads dossier_ID_SECRET. The prefix lets secret scanners find one.
const tokenPrefix = "dossier_"

// NewID returns a short random name.
func NewID() string { return strings.ToLower(rand.Text()[:10]) }

// NewToken makes a token: the record for the state, and the text to hand over once.
// The secret has 130 random bits, so one round of SHA-256 protects it.
func NewToken(id, name string, role model.Role, ttl time.Duration) (catalog.Token, string) {
	text := tokenPrefix + id + "_" + rand.Text()
	sum := sha256.Sum256([]byte(text))
	token := catalog.Token{ID: id, Name: name, Role: role, SHA256: sum[:], CreatedAt: time.Now().UTC()}
	if ttl > 0 {
		token.ExpiresAt = token.CreatedAt.Add(ttl)
	}
	return token, text
}

// AuthenticateToken finds the token that an Authorization header presents. It accepts neither passes nor a provider's tokens.
func AuthenticateToken(s *state.State, header []byte, now time.Time) (*catalog.Token, error) {
	scheme, text, _ := bytes.Cut(header, []byte(" "))
	text = bytes.TrimSpace(text)
	if !bytes.EqualFold(scheme, []byte("Bearer")) || len(text) == 0 {
		return nil, errors.New("send a token as `Authorization: Bearer TOKEN`; the first one is in admin.token, in the node's data folder")
	}
	id, _, _ := bytes.Cut(bytes.TrimPrefix(text, []byte(tokenPrefix)), []byte("_"))
	sum := sha256.Sum256(text)
	return findToken(s, string(id), sum[:], now)
}

func findToken(s *state.State, id string, sum []byte, now time.Time) (*catalog.Token, error) {
	token := s.Tokens.Get(id)
	if token == nil || subtle.ConstantTimeCompare(token.SHA256, sum) != 1 {
		return nil, errors.New("the token is unknown or revoked; make one with `dossier token create`")
	}
	if !token.ExpiresAt.IsZero() && now.After(token.ExpiresAt) {
		return nil, fmt.Errorf("the token expired at %s; make one with `dossier token create`", token.ExpiresAt.Format(time.RFC3339))
	}
	if token.Sender != "" && s.Model().Sender(token.Sender) == nil {
		return nil, fmt.Errorf("the token belongs to sender %s, which the model no longer has", token.Sender)
	}
	return token, nil
}

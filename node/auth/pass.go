package auth

import (
	"bytes"
	"cmp"
	"crypto/cipher"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/coordinator/state"
)

const (
	passPrefix = "dossier-pass_"
	// SessionLife is how long a sign-in lasts.
	SessionLife = 8 * time.Hour
	// LinkLife is short, since a link stays in terminals and in a browser's history.
	LinkLife = 15 * time.Minute
)

// Passes stand in for a token for a while, so that no browser keeps the token itself. Any node opens them, and none stores them.
type Passes struct{ Sealer cipher.AEAD }

type pass struct {
	ID     string   `json:"id"`
	SHA256 []byte   `json:"sha256,omitempty"`
	Name   string   `json:"name"`
	Groups []string `json:"groups,omitempty"`
	// SignIn and Ends are inherited by a pass that is made with this one. So a sign-in cannot be renewed for ever, and signing out ends its link too.
	SignIn  string    `json:"sign_in"`
	Ends    time.Time `json:"ends"`
	Expires time.Time `json:"expires"`
}

func isPass(text []byte) bool { return bytes.HasPrefix(text, []byte(passPrefix)) }

// Issue makes a pass that never outlasts its token.
func (p Passes) Issue(t *catalog.Token, life time.Duration, now time.Time) (text string, expires time.Time) {
	earlier := func(a, b time.Time) time.Time {
		if a.Before(b) {
			return a
		}
		return b
	}
	longest := now.Add(SessionLife)
	ends := earlier(longest, cmp.Or(t.ExpiresAt, longest)).UTC()
	expires = earlier(ends, now.Add(life).UTC())
	plain, _ := json.Marshal(pass{t.ID, t.SHA256, t.Name, t.Groups, cmp.Or(t.SignIn, NewID()), ends, expires})
	return passPrefix + base64.RawURLEncoding.EncodeToString(p.Sealer.Seal(nil, nil, plain, nil)), expires
}

// authenticate checks a pass against the state's tokens and roles, so that revoking a token ends its passes.
func (p Passes) authenticate(s *state.State, text string, now time.Time) (token *catalog.Token, err error) {
	sealed, _ := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(text, passPrefix))
	plain, _ := p.Sealer.Open(nil, nil, sealed, nil)
	var opened pass
	if json.Unmarshal(plain, &opened) != nil || now.After(opened.Expires) {
		return nil, errors.New("the sign-in has expired; sign in again, or get a new link from `dossier console`")
	}
	if s.SignOuts.Get(opened.SignIn) != nil {
		return nil, errors.New("that sign-in has been signed out; sign in again, or get a new link from `dossier console`")
	}
	if opened.SHA256 == nil {
		token, err = tokenForGroups(s.Model(), opened.ID, opened.Name, opened.Groups)
	} else {
		token, err = findToken(s, opened.ID, opened.SHA256, now)
	}
	if err != nil {
		return nil, err
	}
	limited := *token
	limited.SignIn, limited.ExpiresAt = opened.SignIn, opened.Ends
	return &limited, nil
}

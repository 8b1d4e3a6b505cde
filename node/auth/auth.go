// Package auth identifies callers, and starts each read with the caller's access, for HTTP, PostgreSQL's protocol and replicas alike.
//
// A caller presents one of three credentials: a token of Dossier's (token.go), a pass that stands in for one (pass.go),
// or a token of the site's identity provider (oidc.go). Service.Identify turns it into a Caller.
// Service.LookupRequest and Service.Query then apply that caller's role to documents and to SQL.
//
// Invariants:
//
//  1. The state has only the hash of a token, and nothing of a pass.
//  2. Roles are read from the state at each request. A pass ends when its token is revoked.
//  3. A node that knows that it has missed a change of access refuses every caller, except with EvenIfOutdated.
//  4. No read gives PII while the audit log is full, or after the node has gone too long without a leader.
package auth

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"

	"dossier/catalog"
	"dossier/coordinator"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/model/erased"
	"dossier/node/audit"
	"dossier/node/health"
	"dossier/node/past"
	"dossier/query/sql"
	"dossier/storage/table"
)

// Service identifies callers and starts their reads. It is safe for concurrent use.
type Service struct {
	Coordinator *coordinator.Coordinator
	Health      *health.Monitor
	Files       *table.Files // for the ledger's archive, which a system table shows
	OIDC        *OIDC        // nil without a provider
	Passes      Passes
	Audit       *audit.Log
	SQL         *sql.Service
	Past        *past.Service
	// Hiding lists the people who are being erased, and whom stored documents may still show.
	Hiding func(*state.State) *erased.List

	rules atomic.Pointer[versionedRules]
	// archivedModels has the *model.Model of each version that a lookup has needed from the archive.
	archivedModels sync.Map
}

// Freshness is how recent a caller's view of the state must be.
type Freshness int

// The kinds of freshness.
const (
	// Latest has all that was committed before the request, if there is a leader to ask.
	Latest Freshness = iota
	// Local asks the leader only about what it does not know, so that lookups cost no call.
	Local
	// EvenIfOutdated is like Latest, but also answers on a node that knows that it has missed a change of access, so that it can be diagnosed.
	EvenIfOutdated
)

// Caller is who asks, and the state that says what they may do.
type Caller struct {
	*catalog.Token
	Access  *model.Access
	Address netip.Addr
	State   *state.State
	// Stale is why the state may lack what other nodes have committed, if the leader was asked and did not answer.
	Stale error
}

// UnauthenticatedError says that the token is not accepted.
type UnauthenticatedError struct{ error }

// Identify finds who presents an Authorization header.
func (svc *Service) Identify(ctx context.Context, header []byte, from net.Addr, reads Freshness) (c Caller, err error) {
	if tcp, ok := from.(*net.TCPAddr); ok {
		c.Address = tcp.AddrPort().Addr().Unmap()
	}
	c.State = svc.Coordinator.State()
	if reads == Local {
		c.Token, err = svc.authenticate(ctx, c.State, header)
	}
	if reads != Local || err != nil || svc.Health.KnowsAccess(c.State) != nil {
		c.Stale = svc.Coordinator.Sync(ctx)
		c.State = svc.Coordinator.State()
		c.Token, err = svc.authenticate(ctx, c.State, header)
	}
	if outdated := svc.Health.KnowsAccess(c.State); outdated != nil && (reads != EvenIfOutdated || err != nil) {
		return c, outdated
	} else if errors.Is(err, ErrProviderDown) {
		return c, err
	} else if err != nil {
		return c, &UnauthenticatedError{err}
	}
	c.Access = c.State.Model().Access(c.Role)
	if c.State.Cluster.Unconfirmed && !c.Access.May(model.Administer) {
		return c, health.ErrUnconfirmed
	}
	return c, nil
}

func (svc *Service) authenticate(ctx context.Context, s *state.State, header []byte) (*catalog.Token, error) {
	switch _, text, _ := bytes.Cut(header, []byte(" ")); {
	case isPass(text):
		return svc.Passes.authenticate(s, string(text), svc.Coordinator.Latest())
	case svc.OIDC != nil && isProviderToken(string(text)):
		return svc.OIDC.Authenticate(ctx, s.Model(), strings.TrimSpace(string(text)))
	}
	return AuthenticateToken(s, header, svc.Coordinator.Latest())
}

// CanShowPII returns the reason why this node shows no PII to anyone just now, or nil.
func (svc *Service) CanShowPII() error { return cmp.Or(svc.Health.CanShowPII(), svc.Audit.HasRoom()) }

// Note adds to the audit log.
func (svc *Service) Note(c *Caller, action, object, detail string) error {
	return svc.Audit.Note(audit.Entry{Who: c.Name, Token: c.ID, Role: c.Role, Address: c.Address, Action: action, Object: object, Detail: detail})
}

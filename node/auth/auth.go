// Package gate is where every caller is identified and every read begins, over HTTP and PostgreSQL's protocol alike.
package auth

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"

	"dossier/catalog"
	"dossier/coordinator"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node/audit"
	"dossier/node/health"
	"dossier/node/intake"
	"dossier/query/sql"
)

// Service knows who may see what.
type Service struct {
	Coordinator *coordinator.Coordinator
	Health      *health.Monitor
	Intake      *intake.Intake
	OIDC        *OIDC // nil without a provider
	Passes      Passes
	Audit       *audit.Log
	SQL         *sql.Service

	rules atomic.Pointer[versionedRules]
}

// Freshness is how recent a caller's view of the state must be.
type Freshness int

// The kinds of freshness.
const (
	// Latest has all that was committed before the request, if there is a leader to ask.
	Latest Freshness = iota
	// Local asks the leader only about what it does not know, so that lookups cost no call.
	Local
	// Whatever is as Latest, but also answers on a node that knows itself out of date.
	Whatever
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

// UnknownError says that the token is not accepted.
type UnknownError struct{ error }

// Identify finds who presents an Authorization header.
func (g *Service) Identify(ctx context.Context, header []byte, from net.Addr, reads Freshness) (c Caller, err error) {
	if tcp, ok := from.(*net.TCPAddr); ok {
		c.Address = tcp.AddrPort().Addr().Unmap()
	}
	c.State = g.Coordinator.State()
	if reads == Local {
		c.Token, err = g.authenticate(ctx, c.State, header)
	}
	if reads != Local || err != nil || g.Health.KnowsAccess(c.State) != nil {
		c.Stale = g.Coordinator.Sync(ctx)
		c.State = g.Coordinator.State()
		c.Token, err = g.authenticate(ctx, c.State, header)
	}
	if outdated := g.Health.KnowsAccess(c.State); outdated != nil && (reads != Whatever || err != nil) {
		return c, outdated
	} else if errors.Is(err, ErrProviderDown) {
		return c, err
	} else if err != nil {
		return c, &UnknownError{err}
	}
	c.Access = c.State.Model().Access(c.Role)
	if c.State.Cluster.Unconfirmed && !c.Access.May(model.Administer) {
		return c, health.ErrUnconfirmed
	}
	return c, nil
}

func (g *Service) authenticate(ctx context.Context, s *state.State, header []byte) (*catalog.Token, error) {
	switch _, text, _ := bytes.Cut(header, []byte(" ")); {
	case IsPass(text):
		return g.Passes.Authenticate(s, string(text), g.Coordinator.Latest())
	case g.OIDC != nil && g.OIDC.Takes(string(text)):
		return g.OIDC.Authenticate(ctx, s.Model(), strings.TrimSpace(string(text)))
	}
	return Authenticate(s, header, g.Coordinator.Latest())
}

// NoPII says why this node shows no PII to anyone just now, if so.
func (g *Service) NoPII() error { return cmp.Or(g.Health.CanShowPII(), g.Audit.HasRoom()) }

// Note adds to the audit log.
func (g *Service) Note(c *Caller, action, object, detail string) {
	g.Audit.Note(audit.Entry{Who: c.Name, Token: c.ID, Role: c.Role, Address: c.Address, Action: action, Object: object, Detail: detail})
}

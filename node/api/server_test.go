package api

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node/auth"
	"dossier/query/lookup"
	"dossier/storage/store"
)

// fakeNode stands in for the server's dependencies, and records the calls that have an effect.
// The embedded interfaces are nil, so any other call panics, and the request gets a 500.
type fakeNode struct {
	Coordinator
	Auth
	Lookups
	Health
	Metrics

	// Each is what one method returns.
	syncErr, doErr, spreadErr, journalErr, getErr, canLookUpErr, lakeErr error
	// narrowsAccess makes a command change who may see what.
	narrowsAccess bool

	state *state.State
	calls []string
}

func (f *fakeNode) record(call string, err error) error {
	f.calls = append(f.calls, call)
	return err
}

func (f *fakeNode) State() *state.State               { return f.state }
func (f *fakeNode) Sync(context.Context) error        { return f.syncErr }
func (f *fakeNode) Spread(context.Context) error      { return f.record("spread", f.spreadErr) }
func (f *fakeNode) SyncJournal(context.Context) error { return f.record("journal", f.journalErr) }
func (f *fakeNode) LeaderSilence() time.Duration      { return 0 }
func (f *fakeNode) CanLookUp() error                  { return f.canLookUpErr }
func (f *fakeNode) StoreFails() bool                  { return false }
func (f *fakeNode) LakeError() error                  { return f.lakeErr }
func (f *fakeNode) NoteResponse(string, int)          {}
func (f *fakeNode) NoteLookup(time.Time)              {}

func (f *fakeNode) Do(context.Context, plan.Command) (uint64, error) {
	if f.narrowsAccess {
		f.state = f.state.Draft()
		f.state.Cluster.Access++
	}
	return 0, f.record("do", f.doErr)
}

// Identify takes the header for the name of a role.
func (f *fakeNode) Identify(_ context.Context, header []byte, _ net.Addr, _ auth.Freshness) (auth.Caller, error) {
	if len(header) == 0 {
		return auth.Caller{}, problem(fasthttp.StatusUnauthorized, "no token")
	}
	role := model.Role(header)
	return auth.Caller{Token: &catalog.Token{Role: role}, Access: f.state.Model().Access(role), State: f.state, Stale: f.syncErr}, nil
}

func (f *fakeNode) LookupRequest(_ *state.State, access *model.Access, name string, sawPII func(string) error) lookup.Request {
	return lookup.Request{Access: access, Document: name, SawPII: sawPII}
}

func (f *fakeNode) Note(_ *auth.Caller, action, _, _ string) error {
	f.calls = append(f.calls, "audit "+action)
	return nil
}

func (f *fakeNode) Get(_ context.Context, r lookup.Request, key []string, _ []byte) (lookup.Document, error) {
	if err := f.record(fmt.Sprint("get ", r.Document, key), f.getErr); err != nil {
		return lookup.Document{}, err
	}
	_ = r.SawPII(key[0])
	return lookup.Document{Body: []byte(`{"id":1}`), Hash: 0xabc}, nil
}

type exchange struct {
	name, request, etag string
	role                model.Role
	node                fakeNode

	status int
	body   string // a part of it
	calls  []string
}

func (e exchange) run(t *testing.T) {
	f := &e.node
	f.state = state.New().Draft()
	f.state.Tokens.Put("t1", &catalog.Token{ID: "t1"})
	s := &Server{
		Coordinator: f, Auth: f, Lookups: f, Health: f, Metrics: f, Budget: store.NewBudget(1<<30, time.Second),
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)), stopping: t.Context(), working: t.Context(),
	}
	var ctx fasthttp.RequestCtx
	method, path, _ := strings.Cut(e.request, " ")
	ctx.Request.SetRequestURI(path)
	ctx.Request.Header.SetMethod(method)
	ctx.Request.Header.Set("Authorization", string(e.role))
	ctx.Request.Header.Set("If-None-Match", e.etag)
	s.handle(&ctx)
	if status, body := ctx.Response.StatusCode(), string(ctx.Response.Body()); status != e.status || !strings.Contains(body, e.body) {
		t.Errorf("got %d %s; want %d with %q", status, body, e.status, e.body)
	}
	if !slices.Equal(f.calls, e.calls) {
		t.Errorf("the calls were %q; want %q", f.calls, e.calls)
	}
}

var errDown = errors.New("it is down")

func TestALookupReadsTheStoreOnlyWhenAdmittedAndTellsAbsenceFromOutage(t *testing.T) {
	const get = "GET /v1/documents/policy/P1"
	tried, given := []string{"get policy[P1]"}, []string{"get policy[P1]", "audit read"}
	absent := &lookup.UnservableError{Reason: lookup.NotFound}
	for _, e := range []exchange{
		{name: "found", request: get, role: model.Reader, status: 200, body: `{"id":1}`, calls: given},
		{name: "unchanged", request: get, role: model.Reader, etag: `"abc"`, status: 304, calls: given},
		{name: "no leader", request: get, role: model.Reader, node: fakeNode{syncErr: errDown}, status: 200, calls: given},
		{name: "slash in a key", request: get + "%2Fa/b", role: model.Reader, status: 200, calls: []string{"get policy[P1/a b]", "audit read"}},
		{name: "absent", request: get, role: model.Reader, node: fakeNode{getErr: absent}, status: 404, calls: tried},
		{name: "store down", request: get, role: model.Reader, node: fakeNode{getErr: errDown}, status: 503, calls: tried},
		{name: "store not checked", request: get, role: model.Reader, node: fakeNode{canLookUpErr: errDown}, status: 503},
		{name: "no token", request: get, status: 401},
		{name: "role that may not read", request: get, role: model.Joiner, status: 403},
	} {
		t.Run(e.name, e.run)
	}
}

func TestARevocationWaitsForOtherNodesAndSaysIfTheLakeLacksIt(t *testing.T) {
	refusal := &plan.Refusal{Reason: plan.Conflict}
	const audit, unsure, untold = "audit revoke token", "may or may not have taken effect", "backup could not be told"
	for _, e := range []exchange{
		{name: "access changes", node: fakeNode{narrowsAccess: true}, status: 200, calls: []string{"do", "spread", "journal", audit, "journal"}},
		{name: "access stays", status: 200, calls: []string{"do", "journal", audit, "journal"}},
		{name: "journal fails", node: fakeNode{journalErr: errDown}, status: 503, body: untold, calls: []string{"do", "journal", audit, "journal"}},
		{name: "lake down", node: fakeNode{lakeErr: errDown, journalErr: errDown}, status: 503, body: untold, calls: []string{"do", audit, "journal"}},
		{name: "a node lags", node: fakeNode{narrowsAccess: true, spreadErr: errDown}, status: 503, body: unsure, calls: []string{"do", "spread"}},
		{name: "reply lost", node: fakeNode{doErr: errDown}, status: 503, body: unsure, calls: []string{"do"}},
		{name: "refused", node: fakeNode{doErr: refusal}, status: 409, calls: []string{"do"}},
		{name: "no leader", node: fakeNode{syncErr: errDown}, status: 503},
	} {
		e.request, e.role = "DELETE /v1/admin/tokens/t1", model.Admin
		t.Run(e.name, e.run)
	}
}

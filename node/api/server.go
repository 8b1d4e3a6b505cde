// Package api is the HTTP API. The table in routes.go lists its endpoints, and dependencies.go what it needs of the node.
//
// A request is admitted (route, token, permission, precheck), handled, audited and counted, in that order.
//
// Invariants:
//
//  1. Every path under /v1 or /iceberg needs a token, and a route's permission is checked before its handler reads the body.
//  2. A handler returns its error, and problemOf gives a status to any that has none.
//  3. A command that narrows who may see what succeeds only once every node with a lease has it.
//  4. Cursors are sealed, since the keys in them may be PII.
//  5. openapi.yaml has exactly the routes of the table, which a test demands.
package api

import (
	"context"
	"crypto/cipher"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime/debug"
	"time"

	"github.com/valyala/fasthttp"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node/auth"
)

const (
	// stallTimeout is how long a client may send or take nothing.
	stallTimeout = 2 * time.Minute
	// answerTimeout is how long a client may take over a whole answer, other than a download.
	answerTimeout = 10 * time.Minute
	// commandTimeout is how long a request waits for the coordinator.
	commandTimeout = 10 * time.Second
	// journalPatience is how long it then waits for the journal.
	journalPatience = 2 * time.Second
	// After longestWait, ?wait=true answers with things as they stand.
	longestWait = time.Hour
	// A connection keeps no larger buffer between requests.
	keptBodyBytes = 1 << 20
	// longestSilence is how long a wait goes on without a leader.
	longestSilence = 15 * time.Second
)

// Server serves the API. All its fields must be set, unless their comments say otherwise.
type Server struct {
	Coordinator Coordinator
	Auth        Auth
	Passes      Passes
	Provider    IdentityProvider // nil without one
	Lookups     Lookups
	Budget      Budget
	Intake      Intake
	Webhooks    Webhooks
	Replicas    Replicas
	Subjects    Subjects
	Health      Health
	Activity    Activity
	Metrics     Metrics

	// ParseModel parses and checks a model, its SQL included.
	ParseModel func(context.Context, []model.File) (*model.Model, error)
	// Backup gives the content of a backup file.
	Backup func(*state.State) []byte
	// Invite turns a token's secret into a join token. It is nil on a node without a cluster port.
	Invite func(secret string) string

	// Node is this node's ID.
	Node string
	// Lease is how long the node may go without hearing a leader before its answers say that it lags.
	Lease time.Duration
	// Cursors seals cursors. It has the same key on all nodes.
	Cursors cipher.AEAD
	// Origins are the sites whose pages may call the API, if any.
	Origins []string
	Limits  catalog.Limits
	// MostConnections is a limit that leaves the node file descriptors for its own work.
	MostConnections int
	Log             *slog.Logger

	// stopping ends waits as soon as the node begins to stop. working lasts until requests have had time to finish.
	stopping, working context.Context
}

// Serve answers requests until the context ends, and then gives those under way a moment to finish.
func (s *Server) Serve(ctx context.Context, listener net.Listener, grace time.Duration) error {
	working, stopWorking := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWorking()
	s.stopping, s.working = ctx, working
	server := &fasthttp.Server{
		ExpectHandler: s.expect, ErrorHandler: malformed,
		Logger: slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug), SecureErrorLogMessage: true, NoDefaultServerHeader: true,
		// With streaming, the body size is only how much is read before the handler may refuse it.
		StreamRequestBody: true, MaxRequestBodySize: 1, DisablePreParseMultipartForm: true,
		ReadBufferSize:  32 << 10, // a 4 KiB key, percent-encoded, and a token
		WriteBufferSize: 32 << 10, // most documents and their headers in one write
		ReadTimeout:     30 * time.Second, WriteTimeout: answerTimeout, IdleTimeout: stallTimeout, CloseOnShutdown: true,
	}
	server.Handler = s.limitConnections(server, s.handle)
	fasthttp.SetBodySizePoolLimit(keptBodyBytes, keptBodyBytes)
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	select {
	case err := <-served:
		return err
	case <-ctx.Done():
	}
	graceCtx, cancel := context.WithTimeout(working, grace)
	defer cancel()
	_ = listener.Close() // Shutdown misses a listener that Serve has not yet noted
	if server.ShutdownWithContext(graceCtx) != nil && graceCtx.Err() != nil {
		s.Log.Warn("stopped with requests under way")
	}
	return nil
}

func (s *Server) handle(ctx *fasthttp.RequestCtx) {
	defer func() {
		if value := recover(); value != nil {
			s.Log.Error("a request crashed", "error", fmt.Sprint(value), "stack", string(debug.Stack()))
			writeProblem(ctx, problem(fasthttp.StatusInternalServerError, "the node failed on this request; its log has the cause"))
		}
	}()
	if s.allowOrigin(ctx) {
		return
	}
	r, route, err := s.admit(ctx)
	if err == nil {
		err = route.handle(s, r)
	}
	if err == nil && route.audited != "" {
		if failed := s.Auth.Note(&r.Caller, route.audited, string(r.Path()), ""); failed != nil && route.needs&model.SeePII != 0 {
			ctx.Response.Reset()
			err = failed
		}
	}
	if err != nil {
		writeProblem(ctx, err)
	}
	if len(ctx.Response.Header.Peek("Cache-Control")) == 0 {
		ctx.Response.Header.Set("Cache-Control", "no-store")
	}
	s.count(ctx, route)
}

func (s *Server) count(ctx *fasthttp.RequestCtx, found *route) {
	if found == nil {
		s.Metrics.NoteResponse("none", ctx.Response.StatusCode())
		return
	}
	s.Metrics.NoteResponse(found.name, ctx.Response.StatusCode())
	if found.reads == auth.Local {
		s.Metrics.NoteLookup(ctx.Time())
	}
}

// expect refuses an upload before the client sends it, where the client asks first.
func (s *Server) expect(ctx *fasthttp.RequestCtx) int {
	if _, route, err := s.admit(ctx); err != nil {
		writeProblem(ctx, err)
		s.count(ctx, route)
		return ctx.Response.StatusCode()
	}
	return fasthttp.StatusContinue
}

func malformed(ctx *fasthttp.RequestCtx, err error) {
	if errors.As(err, new(*fasthttp.ErrSmallBuffer)) {
		const detail = "the URL and headers are longer than 32 KiB; for a document's key, see --max-key-size"
		writeProblem(ctx, problem(fasthttp.StatusRequestHeaderFieldsTooLarge, detail))
		return
	}
	writeProblem(ctx, problem(fasthttp.StatusBadRequest, "the request is cut short or is not HTTP/1.1"))
}

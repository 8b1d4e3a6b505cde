package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/node/auth"
)

const (
	maxJSONBytes    = 16 << 20
	usualListLength = 50
	longestList     = 1000
)

// request is one call. fasthttp reuses its bytes afterwards, so all that is kept is copied to strings.
type request struct {
	*fasthttp.RequestCtx
	auth.Caller
	values []string // the path's variable segments, decoded
	// reads is the context for reading documents, on the routes that are budgeted.
	reads context.Context
}

func (r *request) query(name string) string { return string(r.QueryArgs().Peek(name)) }

func (r *request) flag(name string) (bool, error) {
	if !r.QueryArgs().Has(name) {
		return false, nil
	}
	set, err := strconv.ParseBool(cmp.Or(r.query(name), "true"))
	if err != nil {
		return false, problem(fasthttp.StatusBadRequest, "%s must be true or false", name)
	}
	return set, nil
}

// number reads a query parameter. Absent or zero, it is the fallback.
func (r *request) number(name string, fallback uint64) (uint64, error) {
	n, err := strconv.ParseUint(cmp.Or(r.query(name), "0"), 10, 64)
	if err != nil {
		return 0, problem(fasthttp.StatusBadRequest, "%s must be a whole number", name)
	}
	return cmp.Or(n, fallback), nil
}

func (r *request) limit() (int, error) {
	limit, err := r.number("limit", usualListLength)
	if limit > longestList {
		err = problem(fasthttp.StatusBadRequest, "limit may be at most %d", longestList)
	}
	return int(limit), err
}

// time reads a query parameter. Absent, it is nil.
func (r *request) time(name string) (*time.Time, error) {
	if !r.QueryArgs().Has(name) {
		return nil, nil
	}
	// An offset's plus sign arrives as a space unless the caller escaped it.
	at, err := time.Parse(time.RFC3339, strings.ReplaceAll(r.query(name), " ", "+"))
	if err != nil {
		return nil, problem(fasthttp.StatusBadRequest, "%s must be a time with an offset, such as 2026-01-31T10:00:00Z", name)
	}
	return &at, nil
}

// id reads the first path value as a number. Anything else is 0, which nothing has.
func (r *request) id() uint64 {
	id, _ := strconv.ParseUint(r.values[0], 10, 64)
	return id
}

// errCutShort is the only way that a body ends early.
var errCutShort = problem(fasthttp.StatusBadRequest, "the upload stopped before its end, so nothing was accepted; send it again")

// body streams a request's body. fasthttp ends a body whose client has gone
// with a plain EOF, so the bytes are counted against Content-Length.
type body struct {
	request *request
	read    int
}

func (b *body) Read(p []byte) (int, error) {
	stream := b.request.RequestBodyStream()
	if stream == nil {
		return 0, io.EOF
	}
	_ = b.request.SetReadDeadline(time.Now().Add(stallTimeout)) // a dead connection fails the read
	n, err := stream.Read(p)
	b.read += n
	if err != nil && (err != io.EOF || b.read < b.request.Request.Header.ContentLength()) { // only a bare EOF is a clean end
		b.request.SetConnectionClose()
		return n, errCutShort
	}
	return n, err
}

func (r *request) readJSON(into any) error {
	decoder := json.NewDecoder(io.LimitReader(&body{request: r}, maxJSONBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return problem(fasthttp.StatusBadRequest, "the body is not the JSON that this endpoint takes, or is over 16 MiB: %v", err)
	}
	return nil
}

func (r *request) writeJSON(status int, answer any) error {
	return writeJSON(r.RequestCtx, status, "application/json", answer)
}

func writeJSON(ctx *fasthttp.RequestCtx, status int, contentType string, answer any) error {
	ctx.SetStatusCode(status)
	ctx.SetContentType(contentType)
	ctx.Response.Header.Set("X-Content-Type-Options", "nosniff")
	ctx.ResetBody()
	encoder := json.NewEncoder(ctx)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(answer)
}

// refresh moves the request on to the leader's state, if there is a leader.
func (s *Server) refresh(r *request) {
	r.Stale = s.Coordinator.Sync(s.working)
	r.State = s.Coordinator.State()
}

// notFound is a 404 only if the node can be sure.
func (r *request) notFound(format string, args ...any) error {
	return cmp.Or[error](r.Stale, problem(fasthttp.StatusNotFound, format, args...))
}

// do carries out a command, and moves the request on to the state after it. If
// the command narrows who may see what, it also waits until all nodes go by that.
func (s *Server) do(r *request, command plan.Command) (uint64, error) {
	if r.Stale != nil {
		return 0, r.Stale
	}
	ctx, cancel := context.WithTimeout(s.working, commandTimeout)
	defer cancel()
	id, err := s.Coordinator.Do(ctx, command)
	if err == nil && s.Coordinator.State().Cluster.Access != r.State.Cluster.Access {
		err = s.Coordinator.Spread(ctx)
	}
	if err == nil && s.Health.LakeError() == nil {
		keepCtx, cancel := context.WithTimeout(ctx, keepingPatience)
		defer cancel()
		_ = s.Coordinator.SyncJournal(keepCtx) // revoking a token must not depend on the lake, and the journal catches up
	}
	r.State = s.Coordinator.State()
	if err != nil && !errors.As(err, new(*plan.Refusal)) {
		err = fmt.Errorf("the cluster did not confirm the request, which may or may not have taken effect: %w", err)
	}
	return id, err
}

// waitIfAsked moves the request on to a state that satisfies the condition, if it has ?wait=true.
func (s *Server) waitIfAsked(r *request, condition func(*state.State) bool) (asked bool, err error) {
	asked, err = r.flag("wait")
	if asked {
		// A node that is cut off would wait for what it cannot hear of. The answer shows how far things are.
		for started, timeout := time.Now(), context.DeadlineExceeded; errors.Is(timeout, context.DeadlineExceeded) && time.Since(started) < longestWait; {
			if s.Coordinator.LeaderSilence() > longestSilence {
				s.refresh(r)
				if !condition(r.State) && r.Stale != nil {
					return asked, errCutOff
				}
			}
			ctx, cancel := context.WithTimeout(s.stopping, time.Second)
			r.State, timeout = s.Coordinator.Await(ctx, condition)
			cancel()
		}
	}
	return asked, err
}

var errCutOff = fmt.Errorf("%w, so it cannot tell how things stand; ask another node", state.ErrNotLeader)

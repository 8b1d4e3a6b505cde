package api

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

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

// notFound is a 404, unless the request's state may be stale: the thing may then exist on other nodes, and the error says why it is stale.
func (r *request) notFound(format string, args ...any) error {
	return cmp.Or[error](r.Stale, problem(fasthttp.StatusNotFound, format, args...))
}

func (r *request) page() (skip, limit int, err error) {
	limit, limitErr := r.limit()
	skipped, skipErr := r.number("skip", 0)
	return int(min(skipped, math.MaxInt32)), limit, cmp.Or(limitErr, skipErr)
}

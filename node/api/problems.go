package api

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/valyala/fasthttp"

	"dossier/client"
	"dossier/coordinator/plan"
	"dossier/ingest"
	"dossier/model"
	"dossier/model/check"
	"dossier/node/auth"
	"dossier/query/lookup"
	"dossier/query/sql"
	"dossier/query/sql/engine"
	"dossier/storage/ledger"
)

const retryAfterSeconds = "5"

var (
	planStatuses = map[plan.Reason]int{
		plan.NotFound: fasthttp.StatusNotFound,
		plan.Conflict: fasthttp.StatusConflict,
		plan.Invalid:  fasthttp.StatusUnprocessableEntity,
		plan.Outdated: fasthttp.StatusServiceUnavailable,
	}
	lookupStatuses = map[lookup.Reason]int{
		lookup.NotFound:   fasthttp.StatusNotFound,
		lookup.BadKey:     fasthttp.StatusBadRequest,
		lookup.KeyTooLong: fasthttp.StatusRequestURITooLong,
		lookup.Forbidden:  fasthttp.StatusForbidden,
		lookup.Conflict:   fasthttp.StatusConflict,
		lookup.TooLarge:   fasthttp.StatusUnprocessableEntity,
		lookup.Expired:    fasthttp.StatusGone,
		lookup.NotBuilt:   fasthttp.StatusServiceUnavailable,
		lookup.Unreadable: fasthttp.StatusServiceUnavailable,
	}
)

func problem(status int, format string, args ...any) *client.Problem {
	return &client.Problem{Type: "about:blank", Title: fasthttp.StatusMessage(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// problemOf gives an error its status. An error of no known type comes from
// a disk, the lake, the store or Raft, so it gets 503, and the client may retry.
func problemOf(err error) *client.Problem {
	if p, ok := errors.AsType[*client.Problem](err); ok {
		return p
	}
	status := fasthttp.StatusServiceUnavailable
	if refusal, ok := errors.AsType[*plan.Refusal](err); ok {
		status = planStatuses[refusal.Reason]
	} else if refusal, ok := errors.AsType[*lookup.UnservableError](err); ok {
		status = lookupStatuses[refusal.Reason]
	} else if unrouted, ok := errors.AsType[*model.RouteError](err); ok {
		status = fasthttp.StatusUnprocessableEntity
		if unrouted.Forbidden {
			status = fasthttp.StatusForbidden
		}
	}
	switch {
	case errors.As(err, new(*auth.UnauthenticatedError)):
		status = fasthttp.StatusUnauthorized
	case errors.As(err, new(*sql.ForbiddenError)):
		status = fasthttp.StatusForbidden
	case errors.As(err, new(*engine.Error)), errors.As(err, new(check.Problems)):
		status = fasthttp.StatusUnprocessableEntity
	case errors.As(err, new(*ledger.GoneError)):
		status = fasthttp.StatusGone
	case errors.As(err, new(*ingest.TooLargeError)):
		status = fasthttp.StatusRequestEntityTooLarge
	}
	return problem(status, "%v", err)
}

func writeProblem(ctx *fasthttp.RequestCtx, err error) {
	p := problemOf(err)
	switch p.Status {
	case fasthttp.StatusServiceUnavailable:
		ctx.Response.Header.Set("Retry-After", retryAfterSeconds)
	case fasthttp.StatusUnauthorized:
		ctx.Response.Header.Set("WWW-Authenticate", "Bearer")
	}
	if ctx.Request.Header.ContentLength() != 0 && !ctx.IsGet() {
		ctx.SetConnectionClose() // or the rest of the body would be read before the answer is sent
	}
	if bytes.HasPrefix(ctx.URI().PathOriginal(), []byte("/"+icebergRoot+"/")) {
		writeIcebergError(ctx, p)
		return
	}
	_ = writeJSON(ctx, p.Status, "application/problem+json", p) // it writes plain data to memory
}

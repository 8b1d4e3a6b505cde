package api

import (
	"slices"

	"github.com/valyala/fasthttp"

	"dossier/client"
)

// allowOrigin lets the listed sites' pages read the answer, and reports whether it has answered a preflight.
func (s *Server) allowOrigin(ctx *fasthttp.RequestCtx) (answered bool) {
	if len(s.Origins) == 0 {
		return false
	}
	header, origin := &ctx.Response.Header, string(ctx.Request.Header.Peek("Origin"))
	header.Set("Vary", "Origin")
	if !slices.Contains(s.Origins, origin) {
		return false
	}
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", "ETag, Location, Retry-After, "+client.LagHeader+", "+client.NextHeader+", "+client.SkippedHeader)
	if !ctx.IsOptions() {
		return false
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, PUT, DELETE")
	header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Idempotency-Key, If-None-Match")
	header.Set("Access-Control-Max-Age", "600")
	ctx.SetStatusCode(fasthttp.StatusNoContent)
	return true
}

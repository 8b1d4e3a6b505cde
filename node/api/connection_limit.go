package api

import (
	"github.com/valyala/fasthttp"
)

// limitConnections answers a new connection past the limit with a 503, and closes it. Those that came earlier go on.
// fasthttp's own limit would write its refusal, and so wait for a TLS handshake, in the loop that accepts connections.
func (s *Server) limitConnections(server *fasthttp.Server, next fasthttp.RequestHandler) fasthttp.RequestHandler {
	return func(ctx *fasthttp.RequestCtx) {
		if ctx.ConnRequestNum() > 1 || int(server.GetOpenConnectionsCount()) <= s.MostConnections {
			next(ctx)
			return
		}
		writeProblem(ctx, problem(fasthttp.StatusServiceUnavailable,
			"this node already has %d HTTP connections, which is half its limit on open files; close some that are idle, or raise LimitNOFILE",
			s.MostConnections))
		ctx.SetConnectionClose()
		s.count(ctx, nil)
	}
}

// Package accept runs a TCP server's connections, up to a limit. A client past the limit is told so at once,
// where a listener that stopped accepting would leave it waiting in the kernel's queue.
//
// Every connection is closed when its handler returns or the context ends, and no handler outlives [Serve].
package accept

import (
	"context"
	"net"
	"sync"
	"time"
)

const (
	// refusalTimeout is how long a client has to hear that it is refused.
	refusalTimeout = 5 * time.Second
	retryAfter     = 50 * time.Millisecond
)

// Handler speaks on one connection. The connection is closed when it returns, or when the context ends.
type Handler func(ctx context.Context, conn net.Conn)

// Serve passes up to most connections at once to serve, and further ones to refuse. It returns once the context and all handlers have ended.
// Refusing takes a few messages, so it has the same limit; past that too, connections are only closed.
func Serve(ctx context.Context, listener net.Listener, most int, serve, refuse Handler) {
	var running sync.WaitGroup
	defer running.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	tryStart := func(slots chan struct{}, handle Handler, conn net.Conn) bool {
		select {
		case slots <- struct{}{}:
		default:
			return false
		}
		running.Go(func() {
			defer conn.Close()
			defer func() { <-slots }()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			handle(ctx, conn)
		})
		return true
	}
	refuseBriefly := func(ctx context.Context, conn net.Conn) {
		_ = conn.SetDeadline(time.Now().Add(refusalTimeout)) // a dead connection fails the read
		refuse(ctx, conn)
	}
	serving, refusing := make(chan struct{}, most), make(chan struct{}, most)
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			time.Sleep(retryAfter) // out of file descriptors, or closed
		} else if !tryStart(serving, serve, conn) && !tryStart(refusing, refuseBriefly, conn) {
			_ = conn.Close()
		}
	}
}

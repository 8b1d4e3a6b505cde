package api

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const hangUpCheckEvery = 250 * time.Millisecond

// whileConnected ends when the client hangs up, which fasthttp does not notice while a handler runs.
func whileConnected(ctx context.Context, conn net.Conn) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	socket, err := conn.(syscall.Conn).SyscallConn()
	go func() {
		for err == nil && ctx.Err() == nil {
			time.Sleep(hangUpCheckEvery)
			polled := []unix.PollFd{{Events: unix.POLLRDHUP}}
			err = socket.Control(func(fd uintptr) { polled[0].Fd = int32(fd); _, _ = unix.Poll(polled, 0) })
			if polled[0].Revents != 0 {
				break
			}
		}
		cancel(errors.New("the client has hung up"))
	}()
	return ctx, func() { cancel(nil) }
}

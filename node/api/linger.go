package api

import (
	"errors"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

const lingerTimeout = 10 * time.Second

// Lingering makes a listener's connections read on for a moment after they are
// closed. Closing with unread bytes sends a reset, and a client that is still
// uploading would see that in place of the answer that says why it was refused.
func Lingering(listener *net.TCPListener) net.Listener { return lingeringListener{listener} }

type lingeringListener struct{ *net.TCPListener }

func (l lingeringListener) Accept() (net.Conn, error) {
	conn, err := l.AcceptTCP()
	// fasthttp would take a lack of file descriptors for the listener's end, and the node would stop.
	for errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		time.Sleep(50 * time.Millisecond)
		conn, err = l.AcceptTCP()
	}
	if err != nil {
		return nil, err
	}
	return &lingeringConn{TCPConn: conn}, nil
}

type lingeringConn struct {
	*net.TCPConn
	reading atomic.Bool
}

func (c *lingeringConn) Read(p []byte) (int, error) {
	c.reading.Store(true)
	defer c.reading.Store(false)
	return c.TCPConn.Read(p)
}

func (c *lingeringConn) Close() error {
	if c.reading.Load() { // it is idle, and the server is stopping
		return c.TCPConn.Close()
	}
	go func() {
		_, _ = c.CloseWrite(), c.SetReadDeadline(time.Now().Add(lingerTimeout))
		_, _ = io.Copy(io.Discard, c.TCPConn)
		_ = c.TCPConn.Close()
	}()
	return nil
}

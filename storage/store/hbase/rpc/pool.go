package rpc

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
)

// Lane chooses one of a server's connections, so that lookups do not queue behind a rebuild's bytes.
type Lane int

// Quick is for calls that somebody waits for, and Bulk for those that may be large.
const (
	Quick Lane = iota
	Bulk
)

// For this long after a dial has failed, its error is the answer. That spares the server and the KDC a dial for each call.
const (
	redialPause  = 200 * time.Millisecond
	refusedPause = 2 * time.Second
)

var errClosed = finalError{errors.New("the client is closed")}

// endpoint is what one connection is for.
type endpoint struct {
	address string
	service service
	lane    Lane
}

// pool has at most one connection to each endpoint. One that has failed is replaced at its next use.
type pool struct {
	security
	// life ends when the client is closed.
	life context.Context

	mu    sync.Mutex
	dials map[endpoint]*dialling
}

// dialling is a dial and its outcome, which may be read once done is closed.
type dialling struct {
	done       chan struct{}
	connection *connection
	err        error
	ended      time.Time
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func (d *dialling) isSpent() bool {
	switch {
	case !isClosed(d.done):
		return false
	case d.err != nil && isFinal(d.err):
		return time.Since(d.ended) > refusedPause
	case d.err != nil:
		return time.Since(d.ended) > redialPause
	default:
		return isClosed(d.connection.broken)
	}
}

// connect shares one dial among all callers. The dial outlasts any of them that gives up.
func (p *pool) connect(ctx context.Context, to endpoint) (*connection, error) {
	if p.life.Err() != nil {
		return nil, errClosed
	}
	p.mu.Lock()
	d := p.dials[to]
	if d == nil || d.isSpent() {
		d = &dialling{done: make(chan struct{})}
		p.dials[to] = d
		go p.open(d, to)
	}
	p.mu.Unlock()
	select {
	case <-d.done:
		return d.connection, d.err
	case <-ctx.Done():
		return nil, errors.New("the connection and its login have not been made in time; check that it runs, and the KDC if there is one")
	}
}

// open lasts as long as the connection.
func (p *pool) open(d *dialling, to endpoint) {
	s, err := p.dial(p.life, to.address, to.service)
	if errors.As(err, new(*Exception)) {
		// The server has refused a ticket, which may be from before its new keys. The next one comes from the KDC.
		s, err = p.dial(p.life, to.address, to.service)
	}
	if err != nil {
		d.err, d.ended = err, time.Now()
		close(d.done)
		return
	}
	d.connection = newConnection(s)
	close(d.done)
	select {
	case <-d.connection.broken:
	case <-p.life.Done():
		d.connection.fail(errClosed)
	}
}

// call makes one attempt, of at most that long.
func (p *pool) call(ctx context.Context, limit time.Duration, to endpoint, method string, request, response proto.Message) (cells cellBlock, err error) {
	if deadline, ok := ctx.Deadline(); !ok || time.Until(deadline) > limit {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	c, err := p.connect(ctx, to)
	if err == nil {
		cells, err = c.call(ctx, method, request, response)
	}
	if err != nil {
		return nil, atServer(to.address, err)
	}
	return cells, nil
}

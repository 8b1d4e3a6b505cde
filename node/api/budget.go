package api

import (
	"io"
	"net"
	"sync"
	"time"

	"dossier/storage/store"
)

// budgeted is for the endpoints that read documents. Their reads, with r.reads as the context, draw on the node's budget,
// and a large answer keeps its room until the client has taken it.
func budgeted(handle func(*Server, *request) error) func(*Server, *request) error {
	return func(s *Server, r *request) error {
		var claim *store.Claim
		r.reads, claim = s.Budget.Claim(s.working)
		held := false
		defer func() {
			if !held {
				claim.Release()
			}
		}()
		err := handle(s, r)
		if err == nil && len(r.Response.Body()) > store.FreeBytes {
			holdAnswer(r, claim)
			held = true
		}
		return err
	}
}

// spareBodies has the buffers of held answers that have been sent. holdAnswer gives one to fasthttp for each buffer that it takes away.
var spareBodies = sync.Pool{New: func() any { return new([]byte) }}

// holdAnswer turns the answer into a stream, since only by closing one does fasthttp tell that it is done with a body.
func holdAnswer(r *request, claim *store.Claim) {
	buffer := spareBodies.Get().(*[]byte)
	*buffer = r.Response.SwapBody((*buffer)[:0])
	claim.RetainAnswer(cap(*buffer))
	r.SetBodyStream(&heldAnswer{buffer: buffer, unsent: *buffer, claim: claim, conn: r.Conn()}, len(*buffer))
}

type heldAnswer struct {
	buffer *[]byte
	unsent []byte
	claim  *store.Claim
	conn   net.Conn
	due    time.Time
}

// next gives the next bytes to send. A client that stalls loses its connection, and so its room, before the whole answer is due.
func (a *heldAnswer) next(most int) []byte {
	if a.due.IsZero() {
		a.due = time.Now().Add(answerTimeout)
	}
	_ = a.conn.SetWriteDeadline(time.Now().Add(min(stallTimeout, time.Until(a.due)))) // a dead connection fails the write
	part := a.unsent[:min(most, len(a.unsent))]
	a.unsent = a.unsent[len(part):]
	return part
}

func (a *heldAnswer) Read(p []byte) (int, error) {
	if len(a.unsent) == 0 {
		return 0, io.EOF
	}
	return copy(p, a.next(len(p))), nil
}

// WriteTo spares a copy, and most system calls.
func (a *heldAnswer) WriteTo(out io.Writer) (written int64, err error) {
	const partBytes = 1 << 20
	for len(a.unsent) > 0 && err == nil {
		var n int
		n, err = out.Write(a.next(partBytes))
		written += int64(n)
	}
	return written, err
}

func (a *heldAnswer) Close() error {
	if a.buffer != nil && cap(*a.buffer) <= keptBodyBytes {
		spareBodies.Put(a.buffer)
	}
	a.buffer, a.unsent = nil, nil
	a.claim.Release()
	return nil
}

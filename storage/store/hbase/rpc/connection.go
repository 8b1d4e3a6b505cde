package rpc

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// A connection that has left calls unanswered for this long is given up when the next call runs out of time.
const longestSilence = 5 * time.Second

var (
	errSilent = errors.New("it has not answered in time")
	errLost   = errors.New("the connection is lost")
)

// connection carries any number of calls at once. Callers only queue their frames, so none can be held by the socket.
type connection struct {
	*stream
	// wake tells the writer of queued frames, and broken is closed once the connection has failed.
	wake, broken chan struct{}

	mu      sync.Mutex
	queued  []byte
	waiting map[uint32]chan<- reply
	lastID  uint32
	// askedAt is when the first call since the last reply was made, or zero.
	askedAt time.Time
	failure error
}

// reply is what follows a response's header: the message with its length, and then the cells.
type reply struct {
	body []byte
	err  error
}

func newConnection(s *stream) *connection {
	c := &connection{stream: s, wake: make(chan struct{}, 1), broken: make(chan struct{}), waiting: map[uint32]chan<- reply{}}
	go c.send()
	go func() { c.fail(c.receive()) }()
	return c
}

// call makes one attempt, which the context must have a deadline for. It fills in the response, and returns the cells that came beside it.
func (c *connection) call(ctx context.Context, method string, request, response proto.Message) (cellBlock, error) {
	message, err := proto.Marshal(request)
	if err != nil {
		return nil, finalError{err}
	}
	answer := make(chan reply, 1)
	deadline, _ := ctx.Deadline()
	id, err := c.enqueue(method, message, deadline, answer)
	if err != nil {
		return nil, err
	}
	select {
	case r := <-answer:
		if r.err != nil {
			return nil, r.err
		}
		return readMessage(r.body, response)
	case <-ctx.Done():
		silence := c.abandon(id)
		if errors.Is(ctx.Err(), context.Canceled) {
			return nil, ctx.Err()
		}
		if silence > longestSilence {
			c.fail(errSilent)
		}
		return nil, errSilent
	}
}

// enqueue adds a frame: its length, and the header and the message, each with its own.
func (c *connection) enqueue(method string, message []byte, deadline time.Time, answer chan<- reply) (uint32, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failure != nil {
		return 0, c.failure
	}
	now := time.Now()
	c.lastID = (c.lastID + 1) & math.MaxInt32
	// With the timeout, a server drops a call that nobody waits for any more.
	header, err := proto.Marshal(&pb.RequestHeader{
		CallId: &c.lastID, MethodName: &method, RequestParam: new(true), Timeout: new(uint32(max(1, deadline.Sub(now).Milliseconds()))),
	})
	if err != nil {
		return 0, err
	}
	c.queued = binary.BigEndian.AppendUint32(c.queued, uint32(protowire.SizeBytes(len(header))+protowire.SizeBytes(len(message))))
	c.queued = protowire.AppendBytes(protowire.AppendBytes(c.queued, header), message)
	c.waiting[c.lastID] = answer
	if c.askedAt.IsZero() {
		c.askedAt = now
	}
	select {
	case c.wake <- struct{}{}:
	default:
	}
	return c.lastID, nil
}

// abandon returns how long the server has left all calls unanswered.
func (c *connection) abandon(id uint32) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.waiting, id)
	if c.askedAt.IsZero() {
		return 0
	}
	return time.Since(c.askedAt)
}

// send writes all frames that have been queued meanwhile at once, which spares both sides system calls and tokens.
func (c *connection) send() {
	var frames []byte
	for {
		select {
		case <-c.broken:
			return
		case <-c.wake:
		}
		runtime.Gosched() // callers that are ready to run get their frames in first
		c.mu.Lock()
		frames, c.queued = c.queued, reuse(frames)
		c.mu.Unlock()
		if len(frames) == 0 {
			continue
		}
		if c.write(frames) != nil {
			// A server that hangs up has often said why, so it is left to the reader to fail.
			_ = c.transport.SetReadDeadline(time.Now().Add(time.Second))
			return
		}
	}
}

func (c *connection) receive() error {
	for {
		frame, err := readSized(c.stream, nil)
		if err != nil {
			return fmt.Errorf("%w: %w", errLost, err)
		}
		var header pb.ResponseHeader
		var r reply
		if r.body, err = readMessage(frame, &header); err != nil {
			return err
		}
		if e := header.Exception; e != nil {
			r.err = newException(e.GetExceptionClassName(), e.GetStackTrace(), e.GetDoNotRetry())
		}
		// A negative ID answers no call, but refuses the connection.
		if header.CallId == nil || *header.CallId > math.MaxInt32 {
			return cmp.Or(r.err, errMalformed)
		}
		c.mu.Lock()
		answer := c.waiting[*header.CallId]
		delete(c.waiting, *header.CallId)
		c.askedAt = time.Time{}
		c.mu.Unlock()
		if answer != nil {
			answer <- r
		}
	}
}

// readMessage reads one that has its length before it, and returns the rest.
func readMessage(data []byte, message proto.Message) ([]byte, error) {
	encoded, n := protowire.ConsumeBytes(data)
	if n < 0 || proto.Unmarshal(encoded, message) != nil {
		return nil, errMalformed
	}
	return data[n:], nil
}

// fail ends the connection and all its calls. It may be repeated.
func (c *connection) fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failure != nil {
		return
	}
	c.failure = err
	for _, answer := range c.waiting {
		answer <- reply{err: err}
	}
	c.waiting, c.queued = nil, nil
	close(c.broken)
	c.close()
}

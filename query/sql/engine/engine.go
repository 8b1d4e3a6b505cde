// Package engine runs SQL in child processes, so that no query can take the node's memory or crash it.
//
// Invariants:
//   - A child serves one session at a time, and its database and files are emptied before the next.
//   - SQL can reach only the session's own folder, and cannot change that setting. A child has none of the node's environment.
//   - A child that outgrows its memory, or whose context ends during a call, is killed.
package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
)

// Argument makes the program a child that serves requests.
const Argument = "sql-engine"

// Request is one line to the child.
type Request struct {
	// Reset gives it a new connection.
	Reset bool `json:",omitempty"`
	// Parameters asks for the types of the query's parameters, and does not run it.
	Parameters bool   `json:",omitempty"`
	SQL        string `json:",omitempty"`
}

// Reply has the last statement's rows.
type Reply struct {
	Rows  [][]string `json:",omitempty"`
	Error string     `json:",omitempty"`
}

// Error is why a query failed. It may quote values.
type Error struct {
	Detail string
	// Passing says that the query ran out of time or memory, or that its child died. Otherwise
	// the fault is in the query or its data, and trying again would not mend it.
	Passing bool
}

func (e *Error) Error() string { return e.Detail }

// Errorf makes an *Error.
func Errorf(format string, args ...any) error { return &Error{Detail: fmt.Sprintf(format, args...)} }

func passingErrorf(format string, args ...any) error {
	return &Error{Detail: fmt.Sprintf(format, args...), Passing: true}
}

const (
	// An idle child is kept this long, since starting one takes longer than most queries.
	idleTime   = 5 * time.Minute
	watchEvery = 20 * time.Millisecond
	// DuckDB does not count all its memory, nor the program's own.
	uncountedBytes = 256 << 20
	niceness       = 5
)

// Engine starts children, and keeps one ready.
type Engine struct {
	// Folder is for their files.
	Folder      string
	MemoryBytes int64
	// Timeout bounds a session.
	Timeout time.Duration
	// Urgent gives its children the node's own priority. Otherwise deliveries and lookups come first.
	Urgent bool

	mu     sync.Mutex
	idle   *child
	closed bool
}

type child struct {
	*exec.Cmd
	input   io.WriteCloser
	replies *json.Decoder
	// ready gives the outcome of the reset that ran while it was idle.
	ready  chan error
	expiry *time.Timer
}

func (e *Engine) start() (_ *child, err error) {
	// This path still leads to the running program after an upgrade has replaced its file.
	c := &child{Cmd: exec.Command("/proc/self/exe", Argument), ready: make(chan error, 1)}
	if c.Dir, err = os.MkdirTemp(e.Folder, "sql-"); err != nil {
		return nil, err
	}
	c.Args[0] = os.Args[0]
	c.Env = []string{"TZ=UTC"} // the node's own environment may hold secrets
	output, outputErr := c.StdoutPipe()
	c.input, err = c.StdinPipe()
	if err = errors.Join(err, outputErr); err == nil {
		err = c.Start()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the SQL engine: %w", err), os.RemoveAll(c.Dir))
	}
	if !e.Urgent {
		_ = syscall.Setpriority(syscall.PRIO_PROCESS, c.Process.Pid, niceness) // it works at any priority
	}
	c.replies = json.NewDecoder(output)
	if err := e.confine(c); err != nil {
		c.end()
		return nil, fmt.Errorf("start the SQL engine: %s", err.Error()) // not wrapped, since an *Error would blame the query
	}
	return c, nil
}

func (c *child) end() {
	_ = c.Process.Kill()
	_ = c.Wait()
	_ = os.RemoveAll(c.Dir) // the node's next start removes what is left
}

func (c *child) residentBytes() int64 {
	var pages, shared int64
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", c.Process.Pid))
	_, _ = fmt.Sscan(string(text), new(int64), &pages, &shared) // a child that has exited has none
	return (pages - shared) * int64(os.Getpagesize())
}

// call kills the child if the context ends or it outgrows its memory.
func (e *Engine) call(ctx context.Context, c *child, request Request) ([][]string, error) {
	var reply Reply
	done, watch := make(chan error, 1), time.NewTicker(watchEvery)
	defer watch.Stop()
	go func() { done <- errors.Join(json.NewEncoder(c.input).Encode(request), c.replies.Decode(&reply)) }()
	var stopped error
	for stopped == nil {
		select {
		case err := <-done:
			if err != nil {
				return nil, passingErrorf("the SQL engine crashed on this query; simplify it, or see whether the machine ran out of memory")
			} else if reply.Error != "" {
				return nil, e.explain(reply.Error)
			}
			return reply.Rows, nil
		case <-watch.C:
			if c.residentBytes() > e.MemoryBytes+e.MemoryBytes/4+uncountedBytes {
				stopped = e.outOfMemory()
			}
		case <-ctx.Done():
			stopped = context.Cause(ctx)
		}
	}
	_ = c.Process.Kill()
	<-done //nolint:errcheck // it only says that the child was killed
	return nil, stopped
}

func (e *Engine) outOfMemory() error {
	return passingErrorf("the query needs more than %s of memory, or more disk than is free; narrow it, or raise --sql-memory",
		humanize.IBytes(uint64(e.MemoryBytes)))
}

// Open gives a session with an empty database. It lasts until it is closed or the context ends.
func (e *Engine) Open(ctx context.Context) (*Session, error) {
	e.mu.Lock()
	c := e.idle
	e.idle = nil
	e.mu.Unlock()
	if c != nil {
		c.expiry.Stop()
		if <-c.ready == nil && c.residentBytes() > 0 { // one that was killed while idle has none
			return e.newSession(ctx, c), nil
		}
		c.end()
	}
	c, err := e.start()
	if err != nil {
		return nil, err
	}
	return e.newSession(ctx, c), nil
}

// putIdle resets a child for the next session, or ends it if one is idle already.
func (e *Engine) putIdle(c *child) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.idle != nil || e.closed {
		c.end()
		return
	}
	e.idle = c
	c.expiry = time.AfterFunc(idleTime, func() { e.release(c) })
	go func() { c.ready <- e.reset(context.Background(), c) }()
}

func (e *Engine) release(c *child) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if c != nil && e.idle == c {
		e.idle = nil
		_ = c.Process.Kill()
		<-c.ready //nolint:errcheck // it only says that the child was killed
		c.end()
	}
}

// Close ends the idle child. Sessions end their own.
func (e *Engine) Close() error {
	e.mu.Lock()
	c := e.idle
	e.closed = true
	e.mu.Unlock()
	e.release(c)
	return nil
}

// Package program runs a site's own commands. A model only names one: what may run is what a node's folder holds.
//
// Invariants:
//
//  1. A command gets no arguments, none of the node's environment, and a home folder that is removed afterwards.
//  2. Its process group is killed when it ends, when it times out, and when the node dies.
package program

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Commands are those in a folder, and their limits.
type Commands struct {
	Folder  string
	Timeout time.Duration
	// MemoryBytes, if set, bounds each process.
	MemoryBytes int64
}

// The faults of a command, besides an *exec.ExitError.
var (
	ErrNotAllowed = errors.New("this node has no such command")
	ErrLate       = errors.New("the command ran for too long")
)

// Invocation is one run of a command, which gets no arguments and none of the node's environment.
type Invocation struct {
	Name string
	// Scratch is where its home folder is made.
	Scratch string
	Env     []string
	Input   io.Reader
	// Output reads its standard output. If it is nil, that is joined with its standard error.
	Output func(io.Reader) error
	// TailBytes is how many bytes from the end of its standard error Run returns.
	TailBytes int
}

type tail struct {
	text  []byte
	limit int
}

func (t *tail) Write(p []byte) (int, error) {
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-t.limit):]
	return len(p), nil
}

// newGroup starts a process group whose leader kills it when a pipe from this process closes, as it does however this process dies.
func newGroup() (id int, end func(), _ error) {
	leader := exec.Command("/bin/sh", "-c", `trap "" HUP INT TERM; read -r line; kill -s KILL 0`)
	leader.Env, leader.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	pipe, err := leader.StdinPipe()
	if err == nil {
		err = leader.Start()
	}
	if err != nil {
		return 0, nil, err
	}
	return leader.Process.Pid, func() { _, _ = pipe.Close(), leader.Wait() }, nil
}

// Run returns the end of the command's standard error, once the command and all that it started have ended.
func (c Commands) Run(ctx context.Context, r Invocation) (said string, err error) {
	program, err := filepath.Abs(filepath.Join(c.Folder, r.Name))
	if err == nil {
		_, err = exec.LookPath(program)
	}
	if c.Folder == "" || err != nil {
		return "", ErrNotAllowed
	}
	home, err := os.MkdirTemp(r.Scratch, "command-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(home)
	group, end, err := newGroup()
	if err != nil {
		return "", err
	}
	defer end()
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	limits := "ulimit -c 0"
	if c.MemoryBytes > 0 {
		limits += fmt.Sprint(" && ulimit -d ", c.MemoryBytes>>10)
	}
	// The shell is there only to set limits before the program starts, which Go cannot.
	command := exec.CommandContext(limited, "/bin/sh", "-c", limits+` && exec "$0"`, program)
	stderr := &tail{limit: r.TailBytes}
	command.Dir = home
	command.Stdin, command.Stderr = r.Input, stderr
	command.WaitDelay = time.Second
	command.Env = append([]string{"PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8", "HOME=" + home, "TMPDIR=" + home}, r.Env...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group, Pdeathsig: syscall.SIGKILL}
	command.Cancel = func() error {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // it may have made a group of its own
		return syscall.Kill(-group, syscall.SIGKILL)
	}
	var output io.ReadCloser
	if r.Output == nil {
		command.Stdout = stderr
	} else if output, err = command.StdoutPipe(); err != nil {
		return "", err
	}
	if err := command.Start(); err != nil {
		return "", err
	}
	var copyErr error
	if output != nil {
		// A child that has left the group could keep the pipe open for ever.
		defer context.AfterFunc(limited, func() { _ = output.Close() })()
		copyErr = r.Output(output)
	}
	late := limited.Err() != nil
	if copyErr != nil {
		cancel()
	}
	err = command.Wait()
	_ = command.Cancel() // whatever it left running
	said = strings.ToValidUTF8(string(bytes.TrimSpace(stderr.text)), "")
	switch {
	case ctx.Err() != nil:
		return said, ctx.Err()
	case late || (copyErr == nil && err != nil && limited.Err() != nil):
		return said, ErrLate
	case copyErr != nil:
		return said, copyErr
	case errors.Is(err, exec.ErrWaitDelay):
		return said, nil
	}
	return said, err
}

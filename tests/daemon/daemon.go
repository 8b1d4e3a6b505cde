// Package daemon runs the real servers that tests need.
package daemon

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"
)

const startTimeout = 4 * time.Minute

// Daemon is one server process, which can be killed and started again on the same data.
type Daemon struct {
	name    string
	command func() *exec.Cmd
	log     string
	// ready is what it logs once it serves.
	ready string

	process *os.Process
	exited  chan struct{}
}

// New describes a process that logs to a file in the folder.
func New(folder, name, ready string, command func() *exec.Cmd) *Daemon {
	return &Daemon{name: name, ready: ready, command: command, log: filepath.Join(folder, name+".log")}
}

// Launch starts the process without waiting for it. It dies with the test, however that ends.
func (d *Daemon) Launch() error {
	_ = os.Rename(d.log, d.log+".before") // there is none at the first start
	log, err := os.Create(d.log)
	if err != nil {
		return err
	}
	defer log.Close()
	command := d.command()
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, cmp.Or(command.SysProcAttr, &syscall.SysProcAttr{})
	command.SysProcAttr.Pdeathsig = syscall.SIGKILL
	if err := command.Start(); err != nil {
		return fmt.Errorf("start %s: %w", d.name, err)
	}
	exited := make(chan struct{})
	d.process, d.exited = command.Process, exited
	go func() { _ = command.Wait(); close(exited) }()
	return nil
}

// Running reports whether the process is alive.
func (d *Daemon) Running() bool {
	select {
	case <-d.exited:
		return false
	default:
		return d.process != nil
	}
}

// Await waits until the daemon serves.
func (d *Daemon) Await() error {
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(100 * time.Millisecond) {
		log, _ := os.ReadFile(d.log)
		if bytes.Contains(log, []byte(d.ready)) {
			return nil
		}
		if !d.Running() || time.Now().After(deadline) {
			return fmt.Errorf("%s did not start; its log ends:\n%s", d.name, d.LogTail())
		}
	}
}

// LogTail is the end of what the process has written since its last start.
func (d *Daemon) LogTail() string {
	log, _ := os.ReadFile(d.log)
	return string(log[max(0, len(log)-4000):])
}

// Kill ends the process at once. What it has written but not synced still reaches the disk.
func (d *Daemon) Kill() { d.End(syscall.SIGKILL) }

// Freeze stops the process where it is. The kernel still takes its connections.
func (d *Daemon) Freeze() error { return d.process.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen process go on.
func (d *Daemon) Thaw() error { return d.process.Signal(syscall.SIGCONT) }

// End sends a signal, and waits for the process to exit.
func (d *Daemon) End(signal os.Signal) {
	if d.Running() {
		_ = d.process.Signal(signal)
		<-d.exited
	}
}

// Start starts the daemons side by side, and waits until all serve.
func Start(daemons ...*Daemon) error {
	for _, d := range daemons {
		if err := d.Launch(); err != nil {
			return err
		}
	}
	for _, d := range daemons {
		if err := d.Await(); err != nil {
			return err
		}
	}
	return nil
}

// Run runs a command that must succeed.
func Run(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command.Args[max(0, len(command.Args)-3):], err, output[max(0, len(output)-4000):])
	}
	return nil
}

var portsTried atomic.Int64

// FreePort finds a port of loopback. It lies below those that the kernel hands out, so a server that restarts finds it free.
func FreePort() int {
	for {
		port := 10_000 + (os.Getpid()*200+int(portsTried.Add(1)))%20_000
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil && listener.Close() == nil {
			return port
		}
	}
}

package harness

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"dossier/client"
	"dossier/tests/daemon"
)

// Process is a node that runs the real program, so that it can be killed. It has no Running.
type Process struct {
	*Node
	server *daemon.Daemon
	Folder string
	// Binary is the program that the next start runs.
	Binary string
}

// Build builds the program, with these flags for `go build`.
func Build(t testing.TB, flags ...string) string {
	binary := filepath.Join(t.TempDir(), "dossier")
	Check(t, daemon.Run(exec.Command("go", slices.Concat([]string{"build", "-o", binary}, flags, []string{"dossier/cmd/dossier"})...)))
	return binary
}

// Spawn builds the program, and starts a node.
func Spawn(t testing.TB, flags ...string) *Process { return SpawnBinary(t, Build(t), flags...) }

// SpawnBinary starts a node of a program that is built already.
func SpawnBinary(t testing.TB, binary string, flags ...string) *Process {
	p := NewProcess(t, binary, flags...)
	p.Crash()
	return p
}

// NewProcess prepares such a node, without starting it.
func NewProcess(t testing.TB, binary string, flags ...string) *Process {
	folder, address := t.TempDir(), fmt.Sprint("127.0.0.1:", daemon.FreePort())
	admin := &client.Client{Address: "http://" + address, HTTP: &http.Client{}}
	p := &Process{Node: &Node{t: t, Client: admin}, Folder: filepath.Join(folder, "node"), Binary: binary}
	Check(t, os.Mkdir(p.Folder, 0o700))
	p.server = daemon.New(p.Folder, "dossier", "", func() *exec.Cmd {
		command := exec.Command(p.Binary, append([]string{"serve", "--data", "data", "--http", address}, flags...)...)
		command.Dir, command.Env = p.Folder, []string{"HOME=" + folder}
		return command
	})
	t.Cleanup(p.server.Kill)
	return p
}

// Crash kills the node if it runs, starts it, and waits until it answers.
func (p *Process) Crash() {
	p.server.Kill()
	Check(p.t, daemon.Start(p.server))
	defer func() {
		if p.t.Failed() {
			p.t.Logf("the node's log ends:\n%s", p.server.LogTail())
		}
	}()
	Eventually(p.t, "the node answers", func() bool {
		if !p.server.Running() {
			p.t.Fatal("the node has exited")
		}
		if token, _ := os.ReadFile(p.Folder + "/data/admin.token"); p.Token == "" {
			p.Token = strings.TrimSpace(string(token))
		}
		health, err := p.Health(Context(p.t))
		return err == nil && health.Leader != "" && health.Lake.OK && health.Store.OK
	})
}

// Terminate stops the node as a service manager does, and waits for it to exit.
func (p *Process) Terminate() { p.server.End(syscall.SIGTERM) }

// Refusal starts a stopped node that must exit by itself, and returns what it said.
func (p *Process) Refusal() string {
	Check(p.t, p.server.Launch())
	Eventually(p.t, "the node refuses to start", func() bool { return !p.server.Running() })
	return p.server.LogTail()
}

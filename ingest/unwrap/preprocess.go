package unwrap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"dossier/catalog"
)

// Commands are a site's own preprocessors. The model only names one: what may run is what the node's folder holds.
type Commands struct {
	Folder      string
	Timeout     time.Duration
	MemoryBytes int64
}

// tail keeps the end of what a command says.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-500):]
	return len(p), nil
}

// run pipes a member through a command. The command gets no arguments and none of the node's environment.
func (c Commands) run(ctx context.Context, name string, m *Member, out *os.File) error {
	program, err := filepath.Abs(filepath.Join(c.Folder, name))
	if err == nil {
		_, err = exec.LookPath(program)
	}
	if c.Folder == "" || err != nil {
		return problem("the model names the preprocess command %s, which this node does not allow; put it in --preprocess-dir on every node, and run `dossier deliveries retry`", name)
	}
	home, err := os.MkdirTemp(filepath.Dir(out.Name()), "preprocess-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	// The shell is there only to set limits before the program starts, which Go cannot.
	command := exec.CommandContext(limited, "/bin/sh", "-c", `ulimit -c 0 && ulimit -d "$1" && exec "$0"`, program, fmt.Sprint(c.MemoryBytes>>10))
	said := &tail{}
	command.Dir, command.Stdin, command.Stderr, command.WaitDelay = home, m.Reader, said, time.Second
	command.Env = []string{"PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8", "HOME=" + home, "TMPDIR=" + home, "DOSSIER_FILE=" + path.Base(m.Name)}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return err
	}
	// A child that has left the group could keep the pipe open for ever.
	defer context.AfterFunc(limited, func() { _ = output.Close() })()
	_, copyErr := io.Copy(out, m.Bounded(output))
	late := limited.Err() != nil
	if copyErr != nil {
		cancel()
	}
	err = command.Wait()
	_ = command.Cancel() // whatever it left running
	switch exit, failed := errors.AsType[*exec.ExitError](err); {
	case ctx.Err() != nil:
		return ctx.Err()
	case late || (copyErr == nil && err != nil && limited.Err() != nil):
		return problem("the preprocess command %s ran for more than %s; make it faster, or raise --preprocess-timeout", name, c.Timeout)
	case copyErr != nil:
		return copyErr
	case failed:
		return &catalog.Problem{
			Reason: fmt.Sprintf("the preprocess command %s failed (%s); correct the file or the command, or if it lacked memory raise --preprocess-memory", name, exit),
			Output: strings.ToValidUTF8(string(bytes.TrimSpace(said.text)), ""),
		}
	}
	return err
}

package unwrap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"

	"dossier/catalog"
	"dossier/ingest/program"
)

// preprocess pipes a member through a command.
func preprocess(ctx context.Context, c program.Commands, name string, m *Member, out *os.File) error {
	said, err := c.Run(ctx, program.Invocation{
		Name: name, Scratch: filepath.Dir(out.Name()), Env: []string{"DOSSIER_FILE=" + path.Base(m.Name)}, Input: m.Reader, TailBytes: 500,
		Output: func(output io.Reader) error { _, err := io.Copy(out, m.Bounded(output)); return err },
	})
	switch exit, failed := errors.AsType[*exec.ExitError](err); {
	case errors.Is(err, program.ErrNotAllowed):
		return problem("the model names the preprocess command %s, which this node does not allow; "+
			"put it in --preprocess-dir on every node, and run `dossier deliveries retry`", name)
	case errors.Is(err, program.ErrLate):
		return problem("the preprocess command %s ran for more than %s; make it faster, or raise --preprocess-timeout", name, c.Timeout)
	case failed:
		return &catalog.Problem{Output: said, Reason: fmt.Sprintf(
			"the preprocess command %s failed (%s); correct the file or the command, or if it lacked memory raise --preprocess-memory", name, exit)}
	}
	return err
}

// Package upgrade tests today's code against the last release: on a data folder that the release wrote, and beside its running nodes.
package upgrade

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"dossier/tests/daemon"
)

// Released is the commit of the last release.
const Released = "5233968"

// ErrNoRelease says that the release's source is not at hand, as in a shallow clone.
var ErrNoRelease = errors.New("this checkout lacks the released commit " + Released + "; fetch the whole history")

// BuildReleased returns the release's binary, which calls itself by that version. It is built once, into the user's cache.
func BuildReleased(version string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	binary := filepath.Join(cache, "dossier", "released-"+Released+"-"+version)
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	root, err := exec.Command("git", "rev-parse", "--show-toplevel").Output()
	if err != nil || exec.Command("git", "cat-file", "-e", Released+"^{commit}").Run() != nil {
		return "", ErrNoRelease
	}
	if err := os.MkdirAll(filepath.Dir(binary), 0o700); err != nil {
		return "", err
	}
	source, err := os.MkdirTemp(filepath.Dir(binary), "building-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(source)
	for _, command := range []*exec.Cmd{
		exec.Command("git", "-C", strings.TrimSpace(string(root)), "archive", "--output", source+"/source.tar", Released),
		exec.Command("tar", "--extract", "--file", "source.tar"),
		exec.Command("go", "build", "-buildvcs=false", "-ldflags", "-X main.version="+version, "-o", "dossier", "./cmd/dossier"),
	} {
		command.Dir = source
		if err := daemon.Run(command); err != nil {
			return "", err
		}
	}
	return binary, os.Rename(source+"/dossier", binary)
}

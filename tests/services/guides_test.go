//go:build services

package services

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"dossier/tests/daemon"
	"dossier/tests/harness"
)

// The guides are followed in this order, in one shell.
var guides = []string{"first-load", "carrier", "dashboard", "bi-tool", "erasure"}

// A block is a file that the text before it names, or commands. Each line below a command is a part of what that prints.
var guideBlock = regexp.MustCompile("(?s)(?:Save this as `([^`]+)`:\n\n)?```(\\w+)\n(.*?)```")

type guideStep struct {
	command string
	prints  []string
}

func stepsOf(guide string) (steps []guideStep) {
	for _, block := range guideBlock.FindAllStringSubmatch(guide, -1) {
		path, language, text := block[1], block[2], block[3]
		if path != "" {
			steps = append(steps, guideStep{command: fmt.Sprintf("mkdir -p %s && cat > %s <<'END'\n%sEND", filepath.Dir(path), path, text)})
		}
		for line := range strings.Lines(text) {
			if command, isCommand := strings.CutPrefix(line, "$ "); language == "console" && isCommand {
				steps = append(steps, guideStep{command: command})
			} else if language == "console" {
				steps[len(steps)-1].prints = append(steps[len(steps)-1].prints, singleSpaced(line))
			}
		}
	}
	return steps
}

func singleSpaced(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestTheGuidesCommandsPrintWhatTheyShow(t *testing.T) {
	const mark = "--- next step ---"
	address := fmt.Sprint("127.0.0.1:", daemon.FreePort())
	ports := strings.NewReplacer("127.0.0.1:7450", address, "7452", fmt.Sprint(daemon.FreePort()))
	var steps []guideStep
	for _, name := range guides {
		text, err := os.ReadFile("../../docs/guides/" + name + ".md")
		harness.Check(t, err)
		steps = append(steps, stepsOf(ports.Replace(string(text)))...)
	}
	script := "set -e\ntrap 'kill $(jobs -p); wait' EXIT\n"
	for _, step := range steps {
		script += step.command + "\necho '" + mark + "'\n"
	}
	binary := harness.Build(t)
	shell := exec.CommandContext(harness.Context(t), "bash", "-c", script)
	shell.Cancel = func() error { return shell.Process.Signal(syscall.SIGTERM) } // so that its trap ends the node
	shell.Dir = t.TempDir()
	shell.Env = []string{"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "DOSSIER_HTTP=" + address}
	output, _ := shell.CombinedOutput()
	printed := strings.Split(string(output), mark)
	for i, step := range steps {
		if i == len(printed)-1 {
			t.Fatalf("%s failed:%s", step.command, printed[i])
		}
		for _, want := range step.prints {
			if !strings.Contains(singleSpaced(printed[i]), want) {
				t.Errorf("%s did not print %s:%s", step.command, want, printed[i])
			}
		}
	}
}

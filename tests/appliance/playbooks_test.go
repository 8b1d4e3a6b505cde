//go:build appliance

package appliance

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"dossier/tests/harness"
)

// inventory is a folder with one of the bundle's examples, and the version whose bundle is run on it.
type inventory struct {
	folder, version string
	runs            int
}

func bundle(version string) string { return work + "/dossier-offline-" + version }

func newInventory(t *testing.T, name, example, model string) *inventory {
	i := &inventory{folder: work + "/" + name, version: oldVersion}
	text, err := os.ReadFile(bundle(i.version) + "/inventories/" + example)
	harness.Check(t, err)
	i.write(t, "hosts.yml", string(text))
	i.write(t, "model/book.yaml", model)
	return i
}

func (i *inventory) write(t *testing.T, name, text string) {
	path := filepath.Join(i.folder, name)
	harness.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	harness.Check(t, os.WriteFile(path, []byte(text), 0o600))
}

func (i *inventory) edit(t *testing.T, before, after string) {
	text, _ := os.ReadFile(i.folder + "/hosts.yml")
	contains(t, string(text), before)
	i.write(t, "hosts.yml", strings.Replace(string(text), before, after, 1))
}

func playbookEnvironment() []string {
	return []string{
		"ANSIBLE_HOME=/run/ansible",
		"ANSIBLE_SSH_CONTROL_PATH_DIR=/run/ansible/cp",
		"ANSIBLE_SSH_COMMON_ARGS=-F " + work + "/ssh_config",
		"LC_ALL=C.UTF-8",
	}
}

func (i *inventory) try(t *testing.T, playbook string, arguments ...string) (string, error) {
	command, began := exec.Command(
		"ansible-playbook",
		append([]string{"-i", i.folder + "/hosts.yml", "dossier.appliance." + playbook}, arguments...)...), time.Now()
	command.Dir, command.Env = bundle(i.version), append(os.Environ(), playbookEnvironment()...)
	output, err := command.CombinedOutput()
	i.runs++
	harness.Check(t, os.WriteFile(fmt.Sprintf("%s-%d-%s.log", i.folder, i.runs, playbook), output, 0o600))
	t.Logf("%s %v took %s, and changed %d", playbook, arguments, time.Since(began).Round(time.Second), changes(string(output)))
	return string(output), err
}

func (i *inventory) play(t *testing.T, playbook string, arguments ...string) string {
	t.Helper()
	output, err := i.try(t, playbook, arguments...)
	if err != nil {
		t.Fatalf("%v:\n%s", err, output[max(0, len(output)-6000):])
	}
	return output
}

func (i *inventory) refuses(t *testing.T, complaint, playbook string, arguments ...string) {
	t.Helper()
	output, err := i.try(t, playbook, arguments...)
	contains(t, output, complaint)
	if err == nil {
		t.Fatalf("%s succeeded", playbook)
	}
}

func (i *inventory) changesNothing(t *testing.T, arguments ...string) {
	t.Helper()
	if output := i.play(t, "site", arguments...); changes(output) != 0 {
		t.Fatalf("it changed something:\n%s", output)
	}
}

func changes(output string) (count int) {
	for _, match := range regexp.MustCompile(` changed=(\d+) `).FindAllStringSubmatch(output, -1) {
		n, _ := strconv.Atoi(match[1])
		count += n
	}
	return count
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text[max(0, len(text)-6000):])
		}
	}
}

func TestHold(t *testing.T) {
	if *hold == 0 {
		t.Skip("only for trying things by hand; give -hold")
	}
	for i := 1; i <= heldHosts; i++ {
		newHost(t, i)
	}
	holdHosts(t)
}

func holdHosts(t *testing.T) {
	own, err := os.Readlink("/proc/self/ns/pid")
	harness.Check(t, err)
	enter := fmt.Sprintf(
		"#!/bin/sh\nfirst=$(ps -e -o pidns=,pid= --sort=start_time | awk '$1 == %s { print $2; exit }')\n"+
			"exec nsenter --all --target \"$first\" env -C \"$PWD\" '%s' PATH='%s' \"$@\"\n",
		strings.Trim(own, "pid:[]"),
		strings.Join(playbookEnvironment(), "' '"),
		os.Getenv("PATH"),
	)
	harness.Check(t, os.WriteFile(work+"/enter", []byte(enter), 0o700))
	t.Logf("The hosts are up. Run commands beside them with %s/enter, such as: ssh -F %[1]s/ssh_config HOST. Remove that file to end them.", work)
	for end := time.Now().Add(*hold); time.Now().Before(end); time.Sleep(time.Second) {
		if _, err := os.Stat(work + "/enter"); err != nil {
			return
		}
	}
}

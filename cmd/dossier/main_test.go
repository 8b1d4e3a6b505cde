package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"dossier/tests/harness"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"dossier": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("XDG_CACHE_HOME", env.WorkDir+"/.cache") // so that each script finds only its own node
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"until": func(s *testscript.TestScript, _ bool, line []string) {
				harness.Eventually(t, "it succeeds", func() bool { return s.Exec(line[0], line[1:]...) == nil })
			},
			"exits": func(s *testscript.TestScript, _ bool, line []string) {
				if failure, ok := errors.AsType[*exec.ExitError](s.Exec(line[1], line[2:]...)); !ok || strconv.Itoa(failure.ExitCode()) != line[0] {
					s.Fatalf("got %v, want exit status %s", failure, line[0])
				}
			},
			"private": func(s *testscript.TestScript, _ bool, line []string) {
				if info, err := os.Stat(s.MkAbs(line[0])); err != nil || info.Mode().Perm() != 0o600 {
					s.Fatalf("%s is not mode 0600: %v", line[0], err)
				}
			},
		},
	})
}

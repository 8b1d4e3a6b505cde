package program

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestACommandsChildrenDieWithTheNode(t *testing.T) {
	if folder := os.Getenv("PROGRAM_TEST_FOLDER"); folder != "" {
		_, _ = Commands{Folder: folder, Timeout: time.Minute}.Run(t.Context(), Invocation{Name: "script", Scratch: folder})
		return
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// The child holds a pipe open for as long as it lives.
	folder := t.TempDir()
	alive := filepath.Join(folder, "alive")
	check(syscall.Mkfifo(alive, 0o600))
	check(os.WriteFile(filepath.Join(folder, "script"), []byte("#!/bin/sh\n(echo; exec sleep 40) >"+alive+" &\nwait"), 0o700))
	node := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	node.Env = append(os.Environ(), "PROGRAM_TEST_FOLDER="+folder)
	check(node.Start())
	pipe, err := os.Open(alive)
	check(err)
	defer pipe.Close()
	_, err = bufio.NewReader(pipe).ReadByte()
	check(err)
	check(node.Process.Kill())
	_ = node.Wait()
	check(pipe.SetReadDeadline(time.Now().Add(20 * time.Second)))
	_, err = io.ReadAll(pipe)
	check(err)
}

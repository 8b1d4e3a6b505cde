package main

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"dossier/catalog"
	"dossier/client"
	"dossier/model"
	"dossier/model/parse"
	"dossier/tests/daemon"
)

const binary = "bin/dossier"

var ctx = context.Background()

// node is a `dossier serve` process with the example model.
type node struct {
	*client.Client
	data    string
	flags   []string
	process *exec.Cmd
}

func freeAddress() string { return fmt.Sprint("127.0.0.1:", daemon.FreePort()) }

var withheldVariable = regexp.MustCompile(`^(DOSSIER|PATHWAY)_`)

// command makes a process that dies with the benchmark. It gets none of the caller's DOSSIER_ variables, which may name a real cluster,
// and none of the PATHWAY_ ones, which may turn on telemetry.
func command(name string, arguments ...string) *exec.Cmd {
	c := exec.Command(name, arguments...)
	c.Env = slices.DeleteFunc(os.Environ(), withheldVariable.MatchString)
	c.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return c
}

func output(c *exec.Cmd) []byte {
	var errors bytes.Buffer
	c.Stderr = &errors
	text, err := c.Output()
	expect(err == nil, "%s: %v\n%s", c.Args[0], err, errors.Bytes()[max(0, errors.Len()-2000):])
	return text
}

func await(what string, condition func() bool) {
	for deadline := time.Now().Add(10 * time.Minute); !condition(); time.Sleep(20 * time.Millisecond) {
		expect(time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

func answers(url string) bool {
	response, err := http.Get(url)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

func (r *run) newNode(files []model.File, flags ...string) *node {
	n := &node{data: must(os.MkdirTemp(r.folder, "node-")), flags: flags}
	n.start()
	n.apply(files)
	return n
}

const exampleModel = "examples/model"

// documentsOnly is the example without its views, search and roles, which the peers have no match for.
func documentsOnly() []model.File {
	documents := must(parse.ReadFiles(exampleModel + "/documents.yaml"))[0]
	documents.Text = regexp.MustCompile(`(?m)^ *(find|totals):.*\n`).ReplaceAllString(documents.Text, "")
	return append(must(parse.ReadFiles(exampleModel+"/tables")), documents)
}

func (n *node) apply(files []model.File) {
	change := must(n.AwaitModel(ctx, must(n.Apply(ctx, files, false)).Version))
	expect(change.Error == nil, "the model is refused: %+v", change.Error)
}

func (n *node) start() {
	address := freeAddress()
	n.process = command(binary, append([]string{"serve", "--data", n.data, "--http", address, "--log-level", "warn"}, n.flags...)...)
	n.process.Stderr = os.Stderr
	check(n.process.Start())
	n.connect(address)
}

func (n *node) connect(address string) {
	await("the node is ready", func() bool { return answers("http://" + address + "/readyz") })
	n.Client = &client.Client{Address: "http://" + address, Token: strings.TrimSpace(string(must(os.ReadFile(filepath.Join(n.data, "admin.token")))))}
}

func (n *node) stop() {
	check(n.process.Process.Signal(syscall.SIGTERM))
	check(n.process.Wait())
}

func (n *node) close() {
	n.stop()
	check(os.RemoveAll(n.data))
	unix.Sync() // or the next measure would pay for this one's writes
}

// output runs a command of the program against the node.
func (n *node) output(arguments ...string) []byte {
	c := command(binary, arguments...)
	c.Env = append(c.Env, "DOSSIER_ADDR="+n.Address, "DOSSIER_TOKEN="+n.Token)
	return output(c)
}

func (n *node) command(arguments ...string) time.Duration {
	return timed(func() { n.output(arguments...) })
}

func (n *node) awaitIdle() {
	await("no job runs", func() bool { return !must(n.Jobs(ctx, 1))[0].EndedAt.IsZero() })
}

// took is the time of the latest job of that kind.
func (n *node) took(kind catalog.JobKind) time.Duration {
	jobs := must(n.Jobs(ctx, 500))
	job := jobs[slices.IndexFunc(jobs, func(j client.Job) bool { return j.Kind == kind })]
	return job.EndedAt.Sub(job.OpenedAt)
}

// peakMemory is that of the node's own process. It starts no other unless it runs SQL or a preprocess command.
func (n *node) peakMemory() int64 {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", n.process.Process.Pid)))
	return must(strconv.ParseInt(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 10, 64)) << 10
}

func eachFile(folder string, visit func(*os.File)) {
	check(filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			file := must(os.Open(path))
			defer file.Close()
			visit(file)
		}
		return err
	}))
}

func bytesIn(folder string) (size int64) {
	eachFile(folder, func(file *os.File) { size += must(file.Stat()).Size() })
	return size
}

// restartCold starts the node again with none of its files in the page cache.
func (n *node) restartCold() {
	n.stop()
	unix.Sync()
	eachFile(n.data, func(file *os.File) { check(unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)) })
	n.start()
}

// Package harness runs nodes inside a test.
package harness

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node"
	"dossier/query/sql/engine"
)

// Patience is how long a test waits for anything. It only bounds a failure.
const Patience = 2 * time.Minute

// Node is a running node and an admin's client for it.
type Node struct {
	*client.Client
	Config  node.Config
	Running *node.Node

	t    testing.TB
	stop func() error
}

// New prepares a node on a fresh folder, without starting it.
func New(t testing.TB, configure ...func(*node.Config)) *Node {
	if slices.Contains(os.Args, engine.Argument) {
		// Otherwise each query would run all the tests again, and so would each of theirs.
		log.Fatal("these tests use SQL, so their TestMain must call duck.ServeIfChild")
	}
	n := &Node{t: t, Config: node.DefaultConfig()}
	n.Config.Data, n.Config.HTTP, n.Config.Slots, n.Config.MinFreeBytes = t.TempDir(), "127.0.0.1:0", 2, 0
	n.Config.Log = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	for _, change := range configure {
		change(&n.Config)
	}
	t.Cleanup(func() { _ = n.Stop() })
	return n
}

// Start starts a node on a fresh folder and waits until it is ready.
func Start(t testing.TB, configure ...func(*node.Config)) *Node {
	t.Helper()
	n := New(t, configure...)
	n.Restart()
	return n
}

// Launch starts the node without waiting. The channel closes if it stops.
func (n *Node) Launch() (<-chan struct{}, error) {
	ctx, cancel := context.WithCancel(context.Background())
	running, err := node.Open(ctx, n.Config)
	if err != nil {
		cancel()
		return nil, err
	}
	token, _ := os.ReadFile(running.TokenFile)
	transport := &http.Transport{ExpectContinueTimeout: time.Second, MaxIdleConnsPerHost: 64, TLSClientConfig: &tls.Config{RootCAs: x509.NewCertPool()}}
	if ca, err := os.ReadFile(running.CAFile); err == nil {
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(ca)
	}
	n.Running, n.Client = running, &client.Client{Address: running.URL, Token: strings.TrimSpace(string(token)), HTTP: &http.Client{Transport: transport}}
	stopped := make(chan struct{})
	var runErr error
	go func() { runErr = running.Run(ctx); close(stopped) }()
	n.stop = func() error {
		transport.CloseIdleConnections()
		cancel()
		<-stopped
		return runErr
	}
	return stopped, nil
}

// Stop stops the node, and returns what its Run did.
func (n *Node) Stop() error {
	stop := n.stop
	n.stop = nil
	if stop == nil {
		return nil
	}
	return stop()
}

// Restart stops the node if it runs, starts it, and waits until it is ready.
func (n *Node) Restart() {
	n.t.Helper()
	Check(n.t, n.Stop())
	_, err := n.Launch()
	Check(n.t, err)
	Eventually(n.t, "the node is ready", n.Ready)
}

// Ready asks /readyz.
func (n *Node) Ready() bool { return n.Request("GET", "/readyz", "").StatusCode == http.StatusOK }

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually polls until the condition holds.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Context ends with the test, or when its patience does.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Await waits for a state of the cluster.
func (n *Node) Await(what string, condition func(*state.State) bool) *state.State {
	n.t.Helper()
	s, err := n.Running.Coordinator.Await(Context(n.t), condition)
	if err != nil {
		n.t.Fatalf("gave up waiting until %s", what)
	}
	return s
}

// AwaitIdle waits until no job is left.
func (n *Node) AwaitIdle() *state.State {
	n.t.Helper()
	return n.Await("no job is left", func(s *state.State) bool { return s.Jobs.Len() == 0 })
}

// TryModel applies a model and waits for the outcome.
func (n *Node) TryModel(yaml string) client.ModelChange {
	n.t.Helper()
	change, err := n.Apply(Context(n.t), []model.File{{Name: "model.yaml", Text: yaml}}, false)
	Check(n.t, err)
	change, err = n.AwaitModel(Context(n.t), change.Version)
	Check(n.t, err)
	return change
}

// UseModel applies a model that must be accepted.
func (n *Node) UseModel(yaml string) {
	n.t.Helper()
	if change := n.TryModel(yaml); change.Status != client.ModelApplied {
		n.t.Fatalf("the model is %s: %+v", change.Status, change.Error)
	}
}

// ConfirmModel is UseModel for one that may empty what is served.
func (n *Node) ConfirmModel(yaml string) {
	n.t.Helper()
	change, err := n.ApplyConfirmed(Context(n.t), []model.File{{Name: "model.yaml", Text: yaml}})
	Check(n.t, err)
	change, err = n.AwaitModel(Context(n.t), change.Version)
	if err != nil || change.Status != client.ModelApplied {
		n.t.Fatalf("the model is %s: %+v, %v", change.Status, change.Error, err)
	}
}

// Uploads pairs names with contents.
func Uploads(namesAndContents ...string) (files []client.Upload) {
	for i := 0; i < len(namesAndContents); i += 2 {
		files = append(files, client.Bytes(namesAndContents[i], []byte(namesAndContents[i+1])))
	}
	return files
}

// Send delivers files, given as names and contents in turn, and waits until they settle.
func (n *Node) Send(namesAndContents ...string) client.Delivery {
	n.t.Helper()
	d, err := n.Deliver(Context(n.t), Uploads(namesAndContents...), client.DeliverOptions{})
	Check(n.t, err)
	return n.Settled(d.ID)
}

// Settled waits for a delivery.
func (n *Node) Settled(id uint64) client.Delivery {
	n.t.Helper()
	d, err := n.AwaitDelivery(Context(n.t), id)
	Check(n.t, err)
	return d
}

// Load is Send for files that must be served.
func (n *Node) Load(namesAndContents ...string) client.Delivery {
	n.t.Helper()
	d := n.Send(namesAndContents...)
	if d.Status != catalog.Served {
		n.t.Fatalf("delivery %d is %s: %+v", d.ID, d.Status, d.Error)
	}
	return d
}

// As returns the node as a caller with that role sees it.
func (n *Node) As(role model.Role) *Node {
	n.t.Helper()
	token, err := n.CreateToken(Context(n.t), client.NewToken{Role: role})
	Check(n.t, err)
	return n.WithToken(token.Secret)
}

// WithToken returns the node as that token's holder sees it.
func (n *Node) WithToken(token string) *Node {
	return &Node{Client: &client.Client{Address: n.Address, Token: token, HTTP: n.HTTP}, Config: n.Config, Running: n.Running, t: n.t}
}

// Response is an answer with its body read.
type Response struct {
	StatusCode int
	Header     http.Header
	Body       string
}

// Request makes a plain HTTP call. Headers are names and values in turn.
func (n *Node) Request(method, path, body string, headers ...string) Response {
	n.t.Helper()
	request, err := http.NewRequestWithContext(Context(n.t), method, n.Address+path, strings.NewReader(body))
	Check(n.t, err)
	request.Header.Set("Authorization", "Bearer "+n.Token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := n.HTTP.Do(request)
	Check(n.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Check(n.t, err)
	return Response{response.StatusCode, response.Header, string(text)}
}

// Expect checks the status, and that the body has each text, or lacks one that starts with "!".
func Expect(t testing.TB, r Response, status int, texts ...string) {
	t.Helper()
	if r.StatusCode != status {
		t.Fatalf("got %d, want %d: %.500s", r.StatusCode, status, r.Body)
	}
	if status >= 400 && r.Header.Get("Content-Type") != "application/problem+json" && !strings.Contains(r.Body, `"ready"`) {
		t.Errorf("an error came as %s", r.Header.Get("Content-Type"))
	}
	Has(t, r.Body, texts...)
}

// Exported returns all documents of one name, one a line, and how many keys had none to give.
func (n *Node) Exported(document string) (lines string, skipped int) {
	n.t.Helper()
	var out bytes.Buffer
	left, err := n.Export(Context(n.t), document, time.Time{}, &out)
	Check(n.t, err)
	return out.String(), left.Count
}

// Verified ends the test unless a fresh build equals what is served.
func (n *Node) Verified(document string) {
	n.t.Helper()
	job, err := n.RunJob(Context(n.t), catalog.VerifyJob, document)
	if err != nil || job.Status != client.JobDone || job.Tally.Different != 0 {
		n.t.Fatalf("verify %s: %+v, %v", document, job, err)
	}
}

// Quiet drops the node's log, for tests that make it fail on purpose.
func Quiet(c *node.Config) { c.Log = slog.New(slog.DiscardHandler) }

// Package replicas tests what leads out: the change feed, replicas, `after` and alerts. Those with real servers need the tag upstream.
package replicas

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"dossier/client"
	"dossier/node"
	"dossier/query/sql/duck"
	"dossier/tests/harness"
)

func TestMain(m *testing.M) {
	duck.ServeIfChild()
	os.Exit(m.Run())
}

var has = harness.Has

const book = `
tables:
  policy:
    key: [id]
    deleted: gone
    columns: {id: bigint, carrier: text, status: text, holder: {type: text, pii: true}, gone: {type: boolean, optional: true}}
  claim: {key: [id], columns: {id: bigint, policy: bigint, reserve: "decimal(12,2)"}}
documents:
  policy: {table: policy, key: [id], columns: [id, carrier, status, holder], nest: {claims: {many: claim, join: {id: policy}, columns: [reserve]}}}
roles:
  acme: {read: [policy], rows: {carrier: ACME}}
`

type site struct {
	*harness.Node
	t     *testing.T
	files *int
}

// start loads policies 1 and 2, and then adds to the model.
func start(t *testing.T, more string, configure ...func(*node.Config)) site {
	s := site{harness.Start(t, append(configure, harness.Quiet)...), t, new(int)}
	s.UseModel(book)
	s.policies("1,ACME,active,SECRET,", "2,BIRCH,active,SECRET,")
	s.UseModel(book + more)
	return s
}

func (s site) load(table, header string, rows ...string) client.Delivery {
	s.t.Helper()
	*s.files++
	return s.Load(fmt.Sprintf("%s_%d.csv", table, *s.files), header+"\n"+strings.Join(rows, "\n"))
}

func (s site) policies(rows ...string) {
	s.t.Helper()
	s.load("policy", "id,carrier,status,holder,gone", rows...)
}

func (s site) replica(name, of string) client.Replica {
	all, err := s.Replicas(harness.Context(s.t))
	harness.Check(s.t, err)
	return all[slices.IndexFunc(all, func(r client.Replica) bool { return r.Name == name && strings.HasSuffix(r.Of, of) })]
}

func (s site) steer(name, action string) {
	s.t.Helper()
	_, err := s.SteerReplica(harness.Context(s.t), name, "", action)
	harness.Check(s.t, err)
}

// await waits until something gives the text, and says what it gave if it never does.
func (s site) await(want string, give func() string) {
	s.t.Helper()
	var got string
	defer func() {
		if got != want {
			all, _ := s.Replicas(harness.Context(s.t))
			s.t.Logf("\n got %.3000s\nwant %.3000s\n%.3000s", got, want, fmt.Sprintf("%+v", all))
		}
	}()
	harness.Eventually(s.t, "it is as wanted", func() bool { got = give(); return got == want })
}

func (s site) awaitState(name, of, state, text string) {
	s.t.Helper()
	s.await(state+" true", func() string {
		r := s.replica(name, of)
		return fmt.Sprint(r.State, " ", strings.Contains(r.Error, text))
	})
}

// receiver is another system's HTTP endpoint.
type receiver struct {
	URL string

	mu      sync.Mutex
	refuses func(body string) bool
	calls   []call
}

type call struct {
	http.Header
	body string
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.refuses != nil && r.refuses(string(body)) {
			http.Error(w, "not now", http.StatusServiceUnavailable)
			return
		}
		r.calls = append(r.calls, call{request.Header, string(body)})
		_, _ = io.WriteString(w, "thanks")
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

func (r *receiver) refuse(which func(body string) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refuses = which
}

func all(string) bool { return true }

func (r *receiver) got() []call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

func (r *receiver) changes() (changes []client.Changed) {
	for _, c := range r.got() {
		changes = append(changes, client.Changed{})
		_ = json.Unmarshal([]byte(c.body), &changes[len(changes)-1])
	}
	return changes
}

// byKey puts changes in order of their keys, and each key's as they came: 1=… for a document, and -1 for a removal.
func byKey(changes []client.Changed) string {
	slices.SortStableFunc(changes, func(a, b client.Changed) int { return strings.Compare(a.Key, b.Key) })
	var words []string
	for _, c := range changes {
		words = append(words, c.Key+"="+strings.ReplaceAll(string(c.Document), `"`, ""))
		if c.Removed {
			words[len(words)-1] = "-" + c.Key
		}
	}
	return strings.Join(words, " ")
}

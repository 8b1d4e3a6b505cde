package erasure

import (
	"bytes"
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/parquet-go/parquet-go"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

const hookKey = "a key for tests"

const book = `
sources: {web: {webhook: {secret_file: %s}}}
tables:
  party:
    key: [party_id]
    bad_rows: quarantine
    columns: {party_id: text, name: {type: text, pii: true}, score: bigint%s}
  address:
    key: [address_id]
    columns: {address_id: bigint, party_id: text, street: {type: text, pii: true}}
  login:
    key: [email]
    columns: {email: {type: text, pii: true}, party_id: text}
  call: {mode: append, columns: {address_id: bigint, said: {type: text, pii: true}}}
  visit: {mode: append, each: all.visit, columns: {party_id: text, notes: {type: text, pii: true}}}
  consent: {mode: replace, key: [party_id], columns: {party_id: text, signature: {type: text, pii: true}}}
  card: {mode: append, format: {fields: {party_id: 1-3, number: 4-19}}, columns: {party_id: text, number: {type: text, pii: true}}}
  quote:
    from: web
    key: [quote_id]
    columns: {quote_id: bigint, party_id: text, note: {type: text, pii: true}}
  policy: {key: [number], columns: {number: text, holder: text, premium: "decimal(8,2)"}}
views:
  shouted: {layer: reporting, materialize: true, key: [party_id], sql: "select party_id, upper(name) as name, reverse(name) as backward from party"}
  nightly: {layer: reporting, materialize: true, every: 24h, key: [address_id], sql: "select address_id, street from address"}
  ever: {layer: reporting, materialize: true, sql: "select name from history.party"}
documents:
  policy:
    table: policy
    key: [number]
    find: {holder: party.name}
    nest:
      party:
        one: party
        join: {holder: party_id}
        columns: [name]
        nest:
          addresses: {many: address, join: {party_id: party_id}, columns: [street]}
          logins: {many: login, join: {party_id: party_id}}
      loud: {one: shouted, join: {holder: party_id}, columns: [name, backward]}
  login: {table: login, key: [email]}
replicas:
  crm: {document: policy, pii: true, webhook: {url: %q}}
  lake: {tables: [party, login, shouted], documents: [policy, login], pii: true, undeclared: true, iceberg: {path: %q, namespace: book}}
subjects:
  person:
    table: party
    nest:
      addresses:
        many: address
        join: {party_id: party_id}
        nest: {calls: {many: call, join: {address_id: address_id}}}
      logins: {many: login, join: {party_id: party_id}}
      visits: {many: visit, join: {party_id: party_id}}
      consent: {one: consent, join: {party_id: party_id}}
      cards: {many: card, join: {party_id: party_id}}
      quotes: {many: quote, join: {party_id: party_id}}
`

// Mark gives a value that no compression shortens, and that nothing else has.
func Mark(name string) string {
	sum := sha256.Sum256([]byte(name))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:10]))
}

type story struct {
	*harness.Node
	t *testing.T
	// marks has the name of each way in, by the value that was planted by it.
	marks     map[string]string
	model     func(moreColumns string) string
	pgp       *openpgp.Entity
	warehouse string
	times     []time.Time
	delivered map[string]uint64

	mu sync.Mutex
	// told has the bodies of the calls to the replica.
	told []string
}

// Story erases A-7, Ann, who has come by every way in, and keeps B-8, Bob. Folders gives those with all the node's bytes, and may first fetch them.
func Story(t *testing.T, folders func(*harness.Node) []string, configure ...func(*node.Config)) {
	s := start(t, configure)
	s.plant()
	if inIceberg := Search(t, slices.Collect(maps.Keys(s.marks)), s.warehouse); len(inIceberg) < 8 {
		t.Fatalf("the Iceberg replica has only %v, so its purge would prove little", inIceberg)
	}
	before := Search(t, slices.Collect(maps.Keys(s.marks)), folders(s.Node)...)
	for mark, way := range s.marks {
		if before[mark] == nil {
			t.Fatalf("the search does not find what came by %s, so it would prove nothing", way)
		}
	}
	backup, bob := s.SaveBackup(), s.othersAnswers()
	harness.Has(t, s.answers(), Mark("csv"), Mark("old address"))

	receipt, err := s.Erase(harness.Context(t), "person", client.People{Keys: [][]string{{"A-7"}}, Reason: "request 1, from " + Mark("csv")})
	harness.Check(t, err)
	harness.Has(t, s.Request("GET", "/v1/documents/policy/P1", "").Body, `"party":{"name":null`)
	s.lacks("an answer just after the request", s.Request("POST", "/v1/sql", `{"query": "select * from history.party"}`).Body)

	receipt = s.await(receipt.ID, client.ErasureWaiting)
	harness.Has(t, fmt.Sprint(receipt.Places), "originals waiting", fmt.Sprintf("delivery %d is held", s.delivered["held"]))
	_, err = s.Discard(harness.Context(t), s.delivered["held"])
	harness.Check(t, err)
	receipt = s.await(receipt.ID, client.ErasureDone)
	harness.Has(t, fmt.Sprint(receipt.Places), "replica crm beyond reach it has been sent",
		"{copies beyond reach", "{replica lake done", "{history done", "{nodes done")
	s.isGone("after the receipt", folders)
	if after := s.othersAnswers(); after != bob {
		t.Errorf("someone else's data has changed:\n%s\n%s", bob, after)
	}
	s.mu.Lock()
	harness.Has(t, s.told[len(s.told)-1], `"key":"P1"`, `"party":{"name":null`)
	s.mu.Unlock()
	harness.Expect(t, s.original("zip"), http.StatusGone, "erased")
	harness.Expect(t, s.original("csv"), http.StatusOK, "party_id,name,score,pet\n\nB-8,Bob,2,Rex\n")
	harness.Expect(t, s.original("fixed"), http.StatusOK, "\nB-84000400040004000\n")
	harness.Expect(t, s.original("large"), http.StatusOK, "score\n\n"+strings.Repeat("C-9,Cy,4\n", 100))
	harness.Expect(t, s.original("bob"), http.StatusOK, "Bob")
	if len(Search(t, []string{`"name":"Bob"`}, s.warehouse)) == 0 {
		t.Error("the Iceberg replica has lost the past of someone else's document")
	}

	s.bringBack(backup)
	s.lacks("an answer after they were sent again", s.answers())
	receipt, err = s.Erase(harness.Context(t), "person", client.People{Keys: [][]string{{"nobody"}}, Reason: "to have a purge", EvenIfUnknown: true})
	harness.Check(t, err)
	s.await(receipt.ID, client.ErasureDone)
	s.isGone("after they were sent again", folders)
}

func start(t *testing.T, configure []func(*node.Config)) *story {
	s := &story{t: t, marks: map[string]string{}, delivered: map[string]uint64{}, warehouse: t.TempDir()}
	replica := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.told = append(s.told, string(body))
	}))
	t.Cleanup(replica.Close)
	var err error
	s.pgp, err = openpgp.NewEntity("site", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	harness.Check(t, err)
	var key bytes.Buffer
	armored, _ := armor.Encode(&key, openpgp.PrivateKeyType, nil)
	harness.Check(t, errors.Join(s.pgp.SerializePrivate(armored, nil), armored.Close()))
	keys := filepath.Join(t.TempDir(), "site.asc")
	harness.Check(t, os.WriteFile(keys, key.Bytes(), 0o600))
	secret := harness.SecretFile(t, "whsec_"+base64.StdEncoding.EncodeToString([]byte(hookKey)))
	s.model = func(moreColumns string) string {
		return fmt.Sprintf(book, secret, moreColumns, replica.URL, s.warehouse)
	}
	s.Node = harness.Start(t, append(configure, func(c *node.Config) {
		// Most deliveries are then in the archive, some packed and some not.
		c.PGPKeys, c.Sizes.LedgerFiles, c.Sizes.PackBytes, c.Sizes.TidyDelay = keys, 4, 300, 0
	})...)
	s.UseModel(s.model(""))
	return s
}

func (s *story) mark(way string) string {
	s.marks[Mark(way)] = way
	return Mark(way)
}

func (s *story) send(way string, want catalog.Status, namesAndContents ...string) {
	s.t.Helper()
	d := s.Send(namesAndContents...)
	if d.Status != want {
		s.t.Fatalf("the delivery for %s is %s: %+v", way, d.Status, d.Error)
	}
	s.delivered[way], s.times = d.ID, append(s.times, time.Now())
}

func (s *story) original(way string) harness.Response {
	return s.Request("GET", fmt.Sprintf("/v1/deliveries/%d/files/1", s.delivered[way]), "")
}

func (s *story) party(way string) string { return "party_id,name,score\nA-7," + s.mark(way) + ",1\n" }

func (s *story) plant() {
	t, served := s.t, catalog.Served
	s.send("csv", served,
		"party.csv", "party_id,name,score,pet\nA-7,"+s.mark("csv")+",1,"+s.mark("an undeclared value")+"\nB-8,Bob,2,Rex\n",
		"policy.csv", "number,holder,premium\nP1,A-7,100.00\nP2,B-8,50.50\n",
		"address.csv", "address_id,party_id,street\n1,A-7,"+s.mark("old address")+"\n2,A-7,"+s.mark("address")+"\n3,B-8,Bob Street\n",
		"call.csv", "address_id,said\n2,"+s.mark("a row two steps away")+"\n3,Hello from Bob\n",
		"login.csv", "email,party_id\n"+s.mark("a key")+",A-7\nbob@example.com,B-8\n")
	backward := []byte(Mark("csv"))
	slices.Reverse(backward)
	s.marks[string(backward)] = "a view"
	harness.Expect(t, s.Request("POST", "/v1/views/nightly/refresh?wait=true", ""), http.StatusOK)
	s.replicate()
	s.send("moved", served, "address.csv", "address_id,party_id,street\n1,B-8,Second Home\n")
	s.send("bob", served, "party.csv", "party_id,name,score,pet\nB-8,Bob Brown,3,Rex\n")
	s.send("json", served, "party.ndjson", `{"party_id":"A-7","name":"`+s.mark("json")+`","score":1}`+"\n")
	s.send("xml", served, "visit.xml", "<all><visit><party_id>A-7</party_id><notes>"+s.mark("xml")+"</notes></visit></all>")
	var packed bytes.Buffer
	type row struct {
		ID    string `parquet:"party_id"`
		Name  string `parquet:"name"`
		Score int64  `parquet:"score"`
	}
	harness.Check(t, parquet.Write(&packed, []row{{"A-7", s.mark("parquet"), 1}}, parquet.Compression(&parquet.Zstd)))
	s.send("parquet", served, "party.parquet", packed.String())
	s.send("avro", served, "party.avro", asAvro(t, map[string]any{"party_id": "A-7", "name": s.mark("avro"), "score": 1}))
	s.send("xlsx", served, "party.xlsx", asWorkbook(t, []any{"party_id", "name", "score"}, []any{"A-7", s.mark("xlsx"), 1}))
	s.send("fixed", served, "card.txt", "A-7"+s.mark("fixed width")+"\nB-84000400040004000\n")
	s.replicate()
	s.send("gzip", served, "party.csv.gz", harness.Gzip(s.party("gzip")))
	s.send("zip", served, "batch.zip", harness.Zip("party.csv", s.party("zip"), "policy.csv", "number,holder,premium\nP3,B-8,1.00\n"))
	s.send("duplicate", catalog.Duplicate, "batch.zip", harness.Zip("party.csv", s.party("zip"), "policy.csv", "number,holder,premium\nP3,B-8,1.00\n"))
	s.send("large", served, "party.csv", s.party("a compressed original")+strings.Repeat("C-9,Cy,4\n", 100))
	s.send("reverted", served, "party.csv", s.party("a reverted delivery"))
	harness.Eventually(t, "the revert is taken", func() bool { _, err := s.Revert(harness.Context(t), s.delivered["reverted"]); return err == nil })
	s.Settled(s.delivered["reverted"])
	s.send("quarantine", served, "party.csv", "party_id,name,score\nA-7,"+s.mark("quarantine")+",bad\nD-1,Di,worse\nC-9,Cy,5\n")
	s.send("rejected", catalog.Rejected, "address.csv", "address_id,party_id,street\nbad,A-7,"+s.mark("a rejected delivery")+"\n")
	consents := "party_id,signature\nA-7," + s.mark("a replace table") + "\n"
	for i := range 30 {
		consents += fmt.Sprintf("X-%d,signed\n", i)
	}
	s.send("replace", served, "consent.csv", consents)
	harness.Expect(t, s.HookAt(time.Now(), "quote", hookKey, "a", `{"quote_id":1,"party_id":"A-7","note":"`+s.mark("an event")+`"}`), http.StatusOK)
	harness.Expect(t, s.HookAt(time.Now(), "quote", hookKey, "b", `{"quote_id":"bad","party_id":"A-7","note":"`+s.mark("a dead letter")+`"}`), http.StatusOK)
	s.AwaitRows("select (select count(*) from quote), (select count(*) from system.dead_letters)", "1,1")

	var sealed bytes.Buffer
	plain, err := openpgp.Encrypt(&sealed, []*openpgp.Entity{s.pgp}, nil, nil, nil)
	harness.Check(t, err)
	_, err = io.WriteString(plain, s.party("pgp"))
	harness.Check(t, errors.Join(err, plain.Close()))
	s.marks[sealed.String()[sealed.Len()-24:]] = "the encrypted file"
	s.send("pgp", served, "party.csv.pgp", sealed.String())
	s.send("held", catalog.Held, "consent.csv", "party_id,signature\nA-7,"+s.mark("a held delivery")+"\n")
	_, err = s.Deliver(harness.Context(t), harness.Uploads("party.csv", s.party("a dry run")), client.DeliverOptions{DryRun: true})
	harness.Check(t, err)

	s.replicate()
	s.Rows("select count(*) from party where name = '" + Mark("json") + "'")
	harness.Expect(t, s.Request("GET", "/v1/documents/login/"+Mark("a key"), ""), http.StatusOK)
	s.RowsAsOf(s.times[0], "select * from party")
	s.As(model.Reader).Rows("select * from party")
	harness.Has(t, s.Rows("select detail from system.audit"), Mark("json"), Mark("a key"))
	s.Await("the archive has most deliveries", func(now *state.State) bool { return now.Jobs.Len() == 0 && now.Archive().Rows > 0 })
}

// replicate has the Iceberg replica take a snapshot of each of its tables.
func (s *story) replicate() {
	asked := time.Now()
	_, err := s.SteerReplica(harness.Context(s.t), "lake", "", "resync")
	harness.Check(s.t, err)
	s.Await("the Iceberg replica is current", func(now *state.State) bool {
		return !slices.ContainsFunc(now.Model().Connectors, func(c *model.Connector) bool {
			return c.Replica != nil && c.Replica.Name == "lake" && now.Connectors.Get(c.Name).CurrentAt.Before(asked)
		})
	})
}

func (s *story) await(id uint64, want client.ErasureStatus) (receipt client.Receipt) {
	s.t.Helper()
	receipt, err := s.AwaitReceipt(harness.Context(s.t), id)
	if err != nil || receipt.Status != want {
		receipt, _ = s.Receipt(harness.Context(s.t), id)
		jobs, _ := s.Jobs(harness.Context(s.t), 5)
		s.t.Fatalf("the receipt is not %s: %+v, %v; the jobs are %+v", want, receipt, err, jobs)
	}
	return receipt
}

// answers asks for all that an admin can see, now and at each earlier time.
func (s *story) answers() string {
	var all strings.Builder
	for _, at := range append(s.times, time.Time{}) {
		for _, document := range []string{"policy", "login"} {
			_, err := s.Export(harness.Context(s.t), document, at, &all)
			harness.Check(s.t, err)
		}
	}
	queries := []string{"shouted", "nightly", "ever", "system.audit", "system.dead_letters", "system.deliveries"}
	for _, table := range []string{"party", "address", "login", "call", "visit", "consent", "card", "quote"} {
		queries = append(queries, table, "history."+table)
	}
	all.WriteString(s.Rows("select t::text from " + strings.Join(queries, " t union all select t::text from ") + " t"))
	all.WriteString(s.RowsAsOf(s.times[0], "select * from party"))
	paths := []string{"/v1/deliveries", "/v1/jobs", "/v1/erasures", "/v1/versions/policy/P1", "/v1/documents/policy?holder=" + Mark("pgp")[:4]}
	for _, id := range s.delivered {
		paths = append(paths, fmt.Sprintf("/v1/deliveries/%d/files/1", id), fmt.Sprintf("/v1/deliveries/%d/bad-rows/values", id))
	}
	for _, path := range paths {
		all.WriteString(s.Request("GET", path, "").Body)
	}
	return all.String() + s.Request("POST", "/v1/subjects/person/show", `{"keys": [["A-7"]]}`).Body
}

func (s *story) othersAnswers() (all string) {
	for _, at := range s.times {
		document, err := s.Get(harness.Context(s.t), "policy", []string{"P2"}, at)
		harness.Check(s.t, err)
		all += string(document) + "\n"
	}
	return all + s.Rows("select sum(premium), (select count(*) from call), (select sum(score) from party) from policy") +
		s.Rows("select * from history.party where party_id <> 'A-7' order by _delivery, _line") +
		s.Request("GET", "/v1/documents/policy?holder=bob", "").Body +
		s.Request("GET", fmt.Sprintf("/v1/deliveries/%d/bad-rows/values?skip=1", s.delivered["quarantine"]), "").Body
}

func (s *story) lacks(where, text string) {
	s.t.Helper()
	for _, mark := range marksIn(s.t, []byte(text), slices.Collect(maps.Keys(s.marks))) {
		s.t.Errorf("what came by %s is still in %s", s.marks[mark], where)
	}
}

func (s *story) isGone(when string, folders func(*harness.Node) []string) {
	s.t.Helper()
	var found map[string][]string
	harness.Eventually(s.t, "HBase has put away the files that it has compacted", func() bool {
		found = Search(s.t, slices.Collect(maps.Keys(s.marks)), append(folders(s.Node), s.warehouse, filepath.Dir(s.SaveBackup()))...)
		return len(found) == 0 || !strings.Contains(fmt.Sprint(found), "hbase/")
	})
	for mark, files := range found {
		s.t.Errorf("%s, what came by %s is still in %v", when, s.marks[mark], files)
	}
	s.lacks("an answer "+when, s.answers())
	s.Verified("policy")
	s.Verified("login")
	if job, err := s.Scrub(harness.Context(s.t), false); err != nil || job.Status != client.JobDone || job.Tally.Repaired != 0 {
		s.t.Errorf("%s, a scrub gives %+v, %v", when, job, err)
	}
}

// bringBack tries every way in which they could return.
func (s *story) bringBack(backup string) {
	t := s.t
	s.LoseState()
	_, err := s.Restore(node.RestoreOptions{File: backup})
	harness.Check(t, err)
	s.Restart()
	s.UseModel(s.model(""))
	s.send("again", catalog.Served,
		"party-2.csv", "party_id,name,score,pet\nA-7,"+s.mark("a later file")+",9,"+Mark("csv")+"\nA-7,"+s.mark("a later bad row")+",bad,\n",
		"login-2.csv", "email,party_id\n"+Mark("a key")+",A-7\n", "call-2.csv", "address_id,said\n2,"+Mark("json")+"\n")
	harness.Expect(t, s.original("again"), http.StatusOK, "party_id,name,score,pet\n\n\n")
	s.send("again, twice", catalog.Duplicate, "login-2.csv", "email,party_id\n"+Mark("a key")+",A-7\n")
	harness.Expect(t, s.HookAt(time.Now(), "quote", hookKey, "c", `{"quote_id":2,"party_id":"A-7","note":"`+s.mark("a later event")+`"}`), http.StatusOK)
	s.AwaitRows("select count(*), count(note) from quote", "2,0")
	harness.Expect(t, s.Request("POST", fmt.Sprintf("/v1/deliveries/%d/retry", s.delivered["rejected"]), ""), http.StatusGone)
	harness.Expect(t, s.Request("POST", "/v1/sources/quote/replay", ""), http.StatusOK)
	s.Await("the replay has ended", func(now *state.State) bool { return now.Cluster.Proposed == 0 })
	s.AwaitRows("select (select count(*) from quote), (select count(*) from system.dead_letters)", "2,1")

	// Bob's first row is in a file that has gone, so both the new column and the revert must do with history.
	s.UseModel(s.model(", pet: {type: text, pii: true, optional: true}"))
	harness.Eventually(t, "the revert is taken", func() bool { _, err := s.Revert(harness.Context(t), s.delivered["bob"]); return err == nil })
	s.AwaitRows("select party_id, name, score, pet from party order by 1", `"A-7",null,9,null "B-8","Bob",2,"Rex" "C-9","Cy",5,null`)
}

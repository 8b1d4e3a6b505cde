package sources

import (
	"encoding/base64"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"dossier/client"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

const key = "a key for tests"

func sign(text string) []byte { return harness.Sign(key, text) }

func (s site) hookAt(at time.Time, table, id, body string) harness.Response {
	return s.HookAt(at, table, key, id, body)
}

func (s site) hook(table, id, body string) {
	s.t.Helper()
	harness.Expect(s.t, s.hookAt(time.Now(), table, id, body), 200)
}

func hookSource(t *testing.T) string {
	return "sources: {web: {webhook: {secret_file: " + secretFile(t, "whsec_"+base64.StdEncoding.EncodeToString([]byte(key))) + "}}}\n"
}

func TestOnlySignedCallsAreTaken(t *testing.T) {
	t.Parallel()
	s := start(t, fmt.Sprintf(`
sources:
  web: {webhook: {secret_file: %s}}
  stripe: {webhook: {secret_file: %[1]s, signature: stripe}}
  git: {webhook: {secret_file: %[1]s, signature: hmac-sha256, header: X-Hub-Signature-256}}
  unset: {webhook: {secret_env: NO_SUCH_VARIABLE}}
tables: {quote: {from: web}, charge: {from: stripe}, push: {from: git}, lost: {from: unset}, plain: {key: [id], columns: {id: text}}}
`, secretFile(t, key)))
	s.hook("quote", "a", `{"n": 1}`)
	s.hook("quote", "a", `{"n": 1}`)
	s.hook("quote", "b", `[{"n": 2}, {"n": 3}]`)
	stripe := func(at time.Time) harness.Response {
		return s.Request(
			"POST",
			"/hooks/charge",
			`{"id":"evt_1"}`,
			"Stripe-Signature",
			fmt.Sprintf("t=%d,v1=%x,v0=0", at.Unix(), sign(fmt.Sprint(at.Unix(), `.{"id":"evt_1"}`))),
		)
	}
	harness.Expect(t, stripe(time.Now()), 200)
	harness.Expect(t, s.Request("POST", "/hooks/push", `{}`, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", sign(`{}`))), 200)
	for _, refused := range []harness.Response{
		stripe(time.Now().Add(-time.Hour)), s.hookAt(time.Now().Add(-time.Hour), "quote", "c", `{}`), s.Request("POST", "/hooks/quote", `{}`),
		s.Request("POST", "/hooks/charge", `{}`), s.Request("POST", "/hooks/push", `{"n":1}`, "X-Hub-Signature-256", fmt.Sprintf("%x", sign(`{}`))),
	} {
		harness.Expect(t, refused, 403, "signature")
	}
	harness.Expect(t, s.Request("POST", "/hooks/lost", `{}`), 503, "secret")
	has(t, s.source("lost").Error, "NO_SUCH_VARIABLE")
	harness.Expect(t, s.hookAt(time.Now(), "plain", "c", `{}`), 404)
	harness.Expect(t, s.hookAt(time.Now(), "quote", "c", strings.Repeat(" ", 1<<20+1)), 413)
	harness.Expect(t, s.Request("PUT", "/v1/tables/quote/files/quote.csv", "_id\nx\n"), 422, "comes from source web")
	s.AwaitRows("select _id, state from quote order by 1", `"a",{"n":1} "b#0",{"n":2} "b#1",{"n":3}`)
	s.AwaitRows("select _id, (select count(*) from push) from charge", `"evt_1",1`)
	has(t, site{s.As(model.Reader), t}.Rows("select state from quote"), "null", "!{")

	lookalike := `{"op":"d","before":{"$oid":"1"},"source":{"connector":"x"}}`
	s.hook("quote", "c", lookalike)
	s.AwaitRows("select state from quote where _id = 'c'", lookalike)

	s.steer("web", "pause")
	harness.Expect(t, s.hookAt(time.Now(), "quote", "d", `{}`), 503, "paused")
	s.steer("quote", "resume")
	s.hook("quote", "d", `{}`)
}

func TestACallThatIsSentAgainCountsOnce(t *testing.T) {
	t.Parallel()
	s := start(t, hookSource(t)+`
tables:
  payment: {from: web, mode: append, columns: {amount: bigint}}
  quote: {from: web, key: [id], columns: {id: bigint, premium: bigint}}`)
	first := func() {
		s.hook("payment", "a", `{"amount": 10}`)
		s.hook("quote", "a", `{"id": 1, "premium": 100}`)
	}
	first()
	s.hook("payment", "b", `{"amount": 10}`)
	s.hook("quote", "b", `{"id": 1, "premium": 200}`)
	first()
	for i := 0; s.Running.Coordinator.State().Archive().Rows < 10; i++ {
		s.hook("quote", fmt.Sprint("filler", i), `{"id": 2, "premium": 0}`)
	}
	first()
	s.hook("payment", "c", `{"amount": 1}`)
	s.hook("quote", "c", `{"id": 3, "premium": 300}`)
	s.AwaitRows("select sum(amount)::int from payment", "21")
	s.AwaitRows("select premium from quote order by id", "200 0 300")
}

func TestCallsAreBatchedAndOutlastTheState(t *testing.T) {
	t.Parallel()
	s := start(t, hookSource(t)+"tables: {click: {from: web, mode: append, columns: {n: bigint}}}")
	backup := s.SaveBackup()
	var callers sync.WaitGroup
	for caller := range 20 {
		callers.Go(func() {
			for i := range 10 {
				s.hook("click", fmt.Sprint(caller, "-", i), fmt.Sprintf(`{"n": %d}`, caller*10+i))
			}
		})
	}
	callers.Wait()
	if made := s.Running.Coordinator.State().Cluster.Delivery; made >= 200 {
		t.Errorf("200 calls made %d deliveries", made)
	}
	s.LoseState()
	_, err := s.Restore(node.RestoreOptions{File: backup})
	harness.Check(t, err)
	s.Restart()
	s.AwaitRows("select count(*), count(distinct n) from click", "200,200")
}

func TestDeadLettersHoldNothingUpAndAreReplayedInTheirPlace(t *testing.T) {
	t.Parallel()
	declared := func(premium string) string {
		return hookSource(t) + `
tables:
  quote: {from: web, key: [id], columns: {id: bigint, state: {type: text, from: address.state}, premium: ` + premium + `}}
documents: {quote: {table: quote, key: [id]}}
roles: {operator: {read: [system.dead_letters, quote]}, outsider: {read: [system.dead_letters], pii: true}}`
	}
	s := start(t, declared("bigint"))
	for i, body := range []string{
		`{"id": 1, "premium": 10.5}`, `{"id": 2, "premium": 20.5, "holder": "SECRET"}`, `{"ID": 1, "premium": 11, "address": {"State": "NY"}}`,
		`not JSON`, `{"premium": 1}`, `7`,
	} {
		s.hook("quote", fmt.Sprint(i), body)
	}
	s.AwaitRows("select count(*) from system.dead_letters", "5")
	s.AwaitRows("select id, state, premium, _op from quote", `1,"NY",11,"c"`)
	has(
		t,
		s.Rows("select column_name, reason, event from system.dead_letters"),
		`"premium","the value is not a whole number`,
		"not valid JSON",
		"key is empty",
		"not a JSON object",
		"SECRET",
	)
	has(t, site{s.As("operator"), t}.Rows("from system.dead_letters"), "whole number", "!SECRET")
	has(t, site{s.As("outsider"), t}.Rows("from system.dead_letters"), "!quote")
	has(t, s.attention(), "table quote has dead letters: 5")

	s.UseModel(declared(`"decimal(6,1)"`))
	s.AwaitRows("select id, premium from quote order by 1", "1,11.0 2,20.5")
	harness.Expect(t, s.Request("GET", "/v1/documents/quote/2", ""), 200, `{"id":2,"state":null,"premium":20.5}`)
	s.steer("quote", "dismiss")
	s.steer("quote", "replay")
	if got := s.source("quote"); got.DeadLetters != 3 || strings.Contains(s.attention(), "dead letters") {
		t.Errorf("%+v", got)
	}
	if change := s.TryModel(declared("bigint")); change.Status != client.ModelRefused {
		t.Errorf("a model that would lose rows is %s", change.Status)
	}
	s.AwaitRows("select count(*) from history.quote", "3")

	for i := range 40 {
		s.hook("quote", fmt.Sprint("bad", i), "?")
	}
	s.Await("the letters are compacted", func(now *state.State) bool {
		return now.Pending.Len()+now.Jobs.Len() == 0 && len(now.DeadLetters(now.Model().Tables[0].ID)) < 20
	})
	s.steer("quote", "replay")
	s.AwaitRows("select count(*) from system.dead_letters", "43")
}

func TestWhatIsDroppedIsInNoTable(t *testing.T) {
	t.Parallel()
	s := start(t, hookSource(t)+`
tables: {quote: {from: web, columns: {ssn: {drop: true}, card: {drop: true, from: payers.card}, payers: json, first: {type: text,
  from: payers.0.name}, n: bigint}}}`)
	s.hook("quote", "a", `{"SSN": "SECRET", "payers": [{"name": "Ada", "card": "SECRET"}, {"card": "SECRET"}]}`)
	s.hook("quote", "b", `{"ssn": "SECRET", "n": "x"}`)
	s.AwaitRows("select first, payers, state from history.quote", `"Ada",[{"name":"Ada"},{}],{"payers":[{"name":"Ada"},{}]}`)
	s.AwaitRows("select column_name, event from system.dead_letters", `"n",null`)
}

func TestAnImpliedKeyIsPIIWhereAnyColumnIs(t *testing.T) {
	t.Parallel()
	s := start(t, hookSource(t)+"tables: {person: {from: web, columns: {email: {type: text, pii: true}}}}")
	s.hook("person", "SECRET", `{"email": "SECRET"}`)
	s.As(model.Reader).AwaitRows("select _id, email, state from person", "null,null,null")
}

package replicas

import (
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"mime/quotedprintable"
	"net"
	"net/http/httptest"
	"net/mail"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"dossier/tests/harness"
)

func (r *receiver) said() (text string) {
	for _, c := range r.got() {
		var message struct{ Text string }
		_ = json.Unmarshal([]byte(c.body), &message)
		text += message.Text + "\n"
	}
	return text
}

func TestEachTroubleIsToldOnceAtItsStartAndOnceAtItsEnd(t *testing.T) {
	t.Parallel()
	slack, crm, dbt := newReceiver(t), newReceiver(t), newReceiver(t)
	s := site{harness.Start(t, harness.Quiet), t, new(int)}
	declared := func(every string) string {
		return fmt.Sprintf(`
tables:
  policy: {key: [id], columns: {id: bigint, holder: {type: text, pii: true}}, checks: [{not_null: holder}]}
  "<!channel>": {mode: append, files: "note*", columns: {text: text}}
  quote: {from: {source: web, expect_every: %s}, columns: {n: bigint}}
documents: {policy: {table: policy, key: [id]}}
senders: {acme: {tables: [policy], expect_every: %[1]s}}
sources: {web: {webhook: {secret_file: %[5]s}}}
replicas: {crm: {document: policy, max_lag: %[1]s, webhook: {url: %[2]s}}}
after: {dbt: {tables: [policy], url: %[3]s, retries: 0}}
alerts: {ops: {site: test, slack: {url_file: %[4]s}}}`, every, crm.URL, dbt.URL, harness.SecretFile(t, slack.URL+"/hidden"), harness.SecretFile(t, "key"))
	}
	told := func(lines ...string) {
		t.Helper()
		for _, line := range lines {
			s.await("1 "+line, func() string { return fmt.Sprint(strings.Count(slack.said(), line), " ", line) })
		}
	}
	s.UseModel(declared("1s"))
	harness.Eventually(t, "the channel is watched", func() bool { return s.Running.Coordinator.State().Connectors.Get("alerts ops").Position != nil })
	crm.refuse(all)
	dbt.refuse(all)
	harness.Expect(t, s.Request("PUT", "/v1/tables/policy/files/SECRET.csv?wait=true&sender=acme", "id,holder\nSECRET,SECRET\n"), 422)
	s.Load("policy.csv", "id,holder\n1,\n2,SECRET\n")
	s.Load("note1.csv", "text\nSECRET\n")
	held := s.Send("note2.csv", "text\nSECRET\n")
	s.Send("note3.csv", "wrong\nSECRET\n")
	s.Load("note4.csv", "text\nother\n")
	harness.Expect(t, s.HookAt(time.Now(), "quote", "key", "a", `{"n": "SECRET"}`), 200)
	_, err := s.RunChecks(t.Context())
	harness.Check(t, err)
	told("Started: Delivery 1 from acme to table policy was rejected. See `dossier deliveries show 1`.", "Started: Delivery 4 is held",
		"Started: Delivery 5 to table &lt;!channel&gt; was rejected", "Ended: Deliveries to table &lt;!channel&gt; are no longer rejected",
		"Started: After dbt has run out of retries", "Started: Sender acme is late", "Started: Table quote is late", "Started: Table quote has dead letters: 1",
		"of policy fails. See `dossier checks`.", "Started: Replica crm ")

	s.Restart()
	slack.refuse(all)
	s.UseModel(declared("1h"))
	crm.refuse(nil)
	dbt.refuse(nil)
	s.steer("crm", "resume")
	harness.Expect(t, s.Request("PUT", "/v1/tables/policy/files/good.csv?wait=true&sender=acme", "id,holder\n1,SECRET\n"), 200)
	_, discardErr := s.Discard(t.Context(), held.ID)
	_, dismissErr := s.SteerSource(t.Context(), "quote", "dismiss")
	_, checkErr := s.RunChecks(t.Context())
	harness.Check(t, errors.Join(discardErr, dismissErr, checkErr))
	s.await("true", func() string {
		health, _ := s.Health(t.Context())
		has(t, fmt.Sprint(health.Attention), "!hidden")
		return fmt.Sprint(strings.Contains(fmt.Sprint(health.Attention), "alert channel ops fails"))
	})
	slack.refuse(nil)
	s.await("9 9", func() string {
		return fmt.Sprint(strings.Count(slack.said(), "Started: "), strings.Count(slack.said(), "Ended: "))
	})
	has(t, slack.said(), "Dossier test\n", "!SECRET")
}

func TestAnAlertUnderWayAtAStopIsNotSentAgain(t *testing.T) {
	t.Parallel()
	slack := newReceiver(t)
	s := start(t, "alerts: {ops: {slack: {url_file: "+harness.SecretFile(t, slack.URL)+"}}}")
	harness.Eventually(t, "the channel is watched", func() bool { return s.Running.Coordinator.State().Connectors.Get("alerts ops").Position != nil })
	arrived, answer := make(chan struct{}, 3), make(chan struct{})
	slack.refuse(func(string) bool { arrived <- struct{}{}; <-answer; return false })
	s.Send("claim.csv", "id\n")
	<-arrived
	stopped := make(chan error)
	go func() { stopped <- s.Stop() }()
	harness.Eventually(t, "the node is stopping", func() bool { _, err := s.Health(t.Context()); return err != nil })
	close(answer)
	harness.Check(t, <-stopped)

	s.Restart()
	s.Load("claim_2.csv", "id,policy,reserve\n1,1,1\n")
	s.await("1 1", func() string {
		return fmt.Sprint(strings.Count(slack.said(), "Started: "), strings.Count(slack.said(), "Ended: "))
	})
}

func TestWhatHasNeverDeliveredBecomesLate(t *testing.T) {
	t.Parallel()
	s := site{harness.Start(t, harness.Quiet), t, new(int)}
	s.UseModel(`
tables:
  policy: {key: [id], columns: {id: bigint}}
  quote: {from: {source: web, expect_every: 1s}, columns: {n: bigint}}
  offer: {from: {source: web, expect_every: 1h}, columns: {n: bigint}}
senders: {acme: {tables: [policy], expect_every: 1s}, birch: {tables: [policy], expect_every: 1h}}
sources: {web: {webhook: {secret_file: ` + harness.SecretFile(t, "key") + `}}}`)
	var attention string
	s.await("2", func() string {
		health, _ := s.Health(t.Context())
		attention = fmt.Sprint(health.Attention)
		return fmt.Sprint(strings.Count(attention, "is late: nothing has come"))
	})
	has(t, attention, "sender acme", "table quote")
}

// mailbox is an SMTP server that wants TLS and a password.
type mailbox struct{ messages chan string }

func (m mailbox) NewSession(*smtp.Conn) (smtp.Session, error) { return m, nil }
func (mailbox) AuthMechanisms() []string                      { return []string{sasl.Plain} }
func (mailbox) Mail(string, *smtp.MailOptions) error          { return nil }
func (mailbox) Rcpt(string, *smtp.RcptOptions) error          { return nil }
func (mailbox) Reset()                                        {}
func (mailbox) Logout() error                                 { return nil }

func (mailbox) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if user+":"+password != "dossier:right" {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (m mailbox) Data(r io.Reader) error {
	message, err := mail.ReadMessage(r)
	if err == nil {
		body, _ := io.ReadAll(quotedprintable.NewReader(message.Body))
		m.messages <- fmt.Sprint(message.Header.Get("To"), "|", message.Header.Get("Subject"), "|", string(body))
	}
	return err
}

func TestAlertsGoByMailOverTLS(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	box := mailbox{make(chan string, 10)}
	server := smtp.NewServer(box)
	server.TLSConfig = &tls.Config{Certificates: lender.TLS.Certificates}
	port, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	go func() { _ = server.Serve(port) }()
	defer server.Close()
	ca := harness.SecretFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	channel := func(only, password string) string {
		return fmt.Sprintf(
			"{only: [%s], site: test, email: {server: '%s', from: d@example.com, to: [ops@example.com], ca_file: %s, user: dossier, password_file: %s}}",
			only,
			port.Addr(),
			ca,
			harness.SecretFile(t, password),
		)
	}
	s := start(t, "alerts: {mail: "+channel("delivery", "right")+", locked: "+channel("node", "wrong")+"}")
	failures, err := s.TestAlerts(t.Context())
	harness.Check(t, err)
	has(t, fmt.Sprint(failures), "Authentication failed", "mail:]")
	has(t, <-box.messages, "<ops@example.com>|Dossier test: Test|")
	s.Send("claim.csv", "id\n")
	has(t, <-box.messages, "|Dossier test: Started: Delivery 2 to table claim was rejected|", "See `dossier deliveries show 2`.")
}

package egress

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"dossier/ingest/source/webhook"
	"dossier/model"
	"dossier/storage/secret"
)

// CallTimeout bounds one call, unless the Caller is given another Timeout.
const CallTimeout = 30 * time.Second

// Caller calls one address. Its errors do not quote that, since it may hold a key.
type Caller struct {
	URL       *url.URL
	Transport *http.Transport
	Timeout   time.Duration
	Header    http.Header

	signer *standard.Webhook
}

// NewCaller reads the address and the CA.
func NewCaller(c model.Call, secrets *secret.Reader) (*Caller, error) {
	hidden, err := secrets.Read(c.Hidden)
	if err != nil {
		return nil, err
	}
	caller := &Caller{
		Transport: http.DefaultTransport.(*http.Transport).Clone(), Timeout: CallTimeout,
		Header: http.Header{"Content-Type": {"application/json"}, "User-Agent": {"dossier"}},
	}
	caller.URL, err = url.Parse(cmp.Or(c.URL, hidden))
	if err != nil || caller.URL.Host == "" {
		return nil, fmt.Errorf("%s does not hold a URL", c.Hidden)
	}
	caller.Transport.MaxIdleConnsPerHost = 16
	caller.Transport.TLSClientConfig, err = secret.TLSConfig(c.CAFile)
	return caller, err
}

// NewCaller gives a Caller for the replica's own address. Only a webhook's calls are signed.
// It refuses to send PII over plain HTTP, which the model's check cannot do for an address that is a secret.
func (r *Replication) NewCaller() (caller *Caller, err error) {
	if r.Replica.Kind == model.ToWebhook {
		caller, err = NewSigningCaller(r.Replica.Call, &r.Reader, OwnKey(r.Derive, r.Replica.Name))
	} else {
		caller, err = NewCaller(r.Replica.Call, &r.Reader)
	}
	if err == nil && r.Replica.Exposes(caller.URL.String()) {
		return nil, fmt.Errorf("the URL in %s would send PII over plain HTTP; use https://", r.Replica.Hidden)
	}
	return caller, err
}

// OwnKey is the key that signs the calls of a replica or a hook that names no secret.
func OwnKey(derive func(string) []byte, name string) string {
	return "whsec_" + base64.StdEncoding.EncodeToString(derive("calls of "+model.Fold(name)))
}

// NewSigningCaller is NewCaller for calls that are signed, as Standard Webhooks has it.
func NewSigningCaller(c model.Call, secrets *secret.Reader, ownKey string) (*Caller, error) {
	caller, err := NewCaller(c, secrets)
	key, keyErr := secrets.Read(c.Key)
	if err = cmp.Or(err, keyErr); err == nil {
		caller.signer, err = webhook.Signer(cmp.Or(key, ownKey))
	}
	return caller, err
}

// StatusError is an answer other than 2xx. It leaves out the body, which may echo the request with its secrets and PII.
type StatusError struct{ Status int }

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", e.Status, http.StatusText(e.Status))
}

// Post sends a message. Its ID is the same when it is sent again.
func (c *Caller) Post(ctx context.Context, id string, body []byte) ([]byte, error) {
	header := c.Header.Clone()
	if now := time.Now(); c.signer != nil {
		signature, _ := c.signer.Sign(id, now, body) // it never fails
		header.Set(standard.HeaderWebhookID, id)
		header.Set(standard.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
		header.Set(standard.HeaderWebhookSignature, signature)
	}
	return c.Do(ctx, http.MethodPost, c.URL, header, body)
}

const longestAnswer = 16 << 20

// Do makes one request. It follows no redirect, which would send the data to an address that the model does not name.
func (c *Caller) Do(ctx context.Context, method string, address *url.URL, header http.Header, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	var response *http.Response
	if err == nil {
		request.Header = header
		client := http.Client{Transport: c.Transport, Timeout: c.Timeout}
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		response, err = client.Do(request)
	}
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("no answer from %s: %w", address.Host, quoting.Err)
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, longestAnswer))
	if response.StatusCode/100 != 2 {
		return answer, &StatusError{response.StatusCode}
	}
	return answer, err
}

// Close ends its connections.
func (c *Caller) Close() { c.Transport.CloseIdleConnections() }

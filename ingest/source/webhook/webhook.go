// Package webhook checks the calls that other systems make, and turns them into events. It has no source.Reader, since nothing is fetched.
//
// No event comes from a call whose signature is missing or wrong.
// The node lands the events, and drops repeats by [Call.ID].
package webhook

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"dossier/ingest/event"
	"dossier/model"
	"dossier/model/value"
	"dossier/storage/secret"
)

// MostBytes bounds a body, which is read before it is known who sent it.
const MostBytes = 1 << 20

const tolerance = 5 * time.Minute

// ErrUnsigned says that a call does not prove who made it.
var ErrUnsigned = errors.New("the signature is missing or wrong, or its time is more than 5 minutes off; " +
	"check the secret, the source's `signature` and the clocks")

// Signer signs and checks as the Standard Webhooks specification says. A secret that starts with whsec_ is base64.
func Signer(secret string) (*standard.Webhook, error) {
	if !strings.HasPrefix(secret, "whsec_") {
		return standard.NewWebhookRaw([]byte(secret))
	}
	signer, err := standard.NewWebhook(secret)
	if err != nil {
		return nil, errors.New("the webhook's secret starts with whsec_, and the rest is not base64")
	}
	return signer, nil
}

// Call is one signed request.
type Call struct {
	// A call repeats the last one with its ID if their Content is the same. Without an ID it repeats none.
	ID      string
	Content []byte
	// Events has one event, or one for each element of an array.
	Events []*event.Event
}

// Open checks a call to a table, and gives its events.
func Open(t *model.Table, header http.Header, body []byte) (*Call, error) {
	source, call := t.From.Source, &Call{Content: body}
	secret, err := secret.Read(source.Secret)
	if err != nil {
		return nil, fmt.Errorf("this node cannot read the secret of source %s", source.Name)
	}
	var signed bool
	switch source.Signature {
	case model.StandardSignature:
		signer, err := Signer(secret)
		if err != nil {
			return nil, err
		}
		call.ID, signed = header.Get(standard.HeaderWebhookID), signer.Verify(body, header) == nil
	case model.StripeSignature:
		var named struct{ ID string }
		signed = signedAsStripe(secret, header.Get("Stripe-Signature"), body)
		if signed && json.Unmarshal(body, &named) == nil && named.ID != "" {
			call.ID, call.Content = named.ID, nil // Stripe counts its open attempts in the body, so that may differ
		}
	default:
		signed = matches(strings.TrimPrefix(header.Get(source.Header), "sha256="), secret, body)
	}
	if !signed {
		return nil, ErrUnsigned
	}
	key := cmp.Or(call.ID, fmt.Sprintf("%.16x", sha256.Sum256(body)))
	// In a table with a key, a body that comes again may be meant to set a row back.
	if t.Mode == model.Append {
		call.ID = key
	}
	var elements []json.RawMessage
	if json.Unmarshal(body, &elements) != nil || elements == nil {
		call.Events = []*event.Event{eventOf(key, body)}
	}
	for i, element := range elements {
		call.Events = append(call.Events, eventOf(fmt.Sprint(key, "#", i), element))
	}
	return call, nil
}

func eventOf(id string, body []byte) *event.Event {
	key := value.AppendString(nil, id)
	return &event.Event{Position: "call " + string(key), At: time.Now(), Key: key, Value: append([]byte{}, body...)}
}

// matches takes a signature in hex or in base64.
func matches(signature, secret string, signed []byte) bool {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(signed)
	want := mac.Sum(nil)
	inHex, inBase64 := hex.AppendEncode(nil, want), base64.StdEncoding.AppendEncode(nil, want)
	return hmac.Equal([]byte(strings.ToLower(signature)), inHex) || hmac.Equal([]byte(signature), inBase64)
}

func signedAsStripe(secret, header string, body []byte) bool {
	values := map[string][]string{}
	for pair := range strings.SplitSeq(header, ",") {
		name, text, _ := strings.Cut(strings.TrimSpace(pair), "=")
		values[name] = append(values[name], text)
	}
	timestamp := strings.Join(values["t"], " ")
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	signed := slices.Concat([]byte(timestamp+"."), body)
	return err == nil && time.Since(time.Unix(seconds, 0)).Abs() <= tolerance &&
		slices.ContainsFunc(values["v1"][:min(len(values["v1"]), 8)], func(signature string) bool { return matches(signature, secret, signed) })
}

package chaos

import (
	"bytes"
	"context"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"dossier/client"
	"dossier/model"
	"dossier/tests/harness"
)

const (
	watchedPolicy = 0
	// Longer than any run, and much shorter than a clock's jump.
	tokenLifetime = 7 * 24 * time.Hour
	// A version's time may be this far outside the time that its delivery took.
	stampSlack = 10 * time.Second
)

// Witness watches what depends on time: a token that expires, the times of new versions, and as_of.
type Witness struct {
	load     *Load
	token    string
	versions []version
}

// version is the watched policy as it was at a time.
type version struct {
	at   time.Time
	body []byte
}

var watchedKey = []string{strconv.Itoa(watchedPolicy)}

// NewWitness makes the token, and notes a first version.
func NewWitness(l *Load) *Witness {
	token, err := l.nodes[0].CreateToken(harness.Context(l.t), client.NewToken{Role: model.Reader, TTLSeconds: int64(tokenLifetime.Seconds())})
	harness.Check(l.t, err)
	w := &Witness{load: l, token: token.Secret}
	if !w.Serve(l.nodes, rand.New(rand.NewPCG(0, 0))) {
		l.t.Fatal("the witness's delivery was not served:", l.History.Violations())
	}
	return w
}

// Serve has a new delivery change the watched policy through those nodes, and notes the version. It reports whether that happened in time.
func (w *Witness) Serve(nodes []*client.Client, dice *rand.Rand) bool {
	l, began := w.load, time.Now()
	if !l.Serve(nodes, dice, watchedPolicy, 1+dice.IntN(policies-1)) {
		return false
	}
	return l.insist(harness.Context(l.t), nodes, func(ctx context.Context, node *client.Client) error {
		listed, err := node.Versions(ctx, "policy", watchedKey, time.Time{})
		if err != nil {
			return err
		}
		if len(listed.Versions) == 0 {
			l.History.Violate(Missing, "%s lists no version of policy %d", node.Address, watchedPolicy)
			return nil
		}
		at := listed.Versions[0].At
		if at.Before(began.Add(-stampSlack)) || at.After(time.Now().Add(stampSlack)) {
			l.History.Violate(Mistimed, "a delivery that was sent at %s made a version of %s", began.UTC(), at)
		}
		body, err := node.Get(ctx, "policy", watchedKey, at)
		if err == nil {
			w.versions = append(w.versions, version{at, body})
		}
		return err
	})
}

// Check asks every node, with the expiring token, for the first and the last two versions noted.
// If the store has lost its old versions, as_of may say so with a 410, but must not give another document.
func (w *Witness) Check(versionsLost bool) {
	l := w.load
	if len(w.versions) > 3 {
		w.versions = append(w.versions[:1], w.versions[len(w.versions)-2:]...)
	}
	for _, node := range l.nodes {
		reader := []*client.Client{{Address: node.Address, HTTP: node.HTTP, Token: w.token}}
		for _, v := range w.versions {
			answered := l.insist(harness.Context(l.t), reader, func(ctx context.Context, reader *client.Client) error {
				body, err := reader.Get(ctx, "policy", watchedKey, v.at)
				if versionsLost && status(err) == http.StatusGone {
					return nil
				}
				if err == nil && !bytes.Equal(body, v.body) {
					l.History.Violate(Mistimed, "as of %s, %s gives %.200s, and it was %.200s", v.at, node.Address, body, v.body)
				}
				return err
			})
			if !answered && len(l.History.Violations()) == 0 {
				l.t.Fatalf("%s does not answer as of %s", node.Address, v.at)
			}
		}
	}
	if versionsLost {
		w.versions = nil
	}
}

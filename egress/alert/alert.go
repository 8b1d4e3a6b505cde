// Package alert tells people when a trouble starts and when it ends.
package alert

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/egress"
)

const (
	lookEvery = time.Second
	mostLines = 20
	// stopGrace is how long a message under way may hold up a node's stop.
	stopGrace = 5 * time.Second
)

// told is what a channel has been told of a trouble.
type told struct {
	Episode uint64 `json:"episode,omitempty"`
	// Ended is what to say at its end. It is "" once that has been said.
	Ended string `json:"ended,omitempty"`
}

// Watch sends what has started or ended since it last looked, as one message, until it fails.
func Watch(ctx context.Context, r *egress.Replication, troubles func() []catalog.Alert) error {
	// A message that is sent but not recorded would be sent again.
	telling, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cancel) })()

	known := map[string]told{}
	for fresh, saved := !r.Position(&known), false; ; fresh, saved = false, true {
		now := slices.DeleteFunc(troubles(), func(t catalog.Alert) bool {
			return t.Minor || (r.Channel.Only != nil && !slices.Contains(r.Channel.Only, t.Kind))
		})
		next, started, ended := compare(known, now, fresh)
		news := len(started)+len(ended) > 0
		if news {
			if err := send(telling, r, started, ended); err != nil {
				return err
			}
		}
		if !saved || !maps.Equal(known, next) {
			if err := r.Report(telling, next, catalog.Progress{Moved: news}); err != nil {
				return err
			}
		}
		known = next
		select {
		case <-time.After(lookEvery):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// compare spares a new channel what is over already.
func compare(known map[string]told, troubles []catalog.Alert, fresh bool) (next map[string]told, started, ended []string) {
	next = map[string]told{}
	for _, t := range troubles {
		before, found := known[t.ID]
		if (!found || before.Episode != t.Episode) && (!fresh || !t.Over) {
			// A new episode of what they know to be open is no news.
			if before.Ended == "" {
				started = append(started, sentence(t.Text)+" "+sentence(t.Remedy))
			}
			before.Ended = t.Ended
		}
		if t.Over && before.Ended != "" {
			ended, before.Ended = append(ended, sentence(before.Ended)), ""
		}
		next[t.ID] = told{t.Episode, before.Ended}
	}
	for _, id := range slices.Sorted(maps.Keys(known)) {
		if _, lasts := next[id]; !lasts && known[id].Ended != "" {
			ended = append(ended, sentence(known[id].Ended))
		}
	}
	return next, started, ended
}

func sentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] + "." }

// Test sends a message that is about nothing.
func Test(ctx context.Context, r *egress.Replication) error {
	return deliver(ctx, r, "Test", "Alerts reach this channel.")
}

func send(ctx context.Context, r *egress.Replication, started, ended []string) error {
	var lines []string
	for i, group := range [][]string{started, ended} {
		for _, line := range group[:min(len(group), mostLines)] {
			lines = append(lines, []string{"Started: ", "Ended: "}[i]+line)
		}
		if len(group) > mostLines {
			lines = append(lines, fmt.Sprintf("And %d more; see `dossier status`.", len(group)-mostLines))
		}
	}
	subject, _, _ := strings.Cut(lines[0], ". ")
	if more := len(started) + len(ended) - 1; more > 0 {
		subject = fmt.Sprintf("%s, and %d more", strings.TrimSuffix(subject, "."), more)
	}
	return deliver(ctx, r, strings.TrimSuffix(subject, "."), strings.Join(lines, "\n"))
}

func deliver(ctx context.Context, r *egress.Replication, subject, text string) error {
	ctx, cancel := context.WithTimeout(ctx, egress.CallTimeout)
	defer cancel()
	site := "Dossier " + cmp.Or(r.Channel.Site, r.Cluster)
	if r.Channel.Mail.Server != "" {
		return sendMail(ctx, r, site+": "+subject, text)
	}
	return postToSlack(ctx, r, site+"\n"+text)
}

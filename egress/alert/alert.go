// Package alert tells people, by mail or Slack, when an alert starts and when it ends.
//
// Each channel is a connector, whose position is what it has been told. That is saved after a message is sent,
// so a crash may repeat a message but does not lose it.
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

// notified is what a channel has been told of one alert.
type notified struct {
	Episode uint64 `json:"episode,omitempty"`
	// Ended is what to say at its end. It is "" once that has been said.
	Ended string `json:"ended,omitempty"`
}

// Watch sends what has started or ended since it last looked, as one message, until it fails.
func Watch(ctx context.Context, r *egress.Replication, alerts func() []catalog.Alert) error {
	// Sending and saving outlast ctx by stopGrace, since a message that is sent but not saved would be sent again.
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cancel) })()

	known := map[string]notified{}
	for fresh, saved := !r.Position(&known), false; ; fresh, saved = false, true {
		now := slices.DeleteFunc(alerts(), func(a catalog.Alert) bool {
			return a.Minor || (r.Channel.Only != nil && !slices.Contains(r.Channel.Only, a.Kind))
		})
		next, started, ended := compare(known, now, fresh)
		news := len(started)+len(ended) > 0
		if news {
			if err := send(sending, r, started, ended); err != nil {
				return err
			}
		}
		if !saved || !maps.Equal(known, next) {
			if err := r.Report(sending, next, catalog.Progress{Moved: news}); err != nil {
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

// compare gives what to tell a channel, and what it knows afterwards. A fresh channel is not told of alerts that are already over.
func compare(known map[string]notified, alerts []catalog.Alert, fresh bool) (next map[string]notified, started, ended []string) {
	next = map[string]notified{}
	for _, a := range alerts {
		before, found := known[a.ID]
		if (!found || before.Episode != a.Episode) && (!fresh || !a.Over) {
			// A new episode is not announced while the channel takes the last one to be open.
			if before.Ended == "" {
				started = append(started, sentence(a.Text)+" "+sentence(a.Remedy))
			}
			before.Ended = a.Ended
		}
		if a.Over && before.Ended != "" {
			ended = append(ended, sentence(before.Ended))
			before.Ended = ""
		}
		next[a.ID] = notified{a.Episode, before.Ended}
	}
	for _, id := range slices.Sorted(maps.Keys(known)) {
		if _, lasts := next[id]; !lasts && known[id].Ended != "" {
			ended = append(ended, sentence(known[id].Ended))
		}
	}
	return next, started, ended
}

func sentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] + "." }

// Test sends a test message to the channel.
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

package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"dossier/coordinator/state"
	"dossier/node/auth"
	"dossier/query/lookup"
	"dossier/storage/store"
)

const (
	usualPoll   = 30 * time.Second
	longestPoll = 5 * time.Minute
	// A request that finds only what its role cannot see answers after this long, with a cursor past that.
	longestSearch = 5 * time.Second
	// An answer of this size takes in no changes of further document names.
	mostChangesBytes = 32 << 20
)

var changesPurpose = []byte("changes")

// feedCursor is sealed, since a position in a copy is a key, which may be PII.
type feedCursor struct {
	// Document is the one that is followed, or "" for all that the role may read.
	Document  string
	Positions map[string]lookup.FeedPosition `json:"Places"`
	// Rules has, by document, the rules under which it has been read so far.
	Rules map[string]string
}

func (r *request) pollTime() (time.Duration, error) {
	if seconds, err := strconv.Atoi(r.query("wait")); err == nil && seconds >= 0 && seconds <= int(longestPoll.Seconds()) {
		return time.Duration(seconds) * time.Second, nil
	}
	waits, err := r.flag("wait")
	if err != nil {
		return 0, problem(fasthttp.StatusBadRequest, "wait is true, or up to %.0f seconds", longestPoll.Seconds())
	} else if waits {
		return usualPoll, nil
	}
	return 0, nil
}

// followed lists the documents of a cursor. One that is named and cannot be read is refused later, with the reason.
func (s *Server) followed(r *request, c *feedCursor) []string {
	if c.Document != "" {
		return []string{c.Document}
	}
	return slices.DeleteFunc(r.State.Model().DocumentNames(), func(name string) bool {
		_, _, err := s.Lookups.Admit(s.auditedRequest(r, name, ""))
		return errors.As(err, new(*lookup.UnservableError))
	})
}

func (s *Server) feedCursorOf(r *request) (*feedCursor, error) {
	c := &feedCursor{Document: r.query("document"), Positions: map[string]lookup.FeedPosition{}, Rules: map[string]string{}}
	switch text, start := r.query("cursor"), r.query("start"); {
	case text != "":
		plain, err := s.openCursor(text, changesPurpose)
		if err != nil || json.Unmarshal(plain, c) != nil || cmp.Or(r.query("document"), c.Document) != c.Document {
			return nil, problem(fasthttp.StatusBadRequest, "cursor must be that of the answer before, for the same document")
		}
	case start == "now":
		for _, name := range s.followed(r, c) {
			c.Positions[name] = auth.FeedOf(r.State, name).Start(false)
		}
	case start != "" && start != "copy":
		return nil, problem(fasthttp.StatusBadRequest, "start is copy, for all documents first, or now")
	}
	return c, nil
}

// checkRules refuses a cursor if its role's access has changed. The reader would lack what it may see now, and keep what it may not.
func (s *Server) checkRules(r *request, c *feedCursor) error {
	m := r.State.Model()
	for _, name := range s.followed(r, c) {
		if m.Document(name) == nil {
			continue
		}
		rules := m.Access(r.Role).RulesDigest(m.Document(name))
		if before, read := c.Rules[name]; read && before != rules {
			return problem(fasthttp.StatusGone, "what role %s may see of %s has changed since this cursor; start again with a copy", r.Role, name)
		}
		c.Rules[name] = rules
	}
	return nil
}

// getChanges answers a long poll of the feed:
//
//  1. It reads each followed document's changes from the cursor's position, and answers if there are any.
//  2. If it only passed over changes that the role cannot see, it reads on, for a bounded time.
//  3. At the feed's end it gives back its memory, waits for a newer state, identifies the caller anew, and goes to step 1.
//
// For example, if only another carrier's policies change, a carrier gets no changes, and a cursor that is past them.
func (s *Server) getChanges(r *request) error {
	if day, err := r.day(); day != "" || err != nil {
		return problem(fasthttp.StatusBadRequest, "the feed has the rows of all days; leave `on` out")
	}
	limit, limitErr := r.limit()
	wait, waitErr := r.pollTime()
	c, cursorErr := s.feedCursorOf(r)
	if err := cmp.Or(limitErr, waitErr, cursorErr); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(s.stopping, wait)
	defer cancel()
	var changes []byte
	more := false
	for started := time.Now(); !more || time.Since(started) < max(wait, longestSearch); {
		err := s.checkRules(r, c)
		if err != nil {
			return err
		}
		if changes, more, err = s.readChanges(r, c, limit); err != nil {
			return err
		} else if changes != nil {
			break
		}
		store.ClaimOf(r.reads).Retain(0)
		if more {
			continue
		}
		if _, err := s.Coordinator.Await(waiting, func(now *state.State) bool { return now != r.State }); err != nil {
			break
		}
		// The token may have been revoked meanwhile.
		if r.Caller, err = s.Auth.Identify(s.working, r.Request.Header.Peek("Authorization"), r.RemoteAddr(), auth.Local); err != nil {
			return err
		}
	}
	plain, _ := json.Marshal(c)
	s.setLagHeader(r, viewsBehind(r, s.followed(r, c)...))
	return r.writeJSON(fasthttp.StatusOK, map[string]any{
		"changes": json.RawMessage("[" + string(changes) + "]"), "more": more, "cursor": s.sealCursor(plain, changesPurpose),
	})
}

// readChanges gives each document a share of the limit, so that a busy one starves no other.
func (s *Server) readChanges(r *request, c *feedCursor, limit int) (text []byte, more bool, _ error) {
	if err := s.Health.CanLookUp(); err != nil {
		return nil, false, err
	}
	names := s.followed(r, c)
	for i, name := range names {
		feed := auth.FeedOf(r.State, name)
		at, known := c.Positions[name]
		if !known {
			at = feed.Start(true)
		}
		c.Positions[name] = at
		if limit == 0 || len(text) > mostChangesBytes {
			more = true
			continue
		}
		changes, next, err := s.Lookups.Changes(r.reads, s.auditedRequest(r, name, "changes"), feed, at, max(1, limit/(len(names)-i)))
		if err != nil {
			return nil, false, err
		}
		c.Positions[name] = next
		limit -= len(changes)
		more = more || (next != at && (next.Copying || next.Stamp < feed.Written))
		for _, change := range changes {
			if text != nil {
				text = append(text, ',')
			}
			text = change.AppendJSON(text, name, nil)
		}
	}
	return text, more, nil
}

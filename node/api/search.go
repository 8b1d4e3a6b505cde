package api

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"dossier/catalog"
	"dossier/client"
	"dossier/model"
	"dossier/model/value"
	"dossier/query/lookup"
)

const (
	mostKeys      = 200
	mostKeysBytes = 64 << 20
)

// reshaper is nil unless the request has fields or numbers.
func reshaper(r *request) (func([]byte) []byte, error) {
	fields, numbers := r.query("fields"), r.query("numbers")
	d := r.State.Model().Document(r.values[0])
	if (fields == "" && numbers == "") || d == nil || !r.Access.Reads(d.Name) {
		return nil, nil
	} else if numbers != "" && numbers != "string" {
		return nil, problem(fasthttp.StatusBadRequest, "numbers may only be string; leave it out for JSON numbers")
	}
	var selection lookup.Selection
	var err error
	if fields != "" {
		selection, err = lookup.Select(d, strings.Split(fields, ","))
	}
	return func(body []byte) []byte {
		body = selection.Apply(nil, body)
		if numbers != "" {
			return lookup.QuoteNumbers(nil, body)
		}
		return body
	}, err
}

// noteFreshness says how long the oldest delivery that is not yet served has waited, or how long the node has been out of touch.
func (s *Server) noteFreshness(r *request) {
	var lag time.Duration
	if silence := s.Coordinator.LeaderSilence(); silence > s.Coordinator.Lease {
		lag = min(silence, time.Since(time.UnixMilli(int64(r.State.Cluster.Stamp))))
	}
	if r.State.Pending.Len() > 0 {
		for d := range r.State.Pending.All() {
			if d.Status != catalog.Held && !d.Reverting && !d.DryRun {
				lag = max(lag, time.Since(d.AcceptedAt))
				break
			}
		}
	}
	var buffer [24]byte
	r.Response.Header.SetBytesV(client.LagHeader, value.AppendScaled(buffer[:0], lag.Milliseconds(), 3))
}

// getDocuments answers a search, or several keys.
func (s *Server) getDocuments(r *request) error {
	l, reshape, err := s.shapedRequest(r)
	if err != nil {
		return err
	}
	prefixes := map[string]string{}
	for name, prefix := range r.QueryArgs().All() {
		if !slices.Contains(model.SearchParameters, string(name)) {
			prefixes[string(name)] = string(prefix)
		}
	}
	answer := client.Documents{Documents: []client.Keyed{}}
	switch keys := r.QueryArgs().PeekMulti("key"); {
	case (len(keys) > 0) == (len(prefixes) > 0) || (len(prefixes) > 0 && l.AsOf != nil):
		return problem(fasthttp.StatusBadRequest, "give either key, once for each document, or fields to find by, which take no as_of; /v1/exports gives all documents")
	case len(keys) > 0:
		err = s.getKeys(r, l, keys, &answer)
	default:
		err = s.find(r, l, prefixes, &answer)
	}
	if err != nil {
		return err
	}
	for i, keyed := range answer.Documents {
		if reshape != nil && keyed.Document != nil {
			answer.Documents[i].Document = reshape(keyed.Document)
		}
	}
	s.noteFreshness(r)
	return r.writeJSON(fasthttp.StatusOK, answer)
}

func (s *Server) getKeys(r *request, l lookup.Request, keys [][]byte, answer *client.Documents) error {
	d, _, err := s.Lookups.Admit(l)
	if err != nil {
		return err
	} else if len(keys) > mostKeys {
		return problem(fasthttp.StatusRequestEntityTooLarge, "one call takes %d keys; split it", mostKeys)
	}
	bytes := 0
	for _, key := range keys {
		found, err := s.Lookups.Get(r.reads, l, value.DocumentKeyParts(d.KeyColumns, string(key)), nil)
		keyed := client.Keyed{Key: string(key), Document: found.Body}
		bytes += len(found.Body)
		if bytes > mostKeysBytes {
			return problem(fasthttp.StatusRequestEntityTooLarge, "these documents are over 64 MiB together; ask for fewer")
		} else if errors.As(err, new(*lookup.Unservable)) {
			keyed.Error = problemOf(err)
		} else if err != nil {
			return err
		}
		answer.Documents = append(answer.Documents, keyed)
	}
	return nil
}

func (s *Server) find(r *request, l lookup.Request, prefixes map[string]string, answer *client.Documents) error {
	limit, err := r.limit()
	if err != nil {
		return err
	}
	var after []byte
	if cursor := r.query("cursor"); cursor != "" {
		if after, err = s.openCursor(cursor, []byte(l.Document)); err != nil {
			return problem(fasthttp.StatusBadRequest, "cursor must be the next of the page before")
		}
	}
	found, err := s.Lookups.Find(r.reads, l, prefixes, string(after), limit)
	for _, d := range found.Documents {
		answer.Documents = append(answer.Documents, client.Keyed{Key: d.Key, Document: d.Body})
	}
	if found.Last != "" {
		answer.Next = s.sealCursor([]byte(found.Last), []byte(l.Document))
	}
	return err
}

func (s *Server) getVersions(r *request) error {
	l, err := s.lookupRequest(r)
	limit, limitErr := r.limit()
	if err = cmp.Or(err, limitErr); err != nil {
		return err
	}
	versions, next, err := s.Lookups.Versions(r.reads, l, r.values[1:], limit)
	if err != nil {
		return err
	}
	answer := client.Versions{Versions: []client.Version{}, Next: next.UTC()}
	for _, v := range versions {
		shown := client.Version{At: v.At.UTC(), Removed: v.Removed, Deliveries: []string{}}
		for _, change := range v.Changes {
			shown.Changed = append(shown.Changed, change.Path)
		}
		for _, id := range v.Deliveries {
			shown.Deliveries = append(shown.Deliveries, strconv.FormatUint(id, 10))
		}
		answer.Versions = append(answer.Versions, shown)
	}
	return r.writeJSON(fasthttp.StatusOK, answer)
}

func (s *Server) getDifference(r *request) error {
	l, reshape, err := s.shapedRequest(r)
	if err != nil {
		return err
	} else if r.query("from") == "" {
		return problem(fasthttp.StatusBadRequest, "give from, the time of the earlier version; to is now unless you give it")
	}
	var sides [2][]byte
	for i, name := range []string{"from", "to"} {
		if l.AsOf, err = r.time(name); err != nil {
			return err
		}
		found, err := s.Lookups.Get(r.reads, l, r.values[1:], nil)
		if err != nil {
			return err
		}
		sides[i] = found.Body
		if reshape != nil {
			sides[i] = reshape(found.Body)
		}
	}
	return r.writeJSON(fasthttp.StatusOK, map[string]any{"changes": lookup.Compare(sides[0], sides[1])})
}

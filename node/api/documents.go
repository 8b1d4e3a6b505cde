package api

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/valyala/fasthttp"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/plan/view"
	"dossier/model/value"
	"dossier/query/lookup"
)

// While the store fails its probe, lookups are still tried, but only for this long.
const failingStoreTimeout = time.Second

// auditedRequest is the caller's request for the documents of one name.
// Each document with PII is audited as a "read" of its key. An export or the feed names no keys, and is audited as the given action.
func (s *Server) auditedRequest(r *request, document, action string) lookup.Request {
	return s.Auth.LookupRequest(r.State, r.State.Model().Access(r.Role), document, func(key string) error {
		if key == "" {
			return s.Auth.Note(&r.Caller, action, document, "")
		}
		return s.Auth.Note(&r.Caller, "read", document, key)
	})
}

// lookupRequest is auditedRequest for the document in the path. If that is unknown or not yet built, the leader may have a newer state, and is asked.
func (s *Server) lookupRequest(r *request) (l lookup.Request, err error) {
	if document := r.State.Documents.Get(r.values[0]); (document == nil || !document.Built) && r.Stale == nil {
		s.refresh(r)
	}
	l = s.auditedRequest(r, r.values[0], "export")
	if l.AsOf, err = r.time("as_of"); err != nil {
		return l, err
	}
	if l.On, err = r.day(); err != nil {
		return l, err
	}
	return l, s.Health.CanLookUp()
}

// isDay ignores letter case, since a parameter that was passed over would give the rows of all days.
func isDay(parameter []byte) bool { return bytes.EqualFold(parameter, []byte("on")) }

// day reads the parameter `on`, or gives "".
func (r *request) day() (day string, err error) {
	for name, text := range r.QueryArgs().All() {
		if !isDay(name) {
			continue
		}
		if day != "" || len(text) == 0 {
			return "", problem(fasthttp.StatusBadRequest, "on takes one day, such as 2026-04-11")
		}
		day = string(text)
	}
	return day, nil
}

// shapedRequest is lookupRequest for the endpoints that take fields and numbers.
func (s *Server) shapedRequest(r *request) (lookup.Request, func([]byte) []byte, error) {
	l, err := s.lookupRequest(r)
	reshape, reshapeErr := reshaper(r)
	return l, reshape, cmp.Or(err, reshapeErr)
}

func (s *Server) getDocument(r *request) error {
	l, reshape, err := s.shapedRequest(r)
	if err != nil {
		return err
	}
	ctx := r.reads
	if s.Health.StoreFails() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, failingStoreTimeout)
		defer cancel()
	}
	document, err := s.Lookups.Get(ctx, l, r.values[1:], r.Response.SwapBody(nil))
	if err != nil {
		return err
	}
	s.setLagHeader(r, viewsBehind(r, l.Document))
	if reshape != nil {
		document.Body = reshape(document.Body)
		document.Hash = xxhash.Sum64(document.Body)
	}
	var buffer [18]byte
	etag := append(strconv.AppendUint(append(buffer[:0], '"'), document.Hash, 16), '"')
	header := &r.Response.Header
	header.SetBytesV("ETag", etag)
	if l.Access.Rows == nil { // the time would tell of changes to other carriers' rows
		header.SetLastModified(document.Modified)
	}
	header.Set("Cache-Control", "private, no-cache")
	header.Set("X-Content-Type-Options", "nosniff")
	if known := r.Request.Header.Peek("If-None-Match"); bytes.Contains(known, etag) || string(known) == "*" {
		r.SetStatusCode(fasthttp.StatusNotModified)
		return nil
	}
	r.SetContentType("application/json")
	r.Response.SwapBody(document.Body)
	return nil
}

// exportPage gives one page of an export. The cursor pins the time of the first
// page, so that deliveries made while an export runs stay out of it.
func (s *Server) exportPage(r *request) error {
	l, err := s.lookupRequest(r)
	if err != nil {
		return err
	}
	var after string
	if cursor := r.query("cursor"); cursor != "" {
		text, _ := s.openCursor(cursor, []byte(l.On))
		digits, key, found := strings.Cut(string(text), " ")
		millis, err := strconv.ParseInt(digits, 10, 64)
		if !found || err != nil {
			return problem(fasthttp.StatusBadRequest, "cursor must be the %s header of the page before, and go with the same `on`, if any", client.NextHeader)
		}
		l.AsOf, after = new(time.UnixMilli(millis)), key
	} else if l.AsOf == nil {
		l.AsOf = new(time.UnixMilli(max(int64(r.State.Cluster.Stamp), s.Coordinator.Now().UnixMilli()-1)))
	}
	page, err := s.Lookups.Export(r.reads, l, after)
	if err != nil {
		return err
	}
	header := &r.Response.Header
	if page.Last != "" {
		header.Set(client.NextHeader, s.sealCursor(fmt.Appendf(nil, "%d %s", l.AsOf.UnixMilli(), page.Last), []byte(l.On)))
	}
	if len(page.Skipped) > 0 {
		header.Set(client.SkippedHeader, strconv.Itoa(len(page.Skipped)))
		header.Set(client.SkippedWhyHeader, url.PathEscape(fmt.Sprintf("%.1000s", page.Skipped[0])))
	}
	r.SetContentType("application/x-ndjson")
	r.Response.SwapBody(page.Lines)
	return nil
}

// reshaper returns a function that applies ?fields and ?numbers to a document's body, or nil if the request has neither.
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

// viewsBehind lists the materialised views that some documents are made from.
func viewsBehind(r *request, documents ...string) (views []int) {
	for _, name := range documents {
		if d := r.State.Model().Document(name); d != nil {
			views = append(views, d.Views...)
		}
	}
	return views
}

// setLagHeader sets the header that says how far an answer may be behind. That is the longest of three: how long the oldest delivery that is
// not yet served has waited, how long one of the answer's views has been stale, and how long the node has been out of touch.
func (s *Server) setLagHeader(r *request, views []int) {
	var lag time.Duration
	if len(views) > 0 {
		lag = view.Age(r.State, views, time.Now())
	}
	if silence := s.Coordinator.LeaderSilence(); silence > s.Lease {
		lag = max(lag, min(silence, time.Since(time.UnixMilli(int64(r.State.Cluster.Stamp)))))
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

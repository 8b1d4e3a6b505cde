package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/query/lookup"
)

// While the store fails its probe, lookups are still tried, but only for this long.
const doubtfulLookup = time.Second

type versionedRules struct {
	model, proposed uint64
	lookup.Rules
}

// rulesOf keeps one Rules, and so its compiled masks, for as long as the models stay the same.
func (s *Server) rulesOf(now *state.State) *lookup.Rules {
	rules := s.rules.Load()
	if rules == nil || rules.model != now.Cluster.Model || rules.proposed != now.Cluster.Proposed {
		rules = &versionedRules{model: now.Cluster.Model, proposed: now.Cluster.Proposed}
		rules.Active, rules.Proposed = now.Model(), now.ModelAt(now.Cluster.Proposed)
		rules.Version = func(version uint64) *model.Model {
			if s.Coordinator.State().ModelAt(version) == nil {
				_ = s.Coordinator.Sync(s.working) // without a leader, the lookup is refused
			}
			return s.Coordinator.State().ModelAt(version)
		}
		s.rules.Store(rules)
	}
	return &rules.Rules
}

func (s *Server) lookupRequest(r *request) (lookup.Request, error) {
	if document := r.state.Documents.Get(r.values[0]); (document == nil || !document.Built) && r.stale == nil {
		s.refresh(r)
	}
	document := cmp.Or(r.state.Documents.Get(r.values[0]), &catalog.Document{})
	l := lookup.Request{
		Rules: s.rulesOf(r.state), Role: r.caller.Role, Document: r.values[0], Built: document.Built, Pruned: document.Pruned, NoPII: s.Health.CanShowPII(),
	}
	if r.QueryArgs().Has("as_of") {
		// An offset's plus sign arrives as a space unless the caller escaped it.
		asOf, err := time.Parse(time.RFC3339, strings.ReplaceAll(r.query("as_of"), " ", "+"))
		if err != nil {
			return l, problem(fasthttp.StatusBadRequest, "as_of must be a time with an offset, such as 2026-01-31T10:00:00Z")
		}
		l.AsOf = &asOf
	}
	return l, s.Health.CanLookUp()
}

func (s *Server) getDocument(r *request) error {
	l, err := s.lookupRequest(r)
	if err != nil {
		return err
	}
	ctx := s.working
	if s.Health.StoreFails() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, doubtfulLookup)
		defer cancel()
	}
	document, err := s.Lookups.Get(ctx, l, r.values[1:], r.Response.SwapBody(nil))
	if err != nil {
		return err
	}
	var buffer [18]byte
	etag := append(strconv.AppendUint(append(buffer[:0], '"'), document.Hash, 16), '"')
	header := &r.Response.Header
	header.SetBytesV("ETag", etag)
	header.SetLastModified(document.Modified)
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
		sealed, _ := base64.RawURLEncoding.DecodeString(cursor)
		text, _ := s.Cursors.Open(nil, nil, sealed, nil)
		digits, key, found := strings.Cut(string(text), " ")
		millis, err := strconv.ParseInt(digits, 10, 64)
		if !found || err != nil {
			return problem(fasthttp.StatusBadRequest, "cursor must be the %s header of the page before", client.NextHeader)
		}
		l.AsOf, after = new(time.UnixMilli(millis)), key
	} else if l.AsOf == nil {
		l.AsOf = new(time.UnixMilli(max(int64(r.state.Cluster.Stamp), time.Now().UnixMilli()-1)))
	}
	page, err := s.Lookups.Export(s.working, l, after)
	if err != nil {
		return err
	}
	header := &r.Response.Header
	if page.Last != "" {
		cursor := s.Cursors.Seal(nil, nil, fmt.Appendf(nil, "%d %s", l.AsOf.UnixMilli(), page.Last), nil)
		header.Set(client.NextHeader, base64.RawURLEncoding.EncodeToString(cursor))
	}
	if len(page.Skipped) > 0 {
		header.Set(client.SkippedHeader, strconv.Itoa(len(page.Skipped)))
		header.Set(client.SkippedWhyHeader, url.PathEscape(fmt.Sprintf("%.1000s", page.Skipped[0])))
	}
	header.Set("Cache-Control", "no-store")
	r.SetContentType("application/x-ndjson")
	r.Response.SetBodyRaw(page.Lines)
	return nil
}

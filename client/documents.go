package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// LagHeader has the seconds by which an answer may be behind the deliveries that have been accepted.
const LagHeader = "Dossier-Lag"

// Get returns a document, as of a time unless that is zero.
func (c *Client) Get(ctx context.Context, document string, key []string, asOf time.Time) ([]byte, error) {
	return c.GetOn(ctx, document, key, asOf, "")
}

// GetOn is Get with only the nested rows that are valid on a day, such as 2026-04-11. Without a day it has all.
func (c *Client) GetOn(ctx context.Context, document string, key []string, asOf time.Time, day string) ([]byte, error) {
	path := keyPath("/v1/documents/", document, key, asOf)
	if day != "" {
		path += "&on=" + url.QueryEscape(day)
	}
	var body bytes.Buffer
	_, err := c.copyTo(ctx, &body, path)
	return body.Bytes(), err
}

func asOfQuery(asOf time.Time) url.Values {
	if asOf.IsZero() {
		return url.Values{}
	}
	return url.Values{"as_of": {asOf.UTC().Format(time.RFC3339Nano)}}
}

func keyPath(route, document string, key []string, asOf time.Time) string {
	path := route + url.PathEscape(document)
	for _, part := range key {
		path += "/" + url.PathEscape(part)
	}
	return path + "?" + asOfQuery(asOf).Encode()
}

// Documents is the answer to a search, or to several keys.
type Documents struct {
	Documents []Keyed `json:"documents"`
	// Next is the cursor of the next page, if there may be one.
	Next string `json:"next,omitempty"`
}

// Keyed is a document, or why its key has none.
type Keyed struct {
	Key      string          `json:"key"`
	Document json.RawMessage `json:"document,omitempty"`
	Error    *Problem        `json:"error,omitempty"`
}

// Find gives one page of a search.
func (c *Client) Find(ctx context.Context, document string, query url.Values) (Documents, error) {
	return call[Documents](ctx, c, http.MethodGet, "/v1/documents/"+url.PathEscape(document)+"?"+query.Encode(), nil)
}

// Versions is a page of a document's past, newest first.
type Versions struct {
	Versions []Version `json:"versions"`
	// Next is the as_of of the next page, if there may be one.
	Next time.Time `json:"next,omitzero"`
}

// Version is a moment at which a document changed.
type Version struct {
	At      time.Time `json:"at"`
	Removed bool      `json:"removed,omitempty"`
	// Changed has the paths that differ from the version before, if there was one.
	Changed    []string `json:"changed,omitempty"`
	Deliveries []string `json:"deliveries"`
	// Follows is a time at which the version before was served, if that one is too old to be listed. It can be read as of a millisecond before At.
	Follows time.Time `json:"follows,omitzero"`
}

// Versions gives a page of a document's versions up to a time, or up to now if that is zero.
func (c *Client) Versions(ctx context.Context, document string, key []string, asOf time.Time) (Versions, error) {
	return call[Versions](ctx, c, http.MethodGet, keyPath("/v1/versions/", document, key, asOf), nil)
}

// The headers of an export's pages.
const (
	// NextHeader has the cursor of the next page, and is absent from the last.
	NextHeader = "Dossier-Next"
	// SkippedHeader counts the keys on this page that have no document to give; SkippedWhyHeader explains the first.
	SkippedHeader    = "Dossier-Skipped"
	SkippedWhyHeader = "Dossier-Skipped-Why"
)

// Skipped is what an export left out: keys with two root rows, or past a limit.
type Skipped struct {
	Count int
	Why   string // of the first
}

// Export writes every document, one a line.
func (c *Client) Export(ctx context.Context, document string, asOf time.Time, out io.Writer) (skipped Skipped, err error) {
	for query := asOfQuery(asOf); ; {
		header, err := c.copyTo(ctx, out, "/v1/exports/"+url.PathEscape(document)+"?"+query.Encode())
		if err != nil {
			return skipped, err
		}
		count, _ := strconv.Atoi(header.Get(SkippedHeader))
		why, _ := url.PathUnescape(header.Get(SkippedWhyHeader))
		skipped.Count += count
		skipped.Why = cmp.Or(skipped.Why, why)
		if header.Get(NextHeader) == "" {
			return skipped, nil
		}
		query = url.Values{"cursor": {header.Get(NextHeader)}}
	}
}

// Changes is a page of the change feed.
type Changes struct {
	Changes []Changed `json:"changes"`
	Cursor  string    `json:"cursor"`
	// More says that the next page is ready at once.
	More bool `json:"more"`
}

// Changed is a new version of a document.
type Changed struct {
	Name     string          `json:"name"`
	Key      string          `json:"key"`
	At       time.Time       `json:"at"`
	Removed  bool            `json:"removed"`
	Document json.RawMessage `json:"document,omitempty"`
	// Error says why a key that has rows has no document.
	Error string `json:"error,omitempty"`
}

// Changes gives a page of the change feed.
func (c *Client) Changes(ctx context.Context, query url.Values) (Changes, error) {
	return call[Changes](ctx, c, http.MethodGet, "/v1/changes?"+query.Encode(), nil)
}

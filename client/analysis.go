package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"dossier/model"
)

// Query is the body of POST /v1/sql.
type Query struct {
	Query string `json:"query"`
	// Parameters are for $1, $2 and so on.
	Parameters []json.RawMessage `json:"parameters,omitempty"`
	// AsOf, unless it is zero, reads tables, histories and views as they stood at that time.
	AsOf time.Time `json:"as_of,omitzero"`
}

// ResultColumn is a column of a query's result.
type ResultColumn struct {
	Name string     `json:"name"`
	Type model.Type `json:"type"`
}

// Text gives a cell of this column without JSON's quotes. A null is empty.
func (c ResultColumn) Text(cell json.RawMessage) (text string) {
	if c.Type.Kind == model.JSON && string(cell) != "null" || json.Unmarshal(cell, &text) != nil {
		return string(cell)
	}
	return text
}

// SQL runs a query. It calls start with the columns, and then row with each row as it arrives.
// The answer is {"columns": […], "rows": […]}, with a last member "error" if the query failed after some rows.
func (c *Client) SQL(ctx context.Context, q Query, start func([]ResultColumn), row func([]json.RawMessage)) error {
	text, _ := json.Marshal(q)
	response, err := c.send(ctx, http.MethodPost, "/v1/sql", bytes.NewReader(text), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	// With encoding/json, reading the rows took longer than the node took to send them.
	answer := jsontext.NewDecoder(response.Body, jsontext.AllowDuplicateNames(true))
	skip := func(tokens int) (last jsontext.Token) {
		for ; tokens > 0 && err == nil; tokens-- {
			last, err = answer.ReadToken()
		}
		return last
	}
	decode := func(into any) {
		if err == nil {
			text, err = answer.ReadValue()
		}
		if err == nil {
			err = json.Unmarshal(text, into)
		}
	}
	var columns []ResultColumn
	skip(2)
	decode(&columns)
	skip(2)
	if err == nil {
		start(columns)
	}
	for err == nil && answer.PeekKind() == '[' {
		values := make([]json.RawMessage, len(columns))
		skip(1)
		for i := 0; i < len(values) && err == nil; i++ {
			text, err = answer.ReadValue()
			values[i] = bytes.Clone(text)
		}
		skip(1)
		if err == nil {
			row(values)
		}
	}
	if skip(2).Kind() == '"' {
		problem := &Problem{}
		decode(problem)
		return errors.Join(err, problem)
	}
	if err != nil {
		return fmt.Errorf("the answer was cut short: %w", err)
	}
	return nil
}

// View is the status of a view.
type View struct {
	Name         string    `json:"name"`
	Layer        string    `json:"layer"`
	Materialized bool      `json:"materialized"`
	Rows         *int64    `json:"rows,omitempty"`
	RefreshedAt  time.Time `json:"refreshed_at,omitzero"`
	// Current says that its rows are those of its inputs now.
	Current bool `json:"current"`
	// LagSeconds is how long it, or a view that it is made from, has lacked a change.
	LagSeconds float64 `json:"lag_seconds"`
	// Incremental says that a change costs by its size. Upkeep puts that in words, with the part of its SQL that prevents it.
	Incremental bool   `json:"incremental"`
	Upkeep      string `json:"upkeep,omitempty"`
	Error       string `json:"error,omitempty"`
}

// Views lists the model's views.
func (c *Client) Views(ctx context.Context) ([]View, error) {
	return call[[]View](ctx, c, http.MethodGet, "/v1/views", nil)
}

// Refresh computes a materialised view now, and waits.
func (c *Client) Refresh(ctx context.Context, view string) (View, error) {
	return call[View](ctx, c, http.MethodPost, "/v1/views/"+url.PathEscape(view)+"/refresh?wait=true", nil)
}

// The statuses of a check.
const (
	CheckPending = "pending"
	CheckPassed  = "passed"
	CheckFailed  = "failed"
)

// CheckResult is the latest result of one check.
type CheckResult struct {
	Relation    string    `json:"relation"`
	Name        string    `json:"name"`
	Status      string    `json:"status"`
	FailingRows int64     `json:"failing_rows"`
	CheckedAt   time.Time `json:"checked_at,omitzero"`
	Error       string    `json:"error,omitempty"`
	// SQL gives the rows at fault.
	SQL string `json:"sql"`
}

// RunChecks runs all checks, and waits.
func (c *Client) RunChecks(ctx context.Context) ([]CheckResult, error) {
	return call[[]CheckResult](ctx, c, http.MethodPost, "/v1/checks?wait=true", nil)
}

// Lineage gives the edges that lead to or from a name, or all edges for "".
func (c *Client) Lineage(ctx context.Context, name string) ([]model.Edge, error) {
	return call[[]model.Edge](ctx, c, http.MethodGet, "/v1/lineage?of="+url.QueryEscape(name), nil)
}

// Entry is a table, view or document in the data dictionary.
type Entry struct {
	Name        string   `json:"name"`
	Kind        string   `json:"kind"`
	Layer       string   `json:"layer,omitempty"`
	Description string   `json:"description,omitempty"`
	Key         []string `json:"key,omitempty"`
	// Find has the fields that a document can be found by.
	Find []string `json:"find,omitempty"`
	// FindPaths has the column behind each of them.
	FindPaths map[string]string `json:"find_paths,omitempty"`
	// PIIParts are the paths of a document that are null as a whole to a role without PII.
	PIIParts []string `json:"pii_parts,omitempty"`
	// Dated says that a document nests rows that are valid only on some days, and so takes `on`.
	Dated   bool          `json:"dated,omitempty"`
	Columns []EntryColumn `json:"columns"`
}

// EntryColumn is a column, or a path in a document.
type EntryColumn struct {
	Name        string     `json:"name"`
	Type        model.Type `json:"type"`
	PII         bool       `json:"pii"`
	Description string     `json:"description,omitempty"`
}

// Dictionary describes all that the caller may read.
func (c *Client) Dictionary(ctx context.Context) ([]Entry, error) {
	return call[[]Entry](ctx, c, http.MethodGet, "/v1/dictionary", nil)
}

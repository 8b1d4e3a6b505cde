package client

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"dossier/catalog"
)

// The states of a connector.
const (
	ConnectorStarting = "starting" // it has yet to run
	ConnectorRunning  = "running"
	ConnectorIdle     = "idle" // between two runs
	ConnectorFailing  = "failing"
	ConnectorStopped  = "stopped"
	ConnectorPaused   = "paused"
)

// ConnectorStatus is the status of a connector.
type ConnectorStatus struct {
	State    string `json:"state"`
	Node     string `json:"node,omitempty"`
	Position string `json:"position,omitempty"`
	// LagSeconds is the age of the oldest change that it may lack. It is absent until that is known.
	LagSeconds *float64 `json:"lag_seconds,omitempty"`
	// Behind counts the events of a source that it is known to lack.
	Behind   int64     `json:"behind,omitempty"`
	MovedAt  time.Time `json:"moved_at,omitzero"`
	NextAt   time.Time `json:"next_at,omitzero"`
	Failures int       `json:"failures,omitempty"`
	Error    string    `json:"error,omitempty"`
}

// SourceTable is a table that comes from a source.
type SourceTable struct {
	Source string `json:"source"`
	Kind   string `json:"kind"`
	Table  string `json:"table"`
	From   string `json:"from,omitempty"`
	ConnectorStatus
	// Late says that nothing has come within its expect_every.
	Late        bool  `json:"late,omitempty"`
	DeadLetters int64 `json:"dead_letters"`
	// NewDeadLetters have not been dismissed.
	NewDeadLetters int64 `json:"new_dead_letters"`
	// Refused is a delivery from the source that was rejected, and has not been made good.
	Refused uint64 `json:"refused,string,omitempty"`
}

// Steered is the answer to an action on a source.
type Steered struct {
	Tables []SourceTable `json:"tables"`
	// Version, for a replay, is the version of the model that carries it out. AwaitModel waits for it.
	Version uint64 `json:"version,omitempty"`
}

// Sources lists the tables that come from a source.
func (c *Client) Sources(ctx context.Context) ([]SourceTable, error) {
	return call[[]SourceTable](ctx, c, http.MethodGet, "/v1/sources", nil)
}

// SteerSource acts on a table, or on all of a source's: pause, resume, backfill, refill, replay or dismiss.
func (c *Client) SteerSource(ctx context.Context, name, action string) (Steered, error) {
	return call[Steered](ctx, c, http.MethodPost, "/v1/sources/"+url.PathEscape(name)+"/"+action, nil)
}

// Replica is one table or document in a replica.
type Replica struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	Of   string `json:"of"`
	ConnectorStatus
	// Lagging says that it is further behind than its max_lag allows.
	Lagging bool            `json:"lagging,omitempty"`
	Batches []catalog.Batch `json:"batches,omitempty"`
}

// Replicas lists each table and document of each replica.
func (c *Client) Replicas(ctx context.Context) ([]Replica, error) {
	return call[[]Replica](ctx, c, http.MethodGet, "/v1/replicas", nil)
}

// SteerReplica acts on a replica, or only on one of its tables or documents: pause, resume or resync.
func (c *Client) SteerReplica(ctx context.Context, name, only, action string) ([]Replica, error) {
	return call[[]Replica](ctx, c, http.MethodPost, "/v1/replicas/"+url.PathEscape(name)+"/"+action+"?only="+url.QueryEscape(only), nil)
}

// SigningKey gives the secret that signs the calls of a webhook replica or an `after`.
func (c *Client) SigningKey(ctx context.Context, name string) (string, error) {
	answer, err := call[map[string]string](ctx, c, http.MethodGet, "/v1/admin/signing-keys/"+url.PathEscape(name), nil)
	return answer["secret"], err
}

// TestAlerts sends a message to each alert channel, and gives each channel's error, or "" if it took the message.
func (c *Client) TestAlerts(ctx context.Context) (map[string]string, error) {
	return call[map[string]string](ctx, c, http.MethodPost, "/v1/admin/test-alert", nil)
}

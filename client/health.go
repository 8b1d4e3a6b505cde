package client

import (
	"context"
	"net/http"
	"time"
)

// Check is one thing that a node needs.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail,omitempty"`
}

// Readiness is the answer of /readyz.
type Readiness struct {
	Ready  bool    `json:"ready"`
	Checks []Check `json:"checks"`
}

// StopCheck is the answer of /v1/admin/safe-to-stop.
type StopCheck struct {
	Safe   bool   `json:"safe"`
	Node   string `json:"node"`
	Detail string `json:"detail"`
}

// Finding is one thing that `doctor` looked at. Its detail has the remedy, if it needs one.
type Finding struct {
	Node   string `json:"node,omitempty"`
	Check  string `json:"check"`
	Level  Level  `json:"level"`
	Detail string `json:"detail"`
}

// Level is how bad a finding is.
type Level string

// The levels.
const (
	Fine    Level = "ok"
	Warning Level = "warning"
	Failure Level = "failure"
)

// JoinToken lets nodes join until it expires.
type JoinToken struct {
	ID        string    `json:"id"`
	Secret    string    `json:"secret"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Health is the answer of /v1/admin/health.
type Health struct {
	Healthy bool `json:"healthy"`
	// Attention lists what needs a person.
	Attention []string `json:"attention"`
	Cluster   string   `json:"cluster"`
	// Node is the one that answers. Leader is "" if it knows of none, and the rest is then as it last knew it.
	Node   string `json:"node"`
	Leader string `json:"leader"`
	Model  uint64 `json:"model"`
	Commit uint64 `json:"cut"`
	// Format is the version of the state that the cluster uses. It moves on once every node is upgraded.
	Format int `json:"format"`
	// FailureTolerance is how many more voters can be lost before the cluster stops taking deliveries.
	FailureTolerance int          `json:"failure_tolerance"`
	Nodes            []NodeHealth `json:"nodes"`
	// SFTPHostKeys are the cluster's. Each becomes a line of known_hosts once the host's name is put before it.
	SFTPHostKeys []string         `json:"sftp_host_keys,omitempty"`
	Lake         StorageHealth    `json:"lake"`
	Store        StorageHealth    `json:"store"`
	Backlog      Backlog          `json:"backlog"`
	Tables       []TableHealth    `json:"tables"`
	Documents    []DocumentHealth `json:"documents"`
	Senders      []SenderHealth   `json:"senders"`
}

// NodeHealth is one node.
type NodeHealth struct {
	ID string `json:"id"`
	// Role is leader, voter or worker. State is up, draining, drained, impaired, stopped or unreachable.
	Role        string    `json:"role"`
	State       string    `json:"state"`
	Host        string    `json:"host"`
	Address     string    `json:"address,omitempty"`
	URL         string    `json:"url"`
	Rack        string    `json:"rack"`
	Version     string    `json:"version,omitempty"`
	LastContact time.Time `json:"last_contact"`
	Disk        Disk      `json:"disk"`
	// Lag is how many entries of the log it has yet to apply.
	Lag   uint64 `json:"lag"`
	Tasks int    `json:"tasks"`
	// ClockSkewSeconds is how far its clock is ahead of the leader's.
	ClockSkewSeconds  float64   `json:"clock_skew_seconds"`
	CertificateExpiry time.Time `json:"certificate_expiry,omitzero"`
}

// Disk is the file system of a node's data folder.
type Disk struct {
	FreeBytes  int64 `json:"free_bytes"`
	TotalBytes int64 `json:"total_bytes"`
}

// StorageHealth is the lake or the store.
type StorageHealth struct {
	Location string `json:"location"`
	OK       bool   `json:"ok"`
	Detail   string `json:"detail,omitempty"`
}

// Backlog is the work not yet done.
type Backlog struct {
	Deliveries    int     `json:"deliveries"`
	OldestSeconds float64 `json:"oldest_seconds"`
	Held          int     `json:"held"`
	Jobs          int     `json:"jobs"`
	Tasks         int     `json:"tasks"`
}

// TableHealth is one table.
type TableHealth struct {
	Name        string    `json:"name"`
	Rows        int64     `json:"rows"`
	HistoryRows int64     `json:"history_rows"`
	Files       int       `json:"files"`
	Bytes       int64     `json:"bytes"`
	UpdatedAt   time.Time `json:"updated_at,omitzero"`
}

// DocumentHealth is the documents of one name.
type DocumentHealth struct {
	Name    string `json:"name"`
	Built   bool   `json:"built"`
	Current bool   `json:"current"`
	// Orphans counts rows that have no parent yet, by their place in the tree.
	Orphans map[string]int64 `json:"orphans,omitempty"`
}

// SenderHealth is one sender of the model.
type SenderHealth struct {
	Name               string    `json:"name"`
	DeliveredAt        time.Time `json:"delivered_at,omitzero"`
	ExpectEverySeconds float64   `json:"expect_every_seconds,omitempty"`
	Late               bool      `json:"late,omitempty"`
}

// Minute is one minute of /v1/admin/activity.
type Minute struct {
	At time.Time `json:"at"`
	// Rows were added to the tables' history.
	Rows int64 `json:"rows"`
	// Backlog is the most deliveries that waited at once, and OldestSeconds the longest that one had waited.
	Backlog       int     `json:"backlog"`
	OldestSeconds float64 `json:"oldest_seconds"`
}

// Health describes the cluster.
func (c *Client) Health(ctx context.Context) (Health, error) {
	return call[Health](ctx, c, http.MethodGet, "/v1/admin/health", nil)
}

package api

import (
	"context"
	"net"
	"net/http"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/egress/iceberg"
	"dossier/ingest"
	"dossier/ingest/source/webhook"
	"dossier/model"
	"dossier/model/erased"
	"dossier/node/auth"
	"dossier/node/subject"
	"dossier/query/lookup"
	"dossier/query/sql"
	"dossier/storage/ledger"
	"dossier/storage/store"
)

// These interfaces have all that the API asks of the rest of the node. Each must be safe for concurrent use.
// Handlers pass their errors on, and problemOf chooses the status.

// Coordinator reads and changes the cluster's state.
type Coordinator interface {
	// State is the latest state that this node has. It makes no call, and the result never changes.
	State() *state.State
	// Sync returns nil once State has all that was committed before the call.
	Sync(ctx context.Context) error
	// Await returns the first state that satisfies the condition, or else the latest one and the context's error.
	Await(ctx context.Context, condition func(*state.State) bool) (*state.State, error)
	// Do carries out a command, and returns the ID of what it made.
	// After a *plan.Refusal nothing has changed. After any other error the command may or may not have taken effect.
	Do(ctx context.Context, command plan.Command) (uint64, error)
	// Spread returns nil once every node that holds a lease has this node's state.
	Spread(ctx context.Context) error
	// SyncJournal returns nil once the journal has this node's state.
	SyncJournal(ctx context.Context) error
	// LeaderSilence is how long ago this node was last known to be current.
	LeaderSilence() time.Duration
	// Now is the cluster's time, which stamps go by.
	Now() time.Time
}

// Auth identifies callers, and applies their roles to what they read.
type Auth interface {
	// Identify finds who presents an Authorization header. It refuses a token with an *auth.UnauthenticatedError.
	// It must not retain the header, whose bytes are reused.
	Identify(ctx context.Context, header []byte, from net.Addr, reads auth.Freshness) (auth.Caller, error)
	// LookupRequest prepares a read of the documents of one name. The read calls sawPII for each that it gives with PII:
	// with its key, or with "" in an export or the feed.
	LookupRequest(s *state.State, access *model.Access, name string, sawPII func(key string) error) lookup.Request
	// Query runs SQL as the caller. The result must be closed.
	Query(ctx context.Context, caller *auth.Caller, r sql.Request) (*sql.Result, error)
	// CanShowPII returns the reason why this node shows no PII to anyone just now, or nil.
	CanShowPII() error
	// Note adds an entry to the audit log. After an error a crash would lose it, so PII must not be shown; a change stands all the same.
	Note(caller *auth.Caller, action, object, detail string) error
}

// Passes makes the short-lived credentials that browsers hold.
type Passes interface {
	// Issue returns a pass that Auth.Identify accepts on any node. It expires no later than the token.
	Issue(token *catalog.Token, life time.Duration, now time.Time) (pass string, expires time.Time)
}

// IdentityProvider signs people in through a browser. While it cannot be reached, its errors wrap auth.ErrProviderDown.
type IdentityProvider interface {
	// Start returns an attempt whose URL the browser is to visit.
	Start(ctx context.Context, redirect string) (auth.Attempt, error)
	// Finish exchanges the attempt's code for a token, whose role the model gives. The attempt may have started on another node.
	Finish(ctx context.Context, m *model.Model, attempt auth.Attempt) (*catalog.Token, error)
}

// Lookups reads documents, masked and filtered for the request's role.
// A *lookup.Unservable is an answer about the request. Any other error means that it cannot be answered just now.
type Lookups interface {
	// Admit checks all that needs no key, and reads nothing from the store.
	Admit(r lookup.Request) (d *model.Document, asOf uint64, err error)
	// Get returns one document, with its body in the buffer if that has room. The body belongs to the caller.
	Get(ctx context.Context, r lookup.Request, key []string, buffer []byte) (lookup.Document, error)
	// Find returns the documents that meet a search's parameters. For the next page, after is this one's Last.
	Find(ctx context.Context, r lookup.Request, parameters map[string]string, after string, limit int) (lookup.Found, error)
	// Export returns the documents that follow a stored key, in the order of their keys.
	Export(ctx context.Context, r lookup.Request, after string) (lookup.Page, error)
	// Versions lists a document's newest versions. Unless it is zero, next is the AsOf to go on from.
	Versions(ctx context.Context, r lookup.Request, key []string, limit int) (versions []lookup.Version, next time.Time, err error)
	// Changes returns the feed's next changes, which may be none, and the position after them. At the end, the position stays the same.
	Changes(ctx context.Context, r lookup.Request, feed lookup.Feed, at lookup.FeedPosition, limit int) ([]lookup.Changed, lookup.FeedPosition, error)
}

// Budget bounds the memory that reads of documents use together.
type Budget interface {
	// Claim returns a context whose reads draw on the budget. The claim must be released.
	Claim(ctx context.Context) (context.Context, *store.Claim)
}

// Intake lands deliveries, and reads their records.
type Intake interface {
	// NewUpload starts the files of a delivery. The sender may be "". The upload must be closed.
	NewUpload(sender string) *ingest.Upload
	// Land returns the delivery's ID once it may be acknowledged. It fills in the command's files and sender.
	Land(ctx context.Context, upload *ingest.Upload, command plan.Land) (uint64, error)
	// ReadLedger calls read with the latest state and its archive. After an error it may call read again.
	ReadLedger(ctx context.Context, read func(*state.State, ledger.Reader) error) error
	// ReadDelivery is ReadLedger for one delivery. If there is none, it returns intake.ErrNoDelivery.
	ReadDelivery(ctx context.Context, id uint64, read func(*catalog.Delivery, ledger.Reader) error) error
	// Retry lands a rejected delivery's originals again.
	Retry(ctx context.Context, id uint64) error
	// Revert starts to undo a served delivery.
	Revert(ctx context.Context, id uint64, by string) error
}

// Webhooks lands the events that sources post.
type Webhooks interface {
	// Take returns nil once the call's events are durable. A repeated call with an ID counts once.
	Take(ctx context.Context, s *state.State, connector *model.Connector, call *webhook.Call) error
}

// Replicas is the node's way out to other systems.
type Replicas interface {
	// SigningKey is what signs the calls of a replica or a hook that names no secret. It is the same on all nodes.
	SigningKey(name string) string
	// TestAlerts sends a message to each alert channel. It returns, by channel, the failure or "".
	TestAlerts(ctx context.Context, s *state.State) map[string]string
	// IcebergTable gives a connector's table as it was last committed, or nil if it has yet to be.
	IcebergTable(ctx context.Context, s *state.State, c *model.Connector) (*iceberg.Table, error)
}

// Subjects answers what is asked about people.
type Subjects interface {
	// Erased lists the people who must stay out of an original that is read again, or is nil.
	Erased(s *state.State) *erased.List
	// People reads the keys that a request gives for a subject.
	People(m *model.Model, name string, keys [][]string) (*subject.People, error)
	// Show gives all that is held about the first of them. It and Preview read through the history of the subject's tables.
	Show(ctx context.Context, s *state.State, people *subject.People) (client.Subject, error)
	// Preview says what erasing them would take.
	Preview(ctx context.Context, s *state.State, people *subject.People) (client.ErasurePreview, error)
	// Vet refuses keys that name nobody, and an erasure that would take a row of someone who is held.
	Vet(ctx context.Context, s *state.State, people *subject.People, toErase, mayBeUnknown bool) error
	// Erase gives the command that erases them.
	Erase(s *state.State, people *subject.People, reason, by string) plan.Command
	// Receipt is nil if there is no such request.
	Receipt(s *state.State, id uint64) *client.Receipt
}

// Health says what the node and the cluster can do just now. Only ExamineCluster waits for the lake, the store or other nodes.
type Health interface {
	// CanLookUp returns the reason why the store may not be read, or nil.
	CanLookUp() error
	// StoreFails reports whether the latest probe of the store failed. Lookups may work even so.
	StoreFails() bool
	// LakeError returns the reason why the lake may not be used, or nil.
	LakeError() error
	// CanAccept returns the reason why a delivery of this size must wait, or nil.
	CanAccept(bytes int64) error
	// CanSpare returns the reason why the cluster could not go on without the node, or nil.
	CanSpare(node string, forGood bool) error
	// Readiness lists the node's own checks. The caller may change the result.
	Readiness(onlyLookups bool) client.Readiness
	// Nodes lists the members. The caller may change the result.
	Nodes() []client.NodeHealth
	// Report is what `dossier status` shows.
	Report() client.Health
	// ExamineCluster is what `dossier doctor` shows.
	ExamineCluster(ctx context.Context) []client.Finding
}

// Activity is the recent backlog and throughput.
type Activity interface {
	// Minutes lists the oldest first, and is never nil.
	Minutes() []client.Minute
}

// Metrics counts requests.
type Metrics interface {
	// NoteResponse takes the route's name and never the path, which may hold PII.
	NoteResponse(route string, status int)
	// NoteLookup records the duration of a lookup that has just ended.
	NoteLookup(began time.Time)
	// Handler serves the node's metrics to Prometheus, with or without those that name a part of the model.
	Handler(withNames bool) http.Handler
}

package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"dossier/catalog"
	"dossier/model"
)

// People names some people of one subject. Keys go in a request's body, since a path may end up in a proxy's log.
type People struct {
	// Keys has, for each person, one text for each column of the subject's key.
	Keys   [][]string `json:"keys"`
	Reason string     `json:"reason,omitempty"`
	// EvenIfUnknown lets a request name someone of whom no table has had a row.
	EvenIfUnknown bool `json:"even_if_unknown,omitempty"`
}

// Subject is all that is held about one person.
type Subject struct {
	Subject string    `json:"subject"`
	Key     string    `json:"key"`
	At      time.Time `json:"at"`
	// Erased says that they are on the list of those who stay erased.
	Erased     bool              `json:"erased"`
	Hold       *catalog.Hold     `json:"hold,omitempty"`
	Tables     []SubjectTable    `json:"tables"`
	Deliveries []SubjectDelivery `json:"deliveries"`
	// Documents has, by name, the keys of the documents that have had one of their rows.
	Documents map[string][]string `json:"documents"`
	Reads     []SubjectRead       `json:"reads"`
}

// SubjectTable has a person's rows in one table: those that it has now, and all that it has received.
type SubjectTable struct {
	Table       string       `json:"table"`
	Description string       `json:"description,omitempty"`
	Columns     []string     `json:"columns"`
	Current     []SubjectRow `json:"current"`
	Received    []SubjectRow `json:"received"`
}

// SubjectRow is one version of a row, with the delivery that brought it.
type SubjectRow struct {
	Delivery   uint64                     `json:"delivery,string"`
	Values     map[string]json.RawMessage `json:"values"`
	Undeclared json.RawMessage            `json:"undeclared,omitempty"`
}

// SubjectDelivery is a file that has brought some of a person's rows.
type SubjectDelivery struct {
	ID         uint64         `json:"id,string"`
	AcceptedAt time.Time      `json:"accepted_at"`
	Status     catalog.Status `json:"status"`
	// From is its sender, its source, or else the token that sent it.
	From  string `json:"from"`
	File  string `json:"file"`
	Table string `json:"table"`
	// Removed is as in DeliveredFile.
	Removed string `json:"removed,omitempty"`
}

// SubjectRead is an entry of the audit log.
type SubjectRead struct {
	At     time.Time  `json:"at"`
	Who    string     `json:"who"`
	Role   model.Role `json:"role"`
	Action string     `json:"action"`
	Object string     `json:"object"`
	Times  int64      `json:"times"`
	// Certain says that it was about this person. Otherwise it read many, as an export does, and they may have been among them.
	Certain bool `json:"certain"`
}

// ErasurePreview is what erasing some people would take.
type ErasurePreview struct {
	Subject string `json:"subject"`
	People  int    `json:"people"`
	// Held counts those who are under a hold, or share a row with someone who is. With any, the erasure would be refused.
	// Unknown has the places in the request, from 1, of the keys for which no table has had a row.
	Unknown []int         `json:"unknown,omitempty"`
	Held    int           `json:"held"`
	Tables  []ErasedTable `json:"tables"`
	// Files have brought their rows, or may hold them otherwise, and would be removed.
	Files []SubjectDelivery `json:"files"`
}

// ErasedTable counts the versions of rows that would lose their undeclared values and these columns, or with RowsGo be removed.
type ErasedTable struct {
	Table   string   `json:"table"`
	Rows    int64    `json:"rows"`
	Columns []string `json:"columns"`
	RowsGo  bool     `json:"rows_go"`
}

// ErasureStatus is how far an erasure has come, as a whole or in one place.
type ErasureStatus string

// The statuses. Only a whole erasure is running, and only a place is beyond reach. A whole erasure that is waiting needs a person.
const (
	ErasureRunning     ErasureStatus = "running"
	ErasureWaiting     ErasureStatus = "waiting"
	ErasureDone        ErasureStatus = "done"
	ErasureBeyondReach ErasureStatus = "beyond reach"
)

// Receipt is the record of a request to erase people. It does not say who they are. Its counts are those of all requests that were batched with it.
type Receipt struct {
	ID      uint64         `json:"id,string"`
	Status  ErasureStatus  `json:"status"`
	Subject string         `json:"subject"`
	People  int            `json:"people"`
	Reason  string         `json:"reason"`
	By      string         `json:"by"`
	AskedAt time.Time      `json:"asked_at"`
	EndedAt time.Time      `json:"ended_at,omitzero"`
	Places  []ReceiptPlace `json:"places"`
}

// ReceiptPlace is one line of a receipt.
type ReceiptPlace struct {
	Place  catalog.Place `json:"place"`
	Status ErasureStatus `json:"status"`
	Detail string        `json:"detail,omitempty"`
}

func subjectPath(subject, action string) string {
	return "/v1/subjects/" + url.PathEscape(subject) + "/" + action
}

// ShowSubject gives all that is held about one person.
func (c *Client) ShowSubject(ctx context.Context, subject string, key []string) (Subject, error) {
	return call[Subject](ctx, c, http.MethodPost, subjectPath(subject, "show"), People{Keys: [][]string{key}})
}

// PreviewErasure changes nothing.
func (c *Client) PreviewErasure(ctx context.Context, subject string, people People) (ErasurePreview, error) {
	return call[ErasurePreview](ctx, c, http.MethodPost, subjectPath(subject, "preview"), people)
}

// Erase starts to erase people, and returns once answers no longer show them.
func (c *Client) Erase(ctx context.Context, subject string, people People) (Receipt, error) {
	return call[Receipt](ctx, c, http.MethodPost, subjectPath(subject, "erase"), people)
}

// Receipt gives an erasure as it stands.
func (c *Client) Receipt(ctx context.Context, id uint64) (Receipt, error) {
	return call[Receipt](ctx, c, http.MethodGet, fmt.Sprint("/v1/erasures/", id), nil)
}

// AwaitReceipt waits until an erasure is done, or needs a person.
func (c *Client) AwaitReceipt(ctx context.Context, id uint64) (Receipt, error) {
	return await(ctx, c, fmt.Sprint("/v1/erasures/", id), func(r Receipt) bool { return r.Status != ErasureRunning })
}

// Receipts lists the latest, newest first.
func (c *Client) Receipts(ctx context.Context, limit int) ([]Receipt, error) {
	return call[[]Receipt](ctx, c, http.MethodGet, fmt.Sprint("/v1/erasures?limit=", limit), nil)
}

// Hold keeps people from being erased, and gives their holds.
func (c *Client) Hold(ctx context.Context, subject string, people People) ([]catalog.Hold, error) {
	return call[[]catalog.Hold](ctx, c, http.MethodPost, subjectPath(subject, "hold"), people)
}

// ReleaseHold lifts the holds on people, and gives those that there were.
func (c *Client) ReleaseHold(ctx context.Context, subject string, people People) ([]catalog.Hold, error) {
	return call[[]catalog.Hold](ctx, c, http.MethodPost, subjectPath(subject, "release"), people)
}

// Holds lists them all.
func (c *Client) Holds(ctx context.Context) ([]catalog.Hold, error) {
	return call[[]catalog.Hold](ctx, c, http.MethodGet, "/v1/holds", nil)
}

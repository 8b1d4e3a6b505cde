package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"dossier/catalog"
)

// Delivery is a delivery's record in the ledger.
type Delivery struct {
	ID          uint64         `json:"id,string"`
	Status      catalog.Status `json:"status"`
	By          string         `json:"by"`
	Sender      string         `json:"sender,omitempty"`
	Source      string         `json:"source,omitempty"`
	DryRun      bool           `json:"dry_run,omitempty"`
	AcceptedAt  time.Time      `json:"accepted_at"`
	SettledAt   time.Time      `json:"settled_at,omitzero"`
	RetriedAt   time.Time      `json:"retried_at,omitzero"`
	RevertedAt  time.Time      `json:"reverted_at,omitzero"`
	RevertedBy  string         `json:"reverted_by,omitempty"`
	DuplicateOf uint64         `json:"duplicate_of,string,omitempty"`
	// OriginalHeld says that the delivery which it repeats waits for a person, so its rows are not applied.
	OriginalHeld bool            `json:"original_held,omitempty"`
	Files        []DeliveredFile `json:"files"`
	// Unwrapped is what was read, by table, if Files were archives, PGP or preprocessed.
	Unwrapped []DeliveredFile           `json:"unwrapped,omitempty"`
	Rows      catalog.Counts            `json:"rows"`
	Tables    map[string]catalog.Counts `json:"tables,omitempty"`
	Error     *Fault                    `json:"error,omitempty"`
	// Quarantine is left out for a delivery whose rows were all settled long ago.
	Quarantine *Quarantine `json:"quarantine,omitempty"`
	// Corrects has the IDs of the deliveries whose rows in quarantine it has corrected.
	Corrects []string `json:"corrects,omitempty"`
}

// OpenRows counts its rows in quarantine that are neither corrected nor dismissed.
func (d Delivery) OpenRows() int64 {
	if d.Quarantine == nil {
		return 0
	}
	return d.Quarantine.Open
}

// Quarantine counts what has become of the rows that a delivery set aside. A correction that fails again counts with the delivery that it came from.
type Quarantine struct {
	Open      int64 `json:"open"`
	Corrected int64 `json:"corrected"`
	Dismissed int64 `json:"dismissed"`
	// CorrectedBy has the IDs of deliveries, and DismissedBy is a token's name.
	CorrectedBy []string `json:"corrected_by,omitempty"`
	DismissedBy string   `json:"dismissed_by,omitempty"`
}

// DeliveredFile is one file of a delivery.
type DeliveredFile struct {
	Name       string   `json:"name"`
	Table      string   `json:"table"`
	Bytes      int64    `json:"bytes"`
	SHA256     string   `json:"sha256"`
	Rows       int64    `json:"rows"`
	BadRows    int64    `json:"bad_rows,omitempty"`
	Undeclared []string `json:"undeclared,omitempty"`
	// Sums has the total of each decimal column that is not PII, over the good rows.
	Sums map[string]json.Number `json:"sums,omitempty"`
	// Removed, if set, is why the file is no longer kept. Redacted says that a copy without the records of erased people is.
	Removed  string `json:"removed,omitempty"`
	Redacted bool   `json:"redacted,omitempty"`
}

// Fault says why a delivery was rejected or held, or a model refused.
type Fault struct {
	Detail string `json:"detail"`
	File   string `json:"file,omitempty"`
	Line   int64  `json:"line,omitempty"`
	Path   string `json:"path,omitempty"`
	Column string `json:"column,omitempty"`
	// Status and CorrectedBy are for a row in quarantine.
	Status      catalog.RowStatus `json:"status,omitempty"`
	CorrectedBy uint64            `json:"corrected_by,string,omitempty"`
}

// BadRow is a fault with its row.
type BadRow struct {
	Fault
	Names  []string `json:"names"`
	Values []string `json:"values"`
	// Text is a row that could not be split into fields.
	Text string `json:"text,omitempty"`
}

// Preview is the first good rows that a file gives a table.
type Preview struct {
	Table   string              `json:"table"`
	File    string              `json:"file"`
	Columns []string            `json:"columns"`
	Rows    [][]json.RawMessage `json:"rows"`
}

// Delivery returns one delivery.
func (c *Client) Delivery(ctx context.Context, id uint64) (Delivery, error) {
	return call[Delivery](ctx, c, http.MethodGet, fmt.Sprint("/v1/deliveries/", id), nil)
}

// AwaitDelivery waits until a delivery is served, or will not be.
func (c *Client) AwaitDelivery(ctx context.Context, id uint64) (Delivery, error) {
	return await(ctx, c, fmt.Sprint("/v1/deliveries/", id), func(d Delivery) bool { return d.Status.Settled() })
}

// Deliveries lists the newest deliveries below an ID. A zero ID or an empty status means any.
func (c *Client) Deliveries(ctx context.Context, status catalog.Status, before uint64, limit int) ([]Delivery, error) {
	path := fmt.Sprintf("/v1/deliveries?status=%s&before=%d&limit=%d", url.QueryEscape(string(status)), before, limit)
	return call[[]Delivery](ctx, c, http.MethodGet, path, nil)
}

// Release lets a held delivery go on.
func (c *Client) Release(ctx context.Context, id uint64) (Delivery, error) {
	return call[Delivery](ctx, c, http.MethodPost, fmt.Sprintf("/v1/deliveries/%d/release", id), nil)
}

// Discard rejects a held delivery.
func (c *Client) Discard(ctx context.Context, id uint64) (Delivery, error) {
	return call[Delivery](ctx, c, http.MethodPost, fmt.Sprintf("/v1/deliveries/%d/discard", id), nil)
}

// Retry takes a rejected delivery's files in again.
func (c *Client) Retry(ctx context.Context, id uint64) (Delivery, error) {
	return call[Delivery](ctx, c, http.MethodPost, fmt.Sprintf("/v1/deliveries/%d/retry", id), nil)
}

// Revert starts undoing a served delivery.
func (c *Client) Revert(ctx context.Context, id uint64) (Delivery, error) {
	return call[Delivery](ctx, c, http.MethodPost, fmt.Sprintf("/v1/deliveries/%d/revert", id), nil)
}

// Dismiss closes a delivery's open rows in quarantine, which will not be corrected.
func (c *Client) Dismiss(ctx context.Context, id uint64) (Delivery, error) {
	return call[Delivery](ctx, c, http.MethodPost, fmt.Sprintf("/v1/deliveries/%d/dismiss", id), nil)
}

// BadRows lists a delivery's rows in quarantine, after skipping some.
func (c *Client) BadRows(ctx context.Context, id uint64, skip, limit int) ([]Fault, error) {
	return call[[]Fault](ctx, c, http.MethodGet, fmt.Sprintf("/v1/deliveries/%d/bad-rows?skip=%d&limit=%d", id, skip, limit), nil)
}

// Corrections copies out a delivery's bad rows of one table, as a file to correct and send again.
func (c *Client) Corrections(ctx context.Context, id uint64, table string, out io.Writer) error {
	_, err := c.copyTo(ctx, out, fmt.Sprintf("/v1/deliveries/%d/corrections/%s", id, url.PathEscape(table)))
	return err
}

// Original copies out the bytes of a delivery's file, numbered from 1.
func (c *Client) Original(ctx context.Context, id uint64, file int, out io.Writer) error {
	_, err := c.copyTo(ctx, out, fmt.Sprintf("/v1/deliveries/%d/files/%d", id, file))
	return err
}

package client

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"dossier/model"
)

// ModelFiles is a model as its user wrote it.
type ModelFiles struct {
	Files []model.File `json:"files"`
}

// ModelStatus is how far an apply has come.
type ModelStatus string

// The statuses of an apply.
const (
	ModelPreview    ModelStatus = "preview"    // a dry run
	ModelDeriving   ModelStatus = "deriving"   // the old model is still in force
	ModelRebuilding ModelStatus = "rebuilding" // it is in force, and its documents are being written
	ModelApplied    ModelStatus = "applied"
	ModelRefused    ModelStatus = "refused"
	ModelComparing  ModelStatus = "comparing" // a dry run has found no fault, and its documents are being compared
	ModelTried      ModelStatus = "tried"     // that is done
)

// ModelChange is what an apply does, or would do.
type ModelChange struct {
	Version uint64      `json:"version,omitempty"`
	Status  ModelStatus `json:"status"`
	Changes []string    `json:"changes"`
	// Derive names the tables whose received files are read again, and Rebuild the documents built again.
	Derive  []string `json:"derive,omitempty"`
	Rebuild []string `json:"rebuild,omitempty"`
	Error   *Fault   `json:"error,omitempty"`
	// Compared is for a model that has been tried.
	Compared []Comparison `json:"compared,omitempty"`
}

// Ended reports whether it will stay as it is.
func (s ModelStatus) Ended() bool { return s == ModelApplied || s == ModelRefused || s == ModelTried }

// Comparison says how the documents of one name would change.
type Comparison struct {
	Document string `json:"document"`
	// Documents is how many there would be. Different also counts those that would go.
	Documents int64 `json:"documents"`
	Different int64 `json:"different"`
	// Unservable counts those that would have two root rows, or be too large.
	Unservable int64    `json:"unservable,omitempty"`
	Examples   []string `json:"examples,omitempty"`
	// Error is why they could not be compared.
	Error string `json:"error,omitempty"`
}

// Model returns the model in force.
func (c *Client) Model(ctx context.Context) (*model.Model, error) {
	return call[*model.Model](ctx, c, http.MethodGet, "/v1/model", nil)
}

// Apply starts applying a model, or only says what that would do.
func (c *Client) Apply(ctx context.Context, files []model.File, dryRun bool) (ModelChange, error) {
	return call[ModelChange](ctx, c, http.MethodPut, "/v1/model?dry_run="+strconv.FormatBool(dryRun), ModelFiles{files})
}

// ApplyConfirmed is Apply for a model that may empty what is served, or show PII under a new name.
func (c *Client) ApplyConfirmed(ctx context.Context, files []model.File) (ModelChange, error) {
	return call[ModelChange](ctx, c, http.MethodPut, "/v1/model?confirm=true", ModelFiles{files})
}

// Try starts trying a model on the stored data, without applying it. If there is nothing to try, the answer has no version.
func (c *Client) Try(ctx context.Context, files []model.File, confirmed bool) (ModelChange, error) {
	return call[ModelChange](ctx, c, http.MethodPut, "/v1/model?dry_run=true&try=true&confirm="+strconv.FormatBool(confirmed), ModelFiles{files})
}

// AwaitModel waits until a version is applied and its documents are written, or it is refused, or has been tried.
func (c *Client) AwaitModel(ctx context.Context, version uint64) (ModelChange, error) {
	return await(ctx, c, fmt.Sprint("/v1/models/", version), func(m ModelChange) bool { return m.Status.Ended() })
}

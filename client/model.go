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

// AwaitModel waits until a version is applied and its documents are written, or it is refused.
func (c *Client) AwaitModel(ctx context.Context, version uint64) (ModelChange, error) {
	return await(ctx, c, fmt.Sprint("/v1/models/", version), func(m ModelChange) bool { return m.Status == ModelApplied || m.Status == ModelRefused })
}

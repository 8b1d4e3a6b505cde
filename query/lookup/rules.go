package lookup

import (
	"slices"
	"sync"

	"dossier/model"
	"dossier/model/access"
	"dossier/storage/store"
)

// Rules are the models that lookups go by. Make new Rules whenever one is proposed, applied or refused.
type Rules struct {
	access.Visibility
	// Version finds a model by its version, or gives nil.
	Version func(uint64) *model.Model

	policies sync.Map // of *accessPolicy, by policyKey
}

func (r *Rules) hidesKey(d *model.Document) bool {
	return slices.ContainsFunc(d.KeyColumns, func(c *model.Column) bool { return !r.Shows(d.Root.Table, c) })
}

type policyKey struct {
	document string
	version  uint64
	state    store.State
	access   *model.Access
	// onDay says that the caller asks for the rows that are valid on some day.
	onDay bool
}

func (r *Rules) policyFor(key policyKey) (*accessPolicy, error) {
	if policy, found := r.policies.Load(key); found {
		return policy.(*accessPolicy), nil
	}
	builtBy := r.Version(key.version)
	if builtBy == nil || builtBy.Document(key.document) == nil {
		return nil, refuse(Unreadable, "the document was built by model version %d, which this node does not know yet; try again", key.version)
	}
	builder := policyBuilder{visibility: r.Visibility, builtBy: builtBy, role: access.Under(key.access, builtBy, r.Active), onDay: key.onDay}
	build := builder.forDocument
	if key.state == store.Conflict {
		build = builder.forConflict
	}
	policy := build(builtBy.Document(key.document).Root)
	if builder.err != nil {
		return nil, builder.err
	}
	r.policies.Store(key, policy)
	return policy, nil
}

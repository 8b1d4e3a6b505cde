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
	// Version finds the model that shaped a stored document, or nil.
	Version func(uint64) *model.Model

	policies sync.Map
}

func (r *Rules) hidesKey(d *model.Document) bool {
	return slices.ContainsFunc(d.KeyColumns, func(c *model.Column) bool { return !r.Shows(d.Root.Table, c) })
}

// accessPolicy is what stands between the documents of one model version and one role.
type accessPolicy struct {
	// mask is that of a role without PII, whichever this one is. It is nil if the documents have no PII.
	mask      *mask
	rowFilter *rowFilter
}

type policyKey struct {
	document string
	version  uint64
	state    store.State
	access   *model.Access
}

func (r *Rules) policyFor(key policyKey) (*accessPolicy, error) {
	if s, found := r.policies.Load(key); found {
		return s.(*accessPolicy), nil
	}
	shaper := r.Version(key.version)
	if shaper == nil || shaper.Document(key.document) == nil {
		return nil, refuse(Unreadable, "the document was built by model version %d, which this node does not know yet; try again", key.version)
	}
	root := shaper.Document(key.document).Root
	s := &accessPolicy{mask: maskOf(root.Table, root.Table.KeyColumns(), nil, r.Shows)}
	if key.state != store.Conflict {
		s.mask = maskOf(root.Table, root.Shown, root.Nest, r.Shows).outermost()
		s.rowFilter = rowFilterOf(shaper, root, access.Under(key.access, shaper, r.Active), func(t *model.Table) bool { return key.access.PII || r.ShowsRows(t) })
	}
	r.policies.Store(key, s)
	return s, nil
}

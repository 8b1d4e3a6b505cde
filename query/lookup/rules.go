package lookup

import (
	"slices"
	"sync"

	"dossier/model"
	"dossier/storage/store"
)

// Rules are the models that lookups go by. Make new Rules whenever one is proposed, applied or refused.
type Rules struct {
	model.Sight
	// Version finds the model that shaped a stored document, or nil.
	Version func(uint64) *model.Model

	screens sync.Map
}

func (r *Rules) hidesKey(d *model.Document) bool {
	return slices.ContainsFunc(d.KeyColumns, func(c *model.Column) bool { return !r.Shows(d.Root.Table, c) })
}

// screen is what stands between the documents of one model version and one role.
type screen struct {
	// mask is that of a role without PII, whichever this one is. It is nil if the documents have no PII.
	mask  *mask
	sieve *sieve
}

type screenKey struct {
	document string
	version  uint64
	state    store.State
	access   *model.Access
}

func (r *Rules) screenFor(key screenKey) (*screen, error) {
	if s, found := r.screens.Load(key); found {
		return s.(*screen), nil
	}
	shaper := r.Version(key.version)
	if shaper == nil || shaper.Document(key.document) == nil {
		return nil, refuse(Unreadable, "the document was built by model version %d, which this node does not know yet; try again", key.version)
	}
	root := shaper.Document(key.document).Root
	s := &screen{mask: maskOf(root.Table, root.Table.KeyColumns(), nil, r.Shows)}
	if key.state != store.Conflict {
		s.mask = maskOf(root.Table, root.Shown, root.Nest, r.Shows).outermost()
		s.sieve = sieveOf(shaper, root, key.access.Under(shaper, r.Active), func(t *model.Table) bool { return key.access.PII || r.ShowsRows(t) })
	}
	r.screens.Store(key, s)
	return s, nil
}

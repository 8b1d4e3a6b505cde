package auth

import (
	"cmp"
	"context"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/query/lookup"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

type versionedRules struct {
	model, proposed uint64
	lookup.Rules
}

// rulesOf keeps one Rules, and so its compiled masks, for as long as the models stay the same.
func (svc *Service) rulesOf(now *state.State) *lookup.Rules {
	rules := svc.rules.Load()
	if rules == nil || rules.model != now.Cluster.Model || rules.proposed != now.Cluster.Proposed {
		rules = &versionedRules{model: now.Cluster.Model, proposed: now.Cluster.Proposed}
		rules.Visibility = now.Visibility()
		rules.Version = svc.ModelAt
		svc.rules.Store(rules)
	}
	return &rules.Rules
}

// ModelAt finds the model that has shaped a document. It gives nil if neither the leader nor the archive can be asked, and the lookup is then refused.
func (svc *Service) ModelAt(version uint64) *model.Model {
	if version > svc.Coordinator.State().Cluster.Version {
		_ = svc.Coordinator.Sync(context.Background())
	}
	s := svc.Coordinator.State()
	if m := s.ModelAt(version); m != nil {
		return m
	}
	if m, found := svc.archivedModels.Load(version); found {
		return m.(*model.Model)
	}
	var m *model.Model
	_ = svc.SQL.Files.Read(context.Background(), func(work *table.Workspace) {
		for stored := range (ledger.Reader{Work: work, Archive: s.Archive()}).Models(version, version+1) {
			m = stored.Model
			svc.archivedModels.Store(version, m)
		}
	})
	return m
}

var noDocument = &catalog.Document{}

// LookupRequest returns a request for the documents of one name, as someone with that access may see them.
func (svc *Service) LookupRequest(s *state.State, access *model.Access, name string, sawPII func(key string) error) lookup.Request {
	document := cmp.Or(s.Documents.Get(name), noDocument)
	r := lookup.Request{
		Rules: svc.rulesOf(s), Access: access, Document: name, SearchModel: s.ModelAt(document.SearchModel), SearchFormat: document.SearchFormat,
		Built: document.Built, Pruned: document.Pruned, Generations: document.Generations, Lost: document.Lost, Outdated: document.Outdated,
	}
	if access.PII {
		r.PIIWithheld, r.SawPII = svc.CanShowPII(), sawPII
		r.Erasing = svc.Hiding(s)
	}
	return r
}

// FeedOf says which of a document's changes the store has.
func FeedOf(s *state.State, name string) lookup.Feed {
	return lookup.Feed{Forgotten: cmp.Or(s.Documents.Get(name), noDocument).Forgotten, Written: s.WrittenStamp(name)}
}

package auth

import (
	"cmp"
	"context"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/query/lookup"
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
		rules.Version = func(version uint64) *model.Model {
			if svc.Coordinator.State().ModelAt(version) == nil {
				_ = svc.Coordinator.Sync(context.Background()) // without a leader, the lookup is refused
			}
			return svc.Coordinator.State().ModelAt(version)
		}
		svc.rules.Store(rules)
	}
	return &rules.Rules
}

var noDocument = &catalog.Document{}

// LookupRequest returns a request for the documents of one name, as someone with that access may see them.
func (svc *Service) LookupRequest(s *state.State, access *model.Access, name string, sawPII func(key string)) lookup.Request {
	document := cmp.Or(s.Documents.Get(name), noDocument)
	r := lookup.Request{
		Rules: svc.rulesOf(s), Access: access, Document: name, SearchModel: s.ModelAt(document.SearchModel), SearchFormat: document.SearchFormat,
		Built: document.Built, Pruned: document.Pruned, Generations: document.Generations, Lost: document.Lost, Outdated: document.Outdated,
	}
	if access.PII {
		r.PIIWithheld, r.SawPII = svc.CanShowPII(), sawPII
	}
	return r
}

// FeedOf says which of a document's changes the store has.
func FeedOf(s *state.State, name string) lookup.Feed {
	return lookup.Feed{Forgotten: cmp.Or(s.Documents.Get(name), noDocument).Forgotten, Written: s.WrittenStamp(name)}
}

package api

import (
	"cmp"
	"strconv"

	"github.com/valyala/fasthttp"

	"dossier/client"
	"dossier/query/lookup"
)

func (s *Server) getVersions(r *request) error {
	l, err := s.lookupRequest(r)
	limit, limitErr := r.limit()
	if err = cmp.Or(err, limitErr); err != nil {
		return err
	}
	versions, next, err := s.Lookups.Versions(r.reads, l, r.values[1:], limit)
	if err != nil {
		return err
	}
	answer := client.Versions{Versions: []client.Version{}, Next: next.UTC()}
	for _, v := range versions {
		shown := client.Version{At: v.At.UTC(), Removed: v.Removed, Follows: v.Follows.UTC(), Deliveries: []string{}}
		for _, change := range v.Changes {
			shown.Changed = append(shown.Changed, change.Path)
		}
		for _, id := range v.Deliveries {
			shown.Deliveries = append(shown.Deliveries, strconv.FormatUint(id, 10))
		}
		answer.Versions = append(answer.Versions, shown)
	}
	return r.writeJSON(fasthttp.StatusOK, answer)
}

func (s *Server) getDifference(r *request) error {
	l, reshape, err := s.shapedRequest(r)
	if err != nil {
		return err
	} else if r.query("from") == "" {
		return problem(fasthttp.StatusBadRequest, "give from, the time of the earlier version; to is now unless you give it")
	}
	var sides [2][]byte
	for i, name := range []string{"from", "to"} {
		if l.AsOf, err = r.time(name); err != nil {
			return err
		}
		found, err := s.Lookups.Get(r.reads, l, r.values[1:], nil)
		if err != nil {
			return err
		}
		sides[i] = found.Body
		if reshape != nil {
			sides[i] = reshape(found.Body)
		}
	}
	return r.writeJSON(fasthttp.StatusOK, map[string]any{"changes": lookup.Compare(l.Rules.Active.Document(l.Document), sides[0], sides[1])})
}

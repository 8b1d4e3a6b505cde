package api

import (
	"errors"
	"slices"

	"github.com/valyala/fasthttp"

	"dossier/client"
	"dossier/model"
	"dossier/model/value"
	"dossier/query/lookup"
)

const (
	mostKeys      = 200
	mostKeysBytes = 64 << 20
)

// getDocuments answers a search, or several keys.
func (s *Server) getDocuments(r *request) error {
	l, reshape, err := s.shapedRequest(r)
	if err != nil {
		return err
	}
	var parameters map[string]string // stays nil in a lookup by keys, which spares an allocation
	for name, text := range r.QueryArgs().All() {
		if slices.Contains(model.SearchParameters, string(name)) || isDay(name) {
			continue
		}
		if parameters == nil {
			parameters = map[string]string{}
		}
		if _, twice := parameters[model.Fold(string(name))]; twice {
			return problem(fasthttp.StatusBadRequest, "a search takes each parameter once; for several values of a field, make one search for each")
		}
		parameters[model.Fold(string(name))] = string(text)
	}
	answer := client.Documents{Documents: []client.Keyed{}}
	switch keys := r.QueryArgs().PeekMulti("key"); {
	case (len(keys) > 0) == (len(parameters) > 0) || (len(parameters) > 0 && l.AsOf != nil):
		return problem(fasthttp.StatusBadRequest, "give either key, once for each document, or fields to find by, which take no as_of; "+
			"/v1/exports gives all documents")
	case len(keys) > 0:
		err = s.getKeys(r, l, keys, &answer)
	default:
		err = s.find(r, l, parameters, &answer)
	}
	if err != nil {
		return err
	}
	for i, keyed := range answer.Documents {
		if reshape != nil && keyed.Document != nil {
			answer.Documents[i].Document = reshape(keyed.Document)
		}
	}
	s.setLagHeader(r, viewsBehind(r, l.Document))
	return r.writeJSON(fasthttp.StatusOK, answer)
}

func (s *Server) getKeys(r *request, l lookup.Request, keys [][]byte, answer *client.Documents) error {
	d, _, err := s.Lookups.Admit(l)
	if err != nil {
		return err
	} else if len(keys) > mostKeys {
		return problem(fasthttp.StatusRequestEntityTooLarge, "one call takes %d keys; split it", mostKeys)
	}
	bytes := 0
	for _, key := range keys {
		found, err := s.Lookups.Get(r.reads, l, value.DocumentKeyParts(d.KeyColumns, string(key)), nil)
		keyed := client.Keyed{Key: string(key), Document: found.Body}
		bytes += len(found.Body)
		if bytes > mostKeysBytes {
			return problem(fasthttp.StatusRequestEntityTooLarge, "these documents are over 64 MiB together; ask for fewer")
		}
		if errors.As(err, new(*lookup.UnservableError)) {
			keyed.Error = problemOf(err)
		} else if err != nil {
			return err
		}
		answer.Documents = append(answer.Documents, keyed)
	}
	return nil
}

func (s *Server) find(r *request, l lookup.Request, parameters map[string]string, answer *client.Documents) error {
	limit, err := r.limit()
	if err != nil {
		return err
	}
	var after []byte
	if cursor := r.query("cursor"); cursor != "" {
		if after, err = s.openCursor(cursor, []byte(l.Document)); err != nil {
			return problem(fasthttp.StatusBadRequest, "cursor must be the next of the page before")
		}
	}
	found, err := s.Lookups.Find(r.reads, l, parameters, string(after), limit)
	for _, d := range found.Documents {
		answer.Documents = append(answer.Documents, client.Keyed{Key: d.Key, Document: d.Body})
	}
	if found.Last != "" {
		answer.Next = s.sealCursor([]byte(found.Last), []byte(l.Document))
	}
	return err
}

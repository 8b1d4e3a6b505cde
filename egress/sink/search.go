package sink

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"dossier/egress"
	"dossier/model"
	"dossier/model/value"
	"dossier/query/lookup"
)

type object = map[string]any

// searchSink fills an index of its own for each copy, and gives it the replica's name as an alias once that is complete.
type searchSink struct {
	*egress.Caller
	run *egress.Replication
	// Writes go through a second alias, or a deleted index would be made anew and lack its documents.
	index, writes string
}

// Search replicates documents to an index of Elasticsearch or OpenSearch.
func Search(ctx context.Context, r *egress.Replication) error { return r.Follow(ctx, openSearch) }

func openSearch(ctx context.Context, r *egress.Replication, fresh bool) (egress.Sink, error) {
	caller, err := r.NewCaller()
	password, passwordErr := r.Read(r.Replica.Password)
	if err := errors.Join(err, passwordErr); err != nil {
		return nil, err
	}
	if user := r.Replica.User; user != "" {
		caller.Header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
	} else if password != "" {
		caller.Header.Set("Authorization", "ApiKey "+password)
	}
	s := searchSink{Caller: caller, run: r, index: fmt.Sprint(r.Replica.Index, "-", r.State.Since)}
	s.writes = s.index + "-writes"
	err = s.check(ctx)
	if !fresh || !errors.As(err, new(*egress.StopError)) {
		return s, err
	}
	return s, s.call(ctx, http.MethodPut, s.index, object{
		"aliases":  object{s.writes: object{}},
		"settings": object{"index.mapping.ignore_malformed": true, "index.mapping.total_fields.limit": 1000 + 2*len(r.Document.Paths())},
		"mappings": object{"dynamic": false, "properties": object{
			"key": object{"type": "keyword"}, "at": object{"type": "date"}, "error": object{"type": "text"},
			"document": mappingOf(r.Document.Root),
		}},
	}, nil)
}

func (s searchSink) check(ctx context.Context) error {
	err := s.call(ctx, http.MethodHead, s.index+"/_alias/"+s.writes, nil, nil)
	if refused, ok := errors.AsType[*egress.StatusError](err); ok && refused.Status == http.StatusNotFound {
		return &egress.StopError{Why: "index " + s.index + " has been deleted"}
	}
	return err
}

var searchTypes = map[model.Kind]string{
	model.Bigint: "long", model.Decimal: "double", model.Double: "double", model.Boolean: "boolean",
	model.Date: "date", model.Timestamp: "date", model.Timestamptz: "date",
}

// mappingOf leaves out JSON columns, whose shape may differ between rows. They are stored, and cannot be searched.
func mappingOf(p *model.Place) object {
	properties := object{}
	for _, c := range p.Shown {
		switch {
		case c.Type.Kind == model.JSON || strings.Contains(c.Name, "."):
			properties[c.Name] = object{"enabled": false}
		case c.Type.Kind == model.Text:
			properties[c.Name] = object{"type": "text", "fields": object{"keyword": object{"type": "keyword", "ignore_above": 256}}}
		default:
			properties[c.Name] = object{"type": searchTypes[c.Type.Kind]}
		}
	}
	for _, child := range p.Nest {
		properties[child.Name] = mappingOf(child)
	}
	return object{"properties": properties}
}

// searchError leaves out the reason, which quotes values.
type searchError struct{ Type string }

// call takes JSON, or bytes for a bulk request.
func (s searchSink) call(ctx context.Context, method, path string, request, answer any) error {
	path, query, _ := strings.Cut(path, "?")
	address, header := s.URL.JoinPath(path), s.Header.Clone()
	body, isBulk := request.([]byte)
	address.RawQuery = query
	if isBulk {
		header.Set("Content-Type", "application/x-ndjson")
	} else if request != nil {
		body, _ = json.Marshal(request)
	}
	text, err := s.Do(ctx, method, address, header, body)
	var refused struct{ Error searchError }
	if err != nil && json.Unmarshal(text, &refused) == nil && refused.Error.Type != "" {
		return fmt.Errorf("%w: %s", err, refused.Error.Type)
	} else if err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(text, answer)
}

const (
	longestID = 512
	// Servers refuse a request of over 100 MB by default. One ends once it has requestBytes, so with its last document it stays below that.
	requestBytes    = 8_000_000
	largestDocument = 90_000_000
)

// Send gives each document its stamp as a version, so that a late write loses.
func (s searchSink) Send(ctx context.Context, changes []lookup.Changed) (int, error) {
	// A delete ignores require_alias and would make a missing index anew, so the index is checked first.
	if err := s.check(ctx); err != nil {
		return 0, err
	}
	var bulk []byte
	for i, c := range changes {
		if len(bulk) >= requestBytes {
			changes = changes[:i]
			break
		}
		egress.DropIfOver(largestDocument, &c)
		action, id := "index", c.Key
		if egress.Absent(&c) {
			action = "delete"
		}
		if len(id) > longestID {
			id = fmt.Sprintf("%x", sha256.Sum256([]byte(id)))
		}
		bulk = fmt.Appendf(bulk, `{%q:{"_id":%s,"version":%d,"version_type":"external_gte"}}`+"\n", action, value.AppendString(nil, id), c.At.UnixMilli())
		if !egress.Absent(&c) {
			bulk = append(c.AppendJSON(bulk, s.run.Document.Name, nil), '\n')
		}
	}
	var answer struct {
		Items []map[string]struct {
			Status int
			Error  *searchError
		}
	}
	if err := s.call(ctx, http.MethodPost, s.writes+"/_bulk?require_alias=true&filter_path=items.*.status,items.*.error", bulk, &answer); err != nil {
		return 0, err
	} else if len(answer.Items) != len(changes) {
		return 0, errors.New("the answer is not that of a bulk request; check the url")
	}
	for i, item := range answer.Items {
		for _, outcome := range item {
			if outcome.Error != nil && outcome.Status != http.StatusConflict {
				return i, fmt.Errorf("index %s refused a document: %s", s.index, outcome.Error.Type)
			}
		}
	}
	return len(changes), nil
}

// Copied moves the alias to this copy's index, and deletes the indexes of earlier copies in the same request.
func (s searchSink) Copied(ctx context.Context) error {
	name, indexes := s.run.Replica.Index, object{}
	refreshErr := s.call(ctx, http.MethodPost, s.index+"/_refresh", nil, nil)
	listErr := s.call(ctx, http.MethodGet, name+"-*/_alias", nil, &indexes)
	if err := errors.Join(refreshErr, listErr); err != nil {
		return err
	}
	actions := []object{{"add": object{"index": s.index, "alias": name}}}
	own := regexp.MustCompile("^" + regexp.QuoteMeta(name) + `-\d{13}$`)
	for index, found := range indexes {
		if text, _ := json.Marshal(found); own.MatchString(index) && index < s.index && strings.Contains(string(text), index+"-writes") {
			actions = append(actions, object{"remove_index": object{"index": index}})
		}
	}
	return s.call(ctx, http.MethodPost, "_aliases", object{"actions": actions}, nil)
}

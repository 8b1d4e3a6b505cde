package lookup

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/access"
	"dossier/model/parse"
	"dossier/model/tuple"
	"dossier/query/search"
	"dossier/storage/store"
	"dossier/storage/store/embedded"
)

const firstModel = `
tables:
  policy: {key: [id], columns: {id: bigint, number: text, carrier: text, holder: {type: text, pii: true}}}
  claim: {key: [id], columns: {id: bigint, policy: bigint, ref: text, injury: {type: text, pii: true}, carrier: text}}
  broker: {key: [id], columns: {id: bigint, carrier: text}}
documents:
  policy:
    table: policy
    key: [number]
    columns: [carrier, holder]
    find: {holder: holder, ref: claims.ref}
    nest:
      claims: {many: claim, join: {id: policy}, columns: [ref, injury, carrier]}
      broker: {one: broker, join: {id: id}, columns: [carrier]}
roles:
  plain: {read: [policy]}
  acme: {read: [policy], rows: {carrier: A}}
  acme_pii: {read: [policy], rows: {carrier: A}, pii: true}
  acme_shared: {read: [policy], rows: {carrier: A}, shared: [claim]}
  outsider: {read: [claim]}
`

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a store with the document of firstModel, at the time 1000. Its stamps are small numbers.
type fixture struct {
	Service
	t        testing.TB
	models   []*model.Model // version 1 is the first
	auditing sync.Mutex
	audited  []string
	damaged  int
}

func newFixture(t testing.TB) *fixture {
	s, err := embedded.Open(t.TempDir(), 16<<20, slog.New(slog.DiscardHandler))
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	f := &fixture{t: t}
	f.Service = Service{
		Store: s, Limits: catalog.DefaultLimits(), Retention: 995 * time.Millisecond,
		Now: func() time.Time { return time.UnixMilli(1000) }, Damaged: func(string) { f.damaged++ },
	}
	f.apply()
	return f
}

// apply makes a new version of the model: firstModel with pairs of old and new text replaced.
func (f *fixture) apply(edits ...string) {
	f.t.Helper()
	m, err := parse.Model([]model.File{{Text: strings.NewReplacer(edits...).Replace(firstModel)}}, nil)
	check(f.t, err)
	var names model.Names
	for _, before := range f.models {
		names.Learn(before)
	}
	m.Identify(names)
	f.models = append(f.models, m)
}

func (f *fixture) active() *model.Model { return f.models[len(f.models)-1] }

func (f *fixture) as(role model.Role) Request {
	rules := &Rules{Visibility: access.Visibility{Active: f.active()}, Version: func(version uint64) *model.Model {
		if version > uint64(len(f.models)) {
			return nil
		}
		return f.models[version-1]
	}}
	return Request{
		Rules: rules, Access: f.active().Access(role), Document: "policy", Built: true, SearchModel: f.active(), SearchFormat: 2,
		SawPII: func(key string) error {
			f.auditing.Lock()
			defer f.auditing.Unlock()
			f.audited = append(f.audited, key)
			return nil
		},
	}
}

func (f *fixture) put(collection string, records ...store.Record) {
	f.t.Helper()
	check(f.t, errors.Join(f.Store.Prepare(f.t.Context(), collection), f.Store.Put(f.t.Context(), collection, records)))
}

// build writes what a build does, for pairs of key and body. An empty body is a removal, and an array a conflict. Old search entries stay.
func (f *fixture) build(stamp uint64, pairs ...string) {
	var keys []byte
	version := uint64(len(f.models))
	for i := 0; i < len(pairs); i += 2 {
		key, body, state := pairs[i], []byte(pairs[i+1]), store.Live
		if len(body) == 0 {
			state = store.Removed
		} else if body[0] == '[' {
			state = store.Conflict
		}
		f.put("policy", store.NewRecord(key, stamp, state, version, body))
		for _, entry := range search.Entries(search.ListsOf(f.active().Document("policy"), []int{1, 2}), key, body) {
			f.put(search.Terms("policy"), store.NewRecord(entry, stamp, store.Live, version, nil))
		}
		keys = tuple.AppendText(keys, []byte(key))
	}
	f.put(search.Changes("policy"), store.NewRecord(search.ChangesFrom(stamp)+"-0", stamp, store.Live, version, keys))
}

// get gives the body, or the name of the reason why there is none.
func (f *fixture) get(r Request, key string) string {
	shown, err := f.Get(f.t.Context(), r, []string{key}, nil)
	return outcome(string(shown.Body), err)
}

func outcome(answer string, err error) string {
	names := map[Reason]string{
		NotFound: "not found", BadKey: "bad key", KeyTooLong: "key too long", Forbidden: "forbidden", Conflict: "conflict",
		TooLarge: "too large", Expired: "expired", NotBuilt: "not built", Unreadable: "unreadable",
	}
	if unservable, ok := errors.AsType[*UnservableError](err); ok {
		return names[unservable.Reason]
	} else if err != nil {
		return "failed"
	}
	return answer
}

// policy renders a document. Each claim is its ref, whose first letter is its carrier.
func policy(carrier, holder string, claims ...string) string {
	rows := make([]json.RawMessage, len(claims))
	for i, ref := range claims {
		rows[i] = fmt.Appendf(nil, `{"ref":%q,"injury":null,"carrier":%q}`, ref, ref[:1])
	}
	array, _ := json.Marshal(rows)
	return fmt.Sprintf(`{"carrier":%q,"holder":%q,"claims":%s,"broker":null}`, carrier, holder, array)
}

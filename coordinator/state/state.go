// Package state is what Raft replicates: records, and entries that change them.
//
// An entry carries the records that the leader decided on, not the request that
// led to them. Applying one takes no clock, no settings and no planning, so it
// gives the same state on every node and in every later release.
//
// Invariants:
//   - A published State never changes. A draft shares its base's records, and copies one before it edits it.
//   - For a draft d of s, s.Apply(d.EntryFrom(s)) has the records of d, and the next revision.
//   - An entry applies only to the state that it was made from. Otherwise Apply gives ErrStale or ErrDiverged.
//   - Files finds every catalog.File in the records, so the sweeper never removes a file that the state lists.
package state

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"

	"dossier/catalog"
)

// State is the cluster's records at one revision. It never changes, so readers need no lock.
type State struct {
	Revision uint64
	// Tag is a random number drawn with each revision, so that two states of one revision can be told apart. 0 is unknown.
	Tag     uint64
	Cluster catalog.Cluster

	// The JSON tags are the collections' stored names in an Entry, and must not change.
	Nodes     Records[string, catalog.Node]         `json:"nodes"`
	Removed   Records[string, catalog.Node]         `json:"removed"`
	Tokens    Records[string, catalog.Token]        `json:"tokens"`
	SignOuts  Records[string, catalog.SignOut]      `json:"sign_outs" since:"2"` // by the sign-in's name
	Models    Records[uint64, catalog.ModelVersion] `json:"models"`
	Tables    Records[int, catalog.Table]           `json:"tables"`
	Documents Records[string, catalog.Document]     `json:"documents"`

	// Pending holds deliveries that are accepted, committed or held, and Ledger the latest of the rest.
	// Older deliveries and fingerprints are in the lake: see catalog.LedgerTable.
	Pending      Records[uint64, catalog.Delivery]          `json:"pending"`
	Ledger       Records[uint64, catalog.Delivery]          `json:"ledger"`
	Fingerprints Records[string, catalog.FingerprintRecord] `json:"sightings"`
	Senders      Records[string, catalog.Sender]            `json:"senders"`
	Staged       Records[string, catalog.Staged]            `json:"staged"` // by sender, a slash and the file's name

	Jobs      Records[uint64, catalog.Job]        `json:"jobs"`
	Tasks     Records[string, catalog.Task]       `json:"tasks"`     // by TaskKey
	Overtakes Records[string, catalog.Overtake]   `json:"overtakes"` // by the long job's TaskKey
	JobLog    Records[uint64, catalog.JobSummary] `json:"job_log"`

	Connectors  Records[string, catalog.Connector]  `json:"flows"`
	Assignments Records[uint64, catalog.Assignment] `json:"shifts"`   // by fence
	Rejections  Records[string, catalog.Rejections] `json:"refusals"` // by SenderTableKey
	Hooks       Records[string, catalog.HookState]  `json:"sequels"`  // by folded name

	Damage      Records[string, catalog.Damage]     `json:"damage" since:"2"`      // by the file's name
	Quarantines Records[string, catalog.Quarantine] `json:"quarantines" since:"2"` // by QuarantineKey
	Fields      Records[string, catalog.Fields]     `json:"fields" since:"2"`      // by SenderTableKey
	Names       Records[int, catalog.Names]         `json:"names" since:"2"`       // by OnlyKey

	// Erasing holds the erasures that are under way, and Erased those that have ended.
	Erasing   Records[uint64, catalog.Erasure]  `json:"erasing" since:"2"`
	Erased    Records[uint64, catalog.Erasure]  `json:"erased" since:"2"`
	Holds     Records[string, catalog.Hold]     `json:"holds" since:"2"`     // by HoldKey
	Handovers Records[uint64, catalog.Handover] `json:"handovers" since:"2"` // by delivery
}

// collectionFields has the number of each field of State that is a Records, by its stored name.
var collectionFields = func() map[string]int {
	numbers := map[string]int{}
	for field := range reflect.TypeFor[State]().Fields() {
		if name := field.Tag.Get("json"); name != "" {
			numbers[name] = field.Index[0]
		}
	}
	return numbers
}()

func (s *State) collections() map[string]collection {
	all, fields := make(map[string]collection, len(collectionFields)), reflect.ValueOf(s).Elem()
	for name, number := range collectionFields {
		all[name] = fields.Field(number).Addr().Interface().(collection)
	}
	return all
}

// New returns the state of a cluster to which nothing has happened.
func New() *State {
	s := &State{}
	for _, c := range s.collections() {
		c.clear()
	}
	return s
}

// Entry takes a state from one revision to another. A snapshot is an entry from revision 0.
type Entry struct {
	Format   int                                   `json:"format"`
	Base     uint64                                `json:"base"`
	Revision uint64                                `json:"revision"`
	BaseTag  uint64                                `json:"base_tag,omitempty"`
	Tag      uint64                                `json:"tag,omitempty"`
	Cluster  catalog.Cluster                       `json:"cluster"`
	Records  map[string]map[string]json.RawMessage `json:"records,omitempty"`
}

// ErrStale says that an entry was planned on a state that has since changed. It had no effect.
var ErrStale = errors.New("the state changed while the entry was planned")

// ErrDiverged says that an entry was planned on a state that this node has never had.
var ErrDiverged = errors.New("this node's state differs from the leader's; keep a copy of its raft folder for a bug report. " +
	"If the others still have a quorum, empty its data folder and join as a new node; if not, empty nothing, and see `dossier restore --help`")

// ErrNotLeader says that the node does not lead, or stopped leading while it acted. What it was asked may yet take effect.
var ErrNotLeader = errors.New("the cluster has no leader that this node can reach")

// Draft returns a private copy to change.
func (s *State) Draft() *State {
	draft := *s
	for _, c := range draft.collections() {
		c.draft()
	}
	return &draft
}

// Restrict makes what a draft has written fit the cluster's version of the state, or says why it cannot; see catalog.Restrict.
func (s *State) Restrict() error {
	version := s.Cluster.StateVersion()
	if version == catalog.StateFormat.Latest() {
		return nil
	}
	err := catalog.Restrict(&s.Cluster, version)
	for field, value := range reflect.ValueOf(s).Elem().Fields() {
		if c, ok := value.Addr().Interface().(collection); ok {
			err = cmp.Or(err, c.restrict(field, version))
		}
	}
	return err
}

// EntryFrom returns what the draft changed in the state it was made from, or nil if nothing.
func (s *State) EntryFrom(base *State) *Entry {
	entry := s.entry(base.Revision, base.Revision+1, func(_ string, c collection) map[string]json.RawMessage { return c.changes() })
	if len(entry.Records) == 0 && s.Cluster == base.Cluster {
		return nil
	}
	entry.BaseTag, entry.Tag = base.Tag, rand.Uint64()
	return entry
}

// Snapshot returns the whole state as one entry.
func (s *State) Snapshot() *Entry { return s.Since(New()) }

// Since returns the entry that leads from another state to this one.
func (s *State) Since(base *State) *Entry {
	before := base.collections()
	return s.entry(base.Revision, s.Revision, func(name string, c collection) map[string]json.RawMessage { return c.since(before[name]) })
}

func (s *State) entry(base, revision uint64, changesOf func(string, collection) map[string]json.RawMessage) *Entry {
	entry := &Entry{
		Format: s.Cluster.StateVersion(), Base: base, Revision: revision, Tag: s.Tag,
		Cluster: s.Cluster, Records: map[string]map[string]json.RawMessage{},
	}
	for name, c := range s.collections() {
		if records := changesOf(name, c); len(records) > 0 {
			entry.Records[name] = records
		}
	}
	return entry
}

// Apply returns the state after the entry, and leaves this one as it is.
func (s *State) Apply(entry *Entry) (*State, error) {
	if err := catalog.StateFormat.Check("the cluster's state", entry.Format); err != nil {
		return nil, err
	}
	if entry.Base < s.Revision {
		return nil, ErrStale
	}
	if entry.Base > s.Revision || (entry.BaseTag != 0 && s.Tag != 0 && entry.BaseTag != s.Tag) {
		return nil, fmt.Errorf("at revision %d: %w", s.Revision, ErrDiverged)
	}
	next := *s
	next.Revision, next.Tag, next.Cluster = entry.Revision, entry.Tag, entry.Cluster
	collections := next.collections()
	for name, changes := range entry.Records {
		c := collections[name]
		if c == nil {
			return nil, fmt.Errorf("the cluster's state has records of kind %q, which this Dossier does not know; upgrade this node", name)
		}
		if err := c.apply(changes); err != nil {
			return nil, fmt.Errorf("apply revision %d to %s: %w", entry.Revision, name, err)
		}
	}
	return &next, nil
}

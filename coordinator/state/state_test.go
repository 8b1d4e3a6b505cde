package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/catalog"
)

// apply sends the entry through JSON, as Raft and the journal do.
func apply(t *testing.T, s *State, entry *Entry) *State {
	t.Helper()
	var received Entry
	if err := json.Unmarshal(mustMarshal(entry), &received); err != nil {
		t.Fatal(err)
	}
	next, err := s.Apply(&received)
	if err != nil {
		t.Fatal(err)
	}
	return next
}

func entryOf(base *State, change func(draft *State)) *Entry {
	draft := base.Draft()
	change(draft)
	return draft.EntryFrom(base)
}

func commit(t *testing.T, base *State, change func(draft *State)) *State {
	t.Helper()
	return apply(t, base, entryOf(base, change))
}

func nextFence(draft *State) { draft.Cluster.Fence++ }

// oracle is what the property test expects a state to hold, in plain maps.
type oracle struct {
	fence     uint64
	histories map[int][]string
	hosts     map[string]string
}

func oracleOf(s *State) oracle {
	o := oracle{s.Cluster.Fence, map[int][]string{}, map[string]string{}}
	for table := range s.Tables.All() {
		for _, file := range table.History {
			o.histories[table.ID] = append(o.histories[table.ID], file.Name)
		}
	}
	for id, node := range s.Nodes.Keyed() {
		o.hosts[id] = node.Host
	}
	return o
}

// changeAtRandom makes the same change to both. Keys are few, and some are prefixes of others, so that changes meet.
func changeAtRandom(random *rand.Rand, draft *State, o *oracle) {
	table, node, text := random.IntN(8)-3, strings.Repeat("n", 1+random.IntN(5)), fmt.Sprint(random.Uint32())
	switch random.IntN(6) {
	case 0:
		draft.Tables.Put(table, &catalog.Table{ID: table, History: []catalog.File{{Name: text}}})
		o.histories[table] = []string{text}
	case 1:
		if own := draft.Tables.Edit(table); own != nil {
			own.History[0].Name = text // in place, which a shallow copy would leak to the base
			own.History = append(own.History, catalog.File{Name: text})
		}
		if history := o.histories[table]; history != nil {
			o.histories[table] = slices.Concat([]string{text}, history[1:], []string{text})
		}
	case 2:
		draft.Tables.Delete(table)
		delete(o.histories, table)
	case 3:
		draft.Nodes.Put(node, &catalog.Node{ID: node, NodeInfo: catalog.NodeInfo{Host: text}})
		o.hosts[node] = text
	case 4:
		draft.Nodes.Delete(node)
		delete(o.hosts, node)
	default:
		draft.Cluster.Fence++
		o.fence++
	}
}

func TestEveryRouteToARevisionGivesTheSameState(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, o := rand.New(rand.NewPCG(seed, 0)), oracleOf(New())
			states, wants := []*State{New()}, []string{fmt.Sprint(o)}
			expect := func(route string, s *State, revision int) {
				t.Helper()
				if got := fmt.Sprint(oracleOf(s)); got != wants[revision] {
					t.Fatalf("revision %d, %s:\n got %s\nwant %s", revision, route, got, wants[revision])
				}
				if s.Revision != uint64(revision) || s.Tag != states[revision].Tag {
					t.Fatalf("revision %d, %s: it has revision %d, or another tag", revision, route, s.Revision)
				}
			}
			for revision := 1; revision <= 40; {
				base := states[revision-1]
				draft := base.Draft()
				for range 1 + random.IntN(5) {
					changeAtRandom(random, draft, &o)
				}
				expect("after its draft has changed", base, revision-1)
				if got := oracleOf(draft); fmt.Sprint(got) != fmt.Sprint(o) {
					t.Fatalf("the draft does not show its own changes:\n got %v\nwant %v", got, o)
				}
				entry := draft.EntryFrom(base)
				if entry == nil {
					continue // it only edited records that do not exist
				}
				s := apply(t, base, entry)
				states, wants = append(states, s), append(wants, fmt.Sprint(o))
				expect("by EntryFrom", s, revision)

				restored := apply(t, New(), s.Snapshot())
				expect("by Snapshot", restored, revision)
				earlier := states[random.IntN(revision)]
				expect("by Since", apply(t, earlier, s.Since(earlier)), revision)
				expect("by Since, between states that share no records", apply(t, earlier, restored.Since(earlier)), revision)
				revision++
			}
			for revision, s := range states {
				expect("at the end", s, revision)
			}
		})
	}
}

func TestEntriesHaveOnlyWhatChanged(t *testing.T) {
	base := commit(t, New(), func(draft *State) {
		for _, id := range []string{"deleted", "edited", "read"} {
			draft.Nodes.Put(id, &catalog.Node{ID: id})
		}
		draft.Tables.Put(1, &catalog.Table{ID: 1})
	})
	if entry := entryOf(base, func(draft *State) { draft.Nodes.Get("read"); draft.Nodes.Edit("absent") }); entry != nil {
		t.Errorf("a draft without changes gives %s", mustMarshal(entry))
	}
	entry := entryOf(base, func(draft *State) {
		draft.Nodes.Delete("deleted")
		draft.Nodes.Edit("edited").Draining = true
	})
	for route, entry := range map[string]*Entry{"EntryFrom": entry, "Since": apply(t, base, entry).Since(base)} {
		nodes := entry.Records["nodes"]
		if len(entry.Records) != 1 || len(nodes) != 2 || string(nodes["deleted"]) != "null" || nodes["edited"] == nil {
			t.Errorf("%s gives %s", route, mustMarshal(entry.Records))
		}
	}
}

func TestApplyRefusesAnEntryForAnotherState(t *testing.T) {
	first := commit(t, New(), nextFence)
	second, rival := commit(t, first, nextFence), commit(t, first, nextFence)
	untagged := entryOf(rival, nextFence)
	untagged.BaseTag = 0
	for name, c := range map[string]struct {
		entry *Entry
		want  error
	}{
		"planned on this state":                {entryOf(second, nextFence), nil},
		"planned on an earlier revision":       {entryOf(first, nextFence), ErrStale},
		"planned on a later revision":          {entryOf(commit(t, second, nextFence), nextFence), ErrDiverged},
		"planned on a rival of this revision":  {entryOf(rival, nextFence), ErrDiverged},
		"from a release that does not tag one": {untagged, nil},
	} {
		if _, err := second.Apply(c.entry); !errors.Is(err, c.want) {
			t.Errorf("an entry %s gives %v, want %v", name, err, c.want)
		}
	}
}

func TestApplyRefusesWhatItCannotRead(t *testing.T) {
	for want, spoil := range map[string]func(*Entry){
		"reads formats up to": func(e *Entry) { e.Format = catalog.StateFormat.Latest() + 1 },
		`of kind "novelties"`: func(e *Entry) { e.Records["novelties"] = e.Records["nodes"] },
		"to nodes: record b":  func(e *Entry) { e.Records["nodes"]["b"] = json.RawMessage("7") },
	} {
		s := New()
		entry := entryOf(s, func(draft *State) { draft.Nodes.Put("a", &catalog.Node{}) })
		spoil(entry)
		if _, err := s.Apply(entry); err == nil || !strings.Contains(err.Error(), want) || s.Nodes.Len() != 0 {
			t.Errorf("got %v and %d nodes, want %q and none", err, s.Nodes.Len(), want)
		}
	}
}

func TestStoredNamesStay(t *testing.T) {
	const want = "damage documents erased erasing fields flows handovers holds job_log jobs ledger models names nodes overtakes pending " +
		"quarantines refusals removed senders sequels shifts sightings sign_outs staged tables tasks tokens"
	if got := strings.Join(slices.Sorted(maps.Keys(New().collections())), " "); got != want {
		t.Errorf("the collections are stored as: %s", got)
	}
	entry := entryOf(New(), func(draft *State) { draft.Tables.Delete(-11); draft.Jobs.Delete(255) })
	if got := string(mustMarshal(entry.Records)); got != `{"jobs":{"00000000000000ff":null},"tables":{"-00000000000000b":null}}` {
		t.Errorf("numbers are stored as keys like %s", got)
	}
}

func TestRestrict(t *testing.T) {
	for name, c := range map[string]struct {
		change func(draft *State)
		// For a change that version 1 can do without, isSet reports whether it is still there. Any other must be refused.
		isSet func(draft *State) bool
	}{
		"a newer collection":           {change: func(d *State) { d.Damage.Put("file", &catalog.Damage{}) }},
		"a newer field of a record":    {change: func(d *State) { d.Tasks.Put("task", &catalog.Task{Scrub: &catalog.ScrubTask{}}) }},
		"a newer field of the cluster": {change: func(d *State) { d.Cluster.Seen = time.Unix(1, 0) }},
		"an optional field of a record": {
			change: func(d *State) {
				d.Tables.Put(1, &catalog.Table{History: []catalog.File{{Name: "file", Checksum: "0a"}}})
			},
			isSet: func(d *State) bool { return d.Tables.Get(1).History[0].Checksum != "" },
		},
		"an optional field of the cluster": {
			change: func(d *State) { d.Cluster.Repairs = 1 },
			isSet:  func(d *State) bool { return d.Cluster.Repairs != 0 },
		},
	} {
		t.Run(name, func(t *testing.T) {
			old, latest := New().Draft(), New().Draft()
			latest.Cluster.Format = catalog.StateFormat.Latest()
			c.change(old)
			c.change(latest)
			oldErr, latestErr := old.Restrict(), latest.Restrict()
			optional := c.isSet != nil
			if latestErr != nil || (oldErr == nil) != optional {
				t.Fatalf("version 1 gives %v, and the latest %v", oldErr, latestErr)
			}
			if optional && (c.isSet(old) || !c.isSet(latest)) {
				t.Error("it must be cleared in version 1, and only there")
			}
		})
	}
}

func TestFilesFindsEveryFileThatARecordLists(t *testing.T) {
	current := func(name string) catalog.Current {
		return catalog.Current{Indexes: map[string]catalog.Runs{"key": {{{Name: name, Bytes: 7}}}}}
	}
	s := commit(t, New(), func(draft *State) {
		draft.Tables.Put(1, &catalog.Table{Current: current("run"), History: []catalog.File{{Name: "history"}}})
		draft.Tables.Put(2, &catalog.Table{Current: current("dropped")})
		draft.Pending.Put(1, &catalog.Delivery{Parts: []catalog.Part{{Raw: catalog.File{Name: "original"}}, {Name: "has no file"}}})
		draft.Staged.Put("acme/a.csv", &catalog.Staged{Part: catalog.Part{Raw: catalog.File{Name: "staged"}}})
		draft.Jobs.Put(1, &catalog.Job{Base: map[int]catalog.Current{1: current("pinned")}})
	})
	s = commit(t, s, func(draft *State) { draft.Tables.Delete(2) })
	names := func(files map[string]catalog.File) string { return strings.Join(slices.Sorted(maps.Keys(files)), " ") }
	if files := s.Files(); names(files) != "history original pinned run staged" || files["run"].Bytes != 7 {
		t.Errorf("Files gives %v", files)
	}
	if got := names(FilesOf(s.Tables.Get(1), s.Tables.Get(2))); got != "history run" {
		t.Errorf("FilesOf gives %s", got)
	}
}

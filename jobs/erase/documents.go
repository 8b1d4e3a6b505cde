package erase

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/erased"
	"dossier/model/tuple"
	"dossier/query/search"
	"dossier/storage/store"
	"dossier/storage/table"
)

// Nothing records which documents once had a person, so every old version is read. For each kind of document:
//
//  1. Each version before the one that is served is erased, and written again under its own stamp if that changes it.
//     The one that is served was built without the people.
//  2. For each document that had them, the search entries go that none of its versions has any more.
//  3. A removed document whose key is theirs leaves the records of causes and the lists of changed keys, and then loses all its versions.
//
// A version that was written again says so. By that a task which starts over still finds the documents of step 2.

const readsAtOnce = 16

// Documents erases people from the store.
type Documents struct {
	Store store.Store
	// Models are all that have been in force, by their versions, and Model is the one that is.
	Models map[uint64]*model.Model
	Model  *model.Model
	List   *erased.List
	Words  *erased.Words
	// Since is as catalog.Erasure.Stamp. Written gives the stamp up to which the store has all versions of a document.
	Since   uint64
	Written func(document string) uint64
}

// collection is the work on the documents of one name.
type collection struct {
	Documents
	name    string
	written uint64

	mu sync.Mutex
	// entries has, for each document that had the people, the search entries that stay.
	entries map[string][]string
	// keyed has the documents that go, with the stamps of their last versions.
	keyed   map[string]uint64
	changed int64
	// unsure says that some version could not be read.
	unsure bool
}

// Run goes through every kind of document that has ever been made from a subject's tables, also one that has left the model.
func (e Documents) Run(w *table.Workspace) (*catalog.EraseResult, error) {
	result, done := &catalog.EraseResult{Keyed: map[string]uint64{}, Documents: map[string][]catalog.File{}}, map[string]bool{}
	for _, m := range e.Models {
		for _, d := range m.Documents {
			if done[d.Name] || !e.mayHavePeople(m, d) {
				continue
			}
			done[d.Name] = true
			c := &collection{Documents: e, name: d.Name, written: e.Written(d.Name), entries: map[string][]string{}, keyed: map[string]uint64{}}
			for _, step := range []func(context.Context) error{c.eraseVersions, c.forgetEntries, c.forgetCauses, c.forgetKeys} {
				if err := step(w.Context()); err != nil {
					return nil, fmt.Errorf("erase documents of %s: %w", d.Name, err)
				}
			}
			c.report(w, result)
		}
	}
	return result, nil
}

func (e Documents) mayHavePeople(m *model.Model, d *model.Document) bool {
	return slices.ContainsFunc(d.Places, func(p *model.Place) bool { return comesFromSubjects(e.Model, m, p.Table) })
}

func (c *collection) report(w *table.Workspace, result *catalog.EraseResult) {
	if c.Model.RewritesReplicasOf(c.name) {
		keys := map[string]bool{}
		for key := range c.entries {
			_, keys[key] = c.keyed[key]
		}
		result.Documents[c.name] = WriteKeys(w, keys)
	}
	result.Count(catalog.InDocuments, c.changed)
	for _, stamp := range c.keyed {
		result.Keyed[c.name] = max(result.Keyed[c.name], stamp)
	}
	if c.unsure {
		result.Left = append(result.Left, catalog.Leftover{Place: catalog.InDocuments, BeyondReach: true, Detail: fmt.Sprintf(
			"an old version of a %s is damaged, so it cannot be told whose it is; it is not served, and goes when --retention has passed", c.name)})
	}
}

// eachPage scans a collection to its end.
func (c *collection) eachPage(ctx context.Context, name string, scan store.Scan, visit func([]store.Record) error) error {
	for {
		page, err := c.Store.Scan(ctx, name, scan)
		if err != nil || len(page) == 0 {
			return err
		}
		scan.After = page[len(page)-1].Key
		if err := visit(page); err != nil {
			return err
		}
	}
}

// eraseVersions is step 1.
func (c *collection) eraseVersions(ctx context.Context) error {
	erasers := make(chan *erased.Documents, readsAtOnce)
	for range readsAtOnce {
		erasers <- &erased.Documents{List: c.List, Words: c.Words, Model: c.Model}
	}
	return c.eachPage(ctx, c.name, store.Scan{AsOf: c.written, NoBodies: true}, func(page []store.Record) error {
		reads, ctx := errgroup.WithContext(ctx)
		for some := range slices.Chunk(page, (len(page)+readsAtOnce-1)/readsAtOnce) {
			reads.Go(func() (err error) {
				eraser := <-erasers
				defer func() { erasers <- eraser }()
				for i := 0; i < len(some) && err == nil; i++ {
					err = c.eraseDocument(ctx, eraser, some[i])
				}
				return err
			})
		}
		return reads.Wait()
	})
}

// eachVersion visits a key's versions up to a stamp, newest first, with their declarations. That is nil for one that cannot be read.
func (c *collection) eachVersion(ctx context.Context, key string, asOf uint64, visit func(store.Record, *model.Document) error) error {
	for {
		record, err := c.Store.Get(ctx, c.name, key, asOf)
		if errors.Is(err, store.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		var d *model.Document
		if m := c.Models[record.Model]; m != nil && record.Intact() {
			d = m.Document(c.name)
		}
		if err := visit(record, d); err != nil {
			return err
		}
		record.Release()
		asOf = record.Stamp - 1
	}
}

func (c *collection) eraseDocument(ctx context.Context, eraser *erased.Documents, latest store.Record) error {
	old := latest.Stamp - 1
	if c.Model.Document(c.name) == nil { // no build has taken them out of its last version
		old = latest.Stamp
	}
	var mayHold, hasTheirKey, hasOld, unsure bool
	eraser.Kept, eraser.Had = nil, false
	err := c.eachVersion(ctx, latest.Key, old, func(record store.Record, d *model.Document) error {
		hasOld, unsure = true, unsure || d == nil
		if d != nil {
			outcome := eraser.EraseRecord(d, record.Key, record.State == store.Conflict, record.Body)
			mayHold = mayHold || outcome.Holds || record.Erased || !bytes.Equal(outcome.Body, record.Body) ||
				(outcome.Doubtful != nil && latest.Stamp > c.Since)
			hasTheirKey = hasTheirKey || outcome.HasTheirKey
		}
		return nil
	})
	if m := c.Models[latest.Model]; !hasOld && latest.State == store.Removed && m != nil && m.Document(c.name) != nil {
		hasTheirKey = eraser.EraseRecord(m.Document(c.name), latest.Key, false, nil).HasTheirKey
	}
	c.mu.Lock()
	c.unsure = c.unsure || unsure
	goes := hasTheirKey && (latest.State == store.Removed || old == latest.Stamp)
	if goes {
		c.keyed[latest.Key], c.entries[latest.Key] = latest.Stamp, nil
		c.changed++
	}
	c.mu.Unlock()
	if err != nil || goes || !mayHold {
		return err
	}
	if err := c.weigh(ctx, eraser, latest, old); err != nil {
		return err
	}
	return c.rewrite(ctx, eraser, latest, old)
}

// weigh tells the eraser which values in doubt the document still has, and whether it has had the people, if only through a view.
func (c *collection) weigh(ctx context.Context, eraser *erased.Documents, latest store.Record, old uint64) error {
	var had bool
	var next erased.Outcome
	var nextStamp uint64
	kept := map[string]bool{}
	err := c.eachVersion(ctx, latest.Key, latest.Stamp, func(record store.Record, d *model.Document) error {
		if d == nil {
			return nil
		}
		outcome := eraser.EraseRecord(d, record.Key, record.State == store.Conflict, record.Body)
		if record.Stamp > old {
			for _, doubtful := range outcome.Doubtful {
				kept[doubtful] = true
			}
		}
		had = had || outcome.Holds || (nextStamp > c.Since && outcome.LostThemIn(next))
		next, nextStamp = outcome, record.Stamp
		return nil
	})
	eraser.Kept, eraser.Had = kept, had
	return err
}

// rewrite erases the versions up to old. Those that show that the document had the people go last, so that a task which starts over sees that too.
func (c *collection) rewrite(ctx context.Context, eraser *erased.Documents, latest store.Record, old uint64) error {
	var entries []string
	var holding, others []store.Record
	err := c.eachVersion(ctx, latest.Key, latest.Stamp, func(record store.Record, d *model.Document) error {
		if d == nil {
			return nil
		}
		outcome := eraser.EraseRecord(d, record.Key, record.State == store.Conflict, record.Body)
		if record.Stamp <= old && !bytes.Equal(outcome.Body, record.Body) {
			record = record.Rewritten(outcome.Body)
			if outcome.Holds {
				holding = append(holding, record)
			} else {
				others = append(others, record)
			}
		}
		for _, declared := range []*model.Document{d, c.Model.Document(c.name)} {
			if declared != nil && record.State == store.Live {
				entries = append(entries, search.Entries(search.ListsOf(declared, allSearchFormats), record.Key, record.Body)...)
			}
		}
		return nil
	})
	slices.Reverse(others)
	changed := slices.Concat(others, holding)
	for i := 0; i < len(changed) && err == nil; i++ {
		err = c.Store.Put(ctx, c.name, changed[i:i+1])
	}
	slices.Sort(entries)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries[latest.Key] = slices.Compact(entries)
	c.changed += int64(len(changed))
	return err
}

var allSearchFormats = []int{1, 2}

// forgetEntries is step 2.
func (c *collection) forgetEntries(ctx context.Context) error {
	if len(c.entries) == 0 {
		return nil
	}
	return c.forget(ctx, search.Terms(c.name), func(entry string) bool {
		kept, hadThem := c.entries[search.KeyOf(entry)]
		_, stays := slices.BinarySearch(kept, entry)
		return hadThem && !stays
	})
}

// forget removes all versions of some keys of a collection.
func (c *collection) forget(ctx context.Context, name string, goes func(key string) bool) error {
	return c.eachPage(ctx, name, store.Scan{AsOf: c.written, NoBodies: true}, func(page []store.Record) error {
		page = slices.DeleteFunc(page, func(record store.Record) bool { return !goes(record.Key) })
		if len(page) == 0 {
			return nil
		}
		for i := range page {
			page[i].Stamp++
		}
		return c.Store.Forget(ctx, name, page)
	})
}

// forgetCauses begins step 3.
func (c *collection) forgetCauses(ctx context.Context) error {
	if len(c.keyed) == 0 {
		return nil
	}
	hashes := map[string]bool{}
	for key := range c.keyed {
		hashes[search.CausesHash(key)] = true
	}
	return c.forget(ctx, search.Builds(c.name), func(key string) bool {
		_, hash, _ := strings.Cut(key, "-")
		return hashes[hash]
	})
}

// forgetKeys ends step 3. An empty key takes the place of one that goes, since readers of the feed count their way through a list.
func (c *collection) forgetKeys(ctx context.Context) error {
	if len(c.keyed) == 0 {
		return nil
	}
	err := c.eachPage(ctx, search.Changes(c.name), store.Scan{AsOf: c.written}, func(page []store.Record) (err error) {
		for _, list := range page {
			if !list.Intact() {
				c.unsure = true
				continue
			}
			keys := tuple.Fields(nil).Split(list.Body)
			for i, key := range keys {
				if list.Stamp <= c.keyed[string(key.Text())] {
					keys[i] = tuple.AppendText(nil, nil)
				}
			}
			if body := keys.Append(nil); !bytes.Equal(body, list.Body) {
				err = errors.Join(err, c.Store.Put(ctx, search.Changes(c.name), []store.Record{list.Rewritten(body)}))
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	var gone []store.Record
	for key, stamp := range c.keyed {
		gone = append(gone, store.Record{Key: key, Stamp: stamp + 1})
	}
	return c.Store.Forget(ctx, c.name, gone)
}

// Collections names those of the store that Run may have changed.
func (e Documents) Collections() (names []string) {
	for _, m := range e.Models {
		for _, d := range m.Documents {
			if e.mayHavePeople(m, d) {
				names = append(names, search.Collections(d.Name)...)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

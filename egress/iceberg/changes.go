package iceberg

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"iter"
	"math"
	"reflect"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/egress"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/query/lookup"
	"dossier/storage/extsort"
	"dossier/storage/table"
)

var errNotBuilt = errors.New("the documents have not been built yet")

// changes yields keys in ascending order, each once, with its new row or with none for a removal. Both last until the next.
type changes = iter.Seq2[[]byte, []byte]

// sendChanges commits a snapshot with the table or the documents as they are now, unless the current one has them.
func (w *writer) sendChanges(ctx context.Context) error {
	wanted, now := w.wanted(), time.Now()
	if !w.mayKeepSnapshots(wanted) {
		w.meta.removeSnapshots(func(*snapshot) bool { return true })
		w.meta.Schemas, w.meta.contents = nil, contents{Month: monthOf(now)}
		w.runs, w.at.Copied = nil, false
		w.sweepSoon()
	}
	had := w.meta.contents
	copying := !w.meta.evolve(wanted) || !w.at.Copied || (w.Table != nil && w.State.Sent.Model == 0)
	reshaped := w.meta.useColumns(w.meta.contents.Columns) || !reflect.DeepEqual(had, w.meta.contents)
	source := w.Files.NewWorkspace(ctx, 0)
	defer source.Close()
	var (
		rows     changes
		count    int64
		progress catalog.Progress
	)
	switch {
	case w.Document != nil:
		rows, count = w.documentChanges(source, copying)
	case copying || reshaped || !reflect.DeepEqual(w.State.Sent.Rows, w.Stored(w.Table.ID).Indexes[model.KeyIndex]):
		rows, count = w.tableChanges(source, had, copying)
		now, progress.Pin = w.State.Sending.At, catalog.PinSent
	default:
		return nil
	}
	before := w.runs
	if copying {
		w.runs = nil
	}
	added, removed := w.apply(rows, count)
	if err := source.Err(); err != nil {
		return err
	}
	w.at.Copied = true
	if !copying && added+removed == 0 && !reshaped {
		progress.Interim = true
		if err := w.work.Err(); err != nil || w.Document != nil {
			return err // the end of the run saves the feed's position
		}
		return w.Report(ctx, w.at, progress)
	}
	w.at.Unannounced = w.at.Unannounced || copying || added+removed > 0
	operation := "append"
	if removed > 0 || (copying && len(before) > 0) {
		operation = "overwrite"
	}
	w.writeSnapshot(w.meta.addSnapshot(operation, now.UnixMilli()), w.runs, before)
	return w.commit(ctx, progress)
}

// tableChanges pins the table, and gives its difference from what was sent, with about how many keys that has.
func (w *writer) tableChanges(source *table.Workspace, had contents, copying bool) (changes, int64) {
	pin := catalog.Progress{Interim: true, Pin: catalog.PinCurrent}
	if copying {
		pin.Pin, w.at.Copied = catalog.PinAfresh, false
	}
	if source.Failed(w.Report(source.Context(), w.at, pin)) {
		return func(func(_, _ []byte) bool) {}, 0
	}
	var columns []egress.TableColumn
	for _, c := range w.meta.contents.Columns {
		columns = append(columns, c.TableColumn)
	}
	wasSent := func(i int) bool {
		return slices.ContainsFunc(had.Columns, func(c column) bool { return c.Field == w.meta.contents.Columns[i].Field })
	}
	difference := w.NewDifference(source, columns, wasSent)
	rows := func(yield func(key, row []byte) bool) {
		for change := range difference.From(nil) {
			if change.Removed {
				change.Row = nil
			}
			if !yield(change.Key, change.Row) {
				return
			}
		}
	}
	if w.meta.contents.Key.Secret == "" {
		return rows, difference.Keys
	}
	sorter, digest := source.NewSorter(), w.digester()
	for key, row := range rows {
		sorter.Add(digest(key), row)
	}
	return latest(sorter), sorter.Len()
}

// digester tells keys apart without giving them away. A digest lasts until the next.
func (w *writer) digester() func(key []byte) []byte {
	mac, sum := hmac.New(sha256.New, w.Derive("keys in iceberg "+w.folder)), []byte(nil)
	return func(key []byte) []byte {
		mac.Reset()
		mac.Write(key)
		sum = mac.Sum(sum[:0])
		return sum[:16]
	}
}

// secretOfDigests changes if the cluster's keys do, as they may in a restore.
func (w *writer) secretOfDigests() string { return hex.EncodeToString(w.digester()(nil)) }

// documentChanges gives all documents as of one stamp, or the changes up to one. It moves the position there once they have been read.
func (w *writer) documentChanges(source *table.Workspace, copying bool) (changes, int64) {
	from := w.at.Feed
	if copying {
		from = w.Start()
	}
	feed, _ := w.Feed(w.Document.Name)
	if copying {
		feed.Written = min(feed.Written, from.Stamp)
	}
	rows := func(yield func(key, row []byte) bool) {
		ctx, stop := context.WithCancel(source.Context())
		defer stop()
		var key, row []byte
		next, done, err := w.Collect(ctx, feed, from, math.MaxInt64, func(c *lookup.Changed) {
			key, row = tuple.AppendText(key[:0], []byte(c.Key)), row[:0]
			if !egress.Absent(c) {
				row = egress.AppendChange(row, c)
			}
			if ctx.Err() == nil && !yield(key, row) {
				stop()
			}
		})
		// A feed that ends within a list of keys has given only a part of that build.
		if ctx.Err() == nil && !source.Failed(err) && (!done || next.After != "") {
			source.Failed(errNotBuilt)
		}
		w.at.Feed = next
	}
	// A copy comes in key order, and changes in the order of their builds.
	if copying {
		return rows, 0
	}
	sorter := source.NewSorter()
	for key, row := range rows {
		sorter.Add(key, row)
	}
	return latest(sorter), sorter.Len()
}

// latest gives each key with the row that was added last.
func latest(sorter *extsort.Sorter) changes {
	return func(yield func(key, row []byte) bool) {
		var lastKey, lastRow []byte
		for key, row := range sorter.Drain() {
			if lastKey != nil && !bytes.Equal(key, lastKey) && !yield(lastKey, lastRow) {
				return
			}
			lastKey, lastRow = append(lastKey[:0], key...), append(lastRow[:0], row...)
		}
		if lastKey != nil {
			yield(lastKey, lastRow)
		}
	}
}

// apply deletes each key's live row, and writes the new rows as a run. There are about so many changes.
func (w *writer) apply(rows changes, count int64) (added, removed int64) {
	var deleters []*deleter
	for _, r := range w.runs {
		deleters = append(deleters, w.newDeleter(r, count))
	}
	out := w.newRunWriter(w.meta.contents.layout())
	for key, row := range rows {
		if w.work.Failed(nil) {
			break
		}
		if slices.ContainsFunc(deleters, func(d *deleter) bool { return d.delete(key) }) {
			removed++
		}
		if len(row) > 0 {
			out.add(key, row)
			added++
		}
	}
	var runs []*run
	for _, d := range deleters {
		runs = append(runs, d.close())
	}
	w.runs = slices.DeleteFunc(append(runs, out.close()), func(r *run) bool { return liveRows(r) == 0 })
	return added, removed
}

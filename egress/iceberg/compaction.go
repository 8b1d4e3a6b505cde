package iceberg

import (
	"bytes"
	"context"
	"slices"

	"dossier/catalog"
	"dossier/model/tuple"
	"dossier/storage/codec"
	"dossier/storage/table"
)

// All runs below this fraction of a full file count as of one size.
const smallRunsPerFile = 256

// compact merges runs until none is due. So a table has logarithmically many, and a row is written again about as often.
func (w *writer) compact(ctx context.Context) error {
	for due := dueRuns(w.runs, w.Files.Sizes); due != nil; due = dueRuns(w.runs, w.Files.Sizes) {
		before := w.runs
		w.runs = append(slices.DeleteFunc(slices.Clone(before), func(r *run) bool { return slices.Contains(due, r) }), w.merge(due))
		// It shows the same moment as its parent.
		w.writeSnapshot(w.meta.addSnapshot("replace", 0), w.runs, before)
		if err := w.commit(ctx, catalog.Progress{}); err != nil {
			return err
		}
	}
	return nil
}

// dueRuns gives enough runs of a like size, or else one that has lost a third of its rows.
func dueRuns(runs []*run, sizes catalog.Sizes) []*run {
	byLevel := map[int][]*run{}
	var worn []*run
	for _, r := range runs {
		rows, size := catalog.Totals(r.Files)
		live, level := liveRows(r), 0
		for left := float64(size) * float64(live) / float64(rows); left > float64(sizes.FileBytes/smallRunsPerFile+1); left /= float64(sizes.CompactAfter) {
			level++
		}
		byLevel[level] = append(byLevel[level], r)
		if 3*live <= 2*rows {
			worn = []*run{r}
		}
		if len(byLevel[level]) >= sizes.CompactAfter {
			return byLevel[level]
		}
	}
	return worn
}

// merge writes the live rows of some runs as one, with today's columns.
func (w *writer) merge(runs []*run) *run {
	type input struct {
		*runReader
		slots []int
	}
	to := w.meta.contents.layout()
	out := w.newRunWriter(to)
	var inputs []input
	for _, r := range runs {
		in := input{runReader: w.newRunReader(r, table.Everything)}
		defer in.Close()
		for _, c := range to.Columns {
			in.slots = append(in.slots, slices.IndexFunc(r.Columns, func(had codec.Column) bool { return had.ID == c.ID }))
		}
		if in.Seek(nil) {
			inputs = append(inputs, in)
		}
	}
	var fields tuple.Fields
	var row []byte
	for len(inputs) > 0 {
		least := 0
		for i := range inputs {
			if bytes.Compare(inputs[i].Key(), inputs[least].Key()) < 0 {
				least = i
			}
		}
		in := inputs[least]
		if in.isLive() {
			fields, row = fields.Split(in.Row()), row[:0]
			if w.work.Failed(nil) {
				break
			}
			for _, slot := range in.slots {
				if slot < 0 {
					row = tuple.AppendNull(row)
				} else {
					row = append(row, fields[slot]...)
				}
			}
			out.add(in.Key(), row)
		}
		if !in.Next() {
			inputs = slices.Delete(inputs, least, least+1)
		}
	}
	return out.close()
}

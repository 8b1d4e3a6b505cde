package snapshot

import (
	"encoding/binary"
	"errors"

	"dossier/catalog"
	"dossier/jobs/spark"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/extsort"
	"dossier/storage/table"
)

var errNoSpark = errors.New("the job is for Spark, and this node has none; give the nodes --spark, or take `engine: spark` out of the model")

// gatherOnSpark does the step at the root as gather does, and leaves all below it to Spark.
func (a *attempt) gatherOnSpark(keys *extsort.Sorter, perRange int, task *catalog.GatherTask, result *catalog.Result) {
	if a.Spark == nil {
		a.work.Failed(errNoSpark)
		return
	}
	root, count := a.Document.Root, int(keys.Len())
	request := spark.Request{
		Document: a.Document, Tables: a.Build.Tables, Folder: a.work.NewFolder(),
		MostTasks: task.MostTasks, CountOrphans: a.Kind == catalog.RebuildJob,
	}
	roots := a.work.NewWriter(table.RootsLayout(root.Table, request.Folder))
	s := &step{place: root, rows: a.rows(root, root.Own, int64(count), root.Used), out: newPartitioner(a.work, 1+(count-1)/perRange)}
	defer s.rows.Close()
	var record []byte
	s.want = func(row tuple.Fields, inRange []byte) {
		record = row.Append(tuple.AppendInt(record[:0], int64(binary.BigEndian.Uint32(inRange))))
		roots.Add(nil, record)
	}
	request.Ranges = s.gatherRoots(keys, perRange)
	result.Gathered = []catalog.Run{a.work.WriteSorted(table.WorkLayout, s.out.close())}
	request.Roots = roots.Close()
	if a.work.Settle() != nil {
		return
	}
	tasks, orphans, err := a.Spark.Gather(a.work, request)
	result.Assemble = tasks
	if !a.work.Failed(err) && request.CountOrphans {
		orphans[root.Number] = a.keylessRoots()
		result.Orphans = a.byPath(orphans)
	}
}

// assembleFromSpark builds the task's ranges from Spark's files. Those are sorted only by range,
// so it first sorts each place's rows as a node would have gathered them.
func (a *attempt) assembleFromSpark(task *catalog.AssembleTask) {
	roots := a.work.NewCursor(catalog.Runs{a.Build.Gathered[0]}, table.Everything)
	defer roots.Close()
	sorters := make([]*extsort.Sorter, len(a.Document.Places))
	for i := range sorters {
		sorters[i] = a.work.NewSorter()
	}
	number := task.From
	assembleUpTo := func(end int) {
		if end < number || end > task.To {
			a.work.Failed(errors.New("the rows that Spark wrote are not in the order of their ranges"))
		}
		for ; number < end && !a.work.Failed(nil); number++ {
			a.assemble(func(p *model.Place) records {
				if p.Parent == nil {
					return recordsIn(roots.Prefix(rangeKey(nil, number)))
				}
				return valuesOf(sorters[p.Number])
			})
			for _, sorter := range sorters {
				sorter.Discard()
			}
		}
	}
	var key []byte
	var fields tuple.Fields
	for row := range spark.Rows(a.work, a.Document, task.Files) {
		assembleUpTo(row.Range)
		fields = fields.Split(row.Record)
		key = append(fields.Pick(key[:0], row.Place.Own.Slots), row.Key...)
		sorters[row.Place.Number].Add(key, row.Record)
	}
	assembleUpTo(task.To)
}

func valuesOf(sorter *extsort.Sorter) records {
	return func(yield func([]byte) bool) {
		sorter.Drain()(func(_, record []byte) bool { return yield(record) })
	}
}

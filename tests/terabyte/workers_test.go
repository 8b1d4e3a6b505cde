package terabyte

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/jobs/partition"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/lake"
	"dossier/storage/lake/local"
	"dossier/storage/table"
)

// These are near to what the benchmark's book has.
const (
	bytesPerRow   = 42
	rowsInFile    = 1_000_000
	rowsPerSample = 125_000
)

// original is a file with so many rows, whose keys ascend evenly from one number up to another.
type original struct{ rows, from, to int64 }

type workers struct {
	t         *testing.T
	files     *table.Files
	originals map[string]original
}

// unsynced spares tens of thousands of manifests their syncs.
type unsynced struct {
	lake.Lake
	root string
}

func (l unsynced) Put(_ context.Context, name, from string) error {
	to := filepath.Join(l.root, name)
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return os.Rename(from, to)
}

func newWorkers(t *testing.T) workers {
	root := t.TempDir()
	opened, err := local.Open(root)
	check(t, err)
	return workers{t, table.NewFiles(unsynced{opened, root}, t.TempDir(), catalog.DefaultSizes()), map[string]original{}}
}

// attempt invents one task's files.
type attempt struct {
	*table.Workspace
	state *state.State
	task  *catalog.Task
}

func (w workers) run(s *state.State, task *catalog.Task) (result *catalog.Result) {
	a := attempt{w.files.NewWorkspace(w.t.Context(), task.Fence), s, task}
	defer a.Close()
	a.StateVersion = s.Cluster.StateVersion()
	switch {
	case task.Partition > 0:
		a.task = s.Tasks.Get(state.TaskKey(task.Job, task.Number)).Within(task.Range())
		result = a.execute()
	case task.Partitions > 0:
		result = partition.Join(a.Workspace, task, slices.Collect(s.PartitionsOf(task)))
	case task.MostPartitions > 0:
		result = &catalog.Result{Partitions: partition.Split(a.Workspace, task, s.Slots())}
	case task.Convert != nil:
		result = a.convert(w.originals)
	default:
		result = a.execute()
	}
	a.ShortenResult(result)
	check(w.t, a.Settle())
	return result
}

func key(number int64) []byte { return tuple.AppendInt(nil, number) }

func numberOf(key []byte) int64 { return tuple.Field(key).Int() }

// write gives full files of so many rows, with keys from one number up to another.
func (a attempt) write(folder string, rows, from, to int64) (files []catalog.File) {
	count := min((rows+rowsInFile-1)/rowsInFile, to-from)
	for i := range count {
		own := rows*(i+1)/count - rows*i/count
		files = append(files, catalog.File{
			Name: catalog.NewFileName(folder, a.task.Fence, ".parquet"), Rows: own, Bytes: own * bytesPerRow, Columns: 3, Near: a.task.Worker,
			Low: key(from + (to-from)*i/count), High: key(from + (to-from)*(i+1)/count - 1), Checksum: "0badf00d", Tail: 800_000, TailChecksum: 1 << 31,
		})
	}
	return files
}

// within estimates the files' rows that are in the range, and gives the bounds of those.
func (a attempt) within(files []catalog.File, keys catalog.KeyRange) (rows, from, to int64) {
	from = 1 << 62
	for _, f := range a.Expand(files) {
		low, end := numberOf(f.Low), numberOf(f.High)+1
		span := end - low
		if keys.From != nil {
			low = max(low, numberOf(keys.From))
		}
		if keys.To != nil {
			end = min(end, numberOf(keys.To))
		}
		if low < end {
			rows, from, to = rows+f.Rows*(end-low)/span, min(from, low), max(to, end)
		}
	}
	return rows, from, to
}

func (a attempt) convert(originals map[string]original) *catalog.Result {
	result := &catalog.Result{}
	for _, input := range a.task.Convert.Inputs {
		o := originals[input.Raw.Name]
		for _, file := range a.write(fmt.Sprint("history/table_", a.task.Convert.Table), o.rows, o.from, o.to) {
			file.Ascending, file.First, file.Last = true, input.Delivery, input.Delivery
			for i := int64(1); i <= file.Rows/rowsPerSample; i++ {
				file.Samples = append(file.Samples, key(numberOf(file.Low)+(numberOf(file.High)-numberOf(file.Low))*i*rowsPerSample/file.Rows))
			}
			result.History = append(result.History, file)
		}
	}
	return result
}

func (a attempt) execute() *catalog.Result {
	switch task := a.task; {
	case task.Dedupe != nil:
		return a.dedupe(task.Dedupe)
	case task.Compact != nil:
		return a.compact(task.Compact)
	case task.Gather != nil:
		return a.gather(a.state.Jobs.Get(task.Job).Build)
	case task.Archive != nil:
		result := &catalog.Result{Runs: map[string]catalog.Run{}}
		for _, index := range []string{catalog.DeliveriesIndex, catalog.FingerprintsIndex} {
			result.Runs[index] = a.write("ledger/"+index, 100, 0, 100)
		}
		for _, id := range task.Archive.Deliveries {
			result.History = append(result.History, a.state.Ledger.Get(id).Stored()...)
		}
		return result
	}
	return &catalog.Result{}
}

// dedupe takes the first load's rows for new, and all later ones for changes.
func (a attempt) dedupe(task *catalog.DedupeTask) *catalog.Result {
	rows, from, to := a.within(task.History, task.Range)
	folder := fmt.Sprint("current/table_", task.Table, "/")
	result := &catalog.Result{Runs: map[string]catalog.Run{model.KeyIndex: a.write(folder+model.KeyIndex, rows, from, to)}}
	for _, index := range a.state.Model().TableByID(task.Table).Indexes {
		result.Runs[index.ID] = a.write(folder+index.ID, rows, 0, rowsOf(0))
	}
	counts := catalog.Counts{Changed: rows}
	if task.Stored == nil {
		result.Added, result.Growth, counts = result.Runs[model.KeyIndex], rows, catalog.Counts{New: rows}
	} else {
		result.Added, result.Removed = a.write(catalog.WorkZone, rows, from, to), a.write(catalog.WorkZone, rows, from, to)
	}
	result.Counts = map[uint64]catalog.Counts{task.Count[0]: counts}
	return result
}

// compact drops no row, so its runs are as large as they can be.
func (a attempt) compact(task *catalog.CompactTask) *catalog.Result {
	switch {
	case task.Manifest:
		return &catalog.Result{History: []catalog.File{a.WriteManifest(task.History)}}
	case task.History != nil:
		rows, from, to := a.within(task.History, task.Range)
		return &catalog.Result{History: a.write(fmt.Sprint("history/table_", task.Table), rows, from, to)}
	}
	rows, from, to := a.within(slices.Concat(task.Runs...), task.Range)
	return &catalog.Result{Runs: map[string]catalog.Run{task.Index: a.write(fmt.Sprint("current/table_", task.Table, "/", task.Index), rows, from, to)}}
}

// gather asks for as many tasks as it may. A full build has a file from Spark for each.
func (a attempt) gather(build *catalog.Build) *catalog.Result {
	result := &catalog.Result{}
	if len(build.Changes) == 0 {
		return result
	}
	for range build.Tables {
		result.Gathered = append(result.Gathered, a.write(catalog.WorkZone, 20*rowsInFile, 0, 1000))
	}
	folder := a.NewFolder()
	for i := range a.task.Gather.MostTasks {
		task := catalog.AssembleTask{From: 500 * i, To: 500 * (i + 1)}
		if a.state.Jobs.Get(a.task.Job).Kind == catalog.RebuildJob {
			name := fmt.Sprintf("%s/rows/part-%05d-0f8fad5b-d9cb-469f-a165-70867728950e-c000.snappy.parquet", folder, i)
			task.Files = []catalog.File{{Name: name, Bytes: 1 << 30, Rows: 25_000_000}}
		}
		result.Assemble = append(result.Assemble, task)
	}
	return result
}

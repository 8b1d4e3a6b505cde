// Package viewtest holds every engine that reads current tables to one rule: among a table's runs, the newest wins each key.
//
// The rule is written three times: for the cursor in storage/table, for DuckDB in query/sql, and for Spark in jobs/spark.
// The tests of jobs/view run the contract for the first two, and tests/services for Spark.
package viewtest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/jobs/jobstest"
	"dossier/jobs/spark"
	"dossier/jobs/view"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/query/sql"
	"dossier/query/sql/engine"
	"dossier/storage/lake"
	"dossier/storage/table"
)

const contractModel = `
tables:
  keyed: {key: [region, id], deleted: gone, columns: {region: text, id: bigint, run: bigint, gone: boolean, added: text}}
  numbers: {key: [id], columns: {id: bigint, wide: bigint, narrow: "decimal(9,0)"}}
  appended: {mode: append, columns: {region: text, id: bigint, run: bigint, added: text}}
views:
  keyed_by_duckdb: {layer: reporting, materialize: true, sql: select * from keyed}
  keyed_by_spark: {layer: reporting, materialize: true, engine: spark, sql: select * from keyed}
  numbers_by_duckdb: {layer: reporting, materialize: true, sql: select * from numbers}
  numbers_by_spark: {layer: reporting, materialize: true, engine: spark, sql: select * from numbers}
  appended_by_duckdb: {layer: reporting, materialize: true, sql: select * from appended}
  appended_by_spark: {layer: reporting, materialize: true, engine: spark, sql: select * from appended}
`

// Reader returns a table's live rows, in the text of package jobstest and in any order.
type Reader func(t *testing.T, f *jobstest.Fixture, duckDB *engine.Engine, declared *model.Table) string

// Cursor reads as dedupe and builds do.
func Cursor(_ *testing.T, f *jobstest.Fixture, _ *engine.Engine, declared *model.Table) string {
	return f.Live(declared, model.KeyIndex)
}

// DuckDB reads by refreshing a view of the whole table.
func DuckDB(t *testing.T, f *jobstest.Fixture, duckDB *engine.Engine, declared *model.Table) string {
	return refresh(t, f, view.Job{Engine: duckDB, Model: f.Model}, declared.Name+"_by_duckdb")
}

// Spark reads by refreshing such a view on a Spark server.
func Spark(server *spark.Engine) Reader {
	return func(t *testing.T, f *jobstest.Fixture, duckDB *engine.Engine, declared *model.Table) string {
		return refresh(t, f, view.Job{Engine: duckDB, Spark: server, Model: f.Model}, declared.Name+"_by_spark")
	}
}

func refresh(t *testing.T, f *jobstest.Fixture, job view.Job, name string) string {
	declared := f.Model.Relation(name)
	var result *catalog.Result
	f.Run(func(w *table.Workspace) {
		result = job.Refresh(w, &catalog.QueryTask{Table: declared.ID, Tables: f.Tables})
	})
	if result.Problem != nil {
		t.Fatalf("%+v", result.Problem)
	}
	return f.Scan(declared, result.History)
}

// NewestRunWins writes seeded random runs to the lake that open gives, and checks the rows that read finds in them.
// Models with views are parsed by DuckDB, so TestMain must call duck.ServeIfChild.
func NewestRunWins[L lake.Lake](t *testing.T, open func(folder string) (L, error), read Reader) {
	duckDB := &engine.Engine{Folder: t.TempDir(), MemoryBytes: 512 << 20, Timeout: time.Minute}
	defer duckDB.Close()
	m, err := sql.ParseModel(t.Context(), duckDB, []model.File{{Name: "model.yaml", Text: contractModel}})
	jobstest.Check(t, err)
	m.Identify(model.Names{})
	for seed, runs := range []int{0, 1, 2, 3, 5, 8, 8} {
		for _, declared := range []*model.Table{m.Relation("keyed"), m.Relation("appended")} {
			t.Run(fmt.Sprintf("seed %d, %d runs of %s", seed, runs, declared.Name), func(t *testing.T) {
				f := jobstest.New(t, open, m)
				f.Files.Sizes.FileBytes = 1000 // so that a run has several files
				want := writeRuns(f, declared, runs, rand.New(rand.NewPCG(uint64(seed), 0)))
				jobstest.Equal(t, "the live rows", jobstest.Sorted(read(t, f, duckDB, declared)), jobstest.Sorted(want))
			})
		}
	}
	t.Run("numbers of every width", func(t *testing.T) {
		f, declared := jobstest.New(t, open, m), m.Relation("numbers")
		f.Files.Sizes = catalog.DefaultSizes()
		want := writeNumbers(f, declared, rand.New(rand.NewPCG(1, 0)))
		jobstest.Equal(t, "the rows", jobstest.Sorted(read(t, f, duckDB, declared)), jobstest.Sorted(want))
	})
}

// writeNumbers gives the table one run whose deltas take every number of bits, overflow, and have gaps and whole pages of nulls.
func writeNumbers(f *jobstest.Fixture, declared *model.Table, random *rand.Rand) string {
	var rows []string
	f.Run(func(w *table.Workspace) {
		w.StateVersion = catalog.StateFormat.Latest()
		out := w.NewWriter(table.IndexLayout(declared, model.KeyIndex))
		for id := range 8000 {
			shift := id / 100
			text := fmt.Sprintf("%d,%d,%d", id, int64(random.Uint64())>>shift, (random.Int64N(1_999_999_999)-999_999_999)>>shift)
			if shift > 64 || random.IntN(20) == 0 {
				text = fmt.Sprint(id, ",,")
			}
			rows = append(rows, text)
			out.Add(tuple.AppendInt(nil, int64(id)), jobstest.AppendSystemColumns(f.Encode(declared, text), 1, id))
		}
		f.Tables[declared.ID].Indexes[model.KeyIndex] = catalog.Runs{out.Close()}
	})
	return strings.Join(rows, " ")
}

// The regions differ only in case, are too long for a file's bounds, or are null.
var regions = []string{"A", "a", strings.Repeat("long", 40) + "1", strings.Repeat("long", 40) + "2", "é", ""}

const idsPerRegion = 6

// writeRuns gives the table that many runs, and returns the rows that are live after them.
//
// The first run spans all keys, and each later one a random stretch, so some overlap and some do not.
// The first two runs are from before the table had its last column, and the second is in the first release's format.
// Some rows are tombstones, and runs of several files are in manifests.
// A run has two in three of its keys, and deletes a third of those. So keys are overwritten, deleted and added again.
func writeRuns(f *jobstest.Fixture, declared *model.Table, runs int, random *rand.Rand) string {
	keys, live := len(regions)*idsPerRegion, map[int]string{}
	for run := range runs {
		from, to, written := 0, keys, declared
		if run < 2 {
			written = new(*declared)
			written.Stored = declared.Stored[:len(declared.Stored)-1]
		}
		if run > 0 {
			from = random.IntN(keys)
			to = min(keys, from+1+random.IntN(keys))
		}
		f.Run(func(w *table.Workspace) {
			sorter := w.NewSorter()
			for key := from; key < to; key++ {
				if key > from && random.IntN(3) == 0 {
					continue
				}
				text := fmt.Sprintf("%s,%d,%d", regions[key/idsPerRegion], key%idsPerRegion-2, run)
				delivery := uint64(1) // an append table's key is the row's arrival
				if declared.Mode != model.Append {
					text += []string{",", ",false", ",true"}[random.IntN(3)]
					delivery += random.Uint64N(9) // only the order of the runs counts, not that of the deliveries
				}
				live[key] = text + ","
				if written == declared {
					text += fmt.Sprint(",new", run)
					live[key] = text
				}
				if strings.Contains(text, ",true") {
					delete(live, key)
				}
				if declared.Mode != model.Append && random.IntN(6) == 0 {
					delivery = catalog.Tombstone
					delete(live, key)
				}
				row := jobstest.AppendSystemColumns(f.Encode(written, text), delivery, key)
				sorter.Add(table.AppendKey(nil, written, tuple.Fields(nil).Split(row)), row)
			}
			indexes := f.Tables[declared.ID].Indexes
			if run != 1 {
				w.StateVersion = catalog.StateFormat.Latest()
			}
			indexes[model.KeyIndex] = append(indexes[model.KeyIndex], w.Shorten(w.WriteSorted(table.IndexLayout(written, model.KeyIndex), sorter)))
		})
	}
	return strings.Join(slices.Collect(maps.Values(live)), " ")
}

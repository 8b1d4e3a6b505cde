//go:build services

package services

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/spark-connect-go/spark/sql"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node"
	"dossier/storage/backend"
	"dossier/storage/lake"
	"dossier/storage/lake/hdfs"
	"dossier/tests/daemon"
	"dossier/tests/hadoop"
	"dossier/tests/harness"
	"dossier/tests/property"
)

// The names are awkward, so that one that reached a statement would break it.
const fleetModel = `
tables:
  fleet: {key: [id], deleted: gone, columns: {id: bigint, number: text, term: date, "it's ${x}.y": text, gone: boolean}}
  depot: {key: [name], format: {trim: false}, columns: {name: text, unshown: text}}
  unused: {key: [id], columns: {id: bigint}}
  trip: {mode: append, columns: {van: bigint, km: double}}
  van:
    key: [id]
    version: seen
    format: {trim: false}
    deleted: gone
    columns:
      id: bigint
      fleet: bigint
      "it's ${x}.y": text
      small: decimal(5,2)
      money: decimal(18,2)
      wide: decimal(38,20)
      ratio: double
      day: date
      local: timestamp
      seen: timestamptz
      detail: json
      gone: boolean
documents:
  fleet:
    table: fleet
    key: [number]
    latest: [term desc]
    nest:
      none: {many: unused, join: {id: id}}
      vans:
        many: van
        join: {id: fleet}
        order: [ratio desc]
        nest:
          depot: {one: depot, join: {"it's ${x}.y": name}, columns: [name]}
          trips: {many: trip, join: {id: van}}
`

func loadFleets(n *harness.Node) {
	const header = "id,fleet,it's ${x}.y,small,money,wide,ratio,day,local,seen,detail,gone\n"
	values := []string{
		`"é, ""q""` + "\x00\x01\n" + `",-999.99,-9999999999999999.99,-123456789012345678.01234567890123456789,NaN,0001-01-01,0001-01-01 ` +
			`00:00:00,1582-10-10T00:00:00Z,"{""a"": [1.50, 1e400]}",`,
		`" a ",0.00,0.01,0.00000000000000000001,-Infinity,1582-10-10,9999-12-31 23:59:59.999999,1969-12-31T23:59:59.5Z,"""\u00e9""",false`,
		`A,1.5,1234.5,0,5e-324,9999-12-31,2024-03-31 02:30:00.000001,2024-01-31T10:00:00+02:00,7,false`,
		`a,,,1.234,1.234,,,,,`,
		`,,,,1.7976931348623157e308,,,,,`,
		`a,,,,0.1,,,,,true`,
	}
	fleets, vans, trips := "id,number,term,it's ${x}.y,gone\n", header, "van,km\n"
	for i := range 300 {
		fleets += fmt.Sprintf("%d,F-%d,%d-01-01,x,%t\n", i, i%250, 2000+i, i%17 == 0)
		vans += fmt.Sprintf("%d,%d,%s\n%d,%d,%s\n", i, i*7%320, values[i%6], -i-1, i/3, values[i%5])
		trips += fmt.Sprintf("%d,%d.5\n,1\n", i*i%310, 300-i)
	}
	n.Load("fleet.csv", fleets+"999,,,,\n", "van.csv", vans, "trip.csv", trips, "depot.csv", "name,unshown\na,1\nA,2\n\" a \",3\n")
	// Newer runs move, delete and revive rows.
	n.Load("van-1.csv", header+"2,9,a,,,,,,,2030-01-01T00:00:00Z,,\n3,21,a,,,,,,,2030-01-01T00:00:00Z,,true\n5,35,a,,,,,,,2030-01-01T00:00:00Z,,\n")
	n.Load("van-2.csv", header+"2,10,A,,,,,,,2031-01-01T00:00:00Z,,\n", "trip-2.csv", "van,km\n2,1\n2,1\n")
}

func TestSpark(t *testing.T) {
	spark, err := servers(t).StartSpark(python)
	harness.Check(t, err)
	defer spark.Kill()
	withSpark := func(c *node.Config) { c.Spark = spark.Address }
	n := harness.Start(t, onHadoop(t), withSpark, func(c *node.Config) {
		c.Sizes.RangeBytes, c.Sizes.BulkRows, c.SweepEvery = 10_000, 200, 200*time.Millisecond
	})
	n.UseModel(fleetModel)
	loadFleets(n)
	n.AwaitIdle()
	byNode, _ := n.Exported("fleet")
	orphans := orphansOf(t, n)
	n.UseModel(fleetModel + "    engine: spark\n")

	t.Run("gives the same bytes and orphans as a node", func(t *testing.T) {
		for _, kind := range []catalog.JobKind{catalog.VerifyJob, catalog.RebuildJob} {
			job, err := n.RunJob(harness.Context(t), kind, "fleet")
			if err != nil || job.Engine != model.SparkEngine || job.Retries > 0 || job.Tasks < 3 || job.Tally.Different > 0 ||
				job.Tally.Documents != int64(strings.Count(byNode, "\n")) {
				t.Fatalf("%+v, %v", job, err)
			}
		}
		if bySpark, _ := n.Exported("fleet"); bySpark != byNode || !strings.Contains(bySpark, "0.00000000000000000001") {
			t.Error("the documents differ")
		}
		if counted := orphansOf(t, n); !maps.Equal(counted, orphans) || len(orphans) != 3 {
			t.Errorf("got orphans %v, want %v", counted, orphans)
		}
	})
	t.Run("leaves nothing in the lake", func(t *testing.T) {
		hdfs, err := backend.OpenLake(n.Config.Lake, hdfs.Cache{Folder: t.TempDir()}, hdfs.Site{})
		harness.Check(t, err)
		defer hdfs.Close()
		harness.Eventually(t, "its files are swept", func() bool {
			swept := true
			err := hdfs.List(t.Context(), catalog.WorkZone, func(e lake.Entry) { swept = swept && strings.Contains(e.Name, "probes") })
			return swept && err == nil
		})
	})
	t.Run("is checked by doctor", func(t *testing.T) {
		harness.Expect(t, harness.Start(t, onHadoop(t), withSpark).Request("POST", "/v1/admin/doctor", ""), 200, "reads the lake")
	})
	t.Run("is chosen by size, for random models", func(t *testing.T) {
		property.Play(t, 2000, onHadoop(t), withSpark, func(c *node.Config) { c.SparkRows = 1 })
	})
	t.Run("gives a view the same rows as a node", func(t *testing.T) {
		n := harness.Start(t, onHadoop(t), withSpark)
		views := fleetModel + `views:
  kept: {layer: source, sql: select * from van where id <> 7}
  here: {layer: reporting, materialize: true,
    sql: &sums "select fleet, count(*) as vans, sum(small) as small, max(day) as day, max(seen) as seen, max(local) as local, min(wide) as wide from ` +
			`kept group by fleet"}
  there: {layer: reporting, materialize: true, engine: spark, sql: *sums}
`
		n.UseModel(views)
		loadFleets(n)
		n.AwaitIdle()
		before := len(jobsIn(t, spark))
		n.Load("van-3.csv", "id,fleet,it's ${x}.y,small,money,wide,ratio,day,local,seen,detail,gone\n1000,9,a,1.25,,,,,,,,\n")
		harness.Eventually(t, "Spark lists the work for that delivery", func() bool { return len(jobsIn(t, spark)) > before })
		n.AwaitRows("select (count(*) > 200 and (select count(*) from (from here union from there)) = count(*) and "+
			"(select count(*) from here) = count(*))::int from there", "1")
		change := n.TryModel(strings.Replace(views, "sql: *sums", "sql: select epoch_ms(seen) as moment from van", 1))
		if change.Error == nil || !strings.Contains(change.Error.Detail, "epoch_ms") {
			t.Errorf("SQL that only DuckDB knows gives %+v", change)
		}
	})
	occupy(t, spark)
	t.Run("is cancelled with its job, and holds up no small change", func(t *testing.T) {
		id := startRebuild(t, n)
		harness.Eventually(t, "Spark has the job", func() bool { return runningIn(t, spark) > 1 })
		n.Load("trip-3.csv", "van,km\n2,77\n")
		job, err := n.CancelJob(harness.Context(t), id)
		if err != nil || !strings.Contains(job.Error, "cancelled") {
			t.Fatalf("%+v, %v", job, err)
		}
		harness.Eventually(t, "Spark has dropped it", func() bool { return runningIn(t, spark) == 1 })
	})
	t.Run("gives a job back when the model says so", func(t *testing.T) {
		id := startRebuild(t, n)
		harness.Eventually(t, "Spark has the job", func() bool { return runningIn(t, spark) > 1 })
		n.UseModel(fleetModel + "    engine: node\n")
		harness.Expect(t, n.Request("GET", fmt.Sprint("/v1/jobs/", id, "?wait=true"), ""), 200, `"status":"done"`, `"engine":"node"`)
		harness.Eventually(t, "Spark has dropped it", func() bool { return runningIn(t, spark) == 1 })
		n.UseModel(fleetModel + "    engine: spark\n")
	})
	t.Run("is retried when it dies", func(t *testing.T) {
		id := startRebuild(t, n)
		harness.Eventually(t, "Spark has the job", func() bool { return runningIn(t, spark) > 1 })
		spark.Kill()
		harness.Eventually(t, "jobs says why", func() bool {
			return strings.Contains(n.Request("GET", fmt.Sprint("/v1/jobs/", id), "").Body, "the Spark server at")
		})
		harness.Check(t, daemon.Start(spark.Daemon))
		ended := n.Await("it is done", func(s *state.State) bool { return s.JobLog.Get(id) != nil }).JobLog.Get(id)
		if ended.Error != "" || ended.Retries == 0 || ended.Engine != model.SparkEngine {
			t.Fatalf("%+v", ended)
		}
		n.UseModel(fleetModel)
		n.Verified("fleet")
	})
}

func TestAJobThatWentToSparkForItsSizeGoesOnWithoutIt(t *testing.T) {
	n := harness.Start(t, onHadoop(t), harness.Quiet, func(c *node.Config) { c.Spark, c.SparkRows = "sc://127.0.0.1:1", 100 })
	n.UseModel(fleetModel)
	loadFleets(n)
	job, err := n.RunJob(harness.Context(t), catalog.VerifyJob, "fleet")
	if err != nil || job.Engine != model.NodeEngine || !strings.Contains(job.LastRetry, "Spark") || job.Tally.Documents == 0 || job.Tally.Different > 0 {
		t.Fatalf("%+v, %v", job, err)
	}
}

func orphansOf(t *testing.T, n *harness.Node) map[string]int64 {
	health, err := n.Health(harness.Context(t))
	harness.Check(t, err)
	return health.Documents[0].Orphans
}

func startRebuild(t *testing.T, n *harness.Node) uint64 {
	var job client.Job
	harness.Check(t, json.Unmarshal([]byte(n.Request("POST", "/v1/jobs", `{"kind": "rebuild", "document": "fleet"}`).Body), &job))
	return job.ID
}

// occupy takes Spark's one core, so that other jobs stay in its queue until it is killed.
func occupy(t *testing.T, spark *hadoop.Spark) {
	ctx := t.Context()
	session, err := sql.NewSessionBuilder().Remote(spark.Address).Build(ctx)
	harness.Check(t, err)
	sleep, err := session.Sql(ctx, "SELECT reflect('java.lang.Thread', 'sleep', id + 600000) FROM range(1)")
	harness.Check(t, err)
	go func() { _, _ = sleep.Collect(ctx) }()
	harness.Eventually(t, "Spark is busy", func() bool { return runningIn(t, spark) == 1 })
}

type sparkItem struct{ ID, Status string }

func runningIn(t *testing.T, spark *hadoop.Spark) int {
	return len(slices.DeleteFunc(jobsIn(t, spark), func(job sparkItem) bool { return job.Status != "RUNNING" }))
}

func jobsIn(t *testing.T, spark *hadoop.Spark) []sparkItem {
	list := func(path string) (items []sparkItem) {
		response, err := http.Get(spark.API + path)
		harness.Check(t, err)
		defer response.Body.Close()
		harness.Check(t, json.NewDecoder(response.Body).Decode(&items))
		return items
	}
	return list("/applications/" + list("/applications")[0].ID + "/jobs")
}

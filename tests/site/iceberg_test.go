//go:build services && site

package site

import (
	"bufio"
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/client"
	"dossier/packaging/jars"
	"dossier/tests/hadoop"
	"dossier/tests/harness"
)

//go:embed iceberg_pom.xml
var icebergPom []byte

// icebergPython has PyIceberg, and a Spark for which Iceberg has a runtime.
var icebergPython = cmp.Or(os.Getenv("ICEBERG_PYTHON"), "python3")

// readers is a process with PyIceberg and Spark.
type readers struct {
	t   *testing.T
	in  io.Writer
	out *bufio.Reader
}

// reading is Spark's SQL, or else a scan by PyIceberg.
type reading struct{ SQL, Table, Ref, Where string }

func startReaders(t *testing.T, n *harness.Node, metastore string) readers {
	folder, err := jars.FetchOf(icebergPom)
	harness.Check(t, err)
	runtime, _ := filepath.Glob(folder + "/iceberg-spark-runtime*.jar")
	script, _ := filepath.Abs("read_iceberg.py")
	command := exec.Command(icebergPython, script, n.Address+"/iceberg", n.Token, metastore, runtime[0])
	command.Dir, command.Stderr = t.TempDir(), t.Output()
	command.Env = append(os.Environ(), "TZ=UTC", "SPARK_LOCAL_IP=127.0.0.1", "PYSPARK_PYTHON="+icebergPython)
	in, _ := command.StdinPipe()
	out, _ := command.StdoutPipe()
	harness.Check(t, command.Start())
	t.Cleanup(func() { _ = in.Close(); _ = command.Wait() })
	return readers{t, in, bufio.NewReader(out)}
}

func (r readers) read(request reading) (text string) {
	r.t.Helper()
	harness.Check(r.t, json.NewEncoder(r.in).Encode(request))
	for {
		line, err := r.out.ReadString('\n')
		harness.Check(r.t, err)
		if answer, isAnswer := strings.CutPrefix(line, "answer "); isAnswer {
			harness.Check(r.t, json.Unmarshal([]byte(answer), &text))
			return text
		}
	}
}

func (r readers) expect(request reading, want string) {
	r.t.Helper()
	if got := r.read(request); got != want {
		r.t.Errorf("%+v\n got %.600s\nwant %.600s", request, got, want)
	}
}

const icebergModel = `
tables:
  policy: {key: [id], deleted: gone, columns: {id: bigint, status: text, holder: {type: text, pii: true}, gone: {type: boolean, optional: true}}}
  claim: {key: [id], columns: {id: bigint, policy: bigint, reserve: "decimal(12,2)", handler: text}}
  Odd values:
    key: [id]
    columns: {id: bigint, "größe €": "decimal(38,20)", mid: "decimal(22,2)", small: "decimal(4,2)", 1st: double, flag: boolean, day: date,
      local: timestamp, zoned: timestamptz, body: json, "select": text}
views: {totals: {layer: reporting, materialize: true, key: [policy], sql: "select policy, sum(reserve) as reserve from claim group by policy"}}
documents:
  policy: {table: policy, key: [id], columns: [id, status], nest: {claims: {many: claim, join: {id: policy}, columns: [id, reserve]}}}
replicas:
  near: {tables: "*", documents: "*", every: 2s, iceberg: {path: "%s", namespace: near}}
  far: {tables: "*", documents: "*", every: 5s, iceberg: {path: "%s", namespace: book, metastore: "%s"}}
`

const oddValues = `id,größe €,mid,small,1st,flag,day,local,zoned,body,select
-9223372036854775808,-123456789012345678.12345678901234567891,-1.28,-10.05,0.1,true,1500-01-01,9999-12-30T23:59:59.999999,` +
	`2024-01-31T10:00:00+02:00,"{""n"":1.10}",é
1,1.5,1.28,99.99,-2.5,false,2026-02-28,1901-01-01T00:00:00,1969-12-31T23:59:59.5Z,[],a
2,,,,,,,,,,
`

// lakehouse is a node with two replicas: near is in a folder, and far is in HDFS and a metastore.
type lakehouse struct {
	*harness.Process
	readers
	t     *testing.T
	near  string
	files int
	// columns has what the replicas get of each table, as Dossier's SQL gives it in the form that the readers do.
	columns map[string]string
}

func (l *lakehouse) load(table, header string, from, to int, row func(i int) string) client.Delivery {
	lines := []string{header}
	for i := from; i < to; i++ {
		lines = append(lines, row(i))
	}
	l.files++
	return l.Load(fmt.Sprintf("%s_%d.csv", table, l.files), strings.Join(lines, "\n"))
}

func (l *lakehouse) claims(from, to, reserve int) client.Delivery {
	return l.load("claim", "id,policy,reserve,handler", from, to, func(i int) string { return fmt.Sprintf("%d,%d,%d.25,h%d", i, i%500, reserve+i%7, i%9) })
}

func (l *lakehouse) want(table, where string) string {
	query := fmt.Sprintf(`select %s from "%s" where %s`, l.columns[table], strings.ReplaceAll(table, "_", " "), cmp.Or(where, "true"))
	return strings.Join(slices.Sorted(slices.Values(strings.Fields(l.Rows(query)))), " ")
}

func (l *lakehouse) awaitReplicas() {
	since := time.Now()
	var all []client.Replica
	defer func() {
		if l.t.Failed() {
			l.t.Logf("%+v", all)
		}
	}()
	harness.Eventually(l.t, "the replicas are current", func() bool {
		waited := time.Since(since).Seconds()
		all, _ = l.Replicas(l.t.Context())
		return all != nil && !slices.ContainsFunc(all, func(r client.Replica) bool { return r.Error != "" || r.LagSeconds == nil || *r.LagSeconds >= waited })
	})
}

// isEqual has PyIceberg read through the catalog, and Spark through the metastore.
func (l *lakehouse) isEqual(after string, tables ...string) {
	l.t.Helper()
	l.awaitReplicas()
	for _, table := range tables {
		want := l.want(table, "")
		l.expect(reading{Table: "near." + table}, want)
		l.expect(reading{SQL: "select * from hive.book." + table}, want)
	}
	exported, _ := l.Exported("policy")
	var documents []string
	for document := range strings.FieldsSeq(exported) {
		documents = append(documents, fmt.Sprintf("%q", document))
	}
	slices.Sort(documents)
	l.expect(reading{SQL: "select document from hive.book.policy_documents"}, strings.Join(documents, " "))
	scanned := regexp.MustCompile(`"\{\S*\}"`).FindAllString(l.read(reading{Table: "near.policy_documents"}), -1)
	slices.Sort(scanned)
	if !slices.Equal(scanned, documents) {
		l.t.Errorf("PyIceberg has other documents: %.300s", scanned)
	}
	l.t.Log("compared after " + after)
}

// unfinished counts the assignments that have written files of the claims, and no metadata.
func (l *lakehouse) unfinished() int {
	fences := map[string]bool{}
	for _, pattern := range []string{"data/*", "metadata/*.metadata.json"} {
		names, _ := filepath.Glob(l.near + "/claim-*/" + pattern)
		for _, name := range names {
			fence, _, _ := strings.Cut(filepath.Base(name), "-")
			fences[fence] = true
			if pattern != "data/*" {
				delete(fences, fence)
			}
		}
	}
	return len(fences)
}

func (l *lakehouse) steer(action string) {
	_, err := l.SteerReplica(l.t.Context(), "near", "", action)
	harness.Check(l.t, err)
}

// killInMidCommit kills the node once a commit has written its first file, until one has not got as far as its last.
func (l *lakehouse) killInMidCommit() {
	for attempt := 1; attempt <= 20; attempt++ {
		l.steer("pause")
		before := l.want("claim", "")
		l.claims(0, 3000, 1000*attempt)
		unfinished := l.unfinished()
		l.steer("resume")
		for deadline := time.Now().Add(20 * time.Second); l.unfinished() == unfinished && time.Now().Before(deadline); {
			time.Sleep(100 * time.Microsecond)
		}
		l.Crash()
		if got := l.read(reading{Table: "near.claim"}); got != before && got != l.want("claim", "") {
			l.t.Fatalf("after a kill the table is neither as it was nor as it is: %.300s", got)
		}
		l.awaitReplicas()
		if l.unfinished() > unfinished {
			return
		}
	}
	l.t.Fatal("no kill came in the middle of a commit")
}

// endMonth moves the claims' snapshots a month back, so that the next run finds that their month has ended. It gives the tag.
func (l *lakehouse) endMonth() string {
	var table struct {
		Location string `json:"metadata-location"`
	}
	l.awaitReplicas()
	harness.Check(l.t, json.Unmarshal([]byte(l.Request("GET", "/iceberg/v1/namespaces/near/tables/claim", "").Body), &table))
	name, now := strings.TrimPrefix(table.Location, "file://"), time.Now().UTC()
	content, err := os.ReadFile(name)
	harness.Check(l.t, err)
	last := now.AddDate(0, 0, -now.Day())
	text := regexp.MustCompile(`"timestamp-ms":\d+`).ReplaceAllString(string(content), fmt.Sprint(`"timestamp-ms":`, last.UnixMilli()))
	harness.Check(l.t, os.WriteFile(name+".new", []byte(strings.Replace(text, now.Format("2006-01-"), last.Format("2006-01-"), 1)), 0o600))
	harness.Check(l.t, os.Rename(name+".new", name))
	l.awaitReplicas()
	return last.Format("month_end_2006_01")
}

func TestPyIcebergAndSparkReadIcebergTablesThatEqualDossiers(t *testing.T) {
	cluster, err := hadoop.Open(hadoop.Options{OnlyHDFS: true})
	harness.Check(t, err)
	t.Cleanup(func() { _ = cluster.Close() })
	hive := startMetastore(t, cluster, hadoop.MetastoreOptions{})
	l := &lakehouse{Process: harness.Spawn(t), t: t, near: t.TempDir(), columns: map[string]string{
		"policy": "id, status, gone", "claim": "id, policy, reserve::varchar, handler", "totals": "policy, reserve::varchar",
		"odd_values": `id, "größe €"::varchar, mid::varchar, small::varchar, "1st", flag, day, epoch_us(local), epoch_us(zoned), body::varchar, "select"`,
	}}
	l.readers = startReaders(t, l.Node, hive.URI)
	declared := fmt.Sprintf(icebergModel, l.near, cluster.Lake("warehouse"), hive.URI)
	l.UseModel(declared)
	l.awaitReplicas()
	l.expect(reading{Table: "near.claim"}, "")

	l.load("policy", "id,status,holder", 0, 500, func(i int) string { return fmt.Sprint(i, ",new,SECRET") })
	l.claims(0, 20_000, 100)
	l.Load("odd values.csv", oddValues)
	l.isEqual("the first load", "policy", "claim", "totals", "odd_values")
	// Readers pass over files by their bounds, so each type's least and greatest value must be found.
	for _, where := range []string{
		"id < 0", "id >= 2", "mid <= -1.28", "mid >= 1.28", "small = -10.05", "small = 99.99", "flag = true", "flag = false", "flag is null",
		"day = '1500-01-01'", "day >= '2026-02-28'", "local <= '1901-01-01T00:00:00'", "zoned >= '2024-01-31T08:00:00+00:00'",
	} {
		l.expect(reading{Table: "near.odd_values", Where: where}, l.want("odd_values", where))
		l.expect(reading{SQL: "select * from rest.near.odd_values where " + where}, l.want("odd_values", where))
	}

	for round := range 5 {
		l.claims(100*round, 100*round+150, 200+round)
		l.load("policy", "id,status,holder,gone", 20*round, 20*round+30, func(i int) string { return fmt.Sprint(i, ",lapsed,SECRET,", i%3 == 0) })
		l.awaitReplicas()
	}
	wrong := l.claims(19_000, 21_000, 900)
	l.isEqual("updates and deletes", "policy", "claim", "totals")
	l.expect(reading{SQL: "select count(*), sum(reserve) from hive.book.claim"}, l.Rows("select count(*), sum(reserve)::varchar from claim"))
	l.expect(reading{SQL: "select distinct content from hive.book.claim.all_files"}, "0 1")
	l.expect(reading{SQL: "select distinct operation from hive.book.claim.snapshots"}, `"append" "overwrite" "replace"`)
	tag := l.endMonth()
	monthEnd := l.want("claim", "")
	l.columns["claim"] = "id, policy, reserve::varchar"
	withoutHandler := l.want("claim", "")
	l.columns["claim"] += ", handler"

	_, err = l.Revert(t.Context(), wrong.ID)
	harness.Check(t, err)
	l.Settled(wrong.ID)
	l.isEqual("a revert", "claim", "totals")

	declared = strings.Replace(declared, "status: text,", "region: {type: text, optional: true}, status: text,", 1)
	l.UseModel(declared)
	l.load("policy", "id,status,region,holder", 490, 510, func(i int) string { return fmt.Sprint(i, ",moved,north,SECRET") })
	l.columns["policy"] = "id, region, status, gone"
	l.isEqual("a new column", "policy")

	l.killInMidCommit()
	l.isEqual("a kill in mid-commit", "claim", "totals")
	l.expect(reading{Table: "near.claim", Ref: tag}, monthEnd)

	l.UseModel(strings.Replace(declared, "handler: text", "handler: {type: text, pii: true}", 1))
	l.columns["claim"] = "id, policy, reserve::varchar"
	l.isEqual("a column has become PII", "claim")
	l.expect(reading{Table: "near.claim", Ref: tag}, withoutHandler)
	l.expect(reading{SQL: "select * from rest.near.claim version as of '" + tag + "'"}, withoutHandler)

	harness.Has(t, l.read(reading{SQL: "drop table rest.near.policy"}), "error", "does not support endpoint")
	l.expect(reading{SQL: "show tables in rest.near like 'c*'"}, `"near","claim",false`)
	l.expect(reading{SQL: "drop table hive.book.policy"}, "")
	l.isEqual("the table was dropped from the metastore", "policy")
}

//go:build upstream

package replicas

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"dossier/client"
	"dossier/tests/daemon"
	"dossier/tests/erasure"
	"dossier/tests/harness"
	"dossier/tests/upstream"
)

// throughAnOutage changes policies while a server is down and the node restarts, and gives what a replica with their status should end with.
func (s site) throughAnOutage(name string, server *daemon.Daemon) string {
	server.Kill()
	for i := range 20 {
		s.policies(fmt.Sprintf("1,ACME,s%d,SECRET,", i))
	}
	s.policies("2,,,,true", "3,ACME,new,SECRET,")
	s.Restart()
	harness.Check(s.t, daemon.Start(server))
	s.steer(name, "resume")
	return "1={status:s19,holder:null} 3={status:new,holder:null}"
}

const statusOnly = "document: policy, fields: [status, holder]"

func TestAKafkaTopicGetsEveryVersionInOrder(t *testing.T) {
	k, err := upstream.StartKafka(t.TempDir())
	harness.Check(t, err)
	defer k.Kill()
	s := start(
		t,
		fmt.Sprintf(`replicas: {bus: {%s, kafka: {brokers: ["%s"], topic: policies, ca_file: %s, sasl: scram-sha-512, user: dossier, password_file: %s}}}`,
			statusOnly, k.Secure, k.CAFile, harness.SecretFile(t, upstream.Password)),
	)
	s.awaitState("bus", "", client.ConnectorFailing, "UNKNOWN_TOPIC")
	_, err = kadm.NewClient(k.Client).CreateTopic(t.Context(), 3, 1, nil, "policies")
	harness.Check(t, err)
	s.await("0", func() string { return fmt.Sprint(*cmp.Or(s.replica("bus", "").LagSeconds, new(1.0))) })
	s.throughAnOutage("bus", k.Daemon)
	s.policies("4,ACME," + strings.Repeat("x", 2<<20) + ",,")

	consumer, err := kgo.NewClient(kgo.SeedBrokers(k.Address), kgo.ConsumeTopics("policies"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	harness.Check(t, err)
	defer consumer.Close()
	want := "1={status:active,holder:null}"
	for i := range 20 {
		want += fmt.Sprintf(" 1={status:s%d,holder:null}", i)
	}
	var changes []client.Changed
	s.await(want+" 2={status:active,holder:null} -2 3={status:new,holder:null} 4=null", func() string {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		consumer.PollFetches(ctx).EachRecord(func(r *kgo.Record) {
			c := client.Changed{Key: string(r.Key), Removed: r.Value == nil}
			_ = json.Unmarshal(r.Value, &c)
			changes = append(changes, c)
		})
		return byKey(changes)
	})
}

func TestAnIndexIsSearchedByItsAliasAndSwappedWhole(t *testing.T) {
	server, address, err := upstream.StartOpenSearch(t.TempDir())
	harness.Check(t, err)
	defer server.Kill()
	ask := func(method, path string) string {
		request, _ := http.NewRequestWithContext(t.Context(), method, address+path, nil)
		response, err := http.DefaultClient.Do(request)
		harness.Check(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return strings.TrimSpace(string(body))
	}
	finds := func(query string) func() string {
		return func() string {
			var answer struct {
				Hits struct {
					Hits []struct {
						Source client.Changed `json:"_source"`
					}
				}
			}
			var changes []client.Changed
			_ = json.Unmarshal([]byte(ask("GET", "/policies/_search?q="+query)), &answer)
			for _, hit := range answer.Hits.Hits {
				changes = append(changes, hit.Source)
			}
			return byKey(changes)
		}
	}
	declared := func(what string) string {
		return "replicas: {find: {" + what + ", search: {url: " + address + ", index: policies}}}"
	}
	s := start(t, declared("document: policy, pii: true"))
	s.load("claim", "id,policy,reserve", "1,2,900.50", "2,1,1000.10")
	s.await("1={id:1,carrier:ACME,status:active,holder:SECRET,claims:[{reserve:1000.10}]}", finds("%2Bdocument.holder:secret+%2Bdocument.claims.reserve:>999"))
	s.UseModel(book + declared(statusOnly))
	s.await("1={status:active,holder:null} 2={status:active,holder:null}", finds("*"))
	s.await(s.throughAnOutage("find", server), finds("*"))
	index := ask("GET", "/_cat/indices?h=index")
	has(t, ask("DELETE", "/"+index), "true")
	s.policies("3,ACME,new,,true")
	s.awaitState("find", "", client.ConnectorStopped, "has been deleted")
	s.steer("find", "resync")
	s.await("1={status:s19,holder:null}", finds("*"))

	s.UseModel(book + holders + declared("document: policy, pii: true"))
	s.giveTwoVersions(func(text string) bool { return finds(text)() != "" })
	index = ask("GET", "/_cat/indices?h=index")
	has(t, fmt.Sprint(s.erase(client.ErasureDone).Places), "replica find done")
	has(t, ask("GET", "/_cat/indices?h=index,docs.count,docs.deleted"), "!"+index, " 2 0")
	has(t, finds("*")(), "holder:null", "Bob 1")
}

func TestABucketGetsParquetThatGivesTheLatestDocuments(t *testing.T) {
	server, address, err := upstream.StartS3(t.TempDir())
	harness.Check(t, err)
	defer server.Kill()
	s3, err := minio.New(address, &minio.Options{Creds: credentials.NewStaticV4("dossier", upstream.Password, "")})
	harness.Check(t, err)
	harness.Eventually(t, "the bucket is made", func() bool { return s3.MakeBucket(t.Context(), "lake", minio.MakeBucketOptions{}) == nil })
	declared := func(what string) string {
		return fmt.Sprintf("replicas: {s3: {%s, every: 1s, s3: {url: 'http://%s', bucket: lake, prefix: /out/, access_key: dossier, secret_key_file: %s}}}",
			what, address, harness.SecretFile(t, upstream.Password))
	}
	s := start(t, declared(statusOnly))
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	harness.Check(t, err)
	defer db.Close()
	folder := t.TempDir()
	latest := func() (text string) {
		for file := range s3.ListObjects(t.Context(), "lake", minio.ListObjectsOptions{Prefix: "out/policy/copy=", Recursive: true}) {
			_ = s3.FGetObject(t.Context(), "lake", file.Key, filepath.Join(folder, strings.ReplaceAll(file.Key, "/", "-")), minio.GetObjectOptions{})
		}
		_ = db.QueryRow(`SELECT string_agg(key || '=' || replace(document, '"', ''), ' ' ORDER BY key) FROM
			(FROM '` + folder + `/*.parquet' QUALIFY row_number() OVER (PARTITION BY key ORDER BY changed_at DESC) = 1)`).Scan(&text)
		return text
	}
	s.await("1={status:active,holder:null} 2={status:active,holder:null}", latest)
	s.await(s.throughAnOutage("s3", server), latest)

	s.UseModel(book + holders + declared("document: policy, pii: true"))
	inBucket := func(texts ...string) map[string][]string {
		folder = t.TempDir()
		latest()
		return erasure.Search(t, texts, folder)
	}
	s.giveTwoVersions(func(text string) bool { return len(inBucket(text)) > 0 })
	s.steer("s3", "resync")
	has(t, fmt.Sprint(s.erase(client.ErasureDone).Places), "replica s3 done")
	const erased = `{"id":1,"carrier":"ACME","status":"active","holder":null,"claims":[]}`
	if found := inBucket(append([]string{"Bob 0", "Bob 1", erased}, marks...)...); len(found) != 3 || len(found[erased]) < 3 {
		t.Errorf("want someone else's two versions, and all of theirs without them: %v", found)
	}
}

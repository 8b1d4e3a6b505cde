package replicas

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dossier/egress/iceberg/icebergtest"
	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("runs", 2, "how many seeds to play")
)

const tablesPath = "/iceberg/v1/namespaces/book/tables"

// iceberg gives some columns of a table's current rows, as the catalog leads to them, or else what has gone wrong.
func (s site) iceberg(table string, columns ...string) string {
	var loaded struct{ Metadata icebergtest.Metadata }
	answer := s.Request("GET", tablesPath+"/"+table, "")
	if answer.StatusCode != http.StatusOK || json.Unmarshal([]byte(answer.Body), &loaded) != nil {
		return answer.Body
	}
	text, err := loaded.Metadata.Text(loaded.Metadata.Current, columns...)
	if err != nil {
		return err.Error()
	}
	return text
}

func sortedWords(text string) string {
	return strings.Join(slices.Sorted(slices.Values(strings.Fields(text))), " ")
}

func (s site) awaitIceberg(table, query string, columns ...string) {
	s.t.Helper()
	s.await(sortedWords(strings.ReplaceAll(s.Rows(query), `"`, "")), func() string { return s.iceberg(table, columns...) })
}

func TestIcebergEqualsTheTablesThroughRevertsModelsAndRestarts(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { t.Parallel(); playIceberg(t, seed) })
	}
}

func playIceberg(t *testing.T, seed uint64) {
	random, path := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
	s := site{harness.Start(t, harness.Quiet, func(c *node.Config) {
		if seed%2 == 0 {
			c.Sizes.PageBytes, c.Sizes.FileBytes, c.Sizes.SortBytes, c.Sizes.CompactAfter = 1, 600, 100, 2
		}
	}), t, new(int)}
	rate, amount, more, pii := "rate", "bigint", "", false
	apply := func() {
		renamed := map[bool]string{true: "was: rate, "}[rate != "rate"]
		s.ConfirmModel(strings.Replace(book, "documents:", fmt.Sprintf(`
  %s: {%smode: replace, key: [id], columns: {id: bigint, n: %s}}
  payment: {mode: append, columns: {id: bigint, n: bigint%s}}
  party: {key: [id], columns: {id: {type: bigint, pii: true}, n: bigint}}
views: {paid: {layer: reporting, materialize: true, key: [id], sql: "select id, sum(n)::bigint as n from payment group by id"}}
documents:`, rate, renamed, amount, more), 1) +
			fmt.Sprintf("replicas: {lake: {tables: '*', documents: '*', pii: %t, every: 1s, iceberg: {path: %s, namespace: book}}}", pii, path))
	}
	apply()
	rows := func(format string) (lines []string) {
		for range 15 + random.IntN(10) {
			lines = append(lines, fmt.Sprintf(format, random.IntN(30), random.IntN(2), random.IntN(1e6)))
		}
		return lines
	}
	var lastPayments uint64
	events := []func(){
		func() { _, err := s.Revert(t.Context(), lastPayments); harness.Check(t, err); s.Settled(lastPayments) },
		func() { more = ", x: {type: bigint, optional: true}"; apply() },
		func() { amount = "text"; apply() },
		func() { rate = "tariff"; apply() },
		func() { pii = !pii; apply() },
		func() { pii = !pii; apply() },
		func() { s.steer("lake", "resync") },
		s.Restart,
	}
	for _, event := range random.Perm(len(events)) {
		s.policies(rows("%d,ACME,%[3]d,SECRET,%[2]d")...)
		s.load("claim", "id,policy,reserve", rows("%d,%d,%d")...)
		s.load("party", "id,x,n", rows("%d,%d,%d")...)
		s.load(rate, "id,x,n", append(rows("%d,%d,%d"), rows("%d,%d,%d")...)...)
		lastPayments = s.load("payment", "id,x,n", rows("%d,%d,%d")...).ID
		events[event]()
		s.AwaitIdle()

		shown := func(column string) string { return map[bool]string{true: column, false: "null"}[pii] }
		s.awaitIceberg("policy", "select id, status, "+shown("holder")+" from policy", "id", "status", "holder")
		s.awaitIceberg("claim", "select id, (reserve * 100)::bigint from claim", "id", "reserve")
		s.awaitIceberg("party", "select "+shown("id")+", n from party", "id", "n")
		s.awaitIceberg(rate, "select id, n from "+rate, "id", "n")
		s.awaitIceberg("payment", "select id, n, "+map[bool]string{true: "null", false: "x"}[more == ""]+" from payment", "id", "n", "x")
		s.awaitIceberg("paid", "select id, n from paid", "id", "n")
		exported, _ := s.As(map[bool]model.Role{true: model.Admin, false: model.Reader}[pii]).Exported("policy")
		s.await(sortedWords(exported), func() string { return s.iceberg("policy_documents", "document") })
	}
	s.await("[] <nil>", func() string { return fmt.Sprint(icebergtest.Holding(path, "SECRET")) })
	if folders, _ := os.ReadDir(path); len(folders) != 7 {
		t.Errorf("the tables have the folders %v", folders)
	}
}

// expectOfCatalog is harness.Expect for errors in Iceberg's form.
func expectOfCatalog(t *testing.T, answer harness.Response, status int, texts ...string) {
	t.Helper()
	if status >= 400 {
		texts = append(texts, fmt.Sprint(`{"error":{"code":`, status))
	}
	has(t, fmt.Sprint("status ", answer.StatusCode, " ", answer.Body), append(texts, fmt.Sprint("status ", status))...)
}

func TestTheCatalogGivesARoleOnlyTheTablesThatItMayReadWhole(t *testing.T) {
	t.Parallel()
	path := t.TempDir()
	replicas := func(pii bool) string {
		return fmt.Sprintf(`  clerk: {read: [claim]}
replicas:
  lake: {tables: '*', documents: [policy], pii: %t, every: 1s, iceberg: {path: %s/book, namespace: book}}
  acme: {documents: [policy], role: acme, every: 1s, iceberg: {path: %[2]s/acme, namespace: acme}}
`, pii, path)
	}
	s := start(t, replicas(true))
	s.awaitIceberg("policy", "select id, holder from policy", "id", "holder")
	const acmeDocuments = "/iceberg/v1/namespaces/acme/tables/policy_documents"
	for _, table := range []string{tablesPath + "/claim", tablesPath + "/policy_documents", acmeDocuments} {
		s.await("204", func() string { return fmt.Sprint(s.Request("HEAD", table, "").StatusCode) })
	}
	reader, acme, clerk := s.As(model.Reader), s.As("acme"), s.As("clerk")
	expectOfCatalog(t, s.WithToken("wrong").Request("GET", "/iceberg/v1/config", ""), 401)
	expectOfCatalog(t, s.WithToken("").Request("GET", tablesPath+"/claim", ""), 401)
	expectOfCatalog(t, s.As(model.Loader).Request("GET", tablesPath, ""), 403)
	expectOfCatalog(t, s.Request("DELETE", tablesPath+"/claim", ""), 405, "read-only")
	expectOfCatalog(t, s.Request("GET", "/iceberg/v1/namespaces/other", ""), 404, "NoSuchNamespaceException")
	expectOfCatalog(t, reader.Request("GET", tablesPath+"/claim", ""), 200, "metadata-location")
	expectOfCatalog(t, reader.Request("GET", tablesPath+"/policy", ""), 403, "has PII")
	expectOfCatalog(t, reader.Request("GET", tablesPath+"/policy_documents", ""), 403, "has PII")
	expectOfCatalog(t, clerk.Request("GET", tablesPath, ""), 200, "claim", "!policy")
	expectOfCatalog(t, clerk.Request("GET", tablesPath+"/policy", ""), 404, "NoSuchTableException")
	expectOfCatalog(t, acme.Request("GET", "/iceberg/v1/namespaces", ""), 200, "acme", "!book")
	expectOfCatalog(t, acme.Request("GET", tablesPath+"/policy", ""), 404)
	expectOfCatalog(t, acme.Request("GET", tablesPath+"/policy_documents", ""), 404)
	expectOfCatalog(t, acme.Request("GET", acmeDocuments, ""), 200)
	for text, isThere := range map[string]bool{"ACME": true, "BIRCH": false, "SECRET": false} {
		if names, err := icebergtest.Holding(path+"/acme", text); err != nil || (names != nil) != isThere {
			t.Errorf("%s is in %v, %v", text, names, err)
		}
	}
	files, _ := filepath.Glob(path + "/acme/*/data/*")
	for name, mode := range map[string]os.FileMode{files[0]: 0o640, filepath.Dir(files[0]): 0o750} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm() != mode {
			t.Errorf("%s is %v, %v", name, info.Mode(), err)
		}
	}

	// The table keeps its PII until the replica has run, whatever the model says.
	s.steer("lake", "pause")
	s.UseModel(book + replicas(false))
	expectOfCatalog(t, reader.Request("GET", tablesPath+"/policy", ""), 403, "has PII")
	s.steer("lake", "resume")
	s.await("200", func() string { return fmt.Sprint(reader.Request("GET", tablesPath+"/policy", "").StatusCode) })
	s.await("[] <nil>", func() string { return fmt.Sprint(icebergtest.Holding(path, "SECRET")) })
}

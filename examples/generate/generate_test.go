package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"dossier/client"
	"dossier/model/parse"
	"dossier/query/sql/duck"
	"dossier/tests/harness"
)

func TestMain(m *testing.M) {
	duck.ServeIfChild()
	os.Exit(m.Run())
}

func startWithModel(t testing.TB) *harness.Node {
	files, err := parse.ReadFiles("../model")
	harness.Check(t, err)
	n := harness.Start(t)
	change, err := n.Apply(t.Context(), files, false)
	harness.Check(t, err)
	_, err = n.AwaitModel(t.Context(), change.Version)
	harness.Check(t, err)
	return n
}

func loadFolder(t testing.TB, n *harness.Node, folder string) client.Delivery {
	entries, err := os.ReadDir(folder)
	harness.Check(t, err)
	var delivery []string
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		harness.Check(t, err)
		delivery = append(delivery, entry.Name(), string(content))
	}
	return n.Load(delivery...)
}

func TestTheBookFitsTheModelAndEveryRowHasAParent(t *testing.T) {
	folder := t.TempDir()
	harness.Check(t, generate(options{model: "../model/tables", policies: 300, years: 2}, folder))
	n := startWithModel(t)
	d := loadFolder(t, n, folder)
	for table, counts := range d.Tables {
		if counts.New == 0 || counts.Superseded > 0 {
			t.Errorf("table %s got %+v", table, counts)
		}
	}
	health, err := n.Health(t.Context())
	harness.Check(t, err)
	for _, document := range health.Documents {
		if len(document.Orphans) > 0 {
			t.Errorf("%s has orphans: %v", document.Name, document.Orphans)
		}
	}
	if len(d.Tables) < 20 {
		t.Errorf("the book has %d tables", len(d.Tables))
	}

	checks, err := n.RunChecks(t.Context())
	if err != nil || len(checks) == 0 || slices.ContainsFunc(checks, func(c client.CheckResult) bool { return c.Status != client.CheckPassed }) {
		t.Errorf("the checks give %+v, %v", checks, err)
	}
	acme := n.As("acme")
	harness.Expect(t, acme.Request("POST", "/v1/sql", `{"query": "select carrier, sum(policies) from loss_ratio group by 1"}`), 200, `["ACME",100]`, "!BIRCH")
	harness.Expect(t, acme.Request("GET", "/v1/documents/policy?claim=c-", ""), 200, `"paid_to_date":`, "!BIRCH")
}

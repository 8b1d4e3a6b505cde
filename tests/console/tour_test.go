//go:build console

package console

import (
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"dossier/client"
	"dossier/model"
	"dossier/model/parse"
	"dossier/node"
	"dossier/storage/store"
	"dossier/storage/store/embedded"
	"dossier/tests/harness"
)

var screenshots = flag.String("screenshots", "", "a folder for a picture of each page")

// threeRacks gives the nodes of a cluster whose lake and store are local.
func threeRacks(t *testing.T) (nodes []*harness.Node) {
	shared, err := embedded.Open(t.TempDir(), 64<<20, slog.New(slog.DiscardHandler))
	harness.Check(t, err)
	t.Cleanup(func() { _ = shared.Close() })
	lake := t.TempDir()
	for _, rack := range []string{"r1", "r2", "r3"} {
		nodes = append(nodes, harness.Start(t, harness.Quiet, func(c *node.Config) {
			c.Cluster, c.Lake, c.Rack, c.Wrap = "127.0.0.1:0", lake, rack, func(b *node.Backends) { b.Store = lent{shared} }
			if len(nodes) > 0 {
				token, err := nodes[0].CreateJoinToken(t.Context(), time.Hour)
				harness.Check(t, err)
				c.Join, c.JoinTokenFile = []string{nodes[0].Running.Address}, harness.SecretFile(t, token.Secret)
			}
		}))
	}
	return nodes
}

type lent struct{ store.Store }

func (lent) Close() error { return nil }

func loadExample(t *testing.T, n *harness.Node) {
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)
	files, err := parse.ReadFiles("../../examples/model")
	harness.Check(t, err)
	change, err := n.Apply(t.Context(), append(files, model.File{Name: "more.yaml", Text: `
senders: {acme: {tables: [claim, endorsement], expect_every: 24h}}
sources: {website: {webhook: {secret_file: ` + harness.SecretFile(t, "key") + `}}}
tables: {quote: {from: website, columns: {carrier: text}}}
replicas: {portal: {document: claim, copy: false, webhook: {url: "` + receiver.URL + `"}}}`}), false)
	harness.Check(t, err)
	_, err = n.AwaitModel(t.Context(), change.Version)
	harness.Check(t, err)
	folder := filepath.Join(t.TempDir(), "book")
	if output, err := exec.Command("go", "run", "../../examples/generate", "-model", "../../examples/model/tables", "-policies", "300", "-years", "2", folder).
		CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	var generated []string
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(folder, entry.Name()))
		generated = append(generated, entry.Name(), string(content))
	}
	n.Load(generated...)
}

func TestEveryPageFitsALaptopAndAPhoneOnAnyNode(t *testing.T) {
	nodes := threeRacks(t)
	n := nodes[0]
	loadExample(t, n)
	found := strings.Split(
		strings.Trim(
			n.Rows(
				"select policy_id, policy_number from policy join claim using (policy_id) where policy.carrier = 'ACME' group by all order by "+
					"count(*) desc, 1 limit 1",
			),
			"[]\n ",
		),
		",",
	)
	id, number := found[0], strings.Trim(found[1], `"`)
	const endorsements = "endorsement_id,policy_id,effective_on,wording\n"
	for _, wording := range []string{"Cover extended to France", "Cover extended to Europe"} {
		d, err := n.Deliver(
			t.Context(),
			harness.Uploads("endorsement.csv", endorsements+"900000001,"+id+",2026-07-01,"+wording+"\n"),
			client.DeliverOptions{Sender: "acme"},
		)
		harness.Check(t, err)
		n.Settled(d.ID)
	}
	refused := n.Settled(n.Send("endorsement.csv", endorsements+"900000002,"+id+",31 June 2026,Named driver added\n").ID)
	admin, carrier := signedIn(t, nodes[2].WithToken(n.Token)), signedIn(t, n.As("acme"))
	for _, page := range []struct {
		*tab
		name, address, text string
		act                 func()
	}{
		{admin, "overview", "overview", "Rack r3", nil},
		{admin, "search", "documents/policy", "P-000", func() { admin.submit("[name=surname]", "ma") }},
		{admin, "policy", "documents/policy/" + number, "France", func() { admin.press("Address") }},
		{carrier, "masked", "documents/policy/" + number, "France", nil},
		{admin, "deliveries", "deliveries", "Rejected", nil},
		{admin, "rejected", fmt.Sprint("deliveries/", refused.ID), "Named driver", nil},
		{admin, "delivery", "deliveries/2", "In the documents", nil},
		{admin, "sender", "senders/acme", "endorsement_id", nil},
		{admin, "views", "views", "claim_totals", nil},
		{admin, "jobs", "jobs", "Done", nil},
		{admin, "sources", "sources", "website", nil},
		{admin, "replicas", "replicas", "portal", nil},
		{admin, "dictionary", "catalog", "loss_ratio", nil},
		{admin, "lineage", "catalog/lineage", "fact_claim", nil},
		{admin, "column", "catalog/view/claim_totals?column=paid_to_date", "claim_payment.amount", nil},
		{admin, "sql", "sql", "BIRCH", func() { admin.query("select * from loss_ratio order by carrier, line") }},
		{carrier, "sign-in", "sql", "Sign in to Dossier", func() { carrier.press("Sign out") }},
	} {
		page.open(page.address)
		if page.act != nil {
			page.act()
		}
		page.sees(page.text)
		page.fits(page.name+"-laptop", "light", 1440, 900)
		page.fits(page.name+"-phone", "dark", 390, 844)
	}
}

func (b *tab) fits(name, theme string, width, height int64) {
	b.do(chromedp.EmulateViewport(width, height))
	b.eval(fmt.Sprintf("(scrollTo(0, 0), document.documentElement.dataset.theme = %q)", theme))
	if b.eval("document.documentElement.scrollWidth <= innerWidth") != "true" {
		b.Errorf("%s is wider than the screen", name)
	}
	nameless := b.eval(
		`[...document.querySelectorAll("a, button, input, select, textarea")].filter((e) => !e.hidden && !(e.textContent && e.matches("a, button")) ` +
			`&& !e.ariaLabel && !e.labels?.length).map((e) => e.outerHTML)`,
	)
	if nameless != "" {
		b.Errorf("%s has controls without a name: %s", name, nameless)
	}
	if *screenshots != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		harness.Check(b, err)
		harness.Check(b, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644))
	}
}

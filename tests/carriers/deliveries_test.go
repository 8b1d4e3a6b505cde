package carriers

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

func open(t *testing.T, yaml string, configure ...func(*node.Config)) (office, *rand.Rand) {
	t.Parallel()
	o := office{harness.Start(t, configure...), t}
	o.UseModel(yaml)
	return o, rand.New(rand.NewPCG(1, 0))
}

func TestABadValueRejectsAllTablesAndIsRetriedOnceMapped(t *testing.T) {
	yaml := modelFor(layoutOf("wide"), layoutOf("xml"))
	o, dice := open(t, yaml)
	book := draw(dice, 5, 5)
	book[3].status = "void"
	d := o.send("wide", "in_1.csv", asWideRows(book, 0))
	harness.Has(t, fmt.Sprintf("%s %+v", d.Status, d.Error), "rejected", "File:in_1.csv Line:5 Path:field St Column:status", "add the code to the map")
	o.AwaitRows("select (select count(*) from cover) + (select count(*) from party)", "0")
	o.UseModel(strings.Replace(yaml, "L: lapsed", "L: lapsed, V: void", 1))
	_, err := o.Retry(harness.Context(t), d.ID)
	harness.Check(t, err)
	o.Settled(d.ID)
	o.has("wide", book)

	book[1].covers = []cover{{"FIRE", 100}, {"GLASS", 777}}
	d = o.send("xml", "in_1.xml", strings.Replace(asXML(book, 0), ">7.77<", ">much<", 1))
	harness.Has(t, fmt.Sprintf("%+v", d.Error), "Line:3 Path:Book.Policy[2].Covers.Cover[2] Column:sum_insured")
}

func TestAReceiptHasTheSumsOfEachTable(t *testing.T) {
	key := harness.NewSSHKey()
	l := layoutOf("json")
	l.settings += fmt.Sprintf("\n    ssh_keys: [%q]", key.Public)
	o, _ := open(t, modelFor(l), func(c *node.Config) { c.SFTP = "127.0.0.1:0" })
	book := []policy{
		{"P1", "active", "Chen", time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC), 1050, []cover{{"FIRE", 100}, {"GLASS", 23}}},
		{"P2", "lapsed", "Ng", time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC), -25, nil},
	}
	session, err := o.DialSFTP(t, "json", key, o.HostKey())
	harness.Check(t, err)
	harness.Check(t, session.Put("in_1.json", asJSON(book, 0)))
	harness.Has(t, strings.Join(strings.Fields(session.Receipt(t, "in_1.json.1.json")), ""), `"premium":10.25`, `"sum_insured":1.23`, "served")
	o.has("json", book)
	if d := o.send("json", "in_1.json", asJSON(book, 0)); d.Status != catalog.Duplicate {
		t.Errorf("the same file again is %s", d.Status)
	}
}

func TestAFileThatWouldRemoveMostOfItsSendersRowsIsHeld(t *testing.T) {
	o, dice := open(t, modelFor(layoutOf("xml")))
	book := draw(dice, 40, 40)
	o.load("xml", "in_1.xml", asXML(book, 0))
	bare := slices.Clone(book)
	for i := range bare {
		bare[i].covers = nil
	}
	o.holds(o.send("xml", "in_2.xml", asXML(bare, 0)), "it would leave 0 of its sender's")
	few := slices.DeleteFunc(slices.Clone(book), func(p policy) bool { return len(p.covers) != 1 })
	o.holds(o.send("xml", "in_3.xml", strings.ReplaceAll(asXML(few, 0), "Covers>", "Sections>")), "Sections.Cover")
	o.has("xml", book)
	o.load("xml", "in_4.xml", asXML(bare[:2], 0))
	o.has("xml", book, bare[:2])
}

func (o office) holds(d client.Delivery, reason string) {
	o.t.Helper()
	harness.Has(o.t, fmt.Sprint(d.Status, d.Error), "held", reason)
}

func TestTwoFilesForOnePolicyAreNotMergedUnasked(t *testing.T) {
	o, dice := open(t, modelFor(layoutOf("json")))
	files := []string{"in_1.json", asJSON(draw(dice, 3, 3), 0), "in_2.json", asJSON(draw(dice, 3, 2), 0)}
	o.holds(o.send("json", files...), "in 2 groups")
	o.holds(o.send("json", "both.zip", harness.Zip(files...)), "send them one at a time")
}

const versioned = `
tables:
  policy: {files: "in_*", key: [carrier, number], version: v, columns: {carrier: text, number: text, v: bigint}}
  cover: {files: "in_*", key: [carrier, number, code], repeat: 2, replace_by: [number],
    columns: {carrier: text, number: text, code: {type: text, from: "c{n}"}}}
senders:
  acme: {set: {carrier: A}, tables: {policy: , cover: {repeat: 2}}}
`

func TestALateFileDoesNotReplaceNewerCovers(t *testing.T) {
	o, _ := open(t, versioned)
	o.load("acme", "in_2.csv", "number,v,c1,c2\n1,2,FIRE,NEW\n")
	o.holds(o.send("acme", "in_1.csv", "number,v,c1,c2\n1,1,FIRE,OLD\n"), "older versions")
	o.load("acme", "in_3.csv", "number,v,c1,c2\n1,2,NEW,\n")
	o.AwaitRows("select code from cover", `"NEW"`)
}

func TestAFileWithoutASenderReplacesOnlyTheCarrierThatItNames(t *testing.T) {
	o, _ := open(t, versioned)
	o.load("acme", "in_1.csv", "number,v,c1,c2\n1,1,FIRE,\n")
	o.Load("in_2.csv", "carrier,number,v,c1,c2\nZ,1,1,THEFT,\n")
	o.AwaitRows("select carrier, code from cover order by 1", `"A","FIRE" "Z","THEFT"`)
}

func TestARemovedCoverStaysRemovedUnderANewRule(t *testing.T) {
	o, _ := open(t, versioned)
	o.load("acme", "in_1.csv", "number,v,c1,c2\nX-1,1,FIRE,\nX-2,1,FIRE,\n")
	o.load("acme", "in_2.csv", "number,v,c1,c2\nX-1,2,,\n")
	o.UseModel(strings.ReplaceAll(versioned, "number: text", `number: {type: text, from: {pattern: "X-(.*)"}}`))
	o.AwaitRows("select number from cover", `"2"`)
}

func TestTheStateDoesNotGrowWithThePoliciesThatAreReplaced(t *testing.T) {
	o, dice := open(t, modelFor(layoutOf("wide")))
	size := func(policies int) int {
		for night := range 2 {
			o.load("wide", fmt.Sprintf("in_%d_%d.csv", policies, night), asWideRows(draw(dice, policies, policies), 0))
		}
		s := o.AwaitIdle()
		stored, err := json.Marshal(s.Table(s.Model().Table("cover").ID))
		harness.Check(t, err)
		return len(stored)
	}
	if few, many := size(20), size(20_000); many > 5*few {
		t.Errorf("the table's record has grown from %d bytes to %d", few, many)
	}
}

func TestASourceSharesATableWithSenders(t *testing.T) {
	const key = "a key for tests"
	secret := harness.SecretFile(t, "whsec_"+base64.StdEncoding.EncodeToString([]byte(key)))
	o, _ := open(t, `
sources:
  web: {webhook: {secret_file: `+secret+`}, set: {carrier: WEB}}
tables:
  quote:
    from: web
    key: [carrier, number]
    columns:
      carrier: text
      number: {type: text, from: ref}
      status: {type: text, from: {field: s, map: {O: open}}}
      premium: {type: "decimal(9,2)", from: {field: price.cents, decimals: 2}}
      holder: {type: text, from: who, pii: true}
      initial: {type: text, from: {field: who, pattern: "^."}}
senders:
  acme: {set: {carrier: ACME}, tables: [quote]}
`)
	o.load("acme", "quote.csv", "number,status,premium,holder,initial\nQ1,bound,9.99,Ng,N\n")
	harness.Expect(t, o.HookAt(time.Now(), "quote", key, "a", `{"ref": "Q1", "s": "O", "price": {"cents": 1050}, "who": "Chen", "carrier": "ACME"}`), 200)
	harness.Expect(t, o.HookAt(time.Now(), "quote", key, "b", `{"ref": "Q2", "s": "X"}`), 200)
	o.AwaitRows(
		"select carrier, number, status, premium, holder, initial from quote order by 1",
		`"ACME","Q1","bound",9.99,"Ng","N" "WEB","Q1","open",10.50,"Chen","C"`,
	)
	o.AwaitRows("select count(*) from system.dead_letters", "1")
	harness.Has(t, o.As(model.Reader).Rows("select initial from quote"), "null", `!"C"`)
}

package api

import (
	"fmt"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node"
	"dossier/query/search"
	"dossier/storage/store"
	"dossier/tests/harness"
)

func refused(t *testing.T, n *harness.Node, yaml string, texts ...string) {
	t.Helper()
	change := n.TryModel(yaml)
	if change.Status != client.ModelRefused {
		t.Fatalf("the model is %s", change.Status)
	}
	harness.Has(t, change.Error.Detail, append(texts, "--confirm")...)
}

func TestARenamedTableKeepsItsRowsHistoryAndDeliveries(t *testing.T) {
	n := start(t)
	first := n.Load("claim.csv", "id,policy,amount\n1,1,5\n")
	n.Load("claim_2.csv", "id,policy,amount\n2,1,6\n")
	held := n.Send("claim_3.csv", "id,policy,amount\n3,1,7.001\n")
	renamed := strings.NewReplacer("claim: {key", "loss: {key", "many: claim", "many: loss").Replace(book)
	refused(t, n, renamed, "policy.claims has the 2 rows of claim", "`was`")
	refused(t, n, strings.Replace(renamed, "claims: {many", "losses: {many", 1), "`was`")

	renamed = strings.NewReplacer("loss: {key", "loss: {was: claim, key", "decimal(8,2)", "decimal(8,3)").Replace(renamed)
	n.UseModel(renamed)
	expect(t, n.Request("POST", fmt.Sprintf("/v1/deliveries/%d/retry?wait=true", held.ID), ""), 200, `"served"`)
	expect(t, n.Request("POST", fmt.Sprintf("/v1/deliveries/%d/revert?wait=true", first.ID), ""), 200, `"reverted"`)
	n.Load("claim_4.csv", "id,policy,amount\n4,1,8\n")
	if d := n.Send("claim_2.csv", "id,policy,amount\n2,1,6\n"); d.Status != catalog.Duplicate {
		t.Errorf("a repeat from before the rename is %s", d.Status)
	}
	n.AwaitRows("select list(id order by id)::text, (select count(*) from history.loss) from loss", `"[2, 3, 4]",3`)

	// Another table may take the former name, and starts empty.
	n.UseModel(strings.Replace(renamed, "  event:", "  claim: {key: [id], columns: {id: bigint}}\n  event:", 1))
	n.Load("claim_5.csv", "id\n9\n")
	n.AwaitRows("select (select sum(id) from claim)::int, (select sum(id) from loss)::int", "9,9")
	n.Verified("policy")
}

func TestARenameCanBeRolledBackAndForth(t *testing.T) {
	t.Parallel()
	n := harness.Start(t)
	const columns = "key: [id], columns: {id: bigint}}"
	before, after := "tables: {policy: {"+columns+"}", "tables: {contract: {was: policy, "+columns+"}"
	both := "tables: {policy: {" + columns + ", contract: {was: policy, " + columns + "}"
	n.UseModel(before)
	n.Load("policy.csv", "id\n1\n2\n3\n")
	for _, step := range [][2]string{{after, "contract"}, {before, "policy"}, {after, "contract"}, {before, "policy"}, {both, "contract"}} {
		n.UseModel(step[0])
		n.AwaitRows("select count(*) from "+step[1], "3")
	}
	n.Load("policy_2.csv", "id\n9\n")
	n.UseModel(both + "\ndocuments: {policy: {table: contract, key: [id]}}")
	refused(t, n, before+"\ndocuments: {policy: {table: policy, key: [id]}}", "has taken the name policy")
	n.UseModel(before)
	n.UseModel(both)
	n.AwaitRows("select (select count(*) from contract), (select count(*) from policy)", "3,1")
	_, err := n.Apply(harness.Context(t), []model.File{{Name: "m.yaml", Text: "tables: {policy: {was: contract, " + columns + "}"}}, false)
	harness.Has(t, fmt.Sprint(err), "rows of its own")
}

func TestAColumnThatIsNotShownIsGuardedToo(t *testing.T) {
	t.Parallel()
	n := harness.Start(t)
	const book = `
tables:
  policy: {key: [id], columns: {id: bigint}}
  cover: {key: [id], deleted: gone, columns: {id: bigint, pid: bigint, gone: boolean}}
documents:
  policy: {table: policy, key: [id], nest: {covers: {many: cover, join: {id: pid}, columns: [id]}}}`
	n.UseModel(book)
	n.Load("policy.csv", "id\n1\n", "cover.csv", "id,pid,gone\n1,1,false\n2,1,true\n")
	refused(t, n, strings.ReplaceAll(book, "pid", "policy_id"), "would lose column pid")
	refused(t, n, strings.ReplaceAll(book, "gone", "is_gone"), "would lose column gone")
}

func TestAColumnIsEmptiedOrUnmarkedOnlyOnAPersonsWord(t *testing.T) {
	t.Parallel()
	n := harness.Start(t)
	with := func(column string) string {
		return "tables: {a: {key: [id], columns: {id: bigint, " + column + "}}}\ndocuments: {a: {table: a, key: [id]}}"
	}
	n.UseModel(with(`payer: {type: text, from: "Payer #", pii: true}`))
	n.Load("a.csv", "id,Payer #\n1,Oak\n")
	refused(t, n, with("payer_id: {type: text, pii: true}"), "would lose column payer", "`from`")
	refused(t, n, with(`payer: {type: text, from: "Payer #", pii: true, null_if: [Oak]}`), "null in every row")
	_, err := n.Apply(harness.Context(t), []model.File{{Name: "m.yaml", Text: with("payer_id: {type: text, from: payer}")}}, false)
	harness.Has(t, fmt.Sprint(err), "pii: true", "--confirm")
	expect(t, n.As(model.Reader).Request("GET", "/v1/documents/a/1", ""), 200, `"payer":null`)

	n.ConfirmModel(with("payer_id: {type: text, from: payer}"))
	n.UseModel(with("paid_by: {type: text, from: payer_id}, next_year: date"))
	expect(t, n.Request("GET", "/v1/documents/a/1", ""), 200, `"paid_by":"Oak"`)
	n.ConfirmModel(with("other: text"))
	expect(t, n.Request("GET", "/v1/documents/a/1", ""), 200, `{"id":1,"other":null}`)
}

func TestAFieldTakenOutOfFindLeavesTheStore(t *testing.T) {
	var documents store.Store
	n := start(t, func(c *node.Config) { c.Wrap = func(b *node.Backends) { documents = b.Store } })
	for _, step := range []struct{ find, want string }{
		{"{who: holder, which: number}", "which~\x00p-1\x00P-1 who~\x00ada\x00P-1"},
		{"{who: number}", "who~\x00p-1\x00P-1"},
		{"[]", ""},
	} {
		n.UseModel(strings.Replace(book, "    key: [number]", "    key: [number]\n    find: "+step.find, 1))
		n.Await("the entries are trimmed", func(s *state.State) bool {
			return s.Documents.Get("policy").Trimmed == s.Cluster.Model && s.Jobs.Len() == 0
		})
		entries, err := documents.Scan(t.Context(), search.Terms("policy"), store.Scan{AsOf: store.Latest})
		var keys []string
		for _, entry := range entries {
			keys = append(keys, entry.Key)
		}
		if err != nil || strings.Join(keys, " ") != step.want {
			t.Errorf("with find %s, the store has %q, %v", step.find, keys, err)
		}
	}
}

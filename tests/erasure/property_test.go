package erasure

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	runs      = flag.Uint64("runs", 3, "how many seeds to play")
)

const drawnBook = `
tables:
  party: {key: [id], mode: %s, columns: {id: bigint, name: {type: text, pii: true}, score: %s}}
  address: {key: [id], deleted: gone, columns: {id: bigint, party: bigint, street: {type: text, pii: true}, gone: boolean}}
  note: {mode: append, columns: {party: bigint, text: {type: text, pii: true}}}
  policy: {key: [id], columns: {id: bigint, holder: bigint, premium: bigint}}
views:
  named: {layer: reporting, materialize: true, key: [id], sql: "select policy.id, party.name from policy join party on party.id = policy.holder"}
  turned: {layer: reporting, materialize: true, key: [id], sql: "select id, reverse(name) as name from party"}
documents:
  card: {table: party, key: [id], columns: [id], nest: {turned: {one: turned, join: {id: id}, columns: [name]}}}
  policy:
    table: policy
    key: [id]
    find: {name: party.name}
    nest:
      party: {one: party, join: {holder: id}, columns: [name, score]}
      addresses: {many: address, join: {holder: party}, columns: [id, street]}
      notes: {many: note, join: {holder: party}, columns: [text]}
subjects:
  person:
    table: party
    nest: {addresses: {many: address, join: {id: party}}, notes: {many: note, join: {id: party}}}
`

const people = 8

// game gives two nodes the same deliveries, and erases on only one. Each value of PII is marked with its owner.
// So the node that erases must always give what the other does, with null in the place of the erased people's values.
type game struct {
	*rand.Rand
	t           *testing.T
	node, plain *harness.Node
	// process is set if the node that erases runs the real program, and so can be killed.
	process     *harness.Process
	mode, score string
	// values has each person's, and erased those who have been asked for.
	values   [people][]string
	erased   []int
	requests []uint64
	served   [][2]uint64
	moments  []time.Time
}

func TestErasingAtRandomChangesNobodyElse(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*runs; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			play(t, seed)
		})
	}
}

func play(t *testing.T, seed uint64) {
	g := &game{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, score: "bigint"}
	g.mode = []string{"upsert", "replace"}[g.IntN(2)]
	g.plain = harness.Start(t)
	if seed%3 == 0 {
		g.process = harness.Spawn(t)
		g.node = g.process.Node
		g.node.Config.Data = g.process.Folder + "/data"
	} else {
		g.node = harness.Start(t, func(c *node.Config) {
			// Small sizes give manifests, partitions, long jobs and an archive.
			if seed%2 == 1 {
				c.Sizes.PageBytes, c.Sizes.FileBytes, c.Sizes.PartitionRows, c.Sizes.BulkRows = 32, 128, 6, 5
			}
			c.Sizes.LedgerFiles, c.Sizes.CompactAfter = 2+g.IntN(6), 2+g.IntN(3)
		})
	}
	g.apply()
	for range 25 {
		switch roll := g.IntN(100); {
		case roll < 60:
			g.deliver()
		case roll < 78:
			g.erase()
		case roll < 86:
			g.revert()
		case roll < 92:
			g.score = map[string]string{"bigint": "text", "text": "bigint"}[g.score]
			g.apply()
		default:
			g.check()
		}
	}
	g.erase()
	g.check()
}

func (g *game) apply() {
	book := fmt.Sprintf(drawnBook, g.mode, g.score)
	harness.Eventually(g.t, "no erasure keeps the model out", func() bool {
		_, err := g.node.Apply(harness.Context(g.t), []model.File{{Name: "model.yaml", Text: book}}, false)
		if problem := new(client.Problem); errors.As(err, &problem) && problem.Status == http.StatusConflict {
			return false
		}
		harness.Check(g.t, err)
		return true
	})
	for _, n := range []*harness.Node{g.node, g.plain} {
		n.UseModel(book)
	}
}

func (g *game) value(person int) string {
	g.values[person] = append(g.values[person], Mark(fmt.Sprint(g.Uint64())))
	return g.values[person][len(g.values[person])-1]
}

func (g *game) deliver() {
	table := g.IntN(4)
	text := []string{"id,name,score,pet", "id,party,street,gone", "party,text", "id,holder,premium"}[table] + "\n"
	for _, person := range g.Perm(people)[:1+g.IntN(people)] {
		switch table {
		case 0:
			text += fmt.Sprintf("%d,%s,%d,%s\n", person, g.value(person), g.IntN(100), g.value(person))
		case 1:
			text += fmt.Sprintf("%d,%d,%s,%t\n", g.IntN(10), person, g.value(person), g.IntN(5) == 0)
		case 2:
			text += fmt.Sprintf("%d,%s\n", person, g.value(person))
		default:
			text += fmt.Sprintf("%d,%d,%d\n", g.IntN(10), person, g.IntN(1000))
		}
	}
	name := fmt.Sprintf("%s-%d.csv", []string{"party", "address", "note", "policy"}[table], len(g.moments))
	g.served = append(g.served, [2]uint64{g.node.Load(name, text).ID, g.plain.Load(name, text).ID})
	g.noteMoment()
}

// noteMoment takes a time that lies between the stamps so far and all later ones. A stamp may be a little ahead of the clock.
func (g *game) noteMoment() {
	const margin = 10 * time.Millisecond
	moment := time.Now().Add(margin)
	harness.Eventually(g.t, "the moment has passed", func() bool { return time.Since(moment) > time.Millisecond })
	g.moments = append(g.moments, moment)
}

func (g *game) revert() {
	if len(g.served) == 0 {
		return
	}
	ids := g.served[g.IntN(len(g.served))]
	for i, n := range []*harness.Node{g.node, g.plain} {
		harness.Eventually(g.t, "the revert is taken", func() bool { _, err := n.Revert(harness.Context(g.t), ids[i]); return err == nil })
		n.Settled(ids[i])
	}
}

// erase does not wait, so deliveries, reverts, models and other erasures meet it half done. The node may also stop at one of its jobs, or lose its state there.
func (g *game) erase() {
	person := g.IntN(people / 2)
	named := client.People{Keys: [][]string{{fmt.Sprint(person)}}, Reason: "a test", EvenIfUnknown: true}
	receipt, err := g.node.Erase(harness.Context(g.t), "person", named)
	harness.Check(g.t, err)
	g.erased, g.requests = append(g.erased, person), append(g.requests, receipt.ID)
	g.compare("policy", "the documents just after the request", time.Time{})
	stage, roll := catalog.Stage(1+g.IntN(int(catalog.Purging))), g.IntN(10)
	if g.process != nil {
		g.killAfter(receipt.ID, int(stage))
		return
	} else if roll >= 6 {
		return
	}
	g.node.Await("the erasure has come to its stage", func(s *state.State) bool {
		e, _ := s.ErasureOf(receipt.ID)
		return e.Stage >= stage
	})
	if roll == 0 {
		backup := g.node.SaveBackup()
		g.node.LoseState()
		_, err := g.node.Restore(node.RestoreOptions{File: backup})
		harness.Check(g.t, err)
	}
	g.node.Restart()
	if roll == 0 {
		g.node.UseModel(fmt.Sprintf(drawnBook, g.mode, g.score))
	}
}

// killAfter kills the node once an erasure has opened so many jobs, or has ended.
func (g *game) killAfter(request uint64, jobs int) {
	harness.Eventually(g.t, "the erasure has come that far", func() bool {
		receipt, err := g.node.Receipt(harness.Context(g.t), request)
		listed, listErr := g.node.Jobs(harness.Context(g.t), 100)
		harness.Check(g.t, errors.Join(err, listErr))
		listed = slices.DeleteFunc(listed, func(job client.Job) bool {
			return job.OpenedAt.Before(receipt.AskedAt) || (job.Kind != catalog.EraseJob && job.Kind != catalog.PurgeJob)
		})
		return len(listed) >= jobs || receipt.Status == client.ErasureDone
	})
	g.process.Crash()
}

func (g *game) erasedValues() (values []string) {
	for _, person := range g.erased {
		for _, value := range g.values[person] {
			backward := []byte(value)
			slices.Reverse(backward)
			values = append(values, value, string(backward))
		}
	}
	return values
}

func (g *game) equal(what, got, plain string) {
	g.t.Helper()
	for _, value := range g.erasedValues() {
		plain = strings.ReplaceAll(strings.ReplaceAll(plain, `{"pet":"`+value+`"}`, "null"), `"`+value+`"`, "null")
	}
	if got != plain {
		g.t.Fatalf("%s differ, with %v erased:\n got %s\nwant %s", what, g.erased, got, plain)
	}
}

func (g *game) compare(document, what string, at time.Time) {
	g.t.Helper()
	var got, plain strings.Builder
	_, err := g.node.Export(harness.Context(g.t), document, at, &got)
	_, plainErr := g.plain.Export(harness.Context(g.t), document, at, &plain)
	harness.Check(g.t, errors.Join(err, plainErr))
	g.equal(what, got.String(), plain.String())
}

func (g *game) check() {
	for _, id := range g.requests {
		if receipt, err := g.node.AwaitReceipt(harness.Context(g.t), id); err != nil || receipt.Status != client.ErasureDone {
			jobs, _ := g.node.Jobs(harness.Context(g.t), 5)
			g.t.Fatalf("the receipt is %+v, %v; the jobs are %+v", receipt, err, jobs)
		}
	}
	for _, document := range []string{"policy", "card"} {
		g.compare(document, "the documents", time.Time{})
		for i, moment := range g.moments {
			g.compare(document, fmt.Sprint("the documents after delivery ", i+1), moment)
		}
	}
	for _, query := range []string{
		"select id, name, score, _extra from history.party order by _delivery, _line",
		"select id, party, street from history.address order by _delivery, _line",
		"select * from named order by id",
	} {
		g.equal("the rows of "+query, g.node.Rows(query), g.plain.Rows(query))
	}
	g.node.Verified("policy")
	// A file that has brought them since the last purge has been let go of, and goes with the next sweep.
	receipt, err := g.node.Erase(harness.Context(g.t), "person", client.People{Keys: [][]string{{"99"}}, Reason: "to have a purge", EvenIfUnknown: true})
	harness.Check(g.t, err)
	_, err = g.node.AwaitReceipt(harness.Context(g.t), receipt.ID)
	harness.Check(g.t, err)
	if found := Search(g.t, slices.Compact(g.erasedValues()), g.node.Config.Data); len(found) > 0 {
		g.t.Fatalf("values of %v are still stored: %v", g.erased, found)
	}
}

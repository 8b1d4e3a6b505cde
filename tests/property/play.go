package property

import (
	"maps"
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
	"dossier/tests/oracle"
)

const steps = 40

type game struct {
	dice
	t      *testing.T
	node   *harness.Node
	ledger oracle.Ledger
	ids    []uint64 // of ledger.Deliveries
	// sent holds the files sent under the model in force, for sending again.
	sent [][]oracle.File
	// moments has one for each check.
	moments []moment
}

// Play runs the series of steps that the seed draws, checking the node as it goes.
func Play(t *testing.T, seed uint64, configure ...func(*node.Config)) {
	g := &game{dice: dice{Rand: rand.New(rand.NewPCG(seed, 0))}, t: t}
	g.linkType = pick(g.dice, "bigint", "text")
	g.ledger.Model = g.model()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the model:\n%s\nreplay with: go test ./tests/property -seed %d -runs 1", g.ledger.Model.YAML(), seed)
		}
	})
	g.node = harness.Start(t, append(configure, func(c *node.Config) { c.Sizes, c.SweepEvery = g.sizes(), 50*time.Millisecond })...)
	g.node.UseModel(g.ledger.Model.YAML())
	backup := g.node.SaveBackup()
	for range steps {
		switch roll := g.IntN(100); {
		case roll < 2:
			g.settle()
			g.revertSome()
			g.check()
		case roll < 62:
			g.deliver(g.newFiles())
		case roll < 70:
			g.sendAgain()
		case roll < 73:
			g.node.Restart()
		case roll < 75:
			g.restore(backup)
		case roll < 79:
			g.decideHeld()
		case roll < 86:
			g.applyAnother()
		default:
			g.check()
		}
	}
	g.check()
	g.revertSome()
	g.check()
	g.checkRebuild()
	g.checkPast()
}

// applyAnother changes the model, and half the time reverts deliveries while that is under way.
func (g *game) applyAnother() {
	reverts := g.chance(50)
	if reverts {
		g.settle()
	}
	g.alter(g.ledger.Model)
	g.sent = nil
	change, err := g.node.ApplyConfirmed(harness.Context(g.t), []model.File{{Name: "model.yaml", Text: g.ledger.Model.YAML()}})
	harness.Check(g.t, err)
	if reverts {
		g.revertSome()
	}
	change, err = g.node.AwaitModel(harness.Context(g.t), change.Version)
	if err != nil || change.Status != client.ModelApplied {
		g.t.Fatalf("the model is %s: %+v, %v", change.Status, change.Error, err)
	}
	if reverts {
		g.check()
	}
}

// restore loses the node's state, with deliveries under way, and has only a backup from before the first.
func (g *game) restore(backup string) {
	g.node.LoseState()
	_, err := g.node.Restore(node.RestoreOptions{File: backup})
	harness.Check(g.t, err)
	g.node.Restart()
	g.node.UseModel(g.ledger.Model.YAML())
}

// revertSome leaves the oracle as if those deliveries had never come.
func (g *game) revertSome() {
	for i, d := range g.ledger.Deliveries {
		if d.Status == "served" && g.chance(15) {
			// It is refused for the moment in which its record is being archived.
			harness.Eventually(g.t, "the revert is taken", func() bool {
				_, err := g.node.Revert(harness.Context(g.t), g.ids[i])
				return err == nil
			})
			g.ledger.Revert(d)
		}
	}
}

func (g *game) newFiles() (files []oracle.File) {
	for i := range pick(g.dice, 1, 1, 2, 4) {
		files = append(files, g.file(pick(g.dice, g.ledger.Model.Declared()...), i))
	}
	return files
}

// deliver does not wait, so deliveries are batched, overtake each other and meet restarts and applies half done.
func (g *game) deliver(files []oracle.File) {
	var uploads []client.Upload
	for _, f := range files {
		uploads = append(uploads, client.Bytes(f.Name, []byte(f.Bytes)))
	}
	d, err := g.node.Deliver(harness.Context(g.t), uploads, client.DeliverOptions{})
	harness.Check(g.t, err)
	g.ledger.Deliver(files)
	g.ids, g.sent = append(g.ids, d.ID), append(g.sent, files)
}

func (g *game) sendAgain() {
	if len(g.sent) == 0 {
		return
	}
	files := slices.Clone(pick(g.dice, g.sent...))
	if g.chance(30) {
		files[0].Name = strings.Replace(files[0].Name, "-", "-9", 1)
	}
	g.deliver(files)
}

func (g *game) settle() {
	for i, want := range g.ledger.Deliveries {
		if got := g.node.Settled(g.ids[i]); string(got.Status) != want.Status {
			g.t.Fatalf("delivery %d is %s, want %s: %+v", got.ID, got.Status, want.Status, got.Error)
		}
	}
}

func (g *game) decideHeld() {
	g.settle()
	for i, d := range g.ledger.Deliveries {
		if d.Status != "held" {
			continue
		}
		var err error
		if g.chance(75) && g.stillFits(d) {
			_, err = g.node.Release(harness.Context(g.t), g.ids[i])
			g.ledger.Release(d)
		} else {
			_, err = g.node.Discard(harness.Context(g.t), g.ids[i])
			d.Status = "rejected"
		}
		harness.Check(g.t, err)
		g.settle()
	}
}

// stillFits reports whether all tables of the delivery are in the model, and none now demands the column that its file may lack.
func (g *game) stillFits(d *oracle.Delivery) bool {
	return !slices.ContainsFunc(d.Files, func(f oracle.File) bool {
		t := g.ledger.Model.Table(f.Table)
		return t.Removed || t.Column(laterColumn.Name).Type != ""
	})
}

func (g *game) check() {
	g.settle()
	g.moments = append(g.moments, moment{time.Now(), g.ledger.Snapshot()})
	reader := g.node.As(model.Reader)
	for _, d := range g.ledger.Model.Documents {
		g.compare(g.node, d.Name, g.ledger.Build(d, false))
		g.compare(reader, d.Name, g.ledger.Build(d, true))
	}
	g.node.AwaitIdle()
	health, err := g.node.Health(harness.Context(g.t))
	harness.Check(g.t, err)
	for i, d := range g.ledger.Model.Documents {
		if got, want := health.Documents[i].Orphans, g.ledger.Build(d, false).Orphans; !maps.Equal(got, want) {
			g.t.Fatalf("%s has orphans %v, want %v", d.Name, got, want)
		}
	}
	for i, table := range health.Tables {
		if want := len(g.ledger.Current(g.ledger.Model.Declared()[i].Name)); table.Rows != int64(want) {
			g.t.Fatalf("table %s has %d rows, want %d", table.Name, table.Rows, want)
		}
	}
}

func (g *game) compare(as *harness.Node, document string, want oracle.Documents) {
	lines, skipped := as.Exported(document)
	got := slices.Sorted(strings.SplitSeq(lines, "\n"))[1:]
	for i := range max(len(got), len(want.Lines)) {
		if got, want := append(got, "none")[min(i, len(got))], append(want.Lines, "none")[min(i, len(want.Lines))]; got != want {
			g.t.Fatalf("%s differs from the oracle:\n got %s\nwant %s", document, got, want)
		}
	}
	if skipped != want.Conflicts {
		g.t.Fatalf("%s differs from the oracle: %d conflicts, want %d", document, skipped, want.Conflicts)
	}
}

func (g *game) checkRebuild() {
	for _, d := range g.ledger.Model.Documents {
		incremental, _ := g.node.Exported(d.Name)
		g.node.Verified(d.Name)
		_, err := g.node.RunJob(harness.Context(g.t), catalog.RebuildJob, d.Name)
		harness.Check(g.t, err)
		if rebuilt, _ := g.node.Exported(d.Name); rebuilt != incremental {
			g.t.Fatalf("%s differs from a full rebuild:\n%s\n%s", d.Name, incremental, rebuilt)
		}
	}
	g.check()
}

// Package terabyte takes a book of 24 billion rows through the real planner, on 50 simulated nodes, and measures what Raft would carry.
// No row is written. The workers invent the records of the files that they would write, and split, join and list those with the real code.
package terabyte

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/planner"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/model/parse"
)

var days = flag.Int("days", 20, "how many days of files follow the first load")

const (
	bookRows     = 24_000_000_000
	tables       = 50
	nodes, slots = 50, 8
	// The first load comes in files of this many rows, about 2.5 GB, so that every slot has one to convert.
	rowsInOriginal = 60_000_000
	// A day changes one row in this many.
	changedShare = 1000

	// A day's delivery to all 50 tables rewrites the record of each, with its few newest runs, and pins them for a build.
	largestFirstEntry, largestEntry = 512 << 10, 1 << 20
	largestState                    = 8 << 20
	// largestIdle is for the state once all work has ended.
	largestIdle = 2 << 20
)

// rowsOf gives the first table a third of the book, as a large child table has, and shares the rest evenly.
func rowsOf(number int) int64 {
	if number == 1 {
		return bookRows / 3
	}
	return (bookRows - bookRows/3) / (tables - 1)
}

// Every table but the root has a second index, whose keys are in no relation to its own. That leaves the most runs.
func bookModel(t *testing.T) *model.Model {
	var declared, nested strings.Builder
	for number := range tables {
		fmt.Fprintf(&declared, "  t%d: {key: [id], columns: {id: bigint, policy_id: bigint, amount: bigint}}\n", number)
		if number > 0 {
			fmt.Fprintf(&nested, "      t%d: {many: t%[1]d, join: {id: policy_id}}\n", number)
		}
	}
	text := "tables:\n" + declared.String() + "documents:\n  policy:\n    table: t0\n    key: [id]\n    nest:\n" + nested.String()
	m, err := parse.Model([]model.File{{Name: "model.yaml", Text: text}}, nil)
	check(t, err)
	return m
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sizeOf(value any) int {
	text, _ := json.Marshal(value)
	return len(text)
}

type cluster struct {
	*testing.T
	workers
	state *state.State
	now   time.Time

	entries, mostEntry, mostState, mostTasks int
	longestPass                              time.Duration
	// largest says what the largest entry has.
	largest string
}

// decide makes one entry of the commands, as the leader does.
func (c *cluster) decide(commands ...plan.Command) {
	draft, started := c.state.Draft(), time.Now()
	_, err := planner.Run(draft, commands, c.now, plan.Settings{Sizes: catalog.DefaultSizes(), Retention: 90 * 24 * time.Hour})
	check(c.T, err)
	c.longestPass = max(c.longestPass, time.Since(started))
	entry := draft.EntryFrom(c.state)
	if entry == nil {
		return
	}
	c.state, err = c.state.Apply(entry)
	check(c.T, err)
	c.entries++
	if size := sizeOf(entry); size > c.mostEntry {
		c.mostEntry, c.largest = size, sizesIn(entry)
	}
	if c.mostEntry > largestEntry || (c.mostEntry > largestFirstEntry && c.state.Cluster.Delivery == 1) {
		c.Fatalf("entry %d has %d bytes: %s", c.entries, c.mostEntry, c.largest)
	}
}

func sizesIn(entry *state.Entry) (text string) {
	for name, records := range entry.Records {
		text += fmt.Sprintf("%s: %d records, %d bytes; ", name, len(records), sizeOf(records))
	}
	return text
}

// finishWork ends the tasks that run, in groups as large as the leader's, until there are none.
func (c *cluster) finishWork(measures bool) {
	const mostInGroup = 64
	for c.state.Jobs.Len() > 0 {
		c.now = c.now.Add(time.Second)
		c.mostTasks = max(c.mostTasks, c.state.Tasks.Len())
		var group, alone []plan.Command
		for task := range c.state.Tasks.All() {
			if task.Fence == 0 {
				continue
			}
			report := &plan.Report{Job: task.Job, Task: task.Number, Partition: task.Partition, Fence: task.Fence, Result: c.run(c.state, task)}
			if command := (plan.Command{Report: report}); planner.MayJoinGroup(command) {
				group = append(group, command)
			} else {
				alone = append(alone, command)
			}
		}
		if group == nil && alone == nil {
			c.Fatalf("%d jobs have no task that runs", c.state.Jobs.Len())
		}
		for commands := range slices.Chunk(group, mostInGroup) {
			c.decide(commands...)
		}
		for _, command := range alone {
			c.decide(command)
		}
		if measures {
			c.mostState = max(c.mostState, sizeOf(c.state.Snapshot()))
		}
	}
}

// deliver lands all of one day's files as one delivery. Day 0 is the whole book.
func (c *cluster) deliver(day int) {
	land := &plan.Land{Node: "node-0"}
	for number, t := range c.state.Model().Tables {
		rows, files := rowsOf(number)/changedShare, int64(1)
		if day == 0 {
			files = (rowsOf(number) + rowsInOriginal/2) / rowsInOriginal
			rows = rowsOf(number) / files
		}
		for file := range files {
			raw := catalog.File{Name: catalog.NewRawName(c.state.Cluster.Fence), Bytes: rows * bytesPerRow}
			c.originals[raw.Name] = original{rows: rows, from: file * rows, to: (file + 1) * rows}
			if day > 0 {
				c.originals[raw.Name] = original{rows: rows, to: rowsOf(number)}
			}
			name := fmt.Sprintf("%s_%d_%d.csv", t.Name, day, file)
			land.Parts = append(
				land.Parts,
				catalog.Part{Table: t.ID, TableName: t.Name, Name: name, Raw: raw, SHA256: fmt.Sprintf("%064x", raw.Name[len(raw.Name)-16:])},
			)
		}
	}
	land.Archived = c.state.Cluster.Archived
	c.decide(plan.Command{Land: land})
	id := c.state.Cluster.Delivery
	c.finishWork(day%30 == 0)
	if d := c.state.Delivery(id); d != nil && d.Status != catalog.Served {
		c.Fatalf("the delivery of day %d is %s: %v", day, d.Status, d.Problem)
	}
}

func TestATerabyteKeepsEntriesAndTheStateSmall(t *testing.T) {
	c := &cluster{T: t, workers: newWorkers(t), state: state.New(), now: time.Unix(1_800_000_000, 0)}
	c.decide(plan.Command{Found: &plan.Found{ID: "cluster", Node: "node-0"}})
	c.decide(plan.Command{ClaimStore: &plan.ClaimStore{Node: "node-0", Label: "store"}})
	for number := range nodes {
		id := fmt.Sprint("node-", number)
		c.decide(plan.Command{Admit: &plan.Admit{Node: id, Address: id}})
		c.decide(
			plan.Command{
				UpdateNode: &plan.UpdateNode{Node: id, NodeInfo: catalog.NodeInfo{Address: id, Session: "1", Slots: slots, Fit: true, Store: "store"}},
			},
		)
	}
	c.decide(plan.Command{Propose: &plan.Propose{Model: bookModel(t)}})
	c.finishWork(true)

	mostIdle := 0
	for day := range 1 + *days {
		c.deliver(day)
		c.now = c.now.Add(24 * time.Hour)
		mostIdle = max(mostIdle, sizeOf(c.state.Snapshot()))
		if day == 0 || day == *days {
			t.Logf("day %d: %d entries; the largest has %d KiB. The state has %d KiB, and has had %d KiB and %d tasks. The longest pass took %v",
				day, c.entries, c.mostEntry>>10, sizeOf(c.state.Snapshot())>>10, c.mostState>>10, c.mostTasks, c.longestPass)
		}
	}
	if c.mostState > largestState || mostIdle > largestIdle {
		t.Errorf("the state has had %d bytes, and %d when idle", c.mostState, mostIdle)
	}
	t.Log("the largest entry has", c.largest)
	var rows int64
	files, mostRuns := 0, 0
	for stored := range c.state.Tables.All() {
		if stored.ID != catalog.LedgerTable {
			rows += stored.Rows
		}
		for _, runs := range stored.Indexes {
			files, mostRuns = files+catalog.Count(slices.Concat(runs...)), max(mostRuns, runs.Depth())
		}
	}
	t.Logf("%d rows in %d files; an index has up to %d runs", rows, files, mostRuns)
	if rows < bookRows*999/1000 || rows > bookRows || mostRuns > 20 {
		t.Errorf("the tables have %d rows, and up to %d runs", rows, mostRuns)
	}
}

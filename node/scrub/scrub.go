// Package scrub finds damaged files in the lake: tables' files, manifests, and the files that deliveries keep.
//
// It only reports. It removes and repairs nothing, since what becomes of a damaged file is the planner's to decide.
// Only a *lake.DamageError counts as damage, so an outage gives no findings.
package scrub

import (
	"errors"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/storage/lake"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

const (
	// A slow scrub rests this many times as long as it has read.
	restFactor = 9
	// One check reports this many damaged files at most, which bounds its entry. The next finds the rest.
	mostDamaged = 1000
)

// Check reads some of the files that a state lists.
type Check struct {
	Work  *table.Workspace
	State *state.State
	// Wants chooses the files by name.
	Wants func(name string) bool
	// Sums has it give checksums to files of the first release. That may write manifests, and so needs a task's workspace.
	Sums bool
	// Slow has it rest after each file, to leave the lake to other work.
	Slow bool

	findings catalog.Findings
	tally    catalog.Tally
}

// Part chooses a task's share of the files.
func Part(task *catalog.ScrubTask) func(name string) bool {
	return func(name string) bool { return xxhash.Sum64String(name)%uint64(task.Parts) == uint64(task.Part) }
}

// Run checks the files. What it gives is valid only if the workspace has not failed.
func (c *Check) Run() (*catalog.Findings, catalog.Tally) {
	c.findings.Summed = map[string]catalog.File{}
	listed := c.State.Files()
	// A file may be in a table's manifest, and in an older one that a job has pinned. The first finding counts, and must be the table's.
	inTables := state.FilesOf(slices.Collect(c.State.Tables.All()))
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(listed)), func(name string) bool { return inTables[name].Name != "" })
	maps.Copy(listed, inTables)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(inTables)), others) {
		if file := listed[name]; file.Lists > 0 {
			c.checkManifest(file)
		} else if isParquet(file) && c.Wants(name) {
			c.sum(file, c.inspect(file, catalog.Damage{}))
		}
	}
	c.checkDeliveries()
	return &c.findings, c.tally
}

// isParquet tells tables' files from those that deliveries keep, which are checked by way of their deliveries.
func isParquet(file catalog.File) bool { return strings.HasSuffix(file.Name, ".parquet") }

func (c *Check) sum(before, after catalog.File) {
	if c.Sums && before.Checksum != after.Checksum {
		c.findings.Summed[before.Name] = after
	}
}

func (c *Check) checkManifest(manifest catalog.File) {
	if c.Wants(manifest.Name) {
		c.inspect(manifest, catalog.Damage{})
	}
	files, err := c.Work.ReadManifest(c.Work.Context(), manifest)
	if c.Wants(manifest.Name) {
		c.note(manifest.Name, catalog.Damage{}, err)
	}
	if errors.As(err, new(*lake.DamageError)) || c.Work.Failed(err) {
		return
	}
	// One task takes all of a manifest without checksums, and writes it anew with them.
	rewrites := c.Sums && (manifest.Checksum == "" || slices.ContainsFunc(files, table.LacksChecksum))
	for i, file := range files {
		if isParquet(file) && ((rewrites && c.Wants(manifest.Name)) || (!rewrites && c.Wants(file.Name))) {
			files[i] = c.inspect(file, catalog.Damage{Manifest: manifest.Name})
		}
	}
	damaged := slices.ContainsFunc(c.findings.Damaged, func(d catalog.Damage) bool { return d.Manifest == manifest.Name })
	if rewrites && c.Wants(manifest.Name) && !damaged {
		c.findings.Summed[manifest.Name] = c.Work.WriteManifest(files)
	}
}

// inspect returns the file's record, with checksums if it is sound.
func (c *Check) inspect(file catalog.File, as catalog.Damage) catalog.File {
	started := time.Now()
	summed, err := c.Work.Inspect(c.Work.Context(), file)
	c.tally.Files++
	if file.Lists == 0 {
		c.tally.Bytes += file.Bytes
		c.note(file.Name, as, err)
	}
	if !strings.HasPrefix(file.Name, catalog.CurrentZone) {
		c.Work.Lake.Evict(file.Name) // or it would push out the runs, which are in use
	}
	if c.Slow {
		select {
		case <-time.After(restFactor * time.Since(started)):
		case <-c.Work.Context().Done():
		}
	}
	return summed
}

// note records a file that is newly damaged, or one that was known as damaged and is sound again.
func (c *Check) note(name string, damage catalog.Damage, err error) {
	found, isDamage := errors.AsType[*lake.DamageError](err)
	switch known := c.State.Damage.Get(name) != nil; {
	case !isDamage && !c.Work.Failed(err) && known:
		c.findings.Sound = append(c.findings.Sound, name)
	case isDamage && !known && len(c.findings.Damaged) < mostDamaged:
		damage.Name, damage.Reason = name, found.Reason
		c.findings.Damaged = append(c.findings.Damaged, damage)
	}
}

func (c *Check) checkDeliveries() {
	s := c.State
	for _, d := range slices.AppendSeq(slices.Collect(s.Pending.All()), s.Ledger.All()) {
		c.checkDelivery(d)
	}
	// Damage to the ledger is a finding of its own, and must not fail the check.
	err := c.Work.Read(c.Work.Context(), func(work *table.Workspace) {
		for d := range (ledger.Reader{Work: work, Archive: s.Archive()}).Before(math.MaxUint64) {
			if s.Delivery(d.ID) == nil {
				c.checkDelivery(d)
			}
		}
	})
	if !errors.As(err, new(*lake.DamageError)) {
		c.Work.Failed(err)
	}
}

func (c *Check) checkDelivery(d *catalog.Delivery) {
	for _, file := range d.Stored() {
		switch as := (catalog.Damage{Delivery: d.ID}); {
		case d.DryRun || !c.Wants(file.Name) || c.Work.Failed(nil):
		case file.Packed:
			c.checkPacked(file, as)
		default:
			c.inspect(file, as)
		}
	}
}

func (c *Check) checkPacked(file catalog.File, as catalog.Damage) {
	var own error
	ofLedger := c.Work.Read(c.Work.Context(), func(work *table.Workspace) {
		var local *os.File
		local, own = (ledger.Reader{Work: work, Archive: c.State.Archive()}).Open(file)
		if own == nil {
			own = local.Close()
		}
	})
	if !errors.As(ofLedger, new(*lake.DamageError)) {
		c.tally.Files++
		c.note(file.Name, as, own)
	}
}

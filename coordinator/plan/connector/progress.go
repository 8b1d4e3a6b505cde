package connector

import (
	"cmp"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/hook"
	"dossier/model"
)

const (
	firstRetry    = time.Second
	longestRetry  = time.Minute
	batchesListed = 10
)

// Advance records an assignment's progress.
func Advance(p *plan.Draft, c *plan.Advance) error {
	a := p.Assignments.Get(c.Assignment)
	if a == nil || c.Step <= a.Step {
		return plan.Refuse(plan.Conflict, "assignment %d has ended or has gone on", c.Assignment)
	}
	p.Assignments.Edit(c.Assignment).Step = c.Step
	for _, progress := range c.Progress {
		stored := p.Connectors.Edit(progress.Connector)
		if string(progress.Position) == "null" {
			stored.Position = nil
		} else if progress.Position != nil {
			stored.Position = progress.Position
		}
		if !progress.Interim {
			setStatus(stored, progress.ConnectorStatus)
		}
		noteReplicated(p, p.Model().Connector(progress.Connector), stored, progress)
		if progress.Backfilled {
			stored.Backfill = ""
		}
	}
	if c.Ends {
		end(p, a, c.Error)
	}
	return nil
}

func setStatus(stored *catalog.Connector, status catalog.ConnectorStatus) {
	status.Shown = cmp.Or(status.Shown, stored.Shown)
	status.CurrentAt = cmp.Or(status.CurrentAt, stored.CurrentAt)
	stored.ConnectorStatus = status
	if status.Error == "" {
		stored.Failures = 0
	}
}

func end(p *plan.Draft, a *catalog.Assignment, failure string) {
	p.Assignments.Delete(a.Fence)
	for _, name := range a.Connectors {
		c, stored := p.Model().Connector(name), p.Connectors.Edit(name)
		if failure == "" && (stored.Error == "" || c.Schedule == nil) {
			stored.RanAt, stored.NextAt = a.StartedAt, nextRun(c, a.StartedAt)
			continue
		}
		stored.Error = cmp.Or(failure, stored.Error)
		stored.NextAt = p.RetryAt(stored.Failures, firstRetry, longestRetry)
		stored.Failures++
	}
}

func noteReplicated(p *plan.Draft, c *model.Connector, stored *catalog.Connector, progress catalog.Progress) {
	switch progress.Pin {
	case catalog.PinAfresh:
		stored.Sent = catalog.Pinned{}
		fallthrough
	case catalog.PinCurrent:
		stored.Sending = catalog.Pinned{Model: p.Cluster.Model, Rows: slices.Clone(p.Table(c.Table.ID).Indexes[model.KeyIndex]), At: p.Now}
	case catalog.PinSent:
		stored.Sent, stored.Sending = stored.Sending, catalog.Pinned{}
	}
	if b := progress.Batch; b != nil {
		others := slices.DeleteFunc(stored.Batches, func(other catalog.Batch) bool { return other.Job == b.Job })
		stored.Batches = slices.Concat(others[max(0, len(others)+1-batchesListed):], []catalog.Batch{*b})
	}
	for _, id := range progress.Purged {
		if e := p.Erasing.Edit(id); e != nil {
			e.Replicas = slices.DeleteFunc(e.Replicas, func(name string) bool { return name == c.Name })
		}
	}
	if progress.Moved {
		stored.MovedAt = p.Now
		if c.Table != nil {
			hook.NoteNewData(p, c.Table, c.Replica)
		}
	}
}

// NoteLanding moves a source's positions past a delivery of these tables.
func NoteLanding(p *plan.Draft, c *plan.Land, tables []int) error {
	for _, table := range tables {
		name := model.ConnectorOf(table)
		if p.Model().Connector(name) == nil {
			return plan.Refuse(plan.Conflict, "a table of this delivery no longer comes from a source; declare it as it was")
		}
		if stored := p.Connectors.Edit(name); c.Retry == 0 {
			stored.MovedAt = p.Now
		}
	}
	if c.Advance == nil {
		return nil
	}
	return Advance(p, c.Advance)
}

package plan

import (
	"cmp"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/model"
)

const (
	firstFlowRetry = time.Second
	lastFlowRetry  = time.Minute
)

// Advance is a shift's word on its flows. Inside a Land, it takes effect with the delivery.
type Advance struct {
	Assignment uint64 `json:"Shift"`
	Step       uint64
	Progress   []catalog.Progress
	// Ends is the shift's last word. Error is then why all its flows failed, if they did.
	Ends  bool
	Error string
}

func (p *planner) advance(c *Advance) error {
	shift := p.Assignments.Get(c.Assignment)
	if shift == nil || c.Step <= shift.Step {
		return refuse(Conflict, "shift %d has ended or has gone on", c.Assignment)
	}
	p.Assignments.Edit(c.Assignment).Step = c.Step
	for _, progress := range c.Progress {
		flow := p.Connectors.Edit(progress.Connector)
		if string(progress.Position) == "null" {
			flow.Position = nil
		} else if progress.Position != nil {
			flow.Position = progress.Position
		}
		if !progress.Interim {
			progress.Shown, progress.CurrentAt = cmp.Or(progress.Shown, flow.Shown), cmp.Or(progress.CurrentAt, flow.CurrentAt)
			if flow.ConnectorStatus = progress.ConnectorStatus; progress.Error == "" {
				flow.Failures = 0
			}
		}
		p.noteReplicated(p.Model().Connector(progress.Connector), flow, progress)
		if progress.Backfilled {
			flow.Backfill = ""
		}
	}
	if c.Ends {
		p.endShift(shift, c.Error)
	}
	return nil
}

func (p *planner) endShift(shift *catalog.Assignment, failure string) {
	p.Assignments.Delete(shift.Fence)
	for _, name := range shift.Connectors {
		f, flow := p.Model().Connector(name), p.Connectors.Edit(name)
		if failure == "" && (flow.Error == "" || f.Schedule == nil) {
			flow.RanAt, flow.NextAt = shift.StartedAt, nextRun(f, shift.StartedAt)
			continue
		}
		flow.Error, flow.NextAt = cmp.Or(failure, flow.Error), p.retryAt(flow.Failures, firstFlowRetry, lastFlowRetry)
		flow.Failures++
	}
}

// takeFromSource is the part of a landing that is particular to sources.
func (p *planner) takeFromSource(c *Land, d *catalog.Delivery) error {
	for _, table := range d.Tables() {
		if p.Model().Connector(model.ConnectorOf(table)) == nil {
			return refuse(Conflict, "a table of this delivery no longer comes from a source; declare it as it was")
		}
		if flow := p.Connectors.Edit(model.ConnectorOf(table)); c.Retry == 0 {
			flow.MovedAt = p.now
		}
	}
	if d.Admitted = true; c.Advance == nil {
		return nil
	}
	return p.advance(c.Advance)
}

// isPull reports whether a table's deliveries are pulls, each of which is compared with what the one before has left.
func (p *planner) isPull(table int) bool {
	f := p.Model().Connector(model.ConnectorOf(table))
	return f != nil && f.Schedule != nil
}

// pullAfresh follows a discarded pull, whose rows lie before the position that it has left.
func (p *planner) pullAfresh(d *catalog.Delivery) {
	for _, table := range d.Tables() {
		if name := model.ConnectorOf(table); d.Source != "" && p.isPull(table) {
			_ = p.backfill(p.Model().Connector(name), p.Connectors.Edit(name), Backfill) // a pull can always start afresh
		}
	}
}

const batchesKept = 10

func (p *planner) noteReplicated(f *model.Connector, flow *catalog.Connector, progress catalog.Progress) {
	switch progress.Pin {
	case catalog.PinAfresh:
		flow.Sent = catalog.Pinned{}
		fallthrough
	case catalog.PinCurrent:
		flow.Sending = catalog.Pinned{Model: p.Cluster.Model, Rows: slices.Clone(p.Table(f.Table.ID).Indexes[model.KeyIndex]), At: p.now}
	case catalog.PinSent:
		flow.Sent, flow.Sending = flow.Sending, catalog.Pinned{}
	}
	if b := progress.Batch; b != nil {
		others := slices.DeleteFunc(flow.Batches, func(other catalog.Batch) bool { return other.Job == b.Job })
		flow.Batches = slices.Concat(others[max(0, len(others)+1-batchesKept):], []catalog.Batch{*b})
	}
	if progress.Moved {
		if flow.MovedAt = p.now; f.Table != nil {
			p.noteNewData(f.Table, f.Replica)
		}
	}
}

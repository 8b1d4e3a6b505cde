package intake

import (
	"context"
	"errors"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/storage/table"
)

// AppendAudit lands the files that write makes as a part of the audit log. It has the contract of audit.Log's Append.
func (in *Intake) AppendAudit(ctx context.Context, write func(*table.Workspace) []catalog.File) error {
	if err := in.Health.LakeError(); err != nil {
		return err
	}
	work, release := in.Begin(ctx)
	defer release()
	command := plan.Command{Audit: &plan.Audit{Node: in.Coordinator.Node, Files: write(work)}}
	if err := work.Settle(); err != nil {
		return err
	}
	for ; ; time.Sleep(100 * time.Millisecond) {
		if _, err := in.Coordinator.Do(ctx, command); err == nil || errors.As(err, new(*plan.Refusal)) || ctx.Err() != nil {
			return err
		}
	}
}

package worker

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/node/scrub"
	"dossier/storage/lake"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

// Suspects are looked at no more often than this, since each look goes through the whole ledger.
const suspectsEvery = 200 * time.Millisecond

// CheckSuspects finds out whether the files that readers have failed on are damaged in the lake, and tells the leader.
// One that is missed is named again by the next reader.
func (w *Worker) CheckSuspects(ctx context.Context, suspects <-chan string) {
	for {
		names := map[string]bool{}
		select {
		case <-ctx.Done():
			return
		case name := <-suspects:
			names[name] = true
		}
		for len(suspects) > 0 {
			names[<-suspects] = true
		}
		started, s := time.Now(), w.Coordinator.State()
		maps.DeleteFunc(names, func(name string, _ bool) bool { return s.Damage.Get(name) != nil })
		if len(names) == 0 || w.LakeError() != nil {
			continue
		}
		var findings *catalog.Findings
		err := w.Files.Read(ctx, func(work *table.Workspace) {
			findings, _ = (&scrub.Check{Work: work, State: s, Wants: func(name string) bool { return names[name] }}).Run()
		})
		if err == nil && w.confirm(findings) {
			_, _ = w.Coordinator.Do(ctx, plan.Command{ReportDamage: findings})
		}
		select {
		case <-ctx.Done():
		case <-time.After(max(suspectsEvery, 4*time.Since(started))):
		}
	}
}

// confirm drops the files that have left the state during the check, and so may have been swept. It logs the rest, and reports whether there are any.
func (w *Worker) confirm(findings *catalog.Findings) bool {
	if len(findings.Damaged) == 0 {
		return false
	}
	s := w.Coordinator.State()
	listed := s.Files()
	findings.Damaged = slices.DeleteFunc(findings.Damaged, func(d catalog.Damage) bool {
		if d.Delivery != 0 && s.Delivery(d.Delivery) == nil {
			return !w.isStillDamaged(s, d)
		}
		return listed[d.ListedAs()].Name == ""
	})
	for _, d := range findings.Damaged {
		w.Log.Error("a stored file is damaged", "file", d.Name, "cause", d.Reason)
	}
	return len(findings.Damaged) > 0
}

// isStillDamaged looks at an archived delivery's file by a later state, since it may have moved into the ledger meanwhile.
func (w *Worker) isStillDamaged(s *state.State, d catalog.Damage) (damaged bool) {
	_ = w.Files.Read(context.Background(), func(work *table.Workspace) { // after a failure, the next check finds it
		archive := ledger.Reader{Work: work, Archive: s.Archive()}
		for _, file := range cmp.Or(archive.Delivery(d.Delivery), &catalog.Delivery{}).Stored() {
			if file.Name != d.Name {
				continue
			}
			local, err := archive.Open(file)
			damaged = errors.As(err, new(*lake.DamageError)) && work.Err() == nil
			_ = local.Close()
		}
	})
	return damaged
}

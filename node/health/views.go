package health

import (
	"slices"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/plan/view"
	"dossier/coordinator/state"
)

func describe(p *catalog.Problem, withValues bool) string {
	if p == nil {
		return ""
	}
	return p.Describe(withValues)
}

// Views lists the model's views. An error quotes DuckDB only if withValues is set, since its message may hold PII.
func Views(s *state.State, withValues bool) []client.View {
	views := []client.View{}
	for _, t := range s.Model().Views {
		v := client.View{Name: t.Name, Layer: string(t.View.Layer), Materialized: t.View.Materialize, Current: true}
		if stored := s.Table(t.ID); v.Materialized {
			v.Rows, v.RefreshedAt, v.Error = &stored.Rows, stored.UpdatedAt, describe(stored.Problem, withValues)
			lag := view.Age(s, s.Model().MaterialisedBehind([]string{t.Name}), time.Now())
			v.Current = stored.Problem == nil && view.Through(s, t) == s.Cluster.Commit && lag == 0
			v.Incremental, v.Upkeep, v.LagSeconds = t.View.Plan.IsIncremental(), t.View.Upkeep(), lag.Round(time.Millisecond).Seconds()
		}
		views = append(views, v)
	}
	return views
}

// Checks lists the model's checks, with their latest results.
func Checks(s *state.State, withValues bool) []client.CheckResult {
	results := []client.CheckResult{}
	for _, t := range s.Model().Relations() {
		checked := s.Table(t.ID).Checked
		for _, check := range t.Checks {
			r := client.CheckResult{Relation: t.Name, Name: check.Name, SQL: check.SQL, Status: client.CheckPending}
			i := slices.IndexFunc(checked.Results, func(c catalog.CheckResult) bool { return c.Name == check.Name })
			if i >= 0 && checked.Model == s.Cluster.Model {
				found := checked.Results[i]
				r.Status, r.CheckedAt = client.CheckPassed, checked.At
				r.FailingRows, r.Error = found.Failing, describe(found.Problem, withValues)
				if found.Failing > 0 || found.Problem != nil {
					r.Status = client.CheckFailed
				}
			}
			results = append(results, r)
		}
	}
	return results
}

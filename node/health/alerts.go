package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/model"
)

const (
	// A task or a source that has failed this often needs a person.
	worryingFailures = 3
	// A batch whose marker has not come after this long has likely been forgotten.
	batchPatience = 6 * time.Hour
	// A node that was stopped in good order may be being upgraded.
	restartPatience = 10 * time.Minute
)

// Alerts lists what needs a person, for the status and for alerts alike.
func Alerts(s *state.State) []catalog.Alert {
	return slices.Concat(lostNodes(s), damageAlerts(s), failingJobs(s), failedViews(s), refusedDeliveries(s), openRows(s),
		quietSenders(s), sourceAlerts(s), replicaAlerts(s), failedChecks(s))
}

// about starts a trouble of something that the model names.
func about(kind model.AlertKind, subject, has, remedy, ended string) catalog.Alert {
	return catalog.Alert{Kind: kind, ID: string(kind) + " " + subject + " " + ended, Text: subject + " " + has, Remedy: remedy, Ended: subject + " " + ended}
}

func lostNodes(s *state.State) (troubles []catalog.Alert) {
	for node := range s.Nodes.All() {
		if !node.AwaySince.IsZero() && (node.Session != "" || time.Since(node.AwaySince) > restartPatience) {
			t := about(model.NodeAlert, fmt.Sprintf("node %s (%s)", node.ID, node.Host), "is lost",
				"start it, or if it is gone for good, run `dossier cluster remove "+node.ID+"`", "is back, or has been removed")
			t.Quiet = true // the status has more to say of nodes
			troubles = append(troubles, t)
		}
	}
	return troubles
}

func failingJobs(s *state.State) (troubles []catalog.Alert) {
	for job := range s.Jobs.All() {
		for task := range s.TasksOf(job.ID) {
			if task.Result == nil && task.Failures >= worryingFailures && task.After == nil {
				t := about(model.JobAlert, fmt.Sprintf("job %d (%s, %s)", job.ID, job.Kind, job.Subject), fmt.Sprintf("has failed %d times", task.Failures), "see `dossier jobs`", "has ended")
				t.Cause, t.Grave = task.Error, true
				troubles = append(troubles, t)
				break
			}
		}
	}
	for _, a := range s.Model().Afters {
		if sequel := s.Hooks.Get(model.Fold(a.Name)); sequel != nil && sequel.Failed != 0 {
			troubles = append(troubles, about(model.JobAlert, "after "+a.Name, "has run out of retries",
				fmt.Sprintf("see `dossier jobs show %d`; it runs again with the next data", sequel.Failed), "has run well again"))
		}
	}
	return troubles
}

func failedViews(s *state.State) (troubles []catalog.Alert) {
	for _, v := range Views(s, false) {
		if v.Error != "" {
			t := about(model.JobAlert, "view "+v.Name, "keeps its old rows", "see `dossier views`", "is refreshed again")
			t.Cause, t.Grave = v.Error, true
			troubles = append(troubles, t)
		}
	}
	return troubles
}

// failedChecks goes by the last results, so that a new model ends no alert before the checks have run.
func failedChecks(s *state.State) (troubles []catalog.Alert) {
	for _, t := range s.Model().Relations() {
		for _, result := range s.Table(t.ID).Checked.Results {
			if (result.Failing > 0 || result.Problem != nil) && slices.ContainsFunc(t.Checks, func(c *model.Check) bool { return c.Name == result.Name }) {
				troubles = append(troubles, about(model.CheckAlert, "check "+result.Name+" of "+t.Name, "fails", "see `dossier checks`", "passes"))
			}
		}
	}
	return troubles
}

func refusedDeliveries(s *state.State) (troubles []catalog.Alert) {
	for d := range s.Pending.All() {
		if d.Status == catalog.Held {
			t := about(model.DeliveryAlert, fmt.Sprint("delivery ", d.ID), "is held", fmt.Sprintf("see `dossier deliveries show %d`, and release or discard it", d.ID), "is no longer held")
			t.Quiet = true // the status counts them
			troubles = append(troubles, t)
		}
	}
	for key, r := range s.Rejections.Keyed() {
		table, whose := s.Model().TableByID(r.Table), ""
		if table != nil {
			whose = " to table " + table.Name
		}
		if name := cmp.Or(r.Sender, r.Source); name != "" {
			whose = " from " + name + whose
		}
		troubles = append(troubles, catalog.Alert{
			Kind: model.DeliveryAlert, ID: "rejected " + key, Episode: r.First, Over: r.Over || (table == nil && r.Table != 0), Quiet: r.Source == "",
			Text: fmt.Sprintf("delivery %d%s was rejected", r.Last, whose), Remedy: fmt.Sprintf("see `dossier deliveries show %d`", r.Last),
			Ended: fmt.Sprintf("deliveries%s are no longer rejected; `dossier deliveries --status rejected` lists those that were not applied", whose),
		})
	}
	return troubles
}

// OpenRows counts each table's rows in quarantine that need a person, and lists their deliveries.
func OpenRows(s *state.State) (rows map[int]int64, deliveries map[int][]uint64) {
	rows, deliveries = map[int]int64{}, map[int][]uint64{}
	for q := range s.Quarantines.All() {
		if open := q.Open(); open > 0 {
			rows[q.Table], deliveries[q.Table] = rows[q.Table]+open, append(deliveries[q.Table], q.Delivery)
		}
	}
	return rows, deliveries
}

func openRows(s *state.State) (troubles []catalog.Alert) {
	rows, deliveries := OpenRows(s)
	for _, t := range s.Model().Tables {
		if ids := slices.Compact(deliveries[t.ID]); ids != nil {
			troubles = append(troubles, about(model.DeliveryAlert, "table "+t.Name, fmt.Sprintf("has open rows in quarantine: %d, the oldest of delivery %d", rows[t.ID], ids[0]),
				fmt.Sprintf("start with `dossier deliveries bad-rows %d`, and correct them or run `dossier deliveries dismiss %[1]d`", ids[0]), "has no open rows in quarantine"))
		}
	}
	return troubles
}

func lateSince(last time.Time, what string) string {
	if last.IsZero() {
		return "is late: nothing has come since it was declared, or all was rejected"
	}
	return "is late: " + what + " at " + last.Format(time.RFC3339)
}

func quietSenders(s *state.State) (troubles []catalog.Alert) {
	for _, sender := range sendersOf(s) {
		if sender.Late {
			troubles = append(troubles, about(model.LateAlert, "sender "+sender.Name, lateSince(sender.DeliveredAt, "it last delivered"), "ask them for their files", "has delivered again"))
		}
		for staged := range s.StagedBy(sender.Name) {
			if time.Since(staged.At) > batchPatience {
				t := about(model.LateAlert, "a file of sender "+sender.Name, "has waited for its marker since "+staged.At.Format(time.RFC3339), "ask them to close the batch", "waits no longer")
				t.Cause = staged.Name
				troubles = append(troubles, t)
				break
			}
		}
	}
	return troubles
}

func sourceAlerts(s *state.State) (troubles []catalog.Alert) {
	failing := map[string]int{}
	for _, table := range Sources(s) {
		subject := "table " + table.Table
		switch i, noted := failing[table.Source]; {
		case table.State == client.FlowStopped:
			t := about(model.SourceAlert, subject, "has stopped", "see `dossier sources`", "is read again")
			t.Cause, t.Grave = table.Error, true
			troubles = append(troubles, t)
		case table.State == client.FlowFailing && noted:
			troubles[i].Minor = troubles[i].Minor && table.Failures < worryingFailures
		case table.State == client.FlowFailing:
			t := about(model.SourceAlert, "source "+table.Source, "fails for "+subject, "see `dossier sources`", "works again")
			t.Cause, t.Minor = table.Error, table.Failures < worryingFailures
			failing[table.Source], troubles = len(troubles), append(troubles, t)
		}
		if table.Late {
			troubles = append(troubles, about(model.LateAlert, subject, lateSince(table.MovedAt, "its source last brought something"), "see `dossier sources`", "has new data again"))
		}
		if table.NewDeadLetters > 0 {
			troubles = append(troubles, about(model.DeadLettersAlert, subject, fmt.Sprint("has dead letters: ", table.NewDeadLetters),
				"see `dossier sources dead-letters "+table.Table+"`", "has no dead letters but dismissed ones"))
		}
	}
	return troubles
}

func replicaAlerts(s *state.State) (troubles []catalog.Alert) {
	noted := map[string]int{}
	for _, r := range Replicas(s) {
		has := map[string]string{client.FlowStopped: "has stopped for ", client.FlowFailing: "fails for "}[r.State]
		if has == "" && !r.Lagging {
			continue
		}
		lags := "lags for "
		if r.State == client.FlowPaused {
			lags = "is paused, and lags for "
		}
		t := about(model.ReplicaAlert, "replica "+r.Name, cmp.Or(has, lags)+r.Of, "see `dossier replicas`", "has caught up")
		t.Cause, t.Minor = r.Error, r.State == client.FlowFailing && !r.Lagging
		if i, found := noted[r.Name]; !found {
			noted[r.Name], troubles = len(troubles), append(troubles, t)
		} else if troubles[i].Minor {
			troubles[i] = t
		}
	}
	for _, f := range s.Model().Connectors {
		if flow := s.Connectors.Get(f.Name); f.Channel != nil && flow.Error != "" {
			troubles = append(troubles, catalog.Alert{Text: f.Subject + " fails", Cause: flow.Error, Remedy: "try it with `dossier alerts test`", Minor: true})
		}
	}
	return troubles
}

// attention puts troubles as the status has them.
func attention(troubles []catalog.Alert, grave bool) (lines []string) {
	for _, t := range troubles {
		if t.Grave == grave && !t.Quiet && !t.Over {
			lines = append(lines, strings.TrimSuffix(t.Text+": "+t.Cause, ": ")+"; "+t.Remedy)
		}
	}
	return lines
}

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
		lateSenders(s), sourceAlerts(s), replicaAlerts(s), failedChecks(s))
}

// newAlert makes an alert whose text is the subject and what it has, and whose closing message is the subject and ended.
func newAlert(kind model.AlertKind, subject, has, remedy, ended string) catalog.Alert {
	return catalog.Alert{Kind: kind, ID: string(kind) + " " + subject + " " + ended, Text: subject + " " + has, Remedy: remedy, Ended: subject + " " + ended}
}

func lostNodes(s *state.State) (alerts []catalog.Alert) {
	for node := range s.Nodes.All() {
		if !node.AwaySince.IsZero() && (node.Session != "" || time.Since(node.AwaySince) > restartPatience) {
			alert := newAlert(model.NodeAlert, fmt.Sprintf("node %s (%s)", node.ID, node.Host), "is lost",
				"start it, or if it is gone for good, run `dossier cluster remove "+node.ID+"`", "is back, or has been removed")
			alert.Quiet = true // the status has more to say of nodes
			alerts = append(alerts, alert)
		}
	}
	return alerts
}

func failingJobs(s *state.State) (alerts []catalog.Alert) {
	for job := range s.Jobs.All() {
		for task := range s.TasksOf(job.ID) {
			if task.Result == nil && task.Failures >= worryingFailures && task.Hook == nil {
				subject := fmt.Sprintf("job %d (%s, %s)", job.ID, job.Kind, job.Subject)
				alert := newAlert(model.JobAlert, subject, fmt.Sprintf("has failed %d times", task.Failures), "see `dossier jobs`", "has ended")
				alert.Cause, alert.Grave = task.Error, true
				alerts = append(alerts, alert)
				break
			}
		}
	}
	if problem := s.Cluster.Expiry.Problem; problem != "" {
		alert := newAlert(model.JobAlert, "the removal of what has had its time", "has failed",
			"mend the cause, and run `dossier expire`", "has run well again")
		alert.Cause = problem
		alerts = append(alerts, alert)
	}
	for _, a := range s.Model().Hooks {
		if hook := s.Hooks.Get(model.Fold(a.Name)); hook != nil && hook.Failed != 0 {
			alerts = append(alerts, newAlert(model.JobAlert, "after "+a.Name, "has run out of retries",
				fmt.Sprintf("see `dossier jobs show %d`; it runs again with the next data", hook.Failed), "has run well again"))
		}
	}
	return alerts
}

func failedViews(s *state.State) (alerts []catalog.Alert) {
	for _, v := range Views(s, false) {
		if v.Error != "" {
			alert := newAlert(model.JobAlert, "view "+v.Name, "keeps its old rows", "see `dossier views`", "is refreshed again")
			alert.Cause, alert.Grave = v.Error, true
			alerts = append(alerts, alert)
		}
	}
	for d := range s.Pending.All() {
		if d.Status == catalog.Accepted && d.Retries >= worryingFailures && d.Problem != nil {
			alert := newAlert(model.JobAlert, fmt.Sprint("delivery ", d.ID), "waits for a view",
				fmt.Sprintf("see `dossier deliveries show %d`", d.ID), "waits for a view no longer")
			alert.Cause, alert.Grave = d.Problem.Error(), true
			alerts = append(alerts, alert)
		}
	}
	return alerts
}

// failedChecks goes by the last results, so that a new model ends no alert before the checks have run.
func failedChecks(s *state.State) (alerts []catalog.Alert) {
	for _, t := range s.Model().Relations() {
		for _, result := range s.Table(t.ID).Checked.Results {
			if (result.Failing > 0 || result.Problem != nil) && slices.ContainsFunc(t.Checks, func(c *model.Check) bool { return c.Name == result.Name }) {
				alerts = append(alerts, newAlert(model.CheckAlert, "check "+result.Name+" of "+t.Name, "fails", "see `dossier checks`", "passes"))
			}
		}
	}
	return alerts
}

func refusedDeliveries(s *state.State) (alerts []catalog.Alert) {
	for d := range s.Pending.All() {
		if d.Status == catalog.Held {
			remedy := fmt.Sprintf("see `dossier deliveries show %d`, and release or discard it", d.ID)
			alert := newAlert(model.DeliveryAlert, fmt.Sprint("delivery ", d.ID), "is held", remedy, "is no longer held")
			alert.Quiet = true // the status counts them
			alerts = append(alerts, alert)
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
		alerts = append(alerts, catalog.Alert{
			Kind: model.DeliveryAlert, ID: "rejected " + key, Episode: r.First, Over: r.Over || (table == nil && r.Table != 0), Quiet: r.Source == "",
			Text: fmt.Sprintf("delivery %d%s was rejected", r.Last, whose), Remedy: fmt.Sprintf("see `dossier deliveries show %d`", r.Last),
			Ended: fmt.Sprintf("deliveries%s are no longer rejected; `dossier deliveries --status rejected` lists those that were not applied", whose),
		})
	}
	return alerts
}

// OpenRows counts each table's rows in quarantine that need a person, and lists their deliveries.
func OpenRows(s *state.State) (rows map[int]int64, deliveries map[int][]uint64) {
	rows, deliveries = map[int]int64{}, map[int][]uint64{}
	for q := range s.Quarantines.All() {
		if open := q.Open(); open > 0 {
			rows[q.Table] += open
			deliveries[q.Table] = append(deliveries[q.Table], q.Delivery)
		}
	}
	return rows, deliveries
}

func openRows(s *state.State) (alerts []catalog.Alert) {
	rows, deliveries := OpenRows(s)
	for _, t := range s.Model().Tables {
		if ids := slices.Compact(deliveries[t.ID]); ids != nil {
			has := fmt.Sprintf("has open rows in quarantine: %d, the oldest of delivery %d", rows[t.ID], ids[0])
			remedy := fmt.Sprintf("start with `dossier deliveries bad-rows %d`, and correct them or run `dossier deliveries dismiss %[1]d`", ids[0])
			alerts = append(alerts, newAlert(model.DeliveryAlert, "table "+t.Name, has, remedy, "has no open rows in quarantine"))
		}
	}
	return alerts
}

func lateSince(last time.Time, what string) string {
	if last.IsZero() {
		return "is late: nothing has come since it was declared, or all was rejected"
	}
	return "is late: " + what + " at " + last.Format(time.RFC3339)
}

func lateSenders(s *state.State) (alerts []catalog.Alert) {
	for _, sender := range sendersOf(s) {
		if sender.Late {
			late := lateSince(sender.DeliveredAt, "it last delivered")
			alerts = append(alerts, newAlert(model.LateAlert, "sender "+sender.Name, late, "ask them for their files", "has delivered again"))
		}
		for staged := range s.StagedBy(sender.Name) {
			if time.Since(staged.At) > batchPatience {
				waited := "has waited for its marker since " + staged.At.Format(time.RFC3339)
				alert := newAlert(model.LateAlert, "a file of sender "+sender.Name, waited, "ask them to close the batch", "waits no longer")
				alert.Cause = staged.Name
				alerts = append(alerts, alert)
				break
			}
		}
	}
	return alerts
}

func sourceAlerts(s *state.State) (alerts []catalog.Alert) {
	failing := map[string]int{}
	for _, table := range Sources(s) {
		subject := "table " + table.Table
		switch i, noted := failing[table.Source]; {
		case table.State == client.ConnectorStopped:
			alert := newAlert(model.SourceAlert, subject, "has stopped", "see `dossier sources`", "is read again")
			alert.Cause, alert.Grave = table.Error, true
			alerts = append(alerts, alert)
		case table.State == client.ConnectorFailing && noted:
			alerts[i].Minor = alerts[i].Minor && table.Failures < worryingFailures
		case table.State == client.ConnectorFailing:
			alert := newAlert(model.SourceAlert, "source "+table.Source, "fails for "+subject, "see `dossier sources`", "works again")
			alert.Cause, alert.Minor = table.Error, table.Failures < worryingFailures
			failing[table.Source] = len(alerts)
			alerts = append(alerts, alert)
		}
		if table.Late {
			late := lateSince(table.MovedAt, "its source last brought something")
			alerts = append(alerts, newAlert(model.LateAlert, subject, late, "see `dossier sources`", "has new data again"))
		}
		if table.NewDeadLetters > 0 {
			alerts = append(alerts, newAlert(model.DeadLettersAlert, subject, fmt.Sprint("has dead letters: ", table.NewDeadLetters),
				"see `dossier sources dead-letters "+table.Table+"`", "has no dead letters but dismissed ones"))
		}
	}
	return alerts
}

func replicaAlerts(s *state.State) (alerts []catalog.Alert) {
	noted := map[string]int{}
	for _, r := range Replicas(s) {
		has := map[string]string{client.ConnectorStopped: "has stopped for ", client.ConnectorFailing: "fails for "}[r.State]
		if has == "" && !r.Lagging {
			continue
		}
		lags := "lags for "
		if r.State == client.ConnectorPaused {
			lags = "is paused, and lags for "
		}
		alert := newAlert(model.ReplicaAlert, "replica "+r.Name, cmp.Or(has, lags)+r.Of, "see `dossier replicas`", "has caught up")
		alert.Cause, alert.Minor = r.Error, r.State == client.ConnectorFailing && !r.Lagging
		if i, found := noted[r.Name]; !found {
			noted[r.Name] = len(alerts)
			alerts = append(alerts, alert)
		} else if alerts[i].Minor {
			alerts[i] = alert
		}
	}
	for _, connector := range s.Model().Connectors {
		if stored := s.Connectors.Get(connector.Name); connector.Channel != nil && stored.Error != "" {
			alerts = append(alerts, catalog.Alert{
				Text: connector.Subject + " fails", Cause: stored.Error, Remedy: "try it with `dossier alerts test`", Minor: true,
			})
		}
	}
	return alerts
}

// attention formats the grave alerts, or else the others, as lines of the status.
func attention(alerts []catalog.Alert, grave bool) (lines []string) {
	for _, alert := range alerts {
		if alert.Grave == grave && !alert.Quiet && !alert.Over {
			lines = append(lines, strings.TrimSuffix(alert.Text+": "+alert.Cause, ": ")+"; "+alert.Remedy)
		}
	}
	return lines
}

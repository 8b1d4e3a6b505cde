package erasure

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/damage"
	"dossier/coordinator/plan/dedupe"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/plan/snapshot"
	"dossier/coordinator/plan/view"
	"dossier/model"
)

// An expiry removes what has had its time, unless it is that of someone under a hold. It is one job:
//
//  1. It waits until nothing copies the files that it may rewrite.
//  2. Its tasks let go of old originals, rewrite history and the audit log, and run each subject's `due`.
//  3. Each table whose history has lost rows is replayed, which leaves its runs none of those.
//  4. The people who are due become a request to erase them.
//
// It gives way to a new model, a hold and an erasure, and starts over afterwards. The sweeper removes the files that it lets go of.

// Expiry runs it by the clock.
var Expiry = scheduler.Work{
	Advance: advanceExpiry,
	Jobs: scheduler.Kinds{catalog.ExpireJob: {Conclude: concludeExpiry, Abandon: abandonExpiry, GiveUp: func(p *plan.Draft, job *catalog.Job, cause string) {
		endExpiry(p, job, cause+"; see the node's log")
	}}},
}

const (
	day = 24 * time.Hour
	// What has expired goes within this share of its period. History is rewritten whole for that, and so no more often.
	lateness = 30
)

// isTime also takes a time from a clock that has been put back since.
func isTime(p *plan.Draft, at time.Time) bool { return !at.After(p.Now) || at.After(p.Now.Add(2*day)) }

// PostponeExpiry is for a model with a new `retain` or `due`. It leaves time to take back a mistake, such as 7d for 7y.
func PostponeExpiry(p *plan.Draft) {
	p.Cluster.Expiry.NextAt, p.Cluster.Expiry.DueAt = p.Now.Add(min(p.Model().ShortestRetention(), day)), p.Now.Add(day)
	p.Cluster.Expiry.Problem = ""
}

// mayRunDue is false while the clock is in doubt, since the queries go by the date.
func mayRunDue(p *plan.Draft) bool {
	return p.Model().HasDue() && isTime(p, p.Cluster.Expiry.DueAt) && !p.SafeNow().Before(p.Now)
}

func mayRunRetain(p *plan.Draft) bool {
	return isTime(p, p.Cluster.Expiry.NextAt) && p.Model().ShortestRetention() != 0
}

// mayRunOwed waits for the next day after a failure.
func mayRunOwed(p *plan.Draft) bool {
	return p.Cluster.Expiry.Owed && (p.Cluster.Expiry.Problem == "" || isTime(p, p.Cluster.Expiry.DueAt))
}

func mustGiveWay(p *plan.Draft) bool {
	return p.Cluster.Proposed != 0 || p.IsErasing(catalog.ErasingDocuments)
}

func advanceExpiry(p *plan.Draft) {
	job := p.Jobs.Get(p.Cluster.Expiry.Job)
	if job == nil && !mustGiveWay(p) && p.Cluster.Resuming == 0 && (mayRunOwed(p) || mayRunRetain(p) || mayRunDue(p)) {
		job = openExpiry(p)
	}
	switch {
	case job == nil:
	case mustGiveWay(p) || job.Model != p.Cluster.Model:
		interruptExpiry(p, "a new model or an erasure")
	case job.Tasks == 0 && !p.Jobs.Any(func(other *catalog.Job) bool { return other.ID != job.ID && copiesFiles(p, other) }):
		addExpiryTasks(p, p.Jobs.Edit(job.ID))
	case job.Tables != nil && scheduler.AllDone(p, job) && hasTablesToItself(p, job):
		var tasks []catalog.DedupeTask
		for _, id := range job.Tables {
			tasks = append(tasks, damage.ReplayAfter(p, nil, id, p.Table(id).History))
		}
		dedupe.AddTasks(p, job, tasks...)
	}
}

func openExpiry(p *plan.Draft) *catalog.Job {
	job := scheduler.OpenJob(p, catalog.ExpireJob, "what has had its time")
	p.Cluster.Expiry.Job = job.ID
	return job
}

func interruptExpiry(p *plan.Draft, by string) {
	if job := p.Jobs.Get(p.Cluster.Expiry.Job); job != nil {
		scheduler.EndJob(p, job, "it starts over after "+by)
	}
}

// Expire starts an expiry or a purge for a person, and returns its job's ID.
func Expire(p *plan.Draft, c *plan.Expire) (uint64, error) {
	names := p.NamesThrough(math.MaxUint64)
	switch id := names.TableID(c.Table); {
	case mustGiveWay(p):
		return 0, plan.Refuse(plan.Conflict, "a model is being applied, or people are being erased; try again when that is done")
	case c.Table+c.Document == "":
		p.Cluster.Expiry.NextAt, p.Cluster.Expiry.DueAt = p.Now, p.Now
		for _, t := range p.Model().Tables {
			if t.Retain.History != 0 {
				p.EditTable(t.ID).Expiry.CheckedAt = time.Time{}
			}
		}
	case p.Model().TableByID(id) != nil || model.ContainsName(p.Model().DocumentNames(), c.Document):
		return 0, plan.Refuse(plan.Conflict, "the model still has %s, perhaps under another name; apply one without it first", c.Table+c.Document)
	case c.Table != "" && id == 0:
		return 0, plan.Refuse(plan.NotFound, "no model has had a table %s, or it has been purged already; check its name", c.Table)
	case p.Holds.Len() > 0:
		return 0, plan.Refuse(plan.Conflict, "someone is under a hold, and it can no longer be told whose the data of %s is; "+
			"purge it once `dossier subject holds` lists none", c.Table+c.Document)
	case c.Table == "":
		return snapshot.Purge(p, c.Document), nil
	default:
		purgeTable(p, id)
	}
	interruptExpiry(p, "a request")
	return openExpiry(p).ID, nil
}

func purgeTable(p *plan.Draft, id int) {
	*p.EditTable(id) = catalog.Table{ID: id, Expiry: catalog.Expiry{Purged: true, Through: p.Cluster.Delivery}}
	if p.DeadLetters(id) != nil {
		p.EditTable(model.DeadLettersID(id)).History = nil
	}
	if p.Connectors.Get(model.ConnectorOf(id)) != nil {
		p.Connectors.Delete(model.ConnectorOf(id))
	}
	p.Cluster.Expiry.Owed = true
}

// addExpiryTasks is step 2.
func addExpiryTasks(p *plan.Draft, job *catalog.Job) {
	add := func(task catalog.EraseTask) {
		scheduler.AddTask(p, job, catalog.Task{Lane: catalog.BackgroundLane, Near: p.Table(task.Table).Near, Erase: &task})
	}
	m, horizons := p.Model(), &catalog.Horizons{Before: map[int]time.Time{}, By: now(p)}
	for stored := range p.Tables.All() {
		if stored.Expiry.Purged {
			horizons.Before[stored.ID] = p.Now
		}
	}
	retains := mayRunRetain(p)
	for _, t := range m.Tables {
		if !retains || t.Retain == (model.Retention{}) {
			continue
		}
		horizons.Before[t.ID] = p.SafeNow().Add(-t.Retain.OfOriginals())
		horizons.Before[0] = plan.Earlier(cmp.Or(horizons.Before[0], p.Now), horizons.Before[t.ID])
		stored, period := p.Table(t.ID), t.Retain.History
		if period != 0 && stored.History != nil && p.Now.Sub(stored.Expiry.CheckedAt).Abs() >= min(period/lateness, lateness*day) {
			add(catalog.EraseTask{Step: catalog.ExpireHistory, Table: t.ID, Files: slices.Clone(stored.History), Horizon: p.SafeNow().Add(-period)})
		}
	}
	if retains && m.AuditRetention != 0 {
		task := auditTask(p)
		task.Step, task.Horizon = catalog.ExpireAudit, p.SafeNow().Add(-m.AuditRetention)
		add(task)
	}
	for _, s := range m.Subjects {
		if s.Due != nil && mayRunDue(p) {
			query, _ := view.Pin(p, m, s.Holdings[0].Table, s.Due.Reads, p.Table)
			add(catalog.EraseTask{Step: catalog.FindDue, Subject: s.Name, Due: query})
		}
	}
	add(catalog.EraseTask{Step: catalog.ExpireOriginals, Horizons: horizons})
}

func concludeExpiry(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	if tasks[len(tasks)-1].Dedupe != nil {
		outcomes := dedupe.OutcomesOf(tasks)
		for _, id := range job.Tables {
			stored := p.EditTable(id)
			stored.Current, stored.Expiry.InRuns = catalog.Current{}, false
			outcomes[id].ApplyTo(p, stored)
		}
		finishExpiry(p, job, tasks)
		return
	}
	isOutdated := slices.ContainsFunc(tasks, func(task *catalog.Task) bool { return wasOvertaken(p, job, task) }) || p.JobOfKind(catalog.RepairJob) != nil
	if isOutdated || !takeResults(p, nil, tasks) {
		interruptExpiry(p, "a revert or a repair")
		return
	}
	for _, task := range tasks {
		switch task.Erase.Step {
		case catalog.ExpireOriginals:
			expireOriginals(p, task.Erase.Horizons, task.Result.Erase)
		case catalog.ExpireHistory:
			takeBase(p, p.Model().TableByID(task.Erase.Table), task.Result.Erase)
		default:
		}
	}
	job = p.Jobs.Edit(job.ID)
	for _, t := range p.Model().Tables {
		if p.Table(t.ID).Expiry.InRuns {
			job.Tables, job.Long = append(job.Tables, t.ID), true
		}
	}
	if job.Tables == nil {
		finishExpiry(p, job, tasks)
	}
}

// wasOvertaken reports whether a delivery whose history the task has cut down has been reverted or retried meanwhile.
func wasOvertaken(p *plan.Draft, job *catalog.Job, task *catalog.Task) bool {
	return slices.ContainsFunc(p.RecentDeliveries(), func(d *catalog.Delivery) bool {
		isActive := p.Pending.Get(d.ID) != nil || !d.SettledAt.Before(job.OpenedAt)
		return d.ID <= task.Result.Erase.Expiry.Through && isActive && slices.Contains(d.Tables(), task.Erase.Table)
	})
}

func takeBase(p *plan.Draft, t *model.Table, result *catalog.EraseResult) {
	stored := p.EditTable(t.ID)
	stored.Expiry.CheckedAt = p.Now
	if result.Swaps == nil {
		return
	}
	stored.History = slices.Concat(result.Base, stored.History)
	stored.Expiry.Through, stored.Expiry.Since, stored.Expiry.InRuns = result.Expiry.Through, result.Expiry.Since, true
	for _, v := range p.Model().Views {
		if v.IsStored() && p.Model().ReadsHistory(v.View.Reads, t) {
			p.EditTable(v.ID).Asked = true
		}
	}
}

// finishExpiry is step 4.
func finishExpiry(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	schedule, problem := &p.Cluster.Expiry, ""
	var ranDue, hasMore bool
	for _, task := range tasks {
		if task.Erase == nil || task.Erase.Step != catalog.FindDue {
			continue
		}
		result := task.Result.Erase
		ranDue = true
		for _, left := range result.Left {
			problem = fmt.Sprintf("due of subject %s: %s", task.Erase.Subject, left.Detail)
		}
		if request := result.Due; request != nil {
			addRequest(p, *request, result.Hashes, result.KeyID)
			hasMore = hasMore || request.People == MostPeople
		}
	}
	if ranDue || !p.Model().HasDue() {
		schedule.Problem = problem
	}
	if ranDue && !hasMore {
		schedule.DueAt = p.Now.Add(day)
	}
	schedule.Owed = false
	scheduleRetain(p)
	scheduler.EndJob(p, job, problem)
}

func scheduleRetain(p *plan.Draft) {
	if isTime(p, p.Cluster.Expiry.NextAt) {
		p.Cluster.Expiry.NextAt = p.Now.Add(min(max(p.Model().ShortestRetention()/lateness, time.Second), day))
	}
}

func abandonExpiry(p *plan.Draft, job *catalog.Job, problem *catalog.Problem) {
	endExpiry(p, job, problem.Error())
}

// endExpiry is for one that has failed. The next tries again.
func endExpiry(p *plan.Draft, job *catalog.Job, failure string) {
	p.Cluster.Expiry.Problem, p.Cluster.Expiry.DueAt = failure, p.Now.Add(day)
	scheduleRetain(p)
	scheduler.EndJob(p, job, failure)
}

package api

import (
	"math"

	"github.com/valyala/fasthttp"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

func runningJob(s *state.State, job *catalog.Job) client.Job {
	shown := client.Job{JobSummary: job.JobSummary, Status: client.JobRunning}
	for task := range s.TasksOf(job.ID) {
		if shown.Retries += task.Failures; task.Result != nil {
			shown.TasksDone, shown.Tally = shown.TasksDone+1, shown.Tally.Plus(task.Result.Tally)
		} else if task.Failures > 0 {
			shown.Status, shown.LastRetry = client.JobRetrying, task.Error
		}
	}
	return shown
}

func endedJob(summary *catalog.JobSummary) client.Job {
	if summary.Error != "" {
		return client.Job{JobSummary: *summary, Status: client.JobFailed}
	}
	return client.Job{JobSummary: *summary, Status: client.JobDone, TasksDone: summary.Tasks}
}

func (s *Server) listJobs(r *request) error {
	limit, err := r.limit()
	if err != nil {
		return err
	}
	list := []client.Job{}
	for job := range r.state.Jobs.Before(math.MaxUint64) {
		list = append(list, runningJob(r.state, job))
	}
	for summary := range r.state.JobLog.Before(math.MaxUint64) {
		list = append(list, endedJob(summary))
	}
	return r.writeJSON(fasthttp.StatusOK, list[:min(len(list), limit)])
}

func (s *Server) getJob(r *request) error { return s.answerJob(r, r.id()) }

func (s *Server) answerJob(r *request, id uint64) error {
	if _, err := s.waitIfAsked(r, func(now *state.State) bool { return now.Jobs.Get(id) == nil }); err != nil {
		return err
	}
	if job := r.state.Jobs.Get(id); job != nil {
		return r.writeJSON(fasthttp.StatusOK, runningJob(r.state, job))
	}
	if summary := r.state.JobLog.Get(id); summary != nil {
		return r.writeJSON(fasthttp.StatusOK, endedJob(summary))
	}
	return r.notFound("there is no such job among the recent ones; see `dossier jobs`")
}

func (s *Server) postJob(r *request) error {
	var wanted client.NewJob
	if err := r.readJSON(&wanted); err != nil {
		return err
	}
	if wanted.Kind != catalog.RebuildJob && wanted.Kind != catalog.VerifyJob {
		return problem(fasthttp.StatusUnprocessableEntity, "kind must be rebuild or verify")
	}
	id, err := s.do(r, plan.Command{BuildAll: &plan.BuildAll{Document: wanted.Document, Verify: wanted.Kind == catalog.VerifyJob}})
	if err != nil {
		return err
	}
	return s.answerJob(r, id)
}

func (s *Server) cancelJob(r *request) error {
	if _, err := s.do(r, plan.Command{Cancel: &plan.Cancel{Job: r.id(), By: r.caller.Name}}); err != nil {
		return err
	}
	return s.answerJob(r, r.id())
}

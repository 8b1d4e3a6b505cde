package health

import (
	"math"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
)

// Jobs lists the jobs that run, and then the recent ones, newest first.
func Jobs(s *state.State) []client.Job {
	list := []client.Job{}
	for job := range s.Jobs.Before(math.MaxUint64) {
		list = append(list, RunningJob(s, job))
	}
	for summary := range s.JobLog.Before(math.MaxUint64) {
		list = append(list, EndedJob(summary))
	}
	return list
}

// RunningJob describes a job by what its tasks have done so far.
func RunningJob(s *state.State, job *catalog.Job) client.Job {
	shown := client.Job{JobSummary: job.JobSummary, Status: client.JobRunning}
	for task := range s.TasksOf(job.ID) {
		shown.Retries += task.Failures
		if task.Partition > 0 {
			shown.Tasks++
		}
		if task.Result != nil {
			shown.TasksDone++
			shown.Tally = shown.Tally.Plus(task.Result.Tally)
		} else if task.Failures > 0 {
			shown.Status, shown.LastRetry = client.JobRetrying, task.Error
		}
	}
	return shown
}

// EndedJob describes a job from the log of those that have ended.
func EndedJob(summary *catalog.JobSummary) client.Job {
	if summary.Error != "" {
		return client.Job{JobSummary: *summary, Status: client.JobFailed}
	}
	return client.Job{JobSummary: *summary, Status: client.JobDone, TasksDone: summary.Tasks}
}

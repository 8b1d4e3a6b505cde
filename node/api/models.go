package api

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/migration"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/model/diff"
)

func (s *Server) getModel(r *request) error {
	if r.State.Cluster.Model == 0 {
		return errNoModel
	} else if r.Sender != "" {
		return problem(fasthttp.StatusForbidden, "a sender's token may not read the model, which describes other senders too")
	}
	return r.writeJSON(fasthttp.StatusOK, r.State.Model())
}

func (s *Server) putModel(r *request) error {
	var sent client.ModelFiles
	dryRun, err := r.flag("dry_run")
	confirmed, confirmErr := r.flag("confirm")
	try, tryErr := r.flag("try")
	err = cmp.Or(err, confirmErr, tryErr)
	if err == nil && try && !dryRun { // a node of 0.1.0 would pass over the one that it does not know, and apply the model
		err = problem(fasthttp.StatusBadRequest, "give try=true together with dry_run=true")
	} else if err == nil {
		err = r.readJSON(&sent)
	}
	if err != nil {
		return err
	}
	parsed, err := s.ParseModel(s.working, sent.Files)
	if err != nil {
		return err
	}
	next, diff, err := migration.Preview(r.State, parsed)
	if err != nil {
		return err
	}
	change := describeChange(r.State, next, diff)
	// A cluster that is still being upgraded can only list the changes.
	isTrial := try && len(diff.Changes) > 0 && r.State.Cluster.Model != 0 && r.State.Cluster.StateVersion() > 1
	if !dryRun || isTrial {
		if change.Version, err = s.do(r, plan.Command{Propose: &plan.Propose{Model: parsed, By: r.Name, Confirmed: confirmed, Trial: isTrial}}); err != nil {
			return err
		}
		if len(diff.Changes) > 0 && !isTrial {
			_ = s.Auth.Note(&r.Caller, "apply", fmt.Sprint("model ", change.Version), strings.Join(diff.Changes, "\n"))
		}
	}
	return s.answerChange(r, change)
}

func (s *Server) getModelChange(r *request) error {
	version := r.State.Models.Get(r.id())
	if version == nil {
		return r.notFound("there is no model version %q among the recent ones", r.values[0])
	}
	change := describeChange(r.State, version.Model, version.Diff)
	change.Version = version.Version
	return s.answerChange(r, change)
}

func describeChange(s *state.State, next *model.Model, diff diff.Diff) client.ModelChange {
	change := client.ModelChange{Status: client.ModelPreview, Changes: diff.Changes, Rebuild: diff.Rebuild}
	for _, id := range diff.Derive {
		if s.Table(id).Latest != 0 {
			change.Derive = append(change.Derive, next.TableByID(id).Name)
		}
	}
	return change
}

func (s *Server) answerChange(r *request, change client.ModelChange) error {
	if change.Version != 0 {
		_, err := s.waitIfAsked(r, func(now *state.State) bool { return modelStatus(now, change.Version).Ended() })
		if err != nil {
			return err
		}
		change.Status = modelStatus(r.State, change.Version)
		if version := r.State.Models.Get(change.Version); version != nil {
			change.Error, change.Compared = s.view(r).Fault(version.Problem), comparisons(r.State, version)
		}
	}
	return r.writeJSON(fasthttp.StatusOK, change)
}

func comparisons(s *state.State, version *catalog.ModelVersion) (list []client.Comparison) {
	for _, id := range version.Comparisons {
		if job := s.JobLog.Get(id); job != nil {
			t := job.Tally
			list = append(list, client.Comparison{
				Document: job.Subject, Documents: t.Documents, Different: t.Different, Unservable: t.Unservable, Examples: t.Examples, Error: job.Error,
			})
		} else if s.Jobs.Get(id) == nil {
			const forgotten = "its result is no longer among the recent jobs; try the model again"
			list = append(list, client.Comparison{Document: fmt.Sprint("job ", id), Error: forgotten})
		}
	}
	return list
}

func modelStatus(s *state.State, version uint64) client.ModelStatus {
	// A version may be archived while its documents are being rebuilt.
	switch stored := cmp.Or(s.Models.Get(version), &catalog.ModelVersion{}); {
	case stored.Status == catalog.Proposed:
		return client.ModelDeriving
	case slices.ContainsFunc(stored.Comparisons, func(job uint64) bool { return s.Jobs.Get(job) != nil }):
		return client.ModelComparing
	case stored.Trial && stored.Problem == nil:
		return client.ModelTried
	case stored.Status == catalog.Refused:
		return client.ModelRefused
	}
	for job := range s.Jobs.All() {
		if job.ForModel && job.Model <= version {
			return client.ModelRebuilding
		}
	}
	return client.ModelApplied
}

var errNoModel = problem(fasthttp.StatusNotFound, "there is no model yet; run `dossier apply` first")

// Package hook runs hooks: the calls and commands under `after`, which follow new data.
//
// A hook may run twice for one job. A call then has the same ID, and a command the same DOSSIER_JOB.
// Only commands in the node's own folder can run, and the secrets of a call are taken out of its answer before that is recorded.
package hook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"dossier/catalog"
	"dossier/egress"
	"dossier/ingest/program"
	"dossier/model"
	"dossier/storage/secret"
)

// The cluster's state keeps this much of each job's output.
const keptBytes = 4000

// Job is one run of a hook.
type Job struct {
	*model.Hook
	ID      uint64
	Cluster string
	// Folder has the commands that the node allows.
	Folder, Scratch string
	OwnKey          string
}

// Run makes one attempt. A failure is reported as the result's Problem.
func (j Job) Run(ctx context.Context, task *catalog.HookTask) *catalog.Result {
	var secrets secret.Reader
	attempt := j.call
	if j.Command != "" {
		attempt = j.run
	}
	output, err := attempt(ctx, task, &secrets)
	if err != nil {
		return &catalog.Result{Problem: &catalog.Problem{Reason: secrets.CleanError(err.Error()), Output: output}}
	}
	return &catalog.Result{Output: output}
}

func (j Job) run(ctx context.Context, task *catalog.HookTask, _ *secret.Reader) (string, error) {
	output, err := program.Commands{Folder: j.Folder, Timeout: j.Timeout}.Run(ctx, program.Invocation{
		Name: j.Command, Scratch: j.Scratch, TailBytes: keptBytes,
		Env: []string{"DOSSIER_TABLES=" + strings.Join(task.Tables, ","), fmt.Sprint("DOSSIER_JOB=", j.ID)},
	})
	switch {
	case errors.Is(err, program.ErrNotAllowed):
		err = fmt.Errorf("this node does not allow the command %s; put it in --after-dir on every node", j.Command)
	case errors.Is(err, program.ErrLate):
		err = fmt.Errorf("%s ran for more than %s; raise its `timeout`", j.Command, j.Timeout)
	case err != nil:
		err = fmt.Errorf("%s failed (%w)", j.Command, err)
	}
	return output, err
}

func (j Job) call(ctx context.Context, task *catalog.HookTask, secrets *secret.Reader) (string, error) {
	caller, err := egress.NewSigningCaller(j.Call, secrets, j.OwnKey)
	token, tokenErr := secrets.Read(j.Authorization)
	if err := errors.Join(err, tokenErr); err != nil {
		return "", err
	}
	defer caller.Close()
	caller.Timeout = j.Timeout
	if token != "" {
		caller.Header.Set("Authorization", token)
	}
	// dbt Cloud refuses a call without a cause.
	body, _ := json.Marshal(map[string]any{"after": j.Name, "job": j.ID, "tables": task.Tables, "cause": "Dossier has new data"})
	answer, err := caller.Post(ctx, fmt.Sprint("job_", j.Cluster, "_", j.ID), body)
	output := secrets.Hide(string(answer)) // before it is shortened, which could leave part of a secret unrecognised
	return strings.ToValidUTF8(output[max(0, len(output)-keptBytes):], ""), err
}

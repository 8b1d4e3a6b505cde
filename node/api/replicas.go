package api

import (
	"slices"

	"github.com/valyala/fasthttp"

	"dossier/client"
	"dossier/coordinator/plan"
	"dossier/model"
	"dossier/node/health"
)

func (s *Server) listReplicas(r *request) error {
	return r.writeJSON(fasthttp.StatusOK, health.Replicas(r.State))
}

var replicaActions = map[string]plan.Steering{"pause": plan.Pause, "resume": plan.Resume, "resync": plan.Backfill}

// steerReplica acts on all that a replica has, or on the table or document in ?only.
func (s *Server) steerReplica(r *request) error {
	m, command := r.State.Model(), &plan.Steer{How: replicaActions[r.values[1]], By: r.Name}
	replica := m.Replica(r.values[0])
	only := r.query("only")
	for _, connector := range m.Connectors {
		chosen := only == "" || model.SameName(connector.Subject, "table "+only) || model.SameName(connector.Subject, "document "+only)
		if connector.Replica != nil && connector.Replica == replica && chosen {
			command.Connectors = append(command.Connectors, connector.Name)
		}
	}
	if command.How == "" {
		return problem(fasthttp.StatusNotFound, "there is no such action; choose from pause, resume and resync")
	} else if command.Connectors == nil {
		return r.notFound("there is no such replica, or it has no such table or document; see `dossier replicas`")
	}
	if _, err := s.do(r, plan.Command{Steer: command}); err != nil {
		return err
	}
	return r.writeJSON(fasthttp.StatusOK, slices.DeleteFunc(health.Replicas(r.State), func(c client.Replica) bool { return c.Name != replica.Name }))
}

func (s *Server) getSigningKey(r *request) error {
	var call *model.Call
	if replica := r.State.Model().Replica(r.values[0]); replica != nil && replica.Kind == model.ToWebhook {
		call = &replica.Call
	} else if after := r.State.Model().Hook(r.values[0]); after != nil {
		call = &after.Call
	}
	if call == nil {
		return r.notFound("the model has no webhook replica or `after` called %q", r.values[0])
	} else if call.Key != (model.Secret{}) {
		return problem(fasthttp.StatusConflict, "its calls are signed with the secret in %s", call.Key)
	}
	return r.writeJSON(fasthttp.StatusOK, map[string]string{"secret": s.Replicas.SigningKey(r.values[0])})
}

func (s *Server) testAlerts(r *request) error {
	if len(r.State.Model().Channels) == 0 {
		return r.notFound("the model has no `alerts`")
	}
	return r.writeJSON(fasthttp.StatusOK, s.Replicas.TestAlerts(s.working, r.State))
}

package api

import (
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/valyala/fasthttp"

	"dossier/client"
	"dossier/coordinator/plan"
	"dossier/ingest/source/webhook"
	"dossier/model"
	"dossier/node/health"
)

func (s *Server) listSources(r *request) error {
	return r.writeJSON(fasthttp.StatusOK, health.Sources(r.State))
}

// steerSource acts on a table, or else on all tables of the source with that name.
func (s *Server) steerSource(r *request) error {
	m, command := r.State.Model(), &plan.Steer{How: plan.Steering(r.values[1]), By: r.Name}
	var tables, choices []string
	named := m.Table(r.values[0])
	for _, t := range m.Tables {
		if t.From == nil {
			continue
		}
		choices = append(choices, t.Name)
		if t == named || ((named == nil || named.From == nil) && model.SameName(t.From.SourceName, r.values[0])) {
			tables = append(tables, t.Name)
			command.Connectors = append(command.Connectors, model.ConnectorOf(t.ID))
		}
	}
	if tables == nil {
		return r.notFound("%q is neither a source nor a table from one; %s", r.values[0], model.Suggest(r.values[0], choices))
	}
	version, err := s.do(r, plan.Command{Steer: command})
	if err != nil {
		return err
	}
	return r.writeJSON(fasthttp.StatusOK, client.Steered{
		Version: version, Tables: slices.DeleteFunc(health.Sources(r.State), func(t client.SourceTable) bool { return !slices.Contains(tables, t.Table) }),
	})
}

// postWebhook takes no token. The signature says who calls.
func (s *Server) postWebhook(r *request) error {
	var connector *model.Connector
	if t := r.State.Model().Table(r.values[0]); t != nil {
		connector = r.State.Model().Connector(model.ConnectorOf(t.ID))
	}
	if connector == nil || !connector.Passive {
		return problem(fasthttp.StatusNotFound, "no table of that name comes from a webhook")
	}
	content, err := io.ReadAll(io.LimitReader(&body{request: r}, webhook.MostBytes+1))
	if err != nil {
		return err
	} else if len(content) > webhook.MostBytes {
		return problem(fasthttp.StatusRequestEntityTooLarge, "a call may have 1 MiB; send fewer events in each")
	}
	header := http.Header{}
	for name, text := range r.Request.Header.All() {
		header.Add(string(name), string(text))
	}
	call, err := webhook.Open(connector.Table, header, content)
	switch {
	case errors.Is(err, webhook.ErrUnsigned):
		return problem(fasthttp.StatusForbidden, "%v", err)
	case err != nil:
		return err
	case r.State.Connectors.Get(connector.Name).Paused:
		return errors.New("this webhook is paused; send the event again later")
	}
	if err = s.Health.CanAccept(0); err == nil {
		err = s.Webhooks.Take(s.working, r.State, connector, call)
	}
	if err != nil {
		// The caller is not a user, so it is not told the cause.
		return problem(fasthttp.StatusServiceUnavailable, "the node cannot keep the event just now; send it again")
	}
	return r.writeJSON(fasthttp.StatusOK, map[string]int{"events": len(call.Events)})
}

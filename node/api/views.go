package api

import (
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/model/access"
	"dossier/node/health"
)

func (s *Server) listViews(r *request) error {
	return r.writeJSON(fasthttp.StatusOK, health.Views(r.State, s.view(r).PII))
}

// awaitAsked waits, if the request says so, for the jobs that have been asked for. Later ones may follow without end.
func (s *Server) awaitAsked(r *request, kind catalog.JobKind, asked func(*catalog.Table) bool) error {
	var last uint64
	_, err := s.waitIfAsked(r, func(now *state.State) bool {
		if slices.ContainsFunc(now.Model().Relations(), func(t *model.Table) bool { return asked(now.Table(t.ID)) }) {
			return false
		} else if last == 0 {
			last = now.Cluster.Job
		}
		return !now.Jobs.Any(func(job *catalog.Job) bool { return job.ID <= last && job.Kind == kind })
	})
	return err
}

func (s *Server) refreshView(r *request) error {
	if _, err := s.do(r, plan.Command{Refresh: &plan.Refresh{View: r.values[0]}}); err != nil {
		return err
	}
	if err := s.awaitAsked(r, catalog.RefreshJob, func(t *catalog.Table) bool { return t.Asked }); err != nil {
		return err
	}
	for _, v := range health.Views(r.State, s.view(r).PII) {
		if model.SameName(v.Name, r.values[0]) {
			return r.writeJSON(fasthttp.StatusOK, v)
		}
	}
	return r.notFound("the view has left the model")
}

func (s *Server) listChecks(r *request) error {
	return r.writeJSON(fasthttp.StatusOK, health.Checks(r.State, s.view(r).PII))
}

func (s *Server) runChecks(r *request) error {
	if _, err := s.do(r, plan.Command{RunChecks: &plan.RunChecks{}}); err != nil {
		return err
	}
	if err := s.awaitAsked(r, catalog.CheckJob, func(t *catalog.Table) bool { return t.Checked.Asked }); err != nil {
		return err
	}
	return s.listChecks(r)
}

func (s *Server) getLineage(r *request) error {
	hidden := func(p model.Point) bool {
		return !r.Access.May(model.Administer) && (p.Kind == "sender" || p.Kind == "source" || p.Kind == "replica" || !r.Access.Reads(p.Name))
	}
	edges := slices.DeleteFunc(append([]model.Edge{}, r.State.Model().Edges()...), func(e model.Edge) bool { return hidden(e.From) || hidden(e.To) })
	if name := r.query("of"); name != "" {
		edges = model.Lineage(edges, name)
		if len(edges) == 0 {
			return r.notFound("nothing leads to or from %q; give a sender, table, view or document, or one of its columns, as `dossier dictionary` lists them", name)
		}
	}
	return r.writeJSON(fasthttp.StatusOK, edges)
}

func (s *Server) getDictionary(r *request) error {
	entries, sight := []client.Entry{}, r.State.Visibility()
	column := func(name string, t *model.Table, c *model.Column) client.EntryColumn {
		return client.EntryColumn{Name: name, Type: c.Type, PII: !sight.Shows(t, c), Description: sight.Active.Describe(c)}
	}
	for _, t := range sight.Active.Relations() {
		e := client.Entry{Name: t.Name, Kind: "table", Description: t.Description, Key: t.Key}
		if t.View != nil {
			e.Kind, e.Layer = "view", string(t.View.Layer)
		}
		for _, c := range t.Columns {
			if !c.Drop {
				e.Columns = append(e.Columns, column(c.Name, t, c))
			}
		}
		entries = append(entries, e)
	}
	for _, d := range sight.Active.Documents {
		e := client.Entry{Name: d.Name, Kind: "document", Description: d.Root.Description, Key: d.Key, FindPaths: map[string]string{}}
		for _, field := range d.Find {
			e.Find, e.FindPaths[field.Name] = append(e.Find, field.Name), strings.Join(field.Path, ".")
		}
		for _, p := range d.Places {
			if access.LeaksThroughJoin(p, sight.Shows) {
				e.PIIParts = append(e.PIIParts, p.Path[len(d.Name)+1:])
			}
			for _, c := range p.Shown {
				e.Columns = append(e.Columns, column((p.Path + "." + c.Name)[len(d.Name)+1:], p.Table, c))
			}
		}
		entries = append(entries, e)
	}
	return r.writeJSON(fasthttp.StatusOK, slices.DeleteFunc(entries, func(e client.Entry) bool { return !r.Access.Reads(e.Name) }))
}

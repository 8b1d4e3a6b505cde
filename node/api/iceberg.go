package api

import (
	"cmp"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"dossier/client"
	"dossier/egress/iceberg"
	"dossier/model"
)

// These endpoints are the reading half of Apache Iceberg's REST catalog. They give out metadata; the files have their own permissions.

const (
	icebergRoot     = "iceberg"
	noSuchNamespace = "NoSuchNamespaceException"
	noSuchTable     = "NoSuchTableException"
)

// writeIcebergError uses the form that Iceberg's clients parse. They go by the status, and at a 404 also by the type.
func writeIcebergError(ctx *fasthttp.RequestCtx, p *client.Problem) {
	kind, message := strings.ReplaceAll(p.Title, " ", "")+"Exception", p.Detail
	if p.Type == noSuchNamespace || p.Type == noSuchTable {
		kind = p.Type
	} else if p.Status == fasthttp.StatusMethodNotAllowed {
		message = "this catalog is read-only; deliver changes to Dossier"
	}
	_ = writeJSON(ctx, p.Status, "application/json", map[string]any{"error": map[string]any{"message": message, "type": kind, "code": p.Status}})
}

func (r *request) notInCatalog(kind, format string, args ...any) error {
	missing := problem(fasthttp.StatusNotFound, format, args...)
	missing.Type = kind
	return cmp.Or[error](r.Stale, missing)
}

// writeFound answers a HEAD, which asks whether something exists, with the status that the catalog's specification has for that.
func (r *request) writeFound(answer any) error {
	if r.IsHead() {
		r.SetStatusCode(fasthttp.StatusNoContent)
		return nil
	}
	return r.writeJSON(fasthttp.StatusOK, answer)
}

// getIcebergConfig lists the endpoints, so that clients try no others.
func (s *Server) getIcebergConfig(r *request) error {
	const namespace, table = "/v1/{prefix}/namespaces/{namespace}", "/v1/{prefix}/namespaces/{namespace}/tables/{table}"
	return r.writeJSON(fasthttp.StatusOK, map[string]any{
		"defaults": struct{}{}, "overrides": struct{}{},
		"endpoints": []string{
			"GET /v1/{prefix}/namespaces", "GET " + namespace, "HEAD " + namespace, "GET " + namespace + "/tables", "GET " + table, "HEAD " + table,
		},
	})
}

// icebergConnectors lists those whose rows the caller may read, by namespace.
func (r *request) icebergConnectors() map[string][]*model.Connector {
	byNamespace := map[string][]*model.Connector{}
	for _, c := range r.State.Model().Connectors {
		if c.Replica != nil && c.Replica.Kind == model.ToIceberg && iceberg.Reads(r.Access, c) {
			byNamespace[c.Replica.Iceberg.Namespace] = append(byNamespace[c.Replica.Iceberg.Namespace], c)
		}
	}
	return byNamespace
}

func (r *request) namespace() ([]*model.Connector, error) {
	connectors := r.icebergConnectors()[model.Fold(r.values[0])]
	if connectors == nil {
		return nil, r.notInCatalog(noSuchNamespace, "there is no namespace %q with a table that role %s may read whole", r.values[0], r.Role)
	}
	return connectors, nil
}

func (s *Server) listNamespaces(r *request) error {
	namespaces := [][]string{}
	if r.query("parent") == "" {
		for name := range r.icebergConnectors() {
			namespaces = append(namespaces, []string{name})
		}
	}
	slices.SortFunc(namespaces, slices.Compare)
	return r.writeJSON(fasthttp.StatusOK, map[string]any{"namespaces": namespaces})
}

func (s *Server) getNamespace(r *request) error {
	connectors, err := r.namespace()
	if err != nil {
		return err
	}
	return r.writeFound(map[string]any{"namespace": []string{connectors[0].Replica.Iceberg.Namespace}, "properties": struct{}{}})
}

func (s *Server) listIcebergTables(r *request) error {
	connectors, err := r.namespace()
	if err != nil {
		return err
	}
	identifiers := []map[string]any{}
	for _, c := range connectors {
		if iceberg.CurrentMetadata(r.State.Connectors.Get(c.Name)) != "" {
			identifiers = append(identifiers, map[string]any{"namespace": []string{c.Replica.Iceberg.Namespace}, "name": c.IcebergName()})
		}
	}
	return r.writeJSON(fasthttp.StatusOK, map[string]any{"identifiers": identifiers})
}

func (s *Server) getIcebergTable(r *request) error {
	connectors, name := r.icebergConnectors()[model.Fold(r.values[0])], model.Fold(r.values[1])
	i := slices.IndexFunc(connectors, func(c *model.Connector) bool { return c.IcebergName() == name })
	if i < 0 {
		return r.notInCatalog(noSuchTable, "there is no table %s.%s that role %s may read whole", r.values[0], name, r.Role)
	}
	table, err := s.Replicas.IcebergTable(s.working, r.State, connectors[i])
	if err != nil {
		return err
	} else if table == nil {
		return r.notInCatalog(noSuchTable, "the first copy of %s is still being written; see `dossier replicas`", name)
	}
	if held := table.Withholds(r.Access, connectors[i], r.State.Visibility()); held != "" {
		return problem(fasthttp.StatusForbidden, "table %s has %s, which role %s may not see; ask for a replica without", name, held, r.Role)
	}
	if err := s.Auth.Note(&r.Caller, "iceberg", connectors[i].Subject, ""); err != nil {
		return err
	}
	return r.writeFound(table)
}

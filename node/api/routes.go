package api

import (
	"net/url"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"dossier/catalog"
	"dossier/model"
	"dossier/node/auth"
)

// route is one endpoint. In a pattern, {name} is one segment and {name...} is the rest.
type route struct {
	method, pattern string
	needs           model.Permission // none: any token under /v1 and /iceberg, and no token elsewhere
	handle          func(*Server, *request) error
	// precheck refuses what can be refused before the body is read.
	precheck func(*Server, *request) error
	// reads says how new the node's state must be.
	reads auth.Freshness
	// audited, if set, is the action that the audit log gets when it succeeds.
	audited string

	name     string
	segments []string
}

var routes = split([]route{
	{method: "GET", pattern: "/v1/documents/{document}/{key...}", needs: model.Read, handle: budgeted((*Server).getDocument), reads: auth.Local},
	{method: "GET", pattern: "/v1/exports/{document}", needs: model.Read, handle: budgeted((*Server).exportPage)},
	{method: "GET", pattern: "/v1/documents/{document}", needs: model.Read, handle: budgeted((*Server).getDocuments), reads: auth.Local},
	{method: "GET", pattern: "/v1/versions/{document}/{key...}", needs: model.Read, handle: budgeted((*Server).getVersions)},
	{method: "GET", pattern: "/v1/differences/{document}/{key...}", needs: model.Read, handle: budgeted((*Server).getDifference)},
	{method: "GET", pattern: "/v1/changes", needs: model.Read, handle: budgeted((*Server).getChanges)},
	{method: "POST", pattern: "/v1/sql", needs: model.Read, handle: (*Server).postSQL},
	{method: "GET", pattern: "/v1/dictionary", needs: model.Read, handle: (*Server).getDictionary},
	{method: "GET", pattern: "/v1/lineage", needs: model.Read, handle: (*Server).getLineage},
	{method: "GET", pattern: "/v1/views", needs: model.Administer, handle: (*Server).listViews},
	{method: "POST", pattern: "/v1/views/{view}/refresh", needs: model.Administer, handle: (*Server).refreshView},
	{method: "GET", pattern: "/v1/checks", needs: model.Administer, handle: (*Server).listChecks},
	{method: "POST", pattern: "/v1/checks", needs: model.Administer, handle: (*Server).runChecks},
	{method: "GET", pattern: "/v1/tables", needs: model.Deliver, handle: (*Server).listTables},
	{method: "PUT", pattern: "/v1/tables/{table}/files/{name}", needs: model.Deliver, handle: (*Server).putFile, precheck: (*Server).precheckFile},
	{method: "POST", pattern: "/v1/deliveries", needs: model.Deliver, handle: (*Server).postFiles, precheck: (*Server).precheckUpload},
	{method: "GET", pattern: "/v1/deliveries", needs: model.Deliver, handle: (*Server).listDeliveries},
	{method: "GET", pattern: "/v1/deliveries/{id}", needs: model.Deliver, handle: (*Server).getDelivery},
	{method: "GET", pattern: "/v1/deliveries/{id}/files/{number}", needs: model.Administer | model.SeePII, handle: (*Server).getOriginal, audited: "download"},
	{method: "POST", pattern: "/v1/deliveries/{id}/release", needs: model.Administer, handle: (*Server).releaseDelivery, audited: "release"},
	{method: "POST", pattern: "/v1/deliveries/{id}/discard", needs: model.Administer, handle: (*Server).discardDelivery, audited: "discard"},
	{method: "POST", pattern: "/v1/deliveries/{id}/retry", needs: model.Administer, handle: (*Server).retryDelivery},
	{method: "POST", pattern: "/v1/deliveries/{id}/revert", needs: model.Administer, handle: (*Server).revertDelivery, audited: "revert"},
	{method: "POST", pattern: "/v1/deliveries/{id}/dismiss", needs: model.Administer, handle: (*Server).dismissBadRows, audited: "dismiss"},
	{method: "GET", pattern: "/v1/deliveries/{id}/bad-rows", needs: model.Deliver, handle: (*Server).listBadRows},
	{
		method: "GET", pattern: "/v1/deliveries/{id}/bad-rows/values",
		needs: model.Administer | model.SeePII, handle: (*Server).listBadValues, audited: "download",
	},
	{method: "GET", pattern: "/v1/deliveries/{id}/preview", needs: model.Administer | model.SeePII, handle: (*Server).getPreview, audited: "download"},
	{
		method: "GET", pattern: "/v1/deliveries/{id}/corrections/{table}",
		needs: model.Administer | model.SeePII, handle: (*Server).getCorrections, audited: "download",
	},
	{method: "GET", pattern: "/v1/model", needs: model.Deliver, handle: (*Server).getModel},
	{method: "PUT", pattern: "/v1/model", needs: model.Administer, handle: (*Server).putModel},
	{method: "GET", pattern: "/v1/models/{version}", needs: model.Administer, handle: (*Server).getModelChange},
	{method: "GET", pattern: "/v1/jobs", needs: model.Administer, handle: (*Server).listJobs},
	{method: "POST", pattern: "/v1/jobs", needs: model.Administer, handle: (*Server).postJob},
	{method: "GET", pattern: "/v1/jobs/{id}", needs: model.Administer, handle: (*Server).getJob},
	{method: "POST", pattern: "/v1/jobs/{id}/cancel", needs: model.Administer, handle: (*Server).cancelJob},
	{method: "POST", pattern: "/v1/subjects/{subject}/show", needs: model.Administer | model.SeePII, handle: (*Server).showSubject},
	{method: "POST", pattern: "/v1/subjects/{subject}/preview", needs: model.Administer | model.SeePII, handle: (*Server).previewErasure},
	{method: "POST", pattern: "/v1/subjects/{subject}/erase", needs: model.Administer | model.SeePII, handle: (*Server).erasePeople},
	{method: "POST", pattern: "/v1/subjects/{subject}/hold", needs: model.Administer | model.SeePII, handle: (*Server).holdPeople},
	{method: "POST", pattern: "/v1/subjects/{subject}/release", needs: model.Administer | model.SeePII, handle: (*Server).releasePeople},
	{method: "GET", pattern: "/v1/holds", needs: model.Administer | model.SeePII, handle: (*Server).listHolds, audited: "list holds"},
	{method: "GET", pattern: "/v1/erasures", needs: model.Administer, handle: (*Server).listReceipts},
	{method: "GET", pattern: "/v1/erasures/{id}", needs: model.Administer, handle: (*Server).getReceipt},

	{method: "GET", pattern: "/v1/sources", needs: model.Administer, handle: (*Server).listSources},
	{method: "POST", pattern: "/v1/sources/{name}/{action}", needs: model.Administer, handle: (*Server).steerSource, audited: "steer"},
	{method: "GET", pattern: "/v1/replicas", needs: model.Administer, handle: (*Server).listReplicas},
	{method: "POST", pattern: "/v1/replicas/{name}/{action}", needs: model.Administer, handle: (*Server).steerReplica, audited: "steer"},
	{method: "GET", pattern: "/v1/admin/signing-keys/{name}", needs: model.Administer, handle: (*Server).getSigningKey, audited: "signing key"},
	{method: "POST", pattern: "/v1/admin/test-alert", needs: model.Administer, handle: (*Server).testAlerts},
	{method: "GET", pattern: "/iceberg/v1/config", needs: model.Read, handle: (*Server).getIcebergConfig},
	{method: "GET", pattern: "/iceberg/v1/namespaces", needs: model.Read, handle: (*Server).listNamespaces},
	{method: "GET", pattern: "/iceberg/v1/namespaces/{namespace}", needs: model.Read, handle: (*Server).getNamespace},
	{method: "GET", pattern: "/iceberg/v1/namespaces/{namespace}/tables", needs: model.Read, handle: (*Server).listIcebergTables},
	{method: "GET", pattern: "/iceberg/v1/namespaces/{namespace}/tables/{table}", needs: model.Read, handle: (*Server).getIcebergTable},
	{method: "POST", pattern: "/hooks/{table}", handle: (*Server).postWebhook},
	{method: "GET", pattern: "/v1/admin/tokens", needs: model.Administer, handle: (*Server).listTokens},
	{method: "POST", pattern: "/v1/admin/tokens", needs: model.Administer, handle: (*Server).postToken},
	{method: "DELETE", pattern: "/v1/admin/tokens/{token}", needs: model.Administer, handle: (*Server).deleteToken},
	{method: "GET", pattern: "/v1/admin/health", needs: model.Administer, handle: (*Server).getHealth, reads: auth.EvenIfOutdated},
	{method: "GET", pattern: "/v1/admin/activity", needs: model.Administer, handle: (*Server).getActivity, reads: auth.EvenIfOutdated},
	{method: "GET", pattern: "/v1/admin/safe-to-stop", needs: model.Administer, handle: (*Server).getSafeToStop, reads: auth.EvenIfOutdated},
	{method: "POST", pattern: "/v1/admin/doctor", needs: model.Administer, handle: (*Server).postDoctor, reads: auth.EvenIfOutdated},
	{method: "GET", pattern: "/v1/admin/nodes", needs: model.Administer, handle: (*Server).listNodes, reads: auth.EvenIfOutdated},
	{method: "DELETE", pattern: "/v1/admin/nodes/{node}", needs: model.Administer, handle: (*Server).deleteNode},
	{method: "PUT", pattern: "/v1/admin/nodes/{node}/drain", needs: model.Administer, handle: (*Server).drainNode},
	{method: "DELETE", pattern: "/v1/admin/nodes/{node}/drain", needs: model.Administer, handle: (*Server).drainNode},
	{method: "POST", pattern: "/v1/admin/trust-clock", needs: model.Administer, handle: (*Server).trustClock, audited: "trust clock"},
	{method: "POST", pattern: "/v1/admin/join-tokens", needs: model.Administer, handle: (*Server).postJoinToken, audited: "create token"},
	{method: "GET", pattern: "/v1/admin/backup", needs: model.Administer | model.SeePII, handle: (*Server).getBackup, audited: "backup"},
	{method: "GET", pattern: "/v1/session", handle: (*Server).getSession, reads: auth.EvenIfOutdated},
	{method: "POST", pattern: "/v1/session", handle: (*Server).postSession, reads: auth.EvenIfOutdated, audited: "sign in"},
	{method: "DELETE", pattern: "/v1/session", handle: (*Server).deleteSession, audited: "sign out"},
	{method: "GET", pattern: "/sign-in", handle: (*Server).getSignIn},
	{method: "POST", pattern: "/sign-in", handle: (*Server).postSignIn},
	{method: "GET", pattern: "/", handle: (*Server).getConsole},
	{method: "GET", pattern: "/assets/{file...}", handle: (*Server).getConsole},
	{method: "GET", pattern: "/openapi.yaml", handle: (*Server).getOpenAPI},
	{method: "GET", pattern: "/metrics", handle: (*Server).getMetrics},
	{method: "GET", pattern: "/healthz", handle: (*Server).getAlive},
	{method: "GET", pattern: "/readyz", handle: (*Server).getReady},
})

func split(routes []route) []route {
	for i := range routes {
		routes[i].name, routes[i].segments = routes[i].method+" "+routes[i].pattern, strings.Split(routes[i].pattern, "/")
	}
	return routes
}

// match returns the segments that stand where the pattern has braces.
func (r *route) match(segments []string) (values []string, ok bool) {
	for i, want := range r.segments {
		switch {
		case i == len(segments):
			return nil, false
		case strings.HasSuffix(want, "...}"):
			return append(values, segments[i:]...), true
		case strings.HasPrefix(want, "{"):
			values = append(values, segments[i])
		case want != segments[i]:
			return nil, false
		}
	}
	return values, len(segments) == len(r.segments)
}

// admit finds the route and checks all that can be checked without the body.
func (s *Server) admit(ctx *fasthttp.RequestCtx) (*request, *route, error) {
	// The path is split before it is decoded, so a key may hold a slash or be "..".
	segments := strings.Split(string(ctx.URI().PathOriginal()), "/")
	for i, segment := range segments {
		var err error
		if segments[i], err = url.PathUnescape(segment); err != nil {
			return nil, nil, problem(fasthttp.StatusBadRequest, "the path has a %% that starts no escape; write a percent sign as %%25")
		}
	}
	r := &request{RequestCtx: ctx, Caller: auth.Caller{State: s.Coordinator.State()}}
	found, err := r.findRoute(segments)
	if len(segments) > 1 && (segments[1] == "v1" || segments[1] == icebergRoot) {
		reads := auth.Local
		if found != nil {
			reads = found.reads
		}
		var refused error
		r.Caller, refused = s.Auth.Identify(s.working, r.Request.Header.Peek("Authorization"), r.RemoteAddr(), reads)
		if refused != nil {
			return nil, found, refused
		}
	}
	switch {
	case err != nil:
	case found.needs&model.SeePII != 0 && r.Access.May(found.needs) && s.Auth.CanShowPII() != nil:
		err = s.Auth.CanShowPII()
	case found.needs != 0 && !r.Access.May(found.needs):
		err = problem(fasthttp.StatusForbidden, "a token with role %s may not use %s; ask for one with role %s",
			r.Role, found.name, leastRoleFor(found.needs))
	case found.audited == "download" && r.State.IsErasing(catalog.ErasingOriginals):
		err = auth.ErrErasing
	case found.precheck != nil:
		err = found.precheck(s, r)
	}
	return r, found, err
}

func (r *request) findRoute(segments []string) (*route, error) {
	var allowed []string
	for i := range routes {
		values, ok := routes[i].match(segments)
		if !ok {
			continue
		}
		if method := routes[i].method; method == string(r.Method()) || (method == "GET" && r.IsHead()) {
			r.values = values
			return &routes[i], nil
		}
		allowed = append(allowed, routes[i].method)
	}
	if allowed == nil {
		return nil, problem(fasthttp.StatusNotFound, "there is no such endpoint; a document is at /v1/documents/DOCUMENT/KEY, and docs/api.md lists the rest")
	}
	r.Response.Header.Set("Allow", strings.Join(allowed, ", "))
	return nil, problem(fasthttp.StatusMethodNotAllowed, "this endpoint takes %s", strings.Join(allowed, " or "))
}

func leastRoleFor(needs model.Permission) model.Role {
	roles := []model.Role{model.Reader, model.Loader, model.Admin}
	return roles[slices.IndexFunc(roles, func(r model.Role) bool { return new(model.Model).Access(r).May(needs) })]
}

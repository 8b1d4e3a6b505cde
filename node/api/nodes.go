package api

import (
	"slices"
	"time"

	"github.com/valyala/fasthttp"

	"dossier/client"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node/auth"
)

// Whoever holds a join token can become a member, and read everything.
const (
	usualJoinTTL   = time.Hour
	longestJoinTTL = 7 * 24 * time.Hour
)

func (s *Server) listNodes(r *request) error { return r.writeJSON(fasthttp.StatusOK, s.Health.Nodes()) }

func (s *Server) findNode(name string) (client.NodeHealth, error) {
	matches := slices.DeleteFunc(s.Health.Nodes(), func(n client.NodeHealth) bool { return n.ID != name && n.Host != name && n.Address != name })
	switch {
	case len(matches) == 0:
		return client.NodeHealth{}, problem(fasthttp.StatusNotFound, "no node has that ID, host or address; see `dossier cluster members`")
	case len(matches) > 1:
		return client.NodeHealth{}, problem(fasthttp.StatusConflict, "%d nodes are on that host; give an ID from `dossier cluster members`", len(matches))
	}
	return matches[0], nil
}

func (s *Server) drainNode(r *request) error {
	node, err := s.findNode(r.values[0])
	if err == nil {
		_, err = s.do(r, plan.Command{Drain: &plan.Drain{Node: node.ID, Undo: r.IsDelete()}})
	}
	if err == nil {
		_, err = s.waitIfAsked(r, func(*state.State) bool {
			now, _ := s.findNode(node.ID)
			return now.State != "draining"
		})
	}
	if err == nil {
		node, err = s.findNode(node.ID)
	}
	if err != nil {
		return err
	}
	return r.writeJSON(fasthttp.StatusOK, node)
}

func (s *Server) deleteNode(r *request) error {
	node, err := s.findNode(r.values[0])
	switch {
	case err != nil:
		return err
	case node.ID == s.Node:
		return problem(fasthttp.StatusConflict, "a node cannot remove itself; drain it, and ask another node")
	case node.State == "draining":
		return problem(fasthttp.StatusConflict, "node %s is still draining; run `dossier cluster drain %[1]s`, which waits for it", node.ID)
	}
	if err := s.Health.CanSpare(node.ID, true); err != nil {
		return problem(fasthttp.StatusConflict, "node %s cannot be removed now: %v", node.ID, err)
	}
	if _, err := s.do(r, plan.Command{Remove: &plan.Remove{Node: node.ID}}); err != nil {
		return err
	}
	return r.writeJSON(fasthttp.StatusOK, node)
}

func (s *Server) postJoinToken(r *request) error {
	seconds, err := r.number("ttl_seconds", uint64(usualJoinTTL/time.Second))
	switch {
	case err != nil:
		return err
	case seconds > uint64(longestJoinTTL/time.Second):
		return problem(fasthttp.StatusUnprocessableEntity, "a join token lasts at most 7 days")
	case s.Invite == nil:
		return problem(fasthttp.StatusConflict, "this node has no cluster port; start it with --cluster, on HDFS and HBase")
	}
	id := auth.NewID()
	token, secret := auth.NewToken(id, "join-"+id, model.Joiner, time.Duration(seconds)*time.Second)
	if _, err := s.do(r, plan.Command{PutToken: &plan.PutToken{Token: token}}); err != nil {
		return err
	}
	return r.writeJSON(fasthttp.StatusCreated, client.JoinToken{ID: id, Secret: s.Invite(secret), ExpiresAt: token.ExpiresAt})
}

func (s *Server) trustClock(r *request) error {
	if _, err := s.do(r, plan.Command{TrustClock: &plan.TrustClock{}}); err != nil {
		return err
	}
	return r.writeJSON(fasthttp.StatusOK, client.Clock{Time: r.State.Cluster.Seen})
}

package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

func nodePath(node string) string { return "/v1/admin/nodes/" + url.PathEscape(node) }

// Nodes lists the members.
func (c *Client) Nodes(ctx context.Context) ([]NodeHealth, error) {
	return call[[]NodeHealth](ctx, c, http.MethodGet, "/v1/admin/nodes", nil)
}

// CreateJoinToken makes a token with which nodes can join.
func (c *Client) CreateJoinToken(ctx context.Context, ttl time.Duration) (JoinToken, error) {
	return call[JoinToken](ctx, c, http.MethodPost, fmt.Sprint("/v1/admin/join-tokens?ttl_seconds=", int64((ttl+time.Second-1)/time.Second)), nil)
}

// Drain moves work and leadership off a node, and waits until its tasks have ended. A node is named by ID, host or address.
func (c *Client) Drain(ctx context.Context, node string) (NodeHealth, error) {
	for {
		if drained, err := call[NodeHealth](ctx, c, http.MethodPut, nodePath(node)+"/drain?wait=true", nil); err != nil || drained.State != "draining" {
			return drained, err
		}
	}
}

// Undrain gives a node work again.
func (c *Client) Undrain(ctx context.Context, node string) (NodeHealth, error) {
	return call[NodeHealth](ctx, c, http.MethodDelete, nodePath(node)+"/drain", nil)
}

// RemoveNode puts a node out of the cluster for good.
func (c *Client) RemoveNode(ctx context.Context, node string) (NodeHealth, error) {
	return call[NodeHealth](ctx, c, http.MethodDelete, nodePath(node), nil)
}

// SafeToStop returns a *Problem if the cluster could not do without the node that it asks.
func (c *Client) SafeToStop(ctx context.Context) (StopCheck, error) {
	return call[StopCheck](ctx, c, http.MethodGet, "/v1/admin/safe-to-stop", nil)
}

// Examine has every node check what it depends on.
func (c *Client) Examine(ctx context.Context) ([]Finding, error) {
	return call[[]Finding](ctx, c, http.MethodPost, "/v1/admin/doctor", nil)
}

// Backup writes the cluster's state and keys.
func (c *Client) Backup(ctx context.Context, out io.Writer) error {
	_, err := c.copyTo(ctx, out, "/v1/admin/backup")
	return err
}

// Clock is the cluster's time.
type Clock struct {
	Time time.Time `json:"time"`
}

// TrustClock makes the leader's clock the cluster's time, however far apart they are.
func (c *Client) TrustClock(ctx context.Context) (Clock, error) {
	return call[Clock](ctx, c, http.MethodPost, "/v1/admin/trust-clock", nil)
}

// Package client holds the HTTP API's types, and a Go client for it. The node encodes the same types that the client decodes.
//
//   - Their JSON is the public API, so a tag never changes.
//   - An error that the node answered with is a *Problem.
//   - A Client sends each request to one node, and does not retry. Methods that wait ask again until they have the outcome.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// Client calls one node. An error that the node answered with is a *Problem.
type Client struct {
	Address string // such as http://127.0.0.1:7450
	Token   string
	HTTP    *http.Client
}

func (c *Client) send(ctx context.Context, method, path string, body io.Reader, prepare func(*http.Request)) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.Address, "/")+path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	if prepare != nil {
		prepare(request)
	}
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(request)
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return nil, fmt.Errorf("the certificate of %s is from a CA that is not trusted here; "+
			"set DOSSIER_CA to a copy of ca.pem from a node's data folder", c.Address)
	}
	if failed := new(url.Error); errors.As(err, &failed) {
		return nil, fmt.Errorf("no answer from %s: %w", c.Address, failed.Err)
	}
	if err != nil || response.StatusCode < 300 {
		return response, err
	}
	defer response.Body.Close()
	problem := &Problem{Status: response.StatusCode}
	if json.NewDecoder(response.Body).Decode(problem) != nil || problem.Detail == "" {
		problem.Detail = fmt.Sprintf("%s answered %s; check that it is a Dossier node, and whether it wants http or https", c.Address, response.Status)
	}
	return nil, problem
}

func exchange[T any](ctx context.Context, c *Client, method, path string, body io.Reader, prepare func(*http.Request)) (answer T, _ error) {
	response, err := c.send(ctx, method, path, body, prepare)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	return answer, json.NewDecoder(response.Body).Decode(&answer)
}

func call[T any](ctx context.Context, c *Client, method, path string, request any) (T, error) {
	var body io.Reader
	if request != nil {
		text, _ := json.Marshal(request)
		body = bytes.NewReader(text)
	}
	return exchange[T](ctx, c, method, path, body, nil)
}

// await polls until the answer is finished. The node holds each request for a while, so this does not spin.
func await[T any](ctx context.Context, c *Client, path string, finished func(T) bool) (T, error) {
	for {
		if answer, err := call[T](ctx, c, http.MethodGet, path+"?wait=true", nil); err != nil || finished(answer) {
			return answer, err
		}
	}
}

func (c *Client) copyTo(ctx context.Context, out io.Writer, path string) (http.Header, error) {
	response, err := c.send(ctx, http.MethodGet, path, nil, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	_, err = io.Copy(out, response.Body)
	return response.Header, err
}

// Problem is every error answer, as in RFC 9457.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// ID and Delivery are set when a delivery was rejected or held.
	ID       uint64    `json:"id,string,omitempty"`
	Delivery *Delivery `json:"delivery,omitempty"`
}

func (p *Problem) Error() string { return p.Detail }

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
	"strconv"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/model"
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
		return nil, fmt.Errorf("the certificate of %s is from a CA that is not trusted here; set DOSSIER_CA to a copy of ca.pem from a node's data folder", c.Address)
	} else if failed := new(url.Error); errors.As(err, &failed) {
		return nil, fmt.Errorf("no answer from %s: %w", c.Address, failed.Err)
	} else if err != nil || response.StatusCode < 300 {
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

// await asks again whenever the node ends a long wait.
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

// Health describes the cluster.
func (c *Client) Health(ctx context.Context) (Health, error) {
	return call[Health](ctx, c, http.MethodGet, "/v1/admin/health", nil)
}

// Model returns the model in force.
func (c *Client) Model(ctx context.Context) (*model.Model, error) {
	return call[*model.Model](ctx, c, http.MethodGet, "/v1/model", nil)
}

// Apply starts applying a model, or only says what that would do.
func (c *Client) Apply(ctx context.Context, files []model.File, dryRun bool) (ModelChange, error) {
	return call[ModelChange](ctx, c, http.MethodPut, "/v1/model?dry_run="+strconv.FormatBool(dryRun), ModelFiles{files})
}

// ApplyConfirmed is Apply for a model that may empty what is served, or show PII under a new name.
func (c *Client) ApplyConfirmed(ctx context.Context, files []model.File) (ModelChange, error) {
	return call[ModelChange](ctx, c, http.MethodPut, "/v1/model?confirm=true", ModelFiles{files})
}

// AwaitModel waits until a version is applied and its documents are written, or it is refused.
func (c *Client) AwaitModel(ctx context.Context, version uint64) (ModelChange, error) {
	return await(ctx, c, fmt.Sprint("/v1/models/", version), func(m ModelChange) bool { return m.Status == ModelApplied || m.Status == ModelRefused })
}

// Delivery returns one delivery.
func (c *Client) Delivery(ctx context.Context, id uint64) (Delivery, error) {
	return call[Delivery](ctx, c, http.MethodGet, fmt.Sprint("/v1/deliveries/", id), nil)
}

// AwaitDelivery waits until a delivery is served, or will not be.
func (c *Client) AwaitDelivery(ctx context.Context, id uint64) (Delivery, error) {
	return await(ctx, c, fmt.Sprint("/v1/deliveries/", id), func(d Delivery) bool { return d.Status.Settled() })
}

// Deliveries lists the newest deliveries below an ID. A zero ID or an empty status means any.
func (c *Client) Deliveries(ctx context.Context, status catalog.Status, before uint64, limit int) ([]Delivery, error) {
	return call[[]Delivery](ctx, c, http.MethodGet, fmt.Sprintf("/v1/deliveries?status=%s&before=%d&limit=%d", url.QueryEscape(string(status)), before, limit), nil)
}

// Release lets a held delivery go on.
func (c *Client) Release(ctx context.Context, id uint64) (Delivery, error) {
	return call[Delivery](ctx, c, http.MethodPost, fmt.Sprintf("/v1/deliveries/%d/release", id), nil)
}

// Discard rejects a held delivery.
func (c *Client) Discard(ctx context.Context, id uint64) (Delivery, error) {
	return call[Delivery](ctx, c, http.MethodPost, fmt.Sprintf("/v1/deliveries/%d/discard", id), nil)
}

// Retry takes a rejected delivery's files in again.
func (c *Client) Retry(ctx context.Context, id uint64) (Delivery, error) {
	return call[Delivery](ctx, c, http.MethodPost, fmt.Sprintf("/v1/deliveries/%d/retry", id), nil)
}

// Revert starts undoing a served delivery.
func (c *Client) Revert(ctx context.Context, id uint64) (Delivery, error) {
	return call[Delivery](ctx, c, http.MethodPost, fmt.Sprintf("/v1/deliveries/%d/revert", id), nil)
}

// Dismiss closes a delivery's open rows in quarantine, which will not be corrected.
func (c *Client) Dismiss(ctx context.Context, id uint64) (Delivery, error) {
	return call[Delivery](ctx, c, http.MethodPost, fmt.Sprintf("/v1/deliveries/%d/dismiss", id), nil)
}

// BadRows lists a delivery's rows in quarantine, after skipping some.
func (c *Client) BadRows(ctx context.Context, id uint64, skip, limit int) ([]Fault, error) {
	return call[[]Fault](ctx, c, http.MethodGet, fmt.Sprintf("/v1/deliveries/%d/bad-rows?skip=%d&limit=%d", id, skip, limit), nil)
}

// Corrections copies out a delivery's bad rows of one table, as a file to correct and send again.
func (c *Client) Corrections(ctx context.Context, id uint64, table string, out io.Writer) error {
	_, err := c.copyTo(ctx, out, fmt.Sprintf("/v1/deliveries/%d/corrections/%s", id, url.PathEscape(table)))
	return err
}

// Original copies out the bytes of a delivery's file, numbered from 1.
func (c *Client) Original(ctx context.Context, id uint64, file int, out io.Writer) error {
	_, err := c.copyTo(ctx, out, fmt.Sprintf("/v1/deliveries/%d/files/%d", id, file))
	return err
}

func asOfQuery(asOf time.Time) url.Values {
	if asOf.IsZero() {
		return url.Values{}
	}
	return url.Values{"as_of": {asOf.UTC().Format(time.RFC3339Nano)}}
}

func keyPath(route, document string, key []string, asOf time.Time) string {
	path := route + url.PathEscape(document)
	for _, part := range key {
		path += "/" + url.PathEscape(part)
	}
	return path + "?" + asOfQuery(asOf).Encode()
}

// Get returns a document, as of a time unless that is zero.
func (c *Client) Get(ctx context.Context, document string, key []string, asOf time.Time) ([]byte, error) {
	var body bytes.Buffer
	_, err := c.copyTo(ctx, &body, keyPath("/v1/documents/", document, key, asOf))
	return body.Bytes(), err
}

// Skipped is what an export left out: keys with two root rows, or past a limit.
type Skipped struct {
	Count int
	Why   string // of the first
}

// Export writes every document, one a line.
func (c *Client) Export(ctx context.Context, document string, asOf time.Time, out io.Writer) (skipped Skipped, err error) {
	for query := asOfQuery(asOf); ; {
		header, err := c.copyTo(ctx, out, "/v1/exports/"+url.PathEscape(document)+"?"+query.Encode())
		if err != nil {
			return skipped, err
		}
		count, _ := strconv.Atoi(header.Get(SkippedHeader))
		why, _ := url.PathUnescape(header.Get(SkippedWhyHeader))
		skipped = (Skipped{skipped.Count + count, cmp.Or(skipped.Why, why)})
		if header.Get(NextHeader) == "" {
			return skipped, nil
		}
		query = url.Values{"cursor": {header.Get(NextHeader)}}
	}
}

// Jobs lists running jobs and then recent ones, newest first.
func (c *Client) Jobs(ctx context.Context, limit int) ([]Job, error) {
	return call[[]Job](ctx, c, http.MethodGet, fmt.Sprint("/v1/jobs?limit=", limit), nil)
}

// Job returns one that runs, or is among the recent ones.
func (c *Client) Job(ctx context.Context, id uint64) (Job, error) {
	return call[Job](ctx, c, http.MethodGet, fmt.Sprint("/v1/jobs/", id), nil)
}

// CancelJob ends a job that RunJob started. One that has ended already stays as it is.
func (c *Client) CancelJob(ctx context.Context, id uint64) (Job, error) {
	return call[Job](ctx, c, http.MethodPost, fmt.Sprint("/v1/jobs/", id, "/cancel"), nil)
}

// RunJob rebuilds or verifies the documents of one name, and waits.
func (c *Client) RunJob(ctx context.Context, kind catalog.JobKind, document string) (Job, error) {
	return c.runJob(ctx, NewJob{Kind: kind, Document: document})
}

// Scrub reads every stored file, repairs what can be derived again, and waits. The job fails if anything stays damaged.
func (c *Client) Scrub(ctx context.Context, giveUp bool) (Job, error) {
	return c.runJob(ctx, NewJob{Kind: catalog.ScrubJob, GiveUp: giveUp})
}

func (c *Client) runJob(ctx context.Context, wanted NewJob) (Job, error) {
	job, err := call[Job](ctx, c, http.MethodPost, "/v1/jobs", wanted)
	if err != nil {
		return job, err
	}
	return await(ctx, c, fmt.Sprint("/v1/jobs/", job.ID), func(j Job) bool { return !j.EndedAt.IsZero() })
}

// CreateToken makes a token.
func (c *Client) CreateToken(ctx context.Context, request NewToken) (Token, error) {
	return call[Token](ctx, c, http.MethodPost, "/v1/admin/tokens", request)
}

// Tokens lists the tokens.
func (c *Client) Tokens(ctx context.Context) ([]Token, error) {
	return call[[]Token](ctx, c, http.MethodGet, "/v1/admin/tokens", nil)
}

// RevokeToken removes a token, given by ID or by a name that only it has.
func (c *Client) RevokeToken(ctx context.Context, idOrName string) (Token, error) {
	return call[Token](ctx, c, http.MethodDelete, "/v1/admin/tokens/"+url.PathEscape(idOrName), nil)
}

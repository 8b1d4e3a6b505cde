// Package bigquery replicates tables and documents to BigQuery. Each has a table there that only grows, by Parquet load jobs,
// and a view of each key's latest row. A new copy goes into a new table, and the view moves to that once it is complete.
//
// Each batch is loaded exactly once:
//
//  1. A round pins one state of the table or the feed, so that a batch has the same rows whenever it is written.
//  2. The load job's ID is saved, and is in the journal, before the job is sent.
//  3. The position moves past the batch only when BigQuery says that the job has succeeded.
//  4. After a crash, the saved job is looked up. If BigQuery has not heard of it, it is sent under the same ID, which BigQuery accepts only once.
package bigquery

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"net/http"
	"time"

	bq "cloud.google.com/go/bigquery"
	"google.golang.org/api/googleapi"

	"dossier/catalog"
	"dossier/egress"
	"dossier/model/tuple"
	"dossier/query/lookup"
	"dossier/storage/table"
)

// BigQuery allows 1,500 loads a day for a table and 100,000 for a project, failed ones included. So each load moves position.PaidTo on
// by loadCost, and loads wait while that is more than a burst ahead of the clock. That makes at most 1,200 + 200 in any day.
const (
	loadCost     = 72 * time.Second
	burst        = 200
	projectLoads = 90_000

	jobTimeout = time.Hour
)

type position struct {
	Generation int64    `json:"generation"`
	Columns    []column `json:"columns"`
	// Key describes the table's key. If that changes, a new copy is needed.
	Key string `json:"key,omitempty"`
	// Batch is the last that was loaded, and Rows counts all in the table.
	Batch int64 `json:"batch,omitempty"`
	Rows  int64 `json:"rows,omitempty"`
	// View is a digest of the view's query, once that is in place.
	View   string    `json:"view,omitempty"`
	PaidTo time.Time `json:"paid_to,omitzero"`
	// Unannounced says that rows have been loaded which hooks have not been told of.
	Unannounced bool `json:"unannounced,omitempty"`

	cursor
	// Job is recorded before it is sent, and stays until its end is known.
	Job *job `json:"job,omitempty"`
}

// cursor is a position in a round, which is the batches that lead to one fixed state of the table or documents.
type cursor struct {
	InRound bool   `json:"in_round,omitempty"`
	After   []byte `json:"after,omitempty"`
	// Known is how many of the columns existed before this round. Rows of earlier rounds have null in the others.
	Known    int                 `json:"known,omitempty"`
	Position lookup.FeedPosition `json:"place,omitzero"`
	Until    uint64              `json:"until,omitempty"`
}

type job struct {
	ID   string `json:"id"`
	Rows int64  `json:"rows"`
	Then cursor `json:"then"`
}

// rowSource is what a connector loads: a table or documents.
type rowSource interface {
	name() string
	// tieBreak is what the view's ORDER BY needs to find the latest of a key's rows in one batch.
	tieBreak() string
	// canContinue reports whether the table in BigQuery can take further rows. Otherwise a new copy starts.
	canContinue(at *position) bool
	// begin starts a round, unless there is nothing new. It gives what to pin.
	begin(at *position) catalog.Pin
	// fill passes on the next batch, which is the same each time.
	fill(w *table.Workspace, at *position, add func(key []byte, removed bool, row []byte)) (cursor, error)
}

type loader struct {
	*egress.Replication
	rows    rowSource
	at      position
	client  *bq.Client
	dataset *bq.Dataset
	cost    time.Duration
}

// Load brings one table or document up to date, as far as the quota allows. So many connectors share the project's quota.
func Load(ctx context.Context, r *egress.Replication, connectors int) error {
	l := &loader{Replication: r, rows: tableRows{r}, cost: max(loadCost, time.Duration(connectors)*24*time.Hour/projectLoads)}
	if r.Document != nil {
		l.rows = documentRows{r}
	}
	defer func() {
		if l.client != nil {
			_ = l.client.Close()
		}
	}()
	if !r.Position(&l.at) || !l.rows.canContinue(&l.at) {
		l.at = position{Generation: max(time.Now().UnixMilli(), l.at.Generation+1, int64(r.State.Since))}
	}
	if err := l.finishRound(ctx); err != nil {
		return err
	}
	now := time.Now()
	if !l.at.InRound && !l.isAtQuota() {
		pin := l.rows.begin(&l.at)
		if l.at.InRound {
			if err := l.Report(ctx, l.at, catalog.Progress{Interim: true, Pin: pin}); err != nil {
				return err
			}
		}
		if err := l.finishRound(ctx); err != nil {
			return err
		}
		if !l.at.InRound && !l.at.Position.Copying {
			return l.conclude(ctx, now)
		}
	}
	return l.Report(ctx, l.at, catalog.Progress{ConnectorStatus: catalog.ConnectorStatus{Shown: "waiting for a build, or for the daily quota", Behind: 1}})
}

// conclude makes sure of the view, and saves that the replica is current.
func (l *loader) conclude(ctx context.Context, asOf time.Time) error {
	query := viewOf(l.Replica.Project+"."+l.Replica.Dataset+"."+l.tableName(), l.at.Columns, l.rows.tieBreak())
	digest := fmt.Sprintf("%.8x", sha256.Sum256([]byte(query)))
	moved := l.at.View != digest || l.at.Unannounced
	// Someone may have deleted the view, so each run looks.
	if err := l.publishView(ctx, query, l.at.View != digest); err != nil {
		return err
	}
	l.at.View = digest
	l.at.Unannounced = false
	status := catalog.ConnectorStatus{Shown: fmt.Sprintf("batch %d, %d rows in %s", l.at.Batch, l.at.Rows, l.tableName()), CurrentAt: asOf}
	return l.Report(ctx, l.at, catalog.Progress{Moved: moved, ConnectorStatus: status})
}

func (l *loader) isAtQuota() bool { return time.Until(l.at.PaidTo) > burst*loadCost }

func (l *loader) finishRound(ctx context.Context) error {
	for l.at.InRound && (l.at.Job != nil || !l.isAtQuota()) {
		if err := l.loadBatch(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) loadBatch(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, jobTimeout)
	defer cancel()
	if l.at.Job != nil {
		if known, err := l.awaitJob(ctx); known || err != nil {
			return err
		}
	}
	work := l.Files.NewWorkspace(ctx, 0)
	defer work.Close()
	file, content, then, err := l.write(work)
	if err != nil {
		return err
	} else if file.Rows == 0 {
		return l.moveTo(ctx, then, nil)
	} else if err := l.prepare(ctx); err != nil {
		return err
	}
	// A saved job that BigQuery has not heard of keeps its ID, in case the first request is still on its way.
	if l.at.Job == nil {
		l.at.Job = &job{ID: fmt.Sprint("dossier_", l.tableName(), "_", l.at.Batch+1, "_", rand.Text()[:8]), Rows: file.Rows, Then: then}
		l.at.PaidTo = time.Now().Add(max(0, time.Until(l.at.PaidTo)) + l.cost)
		if err := l.Report(ctx, l.at, catalog.Progress{Interim: true, Batch: l.batch(catalog.BatchUnknown, nil)}); err != nil {
			return err
		}
	}
	if err := l.SyncJournal(ctx); err != nil {
		return err
	}
	sendErr := l.send(ctx, content)
	if known, err := l.awaitJob(ctx); known || err != nil {
		return err
	}
	if sendErr == nil {
		return fmt.Errorf("BigQuery took the upload, and then did not know its job %s; "+
			"it is sent again, but if this lasts, check the replica's location", l.at.Job.ID)
	}
	return fmt.Errorf("the load did not start: %w", sendErr)
}

func (l *loader) write(work *table.Workspace) (_ *egress.File, _ io.Reader, then cursor, _ error) {
	file, err := egress.NewFile(work, fileColumns(l.at.Columns))
	if err != nil {
		return nil, nil, then, err
	}
	var buffer []byte
	mac := hmac.New(sha256.New, l.Derive("keys in replica "+l.Name))
	then, err = l.rows.fill(work, &l.at, func(key []byte, removed bool, row []byte) {
		var removedFlag int64
		if removed {
			removedFlag = 1
		}
		buffer = tuple.AppendText(buffer[:0], digestOf(mac, key))
		buffer = tuple.AppendInt(tuple.AppendInt(buffer, l.at.Batch+1), removedFlag)
		buffer = append(buffer, row...)
		file.Add(buffer)
	})
	if err != nil {
		return nil, nil, then, err
	}
	content, err := file.Finish()
	return file, content, then, err
}

// digestOf tells keys apart without giving them away, since they may be PII.
func digestOf(mac hash.Hash, key []byte) []byte {
	mac.Reset()
	mac.Write(key)
	return hex.AppendEncode(nil, mac.Sum(nil)[:16])
}

func (l *loader) send(ctx context.Context, content io.Reader) error {
	source := bq.NewReaderSource(content)
	source.SourceFormat = bq.Parquet
	load := l.dataset.Table(l.tableName()).LoaderFrom(source)
	load.JobID, load.CreateDisposition, load.WriteDisposition = l.at.Job.ID, bq.CreateNever, bq.WriteAppend
	load.DecimalTargetTypes = []bq.DecimalTargetType{bq.NumericTargetType, bq.BigNumericTargetType}
	load.MediaOptions = []googleapi.MediaOption{googleapi.ChunkSize(int(l.Files.Sizes.FileBytes / 4))}
	_, err := load.Run(ctx)
	return err
}

func (l *loader) batch(status catalog.BatchStatus, failure error) *catalog.Batch {
	b := &catalog.Batch{Job: l.at.Job.ID, Status: status, At: time.Now().UTC(), Rows: l.at.Job.Rows}
	if failure != nil {
		b.Error = l.CleanError(failure.Error())
	}
	return b
}

// awaitJob waits for the recorded job's end, and reports false if BigQuery has no such job.
func (l *loader) awaitJob(ctx context.Context) (known bool, _ error) {
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		status, err := l.lookUp(ctx)
		switch {
		case hasStatus(err, http.StatusNotFound):
			return false, nil
		case err != nil:
			return false, fmt.Errorf("look up job %s: %w", l.at.Job.ID, err)
		case !status.Done():
			time.Sleep(pause)
			continue
		case status.Err() != nil:
			failed := l.batch(catalog.BatchFailed, status.Err())
			l.at.Job = nil
			if err := l.Report(ctx, l.at, catalog.Progress{Interim: true, Batch: failed}); err != nil {
				return true, err
			}
			return true, fmt.Errorf("job %s failed: %w", failed.Job, status.Err())
		}
		if counted, ok := status.Statistics.Details.(*bq.LoadStatistics); ok && counted.OutputRows != l.at.Job.Rows {
			return true, &egress.StopError{Why: fmt.Sprintf("job %s loaded %d of its %d rows", l.at.Job.ID, counted.OutputRows, l.at.Job.Rows)}
		}
		l.at.Batch++
		l.at.Rows += l.at.Job.Rows
		l.at.Unannounced = true
		return true, l.moveTo(ctx, l.at.Job.Then, l.batch(catalog.BatchLoaded, nil))
	}
}

func (l *loader) lookUp(ctx context.Context) (*bq.JobStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, egress.CallTimeout)
	defer cancel()
	if err := l.connect(ctx); err != nil {
		return nil, err
	}
	found, err := l.client.JobFromID(ctx, l.at.Job.ID)
	if err != nil {
		return nil, err
	}
	return found.LastStatus(), nil
}

func (l *loader) moveTo(ctx context.Context, then cursor, loaded *catalog.Batch) error {
	progress := catalog.Progress{Interim: true, Batch: loaded}
	l.at.cursor = then
	l.at.Job = nil
	if !then.InRound && l.Table != nil {
		progress.Pin = catalog.PinSent
	}
	return l.Report(ctx, l.at, progress)
}

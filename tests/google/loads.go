package google

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	bq "google.golang.org/api/bigquery/v2"
)

// Fault is what goes wrong with one load.
type Fault string

// The faults.
const (
	OverQuota Fault = "over quota" // 403, and no job
	Failed    Fault = "failed"     // the job ends in an error
	LostReply Fault = "lost reply" // the job runs, and the caller does not hear
	LostCall  Fault = "lost call"  // no job, and no answer
	// Late is a call that takes effect only when the same job is sent again, which is then a duplicate.
	Late Fault = "late"
)

// Faults sets what decides the fate of each load.
func (b *BigQuery) Faults(next func() Fault) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.faults = next
}

// Seen counts the faults that loads have had, and under "", "resumable" and "duplicate", other events.
func (b *BigQuery) Seen() map[Fault]int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.seen)
}

type job struct {
	*bq.Job
	content     []byte
	fails, late bool
	lookups     int
}

type upload struct {
	job     *bq.Job
	content []byte
}

func (b *BigQuery) startUpload(w http.ResponseWriter, r *http.Request) {
	u := &upload{job: &bq.Job{}}
	if r.URL.Query().Get("uploadType") == "resumable" {
		_ = json.NewDecoder(r.Body).Decode(u.job)
		w.Header().Set("Location", fmt.Sprint(b.URL, "/uploads/", len(b.uploads)))
		b.uploads = append(b.uploads, u)
		b.seen["resumable"]++
		return
	}
	_, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	parts := multipart.NewReader(r.Body, parameters["boundary"])
	part, err := parts.NextPart()
	if err == nil {
		_ = json.NewDecoder(part).Decode(u.job)
		part, err = parts.NextPart()
	}
	if err == nil {
		u.content, err = io.ReadAll(part)
	}
	if err == nil {
		b.insertJob(w, u)
	}
}

var contentRange = regexp.MustCompile(`^bytes (?:(\d+)-\d+|\*)/(\d+|\*)$`)

// takeChunk accepts a chunk that comes again.
func (b *BigQuery) takeChunk(w http.ResponseWriter, r *http.Request) {
	number, _ := strconv.Atoi(r.PathValue("number"))
	u, span := b.uploads[number], contentRange.FindStringSubmatch(r.Header.Get("Content-Range"))
	chunk, err := io.ReadAll(r.Body)
	if err != nil {
		return
	} else if from, err := strconv.Atoi(span[1]); err == nil {
		u.content = append(u.content[:from], chunk...)
	}
	if span[2] == "*" {
		w.Header().Set("X-Http-Status-Code-Override", "308")
	} else {
		b.insertJob(w, u)
	}
}

func (b *BigQuery) insertJob(w http.ResponseWriter, u *upload) {
	id := u.job.JobReference.JobId
	if earlier := b.jobs[id]; earlier != nil {
		earlier.late = false
		b.seen["duplicate"]++
		Refuse(w, http.StatusConflict, "duplicate", "The job exists.")
		return
	}
	var fault Fault
	if b.faults != nil {
		fault = b.faults()
	}
	b.seen[fault]++
	if fault == OverQuota {
		Refuse(w, http.StatusForbidden, "quotaExceeded", "The table is over its quota for loads.")
		return
	}
	u.job.Status = (&bq.JobStatus{State: "RUNNING"})
	if fault != LostCall {
		b.jobs[id] = &job{Job: u.job, content: u.content, fails: fault == Failed, late: fault == Late}
	}
	if fault != "" && fault != Failed {
		panic(http.ErrAbortHandler)
	}
	Answer(w, u.job)
}

// getJob finds a job running the first time. One outside the US needs its location.
func (b *BigQuery) getJob(w http.ResponseWriter, r *http.Request) {
	j := b.jobs[r.PathValue("job")]
	if j == nil || j.late || r.URL.Query().Get("location") != b.datasets[j.Configuration.Load.DestinationTable.DatasetId].Location {
		Refuse(w, http.StatusNotFound, "notFound", "No such job.")
		return
	}
	j.lookups++
	if j.lookups == 2 {
		rows, err := b.load(j)
		j.Status.State, j.Statistics = "DONE", (&bq.JobStatistics{Load: &bq.JobStatistics3{OutputRows: rows}})
		if err != nil {
			j.Status.ErrorResult = &bq.ErrorProto{Reason: "invalid", Message: err.Error()}
		}
	}
	Answer(w, j.Job)
}

var decimalType = regexp.MustCompile(`^DECIMAL\((\d+),(\d+)\)$`)

// loadedAs is the type that a Parquet column gets, which must be the table's.
func loadedAs(duckType string, decimals []string) string {
	if digits := decimalType.FindStringSubmatch(duckType); digits != nil {
		precision, _ := strconv.Atoi(digits[1])
		if scale, _ := strconv.Atoi(digits[2]); (scale > 9 || precision-scale > 29) && slices.Contains(decimals, "BIGNUMERIC") {
			return "BIGNUMERIC"
		}
		return "NUMERIC"
	}
	return map[string]string{
		"VARCHAR": "STRING", "BIGINT": "INTEGER", "DOUBLE": "FLOAT", "BOOLEAN": "BOOLEAN", "DATE": "DATE", "TIMESTAMP": "TIMESTAMP",
		"TIMESTAMP WITH TIME ZONE": "TIMESTAMP",
	}[duckType]
}

func (b *BigQuery) load(j *job) (int64, error) {
	load := j.Configuration.Load
	id, file := load.DestinationTable.DatasetId+"."+load.DestinationTable.TableId, filepath.Join(b.t.TempDir(), "load.parquet")
	table := b.tables[id]
	if j.fails || table == nil || load.SourceFormat != "PARQUET" || load.WriteDisposition != "WRITE_APPEND" {
		return 0, errors.New("the load cannot be done")
	} else if err := os.WriteFile(file, j.content, 0o600); err != nil {
		return 0, err
	}
	var columns string
	if err := b.db.QueryRow("SELECT string_agg(column_name || ':' || column_type, ';') FROM (DESCRIBE FROM '" + file + "')").Scan(&columns); err != nil {
		return 0, err
	}
	for column := range strings.SplitSeq(columns, ";") {
		name, duckType, _ := strings.Cut(column, ":")
		if !slices.ContainsFunc(table.Schema.Fields, func(f *bq.TableFieldSchema) bool {
			return f.Name == name && f.Type == loadedAs(duckType, load.DecimalTargetTypes)
		}) {
			return 0, fmt.Errorf("the file's %s does not match the table", column)
		}
	}
	result, err := b.db.Exec(`INSERT INTO "insurer.` + id + `" BY NAME FROM '` + file + "'")
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
